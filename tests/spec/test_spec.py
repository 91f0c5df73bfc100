"""Composing and checking settings."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.records import store
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose, sweeps
from mbtibench.spec.groups import CONFIG_DIR, GROUPS, options
from mbtibench.spec.schema import Spec
from tests.support import results, rows_of, write_corpus, write_csv


@pytest.mark.parametrize(("group", "name"), [(g, name) for g in GROUPS for name in options(g)])
def test_the_python_api_composes_what_hydra_composes(group, name):
    assert compose.from_keywords(**{group: name}) == compose.from_overrides([f"{group}={name}"])


@pytest.mark.usefixtures("quick_cli")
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


@pytest.mark.usefixtures("quick_cli")
def test_column_names_in_any_script_need_no_quoting(cli, planted):
    rows = [(*posts[:2], "ny"[n % 2], "ny"[n % 3 == 0]) for n, (_, posts) in enumerate(rows_of(planted))]
    write_csv(Path("a.csv"), [("问题 1", "2", "外向性", "神经质"), *rows])
    cli("data.path=a.csv", "model=majority", "data.trait_columns=[外向性, 神经质]", "data.text_column=[问题 1,2]")
    assert list(store.load_all(Path("runs"))[0].data["traits"]) == ["外向性", "神经质"]


@pytest.mark.usefixtures("quick_cli")
@pytest.mark.parametrize("arguments", ["-m model=tree,7", "task=true", "features=1.5", "-m model=range(1,3)"])
def test_a_number_is_no_name(cli, arguments):
    assert "does not exist; choose from" in cli(*arguments.split(), status=2)


@given(st.text(st.sampled_from("a${}\\:' ,é"), min_size=1))
def test_a_keywords_text_stays_text(text):
    assert compose.from_keywords(output_dir=text)["output_dir"] == text


def test_a_users_file_has_hydras_whole_grammar_from_python_too(tmp_path, monkeypatch):
    monkeypatch.setenv(CONFIG_DIR, str(tmp_path))
    (tmp_path / "model").mkdir()
    for depth in ("${seed}", "9"):
        (tmp_path / "model/deep.yaml").write_text(f"defaults:\n  - tree\n  - _self_\nname: deep\nmax_depth: {depth}\n")
        config = compose.from_keywords(model="deep", seed=4)
        assert config == compose.from_overrides(["model=deep", "seed=4"])
        assert (config["model"]["max_depth"], config["model"]["exact"]) == (4 if "seed" in depth else 9, False)
    assert sweeps.expand(["model=glob(*ee*)"], is_sweep=True) == [["model=deep"], ["model=tree"]]


def test_a_sweep_expands_as_hydra_expands_it():
    overrides = ["model=svm", "model.C=[1,2],3", "seed=range(2)", "+a='x,y',z", "seed=4,5"]
    jobs = [compose.from_overrides(job) for job in sweeps.expand(overrides, is_sweep=True)]
    expected = [(c, seed, a) for c in ([1, 2], 3) for seed in (4, 5) for a in ("x,y", "z")]
    assert [(job["model"]["C"], job["seed"], job["a"]) for job in jobs] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": True}, "seed=True is not valid; it should be a whole number$"),
        ({"text": {"mask": "all"}}, "text.mask='all' is not valid; it should be strict, published or none$"),
        ({"text": {"mast": 1}}, "text.mast is not a setting; choose from mask, "),
        ({"protocol": {"inner_folds": 1}}, "it should be auto or loo or at least 2$"),
        ({"limits": {"seconds": -1}}, "limits.seconds=-1 is not valid; it should be greater than 0$"),
        ({"model": {"name": "logistic", "C": float("nan")}}, "model.C=nan is not valid; it should be a finite number$"),
        ({"model": {"name": "linear", "penalties": []}}, "it should be a list of one or more items$"),
        ({"model": {"name": "linear", "penalties": [1, "a"]}}, r"model.penalties=\[1, 'a'\] is not valid"),
        ({"model": {"name": "mine", "_target_": "mbtibench.models.linear.Logistic"}}, "model.C is missing$"),
        ({"task": {"name": "types", "clearest": 0.5}}, "needs task=axes"),
        ({"task": "base"}, "task=base does not exist; choose from axes, scores, types"),
        ({"modle": "tree"}, "modle is not a setting"),
    ],
)
def test_a_faulty_setting_is_named_with_what_it_should_be(settings, message):
    with pytest.raises(UserError, match=message):
        mbtibench.run(**settings)


def test_a_spec_comes_back_from_its_config():
    spec = spec_of(model={"name": "svm", "C": [1, 2]}, data={"path": "a.csv", "trait_columns": ["x"]}, protocol="kfold")
    assert Spec.from_config(spec.config()) == spec
