"""Labels in a second file, folders of texts, the user's own ids, and streams."""

import csv
import gzip
import json
import re
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.core.cache import Cache
from mbtibench.core.privacy import storable_reason
from mbtibench.core.traits import TYPES
from mbtibench.data import sources, stamps, stream
from mbtibench.spec.schema import DataSettings
from tests.support import results, rows_of, write_csv

POSTS = [("author", "body"), ("Zoë", "one"), ("007", "two\nlines"), ("x", "lost"), ("zoë", "three, é")]
LABELS = [("id", "type"), ("007", "ESTJ"), ("y", "INTJ"), ("z", "INTJ"), ("ZOË", "infp")]
JOINED = [("INFP", ["one", "three, é"]), ("ESTJ", ["two\nlines"])]


def load(path, **settings):
    """With no cache in memory."""
    paths = {name: str(value) for name, value in settings.items() if name.endswith("path")}
    return sources.load(DataSettings(path=str(path), **settings | paths), Cache())


def streamed(block=300):
    return mock.patch.multiple(stream, STREAMED_FROM_BYTES=0, BLOCK_BYTES=block, HEAD_ROWS=4)


@pytest.fixture
def labels(tmp_path):
    return write_csv(tmp_path / "labels.csv", LABELS)


LABEL_WRITERS = {
    "a.csv": lambda p: write_csv(p, [["My labels"], [], *LABELS], "cp1252", delimiter=";"),
    "spaces.txt": lambda p: p.write_text("".join(f"  {name:<8}{code} \n" for name, code in LABELS), "utf-8"),
    "a.xlsx": lambda p: pd.DataFrame(LABELS[1:], columns=["Speaker", "MBTI"]).to_excel(p),
    "keyed.json": lambda p: p.write_text(json.dumps({name: {"type": code} for name, code in LABELS[1:]})),
}


@pytest.mark.parametrize("name", LABEL_WRITERS)
def test_posts_and_labels_are_joined_and_the_others_counted(tmp_path, name):
    LABEL_WRITERS[name](tmp_path / name)
    corpus = mbtibench.load(write_csv(tmp_path / "posts.csv", POSTS), labels_path=tmp_path / name)
    assert (rows_of(corpus), corpus.user_ids) == (JOINED, ["ZOË", "007"])
    assert corpus.notes[-2:] == (
        f"authors in posts.csv who are not in {name}, left out: 1",
        f"authors in {name} who are not in posts.csv, left out: 2",
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("id", "type"), ("7", "INFP"), ("x", "INFP")], "leading zeros"),
        ([("id", "type"), ("secret", "INFP")], "no labelled author in common"),
        ([("id", "type"), ("x", "INFP"), ("X", "INTJ")], "row 3.*conflicting"),
        ([("id", "name", "type"), ("1", "x", "INFP")], "which of.*data.author_column"),
        ([("who", "type"), ("x", "INFP")], "data.author_column"),
    ],
)
def test_a_join_that_would_go_wrong_is_refused_and_stores_no_name(tmp_path, rows, message):
    with pytest.raises(UserError, match=message) as caught:
        load(write_csv(tmp_path / "posts.csv", POSTS), labels_path=write_csv(tmp_path / "labels.csv", rows))
    assert not re.search("secret|007|zoë", storable_reason(caught.value))


def test_each_file_may_have_its_own_name_for_the_authors(tmp_path):
    posts = write_csv(tmp_path / "posts.csv", [("who", "body"), *POSTS[1:]])
    labels = write_csv(tmp_path / "labels.csv", [("code", "type"), *LABELS[1:]])
    assert rows_of(load(posts, labels_path=labels, author_column="who", id_column="code")) == JOINED
    for setting in ("author_column", "id_column"):
        with pytest.raises(UserError, match=f"data.{setting}.*'absent'"):
            load(write_csv(posts, POSTS), labels_path=write_csv(labels, LABELS), **{setting: "absent"})


def test_a_folder_has_a_file_for_each_author(tmp_path):
    (tmp_path / "007.txt").write_text("two\r\nlines", "utf-16")
    (tmp_path / "Zoe\u0308.TXT").write_text("one|||three, é", "utf-8-sig")
    (tmp_path / "._007.txt").write_bytes(b"\0\5")
    labels = write_csv(tmp_path / "labels.txt", [("file", "type"), ("zoë.txt", "INFP"), ("007", "ESTJ")])
    corpus = mbtibench.load(tmp_path, labels_path=labels)
    assert (rows_of(corpus), corpus.user_ids, corpus.notes) == (JOINED[::-1], ["007", "zoë"], ())
    (tmp_path / "007.txt").write_text("changed")
    assert mbtibench.load(tmp_path, labels_path=labels).posts[0].as_py() == "changed"
    with pytest.raises(UserError, match=r"data.labels_path"):
        mbtibench.load(tmp_path)
    (tmp_path / "007.txt").write_bytes("ééé ".encode() + b"\xff")
    with pytest.raises(UserError, match=r"007.txt.*not UTF-8") as caught:
        mbtibench.load(tmp_path, labels_path=labels)
    assert "007" not in storable_reason(caught.value)


def test_ids_name_one_author_each(tmp_path):
    path = write_csv(
        tmp_path / "a.csv", [("no", "user", "type", "text"), *(("01", "a", "INFP", "hi"), ("02", "a", "INFP", "ho"))]
    )
    with pytest.raises(UserError, match=r"row 3.*one id for each author"):
        load(path, id_column="no")
    assert load(path, id_column="no", author_column="none").user_ids == ["01", "02"]
    path = write_csv(
        tmp_path / "a.csv", [("no", "type", "text"), ("01", "INFP", "hi"), ("1", "ESTJ", "he"), ("01", "INFP", "ho")]
    )
    assert rows_of(load(path, id_column="no")) == [("INFP", ["hi", "ho"]), ("ESTJ", ["he"])]


@pytest.mark.usefixtures("quick_cli")
@pytest.mark.parametrize("pattern", ["00{}", "=who-{}"])
def test_own_ids_go_out_and_come_back_and_are_never_stored(cli, planted, pattern):
    ids = [pattern.format(918_273_000 - n) for n in range(len(planted))]
    rows = [(own, code, "|||".join(posts)) for own, (code, posts) in zip(ids, rows_of(planted), strict=True)]
    write_csv(Path("a.csv"), [("Code", "type", "posts"), *rows])
    cli("export", "a.csv", "out.csv", "data.id_column=code")
    with Path("out.csv").open(newline="") as file:
        exported = list(csv.DictReader(file))
    assert [row["id"].removeprefix("'") for row in exported] == ids

    tested = [(row["id"].lstrip("0"), own[1]) for row, own in zip(exported, rows, strict=True) if row["fold"] == "test"]
    cli("score", "a.csv", write_csv(Path("b.csv"), [("code", "type"), *tested[::-1]]), "data.id_column=code")
    assert results(Path("runs"))[0]["metrics"]["type/accuracy"] == 1
    write_csv(Path("b.csv"), [("id", "type"), *tested[1:], ("0", "INFP")])
    assert re.search(r"1 missing \(id '.*918.*1 extra", cli("score", "a.csv", "b.csv", "data.id_column=code", status=2))

    folds = [(row["id"], row["fold"]) for row in exported]
    write_csv(Path("folds.csv"), [("id", "fold"), ("unlabelled", "test"), *folds[::-1]])
    write_csv(Path("short.csv"), [("id", "fold"), *folds[1:]])
    settings = "data.path=a.csv", "data.id_column=code", "model=majority", "seed=5"
    cli("-m", *settings, "protocol.split_file=folds.csv,short.csv", status=1)
    assert len({run["data"]["split_sha256"] for run in results(Path("runs")) if run["status"] == "ok"}) == 1
    assert not [
        file
        for file in Path("runs").rglob("*.*")
        if file.is_file() and re.search(rb"91827[23]\d{3}\W", re.sub(rb"\.\d+", b"", file.read_bytes()))
    ]


cells = st.text(st.sampled_from('ab |,;"\n\ré'), max_size=12) | st.sampled_from(["a|||b", '["x", "y"]', "[deleted]"])


@given(st.lists(st.tuples(st.integers(0, 7), cells), max_size=60), st.none() | st.integers(1, 5))
def test_a_stream_keeps_what_a_loop_over_the_rows_keeps(tmp_path_factory, rows, most):
    folder, rows = tmp_path_factory.mktemp("csv"), [*[(0, "some plain words")] * 4, *rows]
    expected = {}
    for author, cell in (row for row in rows if row[0] < 6):
        pieces = ["x", "y"] if cell.startswith('["x') else re.sub("\r\n?", "\n", cell).split("|||")
        expected.setdefault(TYPES[author], []).extend(filter(None, map(str.strip, pieces)))
    expected = [(code, posts[:most]) for code, posts in expected.items()]

    codes = [*TYPES[:6], "", "NA"]
    path = write_csv(folder / "a.csv", [("text", "type", "user"), *((cell, codes[n], f"u{n}") for n, cell in rows)])
    labels = write_csv(folder / "b.csv", [("user", "type"), *((f"u{n}", TYPES[n]) for n in range(6))])
    for settings in ({"labels_path": labels}, {}):
        whole = load(path, max_posts=most, **settings)
        with streamed():
            corpus = load(path, max_posts=most, **settings)
        assert rows_of(corpus) == rows_of(whole) == expected
        assert (corpus.notes, corpus.content_sha256) == (whole.notes, whole.content_sha256)


POST_WRITERS = {
    "bom.csv": lambda p: write_csv(p, POSTS, "utf-8-sig"),
    "utf16.tsv": lambda p: write_csv(p, POSTS, "utf-16", delimiter="\t"),
    "windows.csv": lambda p: write_csv(p, POSTS, "cp1252", delimiter=";"),
    "title.csv": lambda p: write_csv(
        p, [["My\nposts"], [], ["", ""], ("AUTHOR", " Body"), *POSTS[1:], [], [" "], ["", ""]]
    ),
    "a.csv.gz": lambda p: p.write_bytes(gzip.compress(write_csv(p, POSTS).read_bytes())),
}


@pytest.mark.parametrize("name", POST_WRITERS)
def test_a_stream_reads_a_file_however_it_was_saved(tmp_path, labels, name):
    POST_WRITERS[name](tmp_path / name)
    with streamed(), mock.patch("mbtibench.data.post_rows.read_table", side_effect=AssertionError):
        assert rows_of(load(tmp_path / name, labels_path=labels)) == JOINED


@pytest.mark.parametrize(
    ("delimiter", "late", "message"),
    [
        (",", b"007,one, two\n", "'007,one, two' has 3 cells"),
        (",", b"007,caf\xe9\n", "not UTF-8.*data.encoding"),
        (",", b'007,"open\n' + b"007,more\n" * 9000, "quoted cell is not closed"),
        (",", b'007,"open\n007,more\n', "quoted cell is not closed"),
        ("\t", b'007\t"open\nx\tlost\ny\t6 foot 2"\n', "stray quotation mark"),
    ],
    ids=["cells", "bytes", "open quote", "open at the end", "stray quote"],
)
def test_a_fault_late_in_a_stream_is_named(tmp_path, labels, delimiter, late, message):
    path = write_csv(tmp_path / "a.csv", [POSTS[0], *[("007", "a fine café")] * 2000], delimiter=delimiter)
    path.write_bytes(path.read_bytes() + late)
    with streamed(9000), pytest.raises(UserError, match=message):
        load(path, labels_path=labels)


def test_a_large_file_is_parsed_and_hashed_once_until_it_changes(tmp_path, labels, monkeypatch):
    monkeypatch.setattr(stamps, "LARGE_BYTES", 0)
    monkeypatch.setattr("mbtibench.core.files.SETTLE_SECONDS", -1)
    path = write_csv(tmp_path / "a.csv", POSTS)
    settings = DataSettings(path=str(path), labels_path=str(labels))
    with streamed():
        first, digest = sources.load(settings, Cache()), sources.data_digest(settings)
        with mock.patch.object(stream.csv, "open_csv", None), mock.patch.object(stamps, "path_digest", None):
            again = sources.load(settings, Cache())
            assert (rows_of(again), again.notes, sources.data_digest(settings)) == (JOINED, first.notes, digest)
        assert rows_of(load(path, labels_path=labels, max_posts=1))[0] == ("INFP", ["one"])
        write_csv(path, POSTS[:-1])
        assert len(sources.load(settings, Cache()).posts) == 2 and sources.data_digest(settings) != digest


def test_personachat_is_joined_as_pandas_joins_it(real_data):
    posts, people = real_data / "personachat_utterances.csv", real_data / "personachat_speakers.csv"
    corpus, frame = mbtibench.load(posts, labels_path=people), pd.read_csv(people, index_col=0, keep_default_na=False)
    assert corpus.scores.tolist() == frame.loc[corpus.user_ids].to_numpy().tolist()
    assert (len(corpus), len(corpus.posts)) == (233, 33_627)
