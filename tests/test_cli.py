"""The commands, called in this process where that is enough."""

import csv
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench import store
from mbtibench.app.compose import Composer
from mbtibench.app.mlflow_view import MlflowView
from mbtibench.backend.devices import gpu_names
from mbtibench.core import presets
from mbtibench.report.board import rank
from tests.conftest import ROOT
from tests.support import mlflow_runs, results, rows_of, write_corpus, write_csv

RUNS = Path("runs")


@pytest.mark.parametrize(("group", "name"), [(g, name) for g in presets.GROUPS for name in presets.options(g)])
def test_the_python_api_composes_what_hydra_composes(group, name):
    assert presets.compose(**{group: name}) == Composer().compose([f"{group}={name}"])


def test_a_sweep_leaves_run_folders_a_table_and_mlflow_runs(cli):
    output = cli("-m", "data.path=posts.csv", "model=majority,linear", "task=axes,types")
    assert output.index("1 ", output.index("rank")) < output.rindex("linear") < output.rindex("majority")
    [record] = [
        r for r in results(RUNS) if (r["config"]["model"]["name"], r["config"]["task"]["name"]) == ("linear", "axes")
    ]
    assert (record["format"], record["status"], record["data"]["authors"], record["data"]["synthetic"]) == (
        2,
        "ok",
        240,
        False,
    )
    assert {"load", "tokenize", "vectorize", "fit", "predict", "total", "cold_total"} <= set(record["seconds"])
    assert record["seconds"]["cold_total"] > record["seconds"]["total"]
    assert (
        record["metrics"]["train/mean/accuracy"]
        > record["metrics"]["mean/accuracy"]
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
        ("text.mask=all", "one of strict, published, none"),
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


@pytest.mark.usefixtures("no_mlflow")
def test_awkward_paths_need_shell_quoting_alone(cli, planted):
    names = ["mbti_1 (1).csv", "données, v2.csv", "it's ${a}=[1].csv"]
    for size, name in enumerate(names, 50):
        write_corpus(Path(name), planted.subset(np.arange(size)))
        cli(f"data.path={name}", "model=majority", "output_dir=my runs, (new)")
    assert (
        cli("-m", f"data.path={','.join(names)}", "model=majority", "output_dir=my runs, (new)").count(
            "finished before"
        )
        == 3
    )
    assert sorted(record["data"]["name"] for record in results(Path("my runs, (new)"))) == sorted(names)


@pytest.mark.usefixtures("no_mlflow")
def test_a_sweep_over_settings_chooses_on_inner_folds(cli):
    assert "chosen on validation" in cli("-m", "data.path=posts.csv", "model=tree", "model.max_depth=1,4")
    runs = store.load_all(RUNS)
    for better, worse in (runs, runs[::-1]):  # whichever is better on the test rows, validation decides
        better.metrics["validation/mean/macro_f1"], worse.metrics["validation/mean/macro_f1"] = 0.6, 0.5
        [board] = rank(runs)
        assert [(entry.runs, entry.rank) for entry in board.entries] == [([better], 1), ([worse], None)]


def test_only_comparable_runs_share_a_board_and_seeds_are_summarised(planted):
    runs = [mbtibench.run(planted, model=name, seed=seed) for name in ("linear", "majority") for seed in (0, 1)]
    others = [
        mbtibench.run(planted, model="majority", **other)
        for other in ({"text": {"mask": "none"}}, {"protocol": "kfold"})
    ]
    together, *apart = rank(runs + others)
    assert [(entry.label, len(entry.runs), entry.rank) for entry in together.entries] == [
        ("linear", 2, 1),
        ("majority", 2, 2),
    ]
    assert together.entries[0].headline == pytest.approx(np.mean([run.metrics["mean/macro_f1"] for run in runs[:2]]))
    assert len(apart) == 2
    _, one_seed = rank([*runs, mbtibench.run(planted, model="logistic")])
    assert [len(entry.runs) for entry in one_seed.entries] == [1, 1, 1]


@pytest.mark.usefixtures("no_mlflow")
def test_exported_posts_come_back_as_scores(cli, planted):
    cli("data.path=posts.csv", "model=majority")
    cli("export", "posts.csv", "masked.csv")
    with Path("masked.csv").open(newline="") as file:
        exported = list(csv.DictReader(file))
    assert not any("INFP" in row["posts"].upper() for row in exported)
    rows = [
        (row["id"], rows_of(planted)[int(row["id"])][0], row["fingerprint"])
        for row in exported
        if row["fold"] == "test"
    ]
    header = ("id", "type", "fingerprint")
    cli("score", "posts.csv", write_csv(Path("oracle.csv"), [header, *rows[::-1]]))
    cli("score", "posts.csv", write_csv(Path("bare.csv"), [row[:2] for row in (header, *rows)]))
    known, unknown = rank(store.load_all(RUNS))
    assert [(entry.label, entry.score("type/accuracy") == 1) for entry in known.entries] == [
        ("oracle", True),
        ("majority", False),
    ]
    assert "masking unknown" in unknown.title

    output = cli(
        "score", "posts.csv", write_csv(Path("a.csv"), [header, *rows[1:], rows[2], (999, *rows[0][1:])]), status=2
    )
    assert f"1 missing (id {rows[0][0]}); 1 extra (id 999); 1 repeated (id {rows[2][0]})" in output
    assert "fingerprint" in cli("score", "posts.csv", "oracle.csv", "text.mask=none", status=2)
    assert "exists" in cli("export", "posts.csv", "posts.csv", status=2)
    cli("data.path=posts.csv", "model=majority", "seed=7", "protocol.split_file=masked.csv")
    assert len({record["data"]["split_sha256"] for record in results(RUNS)}) == 1


def test_text_stays_text_in_spreadsheets_and_the_terminal(cli):
    write_csv(Path("a[red].csv"), [("type", "posts"), *(("INFP", f"=cmd|x{i}") for i in range(5))])
    cli("export", "a[red].csv", "out.csv")
    assert Path("out.csv").read_text().count(",'=cmd") == 5
    assert "a[red].csv" in cli("audit", "a[red].csv")
    assert "\x1b" not in cli("data.path=\x1b[2Jx.csv", status=2)


def test_audit_counts_leaks_duplicates_and_overlap(planted):
    types, posts = map(list, zip(*rows_of(planted)[:20], strict=True))
    posts = [
        [" ".join(w for post in author for w in post.split() if w.islower() and "n" not in w and "s" not in w)]
        for author in posts
    ]
    for author in range(5):
        posts[author].append(f"I am {types[author].lower()}, an introvert")
    report = mbtibench.audit(
        mbtibench.from_texts([*posts[:19], posts[18]], types), mbtibench.from_texts([posts[19], posts[7]])
    )
    assert [report["masks"][level]["own_type"] for level in ("none", "published", "strict")] == [0.25, 0, 0]
    assert report["masks"]["strict"]["trait_words"] == 0.25
    assert report["masks"]["none"]["mention_rule"]["type/accuracy"] >= 0.25
    assert (report["exact_duplicates"], report["overlap"]["shared"]) == ([[18, 19]], [1])


@pytest.mark.usefixtures("no_mlflow")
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


@pytest.mark.usefixtures("no_mlflow")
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


@pytest.mark.usefixtures("no_mlflow")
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


@pytest.mark.usefixtures("no_mlflow")
def test_a_failure_leaves_the_table_once_the_same_settings_succeed(cli, planted):
    arguments = ("-m", "data.path=posts.csv,later.csv", "model=majority")
    Path("later.csv").write_text("type,posts\nXXXX,hi\n")
    cli(*arguments, status=1)
    assert [run.status for run in store.load_all(RUNS)] == ["ok", "failed"]
    write_corpus(Path("later.csv"), planted.subset(np.arange(50)))
    cli(*arguments)
    assert [run.status for run in store.load_all(RUNS)] == ["ok", "ok"]


def test_mlflow_is_written_even_if_its_process_dies(planted, tmp_path):
    folder = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder
    with closing(MlflowView(tmp_path)) as view:
        view.start(meanwhile=lambda: view._process.kill())
        view.update(only=folder)
    assert len(mlflow_runs(tmp_path)) == 1


def test_doctor_explains_each_stage(cli):
    assert cli("doctor", "device=cpu").count("device=cpu") > 8


@pytest.mark.usefixtures("no_mlflow")
def test_input_that_fails_one_job_of_a_sweep_lets_the_others_run(cli):
    assert "needs clarity" in cli("-m", "data.path=posts.csv", "model=majority", "task.clearest=0.5,1", status=1)
    assert sorted(record["status"] for record in results(RUNS)) == ["failed", "ok"]
