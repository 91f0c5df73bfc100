"""The benchmarks' own logic. No timing is asserted."""

import importlib
import pkgutil

import pytest

import benchmarks
from benchmarks import harness, table
from benchmarks.harness import Timing


@pytest.mark.parametrize("name", [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "__main__"])
def test_every_benchmark_imports(name):
    if "neural" in name or "encoder" in name:
        pytest.importorskip("transformers")
    assert importlib.import_module(f"benchmarks.{name}").__doc__


def test_a_row_gives_the_median_ratio_and_marks_misses_and_disagreements(capsys, monkeypatch):
    monkeypatch.setattr(table, "disagreements", [])
    table.versus("work", "3", Timing([1, 2, 1], 5), "peer", Timing([2, 2, 9], 7), 3, table.agree(False, "equal"))
    assert "| 2× (1 to 9) | 3×, **missed** | 5, 7 | FAILED: equal |" in capsys.readouterr().out
    assert table.disagreements == ["equal"]


def test_a_section_runs_from_the_command_line_and_agrees_with_its_peer():
    output = harness.python("-m", "benchmarks", "nested", "--quick", "--seed", "0").output
    assert output.count("| same decisions |") == 2


def test_the_gpu_section_runs_with_the_cpu_in_the_gpus_place(tmp_path, monkeypatch, capsys):
    import mbtibench
    from benchmarks import gpu

    run = mbtibench.run
    monkeypatch.setattr(mbtibench, "run", lambda *corpus, **settings: run(*corpus, **settings | {"device": "cpu"}))
    setup = harness.Setup(tmp_path, tmp_path, quick=True, seed=0)
    gpu.on_the_device(setup, "logistic", 40)
    gpu.under_auto(setup, "logistic", 40)
    output = capsys.readouterr().out
    assert output.count("macro-F1") == 3 and "FAILED" not in output
