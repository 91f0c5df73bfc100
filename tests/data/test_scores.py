"""Continuous traits, and authors who lack some labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.core.cache import Cache
from mbtibench.data.duplicates import duplicate_groups
from tests.support import rows_of, write_csv

NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def call(columns, **settings):
        size = len(next(iter(columns.values())))
        columns = {"text": [f"post {n}|||and more" for n in range(size)]} | columns
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        return mbtibench.load(write_csv(tmp_path / "a.csv", rows), **settings)

    return call


def names(traits):
    return [trait.name for trait in traits]


@given(
    st.lists(st.tuples(*[st.none() | st.integers(-400, 400).map(lambda n: n / 100 + 0.005)] * 2), min_size=1),
    st.sampled_from([{}, {"na_rep": "NA"}, {"sep": ";", "decimal": ",", "na_rep": "unknown"}]),
)
def test_scores_are_what_pandas_wrote(tmp_path_factory, rows, dialect):
    frame = pd.DataFrame([(1.5, 2.5), *rows], columns=["Extraversion", "openness"], dtype=float)
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    frame.assign(text=[f"post {n}" for n in frame.index], age=30).to_csv(path, **dialect)
    corpus, kept = mbtibench.load(path, author_column="none"), frame.dropna(how="all")
    assert (names(corpus.score_traits), corpus.traits) == (["extraversion", "openness"], ())
    assert corpus.labels.shape == (len(kept), 0) and corpus.score_traits[0].poles == ("low", "high")
    np.testing.assert_array_equal(corpus.scores, kept)
    assert corpus.posts.to_pylist() == [f"post {n}" for n in kept.index]
    assert any(f"no label, left out: {len(frame) - len(kept)}" in note for note in corpus.notes) == (
        len(kept) < len(frame)
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (("age", "id", "neuroticism", "n", "openness_test_date"), ["neuroticism"]),
        (("O", "C", "E", "A", "N", "income"), list("ocean")),
        (("sEXT", "sNEU", "friends"), ["sext", "sneu"]),
        (("age", "score"), None),
        (("extraversion_1", "extraversion_2"), None),
        (("extraversion", "extraversion_z"), None),
    ],
)
def test_which_numbers_are_traits(load, columns, expected):
    random = np.random.default_rng(0)
    cells = {name: random.random(30).round(4) * 9 for name in columns}
    if expected:
        assert names(load(cells).score_traits) == expected
    else:
        with pytest.raises(UserError, match=r"data.trait_columns"):
            load(cells)
    assert names(load(cells, trait_columns=[columns[-1]]).score_traits) == [columns[-1].lower()]


@pytest.mark.parametrize(
    ("cell", "message"), [("3.o", "a number"), ("inf", "a number"), ("-99", "no answer"), ("999", "no answer")]
)
def test_a_mistyped_score_is_an_error_but_does_not_hide_the_types(load, cell, message):
    scores = {"openness": [1, 2, 3, 4, 5] * 3 + [cell]}
    with pytest.raises(UserError, match=f"row 17: '{cell}'.*{message}"):
        load(scores)
    typed = load(scores | {"type": ["INFP"] * 16})
    assert typed.scores is None and "not read as scores: openness" in typed.notes[0]


def test_a_row_of_totals_and_numbers_of_another_form_are_refused(load):
    with pytest.raises(UserError, match="row 4: 'Total' marks a summary"):
        load({"id": ["a", "b", "Total"], "openness": [2, 3, 5]})
    with pytest.raises(UserError, match=r"row 3: '\(2\)'"):
        load({"openness": [2, 3, 5], "neuroticism": [4, "(2)", "(1)"]})


def test_the_top_of_a_scale_is_no_code_for_a_missing_answer(load):
    assert load({"openness": [*range(1, 99, 5), 99]}).scores.max() == 99


def test_an_author_counts_on_the_traits_that_they_have(load):
    corpus = load({"type": ["INFP", "", "unknown", "ESTJ"], "openness": [3, 4.5, "NA", ""]})
    assert corpus.labels.tolist() == [[0, 0, 1, 1], [-1] * 4, [1, 1, 0, 0]]
    np.testing.assert_array_equal(corpus.scores, [[3], [4.5], [NAN]])
    axes = load({"IE": ["I", "?"], "NS": ["N", "S"], "TF": ["NA", "T"], "JP": ["J", "P"]})
    assert axes.labels.tolist() == [[0, 0, -1, 0], [-1, 1, 0, 1]]
    named = load({"mood": ["sad", "glad", "N/A"], "iq": [90, 100, 120]}, trait_columns=["mood", "iq"])
    assert (named.labels.tolist(), named.scores.tolist()) == ([[1], [0], [-1]], [[90], [100], [120]])
    with pytest.raises(UserError, match="every label is empty"):
        load({"type": ["", "NA"]})


def test_high_and_low_are_poles_of_a_trait_and_of_nothing_else(load):
    corpus = load({"Openness": ["High", "low", ""], "cNEU": ["n", "y", "y"], "income": ["high", "low", "low"]})
    assert [(trait.name, trait.poles) for trait in corpus.traits] == [
        ("openness", ("low", "high")),
        ("cneu", ("no", "yes")),
    ]
    assert corpus.labels.tolist() == [[1, 0], [0, 1], [-1, 1]]
    with pytest.raises(UserError, match="no label column"):
        load({"income": ["high", "low"]})


def test_a_label_may_be_on_one_of_an_authors_rows(load):
    corpus = load({"user": list("abab"), "type": ["", "INFP", "ESTJ", "INFP"], "openness": [2.5, "", 2.5, 4]})
    assert [code for code, _ in rows_of(corpus)] == ["ESTJ", "INFP"] and corpus.scores.tolist() == [[2.5], [4]]
    with pytest.raises(UserError, match=r"row 4.*conflicting labels.*row 3"):
        load({"user": list("aaa"), "openness": ["", 2.5, 3.5]})


def test_a_column_that_goes_with_the_scores_names_authors(load):
    people = np.repeat(np.arange(30), 3)
    with pytest.raises(UserError, match="'who' looks as if it names authors"):
        load({"who": [f"p{n}" for n in people], "openness": np.random.default_rng(0).random(30)[people]})
    assert len(load({"mine": np.arange(90) % 20 + 2}, trait_columns=["mine"])) == 90


def test_a_shared_prompt_joins_nobody_who_has_scores(planted):
    prompt = " ".join(rows_of(planted)[0][1])
    texts = [[prompt, posts[1]] for _, posts in rows_of(planted)[1:]]
    corpus = mbtibench.from_texts(texts, scores={"openness": np.random.default_rng(0).random(len(texts))})
    assert len(set(duplicate_groups(corpus, Cache()))) == len(texts)


def test_from_texts_takes_scores_and_ids_and_a_subset_keeps_them():
    corpus = mbtibench.from_texts(list("abc"), scores=pd.DataFrame({"Grit": [1, None, 3]}), ids=["07", "08", 9])
    assert (names(corpus.score_traits), corpus.user_ids) == (["grit"], ["07", "9"])
    part = corpus.subset(np.array([1]))
    assert (part.scores.tolist(), part.user_ids, part.posts.to_pylist()) == ([[3]], ["9"], ["c"])
    for bad, message in [
        ({"ids": [1, 1]}, "repeats an id"),
        ({"scores": {"a": [1]}}, "as many"),
        ({"scores": [1, 2]}, "by trait"),
    ]:
        with pytest.raises(UserError, match=message):
            mbtibench.from_texts(list("ab"), **bad)


def test_scores_change_the_content_unless_everyone_has_labels():
    def content(types, scores):
        return mbtibench.from_texts(list("ab"), types, scores=scores and {"grit": scores}).content_sha256

    for types in (None, ["INFP", None]):
        assert content(types, [1, 2]) == content(types, ["1,0", 2.0]) != content(types, [1, 3])
    assert content(["INFP", "ESTJ"], [1, 2]) == content(["INFP", "ESTJ"], None)


def test_a_test_file_may_list_the_scores_in_another_order(tmp_path):
    train = write_csv(tmp_path / "a.csv", [("text", "openness", "neuroticism"), ("one", 2, 3)])
    test = write_csv(tmp_path / "b.csv", [("text", "neuroticism", "openness"), ("two", 4, 5)])
    assert mbtibench.load(train, test_path=test).scores.tolist() == [[2, 3], [5, 4]]
    with pytest.raises(UserError, match="different traits"):
        mbtibench.load(train, test_path=write_csv(tmp_path / "c.csv", [("text", "openness"), ("two", 4)]))
