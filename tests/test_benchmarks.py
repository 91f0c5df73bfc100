"""The benchmarks' own logic. No timing is asserted."""

import importlib
import inspect

import pytest

import mbtibench
from benchmarks import SECTIONS, gpu, harness, table
from benchmarks.harness import Timing


@pytest.mark.parametrize("name", sorted(set(SECTIONS) - {"neural"}))
def test_every_section_can_be_run(name):
    assert list(inspect.signature(importlib.import_module(f"benchmarks.{name}").run).parameters) == ["setup"]


@pytest.mark.parametrize("name", ["cnn", "bert"])
def test_the_networks_section_times_ours_beside_its_peers(planted, tmp_path, name):
    pytest.importorskip("transformers", reason="needs the neural extra")
    from benchmarks import neural

    encoder = str(neural.save_random_encoder(planted, tmp_path)) if name == "bert" else ""
    times = neural.training(name, neural.Trial(planted, encoder, "cpu", quick=True))
    assert len(times) > 1 and all(timing.seconds and timing.value < 1e-3 for timing in times.values())


def test_a_row_gives_the_median_ratio_and_marks_disagreements(capsys, monkeypatch):
    monkeypatch.setattr(table, "disagreements", [])
    table.versus("work", "3", Timing([1, 2, 1], 5), "peer", Timing([2, 2, 9], 7), table.agree(False, "equal"))
    assert "| 2× (1 to 9) | 5, 7 | FAILED: equal |" in capsys.readouterr().out
    assert table.disagreements == ["equal"]


def test_a_section_runs_from_the_command_line_and_agrees_with_its_peer():
    output = harness.python("-m", "benchmarks", "nested", "--quick", "--seed", "0").output
    assert output.count("| same decisions |") == 2


@pytest.mark.parametrize("gpu_works", [True, False])
def test_the_gpu_section_notices_a_gpu_that_scores_otherwise(tmp_path, monkeypatch, gpu_works):
    run = mbtibench.run

    def stand_in(corpus, device, model, **settings):
        return run(corpus, model=model if gpu_works or device == "cpu" else "majority", **settings)

    monkeypatch.setattr(mbtibench, "run", stand_in)
    monkeypatch.setattr(table, "disagreements", [])
    gpu.on_the_device(harness.Setup(tmp_path, tmp_path, quick=True, seed=0), "logistic", 200)
    assert bool(table.disagreements) != gpu_works
