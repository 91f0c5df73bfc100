"""What released versions wrote, on synthetic data. `expected.json` has the answers that those versions gave."""

import gzip
import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench.records import store
from mbtibench.runner.plan import spec_of
from mbtibench.studies import write_report
from mbtibench.tracking import view
from tests.conftest import ROOT
from tests.support import mlflow_runs, score_file

STORED = ROOT / "tests/stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())
BY_NAME = {folder.name: folder for folder in store.run_folders(STORED)}


@pytest.fixture(autouse=True)
def beside_the_lexicon(monkeypatch):
    monkeypatch.chdir(STORED)


def second_poles(answers):
    return np.array([[list(t["probabilities"].values())[1] for t in answer["traits"].values()] for answer in answers])


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_a_stored_model_predicts_as_it_did(name):
    if name.startswith("cnn") and not find_spec("torch"):
        pytest.skip("needs the neural extra")
    run = store.load(BY_NAME[name])
    answers = mbtibench.predict(run, EXPECTED["texts"])  # today's mask would remove more of the second text
    types, chances = zip(*EXPECTED["answers"][name], strict=True)
    assert [answer["type"] for answer in answers] == list(types)
    np.testing.assert_allclose(second_poles(answers), chances, atol=1e-5)
    tested = run.predictions.folds >= 0
    again = second_poles(mbtibench.predict(run, mbtibench.load("synthetic.csv")))
    np.testing.assert_allclose(again[tested], run.predictions.probabilities[tested], atol=1e-4)


@pytest.mark.parametrize("name", EXPECTED["boards"])
def test_stored_runs_rank_as_they_did(name):
    boards = mbtibench.rank(store.load_all(STORED / name))
    for board, expected in zip(boards, EXPECTED["boards"][name], strict=True):
        assert [[entry.runs[0].folder.name, entry.rank] for entry in board.entries] == [row[:2] for row in expected]
        intervals = [entry.intervals["mean/macro_f1"] for entry in board.entries]
        np.testing.assert_allclose(intervals, [row[2] for row in expected], atol=1e-6)


def test_answers_to_an_earlier_export_are_ranked_apart():
    data = {"path": "synthetic.csv"}
    scored = score_file(spec_of(data=data), Path("answers.csv"))
    [stored] = [run for run in store.load_all(STORED) if run.model_name == "answers"]
    assert scored.confusion == stored.confusion
    titles = [board.title for board in mbtibench.rank([scored, mbtibench.run(data=data, model="majority")])]
    assert ["version 1" in title for title in titles] == [True, False]


def test_a_stored_output_folder_takes_a_report_and_new_runs(tmp_path):
    output = shutil.copytree(STORED / "format-1-output", tmp_path / "runs")
    (output / "mlflow.db").write_bytes(gzip.decompress((output / "mlflow.db.gz").read_bytes()))
    before = {run.info.run_id for run in mlflow_runs(output)}
    assert len(before) == len(store.run_folders(output))
    assert view.sync(output, warn=pytest.fail) == 0
    assert {run.info.run_id for run in mlflow_runs(output)} == before
    mbtibench.run(data={"path": "synthetic.csv"}, model="majority", output_dir=output)
    page = write_report(output).read_text(encoding="utf-8")
    assert "The decision-tree study" in page and "masking strict, version 1" in page and "unreadable" not in page


def test_a_stored_failure_no_longer_quotes_a_cell(tmp_path):
    record = {
        "config": {},
        "identity": "",
        "format": 1,
        "status": "failed",
        "error": "a.csv, row 9: 'my secret' is not an MBTI type",
    }
    (tmp_path / store.RESULT).write_text(json.dumps(record))
    assert store.load(tmp_path).error == "a.csv, row 9: […] is not an MBTI type"
