"""Counts of word categories, from a LIWC-format dictionary or from Empath."""

import importlib.util
import re
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array
from mbtibench.backend.devices import Placement
from mbtibench.core.arrays import string_array
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.core.tokens import Tokens, occurrences
from mbtibench.data.files import existing_file, read_table, read_text
from mbtibench.features.bag import Bag
from mbtibench.features.base import Respell
from mbtibench.features.terms import TermCounts
from mbtibench.text.clean import WORDS_VERSION, split_words
from mbtibench.text.unspaced import longest_words

Entries = dict[str, set[str]]  # a word, or a stem ending in *, and its categories
_TERM_COLUMN = "dicterm"
_IS_IN_CATEGORY = {"x": True, "1": True, "1.0": True, "": False, "0": False, "0.0": False}


@dataclass
class Lexicon(Bag):
    path: str | None

    reads_words: ClassVar[bool] = False

    def count(self, tokens: Tokens) -> TermCounts:
        key = digest(tokens.masked_key, tokens.words_version, self.sources())
        return tokens.cache.in_memory("lexicon", key, lambda: self._count(tokens))

    def label(self) -> str:
        return Path(self.path).name if self.path else "Empath"

    def respelled(self, respell: Respell) -> Self:
        return self  # categories are the dictionary's, not the authors'

    def sources(self) -> dict[str, str]:
        return {"lexicon": path_digest(self._file())}

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        self.dictionary_sha256_ = np.array(self.sources()["lexicon"])
        return super().fit_transform(tokens, rows, placement)

    def load(self, folder: Path) -> None:
        """The dictionary may be licensed, so a run does not copy it; it must still be the same."""
        super().load(folder)
        if self.dictionary_sha256_ != self.sources()["lexicon"]:
            raise UserError(f"the lexicon {self.label()} has changed since this model was fitted; fit it again")

    def _file(self) -> Path:
        return existing_file(self.path) if self.path else _empath_file()

    def _count(self, tokens: Tokens) -> TermCounts:
        path, version = self._file(), tokens.words_version
        if not self.path:
            entries = read_empath(path)
        else:
            entries = read_dicx(path) if path.suffix.lower() == ".dicx" else read_liwc(path, version)
        cut = longest_words([entry.removesuffix("*") for entry in entries])
        # Dictionaries list whole words, stop words among them, so the run's stemming does not apply.
        words = split_words(tokens.chunks, lowercase=True, stem=False, stop_words=False, version=version, cut=cut)
        categories, membership = categorise(words.chunks.to_pylist(), entries)
        per_chunk = occurrences(words.ids, words.offsets, len(words.chunks)) @ membership
        return TermCounts(string_array(categories), tokens.per_author(per_chunk))


def categorise(sorted_words: list[str], entries: Entries) -> tuple[list[str], sparse.csr_matrix]:
    """The categories, and a (words, categories) matrix. A word takes its own entry, or else its longest stem's."""
    categories = sorted(set().union(*entries.values()))
    column = {category: index for index, category in enumerate(categories)}
    chosen: dict[int, set[str]] = {}
    for entry in sorted(entries, key=lambda entry: (not entry.endswith("*"), len(entry))):
        stem = entry.removesuffix("*")
        end = bisect_left(sorted_words, stem + ("\U0010ffff" if entry != stem else "\0"))
        chosen |= dict.fromkeys(range(bisect_left(sorted_words, stem), end), entries[entry])
    pairs = np.array([(row, column[name]) for row, names in chosen.items() for name in names], int).reshape(-1, 2)
    shape = (len(sorted_words), len(categories))
    return categories, sparse.csr_matrix((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape=shape)


def read_liwc(path: Path, words_version: int = WORDS_VERSION) -> Entries:
    """Numbered categories between two `%` lines, then a word and its numbers on each line."""
    names: dict[str, str] = {}
    entries: Entries = {}
    marks = 0
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() == "%":
            marks += 1
        elif marks == 1 and len(fields := line.split()) > 1:
            names[fields[0].lstrip("0")] = _category(" ".join(fields[1:])) if words_version > 1 else fields[1]
        # Phrases and entries with conditions, such as `like (02 134)125/464`, depend on context and are left out.
        elif marks > 1 and (match := re.fullmatch(r"\s*(\S+)((?:\s+\d+)+)\s*", line)):
            codes = [code.lstrip("0") for code in match[2].split()]
            if unknown := [code for code in codes if code not in names]:
                raise UserError(f"{path.name}, line {number}: category {unknown[0]} is not in the header")
            entries.setdefault(_entry(match[1]), set()).update(names[code] for code in codes)
    if not entries:
        raise UserError(f"{path.name} is not a LIWC dictionary: expected categories between two % lines, then words")
    return entries


def read_dicx(path: Path) -> Entries:
    """LIWC-22's format: a CSV with a term in each row, and X or 1 in the column of each of its categories."""
    table = read_table(path, lambda cells: _TERM_COLUMN in cells and len(cells) > 1, "DicTerm and the categories")
    terms, entries = table.texts(_TERM_COLUMN), Entries()
    for column in (column for column in table.columns if column != _TERM_COLUMN):
        category = _category(table.spellings[column])
        for row, (term, mark) in enumerate(zip(terms, table.texts(column), strict=True)):
            if mark.lower() not in _IS_IN_CATEGORY:
                raise table.error(row, f"{mark[:40]!r} in column {column!r} must be X, 1 or empty")
            if _IS_IN_CATEGORY[mark.lower()] and len(term.split()) == 1:  # phrases are left out here too
                entries.setdefault(_entry(term), set()).add(category)
    if not entries:
        raise UserError(f"{path.name} puts no single word in any category; mark each with X or 1")
    return entries


def _entry(term: str) -> str:
    return term.lower().replace("\u2019", "'")


def _category(heading: str) -> str:
    """LIWC explains a name in brackets, as in `ppron (Personal Pronouns)`."""
    return re.sub(r" \(.*\)$", "", " ".join(heading.split()))


def read_empath(path: Path) -> Entries:
    entries: Entries = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        category, *words = line.strip().split("\t")
        for word in words:
            entries.setdefault(word, set()).add(category)
    return entries


def _empath_file() -> Path:
    spec = importlib.util.find_spec("empath")  # not imported: only its data file is needed
    if spec is None or spec.origin is None:
        raise UserError("the default lexicon needs `pip install empath`; or set features.path to a LIWC dictionary")
    return Path(spec.origin).parent / "data" / "categories.tsv"
