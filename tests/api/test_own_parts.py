"""A user's own estimators, Pipelines and numbers."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import mbtibench
from benchmarks.null import with_scores
from mbtibench import UserError
from mbtibench.core import estimators
from tests.support import tokens_of, write_csv

PLAIN = {"decision": "plain"}


def test_a_pipeline_gets_the_masked_text_and_is_cloned_for_each_fold(planted):
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    run = mbtibench.run(planted, model=pipeline, task=PLAIN)
    assert not hasattr(pipeline[0], "vocabulary_")
    assert "infp" not in run.predictor.folds[0][0].model._by_target[0][0].vocabulary_
    posts, offsets = tokens_of(planted).masked_posts().to_pylist(), planted.post_offsets
    texts, is_test = (
        np.array([" ".join(posts[a:b]) for a, b in pairwise(offsets)]),
        run.predictions.folds == 0,
    )
    expected = pipeline.fit(texts[~is_test], planted.labels[~is_test, 2]).predict_proba(texts[is_test])[:, 1]
    np.testing.assert_allclose(run.predictions.probabilities[is_test, 2], expected, atol=1e-9)


def test_a_pipeline_is_saved_only_on_request_and_ranks_without(planted, tmp_path):
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC())
    unsaved = mbtibench.run(planted, model=pipeline, output_dir=tmp_path)
    assert not (unsaved.folder / "model").exists() and mbtibench.predict(unsaved, ["ba be"])
    assert mbtibench.rank(tmp_path)[0].entries[0].label == "TfidfVectorizer+LinearSVC"
    with pytest.raises(UserError, match="save_model"):
        mbtibench.predict(unsaved.folder, ["ba be"])
    assert mbtibench.rerun(unsaved.folder, planted).matches
    saved = mbtibench.run(planted, model={"estimator": pipeline, "save_model": True}, output_dir=tmp_path)
    assert mbtibench.predict(saved.folder, ["ba be"]) == mbtibench.predict(unsaved, ["ba be"])


def test_nested_settings_are_searched_inside_the_training_rows(planted):
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=[(3, 3), (1, 1)]), LinearSVC(C=[1.0]))
    run = mbtibench.run(planted, model=pipeline, protocol="train_val_test")
    assert run.chosen["TF"] == {"tfidfvectorizer__ngram_range=(1, 1) linearsvc__C=1.0": 1}


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (GaussianNB(priors=[0.5, 0.5]), {"features": "svd"}),
        (GridSearchCV(LinearSVC(), {"C": [0.1, 1]}, cv=2), {}),
        (make_pipeline(StandardScaler(), LogisticRegression()), {"features": "svd"}),
        (
            make_pipeline(
                make_union(TfidfVectorizer(tokenizer=lambda text: text.split(), token_pattern=None)), LinearSVC()
            ),
            {},
        ),
    ],
)
def test_other_estimators_run_as_they_are(planted, tmp_path, model, settings):
    run = mbtibench.run(planted, model=model, protocol={"inner_folds": 2}, output_dir=tmp_path, **settings)
    assert run.metrics["TF/auc"] > 0.6 and mbtibench.open_run(run.folder).headline == run.headline


def test_a_search_of_the_estimators_own_is_recorded_and_an_array_is_searched(planted):
    grid = mbtibench.run(planted, model=GridSearchCV(LinearSVC(), {"C": [1e-9, 1]}, cv=2), task=PLAIN)
    array = mbtibench.run(planted, model=LinearSVC(C=np.array([1e-9, 1])), task=PLAIN)
    assert (grid.chosen["TF"], array.chosen["TF"]) == ({"C=1": 1}, {"C=1.0": 1})


def test_a_model_that_is_saved_can_be_loaded(planted, tmp_path):
    selecting = make_pipeline(CountVectorizer(stop_words=["zebediah"]), SelectKBest(chi2, k=50), MultinomialNB())
    run = mbtibench.run(planted, model={"estimator": selecting, "save_model": True}, task=PLAIN, output_dir=tmp_path)
    assert mbtibench.predict(run.folder, ["ba be"]) == mbtibench.predict(run, ["ba be"])
    assert "zebediah" not in str(run.config)
    with_a_function = make_pipeline(CountVectorizer(analyzer=lambda text: text.split()), MultinomialNB())
    with pytest.raises(UserError, match="drop save_model"):
        mbtibench.run(planted, model={"estimator": with_a_function, "save_model": True})


@pytest.mark.parametrize(
    ("model", "message"),
    [(make_pipeline(StandardScaler(), LinearSVC()), "wants numbers"), (LinearSVC(C=-1), "parameter of LinearSVC")],
)
def test_an_estimator_that_cannot_fit_says_why(planted, model, message):
    with pytest.raises(UserError, match=message):
        mbtibench.run(planted, model=model)


def test_a_notebooks_own_class_and_a_regressor_work(planted):
    class Always(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            return self

        def predict(self, x):
            return np.ones(x.shape[0], int)

    assert mbtibench.run(planted, model=Always(), task=PLAIN).metrics["TF/recall_F"] == 1
    scored = mbtibench.run(with_scores(planted, 0), model=make_pipeline(TfidfVectorizer(), Ridge()), task="scores")
    assert scored.headline < 1.05 * scored.metrics["baseline/mean/rmse"]


def test_a_description_rebuilds_its_estimator_and_hides_a_vocabulary():
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC(C=2, class_weight="balanced"))
    assert repr(estimators.construct(json.loads(json.dumps(estimators.describe(pipeline))))) == repr(pipeline)
    described = [
        estimators.describe(CountVectorizer(vocabulary=[f"{word}{i}" for i in range(30)])) for word in ("secret", "b")
    ]
    assert "secret" not in str(described) and described[0] != described[1]


@pytest.fixture
def numbered(planted):
    """A corpus with ids, and a table in another order whose first number tells T from F."""
    frame = planted.to_frame().assign(id=[f"{number:03}" for number in range(len(planted))])
    noise = np.random.default_rng(0).normal(size=(2, len(frame)))
    table = pd.DataFrame(
        {"Filename": frame["id"] + ".txt", "WC": 1000 * (planted.labels[:, 2] + noise[0] / 4), "Tone": noise[1]}
    )
    return mbtibench.load(frame), table.sample(frac=1, random_state=0)


@pytest.mark.parametrize("form", ["frame", "csv", "semicolons", "vectors"])
def test_own_numbers_are_joined_by_id_and_called_unmasked(numbered, tmp_path, form):
    corpus, table = numbered
    table.iloc[0, 2], path = np.nan, tmp_path / ("numbers.parquet" if form == "vectors" else "numbers.csv")
    if form == "vectors":
        table[["Filename"]].assign(vector=table[["WC", "Tone"]].to_numpy().tolist()).to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False, **({"sep": ";", "decimal": ","} if form == "semicolons" else {}))
    features = table if form == "frame" else {"name": "table", "path": path}
    run = mbtibench.run(corpus, model="logistic", features=features, output_dir=tmp_path)
    assert run.metrics["TF/auc"] > 0.97 and run.metrics["JP/auc"] < 0.7
    assert "not masked" in mbtibench.rank([run])[0].entries[0].label and "did not mask" in run.notes[-1]
    new = pd.DataFrame({"id": ["new"], "WC": [1000], "Tone": [0], "vector": [[1000, 0]]})
    [answer] = mbtibench.predict(run.folder, mbtibench.from_texts(["ba"], ids=["new"]), features=new)
    assert answer["traits"]["TF"]["pole"] == "F"


def test_a_run_on_tables_in_memory_is_repeated_from_them(numbered, tmp_path):
    corpus, table = numbered
    frame = corpus.to_frame()
    run = mbtibench.run(mbtibench.load(frame), model="linear", features=table, output_dir=tmp_path)
    again = mbtibench.rerun(run.folder, frame, features=table)
    assert again.matches and not again.differences


def test_labels_and_row_numbers_in_the_table_are_no_features(numbered):
    corpus, table = numbered
    leaks = dict.fromkeys(("JP", "soft_PJ", "Extraversion score", "Row ID"), corpus.labels[:, 3])
    run = mbtibench.run(corpus, model="logistic", features=table.sort_index().assign(**leaks))
    assert run.predictor.folds[0][0].features.names() == ["wc", "tone"]


def test_a_table_that_does_not_fit_is_refused(numbered, planted, tmp_path):
    corpus, table = numbered
    typo = write_csv(tmp_path / "a.csv", [table.columns, ("000", "1O", 1), *table.sort_index().to_numpy()[1:]])
    for given, features, message in [
        (corpus, table[1:], "lacks 1 of the authors"),
        (corpus, pd.concat([table, table[:1]]), "repeats an id"),
        (corpus, {"name": "table", "path": typo}, "row 2"),
        (corpus, "table", "features.path"),
        (planted, table, "data.id_column"),
    ]:
        with pytest.raises(UserError, match=message):
            mbtibench.run(given, model="linear", features=features)
