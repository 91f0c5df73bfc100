import gzip
import json
import re
import string
import sys
import types
import zipfile
from itertools import combinations
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.core.cache import Cache
from mbtibench.core.traits import KAGGLE_COUNTS, TYPES, type_indices
from mbtibench.data import duplicates, files, layout, synthetic
from mbtibench.spec.schema import DataSettings
from tests.support import rows_of, words_of, write_corpus, write_csv

AUTHORS = [
    ("INFP", ['Café, "quoted"; it’s naïve', "two\nlines"]),
    ("ESTJ", ["NA", "null"]),
    ("INTJ", ["=1+1", "x" * 30_000]),
]
TABLE = [("type", "posts"), *((code, "|||".join(posts)) for code, posts in AUTHORS)]
FRAME = pd.DataFrame(TABLE[1:], columns=TABLE[0])


def zipped(path):
    with zipfile.ZipFile(path / "a.zip", "w") as archive:
        archive.write(write_csv(path / "a.csv", TABLE), "mbti_1.csv")


PER_POST = [(f"u{i}", posts[n], code) for n in (0, 1) for i, (code, posts) in enumerate(AUTHORS)]
WRITERS = {
    "clean.csv": lambda p: write_csv(p, TABLE),
    "bom.csv": lambda p: write_csv(p, TABLE, "utf-8-sig"),
    "utf16.tsv": lambda p: write_csv(p, TABLE, "utf-16", delimiter="\t"),
    "windows.csv": lambda p: write_csv(p, TABLE, "cp1252", delimiter=";"),
    "title.csv": lambda p: write_csv(p, [["Posts"], ["exported, today"], [], TABLE[0], [], ["", ""], *TABLE[1:], []]),
    "names.csv": lambda p: write_csv(p, [("n", " Body ", "MBTI"), *((1, t, f" {c.lower()}-t ") for c, t in TABLE[1:])]),
    "axes.csv": lambda p: write_csv(p, [("text", "E/I", "sn", "T_F", "JP"), *((t, *c) for c, t in TABLE[1:])]),
    "per_post.csv": lambda p: write_csv(p, [("User", "comment", "label"), *PER_POST]),
    "a.csv.gz": lambda p: p.write_bytes(gzip.compress(write_csv(p, TABLE).read_bytes())),
    "a.zip": lambda p: zipped(p.parent),
    "a.jsonl": lambda p: p.write_text("\n\n".join(json.dumps({"posts": t, "Type": c}) for c, t in AUTHORS)),
    "array.json": lambda p: p.write_text(json.dumps([{"posts": t, "Type": c} for c, t in AUTHORS], indent=1), "utf-16"),
    "wide.csv": lambda p: write_csv(
        p, [("Post 1", "type", "post_2", "post3", "comment"), *((t[0], c, t[1], "", "ok") for c, t in AUTHORS)]
    ),
    "repeats.csv": lambda p: write_csv(p, [("type", "post", "post.1"), *((c, *t) for c, t in AUTHORS)]),
    "objects.json": lambda p: p.write_text(
        json.dumps([{"type": c, "posts": [{"Text": post, "date": "2020"} for post in t]} for c, t in AUTHORS])
    ),
    "lists.csv": lambda p: write_csv(
        p, [("MBTI Result", "text", "paid"), *((c, t, len(c + t[0]) % 2) for c, t in AUTHORS)]
    ),
    "columns.json": FRAME.to_json,
    "indented.json": lambda p: FRAME.set_axis([12, 3, 7]).to_json(p, indent=2),
    "index.json": lambda p: FRAME.to_json(p, orient="index"),
    "speakers.csv": lambda p: write_csv(p, [("Speaker", "utterance", "label"), *PER_POST]),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda p: FRAME.assign(posts=" " + FRAME.posts).to_excel(p, startrow=2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_gives_the_same_corpus(tmp_path, name):
    WRITERS[name](tmp_path / name)
    corpus = mbtibench.load(tmp_path / name)
    assert rows_of(corpus) == AUTHORS
    assert corpus.content_sha256 == mbtibench.load(write_csv(tmp_path / "reference.csv", TABLE)).content_sha256


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="|\r"), min_size=1).filter(str.strip), min_size=1)
)
def test_any_text_survives_a_csv(tmp_path_factory, texts):
    path = write_csv(tmp_path_factory.mktemp("csv") / "a.csv", [("type", "posts"), *(("INFP", text) for text in texts)])
    assert mbtibench.load(path, text_column="posts").posts.to_pylist() == [text.strip() for text in texts]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "type,posts\n", "no rows"),
        ("a.csv", "type,posts\nINFP,\n", "corpus is empty"),
        ("a.csv", "type,words\nINFP,hi\n", "text column.*'words'"),
        ("a.csv", "kind,posts\nfrog,hi\n", "no label column"),
        ("a.csv", "type,posts\nINFP,hi\n\nINXP,ho\n", "row 4: 'INXP' is not an MBTI type"),
        ("a.csv", "type,posts\nINFP,hi, there\n", "row 2: 3 cells"),
        ("a.csv", 'type,posts\nINFP,"hi\nINTJ,ho\n', "row 2: a quoted cell"),
        ("a.csv", "user,type,text\na,INFP,hi\nb,INTJ,ho\na,ENFP,he\n", "row 4.*conflicting labels.*row 2"),
        ("a.csv", "user,type,text\na,INFP,hi\n,INFP,ho\n", "row 3.*needs its author"),
        ("a.csv", "type,text,body\nINFP,hi,ho\n", "data.text_column"),
        ("a.csv", "type,mbti,text\nINFP,INTJ,ho\n", "data.type_column"),
        ("a.csv", "IE,NS,TF,JP,text\n1,0,1,0,hi\n", "must be I or E"),
        ("a.jsonl", '{"type": "INFP", "text": "hi"}\n[1]\n', "row 2: not a JSON object"),
        ("a.json", '[{"type": "INFP", "text": "hi"}, 1]', "row 2: not a JSON object"),
        ("a.json", '[{"type": "INFP", "text": "hi"}', "not valid JSON"),
        ("a.json", "[]", "is empty"),
        ("a.csv", "type,text,post_1,post_2\nINFP,hi,ho,he\n", "post_N.*data.text_column"),
        ("a.json", '{"type": {"0": "INFP"}, "words": {"0": "hi"}}', "text column"),
        ("a.json", '[{"type": "INFP", "posts": [{"said": "hi"}]}]', "fields.*said"),
        ("a.csv", f"type,post,{','.join(f'post_{n}' for n in range(20))}\nINFP{',hi' * 21}\n", "data.text_column"),
        ("a.tsv", 'type\tposts\nINFP\t"hi, he said\nINTJ\the is 6 foot 2"\n', "row 2: a stray quotation mark"),
        pytest.param(
            "a.csv", "nick,type,text\n" + "a,INFP,hi\nb,INFP,ho\nc,INTJ,he\n" * 6, "'nick'.*author_column", id="nick"
        ),
        ("a.csv", "text,cOPN\n" + "a,y\nb,n\n" * 5 + "c,u\n", "row 12.*must be no or yes"),
        ("a.zip", "no archive", "damaged"),
        ("a.csv.gz", "no archive", "damaged"),
        ("a.parquet", "no table", "damaged"),
        ("a.xlsx", "no sheet", "spreadsheet"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        mbtibench.load(tmp_path / name)


@given(st.lists(st.text(st.sampled_from("a| \t\n\x1c\x85\xa0\u3000\u200bé"), max_size=20), min_size=1, max_size=6))
def test_posts_are_what_splitting_and_stripping_give(texts):
    with mock.patch("mbtibench.data.posts.CHARACTERS_AT_ONCE", 10):
        found = [posts for _, posts in rows_of(mbtibench.from_texts(texts, ["INFP"] * len(texts)))]
    assert found == [[post.strip() for post in text.split("|||") if post.strip()] for text in texts]


def test_a_title_with_a_year_is_no_numbered_column(tmp_path):
    path = write_csv(tmp_path / "a.csv", [["Posts 2024"], ["text"], ["hello"]])
    assert layout.read_corpus(path, DataSettings(), labelled=False).posts.to_pylist() == ["hello"]


def test_a_stem_picks_numbered_columns(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("type", "text", "q1", "q2"), ("INFP", "other", "one", "two")])
    for named in ("q", "q_N", ["Q1", "q2"]):
        assert rows_of(mbtibench.load(path, text_column=named)) == [("INFP", ["one", "two"])]


def test_a_file_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a" * 10**7))
    with pytest.raises(UserError, match="limit"):
        mbtibench.load(tmp_path / "a.csv.gz")


def test_rows_on_a_second_sheet_are_not_dropped(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("one", "two"):
            FRAME.to_excel(book, sheet_name=name)
    with pytest.raises(UserError, match="several sheets"):
        mbtibench.load(tmp_path / "a.xlsx")


def test_settings_name_other_columns_and_cells_may_be_very_long(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("who", "said", "is"), ("a", "y" * 10**6, "INFP"), ("a", "z", "INFP")])
    corpus = mbtibench.load(path, text_column="Said", type_column="is", author_column="who")
    assert rows_of(corpus) == [("INFP", ["y" * 10**6, "z"])]


def test_other_binary_traits_run_without_the_types(tmp_path, planted):
    rows = [
        (" ".join(p), "ny"[a], "NY"[b]) for (_, p), (a, _, b, _) in zip(rows_of(planted), planted.labels, strict=True)
    ]
    corpus = mbtibench.load(write_csv(tmp_path / "big5.csv", [("TEXT", "cEXT", "cNEU"), *rows]))
    result = mbtibench.run(corpus, model="linear")
    assert result.metrics["cneu/recall_yes"] > 0.8
    assert "type/accuracy" not in result.metrics
    with pytest.raises(UserError, match="task=axes"):
        mbtibench.run(corpus, task="types")


def test_soft_labels_follow_the_second_letter_of_their_name(tmp_path):
    record = {"posts": ["hi"], "hardlabels": {"E/I": "I", "S/N": "S", "T/F": "F", "J/P": "J"}}
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps(record | {"softlabels": {"E/I": 0.9, "S/N": 0.2, "T/F": 0.6, "J/P": 0.0}}))
    corpus = mbtibench.load(path)
    np.testing.assert_allclose(corpus.soft_labels, [[0.1, 0.8, 0.6, 0.0]])
    np.testing.assert_allclose(corpus.clarity, [[24, 18, 6, 30]])
    path.write_text(json.dumps(record | {"softlabels": {"E/I": 0.1, "S/N": 0.2, "T/F": 0.6, "J/P": 0.0}}))
    with pytest.raises(UserError, match="contradicts"):
        mbtibench.load(path)


def test_the_generator_has_kaggles_shares_and_the_stated_signal():
    corpus = mbtibench.synthetic(authors=1500, posts=4, signal=0.2, seed=3)
    shares = np.bincount(type_indices(corpus.labels), minlength=16) / len(corpus)
    np.testing.assert_allclose(shares, [KAGGLE_COUNTS[code] / 8675 for code in TYPES], atol=0.001)
    markers = [[set(words) for words in axis] for axis in synthetic.marker_words()]
    votes = [
        [sum(w in b for w in words) > sum(w in a for w in words) for a, b in markers] for words in words_of(corpus)
    ]
    assert (votes == corpus.labels).mean() == pytest.approx(synthetic.best_accuracy(0.2), abs=0.02)
    assert (
        synthetic.generate(1500, 4, 0.2, 3).text_sha256
        == corpus.text_sha256
        != synthetic.generate(1500, 4, 0.2, 4).text_sha256
    )
    assert "https://" in (text := " ".join(corpus.posts.to_pylist())) and "INFP" in text


def test_duplicates_are_found_after_edits_and_reordering(planted):
    posts = [posts for _, posts in rows_of(planted)[:30]]
    posts += [[post.upper() + "!" for post in posts[0]], [*posts[1][::-1], "and one more"], [], []]
    corpus = mbtibench.from_texts(posts)
    matches = duplicates.find_matches(corpus)
    assert (matches.exact.tolist(), matches.near.tolist()) == ([[0, 30]], [[1, 31]])
    assert duplicates.duplicate_groups(corpus, Cache()).tolist() == [*range(30), 0, 1, 32, 33]


def test_exact_duplicates_ignore_case_and_punctuation_and_nothing_else():
    characters = [*map(chr, range(1, 128)), "é", "É", "è"]
    matches = duplicates.find_matches(mbtibench.from_texts(["ab", *(f"a{character}b" for character in characters)]))
    ignored = [[0, row] for row, character in enumerate(characters, 1) if not character.isalnum()]
    in_two_cases = [[ord(letter), ord(letter.lower())] for letter in string.ascii_uppercase]
    assert sorted(matches.exact.tolist()) == ignored + in_two_cases


@given(st.integers(0, 10_000))
def test_near_duplicates_equal_a_comparison_of_every_pair(planted, seed):
    random, pool = np.random.default_rng(seed), planted.posts[:12].to_pylist()
    texts = [" ".join(pool[i] for i in random.integers(12, size=3)) + f" x{n}" for n in range(8)]
    letters = [np.frombuffer(re.sub("[^a-z0-9]", "", text.lower()).encode(), np.uint8) for text in texts]
    passages = [set(duplicates._passages(own, np.array([0, len(own)]))[0].tolist()) for own in letters]
    pairs = [(a, b, passages[a], passages[b]) for a, b in combinations(range(8), 2)]
    expected = [[a, b] for a, b, x, y in pairs if len(x & y) >= max(3, min(len(x), len(y)) / 2)]
    with mock.patch.object(duplicates, "AUTHORS_AT_ONCE", 3):
        assert sorted(duplicates.find_matches(mbtibench.from_texts(texts)).near.tolist()) == expected


def test_kaggle_is_fetched_once_and_a_failure_names_the_manual_step(tmp_path, monkeypatch, planted):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path / "cache"))
    hub = types.SimpleNamespace(dataset_download=lambda handle: 1 / 0)
    monkeypatch.setitem(sys.modules, "kagglehub", hub)
    with pytest.raises(UserError, match=r"by hand.*data.path=mbti_1.csv"):
        mbtibench.run(data="kaggle")
    write_corpus(tmp_path / "mbti_1.csv", planted)
    hub.dataset_download = {"datasnaek/mbti-type": str(tmp_path)}.pop
    for _ in range(2):
        assert mbtibench.run(data="kaggle", model="majority").data["synthetic"] is False


def test_the_real_corpora_overlap(real_data):
    settings = {"path": real_data / "kaggle_3045.csv", "test_path": real_data / "softlabels_286.jsonl"}
    assert 64 <= len(mbtibench.load(**settings).left_out) <= 72
