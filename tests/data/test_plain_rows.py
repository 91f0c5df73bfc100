"""Reading on all cores gives what Python's own reader gives, or leaves the file to it."""

import random

import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.data import files, plain_rows

PLAIN_CELLS = ["word", "two words ", '" a, b;\tc "', '"say ""hi"""', 'a 5" nail', "é|ж", "NA", "007", "", '""']
ODD_CELLS = [" space first", '"a\nb"', '"a\rb"', '"open', '"a"b', ' "a"', "a,b;c\td", "\ufeffa", "\u00a0", "\n", "\0"]


def outcome(path, monkeypatch, block_bytes):
    monkeypatch.setattr(plain_rows, "BLOCK_BYTES", block_bytes)
    try:
        table = files.read_table(path, lambda cells: cells == ["one", "two"], "two columns")
    except UserError as error:
        return str(error), False
    columns = {name: list(cells) for name, cells in table.columns.items()}
    return (columns, table.row_numbers, table.spellings), isinstance(table.columns["one"], plain_rows.TextCells)


def test_any_file_is_read_as_python_reads_it(tmp_path, monkeypatch):
    draw, path, read_in_blocks = random.Random(0), tmp_path / "a.csv", 0
    for _ in range(400):
        rows = [["One", "two"], *(draw.choices(PLAIN_CELLS, k=2) for _ in range(5))]
        if draw.random() < 0.5:
            draw.choice(rows[1:])[draw.randrange(2)] = draw.choice(ODD_CELLS)
        if draw.random() < 0.3:
            rows.insert(draw.randrange(len(rows)), draw.choice([[], ["title"], ["title", ""]]))
        delimiter, line_end = draw.choice(",;\t"), draw.choice(["\n", "\r\n"])
        text = line_end.join(map(delimiter.join, rows)) + draw.choice(["", line_end])
        path.write_bytes(text.encode(draw.choice(["utf-8", "utf-8-sig"])))
        found, is_in_blocks = outcome(path, monkeypatch, block_bytes=draw.choice([1, 20]))
        assert found == outcome(path, monkeypatch, block_bytes=10**6)[0], text
        read_in_blocks += is_in_blocks
    assert read_in_blocks > 80


@pytest.mark.parametrize("last_type", ["ENFP", "ENXP"])
def test_posts_and_errors_of_a_file_in_blocks(tmp_path, monkeypatch, last_type):
    monkeypatch.setattr(plain_rows, "BLOCK_BYTES", 10)
    path = tmp_path / "a.csv"
    path.write_text(f"type,posts\nINTJ,a b ||| c\nINFP,\"['d', 'e f']\"\nISTP,\n{last_type},g|||\n")
    if last_type == "ENXP":
        with pytest.raises(UserError, match="row 5"):
            mbtibench.load(path)
    else:
        assert mbtibench.load(path).to_frame()["posts"].tolist() == [["a b", "c"], ["d", "e f"], [], ["g"]]
