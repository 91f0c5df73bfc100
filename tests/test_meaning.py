"""What is scored is what was meant: a setting or a column is used, or refused by name."""

from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench import UserError, store
from mbtibench.core.traits import TYPES
from mbtibench.experiment import outside
from mbtibench.experiment.api import make_job
from tests.support import rows_of, write_corpus, write_csv

pytestmark = pytest.mark.usefixtures("no_mlflow")


@pytest.fixture
def score(planted, tmp_path):
    job = make_job(data={"path": write_corpus(tmp_path / "a.csv", planted)}, protocol="kfold")

    def call(columns, column=None):
        columns = {"id": [float(n) for n in range(len(planted))]} | columns
        path = write_csv(tmp_path / "b.csv", [list(columns), *zip(*columns.values(), strict=True)])
        return outside.score(job, path, column=column).metrics

    return call


@pytest.fixture
def truth(planted):
    return [code for code, _ in rows_of(planted)]


GUESSES = np.random.default_rng(0).choice(TYPES, 240).tolist()
CHANCES = np.random.default_rng(0).random(240).round(3)


def letters(codes, suffix=""):
    return {axis + suffix: [code[i] for code in codes] for i, axis in enumerate(("IE", "NS", "TF", "JP"))}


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


@pytest.mark.parametrize("call", [mbtibench.run, mbtibench.audit])
def test_a_corpus_without_labels_is_refused(call):
    with pytest.raises(UserError, match="no labels"):
        call(mbtibench.from_texts([f"tea and book {n}" for n in range(20)]))


def test_best_per_axis_gives_its_candidates_the_features_that_were_asked_for(planted):
    def features(**settings):
        model = {"name": "best_per_axis", "candidates": ["naive_bayes"]}
        return mbtibench.run(planted, model=model, **settings).predictor.folds[0][0].features

    assert features().weighting == "counts"
    assert len(features(features={"name": "tfidf", "max_features": 7}).names()) == 7


@pytest.mark.parametrize(
    "arguments",
    [
        "data.path=posts.csv data.authors=50",
        "data.text_column=body",
        "data.path=posts.csv data.trait_columns=[a] data.type_column=b",
        "model=svm model.gamma=3",
        "-m model=svm model.kernel=linear,rbf model.degree=3",
        "model=naive_bayes model.smoothing=good_turing model.alpha=2",
        "model=fusion features.embeddings=false features.encoder=other",
        "features=lexicon text.stem=true",
        "protocol=loo +protocol.folds=3",
        "protocol.split_file=posts.csv protocol.test_share=0.3",
        "experiment=tree_study model=svm",
        "experiment=tree_study text.mask=none",
        "experiment=essay_study protocol=kfold",
        "audit posts.csv text.mask=none",
        "export posts.csv out.csv text.stem=true",
        "score posts.csv posts.csv model=svm",
        "predict runs posts.csv text.mask=none",
    ],
)
def test_a_setting_without_effect_is_refused_by_name(cli, arguments):
    name = arguments.split()[-1].lstrip("+").partition("=")[0]
    assert f"{name} has no effect" in cli(*arguments.split(), status=2)


def test_a_setting_that_one_job_of_a_sweep_uses_is_taken(cli):
    cli("-m", "data.path=posts.csv", "model=svm", "model.kernel=linear,rbf", "model.gamma=2", "model.C=1")
    with pytest.raises(UserError, match=r"model\.gamma has no effect"):
        mbtibench.run(model={"name": "svm", "gamma": 2})


def test_column_names_in_any_script_need_no_quoting(cli, planted):
    rows = [(*posts[:2], "ny"[n % 2], "ny"[n % 3 == 0]) for n, (_, posts) in enumerate(rows_of(planted))]
    write_csv(Path("a.csv"), [("问题 1", "2", "外向性", "神经质"), *rows])
    cli("data.path=a.csv", "model=majority", "data.trait_columns=[外向性, 神经质]", "data.text_column=[问题 1,2]")
    assert list(store.load_all(Path("runs"))[0].data["traits"]) == ["外向性", "神经质"]


@pytest.mark.parametrize("arguments", ["-m model=tree,7", "task=true", "features=1.5", "-m model=range(1,3)"])
def test_a_number_is_no_name(cli, arguments):
    assert "does not exist; choose from" in cli(*arguments.split(), status=2)
