"""Saved models hold no word that one person alone uses."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench.spec.groups import local_models
from mbtibench.studies import write_report
from tests.support import rows_of, write_csv

RUNS, SECRET = Path("runs"), "zzsecret"


def holding(folder, text=SECRET):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def with_a_secret(planted):
    """One person, who is in the corpus twice, has a word of their own."""
    types, posts = map(list, zip(*rows_of(planted)[:60], strict=True))
    posts[7] = [f"{SECRET} " * 40, *posts[7]]
    return mbtibench.from_texts([*posts, posts[7]], [*types, types[7]])


@pytest.mark.parametrize("model", [*(name for name in local_models() if name != "bert"), "rbf"])
def test_a_word_of_one_person_is_saved_as_a_hash_and_still_counts(planted, tmp_path, model):
    if model in ("cnn", "bilstm") and not find_spec("torch"):
        pytest.skip("needs the neural extra")
    cheap = {"rbf": {"name": "svm", "kernel": "rbf"}, "best_per_axis": {"candidates": ["naive_bayes"]}}
    cheap |= {"cnn": {"epochs": 1}, "bilstm": {"epochs": 1}}
    corpus, split = with_a_secret(planted), tmp_path / "split.csv"
    write_csv(split, [("id", "fold"), *((n, "test" if 40 <= n < 60 else "train") for n in range(61))])
    result = mbtibench.run(
        corpus,
        model={"name": model} | cheap.get(model, {}),
        protocol={"split_file": split},
        output_dir=tmp_path,
    )
    assert not holding(tmp_path)
    texts = [f"{SECRET} {SECRET} ba", "ba"]
    assert mbtibench.predict(result.folder, texts) == mbtibench.predict(result, texts)


def test_a_drawn_tree_names_no_rare_word(tmp_path):
    texts = [f"{'loud' if n % 2 else 'calm'} day " + "so " * n + f"{SECRET} " * (n == 4) for n in range(30)]
    corpus = mbtibench.from_texts(texts, ["ESTJ" if n % 2 or n == 4 else "INFP" for n in range(30)])
    mbtibench.run(corpus, model="tree", features="counts", protocol="loo", output_dir=tmp_path)
    write_report(tmp_path)
    assert "a rare word" in (tmp_path / "report/board1-tree-axes.svg").read_text() and not holding(tmp_path)


def test_among_single_posts_a_word_under_one_label_may_be_one_persons(tmp_path):
    rows = [(code, f"shared words {n} {SECRET * (code == 'INFP')}") for code in ("INFP", "ESTJ") for n in range(20)]
    path = write_csv(tmp_path / "a.csv", [("type", "text"), *rows])
    folder = mbtibench.run(data={"path": path}, model="logistic", output_dir=tmp_path / "runs").folder
    assert not holding(folder) and holding(folder, "shared")


def test_a_linear_svm_keeps_no_authors_row(planted, tmp_path):
    folder = mbtibench.run(planted, model="svm", output_dir=tmp_path).folder
    names = {name for path in folder.glob("model/*-model-*/arrays.npz") for name in np.load(path)}
    assert names == {"weights_", "bias_"}
    assert json.loads((folder / "model/model.json").read_text())["mask_version"] == 2
