from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from mbtibench import UserError
from mbtibench.backend.devices import HOST
from mbtibench.features import terms
from tests.support import candidate, tokens_of

documents = st.lists(
    st.lists(st.sampled_from(["ab", "cd", "gh", "jk", "é", "lm"]), min_size=1).map(" ".join), min_size=3
)


def fitted(texts, rows, **features):
    bag, tokens = candidate("linear", features).new_features(), tokens_of(texts)
    return bag, bag.fit_transform(tokens, np.array(rows), HOST), tokens


@given(documents, st.sampled_from(["counts", "tfidf", "sublinear_tfidf"]))
def test_matrices_equal_scikit_learns_and_ignore_the_test_rows(texts, weighting):
    options = {"analyzer": str.split}
    peer = (
        CountVectorizer(**options)
        if weighting == "counts"
        else TfidfVectorizer(**options, sublinear_tf="sub" in weighting)
    )
    texts = [*texts, "unseen ab", ""]
    bag, train, tokens = fitted(texts, range(2), weighting=weighting)
    np.testing.assert_allclose(train.toarray(), peer.fit_transform(texts[:2]).toarray(), atol=1e-6)
    assert bag.names() == list(peer.get_feature_names_out())
    for other, rows in ((tokens, np.arange(2, len(texts))), (tokens_of(texts[2:]), np.arange(len(texts) - 2))):
        np.testing.assert_allclose(
            bag.transform(other, rows, HOST).toarray(), peer.transform(texts[2:]).toarray(), atol=1e-6
        )


def test_ties_at_max_features_are_broken_alphabetically():
    assert fitted(["zz zz dd cc bb", "aa"], [0, 1], max_features=3)[0].names() == ["aa", "bb", "zz"]


def test_an_empty_vocabulary_names_the_settings():
    with pytest.raises(UserError, match=r"vocabulary is empty.*min_authors"):
        fitted(["aa", "bb"], [0, 1], min_authors=2)


@given(documents)
def test_bigrams_and_character_runs_count_what_scikit_learn_counts(texts):
    texts = [text.replace("é", "x") + " ab" for text in texts]
    peers = {
        terms.bigrams: CountVectorizer(ngram_range=(2, 2), token_pattern=r"\S+"),
        terms.characters: CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)),
    }
    for count, peer in peers.items():
        ours, theirs = count(tokens_of(texts)).counts.astype(int), peer.fit_transform(texts)
        np.testing.assert_array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


def test_bigrams_stay_inside_a_post():
    assert terms.bigrams(tokens_of([["aa bb", "cc"], ["dd"], []])).counts.sum(axis=1).tolist() == [[1], [0], [0]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_liwc_dictionary_with_wildcards_and_shared_words(tmp_path, encoding):
    lines = (
        "%\r\n1\tgood\r\n2\tfeel\r\n03\tself\r\n%\r\nhapp*\t1\t2\r\nhappen*\t2\r\nI\t3\r\ncafé\t1\r\nlike\t(2 1)1/2\r\n"
    )
    (tmp_path / "my.dic").write_bytes(lines.encode(encoding))
    bag, counts, _ = fitted(
        ["Happy happiness, I say", "it happened café like"], [0, 1], name="lexicon", path=tmp_path / "my.dic"
    )
    assert (bag.label(), bag.names()) == ("my.dic", ["feel", "good", "self"])
    assert counts.toarray().tolist() == [[2, 2, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dic", "%\n1\tSocial life\n2\tSocial media (Apps and Sites)\n%\nchat*\t1\t2\n朋友\t1\n朋友圈\t2\n"),
        ("a.dicx", "DicTerm,Social life,Social media,Phrases\nChat*,X,x,\n朋友,1,0,\n朋友圈,,1,\nkind of,,,X\n"),
    ],
)
def test_categories_of_several_words_in_either_format_and_any_script(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    bag, counts, _ = fitted(["kind of chatty", "我的朋友和朋友看朋友圈"], [0, 1], name="lexicon", path=tmp_path / name)
    assert (bag.names(), counts.toarray().tolist()) == (["Social life", "Social media"], [[1, 1], [2, 1]])


def test_a_stored_model_goes_on_with_the_first_word_of_a_category(tmp_path):
    (tmp_path / "a.dic").write_text("%\n1\tSocial life\n%\nchat\t1\n")
    bag, _, tokens = fitted(["chat"], [0], name="lexicon", path=tmp_path / "a.dic")
    assert bag.count(replace(tokens, words_version=1)).terms.to_pylist() == ["Social"]


def test_a_weight_in_a_dictionary_is_refused(tmp_path):
    (tmp_path / "a.dicx").write_text("DicTerm,Joy\nglad,X\nfine,0.4\n")
    with pytest.raises(UserError, match=r"row 3: '0.4'.*must be X"):
        fitted(["glad"], [0], name="lexicon", path=tmp_path / "a.dicx")


def test_the_default_lexicon_agrees_with_empath():
    from empath import Empath

    text = "my mother cooked dinner before the wedding party"
    bag, counts, _ = fitted([text], [0], name="lexicon")
    expected = {name for name, count in Empath().analyze(text).items() if count}
    assert (bag.label(), set(bag.names())) == ("Empath", expected)
    assert counts.sum() >= len(expected)
