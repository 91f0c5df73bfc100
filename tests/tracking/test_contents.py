import copy
from pathlib import Path
from types import SimpleNamespace

import pytest

import mbtibench
from mbtibench.records import store
from mbtibench.runner.plan import spec_of
from mbtibench.tracking import contents, sweep_log
from mbtibench.tracking.differences import run_name, varied_settings
from mbtibench.tracking.metrics import MOST_METRICS, compared_metrics
from tests.support import failure

STORED = Path(__file__).parents[1] / "stored"
REGRESSION = SimpleNamespace(
    headline="mean/rmse",
    headline_title="RMSE",
    shown={"RMSE": "mean/rmse", "r": "mean/pearson"},
    baselines={"baseline": "training mean"},
)


@pytest.fixture(scope="module")
def record():
    return mbtibench.run(data={"authors": 60}, model="linear", protocol={"validate": True})


def with_traits(record, names, task=None):
    other = copy.deepcopy(record)
    other.data["traits"] = dict.fromkeys(names, ("low", "high"))
    if task:
        other.task = task
        scored = [f"{target}/{score}" for target in [*names, "mean"] for score in ("rmse", "pearson", "mae")]
        other.metrics = {prefix + name: 0.5 for name in scored for prefix in ("", "baseline/")}
    else:
        other.metrics |= {f"{name}/macro_f1": 0.5 for name in names}
    return other


def test_both_accuracies_are_logged_beside_the_majority_and_chance(record):
    logged = {key: points[0][1] for key, points in compared_metrics(record).items()}
    names = ["mean/accuracy", "likeliest/mean/accuracy", "mean/ece", "IE/macro_f1", "validation/mean/macro_f1"]
    names += [f"mean/macro_f1{end}" for end in ("", "_low", "_high")]
    names += [f"{prefix}/mean/{score}" for prefix in ("baseline", "chance") for score in ("accuracy", "macro_f1")]
    assert {name: logged[name] for name in names} == {name: record.metrics[name] for name in names}
    assert logged["Accuracy"] == record.metrics["mean/accuracy"] != record.metrics["likeliest/mean/accuracy"]
    assert contents.tags(record)["decision"] == "tuned"


@pytest.mark.parametrize(("task", "plotted"), [(None, "Accuracy"), (REGRESSION, "RMSE")])
@pytest.mark.parametrize(
    ("traits", "logged_traits"),
    [(["AGR", "2nd", "../x<b>", "open"], 4), ([f"t{n}" for n in range(64)], 0), (["a<b", "a>b"], 0)],
)
def test_plots_open_on_the_mean_score_whatever_the_traits(record, task, plotted, traits, logged_traits):
    keys = list(compared_metrics(with_traits(record, traits, task)))
    assert keys[0] == min(keys) == plotted and len(keys) <= MOST_METRICS
    assert sum(key.startswith("trait/") for key in keys) == logged_traits
    assert not any(".." in key or "<" in key for key in keys)
    assert f"baseline/{(task or record.task).headline}" in keys


def test_stored_runs_log_what_they_have():
    runs = store.load_all(STORED)
    for run in runs:
        logged = compared_metrics(run)
        assert min(logged) == "Accuracy" and len(logged) <= MOST_METRICS
        assert ("curve/train_loss" in logged) == bool(run.curves)
    assert any(run.curves for run in runs)


def test_a_name_has_what_varies_and_not_what_comes_with_a_choice():
    commands = [
        {"model": {"name": "tree", "max_depth": 2}},
        {"model": {"name": "tree", "max_depth": 3}, "protocol": "kfold"},
        {"model": "logistic", "seed": 1, "protocol": {"train_share": 0.5}},
    ]
    runs = [failure(spec_of(**keywords).config(), "") for keywords in commands]
    assert [run_name(run, varied)[:-5] for run, varied in varied_settings(runs).items()] == [
        "tree max_depth=2 protocol=holdout seed=0 axes tuned",
        "tree max_depth=3 protocol=kfold seed=0 axes tuned",
        "logistic protocol=holdout protocol.train_share=0.5 seed=1 axes tuned",
    ]


def test_users_text_is_no_markup():
    run = failure(spec_of().config(), "no column\n![x](y)\r# z")
    assert contents.tags(run)["mlflow.note.content"] == "    no column\n    ![x](y)\n    # z"
    assert contents.parameters(run, {"data.path": "<b>.csv"})["data.path"] == "‹b›.csv"


def test_a_line_cut_short_costs_no_other_run_its_sweep(tmp_path):
    sweep_log.note(tmp_path, "first", ["a", "b"])
    log = tmp_path / sweep_log.FILE
    log.write_text(log.read_text()[:-4])
    sweep_log.note(tmp_path, "second", ["c"])
    assert sweep_log.read([tmp_path]) == {"a": "first", "c": "second"}
