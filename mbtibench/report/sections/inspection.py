"""What fitted models learnt: drawn trees, and the strongest words. Read from the runs' saved models."""

from collections.abc import Sequence

import numpy as np

from mbtibench import store
from mbtibench.core.errors import UserError
from mbtibench.core.privacy import HIDDEN, hashed
from mbtibench.core.traits import AXES, TYPES
from mbtibench.features.bag import Bag
from mbtibench.models.linear import Logistic, Ridge
from mbtibench.models.naive_bayes import NaiveBayes
from mbtibench.models.trees import Tree
from mbtibench.pipeline.fitted import Part, Predictor
from mbtibench.report import charts
from mbtibench.report.blocks import Block, Caveat, Picture, Table
from mbtibench.report.board import Entry
from mbtibench.report.terminal import percent
from mbtibench.report.tree_figure import LEVELS, tree_figure
from mbtibench.report.tree_view import IMPURE, tree_facts, view_tree

WORD_MODELS = (Ridge, Logistic, NaiveBayes)
WORDS = 10
COMMON_SHARE = 0.05  # of the training authors. A rarer word is mostly noise, and may be somebody's name


def blocks(entries: Sequence[Entry], labels: dict[Entry, str]) -> list[Block]:
    found: list[Block] = []
    for kinds, task, show in ((WORD_MODELS, "axes", _words), ((Tree,), "axes", _trees), ((Tree,), "types", _trees)):
        best = next((e for e in entries if e.runs[0].task_name == task and _is_one_of(e, kinds)), None)
        if best is None or best.runs[0].folder is None:
            continue
        try:
            folds = Predictor.load(best.runs[0].folder / store.MODEL).folds
        except UserError:
            found.append(Caveat(f"The saved model of {labels[best]} cannot be read, so it is not drawn."))
            continue
        if all(part.features.names() for part in folds[0]):
            found += show(best, folds[0], labels[best] + which_seed(best) + (", first fold" if len(folds) > 1 else ""))
    return found


def which_seed(entry: Entry) -> str:
    return f", seed {entry.runs[0].config['seed']}" if len(entry.runs) > 1 else ""


def pole_name(trait: str, pole: str) -> str:
    return pole if any(trait == axis.name for axis in AXES) else f"{trait}: {pole}"


def strongest_words(part: Part, head: int) -> list[list[tuple[str, float]]]:
    """For each of a head's two poles, the common words that speak most for it."""
    names, weights = part.features.names() or [], part.model.word_weights()
    assert weights is not None
    odds = weights[: len(names), head, 1] - weights[: len(names), head, 0]
    odds = odds * [not name.startswith(HIDDEN) for name in names]
    if (idf := getattr(part.features, "idf_", None)) is not None:
        shares = np.exp(1 - idf)
        # In a small sample, one author is a large share: so the rarest words go too, unless most authors use them.
        odds = odds * (shares >= COMMON_SHARE) * (shares > min(shares.min(), 0.5))
    return [
        [(names[index], float(side[index])) for index in np.argsort(-side, kind="stable")[:WORDS] if side[index] > 0]
        for side in (-odds, odds)
    ]


def _is_one_of(entry: Entry, kinds: Sequence[type]) -> bool:
    """Told from the config, so that no network is loaded only to be passed over."""
    return entry.runs[0].config["model"].get("_target_") in {f"{cls.__module__}.{cls.__name__}" for cls in kinds}


def _heads(parts: Sequence[Part]) -> list[tuple[int, Part, int]]:
    """Each head in order, with its part and its position there."""
    found = [(head, part, position) for part in parts for position, head in enumerate(part.heads)]
    return sorted(found, key=lambda each: each[0])


def _words(entry: Entry, parts: Sequence[Part], label: str) -> list[Block]:
    run = entry.runs[0]
    traits, stemmed = run.traits, run.config["text"]["stem"]
    poles = [
        (pole_name(traits[head].name, pole), words)
        for head, part, position in _heads(parts)
        for pole, words in zip(traits[head].poles, strongest_words(part, position), strict=True)
    ]
    kind = f"{run.features_label} categories" if run.features_label else "word stems" if stemmed else "words"
    common = f"at least {COMMON_SHARE * 100:.0f} % of the training {run.unit}"
    caption = f"The strongest {kind} for each pole in {label}, among those that {common} use."
    rows = [(pole, word, f"{weight:.4g}") for pole, words in poles for word, weight in words]
    table = Table("words", caption, ("pole", "feature", "weight"), rows, folded=True)
    return [Picture("words", caption, charts.word_bars(poles)), table]


def _drawable_names(part: Part, training_authors: int) -> list[str]:
    """A model of format 1 holds rare words as they are. Their IDF tells which only one training author uses."""
    names = part.features.names() or []
    if type(part.features) is not Bag:
        return names
    users = np.exp(1 - part.features.idf_) * (1 + training_authors) - 1
    return [name if count > 1.01 else hashed(name) for name, count in zip(names, users, strict=True)]


def _trees(entry: Entry, parts: Sequence[Part], label: str) -> list[Block]:
    run, views = entry.runs[0], {}
    targets = {"type": TYPES} if run.task_name == "types" else {trait.name: trait.poles for trait in run.traits}
    for target, (_, part, position) in zip(targets, _heads(parts), strict=True):
        assert isinstance(part.model, Tree)
        views[target] = view_tree(part.model, position, _drawable_names(part, int(part.model.samples_[0])))
    if any(not sum(node.counts) for nodes in views.values() for node in nodes):
        return [f"{label} was grown by cuML, whose inner nodes keep no counts. Set model.exact=true to have it drawn."]
    rows = []
    for target, nodes in views.items():
        facts = tree_facts(nodes)
        scores = [percent(run.metrics.get(f"{prefix}{target}/accuracy")) for prefix in ("train/", "", "baseline/")]
        sizes = [str(facts[name]) for name in ("depth", "nodes", "features_used")]
        rows.append([target, *sizes, percent(facts["mixed_share"]), percent(facts["impure_share"]), *scores])
    columns = ("tree", "depth", "nodes", "features used", "Gini > 0", f"Gini > {IMPURE}", "train", "test", "majority")
    facts_caption = f"The trees of the model {label}: size, share of impure nodes and accuracy, in percent."
    drawn = max(targets, key=lambda t: run.metrics[f"{t}/macro_f1"] - run.metrics[f"baseline/{t}/macro_f1"])
    caption = (
        f"The {drawn} tree of the model {label}, down to depth {LEVELS} at most. A node gives a word's "
        f"threshold, its Gini impurity, its training {run.unit} and their classes. "
        "“Yes” means little or none of the word."
    )
    return [
        Picture(f"tree-{run.task_name}", caption, tree_figure(views[drawn], targets[drawn])),
        Table(f"trees-{run.task_name}", facts_caption, columns, rows),
    ]
