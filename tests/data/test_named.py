"""The standard corpora, on synthetic files in their layouts, and corpora that a user describes."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mbtibench
from benchmarks import pandora_files
from mbtibench import UserError
from mbtibench.core.cache import Cache
from mbtibench.data import pandora, stream
from mbtibench.runner.folds import make_split
from mbtibench.runner.plan import plan, spec_of
from mbtibench.spec import compose
from mbtibench.spec.schema import NAMED_CORPORA
from tests.support import results, rows_of, words_of, write_corpus, write_csv

PROFILE = ("type", "author", "mbti", *pandora.POLE_COLUMNS, *pandora.BIG_FIVE)


def write_pandora(folder, profiles, comments):
    write_csv(
        folder / "author_profiles.csv", [PROFILE, *((("x", *row) + ("",) * 10)[: len(PROFILE)] for row in profiles)]
    )
    write_csv(
        folder / "all_comments_since_2015.csv", [("lang", "body", "author"), *(("en", b, a) for a, b in comments)]
    )
    return folder


def test_pandora_has_types_single_axes_and_scores(tmp_path):
    profiles = [("a", "infp"), ("b", "exxj", 0.0, "", "", 0.0), ("c", "", "", "", "", "", 1, 2.5, 99, 0, ""), ("d",)]
    comments = [("c", "a|||table"), ("d", "no label"), ("b", "two\nlines"), ("a", "hi"), ("e", "no profile")]
    corpus = mbtibench.load(write_pandora(tmp_path, profiles, comments), name="pandora")
    assert (corpus.name, corpus.user_ids) == ("pandora", ["c", "b", "a"])
    assert corpus.posts.to_pylist() == ["a|||table", "two\nlines", "hi"]
    assert corpus.labels.tolist() == [[-1] * 4, [1, -1, -1, 0], [0, 0, 1, 1]]
    np.testing.assert_array_equal(corpus.scores[0], [1, 2.5, 99, 0, np.nan])
    assert [trait.name for trait in corpus.score_traits] == pandora.BIG_FIVE


def test_pandoras_placeholders_leave_no_trace(tmp_path):
    text = "as an TYPE_MENTION's friend (COGFUNC_MENTION/cogfunc_mention) of TYPE_MENTIONs I mention a type"
    corpus = mbtibench.load(
        write_pandora(tmp_path, [("a", "infp")], [("a", "TYPE_MENTION"), ("a", text)]), name="pandora"
    )
    assert [post.split() for post in corpus.posts.to_pylist()] == words_of(
        ["as an friend of I mention a type"], lowercase=False
    )


def test_ddgcns_comments_and_split_are_those_of_its_description(tmp_path, monkeypatch):
    monkeypatch.setattr(pandora, "DDGCN_LAST_COMMENTS", 12)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 2000)
    rng = random.Random(1)
    profiles = [(f"u{n}", "intj") if n % 6 else (f"u{n}", "inxp", 1.0, 1.0) for n in range(38)]
    words = ["so", "INTP", "http://a.org", "", "x\ny"]
    comments = [
        (f"u{rng.randrange(40)}", " ".join([str(n), *rng.choices(words, k=rng.randrange(9))])) for n in range(1200)
    ]
    chosen = {}
    for author, body in (row for row in comments if (row[0], "intj") in profiles):
        is_long = len(re.sub(r"http\S+|INTP", "", body).split(" ")) > 5
        chosen.setdefault(author, []).extend([body.strip()] if is_long else [])
    shuffled = list(chosen)
    random.Random(0).shuffle(shuffled)

    settings = {"name": "pandora", "comments": "ddgcn", "split": "ddgcn", "max_posts": 5}
    corpus = mbtibench.load(write_pandora(tmp_path, profiles, comments), **settings)
    assert [posts for _, posts in rows_of(corpus)] == [own[-12:][:5] for own in chosen.values()]

    def parts(corpus, **protocol):
        [fold] = make_split(corpus, spec_of(protocol=protocol).protocol, Cache()).folds
        return [{corpus.user_ids[row] for row in rows} for rows in (fold.train, fold.validation, fold.test)]

    train, validation, test = set(shuffled[:18]), set(shuffled[18:24]), set(shuffled[24:])  # of 31
    assert parts(corpus, name="train_val_test") == [train, validation, test]
    assert parts(corpus.subset(np.arange(31)[::-1]), name="holdout") == [train | validation, set(), test]
    with pytest.raises(UserError, match=r"data.split is one split"):
        parts(corpus, name="kfold")


def test_generated_pandora_files_run_and_read_as_with_pandas(tmp_path, monkeypatch):
    from benchmarks import read_once

    monkeypatch.setattr(pandora_files, "ROWS_AT_ONCE", 3000)
    pandora_files.write(tmp_path, 500_000, seed=0)
    assert list(read_once.ours(tmp_path, 20)) == list(read_once.pandas(tmp_path, 20))
    result = mbtibench.run(data={"name": "pandora", "path": tmp_path, "split": "ddgcn"}, model="majority")
    assert result.config["data"]["name"] == result.data["name"] == "pandora"


def write_pan15(folder, people):
    folder.mkdir()
    for name, _, tweets in people:
        documents = "".join(f"\t<document><![CDATA[{tweet}\t\t]]></document>\n" for tweet in tweets)
        (folder / f"{name}.xml").write_text(f'<author id="{name}" lang="it">\n{documents}</author>', "utf-8")
    lines = [":::".join([name, "F", "XX-XX", *map(str, scores)]) for name, scores, _ in people[::-1]]
    (folder / "truth.txt").write_text("\r\n".join([*lines, ""]))
    return folder


def test_pan15_is_tested_on_its_second_folder(tmp_path):
    people = [(f"id-{n}", [n / 10, -0.5, 0.0, 0.1, 0.5], [f"<b> & più {n}", "two\nlines"]) for n in range(5)]
    train, test = write_pan15(tmp_path / "train", people[:3]), write_pan15(tmp_path / "test", people[3:])
    corpus = mbtibench.load(train, name="pan15", test_path=test)
    assert [trait.name for trait in corpus.score_traits] == [
        "extroverted",
        "stable",
        "agreeable",
        "conscientious",
        "open",
    ]
    assert corpus.scores.tolist() == [scores for _, scores, _ in people]
    assert corpus.posts.to_pylist() == [tweet for _, _, tweets in people for tweet in tweets]
    assert (corpus.first_test_author, corpus.user_ids[3]) == (3, "id-3")
    for name, content, message in [
        ("truth.txt", "id-3:::F", "row 1: expected"),
        ("id-3.xml", "<author>", "not valid XML"),
    ]:
        (test / name).write_text(content)
        with pytest.raises(UserError, match=message):
            mbtibench.load(test, name="pan15")


@pytest.mark.parametrize("first", ["#AUTHID", "AUTHID"])
def test_the_essays_are_read_from_their_folder(tmp_path, first):
    rows = [(f"1997_{n:06}.txt", f"It’s essay {n} – naïve", *"yn"[n % 2] * 5) for n in range(20)]
    write_csv(tmp_path / "essays.csv", [(first, "TEXT", "cEXT", "cNEU", "cAGR", "cCON", "cOPN"), *rows], "cp1252")
    corpus = mbtibench.load(tmp_path, name="essays")
    assert (corpus.user_ids[1], corpus.posts[1].as_py(), corpus.labels[:2, 4].tolist()) == (*rows[1][:2], [1, 0])
    result = mbtibench.run(data={"name": "essays", "path": tmp_path}, model="majority")
    assert result.predictions.folds.max() == 9


def test_mbtibench_is_the_plain_file_with_its_ids(real_data):
    path = real_data / "softlabels_286.jsonl"
    corpus = mbtibench.load(path, name="mbtibench")
    assert corpus.content_sha256 == mbtibench.load(path).content_sha256
    assert corpus.user_ids == pd.read_json(path, lines=True)["id"].astype(str).tolist()


@pytest.mark.parametrize("name", NAMED_CORPORA)
def test_the_error_says_where_to_get_the_files(tmp_path, name):
    for path in (None, tmp_path, tmp_path / "absent"):
        with pytest.raises(UserError, match=r"(TakeLab|webis|Workshop|Personality-NLP).*data.path"):
            mbtibench.run(data={"name": name, "path": path})


def test_a_corpus_picks_its_protocol_unless_the_user_does():
    def protocol(*overrides):
        found = plan([compose.from_overrides(overrides)])[0].protocol
        return found.name, found.folds

    assert protocol("data=pandora") == ("train_val_test", None)
    assert protocol("data=essays") == protocol("data=essays", "protocol.split_file=a.csv") == ("kfold", 10)
    assert protocol("protocol=holdout", "data=essays") == ("holdout", None)
    assert spec_of(data="essays", protocol="loo").protocol == spec_of(protocol="loo").protocol
    assert spec_of(data="essays", protocol={"folds": 3}).protocol.folds == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"data": {"max_posts": 3}},
        {"data": {"labels_path": "a.csv"}},
        {"data": {"path": "a.csv", "split": "ddgcn"}},
        {"data": {"name": "pan15", "id_column": "a"}},
        {"data": {"name": "pandora", "split": "ddgcn"}, "protocol": {"test_share": 0.1}},
    ],
)
def test_a_data_setting_without_effect_is_refused(settings):
    with pytest.raises(UserError, match="has no effect"):
        spec_of(**settings)


@pytest.mark.usefixtures("quick_cli")
def test_a_sweep_over_corpora_that_the_user_describes(cli, planted):
    write_corpus(Path("small.csv"), planted.subset(np.arange(100)))
    folder = Path("mine/data")
    folder.mkdir(parents=True)
    (folder / "forum.yaml").write_text("path: posts.csv\nmax_posts: 2\n")
    picks = "defaults:\n  - override /task: types\n  - override /protocol: kfold\n"
    (folder / "pilot.yaml").write_text(f"# @package _global_\n{picks}data:\n  path: small.csv\n")
    cli("--config-dir", "mine", "-m", "data=forum,pilot", "model=majority")
    found = {
        (run["data"]["name"], run["config"]["task"]["name"], run["data"]["authors"]) for run in results(Path("runs"))
    }
    assert found == {("forum", "axes", 240), ("pilot", "types", 100)}
    assert mbtibench.run(data="pilot", task="axes", model="majority").data["name"] == "pilot"
    cli("data=pilot", "experiment=leaderboard", "experiment.models=[majority]", "experiment.masks=[strict]")

    (folder / "plain.yaml").write_text(f"{picks}path: small.csv\n")
    assert "@package _global_" in cli("data=plain", status=2)
    (folder / "essays.yaml").write_text("path: posts.csv\n")
    assert "another name" in cli("data=essays", status=2)
