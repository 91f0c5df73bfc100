"""Tables in, and tables out."""

import inspect
import uuid

import nbclient
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mbtibench
from mbtibench import UserError
from tests.conftest import ROOT


@pytest.fixture
def frame(planted):
    table = planted.to_frame().rename(columns={"posts": "Answer"})
    return table.assign(Person=[f"{number:04}" for number in range(len(table), 0, -1)])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_any_kind_of_table_gives_the_same_corpus(frame, planted, convert):
    corpus = mbtibench.load(convert(frame), text_column="answer", id_column="person")
    assert corpus.content_sha256 == planted.content_sha256 and corpus.user_ids == frame["Person"].tolist()


@pytest.mark.parametrize("ids", ["text", "numbers", "index"])
def test_predictions_join_on_the_users_ids_and_no_folder_holds_them(frame, tmp_path, ids):
    frame["Person"] = frame["Person"].astype(int) + 7_000_000 if ids == "numbers" else "who" + frame["Person"]
    shuffled = frame.sample(frac=0.9, random_state=0)
    given, settings = (shuffled.set_index("Person"), {}) if ids == "index" else (shuffled, {"id_column": "Person"})
    run = mbtibench.run(mbtibench.load(given, text_column="Answer", **settings), model="linear", output_dir=tmp_path)
    held_out = frame.merge(run.to_frame(), on="Person")
    assert len(held_out) == run.data["test_rows"] and (held_out["type"].str[2] == held_out["TF/true"]).all()
    answers = mbtibench.predict(run.folder, given.drop(columns="type")).to_frame().merge(held_out, on="Person")
    np.testing.assert_allclose(answers["TF/p_F_x"], answers["TF/p_F_y"], atol=1e-6)
    one_id = str(held_out["Person"][0]).encode()
    assert not [file for file in run.folder.rglob("*.*") if one_id in file.read_bytes()]


@pytest.mark.parametrize("make", [lambda n: uuid.UUID(int=n), lambda n: f"p{n} ", lambda n: n + 1000.0, None])
def test_ids_come_back_as_they_were_given(frame, make):
    shuffled = frame.drop(columns="Person").sample(frac=1, random_state=0)
    if make:
        shuffled.index = pd.Index([make(number) for number in shuffled.index], name="id")
    run = mbtibench.run(mbtibench.load(shuffled, text_column="Answer"), model="majority")
    joined = run.to_frame().join(shuffled["type"], on="id")
    assert (joined["type"].str[2] == joined["TF/true"]).all()
    assert mbtibench.predict(run, shuffled["Answer"][:3]).to_frame()["id"].tolist() == shuffled.index[:3].tolist()


def test_ids_that_differ_in_case_stay_apart_when_another_repeats():
    rows = pd.DataFrame({"code": ["aB", "Ab", "x", "x"], "text": "a b", "type": "INFP"})
    assert mbtibench.load(rows, id_column="code").own_ids() == ["aB", "Ab", "x"]


def test_stored_runs_open_as_frames_and_tables(planted, tmp_path):
    runs = [mbtibench.run(planted, model=name, output_dir=tmp_path) for name in ("linear", "majority")]
    opened = mbtibench.open_run(runs[0].folder)
    pd.testing.assert_frame_equal(opened.to_frame(), runs[0].to_frame())
    table = mbtibench.results(tmp_path).set_index("model")
    assert table.loc["linear", "mean/macro_f1"] == opened.headline and table.loc["linear", "text.mask"] == "strict"
    [board] = mbtibench.rank(tmp_path)
    assert board.to_frame()["model"].tolist() == ["linear", "majority", "majority baseline", "chance"]
    board.figure().save(tmp_path / "time.pdf")
    assert (tmp_path / "time.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(UserError, match="no runs"):
        mbtibench.results(tmp_path / "elsewhere")


def test_a_users_text_stays_text_in_a_notebook(frame):
    corpus = mbtibench.load(frame, text_column="Answer", title="<script>x</script>")
    for shown in (mbtibench.run(corpus, model="majority"), mbtibench.audit(corpus.subset(np.arange(30)))):
        assert "&lt;script&gt;" in shown._repr_html_() and "<script>" not in shown._repr_html_()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"text": ["a b", 3], "type": "INFP"}), "one type"),
        (pd.DataFrame({"words": ["a b"], "type": "INFP"}), "text column"),
        (pd.DataFrame({"text": ["a b", "c"], "type": ["INFP", "INXP"]}), "row 2"),
        (["a b"], "not a list"),
    ],
)
def test_a_bad_table_gets_its_cause(table, message):
    with pytest.raises(UserError, match=message):
        mbtibench.load(table)


def test_the_signatures_name_every_setting_of_a_file():
    from mbtibench.spec.schema import DEMO_SETTINGS, DataSettings

    assert {*inspect.signature(mbtibench.load).parameters, *DEMO_SETTINGS} == set(DataSettings.__annotations__)


def test_the_example_notebook_runs_and_long_work_shows_a_bar(tmp_path):
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    cells = len(notebook.cells)
    at_once = "import mbtibench.api.display as shown; shown.FIRST_BAR_SECONDS = 0; shown._Bars.clear = lambda _: None"
    notebook.cells.append(nbformat.v4.new_code_cell(f"{at_once}; shown.REDRAW_SECONDS = 0"))
    notebook.cells.append(nbformat.v4.new_code_cell("mbtibench.run(corpus, model='linear', protocol='kfold');"))
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells[:cells] for output in cell.get("outputs", ())]
    assert any("TfidfVectorizer+LinearSVC" in each.get("text/html", "") for each in shown)
    assert any("image/png" in each for each in shown)
    assert "<progress" in notebook.cells[-1].outputs[0]["data"]["text/html"]
