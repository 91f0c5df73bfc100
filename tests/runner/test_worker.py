"""Jobs of the command line run in a supervised worker."""

import os
import signal
from contextlib import closing
from functools import partial

import psutil
import pytest

import mbtibench
from mbtibench.runner.executors import Worker
from mbtibench.runner.workspace import Workspace
from tests.support import command, results, start, wait_until, write_corpus

ODD_MODEL = """
import ctypes, multiprocessing, os, signal, subprocess, sys, time
from dataclasses import dataclass
import numpy as np
from mbtibench.models.base import Model

@dataclass
class Odd(Model):
    does: str = "nothing"

    def fit(self, x, y, context):
        self.shape_ = np.array([y.shape[1], context.classes])
        print("fitting", self.does)
        if self.does == "crash":
            ctypes.string_at(0)
        if self.does == "exit":
            sys.exit(0)
        if self.does == "vanish":
            os._exit(0)
        if self.does == "starve":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.does == "scribble":
            x.data[:] = 0
            os.chdir("/")
        if self.does == "fork":
            with multiprocessing.get_context("fork").Pool(4) as pool:
                pool.map(time.sleep, [0.5] * 4)
        if self.does == "hoard":
            vars(sys).setdefault("hoard", []).append(np.ones(50_000_000))
        if self.does == "gorge":
            self._all = np.ones(100_000_000)
        if self.does in ("hang", "gorge"):
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            open("hanging", "w").close()
            ctypes.PyDLL(None).sleep(600)  # without letting any other thread run

    def predict_proba(self, x):
        shape = (x.shape[0], *self.shape_)
        wrong = {"unknown": np.full(shape, np.nan), "margins": np.full(shape, 3.0), "flat": np.full(shape[:2], 0.5)}
        return wrong.get(self.does, np.full(shape, 0.5))
"""
ODD = ("-m", "--config-dir", "conf", "data.authors=60", "model=odd", "task.decision=plain")


@pytest.fixture
def odd(tmp_path):
    (tmp_path / "odd.py").write_text(ODD_MODEL)
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/odd.yaml").write_text("name: odd\n_target_: odd.Odd\ndoes: nothing\n")
    return tmp_path


def working_in(folder):
    found = [each for each in psutil.process_iter(["cwd", "cmdline"]) if each.info["cwd"] == str(folder)]
    return [each.info["cmdline"] for each in found]


def report_progress(label, workspace):
    workspace.progress(label, 1, 1)
    return workspace.cache.in_memory("test", "process", os.getpid)


def test_whatever_a_model_does_costs_one_row(odd):
    reasons = {
        "crash": "Segmentation fault",
        "exit": "SystemExit",
        "vanish": "exited with status 0",
        "starve": "want of memory",
        "unknown": "NaN",
        "margins": "add up to 1",
        "flat": "shaped (24, 4)",
        "hang": "limits.seconds=4",
        "gorge": "limits.memory_gb=0.7",
    }
    behaviours = ",".join([*reasons, "nothing"])
    command(*ODD, f"model.does={behaviours}", "limits.seconds=4", "limits.memory_gb=0.7", cwd=odd, status=1)
    errors = {record["config"]["model"]["does"]: record.get("error") for record in results(odd / "runs")}
    assert errors.pop("nothing") is None
    assert {does: reasons[does] in error for does, error in errors.items()} == dict.fromkeys(reasons, True), errors
    assert not working_in(odd)


def test_a_job_shares_the_cache_but_not_the_memory_of_earlier_ones(odd):
    command(*ODD, "model.does=hoard,fork", "seed=0,1", "protocol=train_val_test", "limits.memory_gb=0.7", cwd=odd)
    command(*ODD, "model.does=hoard,nothing", "seed=3", "protocol=train_val_test", cwd=odd)
    [small] = [record for record in results(odd / "runs") if record["config"]["model"]["does"] == "nothing"]
    large = [record["peak_memory_mb"] for record in results(odd / "runs") if record != small]
    assert small["peak_memory_mb"] < 250 < 400 < max(large)
    assert small["seconds"]["cold_total"] > small["seconds"]["total"]


def test_a_model_that_edits_its_input_or_moves_harms_no_later_job(odd, planted):
    (odd / "conf/model/scribbler.yaml").write_text("name: scribbler\n_target_: odd.Odd\ndoes: scribble\n")
    write_corpus(odd / "posts.csv", planted)
    command(*ODD[:3], "data.path=posts.csv", "model=scribbler,logistic", cwd=odd)
    logistic, _ = results(odd / "runs")
    assert logistic["metrics"]["mean/macro_f1"] == mbtibench.run(planted, model="logistic").headline


@pytest.mark.parametrize(
    ("line", "reason"), [("ctypes.string_at(0)", "crashed"), ("time.sleep(600)", "limits.seconds")]
)
def test_a_module_that_cannot_even_be_imported_costs_one_row(odd, line, reason):
    (odd / "odd.py").write_text(f"{ODD_MODEL}\n{line}\n")
    command(*ODD[:4], "model=odd,logistic", "limits.seconds=3", cwd=odd, status=1)
    logistic, failed = results(odd / "runs")
    assert logistic["status"] == "ok" and reason in failed["error"]


def test_editing_a_file_that_a_model_imports_makes_it_another_run(odd):
    (odd / "sub.py").write_text("from odd import Odd\nclass Sub(Odd):\n    pass\n")
    (odd / "odd.py").write_text(f"{ODD_MODEL}\nfrom helper import assist\n")
    (odd / "conf/model/sub.yaml").write_text("name: sub\n_target_: sub.Sub\n")
    outputs = []
    for version in (1, 1, 22):
        (odd / "helper.py").write_text(f"def assist():\n    return {version}\n")
        outputs.append(command(*ODD[:4], "model=sub", cwd=odd))
    assert ["finished before" in output for output in outputs] == [False, True, False]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    "launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=3"]], ids=["basic", "joblib"]
)
def test_no_process_outlives_the_command(odd, stop, launcher):
    if launcher:
        pytest.importorskip("hydra_plugins.hydra_joblib_launcher", reason="needs the launchers extra")
    process = start(*ODD, "model.does=hang", "seed=0,1", *launcher, cwd=odd, start_new_session=True)
    wait_until((odd / "hanging").exists)
    assert len(working_in(odd)) > 3
    if stop == signal.SIGINT:
        os.killpg(process.pid, stop)  # as a terminal does
    else:
        process.kill()
    assert "Traceback" not in "".join(process.communicate(timeout=30)) and process.returncode in (130, -9)
    wait_until(lambda: not working_in(odd), seconds=10)


def test_a_worker_passes_on_progress_and_keeps_its_cache():
    heard = []
    with closing(Worker(Workspace(progress=lambda *step: heard.append(step)))) as worker:
        first, second = (worker.call(partial(report_progress, label)) for label in "ab")
    assert first == second != os.getpid() and heard == [("a", 1, 1), ("b", 1, 1)]
    assert not psutil.pid_exists(first)
