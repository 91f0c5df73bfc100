"""What fitted models learnt: drawn trees, and the strongest words. Read from the runs' saved models."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.privacy import HIDDEN, hashed
from mbtibench.features.bag import Bag
from mbtibench.features.fused import Fused
from mbtibench.models.linear import Logistic, Ridge
from mbtibench.models.naive_bayes import NaiveBayes
from mbtibench.models.trees import Tree
from mbtibench.pipeline.predictor import Pipeline, Predictor
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block, Caveat, Picture, Table
from mbtibench.report.board import Entry, by_task
from mbtibench.report.content_charts import word_bars
from mbtibench.report.phrases import pole_name
from mbtibench.report.terminal import percent
from mbtibench.report.tree_figure import LEVELS, tree_figure
from mbtibench.report.tree_view import IMPURE, tree_facts, view_tree
from mbtibench.tasks.base import Task

WORD_MODELS = (Ridge, Logistic, NaiveBayes)
WORDS = 10
COMMON_SHARE = 0.05  # of the training authors. A rarer word is mostly noise, and may be somebody's name


def words(entries: Sequence[Entry], labels: Mapping[Entry, str]) -> list[Block]:
    """The strongest words of the first linear model among these entries."""
    linear = [entry for entry in entries if _is_one_of(entry, "model", WORD_MODELS) and _has_a_target_per_trait(entry)]
    # Fused features do not tell how common their words are, so the rare ones could not be kept out.
    return _drawn([entry for entry in linear if not _is_one_of(entry, "features", (Fused,))], labels, _words)


def trees(entries: Sequence[Entry], labels: Mapping[Entry, str], skipped: Collection[Record] = ()) -> list[Block]:
    """Each task's first tree of classes among these entries, unless it is one of the skipped runs."""
    found = []
    for same_task in by_task(entries):
        own = [entry for entry in same_task if _is_one_of(entry, "model", (Tree,)) and entry.runs[0].confusion]
        if own and own[0].runs[0] not in skipped:
            found += _drawn(own, labels, _trees)
    return found


def runs_with_drawn_trees(blocks: Sequence[Block]) -> list[Record]:
    """Those for which `trees` made any of these blocks."""
    pictures = [block for block in blocks if isinstance(block, Picture) and block.name.startswith("tree-")]
    return [run for picture in pictures for run in picture.runs]


def _drawn(
    entries: Sequence[Entry],
    labels: Mapping[Entry, str],
    draw: Callable[[Record, Sequence[Pipeline], str], list[Block]],
) -> list[Block]:
    """The blocks for the first of these entries, from the model of its first fold."""
    if not entries or entries[0].runs[0].folder is None:
        return []
    best = entries[0]
    try:
        folds = Predictor.load(entries[0].runs[0].folder / store.MODEL).folds
    except UserError:
        return [Caveat(f"The saved model of {labels[best]} cannot be read, so it is not drawn.")]
    if not all(pipeline.features.names() for pipeline in folds[0]):
        return []
    return draw(best.runs[0], folds[0], labels[best] + (", first fold" if len(folds) > 1 else ""))


def _has_a_target_per_trait(entry: Entry) -> bool:
    traits = entry.runs[0].traits
    return len(entry.task.target_classes(traits)) == len(traits)


def strongest_words(pipeline: Pipeline, trait: int, task: Task) -> list[list[tuple[str, float]]]:
    """For each of a trait's two poles, the common words that speak most for it."""
    names, weights = pipeline.features.names() or [], pipeline.model.word_weights()
    assert weights is not None
    odds = task.weights_by_trait(weights, pipeline.targets)[trait][: len(names)]
    odds = odds * [not name.startswith(HIDDEN) for name in names]
    if (idf := getattr(pipeline.features, "idf_", None)) is not None:
        shares = np.exp(1 - idf)
        # In a small sample, one author is a large share: so the rarest words go too, unless most authors use them.
        odds = odds * (shares >= COMMON_SHARE) * (shares > min(shares.min(), 0.5))
    return [
        [(names[index], float(side[index])) for index in np.argsort(-side, kind="stable")[:WORDS] if side[index] > 0]
        for side in (-odds, odds)
    ]


def _is_one_of(entry: Entry, group: str, kinds: Sequence[type]) -> bool:
    """Told from the config, so that no network is loaded only to be passed over."""
    target = entry.runs[0].config.get(group, {}).get("_target_")
    return target in {f"{cls.__module__}.{cls.__name__}" for cls in kinds}


def _in_order(pipelines: Sequence[Pipeline]) -> list[tuple[int, Pipeline, int]]:
    """Each target in order, with its pipeline and its position there."""
    found = [(target, pipeline, position) for pipeline in pipelines for position, target in enumerate(pipeline.targets)]
    return sorted(found, key=lambda each: each[0])


def _words(run: Record, pipelines: Sequence[Pipeline], label: str) -> list[Block]:
    traits, stemmed = run.traits, run.config["text"]["stem"]
    poles = [
        (pole_name(traits[target].name, pole), strongest)
        for target, pipeline, _ in _in_order(pipelines)
        for pole, strongest in zip(traits[target].poles, strongest_words(pipeline, target, run.task), strict=True)
    ]
    kind = "word stems" if stemmed else "words"
    if run.features_label:
        kind = f"{run.features_label} categories"
    common = f"at least {COMMON_SHARE * 100:.0f} % of the training {run.unit}"
    caption = f"The strongest {kind} for each pole in {label}, among those that {common} use."
    rows = [(pole, word, f"{weight:.4g}") for pole, strongest in poles for word, weight in strongest]
    table = Table("words", caption, ("pole", "feature", "weight"), rows, folded=True, runs=[run])
    return [Picture("words", caption, word_bars(poles, run.model_name), runs=[run]), table]


def _drawable_names(pipeline: Pipeline, training_authors: int) -> list[str]:
    """A model of format 1 holds rare words as they are. Their IDF tells which only one training author uses."""
    names = pipeline.features.names() or []
    if type(pipeline.features) is not Bag:
        return names
    users = np.exp(1 - pipeline.features.idf_) * (1 + training_authors) - 1
    return [name if count > 1.01 else hashed(name) for name, count in zip(names, users, strict=True)]


def _trees(run: Record, pipelines: Sequence[Pipeline], label: str) -> list[Block]:
    targets, views = run.task.target_classes(run.traits), {}
    for target, (_, pipeline, position) in zip(targets, _in_order(pipelines), strict=True):
        assert isinstance(pipeline.model, Tree)
        views[target] = view_tree(pipeline.model, position, _drawable_names(pipeline, int(pipeline.model.samples_[0])))
    if any(not sum(node.counts) for nodes in views.values() for node in nodes):
        return [f"{label} was grown by cuML, whose inner nodes keep no counts. Set model.exact=true to have it drawn."]
    rows, prefixes = [], ("train/", "", "baseline/", "chance/")
    for target, nodes in views.items():
        facts = tree_facts(nodes)
        scores = [percent(run.metrics.get(f"{prefix}{target}/accuracy")) for prefix in prefixes]
        sizes = [str(facts[name]) for name in ("depth", "nodes", "features_used")]
        rows.append([target, *sizes, percent(facts["mixed_share"]), percent(facts["impure_share"]), *scores])
    columns = ["tree", "depth", "nodes", "features used", "Gini > 0", f"Gini > {IMPURE}"]
    columns += ["train", "test", "majority", "chance"]
    facts_caption = f"The trees of the model {label}: size, share of impure nodes and accuracy, in percent."
    drawn = max(targets, key=lambda t: run.metrics[f"{t}/macro_f1"] - run.metrics[f"baseline/{t}/macro_f1"])
    caption = (
        f"The {drawn} tree of the model {label}, down to depth {LEVELS} at most. A node gives a word's "
        f"threshold, its Gini impurity, its training {run.unit} and their classes. "
        "“Yes” means little or none of the word."
    )
    return [
        Picture(f"tree-{run.task_name}", caption, tree_figure(views[drawn], targets[drawn]), runs=[run]),
        Table(f"trees-{run.task_name}", facts_caption, columns, rows, runs=[run]).without_empty_columns(),
    ]
