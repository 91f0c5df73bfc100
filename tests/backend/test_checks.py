"""A stage is trusted with the GPU only after its check. The GPU here is imagined, and its libraries are fakes."""

import importlib
import pkgutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mbtibench
from mbtibench.backend import devices, verdicts
from mbtibench.backend.devices import Stage
from mbtibench.backend.verdicts import Verdict
from mbtibench.features import bag
from mbtibench.models import linear
from mbtibench.runner.executors import Worker
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.runner import Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.text import tokenize
from mbtibench.tools.checks import libraries
from mbtibench.tools.checks.catalogue import CHECKS
from mbtibench.tools.checks.judge import judge
from tests.backend.fakes import imitate_cuml

SPLITTING = Stage("pyarrow", "cudf", check="splitting")
RIGHT_CUDF = "from pandas import Series"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Imagines a GPU and an empty cache. Calling it puts a fake cuDF on the path."""
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cudf", raising=False)
    (tmp_path / "cudf_cu13-1.0.dist-info").mkdir()

    def write(source):
        (tmp_path / "cudf.py").write_text(source)
        importlib.invalidate_caches()

    devices.gpu_problem.cache_clear()
    yield write
    devices.gpu_problem.cache_clear()
    sys.modules.pop("cudf", None)


@pytest.fixture
def checker(install, monkeypatch):
    """Takes the child process's place: it gives `verdict`, and notes what was `asked`."""
    stand_in = SimpleNamespace(verdict=Verdict("passed"), asked=[], seconds=0)

    def answer(library, check):
        stand_in.asked.append((library, check))
        time.sleep(stand_in.seconds)
        return stand_in.verdict

    install(RIGHT_CUDF)
    monkeypatch.setattr(verdicts, "_run_in_child", answer)
    return stand_in


@pytest.fixture
def any_library_starts(monkeypatch):
    monkeypatch.setattr("mbtibench.tools.checks.judge.try_library", lambda library: None)


def place_as_a_new_process(stage=SPLITTING):
    devices.gpu_problem.cache_clear()
    return stage.place("cuda", 1)


@pytest.mark.parametrize("name", CHECKS)
def test_the_cpu_passes_every_check(name):
    if missing := verdicts.missing_library(CHECKS[name].also_needs):
        pytest.skip(missing)
    for case in CHECKS[name].cases:
        case.run("cpu")


def test_rounding_to_bf16_passes_for_embeddings(monkeypatch, any_library_starts):
    pytest.importorskip("transformers")
    from mbtibench.features import embeddings, encoder

    real = embeddings.author_embeddings

    def as_a_gpu_would(tokens, name, placement, **options):
        return real(tokens, name, devices.HOST, **options | {"precision": "bf16" if placement.on_gpu else "fp32"})

    monkeypatch.setattr(embeddings, "author_embeddings", as_a_gpu_would)
    assert judge("torch", "embeddings") == Verdict("passed")
    embed = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda *given: np.random.default_rng().permutation(embed(*given)))
    assert "the features differ" in judge("torch", "embeddings").reason


def test_every_gpu_stage_of_ours_has_its_check():
    stages = {tokenize.STAGE}
    for package in ("features", "models"):
        for module in pkgutil.walk_packages([str(Path(mbtibench.__path__[0], package))], f"mbtibench.{package}."):
            if "Stage(" in Path(importlib.util.find_spec(module.name).origin).read_text():
                members = vars(importlib.import_module(module.name)).values()
                stages |= {member.stage for member in members if isinstance(getattr(member, "stage", None), Stage)}
    named = {(stage.check, stage.gpu) for stage in stages if stage.gpu}
    assert named == {(name, check.library) for name, check in CHECKS.items()}


def test_a_right_back_end_passes_in_a_child_and_is_used(install, planted):
    install(RIGHT_CUDF)
    assert SPLITTING.place("auto", 1).on_gpu
    assert "cudf" not in sys.modules
    assert mbtibench.run(planted, model="majority", device="cuda").devices["tokenize"]["library"] == "cudf"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import ctypes; ctypes.string_at(0)", "its process crashed: Segmentation fault"),
        ("import os; os._exit(0)", "its process exited with status 0"),
        ("import time; time.sleep(600)", "it did not end within 1 seconds"),
    ],
)
def test_a_crash_or_a_hang_costs_only_that_verdict(install, monkeypatch, planted, source, reason):
    install(source)
    if "sleep" in source:
        monkeypatch.setattr(verdicts, "TIME_LIMIT", 1)
    ran = mbtibench.run(planted, model="majority", device="cuda").devices["tokenize"]
    assert ran["device"] == "cpu" and reason in ran["reason"]


def test_a_splitter_that_drops_a_chunk_fails(monkeypatch):
    def without_emoji(values):
        return pd.Series(values).replace("😀", "")

    monkeypatch.setitem(sys.modules, "cudf", SimpleNamespace(Series=without_emoji))
    assert judge("cudf", "splitting") == Verdict("failed", "splitting: the posts' words differ from the CPU's")


@pytest.mark.parametrize(("check", "module"), [("tfidf", bag), ("linear", linear)])
def test_an_exact_stage_must_match_the_cpu(monkeypatch, any_library_starts, check, module):
    def distorting(matrix, placement):
        copy = matrix.copy()
        if placement.on_gpu:
            copy.data[::7] *= 3
        return copy

    monkeypatch.setattr(module, "to_device", distorting)
    verdict = judge("cupy", check)
    assert verdict.outcome == "failed" and "differ from the CPU's" in verdict.reason


@pytest.mark.parametrize("learns", [True, False])
def test_a_learner_must_find_the_signal(monkeypatch, any_library_starts, learns):
    imitate_cuml(monkeypatch, learns=learns)
    verdict = judge("cuml", "trees")
    assert verdict.outcome == ("passed" if learns else "failed")
    assert ("missed the planted signal" in verdict.reason) != learns


@pytest.mark.skipif(bool(devices.gpu_names()), reason="needs a machine without a GPU")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_learner_that_quietly_uses_the_cpu_fails(any_library_starts):
    assert judge("xgboost", "xgboost") == Verdict("failed", "XGBoost: it ran on cpu, not on cuda")


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (MemoryError("std::bad_alloc"), ("skipped", "MemoryError: std::bad_alloc")),
        (RuntimeError("CUDA out of memory"), ("skipped", "RuntimeError: CUDA out of memory")),
        (OSError("no '/home/A Name/env/lib/libx.so'\nin /home/A Name"), ("failed", "OSError: no 'libx.so' in ~")),
        (OSError("no /data/secret/libx.so on I/O"), ("failed", "OSError: no libx.so on I/O")),
    ],
)
def test_an_error_becomes_a_verdict_without_paths(monkeypatch, error, verdict):
    def fail(library):
        raise error

    monkeypatch.setenv("HOME", "/home/A Name")
    monkeypatch.setitem(libraries._TRIALS, "json", fail)
    outcome, reason = verdict
    assert judge("json", None) == Verdict(outcome, f"starting json: {reason}")


@pytest.mark.parametrize(("outcome", "checks"), [("passed", 1), ("failed", 1), ("skipped", 2)])
def test_a_verdict_is_reused_unless_its_cause_may_pass(checker, outcome, checks):
    checker.verdict = Verdict(outcome, "because")
    first, second = place_as_a_new_process(), place_as_a_new_process()
    assert first == second and len(checker.asked) == checks
    assert first.on_gpu if outcome == "passed" else "because" in first.reason


def test_whatever_could_change_a_verdict_has_it_checked_again(checker, monkeypatch, tmp_path):
    changes = [
        lambda: (tmp_path / "cudf_cu13-1.0.dist-info").rename(tmp_path / "cudf_cu13-1.1.dist-info"),
        (tmp_path / "nvidia_made_up-13.0.dist-info").mkdir,
        lambda: monkeypatch.setattr(verdicts, "gpu_names", lambda: ("another card",)),
        lambda: monkeypatch.setattr(verdicts, "driver_version", lambda: "999"),
        lambda: monkeypatch.setattr(verdicts, "code_digest", lambda: "edited"),
        lambda: [file.write_text("{") for file in (tmp_path / "cache" / "checks").iterdir()],
    ]
    place_as_a_new_process()
    (tmp_path / "unrelated-2.0.dist-info").mkdir()
    for checks, change in enumerate(changes, start=1):
        place_as_a_new_process()
        assert len(checker.asked) == checks
        change()
    assert place_as_a_new_process().on_gpu and len(checker.asked) == len(changes) + 1


def test_a_cache_that_cannot_be_written_costs_time_only(checker, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert place_as_a_new_process().on_gpu


def test_a_users_stage_needs_only_its_library_to_work(install):
    install(RIGHT_CUDF)
    assert Stage("numpy", "cudf").place("auto", 1).on_gpu


def test_small_work_is_never_checked(checker, planted):
    mbtibench.run(planted, model="majority")
    assert not checker.asked


def test_a_check_is_not_part_of_a_jobs_seconds(checker, planted):
    checker.seconds = 1
    job = Job(spec_of(model="majority", device="cuda"), planted, saves=False)
    started = time.perf_counter()
    record = job.perform(Workspace(), job.requested_identity())
    assert checker.asked and record.seconds["cold_total"] < time.perf_counter() - started - checker.seconds


SLOWLY_CHECKED_MODEL = """
import time
from mbtibench.backend import devices, verdicts
from mbtibench.models.majority import Majority

devices.gpu_names = lambda: ("a card",)
verdicts._run_in_child = lambda *_: time.sleep(2.5) or verdicts.Verdict("failed", "slowly")

class Mine(Majority):
    stage = devices.Stage("numpy", "json")
"""


def test_a_check_does_not_count_against_the_limits(install, tmp_path, planted):
    (tmp_path / "slowly_checked.py").write_text(SLOWLY_CHECKED_MODEL)
    model = {"name": "mine", "_target_": "slowly_checked.Mine"}
    spec = spec_of(model=model, features="length", limits={"seconds": 2}, output_dir=str(tmp_path))
    with closing(Worker(Workspace())) as worker:
        record = Runner(worker).run_or_raise(Job(spec, planted, saves=False))
    assert "slowly" in record.devices["fit"]["reason"]


def test_doctor_checks_afresh_and_replaces_the_verdicts(checker, cli, tmp_path):
    assert place_as_a_new_process().on_gpu
    checker.verdict = Verdict("failed", "a wrong answer")
    summary = cli("doctor", "--check", status=1)
    assert "GPU: a card" in summary and "cudf-cu13 1.0" in summary and str(tmp_path) not in summary
    assert "splitting   cudf         0.0  failed: a wrong answer" in summary
    assert "a wrong answer" in place_as_a_new_process().reason
    checker.verdict = Verdict("passed")
    assert " 0 failed" in cli("doctor", "--check")
    assert "has no effect" in cli("doctor", "--check", "device=cpu", status=2)


@pytest.mark.skipif(bool(devices.gpu_names()), reason="needs a machine without a GPU")
def test_doctor_needs_neither_a_gpu_nor_mlflow():
    program = "import sys; sys.modules['mlflow'] = None; from mbtibench.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", program, "doctor", "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("skipped: no CUDA GPU was found") == len(CHECKS)


@pytest.mark.gpu
@pytest.mark.parametrize("name", CHECKS)
def test_the_gpu_passes_every_check(name):
    check = CHECKS[name]
    if missing := verdicts.missing_library([check.library, *check.also_needs]):
        pytest.skip(missing)
    verdict = verdicts.renew(check.library, name)
    assert verdict.outcome == "passed", verdict.reason
