"""Sweeps in real processes: repeated, failing, interrupted, concurrent and launched."""

import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing, contextmanager

import pytest

from tests.conftest import ROOT
from tests.support import command, mlflow_runs, results, start, wait_until, write_corpus

DATA = "data.path=posts.csv"
OWN_MODEL = """
import os, time
from sklearn.dummy import DummyClassifier

class Own(DummyClassifier):
    def fit(self, x, y):
        open(f"threads-{os.environ.get('OMP_NUM_THREADS')}", "w").close()
        while os.path.exists("hang"):
            open("hanging", "w").close()
            time.sleep(0.05)
        if os.path.exists("break"):
            raise RuntimeError("on purpose")
        return super().fit(x, y)
"""
OWN_CONFIG = "name: own\n_target_: mbtibench.models.estimator.Estimator\nestimator: {_target_: own.Own}\n"
WITH_OWN = ("-m", "--config-dir", "conf", DATA, "model=majority,own,linear")


@pytest.fixture
def home(tmp_path, planted):
    write_corpus(tmp_path / "posts.csv", planted)
    (tmp_path / "own.py").write_text(OWN_MODEL)
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/own.yaml").write_text(OWN_CONFIG)
    return tmp_path


def statuses(runs):
    return sorted(run.info.status for run in runs)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(process, port):
    try:
        wait_until(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200)
        yield
    finally:
        os.killpg(process.pid, signal.SIGINT)
        output = "".join(process.communicate(timeout=30))
    assert process.returncode == 130 and "Traceback" not in output


def test_a_failure_gets_a_row_and_only_it_is_retried(home):
    (home / "break").touch()
    assert command(*WITH_OWN, cwd=home, status=1).count("RuntimeError: on purpose") == 2  # at once, and in the table
    assert statuses(mlflow_runs(home / "runs")) == ["FAILED", "FINISHED", "FINISHED"]
    (home / "break").unlink()
    assert command(*WITH_OWN, cwd=home).count("finished before") == 2
    assert statuses(mlflow_runs(home / "runs")) == ["FINISHED"] * 3

    (home / "own.py").write_text(OWN_MODEL + "# edited\n")
    assert command(*WITH_OWN, cwd=home).count("finished before") == 2
    assert "finished before" not in command(DATA, "model=linear", "force=true", cwd=home)
    assert len(results(home / "runs")) == len(mlflow_runs(home / "runs")) == 4
    with (home / "posts.csv").open("a") as file:
        file.write("\n")
    assert "finished before" not in command(DATA, "model=linear", cwd=home)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_loses_no_finished_run(home, stop):
    (home / "hang").touch()
    process = start(*WITH_OWN, cwd=home)
    wait_until((home / "hanging").exists)
    process.send_signal(stop)
    assert "Traceback" not in "".join(process.communicate()) and process.returncode in (130, -9)
    assert len(results(home / "runs")) == 1

    # What a kill leaves in the two short moments that this test cannot hit: a draft, and a half-logged run.
    draft = home / f"runs/.draft-{socket.gethostname()}-{process.pid}-0"
    draft.mkdir()
    command("sync", cwd=home)
    (home / "runs/.mlflow-logged").unlink()
    with closing(sqlite3.connect(home / "runs/mlflow.db")) as database, database:
        assert database.execute("update runs set status = 'RUNNING'").rowcount == 1
    (home / "hang").unlink()
    assert command(*WITH_OWN, cwd=home).count("finished before") == 1
    assert statuses(mlflow_runs(home / "runs")) == ["FINISHED"] * 3 and not draft.exists()


def test_a_full_disk_leaves_nothing_half_written(home):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    cache = {"MBTIBENCH_CACHE": str(home / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert "FAILED" in command(DATA, "model=linear", cwd=home, status=1, env=cache, preexec_fn=small_files_only)
    assert not list(home.rglob(".draft-*")) and not list(home.glob("cache/tokens/*"))
    command(DATA, "model=linear", cwd=home, env=cache)
    assert [record["status"] for record in results(home / "runs")] == ["ok"]
    assert statuses(mlflow_runs(home / "runs")) == ["FINISHED"]


def test_eight_processes_start_together_on_a_new_folder(home):
    processes = [start(DATA, "model=majority", f"seed={seed % 6}", "output_dir=a/b", cwd=home) for seed in range(8)]
    outputs = ["".join(process.communicate()) for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    assert not any("Warning" in output for output in outputs), outputs
    assert len(results(home / "a/b")) == 6
    assert statuses(mlflow_runs(home / "a/b")) == ["FINISHED"] * 6


def test_copied_runs_merge_and_mlflow_is_rebuilt_from_folders(home):
    command(DATA, "model=majority", cwd=home)
    command(
        DATA,
        "model=linear",
        "output_dir=cluster",
        cwd=home,
        env={"MLFLOW_TRACKING_URI": f"sqlite:///{home}/runs/mlflow.db"},
    )
    shutil.copytree(home / "cluster", home / "runs/cluster")
    (home / "runs/mlflow.db").unlink()
    assert "MLflow: 2" in command("sync", cwd=home)
    assert len(mlflow_runs(home / "runs")) == 2


def test_a_server_that_is_down_catches_up_later(home):
    port = free_port()
    env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    assert "MLflow was not updated" in command(DATA, "model=majority", cwd=home, env=env)
    # `mbtibench ui` on another folder is the real server here.
    command("model=majority", "data.authors=50", "output_dir=served", cwd=home)
    with serving(start("ui", "served", "--port", port, cwd=home, start_new_session=True), port):
        assert "finished before" in command(DATA, "model=majority", cwd=home, env=env)
        assert statuses(mlflow_runs(uri=env["MLFLOW_TRACKING_URI"])) == ["FINISHED"] * 2


@pytest.mark.parametrize(
    ("plugin", "settings"),
    [
        ("joblib", ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]),
        ("submitit", ["hydra/launcher=submitit_local"]),
        (
            "ray",
            [
                "hydra/launcher=ray",
                *(
                    f"+hydra.launcher.ray.init.{s}"
                    for s in ("_node_ip_address=127.0.0.1", "include_dashboard=false", "num_cpus=2")
                ),
                "hydra.launcher.ray.init.address=local",
            ],
        ),
    ],
)
def test_launchers(home, plugin, settings, monkeypatch):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher", reason="needs the launchers extra")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (home / "break").touch()
    # Ray asks cloud metadata addresses where it runs, even with usage reporting off. A dead proxy keeps that here.
    env = dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{free_port()}") | {"no_proxy": "127.0.0.1"}
    env |= {"PYTHONPATH": str(home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # the second binds Ray to loopback
    output = command(*WITH_OWN, *settings, cwd=home, status=1, env=env)
    assert "on purpose" in output and "rank" in output
    assert statuses(mlflow_runs(home / "runs")) == ["FAILED", "FINISHED", "FINISHED"]
    if plugin != "submitit":  # Slurm confines a job to its cores
        assert max(r["hardware"].get("threads", 0) for r in results(home / "runs")) <= max(1, os.cpu_count() // 2)


def test_optuna_sees_the_validation_score(home):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper", reason="needs the launchers extra")
    import yaml

    command(
        "-m",
        DATA,
        "model=logistic",
        "hydra/sweeper=optuna",
        "hydra.sweeper.n_trials=3",
        "model.C=interval(0.01,9)",
        cwd=home,
    )
    [summary] = home.glob("runs/.launcher/*/optimization_results.yaml")
    scores = [record["metrics"]["validation/mean/macro_f1"] for record in results(home / "runs")]
    assert len(scores) == 3 and yaml.safe_load(summary.read_text())["best_value"] == pytest.approx(max(scores))


def test_workers_take_gpus_in_turn(tmp_path):
    script = "import os, sys; from mbtibench.cli import launch; launch.claim_gpu(); "
    script += "print(os.environ['CUDA_VISIBLE_DEVICES'], flush=True); sys.stdin.read()"
    env = os.environ | {"MBTIBENCH_GPU_POOL": f'["{tmp_path}", ["4", "7"]]'}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) for _ in range(3)]
    taken = sorted(worker.stdout.readline().strip() for worker in workers)
    for worker in workers:
        worker.communicate()
    assert taken == ["4", "4", "7"]


def test_installed_from_a_git_url_it_runs_from_any_folder(home):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", home / "site", f"git+{ROOT.as_uri()}"]
    subprocess.run(install, check=True, capture_output=True)
    env = {"PYTHONPATH": str(home / "site")}
    script = "from mbtibench.core.files import CONF; print(CONF)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=home, env=os.environ | env, text=True)
    assert found.strip() == str(home / "site/mbtibench/conf")
    assert "rank" in command(*WITH_OWN, cwd=home, env=env)
