import re
import unicodedata
from itertools import groupby

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mbtibench
from mbtibench.core.traits import TYPES
from mbtibench.features import terms
from mbtibench.text import clean, mask, spellings, split
from tests.support import matrix_of, tokens_of, words_of

REMOVED = """
INFP infp Infp INFPs INFP's infp’s INFP-T INFPness anINFP ENFJ7 INFP-ish INxP xNTx IxxP IN*P I**P INTP/J E/INFP
IN(T/F)P I.N.F.P INT? NTJ SFJs ntj INF NT NTs nt SJ SF TJ Ni ni Fe Ti's NiFe nife FiNe SiTe Ni-Fe Ni/Te Ni-dom 4w5
4W5 4w5s 5w4w6 4w5sx sx/sp so/sx sp/so SX IEI SEE LIE EIIs (INFP)
ＩＮＦＰ ｉｎｆｐｓ 𝐄𝐍𝐓𝐉 𝓲𝓷𝓽𝓹 𝕀ℕ𝔽ℙ ⒾⓃⒻⓅ 🅸🅽🅵🅿 🇮🇳🇫🇵 ɪɴꜰᴘ ᴵᴺᵀᴶ I̶N̶F̶P̶ IN\u00adFP Ｎｉ ４ｗ５ ІNFР ΕΝΤΡ
인프피 잉프피 엔티제 잇팁 인팁은 엣프제들이 아이엔에프피 инфп ЭНТЖ アイエヌエフピー i人
""".split()
KEPT = """
it is in if IT IS so see lie fine site nine into info step tips sci-fi Sci-Fi wi-fi is?? its Niño isn't so-so FINE
Site ties sis sense finite 1st introvert sensor feeler esp
ｆｉｎｅ 𝐠𝐨𝐨𝐝 ⓘⓝⓕⓞ 인프라 디자인팁 에스프레소 엔진 информация инфа ΚΕΝΤΡΟ 今天，很好 e.g. 3.5/10 fine.It so.me and/or
""".split()
PHRASES = ["per se", "Per se.", "sci fi"]
awkward_text = st.text(st.sampled_from([*"abIN FPsé'’|.-/_1 \t\n\r\x00\x1c\x85\xa0\u2003\u200b日本ж😀"]), max_size=40)


def masked(text, **settings):
    return tokens_of([text], **settings).masked_posts()[0].as_py()


@pytest.mark.parametrize("form", REMOVED)
def test_strict_removes_a_form_and_leaves_no_trace_of_which(form):
    assert masked(f"she is {form}, honestly") == masked(f"she is ({form}) honestly") == "she is honestly"
    assert words_of([f"she is {form} honestly"]) == [["she", "is", "honestly"]]


@pytest.mark.parametrize(
    "form", [form for form in REMOVED if form not in ["FiNe", "SiTe", "IEI", "SEE", "LIE", "EIIs"]]
)
def test_strict_works_on_lower_cased_text(form):
    assert masked(f"she is {form.lower()} honestly") == "she is honestly"


@pytest.mark.parametrize("form", KEPT + PHRASES)
def test_strict_keeps_ordinary_words(form):
    assert masked(f"well {form} then") == f"well {form} then"


def test_a_phrase_does_not_reach_across_posts():
    assert words_of([["miles per", "Se is mine"]]) == [["miles", "per", "is", "mine"]]


def test_the_other_levels():
    assert masked("INFPs and xintjx use Ni", mask="published") == "s and xx use Ni"
    assert masked("INFPs use Ni", mask="none") == "INFPs use Ni"
    assert masked("an Introvert, or feelers then", mask_trait_words=True) == "an or then"


def test_links_and_handles_go_even_when_the_separator_touches_them():
    assert words_of(["'http://a.org/infp?y=1|||hello @sam www.b.org|||see:https://c.org|||bye"]) == [
        ["hello", "see", "bye"]
    ]


@pytest.mark.parametrize(
    "form", ["I N F P", "e s t j,", "Ｉ Ｎ Ｔ Ｐ", "E\u3000N\u3000F\u3000J", unicodedata.normalize("NFD", "인프피")]
)
def test_strict_removes_a_type_in_pieces(form):
    assert masked(f"she is {form} honestly") == "she is honestly"
    assert words_of([["I n", "f p"]]) == [["i", "n", "f", "p"]]


def test_every_styled_form_of_a_letter_is_read_as_that_letter():
    for character in map(chr, range(128, 0x20000)):
        if re.fullmatch("[A-Za-z0-9]", plain := unicodedata.normalize("NFKC", character)):
            assert spellings.unstyled(character)[0] == plain


ADDRESSES = """
@пример_77 @Ćerulean ＠sam @张三 @नमस्ते имя@пример.рф josé@mail.example 张三@例子.中国 example.org/members/sam
Example.COM sam.example.co.uk t.me/sam youtu.be/x1 пример.рф/я ftp://a.b/c /u/sam_1
a.tech/about a.lt/apie A.DE/abc сайт.укр/имя
""".split()


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize("level", ["strict", "none"])
def test_addresses_go_in_any_script_and_without_a_scheme(address, level):
    assert masked(f"see {address} today", mask=level) == "see today"


def test_an_address_ends_where_text_without_spaces_goes_on():
    assert words_of(["请联系sam@qq.com谢谢 @sam你好 @张三：再见"]) == words_of(["请联系 谢谢 你好 再见"])
    assert words_of(["见a.com/b谢谢大家 今天@王小明一起去公园玩了很开心"]) == words_of(
        ["见 谢谢大家 今天 一起去公园玩了很开心"]
    )


def test_other_scripts_survive():
    assert words_of(["Привет, мир! नमस्ते 我INFP型 Café"]) == [["привет", "мир", "नमस्ते", "我", "型", "café"]]


def test_accents_spaces_and_apostrophes_may_be_saved_either_way():
    assert words_of(["cafe\u0301\u00a0isn\u2019t"]) == words_of(["caf\u00e9 isn't"])


def test_case_stop_words_and_stems():
    from nltk.stem import PorterStemmer

    text = "The generous ponies were running relational conditionally"
    stemmer = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM)
    assert words_of([text], lowercase=False) == [text.split()]
    assert words_of([text], stem=True) == [[stemmer.stem(word) for word in text.split()]]
    assert words_of(["I don't think the cat is here"], remove_stop_words=True) == [["think", "cat"]]


@given(st.lists(awkward_text, min_size=1, max_size=4))
def test_words_equal_a_character_by_character_reference(texts):
    def reference(text):
        words = []
        for kind, run in groupby(text.lower().replace("’", "'"), kind_of):
            letters = "".join(run)
            if kind == "han":
                words += [letters[i : i + n] for i in range(len(letters)) for n in (1, 2) if i + n <= len(letters)]
            elif kind == "word" and letters.strip("'"):
                words.append(letters.strip("'"))
        return words

    def kind_of(character):
        if unicodedata.name(character, "").startswith("CJK UNIFIED"):
            return "han"
        return "word" if character == "'" or unicodedata.category(character)[0] in "LMN" else None

    assert words_of(texts, mask="none") == [reference(text) for text in texts]


@given(st.lists(awkward_text, min_size=1, max_size=4))
@example(["’\x85sF", "per\n se", "per  se", "sci\tfi"])
def test_the_cudf_splitter_on_pandas_gives_the_same_words_as_arrow(posts):
    def words(text):
        text = clean.mask_chunks(text, "strict", False)
        chunks = text.chunks.take(pa.array(text.ids)).to_pylist()
        return [" ".join(chunks[a:b]).split() for a, b in zip(text.offsets, text.offsets[1:], strict=False)]

    array = pa.array(posts, pa.large_string())
    assert words(split.split_with_frames(array, pd)) == words(split.split_with_arrow(array))


@given(st.lists(st.sampled_from([*REMOVED, *KEPT, *"/-(),'s", "cat"]), max_size=5).map("".join))
def test_no_type_code_survives_and_the_prefilter_misses_nothing(chunk):
    left = mask.mask(chunk, "strict")
    assert not re.search("|".join(TYPES), left, re.IGNORECASE)
    assert left == chunk or re.search(mask.suspect_pattern("strict", False), chunk)


def test_shards_change_nothing(planted, monkeypatch):
    whole = words_of(planted)
    monkeypatch.setattr(split, "SHARD_BYTES", 5000)
    monkeypatch.setattr(split, "STRINGS_PER_GROUP", 100)
    assert words_of(planted) == whole


def test_blocks_of_authors_change_no_count(planted, monkeypatch):
    def counts():
        return [count(tokens_of(planted)).counts for count in (terms.words, terms.bigrams, terms.characters)]

    whole = counts()
    monkeypatch.setattr("mbtibench.core.tokens.CHUNKS_AT_ONCE", (1000, 1000))
    assert not any((ours != expected).nnz for ours, expected in zip(counts(), whole, strict=True))


def test_blocks_of_rows_change_no_weight(planted, monkeypatch):
    whole = matrix_of(planted)
    monkeypatch.setattr("mbtibench.features.bag.run_count", lambda *_: 25)
    assert not (matrix_of(planted) != whole).nnz


def test_a_huge_chunk_is_masked_whole():
    assert masked("a" * 200_000 + "INFP " + "Ni/" * 20_000 + " x" + "(E)" * 20_000).split()[0].startswith("x")


def test_real_posts_keep_no_type_code(real_data):
    tokens = tokens_of(mbtibench.load(real_data / "kaggle_1586.csv"))
    assert not re.search("|".join(TYPES), " ".join(tokens.chunks.to_pylist()), re.IGNORECASE)
