"""Several corpora in one table, and named corpora beside their published figures."""

from dataclasses import replace

import numpy as np
import pytest

import mbtibench
from mbtibench.report.across import across_corpora
from mbtibench.report.blocks import Caveat, Table
from mbtibench.report.board import rank
from mbtibench.report.sections import published
from mbtibench.report.terminal import show_runs


@pytest.fixture(scope="module")
def regressions(scored_file):
    return [mbtibench.run(data=scored_file, task="scores", model=name) for name in ("majority", "linear")]


@pytest.fixture(scope="module")
def noisy():
    return mbtibench.synthetic(authors=150, posts=6, signal=0.4)


def cells_of(runs):
    table = across_corpora(rank(runs))
    return {name: dict(zip(table.columns[1:], cells, strict=True)) for name, *cells in table.rows}


def as_named(run, data, **summary):
    """The run as if it had been made on a named corpus."""
    return replace(run, config=run.config | {"data": data}, data=run.data | summary)


CLASSES, SCORES = "synthetic data: macro-F1 [95%]", "synthetic_scores.csv: RMSE [95%]"


def test_each_corpus_has_its_own_metric_direction_and_baselines(noisy, regressions, capsys):
    classifiers = [mbtibench.run(noisy, model=name) for name in ("majority", "linear", "logistic")]
    assert across_corpora(rank(classifiers)) is None
    cells = cells_of([*classifiers, *regressions])
    assert list(cells) == ["linear", "logistic", "majority", "training mean", "majority baseline", "chance"]
    assert (cells["linear"][SCORES].value, cells["linear"][SCORES].mark) == (f"{regressions[1].headline:.3f}", "best")
    assert {cells[name][CLASSES].mark for name in ("linear", "logistic")} == {"best", "tied"}
    assert [cell.mark for cell in cells["majority"].values()] == ["", ""]
    assert cells["logistic"][SCORES] == cells["chance"][SCORES] == cells["training mean"][CLASSES] == ""
    show_runs([*classifiers, *regressions])
    assert cells["linear"][SCORES] in capsys.readouterr().out.partition("Across corpora")[2]


def test_controls_are_left_out(planted, regressions):
    real = mbtibench.run(planted, model="linear")
    protocols = {"train_share": 0.5}, {"shuffle_labels": True}
    controls = [mbtibench.run(planted, model="logistic", protocol=protocol) for protocol in protocols]
    assert cells_of([*controls, real, *regressions]) == cells_of([real, *regressions])


def test_test_scores_choose_no_setting(noisy, regressions):
    def sweep(validate):
        models = [{"name": "tree", "max_depth": depth} for depth in (1, 3)]
        return [mbtibench.run(noisy, model=model, protocol={"validate": validate}) for model in models]

    assert {"tree max_depth=1", "tree max_depth=3"} < set(cells_of([*sweep(False), *regressions]))
    worse, better = sorted(sweep(True), key=lambda run: run.headline)
    worse.metrics["validation/mean/macro_f1"] = 1.0
    runs = [worse, better, *regressions]
    assert worse.headline < better.headline - 0.001
    assert cells_of(runs)["tree"][CLASSES].value == f"{100 * worse.headline:.1f}"
    assert "tree were chosen on validation" in across_corpora(rank(runs)).caption


def test_a_named_corpus_is_compared_and_tested_on_its_usual_metric(planted, regressions):
    """The guesser has the better macro-F1, and the majority the better accuracy."""
    skewed = replace(planted, labels=(np.random.default_rng(0).random(planted.labels.shape) < 0.15).astype(np.int8))
    runs = [as_named(mbtibench.run(skewed, model=name), {"name": "essays"}) for name in ("chance", "majority")]
    runs[0].config["model"] = {"name": "guesser"}
    assert rank(runs)[0].entries[0].runs == runs[:1]
    cells = cells_of([*runs, *regressions])
    assert [cells[name]["synthetic data: accuracy [95%]"].mark for name in ("guesser", "majority")] == ["", "best"]


def beside_the_published(run):
    blocks = published.blocks(rank([run])[0])
    verdict = " ".join(block.text for block in blocks if isinstance(block, Caveat))
    return verdict, [{row[0]: row[1:] for row in block.rows} for block in blocks if isinstance(block, Table)]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "match those published"),
        ({"split": None}, "the split is not D-DGCN's"),
        ({"comments": "all"}, "the comments are not D-DGCN's"),
        ({"max_posts": 50}, "the comments are not D-DGCN's"),
        ({"authors": 240}, "240 authors, not 9,067"),
        ({"mask": "strict"}, "the text has masking strict"),
    ],
)
def test_pandora_says_what_is_not_the_papers(planted, change, said):
    data = {"name": "pandora", "split": "ddgcn", "comments": "ddgcn", "max_posts": 100} | change
    run = mbtibench.run(
        planted, model="majority", protocol="train_val_test", text={"mask": data.get("mask", "published")}
    )
    verdict, [rows] = beside_the_published(as_named(run, data, authors=data.get("authors", 9067)))
    assert said in verdict and ";" not in verdict
    assert rows["D-DGCN"][:2] == ["Yang et al. (AAAI 2023), second-hand", "61.40"]
    assert {"majority baseline", "chance"} < set(rows)


def test_pan15s_figures_stand_under_their_own_traits(tmp_path):
    """On synthetic files of the English corpus's sizes."""
    random = np.random.default_rng(0)
    for part, size in (("training", 152), ("test", 142)):
        (tmp_path / part).mkdir()
        lines = []
        for author in (f"{part}{number}" for number in range(size)):
            tweet = " ".join(f"w{word}" for word in random.integers(500, size=20))
            (tmp_path / part / f"{author}.xml").write_text(f"<author><document>{tweet}</document></author>")
            lines.append(":::".join([author, "F", "18-24", *map(str, random.integers(-5, 6, size=5) / 10)]))
        (tmp_path / part / "truth.txt").write_text("\n".join(lines))
    data = {"name": "pan15", "path": tmp_path / "training", "test_path": tmp_path / "test"}
    run = mbtibench.run(data=data, task="scores", model="majority", text={"mask": "none"})
    verdict, [rows] = beside_the_published(run)
    assert "match those published" in verdict
    theirs = dict(zip((trait.name for trait in run.traits), rows["Sulea and Dichiu"][2:], strict=True))
    assert (theirs["stable"], theirs["open"]) == ("0.1951", "0.1246") and all(theirs.values())
    verdict, _ = beside_the_published(mbtibench.run(data=data | {"test_path": None}, task="scores", model="majority"))
    assert all(fault in verdict for fault in ("not 294", "not the fixed English one", "masking strict"))


def test_a_task_without_the_usual_metric_gets_no_comparison(planted):
    run = mbtibench.run(planted, model="majority")
    assert beside_the_published(run) == ("", [])
    verdict, tables = beside_the_published(as_named(run, {"name": "pan15"}))
    assert "are in RMSE" in verdict and not tables


@pytest.mark.parametrize("task", ["scores", "axes"])
def test_mbtibench_is_in_bins_under_either_task(real_data, task):
    data = {"name": "mbtibench", "path": real_data / "softlabels_286.jsonl"}
    run = mbtibench.run(data=data, task=task, model="majority", protocol="tenfold")
    verdict, (squared, absolute) = beside_the_published(run)
    baseline = run.task.baselines["baseline"]
    for rows in (squared, absolute):
        ours, theirs = ([float(cell) for cell in rows[name][1:]] for name in (baseline, "mean of everyone"))
        assert ours == pytest.approx(theirs, abs=0.011)
    assert squared["GPT-4o-mini, zero-shot"][:2] == ["Li et al. (2025)", "2.76"] and "has no split" in verdict
