"""Searches inside the training rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import mbtibench
from benchmarks.nested import leave_one_out
from mbtibench.evaluation.metrics import confusion, macro_f1
from mbtibench.models.svm import SVM
from tests.support import words_of

PLAIN = {"decision": "plain"}


def test_nested_leave_one_out_equals_brute_force_with_each_folds_own_vocabulary():
    corpus = mbtibench.synthetic(authors=14, posts=2, signal=0.6, seed=4)
    texts, y, alphas = np.array([" ".join(words) for words in words_of(corpus)]), corpus.labels[:, 2], [30.0, 1.0, 0.01]
    result = mbtibench.run(corpus, model={"name": "naive_bayes", "alpha": alphas}, protocol="loo", task=PLAIN)
    peers = [make_pipeline(CountVectorizer(analyzer=str.split), MultinomialNB(alpha=alpha)) for alpha in alphas]
    for train, test in leave_one_out(y):
        inner = [cross_val_predict(peer, texts[train], y[train], cv=leave_one_out(y[train])) for peer in peers]
        best = peers[np.argmax([macro_f1(confusion(y[train], decided, 2)) for decided in inner])]
        expected = best.fit(texts[train], y[train]).predict_proba(texts[test])[0, 1]
        assert result.predictions.probabilities[test[0], 2] == pytest.approx(expected, abs=1e-6)
    assert len(result.chosen["TF"]) > 1


def test_an_inner_leave_one_out_scores_noise_as_noise():
    corpus = mbtibench.from_texts([f"cat w{i}" for i in range(40)], ["INFP", "ESTJ"] * 20)
    scores = mbtibench.run(corpus, model="majority", protocol={"inner_folds": "loo", "validate": True}).metrics
    assert scores["validation/mean/balanced_accuracy"] == 0.5


def test_any_setting_can_be_searched_and_a_shortcut_picks_what_refitting_picks(planted, monkeypatch):
    settings = {"model": {"name": "svm", "C": [0.001, 3.0], "balanced": False}, "protocol": "train_val_test"}
    settings["task"] = PLAIN  # under a tuned cut, both would do
    quick, declined = mbtibench.run(planted, **settings), []
    monkeypatch.setattr(SVM, "search_shortcut", lambda *arguments: declined.append(arguments))
    assert mbtibench.run(planted, **settings).chosen == quick.chosen and declined
    assert quick.chosen["TF"] == {"C=3.0": 1}


def test_best_per_axis_picks_a_model_for_each_axis(planted):
    labels = planted.labels.copy()
    labels[:, 0] = 0  # nothing to learn, so the first candidate wins the tie
    result = mbtibench.run(
        replace(planted, labels=labels), model={"name": "best_per_axis", "candidates": ["majority", "linear"]}
    )
    assert (result.chosen["IE"], result.chosen["TF"]) == ({"majority": 1}, {"linear": 1})


def test_best_per_axis_gives_its_candidates_the_features_that_were_asked_for(planted):
    def features(**settings):
        model = {"name": "best_per_axis", "candidates": ["naive_bayes"]}
        return mbtibench.run(planted, model=model, **settings).predictor.folds[0][0].features

    assert features().weighting == "counts"
    assert len(features(features={"name": "tfidf", "max_features": 7}).names()) == 7
