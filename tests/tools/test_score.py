"""`export` and `score`."""

import csv
from pathlib import Path

import numpy as np
import pytest

from mbtibench import UserError
from mbtibench.core.traits import TYPES
from mbtibench.records import store
from mbtibench.report.board import rank
from mbtibench.runner.plan import spec_of
from tests.support import results, rows_of, score_file, write_corpus, write_csv

RUNS = Path("runs")
GUESSES = np.random.default_rng(0).choice(TYPES, 240).tolist()
CHANCES = np.random.default_rng(0).random(240).round(3)


@pytest.fixture
def score(planted, tmp_path):
    job = spec_of(data={"path": write_corpus(tmp_path / "a.csv", planted)}, protocol="kfold")

    def call(columns, column=None):
        columns = {"id": [float(n) for n in range(len(planted))]} | columns
        path = write_csv(tmp_path / "b.csv", [list(columns), *zip(*columns.values(), strict=True)])
        return score_file(job, path, column=column).metrics

    return call


@pytest.fixture
def truth(planted):
    return [code for code, _ in rows_of(planted)]


def letters(codes, suffix=""):
    return {axis + suffix: [code[i] for code in codes] for i, axis in enumerate(("IE", "NS", "TF", "JP"))}


@pytest.mark.usefixtures("quick_cli")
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


def test_score_asks_rather_than_grade_the_true_labels(score, truth):
    expected = score({"type": GUESSES})
    assert score({"type": truth, "prediction": GUESSES}) == score({"type": GUESSES, "gold": truth}) == expected
    assert score({"type": truth, "gold": truth})["type/accuracy"] == 1
    for columns, named in (
        ({"type": truth, "mine": GUESSES}, "Mine"),
        ({"label": ["ESFJ", *truth[1:]], "mine": GUESSES}, "mine"),
        (letters(truth) | {"mine": GUESSES}, "mine"),
        (letters(truth) | letters(GUESSES, "_hat"), "IE_hat,NS_hat,TF_hat,JP_hat"),
    ):
        with pytest.raises(UserError, match=r"equals the true labels.*--column"):
            score(columns)
        assert score(columns, named) == expected


@pytest.mark.parametrize("name", ["prob_E", "P(E)", "pE", "IE_score", "confidence", "p_extravert", "INFP"])
def test_score_refuses_a_probability_that_it_would_not_read(score, name):
    with pytest.raises(UserError, match="looks like a probability"):
        score({"type": GUESSES, name: CHANCES})


def test_score_is_not_misled_by_gaps_or_answers_in_words(score, truth):
    with pytest.raises(UserError, match="equals the true labels"):
        score({"type": truth, "llm": [f"I think {code}." if n % 3 else "refused" for n, code in enumerate(GUESSES)]})
    for columns in ({"prob_E": ["NA", *CHANCES[1:]]}, {"probabilities": [[0.1, 0.9]] * 240}):
        with pytest.raises(UserError, match="looks like a probability"):
            score({"type": GUESSES} | columns)


def test_score_reads_either_poles_probability_and_passes_over_other_numbers(score):
    auc = score({"type": GUESSES, "p_E": CHANCES, "seconds": CHANCES})["IE/auc"]
    assert score({"type": GUESSES, "p_I": 1 - CHANCES, "p_E": CHANCES})["IE/auc"] == auc
    assert score({"type": GUESSES, "IE/p_I": CHANCES})["IE/auc"] == pytest.approx(1 - auc)
    with pytest.raises(UserError, match="contradict"):
        score({"type": GUESSES, "p_I": CHANCES, "p_E": CHANCES})


def test_an_export_that_fails_leaves_no_file(cli, monkeypatch):
    rows = iter(range(50))

    def fill_the_disk(text):
        if next(rows, None) is None:
            raise OSError(28, "No space left on device")
        return text

    monkeypatch.setattr("mbtibench.tools.export.spreadsheet_cell", fill_the_disk)
    assert "No space" in cli("export", "posts.csv", "out.csv", status=2)
    assert [path.name for path in Path().iterdir()] == ["posts.csv"]


def test_a_refusal_is_counted_and_gets_the_baselines_guess(score):
    rest = 239 * ["", "I cannot say.", "INXP"]
    refused = score({"type": ["I think INFP.", *rest[:239]], "p_E": [0.2, *[""] * 239]})
    assert refused["refusals"] == 239 and score({"type": GUESSES})["refusals"] == 0
    assert refused["mean/accuracy"] == pytest.approx(refused["baseline/mean/accuracy"], abs=1 / 240)
    assert refused["IE/auc"] == pytest.approx(refused["baseline/IE/auc"], abs=0.02)
    assert score(letters(GUESSES) | {"TF": ["sorry", *letters(GUESSES)["TF"][1:]]})["refusals"] == 1
    with pytest.raises(UserError, match="row 2: 'sorry' is not an MBTI type"):
        score({"type": ["sorry"] * 240})


def test_rows_of_training_authors_are_passed_over_and_a_refused_score_is_the_training_mean(planted, tmp_path):
    values = np.random.default_rng(0).normal(size=60).round(3)
    rows = [(value, "|||".join(posts)) for value, (_, posts) in zip(values, rows_of(planted), strict=False)]
    job = spec_of(data={"path": write_csv(tmp_path / "a.csv", [("openness", "posts"), *rows])}, task="scores")
    answers = [(author, 1 if author % 2 else "refused") for author in range(60)]
    record = score_file(job, write_csv(tmp_path / "b.csv", [("id", "openness"), *answers]))
    is_tested, is_odd = record.predictions.folds >= 0, np.arange(60) % 2 == 1
    expected = np.where(is_tested, np.where(is_odd, 1, values[~is_tested].mean()), np.nan)
    np.testing.assert_allclose(record.predictions.decisions[:, 0], expected)
    assert record.metrics["refusals"] == (is_tested & ~is_odd).sum()
    assert "b: 36 rows are not of test authors, and were passed over" in record.notes
