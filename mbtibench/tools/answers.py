"""Reads the decisions and probabilities in a file of predictions that were made elsewhere."""

import math
import re

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import MISSING, TYPE_CODE, TYPE_LETTERS, TYPES, Trait
from mbtibench.data import labels, scores
from mbtibench.data.files import Table, column_key
from mbtibench.models.llm.reading import stated_type

PREDICTION_COLUMNS = ("prediction", "predicted", "predicted_type", "pred", *labels.TYPE_COLUMNS)
BOOKKEEPING = ("id", "fold", "person", "fingerprint", "posts")
ANSWER_KEY_AGREEMENT = 0.98  # a copy of the labels may have a few mistyped
_NUMBER = re.compile(r"\d*[.,]\d+|\d+")
_PROBABILITY_WORD = re.compile(
    r"prob(?!lem)|likelihood|chance|confidence|softmax|logit|^pr?(?:[\W_]|$)|[\W_]p(?:[\W_]|$)"
)


def read_decisions(table: Table, corpus: Corpus, truth: np.ndarray, named: str | None) -> np.ndarray:
    """(rows, traits), MISSING for a refusal. `named` is the column of types, or one per trait with commas between."""
    columns = _named_columns(table, corpus, named) if named else _usual_columns(table, corpus)
    if len(columns) == len(corpus.traits):
        pairs = zip(columns, corpus.traits, strict=True)
        decisions = np.stack([_poles(table, column, trait) for column, trait in pairs], axis=1)
    else:
        decisions = _types(table, columns[0])
    agreement = float(np.mean((decisions == truth)[decisions != MISSING]))
    if not named and agreement >= ANSWER_KEY_AGREEMENT:
        others = [column for column in table.columns if column not in (*columns, *BOOKKEEPING)]
        if guesses := [column for column in others if _holds_guesses(table, column, corpus, truth, agreement)]:
            raise UserError(
                f"{table.file_name}: {columns} equals the true labels, and {guesses} also holds answers. Which is the "
                "prediction? Name it with --column; separate a column per trait by commas"
            )
    return decisions


def read_scores(table: Table, corpus: Corpus, truth: np.ndarray, named: str | None) -> np.ndarray:
    """(rows, traits), NaN for a refusal. `named` is a column per trait, with commas between."""
    if named:
        columns = [labels.named_column(table, name.strip(), "--column") for name in named.split(",")]
    else:
        columns = [_first(table, f"{trait.name}/predicted", trait.name) for trait in corpus.traits]
    if not all(columns) or len(columns) != len(corpus.traits):
        names = ", ".join(trait.name for trait in corpus.traits)
        raise UserError(f"{table.file_name} needs a column of numbers for each of {names}; --column names them")
    found = np.stack([_numbers(table, column) for column in columns], axis=1)
    is_copied = np.isclose(found, truth)[~np.isnan(truth)]
    if not named and is_copied.mean() >= ANSWER_KEY_AGREEMENT:
        raise UserError(f"{table.file_name}: {columns} equals the true scores; name the predictions with --column")
    return found


def read_probabilities(table: Table, corpus: Corpus, is_refused: np.ndarray) -> np.ndarray:
    """(rows, traits): the probability of the second pole, or NaN. A refusal needs none."""
    probabilities, used = np.full((len(table.row_numbers), len(corpus.traits)), np.nan), list[str]()
    for index, trait in enumerate(corpus.traits):
        columns = {name: label for name, label in _probability_names(trait, corpus).items() if name in table.columns}
        rows = np.flatnonzero(~is_refused[:, index])
        answered = table.only(rows.tolist())
        read = [np.abs(1 - label - labels.read_numbers(answered, name, 1)) for name, label in columns.items()]
        for chances in read:
            for row in np.flatnonzero(np.abs(chances - read[0]) > 0.02).tolist():
                raise answered.error(row, f"the probabilities in {list(columns)} contradict each other")
            probabilities[rows, index] = chances
        used += columns
    if unused := [name for name in table.columns if name not in used and _looks_like_probability(table, name, corpus)]:
        expected = ", ".join(list(_probability_names(trait, corpus))[-1] for trait in corpus.traits)
        raise UserError(
            f"{table.file_name}: column {unused[0]!r} looks like a probability, but names no pole in the form that is "
            f"read; rename it like {expected}, or remove it"
        )
    return probabilities


def _types(table: Table, column: str) -> np.ndarray:
    found = labels.types_among([stated_type(cell) or cell for cell in table.texts(column)])
    # A column without one answer is the wrong column, and the strict reader says why.
    return found if (found != MISSING).any() else labels.read_types(table, column)


def _poles(table: Table, column: str, trait: Trait) -> np.ndarray:
    spellings = labels.pole_spellings(trait)
    found = np.array([spellings.get(cell.lower(), MISSING) for cell in table.texts(column)], dtype=np.int8)
    return found if (found != MISSING).any() else labels.read_poles(table, column, trait)


def _numbers(table: Table, column: str) -> np.ndarray:
    cells = ["" if math.isnan(scores.number(cell)) else cell for cell in table.texts(column)]
    if not any(cells):
        raise UserError(f"{table.file_name}: column {column!r} holds no number for any test author")
    return scores.read_scores(table.with_column(column, cells), column)


def _named_columns(table: Table, corpus: Corpus, named: str) -> list[str]:
    names = [named] if column_key(named) in table.columns else named.split(",")
    if len(names) != len(corpus.traits) and not (corpus.has_types and len(names) == 1):
        raise UserError(f"--column must name {_expected(corpus)}")
    return [labels.named_column(table, name, "--column") for name in names]


def _usual_columns(table: Table, corpus: Corpus) -> list[str]:
    by_trait = [_first(table, f"{trait.name}/predicted", trait.name) for trait in corpus.traits]
    if all(by_trait):
        return by_trait
    if corpus.has_types and (column := _first(table, *PREDICTION_COLUMNS)):
        return [column]
    if corpus.has_types and (columns := labels.axis_columns(table.columns)):
        return columns
    raise UserError(f"{table.file_name} needs {_expected(corpus)}; --column names them if they are called otherwise")


def _expected(corpus: Corpus) -> str:
    per_trait = f"a column for each of {', '.join(trait.name for trait in corpus.traits)}"
    return f"a column of types, such as prediction, or {per_trait}" if corpus.has_types else per_trait


def _first(table: Table, *names: str) -> str:
    return next((key for key in map(column_key, names) if key in table.columns), "")


def _holds_guesses(table: Table, column: str, corpus: Corpus, truth: np.ndarray, chosen_agreement: float) -> bool:
    """Whether a column holds types or poles that fit the labels less well than the chosen columns do."""
    cells = [cell.lower() for cell in table.texts(column)]
    codes = {row: found[0].upper() for row, cell in enumerate(cells) if (found := TYPE_CODE.search(cell))}
    if corpus.has_types and len(codes) > len(cells) / 10:  # a language model may answer in words, or refuse
        guesses = TYPE_LETTERS[[TYPES.index(code) for code in codes.values()]]
        return bool(np.mean(guesses == truth[list(codes)]) < chosen_agreement)
    agreements = []
    for trait, true_labels in zip(corpus.traits, truth.T, strict=True):
        answers = np.array([labels.pole_spellings(trait).get(cell, -1) for cell in cells])
        if np.mean(answers >= 0) > 0.5:
            agreements.append(np.mean(answers == true_labels))
    return bool(agreements) and max(agreements) < chosen_agreement


def _probability_names(trait: Trait, corpus: Corpus) -> dict[str, int]:
    """The columns that may hold the probability of a pole, each with that pole's label."""
    prefixes = [f"{trait.name}/p_", "p_"] if corpus.has_types else [f"{trait.name}/p_"]
    return {column_key(prefix + pole): label for prefix in prefixes for label, pole in enumerate(trait.poles)}


def _looks_like_probability(table: Table, column: str, corpus: Corpus) -> bool:
    found = [match[0] for cell in table.texts(column) if (match := _NUMBER.search(cell))]
    if len(found) <= len(table.row_numbers) / 10:
        return False
    if _PROBABILITY_WORD.search(column):
        return True
    numbers = np.array([float(number.replace(",", ".")) for number in found])
    targets = [name.lower() for trait in corpus.traits for name in (trait.name, *trait.poles)]
    words = {*re.split(r"[\W_]+", column), column.removeprefix("p")}
    names_a_target = words & {"score", "conf", *targets, *map(str.lower, TYPES)} or re.search("vers|vert", column)
    return bool(names_a_target) and bool(((numbers > 0) & (numbers < 1)).any() and numbers.max() <= 1)
