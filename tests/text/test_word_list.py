"""`text.mask_words`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.core.arrays import string_array
from mbtibench.core.privacy import hashed
from mbtibench.data.synthetic import marker_words
from mbtibench.text.word_list import read_word_list, without_words
from tests.support import tokens_of


def saved(tmp_path, text, encoding="utf-8", name="words.txt"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return str(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("my Cat, my CAT's (cat) cat’s", "my my"),
        ("cats scatter cat-like dog/cat", "cats scatter -like dog/"),
        ("Café CAFE\u0301 cafe", "cafe"),
        ("我喜欢音乐和书", "我喜欢 和书"),
        ("don't :) do", ":) do"),
    ],
)
def test_listed_words_go_whole_in_any_case(tmp_path, text, left):
    path = saved(tmp_path, "cat\ncafé\n音乐\ndon't\n")
    assert tokens_of([text], mask="none", mask_words=path).masked_posts().to_pylist() == [left]


@given(st.lists(st.text("abAB", min_size=1, max_size=3), max_size=8), st.sets(st.text("ab", min_size=1, max_size=3)))
def test_it_equals_filtering_the_words(words, listed):
    [left] = without_words(string_array([" ".join(words)]), set(map(hashed, listed))).to_pylist()
    assert left.split() == [word for word in words if word.lower() not in listed]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("CAFÉ, Cat", "cp1252"), ('"cat";"café"\r\n\r\n', "utf-16"), ("# my list\ncafé cat cat", "utf-8-sig")],
)
def test_a_list_is_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert read_word_list(saved(tmp_path, text, encoding)) == {hashed("cat"), hashed("café")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("music*", "wildcard"),
        ("cat\nNew York", "new york"),
        ("C++", "single"),
        ("word,n\ncat,3", "counts"),
        (" \n", "no words"),
        ("字" * 13, "on a line"),
    ],
)
def test_a_list_that_would_not_do_what_it_says_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_word_list(saved(tmp_path, text))


def test_the_list_counts_by_content_and_a_saved_model_needs_neither_it_nor_its_words(planted, tmp_path):
    markers = marker_words()[2].ravel().tolist()

    def run(words, name):
        text = {"mask_words": saved(tmp_path, "\n".join(words), name=name)}
        return mbtibench.run(planted, model="fusion", text=text, output_dir=tmp_path / "runs")

    masked, copy, other = run([*markers, "zebediah"], "a"), run(["ZEBEDIAH", *markers], "b"), run(["zebediah"], "a")
    assert masked.identity == copy.identity != other.identity
    assert masked.metrics["TF/auc"] < 0.65 and other.metrics["TF/auc"] > 0.9
    assert len({board.title for board in mbtibench.rank([masked, other])}) == 2
    assert not [file for file in masked.folder.rglob("*.*") if b"zebediah" in file.read_bytes()]
    (tmp_path / "b").unlink()
    with_them, without = mbtibench.predict(masked.folder, [f"ba {' '.join(markers)} be", "ba be"])
    assert with_them["traits"] == without["traits"]
