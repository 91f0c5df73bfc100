"""`experiment=controls`, and the settings that it is made of."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

import mbtibench
from mbtibench.core.cache import Cache
from mbtibench.records import store
from mbtibench.runner.folds import with_shuffled_labels
from tests.support import rows_of, write_corpus


@pytest.fixture(scope="module")
def telling(planted):
    """Synthetic. Extraverts write more, and thinkers write "the" where feelers write "my"."""
    rows = rows_of(planted)
    texts = [[*posts, ("the " if "T" in kind else "my ") * 9, *(posts if "E" in kind else ())] for kind, posts in rows]
    return mbtibench.from_texts(texts, [kind for kind, _ in rows])


def test_each_control_finds_what_was_planted_for_it(cli, quick_cli, tmp_path, telling):
    write_corpus(tmp_path / "telling.csv", telling)
    command = "experiment=controls", "data.path=telling.csv", "model=linear", "protocol=kfold"
    shown = cli(*command)
    with (tmp_path / "runs/report/controls1-controls.csv").open() as file:
        rows = {row[0]: row[1:] for row in csv.reader(file)}
    assert all(name in shown for name in rows)
    levels = ("none", "published", "strict with trait words")
    assert {*(f"masking {level}" for level in levels), "majority baseline", "chance"} < set(rows)
    assert len([name for name in rows if re.fullmatch(r"trained on \d+ of 192 authors", name)]) == 3

    runs = store.load_all(tmp_path / "runs")
    by_features = {run.config["features"]["name"]: run.metrics for run in runs}
    assert by_features["length"]["IE/auc"] > 0.8 and abs(by_features["length"]["JP/auc"] - 0.5) < 0.12
    assert by_features["function_words"]["TF/auc"] > 0.95
    [shuffled] = [run for run in runs if run.has_shuffled_labels]
    assert abs(shuffled.headline - 0.5) < 0.06
    page = (tmp_path / "runs/report.html").read_text()
    assert "shuffled" not in page[page.index("<h1") : page.index("</h1>")]
    assert "function" not in (tmp_path / "runs/report/paper-main.csv").read_text()
    assert (tmp_path / "runs/report/controls1-learning-curve.svg").exists()
    cli(*command)
    assert [run.started for run in store.load_all(tmp_path / "runs")] == [run.started for run in runs]


def test_text_without_english_function_words_has_no_such_control(tmp_path):
    texts, types = [f"кот{i % 5} пёс{i % 3} дом" for i in range(30)], ["INFP", "ESTJ"] * 15
    path = write_corpus(tmp_path / "a.csv", mbtibench.from_texts([[t, f"я{i}"] for i, t in enumerate(texts)], types))
    mbtibench.study("controls", data={"path": path}, model="linear", train_shares=[0.5], output_dir=tmp_path / "runs")
    runs = store.load_all(tmp_path / "runs")
    assert {run.status for run in runs} == {"ok"}
    assert {run.config["features"]["name"] for run in runs} == {"tfidf", "length"}


def test_a_share_of_the_training_rows_is_tested_on_the_same_authors(planted):
    tenth, whole = (mbtibench.run(planted, model="linear", protocol={"train_share": share}) for share in (0.1, 1))
    assert tenth.data["split_sha256"] == whole.data["split_sha256"]
    assert 8 < tenth.data["training_rows"] < 22 and whole.data["training_rows"] == 144
    assert tenth.headline < whole.headline - 0.05
    assert ["trained on 10%" in board.title for board in mbtibench.rank([tenth, whole])] == [True, False]


def test_shuffled_labels_keep_their_counts_and_duplicates_keep_one_label(planted):
    doubled = planted.subset(np.tile(np.arange(50), 2))
    shuffled = with_shuffled_labels(doubled, 0, Cache()).labels
    np.testing.assert_array_equal(shuffled[:50], shuffled[50:])
    np.testing.assert_array_equal(shuffled.sum(axis=0), doubled.labels.sum(axis=0))
    assert (shuffled != doubled.labels).any(axis=1).mean() > 0.5


def test_a_run_on_shuffled_labels_is_never_taken_for_the_true_one(planted, tmp_path):
    (tmp_path / "split.csv").write_text("id,fold\n" + "".join(f"{i},{i % 2}\n" for i in range(len(planted))))
    protocols = [{"split_file": tmp_path / "split.csv", "shuffle_labels": is_on} for is_on in (False, True)]
    runs = [mbtibench.run(replace(planted), model="majority", protocol=protocol) for protocol in protocols]
    assert runs[0].identity != runs[1].identity
    assert ["LABELS SHUFFLED" in board.title for board in mbtibench.rank(runs)] == [False, True]
