"""The commands, called in this process."""

import json
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench.backend.devices import gpu_names
from mbtibench.records import store
from tests.conftest import ROOT
from tests.support import mlflow_runs, results, write_csv

RUNS = Path("runs")


def test_a_sweep_leaves_run_folders_a_table_and_mlflow_runs(cli):
    output = cli("-m", "data.path=posts.csv", "model=majority,linear", "task=axes,types")
    assert output.index("1 ", output.index("rank")) < output.rindex("linear") < output.rindex("majority")
    [record] = [
        r for r in results(RUNS) if (r["config"]["model"]["name"], r["config"]["task"]["name"]) == ("linear", "axes")
    ]
    assert (record["format"], record["status"], record["data"]["authors"], record["data"]["synthetic"]) == (
        3,
        "ok",
        240,
        False,
    )
    assert {"load", "tokenize", "vectorize", "fit", "predict", "total", "cold_total"} <= set(record["seconds"])
    assert record["seconds"]["cold_total"] > record["seconds"]["total"]
    assert (
        record["metrics"]["train/mean/accuracy"]
        >= record["metrics"]["mean/accuracy"]
        > record["metrics"]["baseline/mean/accuracy"]
    )
    logged = mlflow_runs(RUNS.resolve())
    [run] = [run for run in logged if run.data.tags["identity"] == record["identity"]]
    assert len(logged) == 4 and run.info.run_name.startswith("linear axes")
    assert (run.data.params["model.name"], run.data.tags["device.fit"]) == ("linear", "cpu scipy")
    assert run.data.metrics["IE/macro_f1"] == record["metrics"]["IE/macro_f1"]
    assert run.data.metrics["seconds.cold_total"] == record["seconds"]["cold_total"]
    assert list(RUNS.glob(f"mlartifacts/{run.info.run_id}/artifacts/*.svg"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=tre", "choose from bert"),
        ("model.depth=3", "model.max_depth"),
        ("+model.depth=3", "max_depth"),
        ("--cfg job model.depth=3", "model.max_depth"),
        ("modle=tree", "choose from data, features, model"),
        ("text.mask=all", "should be strict, published or none"),
        ("text=none", "text"),
        ("seed=abc", "whole number"),
        ("-m model.max_depth=3,0", "at least 1"),
        ("model=tree,forest", "add -m"),
        ("model=linear features=lexicon features.path=no.dic", "no such file"),
        ("data.path=absent.csv", "no such file"),
        ("-m data.path=bad.csv model=tree,linear", "row 2"),
        ("data.path=links.csv", "vocabulary is empty"),
        ("data.path=posts.csv protocol=kfold protocol.folds=500", "500 folds"),
        ("data.path=posts.csv task.clearest=0.5", "needs clarity"),
        ("reprot", "neither KEY=VALUE nor a command"),
        ("report", "no runs"),
        pytest.param("device=cuda", "no CUDA GPU", marks=pytest.mark.skipif(bool(gpu_names()), reason="has a GPU")),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(cli, arguments, message):
    Path("bad.csv").write_text("type,posts\nXXXX,hi\n")
    Path("links.csv").write_text("type,posts\nINFP,http://a.org\nINTJ,INTJ\nENFP,!\n")
    output = cli(*arguments.split(), status=2)
    assert message in output and output.count("mbtibench: ") == 1
    assert not RUNS.exists()


def test_text_stays_text_in_spreadsheets_and_the_terminal(cli):
    write_csv(Path("a[red].csv"), [("type", "posts"), *(("INFP", f"=cmd|x{i}") for i in range(5))])
    cli("export", "a[red].csv", "out.csv")
    assert Path("out.csv").read_text().count(",'=cmd") == 5
    assert "a[red].csv" in cli("audit", "a[red].csv")
    assert "\x1b" not in cli("data.path=\x1b[2Jx.csv", status=2)


@pytest.mark.usefixtures("quick_cli")
def test_the_worked_example_of_a_users_estimator(cli):
    cli("--config-dir", ROOT / "examples/conf", "data.path=posts.csv", "model=my_estimator")
    [run] = store.load_all(RUNS)
    assert run.metrics["mean/macro_f1"] > 0.8
    answers = [
        json.loads(line) for line in cli("predict", run.folder, "posts.csv", "--json").splitlines() if line[:1] == "{"
    ]
    tested = run.predictions.folds >= 0
    ours = np.array([answer["traits"]["IE"]["probabilities"]["E"] for answer in answers])
    np.testing.assert_allclose(ours[tested], run.predictions.probabilities[tested, 0], atol=1e-6)
    assert "too weak" in cli("predict", run.folder, "--text", "a=b ba be")


@pytest.mark.usefixtures("quick_cli")
def test_a_users_model_is_known_to_help_searches_studies_and_python(cli, monkeypatch, planted):
    monkeypatch.syspath_prepend(ROOT / "examples")
    own = ("--config-dir", ROOT / "examples/conf")
    assert "my_model" in cli(*own, "--help")
    cli(*own, "data.path=posts.csv", "model=best_per_axis", "model.candidates=[majority,my_model]")
    [run] = store.load_all(RUNS)
    assert run.chosen["TF"] == {"my_model": 1}
    assert "trust-code" in cli("predict", run.folder, "--text", "ba be", status=2)
    assert "my_model" in cli(*own, "doctor")

    from my_model import Centroid

    by_object, by_name = (mbtibench.run(planted, model=model, task="types") for model in (Centroid(), "my_model"))
    assert by_object.metrics == by_name.metrics and by_object.metrics["mean/macro_f1"] > 0.7
    assert mbtibench.run(planted, model=Centroid(np.float64(3))).config["model"]["sharpness"] == 3

    class Undeclared(Centroid):
        def __init__(self, other):
            self.other = other

    for model in (Centroid, Undeclared(1)):
        with pytest.raises(mbtibench.UserError, match="an instance"):
            mbtibench.run(planted, model=model)


@pytest.mark.usefixtures("quick_cli")
def test_mistakes_in_a_users_model_are_named(cli, monkeypatch):
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/nested.yaml").write_text("model:\n  name: nested\n")
    Path("conf/model/plain.yaml").write_text("name: plain\n_target_: faulty.Plain\nsize: 1\n")
    Path("conf/model/keeps.yaml").write_text("name: keeps\n_target_: faulty.Keeps\n")
    Path("faulty.py").write_text(
        "from mbtibench.models.majority import Majority\n"
        "class Plain(Majority):\n    size: int\n"
        "class Keeps(Majority):\n    def __init__(self):\n        self.table_ = {}\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    assert "`name` and `_target_`" in cli("--config-dir", "conf", "model=nested", status=2)
    assert "@dataclass" in cli("--config-dir", "conf", "model=plain", status=2)
    assert "table_ cannot be saved" in cli("--config-dir", "conf", "model=keeps", "data.path=posts.csv", status=1)


@pytest.mark.usefixtures("quick_cli")
def test_input_that_fails_one_job_of_a_sweep_lets_the_others_run(cli):
    assert "needs clarity" in cli("-m", "data.path=posts.csv", "model=majority", "task.clearest=0.5,1", status=1)
    assert sorted(record["status"] for record in results(RUNS)) == ["failed", "ok"]
