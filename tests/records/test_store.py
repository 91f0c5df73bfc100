"""Run folders, and when a stored run will do."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.records import store
from tests.support import write_corpus

RUNS = Path("runs")
RUNS, SECRET = Path("runs"), "zzsecret"


@pytest.mark.usefixtures("quick_cli")
def test_a_failure_leaves_the_table_once_the_same_settings_succeed(cli, planted):
    arguments = ("-m", "data.path=posts.csv,later.csv", "model=majority")
    Path("later.csv").write_text("type,posts\nXXXX,hi\n")
    cli(*arguments, status=1)
    assert [run.status for run in store.load_all(RUNS)] == ["ok", "failed"]
    write_corpus(Path("later.csv"), planted.subset(np.arange(50)))
    cli(*arguments)
    assert [run.status for run in store.load_all(RUNS)] == ["ok", "ok"]


@pytest.mark.usefixtures("quick_cli")
@pytest.mark.parametrize("part", ["model", "predictions.csv", "confusion.svg", "result.json", "model/arrays.npz"])
@pytest.mark.parametrize("is_cut", [True, False])
def test_a_damaged_run_is_run_again_and_keeps_what_a_user_added(cli, part, is_cut):
    arguments = ("data.path=posts.csv", "model=majority")
    cli(*arguments)
    [folder] = store.run_folders(RUNS)
    (folder / "notes").mkdir()
    (folder / "notes/todo.txt").write_text("mine")
    assert "finished before" in cli(*arguments)
    path = folder / part
    if path.is_dir():
        shutil.rmtree(path / "fold-0-model-0" if is_cut else path)
    elif is_cut:
        path.write_bytes(path.read_bytes()[:-3])
    else:
        path.unlink()
    assert "finished before" not in cli(*arguments)
    assert mbtibench.predict(folder, ["ba be"]) and (folder / "notes/todo.txt").read_text() == "mine"


def test_predictions_that_lost_rows_are_not_ranked(planted, tmp_path):
    path = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder / store.PREDICTIONS
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(mbtibench.UserError, match="lost rows"):
        store.load(path.parent)


def test_a_users_own_result_file_hides_no_run(planted, tmp_path):
    (tmp_path / "result.json").write_text("{}")
    folder = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder
    assert store.run_folders(tmp_path) == store.run_folders(folder) == [folder]


def test_an_identity_follows_content_and_not_paths_or_limits(planted, cli, quick_cli):
    cli("data.path=posts.csv", "model=logistic")
    Path("posts.csv").rename("moved.csv")
    assert "finished before" in cli(
        "data.path=moved.csv", "model=logistic", "model.C=1", "limits.seconds=99", "device=cpu"
    )
    assert "finished before" not in cli("data.path=moved.csv", "model=logistic", "text.stem=true")


def test_a_record_with_a_field_of_the_wrong_type_is_damaged(planted, tmp_path):
    path = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder / store.RESULT
    path.write_text(json.dumps(json.loads(path.read_text()) | {"metrics": {"mean/macro_f1": "high"}}))
    with pytest.raises(UserError, match=r"damaged \(metrics.mean/macro_f1 in result.json"):
        store.load(path.parent)
