"""Targets, baselines and scores."""

from dataclasses import replace

import numpy as np
import pytest

import mbtibench
from mbtibench import tasks
from mbtibench.cli import launch
from mbtibench.core.traits import type_indices
from mbtibench.records import store
from mbtibench.runner.plan import spec_of
from mbtibench.spec.groups import CONFIG_DIR
from mbtibench.tasks.axes import Axes


def test_the_majority_model_equals_the_baseline_and_is_flagged(planted):
    result = mbtibench.run(planted, model="majority", protocol="kfold")
    assert result.metrics["mean/accuracy"] == result.metrics["baseline/mean/accuracy"]
    assert {"IE", "NS"} <= set(result.one_class)
    for name in ("IE/auc", "TF/brier", "JP/recall_P"):
        assert result.metrics[f"baseline/{name}"] == pytest.approx(result.metrics[name])
    commonest_type = np.bincount(type_indices(planted.labels)).max() / len(planted)
    assert result.metrics["baseline/type/accuracy"] == commonest_type


@pytest.mark.parametrize("protocol", ["loo", "kfold"])
@pytest.mark.parametrize("task", ["axes", "types"])
def test_in_small_folds_the_class_shares_alone_score_as_chance(protocol, task):
    corpus = mbtibench.from_texts([f"cat w{i}" for i in range(36)], ["INFP", "ESTJ", "ISTP", "ENFJ"] * 9)
    scores = mbtibench.run(corpus, model="majority", protocol=protocol, task=task).metrics
    assert scores["mean/accuracy"] == scores["mean/auc"] == 0.5
    assert scores["baseline/mean/accuracy"] == scores["baseline/mean/auc"] == 0.5
    assert scores["baseline/type/accuracy"] == 0.25


def test_clarity_keeps_the_top_share_with_its_ties_on_each_axis(planted):
    soft = np.abs(planted.labels - np.random.default_rng(0).integers(5, size=(240, 4)) / 10)
    corpus = replace(planted, soft_labels=soft, clarity=(np.abs(soft - 0.5) * 60).round())
    kept = Axes(clearest=0.5).kept_authors(corpus)
    for axis in range(4):
        inside, outside = corpus.clarity[kept[:, axis], axis], corpus.clarity[~kept[:, axis], axis]
        assert inside.min() > outside.max() and (inside > inside.min()).sum() < 120 <= len(inside)
    result = mbtibench.run(corpus, model="logistic", protocol="kfold", task={"clearest": 0.5})
    np.testing.assert_array_equal(result.predictions.decisions >= 0, kept)
    errors = np.abs(result.predictions.probabilities[:, 2] - soft[:, 2])
    assert result.metrics["TF/soft_mae"] == pytest.approx(np.nanmean(errors))
    mean_error = np.abs(soft[kept[:, 2], 2] - soft[kept[:, 2], 2].mean()).mean()
    assert result.metrics["baseline/TF/soft_mae"] == pytest.approx(mean_error, abs=0.01)


def test_a_pole_missing_from_the_test_rows_is_noted_and_earns_nothing():
    result = mbtibench.run(
        mbtibench.from_texts([f"cat w{i}" for i in range(10)], ["INFP", "ENFP"] * 5), model="majority"
    )
    assert result.metrics["NS/macro_f1"] == 0.5
    assert any("one pole of NS" in note for note in result.notes)


def test_a_third_task_is_one_module_and_one_file(planted, tmp_path, monkeypatch):
    (tmp_path / "losing.py").write_text(
        "from dataclasses import dataclass\n"
        "from mbtibench.tasks.axes import Axes\n"
        "@dataclass(frozen=True)\n"
        "class TASK(Axes):\n"
        "    headline, higher_is_better, shown = 'mean/mcc', False, {'MCC': 'mean/mcc'}\n"
    )
    (tmp_path / "task").mkdir()
    (tmp_path / "task/losing.yaml").write_text("name: losing\n")
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    monkeypatch.setenv(CONFIG_DIR, str(tmp_path))
    runs = [mbtibench.run(planted, model=name, task="losing", output_dir=tmp_path) for name in ("logistic", "majority")]
    losing, usual = mbtibench.rank([mbtibench.run(planted, model="logistic"), *store.load_all(tmp_path)])
    assert [(entry.label, entry.rank) for entry in losing.entries] == [("majority", 1), ("logistic", 2)]
    assert usual.title != losing.title and mbtibench.predict(runs[0].folder, ["ba be"])
    assert "hydra.sweeper.direction=minimize" in launch._choosing([spec_of(task="losing")], ["hydra/sweeper=optuna"])
