"""The report on continuous traits, where lower is better."""

import pytest

import mbtibench
from mbtibench.records import store
from mbtibench.report import draw_run
from mbtibench.studies import write_report
from tests.report.reading import rows, texts_of, words_on


@pytest.fixture(scope="module")
def folder(scored_file, tmp_path_factory):
    output = tmp_path_factory.mktemp("runs")
    for model in ("majority", "linear", "tree"):
        mbtibench.run(data=scored_file, task="scores", model=model, protocol="kfold", output_dir=output)
    write_report(output)
    return output


def run_of(folder, model):
    return next(run for run in store.load_all(folder) if run.model_name == model)


def test_the_lowest_error_leads_and_nothing_is_in_percent(folder):
    best = min(store.load_all(folder), key=lambda run: run.headline)
    margin = best.metrics["baseline/mean/rmse"] - best.headline
    text = words_on(folder / "report.html")
    assert f"with {best.headline:.3f} RMSE, {margin:.3f} better than the training mean" in text
    ranking = [row["model"] for row in rows(folder, "board1-ranking")]
    assert (ranking[0], *ranking[2:]) == (best.model_name, "majority", "training mean")
    assert "macro-F1" not in text and "(%)" not in text and "in percent" not in text


def test_each_trait_has_its_own_scores_and_count(folder):
    shown = {(row["measure"], row["model"]): row for row in rows(folder, "board1-traits")}
    metrics = run_of(folder, "linear").metrics
    assert shown["Spearman's rho", "linear"]["warmth"] == f"{metrics['warmth/spearman']:.3f}"
    assert shown["MAE (lower is better)", "training mean"]["order"] == f"{metrics['baseline/order/mae']:.3f}"
    assert [(row["trait"], row["authors"]) for row in rows(folder, "corpus1-scales")] == [
        ("warmth", "120"),
        ("order", "80"),
    ]
    assert "120 on warmth, 80 on order" in words_on(folder / "report.html")


def test_strongest_words_point_to_high_and_low_scores(folder):
    strongest = {row["pole"]: row["feature"] for row in reversed(rows(folder, "board1-words"))}
    assert (strongest["warmth: high"], strongest["warmth: low"]) == ("hug", "frost")


def test_predicted_against_true_is_drawn_for_the_report_and_for_a_run(folder, tmp_path):
    draw_run(run_of(folder, "linear"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [store.SCATTER_FIGURE]
    for path in (tmp_path / store.SCATTER_FIGURE, folder / "report/board1-predicted-scores.svg"):
        assert {"warmth (n = 120)", "order (n = 80)"} < set(texts_of(path.read_bytes()))


def test_controls_of_a_regression(scored_file, tmp_path):
    settings = {"data": scored_file, "task": "scores", "model": "linear", "output_dir": tmp_path}
    text = words_on(mbtibench.study("controls", train_shares=[0.5], **settings))
    controls = {row["run"] for row in rows(tmp_path, "controls1-controls")}
    assert {"text length alone", "training mean"} < controls
    assert any(name.startswith("labels shuffled (there, training mean ") for name in controls)
    assert "mean RMSE (lower is better)" in texts_of((tmp_path / "report/controls1-learning-curve.svg").read_bytes())
    assert "better than the training mean" in text
