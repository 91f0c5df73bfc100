"""One person never sits on both sides of a split, and a table says so when that cannot be known."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from mbtibench.core.cache import Cache
from mbtibench.core.traits import TYPES
from mbtibench.data.duplicates import duplicate_groups
from mbtibench.records import store
from mbtibench.report.sections import finding
from mbtibench.studies import write_report
from tests.support import rows_of, write_corpus, write_csv


def per_post(corpus, first=0, posts=slice(None)):
    """(name, type, post) rows."""
    return [[f"p{first + n}", code, post] for n, (code, own) in enumerate(rows_of(corpus)) for post in own[posts]]


def held_out(result):
    return np.flatnonzero(result.predictions.folds >= 0).tolist()


@pytest.mark.parametrize(("copies", "mistyped"), [(2, 0), (51, 0), (300, 0), (80, 5)])
def test_near_copies_are_one_person_however_many(planted, copies, mistyped):
    people = rows_of(planted)[:8]
    texts = [[*np.roll(posts, copy)[1:], f"copy {copy}"] for _, posts in people for copy in range(copies)]
    types = [code if copy >= mistyped else "ESFJ" for code, _ in people for copy in range(copies)]
    groups = duplicate_groups(mbtibench.from_texts([list(map(str, posts)) for posts in texts], types), Cache())
    assert groups.tolist() == np.repeat(np.arange(8) * copies, copies).tolist()


def test_a_long_prompt_that_everyone_repeats_joins_nobody(planted):
    prompt = " ".join(rows_of(planted)[0][1])
    types, texts = zip(*((code, [prompt, posts[1]]) for code, posts in rows_of(planted)[1:]), strict=True)
    assert len(set(duplicate_groups(mbtibench.from_texts(texts, types), Cache()))) == len(texts)


def test_duplicates_stay_together_and_count_once_also_when_stored(planted, tmp_path):
    types, posts = zip(*rows_of(planted)[:40] * 8, strict=True)
    result = mbtibench.run(mbtibench.from_texts(posts, types), model="tree", protocol="kfold", output_dir=tmp_path)
    np.testing.assert_array_equal(result.predictions.folds[:40], result.predictions.folds[40:80])
    low, high = mbtibench.rank([store.load(result.folder)])[0].entries[0].intervals["mean/macro_f1"]
    assert (low, high) == (result.metrics["mean/macro_f1_low"], result.metrics["mean/macro_f1_high"])
    assert high - low > 0.1  # 320 separate authors would give about 0.06


@given(st.integers(0, 10_000), st.integers(0, 25), st.integers(2, 6))
def test_an_unnamed_author_column_is_noticed_despite_mistyped_labels(planted, tmp_path_factory, seed, typos, posts):
    random, rows = np.random.default_rng(seed), per_post(planted.subset(np.arange(100)), posts=slice(posts))
    for row in random.integers(len(rows), size=typos):
        rows[row][1] = random.choice(TYPES)
    with pytest.raises(UserError, match="'handle' looks as if it names authors"):
        mbtibench.load(write_csv(tmp_path_factory.mktemp("csv") / "a.csv", [("handle", "type", "text"), *rows]))


@given(st.integers(0, 10_000), st.integers(20, 240))
def test_columns_that_restate_the_label_or_ignore_it_name_no_author(planted, tmp_path_factory, seed, size):
    random, header = np.random.default_rng(seed), ("type", "text", "label_id", "forum", "variant", "year", "age", "gap")
    rows = [
        [code, posts[0], TYPES.index(code), f"r/{code}", f"r/{code}{n % 3}", 2015 + n % 5, random.integers(18, 70), ""]
        for n, (code, posts) in enumerate(rows_of(planted)[:size])
    ]
    rows[3][0] = random.choice(TYPES)
    assert len(mbtibench.load(write_csv(tmp_path_factory.mktemp("csv") / "a.csv", [header, *rows]))) == size


def test_a_test_file_loses_the_authors_that_it_shares_and_keeps_its_ids(planted, tmp_path):
    train = write_corpus(tmp_path / "a.csv", planted.subset(np.arange(150)))
    test = write_corpus(tmp_path / "b.csv", planted.subset(np.arange(140, 240)))
    result = mbtibench.run(data={"path": train, "test_path": test}, model="linear")
    assert held_out(result) == list(range(160, 250))
    assert "without its 10 authors" in result.notes[0]
    assert mbtibench.rank([result])[0].title.startswith("a.csv, tested on b.csv")


@pytest.mark.parametrize(
    "columns", [("author", "user"), ("handle", "handle"), ("author", "handle"), ("handle", "user")]
)
def test_names_count_across_the_two_files(planted, tmp_path, columns):
    train = per_post(planted.subset(np.arange(60)), posts=slice(1))
    test = [[name.upper(), *rest] for name, *rest in per_post(planted.subset(np.arange(30, 90)), 30, slice(1, 2))]
    data = {
        "path": write_csv(tmp_path / "a.csv", [(columns[0], "type", "text"), *train]),
        "test_path": write_csv(tmp_path / "b.csv", [(columns[1], "type", "text"), *test]),
    }
    if "handle" in columns:
        with pytest.raises(UserError, match="'handle' looks as if"):
            mbtibench.run(data=data)
        data["author_column"] = "handle"
    assert held_out(mbtibench.run(data=data, model="majority")) == list(range(90, 120))
    with pytest.raises(UserError, match="'absent'"):
        mbtibench.run(data=data | {"author_column": "absent"})


def test_one_person_per_type_is_told_by_the_columns_name(tmp_path):
    rows = [(f"p{n}", code, f"post {post}") for n, code in enumerate(TYPES) for post in range(4)]
    with pytest.raises(UserError, match="'name' looks as if"):
        mbtibench.load(write_csv(tmp_path / "a.csv", [("name", "type", "text"), *rows]))


def test_rankings_that_overstate_say_so_and_come_last(planted, tmp_path):
    rows = [row[1:] for row in per_post(planted)]
    doubled = mbtibench.from_texts(*zip(*((posts, code) for code, posts in rows_of(planted) * 2), strict=True))
    settings = {"model": "majority", "output_dir": tmp_path / "others"}
    doubtful = [
        mbtibench.run(
            data={"path": write_csv(tmp_path / "a.csv", [("type", "text"), *rows])}, output_dir=tmp_path / "posts"
        ),
        mbtibench.run(planted, text={"mask": "none"}, **settings),
        mbtibench.run(doubled, protocol={"group_duplicates": False}, **settings),
    ]
    sound = mbtibench.run(planted.subset(np.arange(30)), **settings)
    first, *others = sorted(mbtibench.rank([*doubtful, sound]), key=finding.precedence)
    assert first.entries[0].runs == [sound] and "overstates" not in first.title
    assert len(others) == 3 and all("overstates" in board.title for board in others)

    write_report(tmp_path / "posts")
    exported = " ".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("posts/report/*.md"))
    assert "1,440 posts" in exported and not re.search("[Aa]uthors", exported)
