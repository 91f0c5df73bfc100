"""Scripts that put no space between words."""

import json
import random

import pytest

import mbtibench
from mbtibench.core.traits import TYPES
from tests.support import words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("100円で、Tシャツ", "100 円 円で で t シ シャ ャ ャツ ツ"),
        ("か\u3099み", "が がみ み"),
        ("กินข้าว", "กิ กิน น นข้ ข้ ข้า า าว ว"),
        ("오늘은 집에서", "오늘은 집에서"),
    ],
)
def test_a_run_becomes_its_letters_and_their_pairs(text, words):
    assert words_of([text]) == [words.split()]


@pytest.mark.parametrize("first", [0x4E00, 0x3041, 0x0E01])
def test_a_planted_word_is_found_and_a_model_keeps_its_way_of_splitting(tmp_path, first):
    rng, letters = random.Random(0), [chr(first + n) for n in range(40)]
    types = rng.choices(TYPES, k=80)
    marks = [letters[0] + letters[1] if code[0] == "I" else letters[1] + letters[0] for code in types]
    texts = [
        ["".join([*rng.choices(letters[2:], k=9), mark, *rng.choices(letters[2:], k=9)]) for _ in range(5)]
        for mark in marks
    ]
    result = mbtibench.run(mbtibench.from_texts(texts, types), model="logistic", output_dir=tmp_path)
    assert result.metrics["IE/accuracy"] > 0.9

    new = [letters[5] + mark + letters[6] for mark in marks[:3]]
    assert {answer["author"] for answer in mbtibench.predict(result.folder, new)} == {"new"}
    layout = result.folder / "model/model.json"
    layout.write_text(
        json.dumps({key: value for key, value in json.loads(layout.read_text()).items() if key != "words_version"})
    )
    assert {answer["author"] for answer in mbtibench.predict(result.folder, new)} == {"no known words"}
