"""A file is read right, or refused with the cause."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbtibench
from mbtibench import UserError
from tests.support import rows_of, write_csv

SENTENCES = {
    "cp949": "오늘은 집에서 조용히 책을 읽었다. 내일은 친구들과 함께 산에 가기로 했다.",
    "gb18030": "今天我在家里安静地看书，明天打算和朋友们一起去爬山。",
    "big5": "今天我在家裡安靜地看書，明天打算和朋友們一起去爬山。",
    "cp932": "今日は家で静かに本を読みました。明日は友達と山に行く予定です。",
    "cp1251": "Сегодня я тихо читал дома книгу, а завтра пойду с друзьями в горы.",
    "koi8-r": "Сегодня я тихо читал дома книгу, а завтра пойду с друзьями в горы.",
    "euc_jp": "今日は家で静かに本を読みました。明日は友達と山に行く予定です。",
    "iso8859-2": "Dziś czytałem książkę w domu, a jutro pójdę z przyjaciółmi w góry, żeby odpocząć.",
    "cp1253": "Σήμερα διάβασα ήσυχα ένα βιβλίο στο σπίτι και αύριο θα πάω στο βουνό.",
    "cp1250": "Dziś czytałem książkę w domu, a jutro pójdę z przyjaciółmi w góry, żeby odpocząć.",
    "cp1254": "Bugün evde sessizce kitap okudum, yarın arkadaşlarımla dağa çıkacağım.",
    "cp1252": "Aujourd’hui j’ai lu à la maison, et demain je vais à la fête avec Zoë.",
}
PLAIN = [("INTJ", f"an ordinary line number {n}") for n in range(9000)]  # more than a detector reads


@pytest.mark.parametrize("encoding", SENTENCES)
@pytest.mark.parametrize("before", [[], PLAIN], ids=["first", "late"])
def test_national_code_pages(tmp_path, encoding, before):
    path = write_csv(tmp_path / "a.csv", [("type", "posts"), *before, *[("INFP", SENTENCES[encoding])] * 5], encoding)
    corpus = mbtibench.load(path)
    assert corpus.posts[-1].as_py() == SENTENCES[encoding] and "was read as" in corpus.notes[0]


def test_an_encoding_can_be_named(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("type", "posts"), ("INFP", "да и нет")], "koi8-r")
    assert rows_of(mbtibench.load(path, encoding="koi8-r")) == [("INFP", ["да и нет"])]
    for name in ("klingon", "base64"):
        with pytest.raises(UserError, match="no text encoding"):
            mbtibench.load(path, encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_a_bad_byte_is_an_error_with_its_row(tmp_path, encoding):
    rows = [
        ("type", "posts"),
        *[("INFP", f"{SENTENCES['cp949']}\nand a second line")] * 600,
        ("INFP", "here BAD it is"),
    ]
    path = write_csv(tmp_path / "a.csv", rows, encoding)
    path.write_bytes(path.read_bytes().replace(b"BAD", b"\xff"))
    with pytest.raises(UserError, match=r"row 602: some bytes are not .*data.encoding"):
        mbtibench.load(path)


def test_an_early_bad_byte_does_not_garble_the_rest(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"type,posts\nINFP,caf\xe9 au lait\nINTJ," + SENTENCES["cp1252"].encode())
    with pytest.raises(UserError, match="row 2: some bytes are not UTF-8"):
        mbtibench.load(tmp_path / "a.csv")


@pytest.mark.parametrize("cell", ["12", "1,204", "3.5", "1.2k", "2020-01-02", "t3_abc", "https://a.org/1"])
def test_a_count_or_an_id_under_a_usual_name_is_not_the_text(tmp_path, cell):
    path = write_csv(tmp_path / "a.csv", [("type", "tweets", "status"), *[("INFP", cell, "what I said today")] * 3])
    with pytest.raises(UserError, match=r"'tweets' holds numbers.*data.text_column.*status"):
        mbtibench.load(path)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("last", [3, 7])
@pytest.mark.parametrize("columns", [("type", "posts"), ("posts", "type"), ("id", "posts", "cEXT")])
def test_stray_quotation_marks_are_refused(tmp_path, delimiter, last, columns):
    rows = [{"id": str(n), "type": "INFP", "cEXT": "yn"[n % 2], "posts": f"post number {n}"} for n in range(9)]
    rows[3]["id"] = "" if "cEXT" in columns else rows[3]["id"]
    rows[2]["posts"], rows[last]["posts"] = '"she said', 'and that was all"'
    lines = [columns, *([row[name] for name in columns] for row in rows)]
    (tmp_path / "a.csv").write_text("\n".join(map(delimiter.join, lines)))
    with pytest.raises(UserError, match="row 4: a stray quotation mark"):
        mbtibench.load(tmp_path / "a.csv")


def test_quoted_posts_with_line_breaks_and_commas_are_ordinary(tmp_path):
    posts = ["hello\nwell, so\nyes, no", "my guess:\nINTJ, I think", "a, b\n\nc"]
    path = write_csv(tmp_path / "a.csv", [("type", "posts"), *(("INFP", post) for post in posts)])
    assert mbtibench.load(path).posts.to_pylist() == posts


@given(
    st.lists(
        st.text(st.sampled_from("ab '\"\\\n,][é😀"), min_size=1).filter(lambda post: post == post.strip()), min_size=1
    ),
    st.sampled_from(
        [
            str,
            json.dumps,
            lambda posts: str(np.array(posts)),
            lambda posts: repr(np.array(posts, object)),
            lambda posts: str(list(np.array(posts))),
        ]
    ),
)
def test_a_list_of_posts_is_read_however_it_was_printed(posts, printed):
    assert mbtibench.from_texts([printed(posts)]).posts.to_pylist() == posts


def test_brackets_in_a_post_and_a_shortened_list():
    assert mbtibench.from_texts(["['tis true] or [not]", "[...]"]).posts.to_pylist() == [
        "['tis true] or [not]",
        "[...]",
    ]
    with pytest.raises(UserError, match="in place of most"):
        mbtibench.from_texts([str(np.array(["a post"] * 2000))])


@pytest.mark.parametrize(
    ("columns", "traits"),
    [
        (("gender", "cEXT", "is_premium", "cNEU"), ["cext", "cneu"]),
        (("O", "C", "E", "A", "N", "student"), list("ocean")),
        (("a", "b", "c", "Sex"), list("abc")),
        (("openness_score", "verified"), []),
        (("Extraversion", "Stability", "Intellect", "open_to_contact"), ["extraversion", "stability", "intellect"]),
        (("gender",), None),
    ],
)
def test_which_binary_columns_are_traits(tmp_path, columns, traits):
    random = np.random.default_rng(0)
    rows = [
        [f"post {n}", *(random.random() if "score" in c else random.integers(2) for c in columns)] for n in range(40)
    ]
    path = write_csv(tmp_path / "a.csv", [("text", *columns), *rows])
    if traits is not None:
        assert [trait.name for trait in mbtibench.load(path).traits] == traits
    else:
        with pytest.raises(UserError, match=r"data.trait_columns"):
            mbtibench.load(path)
    assert len(mbtibench.load(path, trait_columns=[columns[-1]]).traits) == 1


def test_a_test_file_may_list_the_traits_in_another_order(tmp_path):
    train = write_csv(tmp_path / "a.csv", [("text", "cEXT", "cNEU"), ("one", "y", "n"), ("two", "n", "y")])
    test = write_csv(tmp_path / "b.csv", [("text", "cNEU", "cEXT"), ("three", "y", "n"), ("four", "n", "y")])
    assert mbtibench.load(train, test_path=test).labels.tolist() == [[1, 0], [0, 1], [0, 1], [1, 0]]


def test_soft_labels_for_some_axes_are_refused(tmp_path):
    with pytest.raises(UserError, match="soft_ie"):
        mbtibench.load(write_csv(tmp_path / "a.csv", [("type", "text", "soft_IE"), ("INFP", "hi", 0.2)]))


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_is_read_whatever_letters_it_holds(tmp_path, codec):
    posts = [f"post {number} it\u2019s {chr(0x100 + number)} \u2020\u0a85 😀" for number in range(600)]
    rows = "".join(f"{'INFP' if number % 2 else 'ESTJ'},{post}\r\n" for number, post in enumerate(posts))
    (tmp_path / "posts.csv").write_bytes(f"\ufefftype,posts\r\n{rows}".encode(codec))
    assert mbtibench.load(tmp_path / "posts.csv").posts.to_pylist() == posts
