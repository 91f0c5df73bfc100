"""Using a fitted run: `refit`, the files of `predict`, and `rerun`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mbtibench
from mbtibench.features.bag import Bag
from mbtibench.records import store
from tests.conftest import ROOT
from tests.support import rows_of, write_csv


@pytest.fixture
def fitted(cli, quick_cli, tmp_path, planted):
    rows = [(f"{n:03}", kind, "|||".join(posts)) for n, (kind, posts) in enumerate(rows_of(planted))]
    write_csv(tmp_path / "a.csv", [("Code", "type", "answer"), *rows])
    cli("data.path=a.csv", "data.text_column=answer", "data.id_column=code", "model=logistic")
    return store.run_folders(tmp_path / "runs")[0]


def second_poles(answers):
    return np.array([[list(t["probabilities"].values())[1] for t in answer["traits"].values()] for answer in answers])


def test_refit_answers_for_new_authors_with_a_model_of_everyone_and_leaves_the_scores(planted, tmp_path):
    known, new = planted.subset(np.arange(200)), planted.subset(np.arange(200, 240))
    settings = {"model": "linear", "protocol": "kfold", "output_dir": tmp_path}
    usual, refitted = (mbtibench.run(known, refit=refit, **settings) for refit in (False, True))
    assert refitted.metrics == usual.metrics and refitted.folder != usual.folder
    on_everyone = mbtibench.run(replace(planted, first_test_author=200), model="linear").predictions.probabilities[200:]
    np.testing.assert_allclose(second_poles(mbtibench.predict(refitted.folder, new)), on_everyone, atol=1e-5)
    held_out = second_poles(mbtibench.predict(refitted.folder, known))
    np.testing.assert_allclose(held_out, usual.predictions.probabilities, atol=1e-5)


def test_predict_builds_each_models_features_once(planted, monkeypatch):
    run, transform, calls = mbtibench.run(planted, model="linear", protocol="kfold"), Bag.transform, []
    monkeypatch.setattr(Bag, "transform", lambda *arguments: calls.append(1) or transform(*arguments))
    assert mbtibench.predict(run, ["ba be bi"])[0]["traits"]["TF"]["words"] and len(calls) == 5


def test_answers_are_written_under_the_users_ids_and_safe_in_a_spreadsheet(cli, fitted, tmp_path):
    ids = ["007", "=cmd()", "Zoë"]
    write_csv(tmp_path / "b.csv", [("answer", "CODE"), *(("ba be|||bi", each) for each in ids)])
    for name in ("out.csv", "out.parquet"):
        cli("predict", fitted, "b.csv", "--output", name)
    as_csv, as_parquet = pd.read_csv("out.csv", dtype=str), pd.read_parquet("out.parquet")
    assert as_csv.columns[0] == "CODE" and as_csv["CODE"].tolist() == ["007", "'=cmd()", "Zoë"]
    assert as_parquet["CODE"].tolist() == ids and as_parquet["TF/p_F"].between(0, 1).all()
    assert "exists" in cli("predict", fitted, "b.csv", "--output", "a.csv", status=2)


def test_predict_takes_a_text_file_a_folder_and_a_table_with_the_usual_columns(cli, fitted, tmp_path):
    (tmp_path / "texts").mkdir()
    for name in ("01", "02"):
        (tmp_path / f"texts/{name}.txt").write_text("text\nba, be; bi\n", encoding="utf-16")
    write_csv(tmp_path / "tabs.txt", [("id", "text"), ("01", "text\nba, be; bi")], delimiter="\t")
    sources = ("texts/01.txt", "texts", "tabs.txt")
    answers = [json.loads(cli("predict", fitted, source, "--json").splitlines()[0]) for source in sources]
    assert answers[0]["name"] == "01" and answers[0] == answers[1] == answers[2]


def test_rerun_says_whether_the_scores_match_and_what_changed(cli, fitted, tmp_path):
    stored = (fitted / store.RESULT).read_text()
    assert "scores match" in (shown := cli("rerun", fitted)) and "are the same" in shown
    moved = (tmp_path / "a.csv").rename(tmp_path / "moved, v2.csv")
    assert "data.path," in cli("rerun", fitted, status=2)
    assert "scores match" in cli("rerun", fitted, "data.path=moved, v2.csv")
    pd.read_csv(moved)[:-20].to_csv("fewer.csv", index=False)
    assert "240 then, 220 authors now" in cli("rerun", fitted, "data.path=fewer.csv", status=1)
    assert "another run" in cli("rerun", fitted, "seed=3", status=2)
    assert (fitted / store.RESULT).read_text() == stored and len(store.run_folders(fitted.parent)) == 1

    record = json.loads(stored)
    record["identity_parts"]["libraries"]["numpy"] = "0.1"
    (fitted / store.RESULT).write_text(json.dumps(record))
    assert "libraries (numpy 0.1 ->" in cli("rerun", fitted, f"data.path={moved}")


@pytest.mark.parametrize("model", [{"_target_": "this.Model"}, {"url": "http://127.0.0.1:9"}])
def test_rerun_runs_no_strangers_class_and_calls_no_strangers_address(cli, fitted, model):
    record = json.loads((fitted / store.RESULT).read_text())
    record["config"]["model"] |= model
    (fitted / store.RESULT).write_text(json.dumps(record))
    assert "--trust-code" in cli("rerun", fitted, status=2)


@pytest.mark.parametrize("pattern", ["format-1/fusion-*", "format-2/fusion-*", "format-2/svm-*"])
def test_runs_of_earlier_formats_can_be_repeated(pattern):
    [folder] = (ROOT / "tests/stored").glob(pattern)
    outcome = mbtibench.rerun(folder, data={"path": ROOT / "tests/stored/synthetic.csv"})
    assert "code" in outcome.differences and "data" not in outcome.differences
