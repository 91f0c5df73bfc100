import gzip
import json
import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient

import mbtibench
from mbtibench.records import store
from mbtibench.report.board import rank
from mbtibench.runner.plan import spec_of
from mbtibench.tracking import server, view
from mbtibench.tracking.links import links
from tests.support import failure, mlflow_runs

TREES = ("-m", "data.authors=60", "model=tree", "seed=0,1")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


def client_of(folder):
    return MlflowClient(f"sqlite:///{folder}/mlflow.db")


def save_run(folder, **settings):
    return mbtibench.run(data={"authors": 60}, output_dir=folder, **{"model": "majority", **settings})


def sync(folder, **options):
    return view.sync(folder, warn=pytest.fail, rank=rank, **options)


def shown(folder):
    return {run.info.run_name: (run.data.tags, run.data.params, run.data.metrics) for run in mlflow_runs(folder)}


def test_a_sweep_is_named_and_tagged_as_its_table_says_and_rebuilt_alike(cli, runs, monkeypatch):
    table = cli(*TREES, "model.max_depth=1,4")
    [winners_row] = [line for line in table.splitlines() if "chosen on validation" in line]
    winner = "tree max_depth=1" if "max_depth=1" in winners_row else "tree max_depth=4"
    logged = shown(runs)
    assert sorted(name[:-5] for name in logged) == [
        f"tree max_depth={depth} seed={seed} axes tuned synthetic" for depth in (1, 4) for seed in (0, 1)
    ]
    for name, (tags, parameters, _) in logged.items():
        assert tags["sweep"].startswith("seed=0,1 model.max_depth=1,4 ")
        assert tags["validation.chose"] == winner
        assert tags["validation"] == ("chosen" if name.startswith(winner) else "lost")
        assert set(parameters) == {"Cost_seconds", "model.name", "model.max_depth", "seed"}
        assert tags["setting.text.mask"] == "strict"

    moved = shutil.copytree(runs, runs.with_name("moved"), ignore=shutil.ignore_patterns("mlflow.db"))
    assert "MLflow: 4" in cli("sync", moved)
    assert shown(moved) == logged

    # Finished runs go to the last sweep that asked for them, also when it is asked for a second time.
    cli(*TREES, "model.max_depth=4,1")
    assert all("max_depth=4,1" in tags["sweep"] for tags, _, _ in shown(runs).values())
    cli(*TREES, "model.max_depth=1,4")
    assert shown(runs) == logged

    monkeypatch.setattr(server, "client_for", lambda _: pytest.fail("a finished sweep opened the store"))
    cli(*TREES, "model.max_depth=1,4")


def test_later_runs_revise_earlier_ones_but_not_a_users_own_name(runs):
    first, second = (
        save_run(runs, model={"name": "tree", "max_depth": depth}, protocol={"validate": True}) for depth in (1, 4)
    )
    aside = shutil.move(second.folder, runs.parent)
    sync(runs)
    [run] = mlflow_runs(runs)
    assert run.info.run_name.startswith("tree axes") and "validation" not in run.data.tags

    shutil.move(aside, runs)
    sync(runs)
    tags, parameters, _ = shown(runs)[f"tree max_depth=1 axes tuned synthetic {first.identity[:4]}"]
    assert parameters["model.max_depth"] == "1" and "validation" in tags

    client_of(runs).update_run(run.info.run_id, name="mine")
    shutil.rmtree(second.folder)
    sync(runs)
    tags, _, _ = shown(runs)["mine"]
    assert "validation" not in tags


def test_a_run_has_its_dataset_duration_search_and_every_metric_as_an_artifact(runs):
    record = save_run(runs, model={"name": "logistic", "C": [0.1, 10]})
    store.save(failure(spec_of(model="tree").config(), "on purpose"), runs)
    sync(runs)
    by_status = {run.info.status: run for run in mlflow_runs(runs)}
    run = by_status["FINISHED"]
    assert by_status["FAILED"].info.end_time is None
    assert run.info.end_time - run.info.start_time == pytest.approx(1000 * record.seconds["cold_total"], abs=1)
    [used] = run.inputs.dataset_inputs
    assert used.dataset.name == "synthetic" and record.data["content_sha256"].startswith(used.dataset.digest)
    assert run.data.tags["search.chose"].startswith(f"IE: {next(iter(record.chosen['IE']))} (1); NS: C=")
    artifacts = runs / server.ARTIFACTS / run.info.run_id / "artifacts"
    assert json.loads((artifacts / store.RESULT).read_text())["metrics"] == record.metrics
    assert sorted(file.suffix for file in artifacts.iterdir()) == [".csv", ".json", ".svg"]


def test_a_deleted_experiment_stays_deleted_and_logging_goes_on(runs):
    save_run(runs)
    sync(runs)
    client = client_of(runs)
    for seed in (1, 2):
        deleted = client.get_experiment_by_name("mbtibench").experiment_id
        client.delete_experiment(deleted)
        record = save_run(runs, seed=seed)
        assert sync(runs) == 1
        assert [run.data.tags["identity"] for run in mlflow_runs(runs)] == [record.identity]
        assert client.get_experiment(deleted).lifecycle_stage == "deleted"
    assert sync(runs, recheck=True) == 2 and len(mlflow_runs(runs)) == 3


def test_runs_of_an_earlier_release_are_kept_until_the_user_deletes_them(runs):
    shutil.copytree(STORED / "format-1-output", runs)
    (runs / "mlflow.db").write_bytes(gzip.decompress((runs / "mlflow.db.gz").read_bytes()))
    before, warnings = shown(runs), []
    sync(runs)
    assert list(links(runs, "", warnings.append)) == ["MLflow", "Accuracy against time"]
    assert shown(runs) == before and "earlier release" in warnings.pop()

    client = client_of(runs)
    client.delete_experiment(client.get_experiment_by_name("mbtibench").experiment_id)
    assert list(links(runs, "", warnings.append)) == ["MLflow"] and "mbtibench sync" in warnings.pop()
    assert sync(runs, recheck=True) == len(before)
    links(runs, "", pytest.fail)


@pytest.mark.parametrize("scheme", ["file:", ""])
def test_a_folder_as_the_address_gets_one_whole_warning(runs, monkeypatch, capsys, scheme):
    save_run(runs)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}{runs.parent / 'mlruns'}")
    monkeypatch.delenv("MLFLOW_ALLOW_FILE_STORE", raising=False)
    mlflow_view = view.MlflowView(runs)
    mlflow_view.update()
    mlflow_view.update()
    [warning] = capsys.readouterr().err.splitlines()
    assert "unset MLFLOW_TRACKING_URI" in warning and "sqlite:///" in warning
    assert "http" not in warning and "delete" not in warning
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert sync(runs) == 1


def test_a_link_to_the_users_server_has_no_password(runs, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@127.0.0.1:5000/mlflow/")
    assert server.users_server(runs) == "http://127.0.0.1:5000/mlflow"
