"""Jobs of the command line run in a supervised worker."""

import os
import signal
from contextlib import closing
from functools import partial

import psutil
import pytest

from mbtibench.runner.executors import Worker
from mbtibench.runner.workspace import Workspace
from tests.support import command, results, start, wait_until

ODD_MODEL = """
import ctypes, os, signal, subprocess, sys, time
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
        if self.does == "hoard":
            sys.hoard = np.ones(50_000_000)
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
ODD = ("-m", "--config-dir", "conf", "data.authors=60", "model=odd")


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
    command(*ODD, "model.does=hoard", "seed=0,1,2", "limits.memory_gb=0.7", cwd=odd)
    command(*ODD, "model.does=hoard,nothing", "seed=3", cwd=odd)
    [small] = [record for record in results(odd / "runs") if record["config"]["model"]["does"] == "nothing"]
    large = [record["peak_memory_mb"] for record in results(odd / "runs") if record != small]
    assert small["peak_memory_mb"] < 250 < 400 < max(large)
    assert small["seconds"]["cold_total"] > small["seconds"]["total"]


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
