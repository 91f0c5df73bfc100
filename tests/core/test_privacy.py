"""Stored errors quote nothing of the user's."""

from pathlib import Path

import pytest

from mbtibench.core.privacy import storable_reason
from tests.support import write_csv

RUNS, SECRET = Path("runs"), "zzsecret"


def holding(folder, text=SECRET):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "rows",
    [
        [("type", "posts"), ("INFP", "hi"), (f'it\'s "{SECRET}" here', "INFP")],
        [("INFP", f"{SECRET} in a file without a header")],
        [("text", f"{SECRET} as a column"), ("hi", "ho")],
    ],
)
def test_an_error_quotes_a_cell_on_screen_alone(cli, rows):
    write_csv(Path("bad.csv"), rows)
    Path(RUNS, "report").mkdir(parents=True)
    Path(RUNS, "report/notes.txt").write_text("for my eyes")
    assert SECRET in cli("-m", "data.path=bad.csv,posts.csv", "model=majority", status=1)
    assert "bad.csv" in cli("report")
    assert not holding(RUNS) and len(holding(RUNS, "for my eyes")) == 1


def test_another_librarys_error_keeps_only_its_own_words():
    def fail(word):
        raise ValueError(f"cannot encode {word} in row {7}")

    for call, expected in ((fail, "ValueError: cannot encode […] in row 7"), (float, "ValueError: […]")):
        with pytest.raises(ValueError) as raised:
            call(f"{SECRET} {SECRET.encode().hex()} {10**9 + len(SECRET) * 111}")
        assert storable_reason(raised.value) == expected
