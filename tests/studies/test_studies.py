import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import mbtibench
from mbtibench import studies
from mbtibench.backend.devices import HOST
from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.pipeline.candidates import candidates
from mbtibench.records import store
from mbtibench.report.tree_view import Node
from mbtibench.runner.folds import make_split
from mbtibench.runner.plan import spec_of
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.groups import local_models
from mbtibench.studies.essay.study import pole_statistics
from mbtibench.studies.tree import depth_grid
from mbtibench.studies.tree import study as tree_study
from tests.report.compiling import faults_in_latex, needs_latex
from tests.report.reading import rows as table
from tests.support import command, rows_of, tokens_of, write_csv

DATA = {"authors": 120, "posts": 5, "signal": 0.8, "seed": 2}
SMALL_TREES = {"models": ["tree", "linear"], "features": 150, "feature_counts": [20, 150], "max_depth": 11}


def planned(name, experiment=None, **settings):
    spec = spec_of(experiment={"name": name, **(experiment or {})}, **({"data": DATA} | settings))
    return [job.spec for job in studies.jobs_of(spec, Workspace())]


def record(folder):
    (path,) = folder.glob("studies/*/study.json")
    return json.loads(path.read_text())


def essays(path, authors):
    corpus = mbtibench.synthetic(authors=authors, posts=8, signal=0.9, seed=3)
    clarity = np.random.default_rng(0).permuted(np.tile(np.linspace(0, 30, authors), (4, 1)), axis=1).T
    header = ("type", "posts", *(f"clarity_{trait.name}" for trait in corpus.traits))
    rows = [(code, "|||".join(posts), *row) for (code, posts), row in zip(rows_of(corpus), clarity, strict=True)]
    return write_csv(path, [header, *rows])


@pytest.fixture(scope="module")
def tree_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    assert mbtibench.study("tree_study", data=DATA, output_dir=folder, **SMALL_TREES) == folder / "report.html"
    return folder


def test_tree_study_plans_six_models_on_both_tasks_masked_and_unmasked(monkeypatch):
    monkeypatch.setattr("mbtibench.features.hub.NETWORK_LIBRARIES", ("json",))
    jobs = planned("tree_study", seed=7, device="cpu", output_dir="elsewhere", force=True, protocol={"seed": 3})
    assert sorted((job.model.name, job.task.name, job.text.mask) for job in jobs) == [
        (model, task, mask)
        for model in ("bilstm", "cnn", "forest", "linear", "tree", "xgboost")
        for task in ("axes", "types")
        for mask in ("none", "published")
    ]
    for job in jobs:
        assert (job.seed, job.protocol.seed, job.device, job.output_dir, job.force) == (7, 3, "cpu", "elsewhere", True)
        assert (job.data.authors, job.protocol.test_share, job.experiment.name) == (120, 0.4, "tree_study")
    tree, linear = (next(job for job in jobs if job.model.name == name) for name in ("tree", "linear"))
    assert tree.model.settings["exact"] and tree.model.settings["max_depth"] == list(range(1, 21))
    assert linear.model.settings["penalties"] == [0] and linear.features.settings["weighting"] == "tfidf"


def test_networks_are_left_out_when_absent_or_unwanted(monkeypatch):
    expected = {"tree", "xgboost", "forest", "linear"}
    assert {job.model.name for job in planned("tree_study", {"networks": False})} == expected
    monkeypatch.setattr("mbtibench.features.hub.NETWORK_LIBRARIES", ("no_such_library",))
    assert {job.model.name for job in planned("tree_study")} == expected
    with pytest.raises(UserError, match="needs the neural extra"):
        planned("tree_study", {"networks": True})


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("tree_study", {"depth": 3}, "experiment.depth is not a setting"),
        ("tree_study", {"max_depth": 0}, "experiment.max_depth=0 is not valid"),
        ("leaderboard", {"models": ["treee"]}, "model=treee does not exist"),
        ("leaderboard", {"models": ["cnn"], "networks": False}, "only networks"),
        ("essay_study", {"lexicon": "absent.dic"}, "no such file"),
    ],
)
def test_bad_settings_fail_before_any_job(tmp_path, name, settings, message):
    with pytest.raises(UserError, match=message):
        mbtibench.study(name, experiment=settings, data=DATA, output_dir=tmp_path)
    assert not any(tmp_path.iterdir())


def grid_job():
    jobs = planned("tree_study", SMALL_TREES | {"max_depth": 3, "masks": ["published"]}, data=DATA | {"authors": 400})
    return next(job for job in jobs if (job.model.name, job.task.name) == ("tree", "axes"))


def test_grid_equals_refitting_at_each_depth():
    job, corpus = grid_job(), mbtibench.synthetic(**DATA | {"authors": 400})
    (fold,), tokens = make_split(corpus, job.protocol, Cache()).folds, tokens_of(corpus, mask="published")
    features = candidates(job.features, job.model)[0].new_features()
    x, held_out = features.fit_transform(tokens, fold.train, HOST), features.transform(tokens, fold.test, HOST)
    for curve, y in zip(depth_grid.depth_curves([job], corpus, Cache()), corpus.labels.T, strict=True):
        trees = [DecisionTreeClassifier(max_depth=d, random_state=0).fit(x.toarray(), y[fold.train]) for d in (1, 2, 3)]
        assert curve["train"] == pytest.approx([tree.score(x, y[fold.train]) for tree in trees])
        # A refit may break a tied split another way, which shows on new rows. So those follow the deepest tree's paths.
        paths, classes = trees[-1].decision_path(held_out).tolil().rows, trees[-1].tree_.value[:, 0].argmax(axis=1)
        cut = [classes[[path[: depth + 1][-1] for path in paths]] for depth in (1, 2, 3)]
        assert curve["test"] == pytest.approx(np.mean(cut == y[fold.test], axis=1))


def test_test_labels_play_no_part_in_the_chosen_depth(monkeypatch):
    job, corpus = grid_job(), mbtibench.synthetic(**DATA | {"authors": 400})
    split = make_split(corpus, job.protocol, Cache())
    monkeypatch.setattr("mbtibench.runner.inputs.make_split", lambda *_: split)
    flipped = corpus.labels.copy()
    flipped[split.folds[0].test] ^= 1
    both = (depth_grid.depth_curves([job], each, Cache()) for each in (corpus, replace(corpus, labels=flipped)))
    for honest, altered in zip(*both, strict=True):
        assert (altered["depth"], altered["validation"]) == (honest["depth"], honest["validation"])
        assert honest["validation"][honest["depth"] - 1] == max(honest["validation"])
        assert altered["test"] == pytest.approx(1 - np.array(honest["test"]))


def test_worked_example_needs_two_levels():
    nodes = [Node(**node) for node in tree_study.worked_example(0)["nodes"]]
    by_depth = [[(n.gini, sum(n.counts)) for n in nodes if len(n.path) == depth] for depth in range(3)]
    assert by_depth == [[(0.5, 4)], [(0.5, 2)] * 2, [(0, 1)] * 4]


def test_tree_study_reports_its_runs_beside_the_published_figures(tree_folder):
    runs, saved = store.load_all(tree_folder), record(tree_folder)
    assert saved["format"] == 1 and sorted(saved["runs"]) == sorted(run.identity for run in runs) and len(runs) == 8
    rows = {(row["model"], row["source"]): row for row in table(tree_folder, "tree_study1-accuracy")}
    for run in runs:
        source = "here, unmasked" if run.mask == "none" else "here, type codes deleted"
        column, target = ("16-way", "type") if run.task_name == "types" else ("TF", "TF")
        assert rows[run.model_name, source][column] == f"{100 * run.metrics[f'{target}/accuracy']:.1f}"
    assert rows["tree", "published"]["16-way"] == "51.0"
    assert rows["majority", "here"]["IE"] == f"{100 * runs[0].metrics['baseline/IE/accuracy']:.1f}"
    assert len(table(tree_folder, "tree_study1-grid")) == 2 * 2 * 5 * 11
    assert "Not comparable with the published figures: synthetic data" in (tree_folder / "report.html").read_text()
    drawn = {path.stem.split("-", 1)[1] for path in tree_folder.glob("report/*.png")}
    expected = "types depth-none depth-published accuracy worked-example score-time methods tasks poles words"
    trees = {f"tree-{task}-{mask}" for task in ("axes", "types") for mask in ("none", "published")}
    assert drawn == {*expected.split(), "confusion-axes", "confusion-types", *trees}
    assert {path.stem.split("-")[0] for path in tree_folder.glob("report/*-tree-*.png")} == {"tree_study1"}


def test_tree_study_sets_its_two_best_depths_side_by_side(tree_folder):
    [run] = [r for r in store.load_all(tree_folder) if (r.model_name, r.task_name, r.mask) == ("tree", "axes", "none")]
    grid = {
        c["target"]: c for c in record(tree_folder)["measured"]["grid"] if (c["mask"], c["features"]) == ("none", 150)
    }
    shown = {row["target"]: row for row in table(tree_folder, "tree_study1-depths") if row["text"] == "unmasked"}
    for axis, chosen in run.chosen.items():
        assert [f"max_depth={shown[axis]['compared tree']}"] == list(chosen)
        assert int(shown[axis]["grid"]) == grid[axis]["depth"]
    assert len(shown) == 5 and "two best depths" in (tree_folder / "report.html").read_text()


def test_exported_files_say_that_the_data_is_synthetic(tree_folder):
    paths = [path for suffix in ("svg", "md", "tex", "csv") for path in tree_folder.glob(f"report/*-*.{suffix}")]
    assert paths and all("synthetic" in path.read_text(encoding="utf-8").lower() for path in paths)


@needs_latex
def test_the_tree_studys_long_and_wide_tables_fit_their_pages(tree_folder, tmp_path):
    assert faults_in_latex(tree_folder / "report", tmp_path) == []


def test_claims_follow_the_scores(tree_folder):
    scores = {r["model"]: float(r["TF"]) for r in table(tree_folder, "tree_study1-accuracy") if "unm" in r["source"]}
    claims = {row["claim"]: row["unmasked"] for row in table(tree_folder, "tree_study1-claims")}
    assert claims["Linear regression is the best on T/F"].startswith("Yes") == (scores["linear"] > scores["tree"])
    assert not any("XGBoost" in claim for claim in claims)  # it did not run


def test_finished_measurements_are_not_repeated_unless_forced(tree_folder, monkeypatch):
    def refuse(*_):
        raise AssertionError("measured again")

    before = record(tree_folder)
    monkeypatch.setattr(tree_study, "depth_curves", refuse)
    monkeypatch.setattr(studies, "write_report", lambda folder: folder)
    mbtibench.study("tree_study", data=DATA, output_dir=tree_folder, **SMALL_TREES)
    assert record(tree_folder)["measured"] == before["measured"]
    with pytest.raises(AssertionError, match="measured again"):
        mbtibench.study("tree_study", data=DATA, output_dir=tree_folder, force=True, **SMALL_TREES)


def test_no_post_enters_the_output_folder(tree_folder):
    posts = [post.encode() for post in mbtibench.synthetic(**DATA).posts.to_pylist()[:40] if len(post) > 30]
    written = b"".join(path.read_bytes() for path in tree_folder.rglob("*") if path.is_file())
    assert posts and not any(post[:30] in written for post in posts)


def test_essay_study_leaves_one_out_only_in_a_small_sample(tmp_path):
    small, large = (planned("essay_study", data={"path": essays(tmp_path / f"{n}.csv", n)}) for n in (40, 60))
    assert {job.protocol.name for job in small} == {"loo"} and {job.protocol.folds for job in large} == {10}
    assert {(job.model.name, job.features.name == "lexicon", job.task.settings["clearest"]) for job in small} == {
        (model, lexicon, share)
        for model in ("naive_bayes", "svm", "forest")
        for lexicon in (False, True)
        for share in (1, 0.75)
    }
    assert all(job.text.stem and job.text.remove_stop_words for job in small)
    assert {job.task.settings["clearest"] for job in planned("essay_study")} == {1}  # the demo has no clarity


def test_essay_study_reports_both_rounds_and_claims_no_replication(tmp_path):
    data = {"path": essays(tmp_path / "essays.csv", 16)}
    page = mbtibench.study("essay_study", data=data, models=["naive_bayes"], output_dir=tmp_path).read_text()
    runs = store.load_all(tmp_path)
    assert [run.error for run in runs] == [None] * 8
    assert table(tmp_path, "board1-words") and table(tmp_path, "board2-words")
    assert "no replication" in page and "naive Bayes, Empath" in page and "LIWC" not in page
    rows = {(row["authors"], row["method"]): row for row in table(tmp_path, "essay_study1-scores")}
    lexicon = next(run for run in runs if run.features_label and run.task.clearest < 1)
    assert sum(map(sum, lexicon.confusion["TF"])) == 12
    for method, prefix in (("naive Bayes, Empath", ""), ("majority baseline", "baseline/")):
        assert rows["clearest 75 %", method]["TF acc."] == f"{100 * lexicon.metrics[f'{prefix}TF/accuracy']:.1f}"
    assert len(table(tmp_path, "essay_study1-claims")) == 3 and len(table(tmp_path, "essay_study1-text")) == 16


def test_pole_statistics_count_tokens_and_distinct_words():
    corpus = mbtibench.from_texts(["the cats and the cat", "dogs running", "a dog runs"], ["INTJ", "INTJ", "ENTJ"])
    found = {}
    for steps in (False, True):
        text = spec_of(text={"stem": steps, "remove_stop_words": steps}).text
        found[steps] = {
            p["pole"]: (p["documents"], p["tokens"], p["distinct"]) for p in pole_statistics(corpus, text, Cache())
        }
    assert (found[False]["I"], found[False]["E"], found[False]["S"]) == ((2, 7, 6), (1, 3, 3), (0, 0, 0))
    assert (found[True]["I"], found[True]["E"], found[True]["N"]) == ((2, 4, 3), (1, 2, 2), (3, 6, 3))


def test_leaderboard_plans_every_model_under_both_maskings(monkeypatch):
    monkeypatch.setattr("mbtibench.features.hub.NETWORK_LIBRARIES", ("json",))
    jobs = planned("leaderboard")
    expected = [(model, mask) for model in set(local_models()) - {"chance"} for mask in ("published", "strict")]
    assert sorted((job.model.name, job.text.mask) for job in jobs) == sorted(expected)
    assert {(job.protocol.validation_share, job.protocol.test_share) for job in jobs} == {(0.2, 0.2)}


def test_leaderboard_from_the_command_line(tmp_path):
    output = command("experiment=leaderboard", "experiment.models=[logistic]", "data.authors=100", cwd=tmp_path)
    rows = table(tmp_path / "runs", "leaderboard1-published")
    assert "report.html" in output
    assert [row["masking"] for row in rows if row["model"] == "logistic"] == ["published", "strict"]
    best = next(row for row in rows if row["model"] == "TAE (published)")
    assert best["mean"] == "72.1" and "not comparable" in best["data"]
