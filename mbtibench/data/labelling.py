"""Decides which columns of a table are its labels and scores, and gives them to its rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.privacy import without_quotations
from mbtibench.core.traits import AXES, LOW_HIGH, MISSING, Trait
from mbtibench.data import labels, scores, trait_names
from mbtibench.data.files import Table, is_missing
from mbtibench.data.labels import TYPE_COLUMNS, Labels
from mbtibench.spec.schema import DataSettings

MAX_TRAITS = 64


def with_labels(rows: Corpus, table: Table, settings: DataSettings, taken: Collection[str | None]) -> Corpus:
    """The table's rows with their labels and scores. `taken` are the columns that hold something else."""
    if settings.trait_columns:
        rows = _with_named_traits(rows, table, settings.trait_columns)
    else:
        rows = _with_found_traits(rows, table, settings.type_column, taken)
    if rows.score_traits and (rows.labels[-1] == MISSING).all():
        scores.refuse_summary_row(table)
    return rows


def _with_named_traits(rows: Corpus, table: Table, names: Collection[str]) -> Corpus:
    named = [labels.named_column(table, name, "data.trait_columns") for name in names]
    _refuse_too_many(table, named)
    scored = [name for name in named if _holds_scores(table.texts(name), fewest_values=3)]
    binary = labels.read_traits(table, [name for name in named if name not in scored])
    return with_scores(_with_binary(rows, table, binary), table, scored)


def _with_found_traits(rows: Corpus, table: Table, type_column: str | None, taken: Collection[str | None]) -> Corpus:
    free = [name for name in table.columns if name not in taken]
    scored = [name for name in trait_names.score_columns(free) if _holds_scores(table.texts(name), fewest_values=1)]
    clear = trait_names.clear_columns(scored)
    scored = [name for name in scored if name in clear or not scores.look_like_ids(table.texts(name))]
    rows = _with_binary(rows, table, _find_labels(table, type_column, free, scored))
    try:
        if doubtful := trait_names.of_one_trait(scored):
            raise UserError(
                f"{table.file_name}: the columns {doubtful[:20]} all seem to measure one trait; "
                "name those to predict in data.trait_columns"
            )
        rows = with_scores(rows, table, scored)
    except UserError as error:
        if not rows.traits:
            raise
        # They may be no concern of someone who came for the labels.
        rows = rows.noting(f"not read as scores: {', '.join(scored[:20])} ({without_quotations(str(error))})")
    return rows if rows.has_types else rows.noting(_describe_choice(table, rows, free))


def may_hold_labels(table: Table, settings: DataSettings) -> list[str]:
    """Judging by a file's first rows, the columns that `with_labels` may read."""
    named = [labels.named_column(table, name, "data.trait_columns") for name in settings.trait_columns or ()]
    named += [labels.named_column(table, settings.type_column, "data.type_column")] if settings.type_column else []
    by_name = {*named, *TYPE_COLUMNS, *trait_names.trait_columns(table.columns), *labels.of_axes(table.columns)}
    return [
        name
        for name in table.columns
        if name in by_name or labels.holds_types(table, name) or labels.is_yes_or_no(table.texts(name))
    ]


def has_a_label(corpus: Corpus) -> np.ndarray:
    """(authors,): who has a label or a score of any trait."""
    has_score = False if corpus.scores is None else ~np.isnan(corpus.scores).all(axis=1)
    return (corpus.labels != MISSING).any(axis=1) | has_score


def only_labelled(corpus: Corpus) -> Corpus:
    """Without those who have no label of any kind."""
    is_kept = has_a_label(corpus)
    if not is_kept.any():
        raise UserError(f"{corpus.name}: every label is empty or unknown")
    if corpus.clarity is not None:
        corpus = replace(corpus, clarity=np.nan_to_num(corpus.clarity))  # of a missing label
    if is_kept.all():
        return corpus
    return corpus.subset(np.flatnonzero(is_kept)).noting(f"{corpus.unit} with no label, left out: {(~is_kept).sum()}")


def _find_labels(table: Table, type_column: str | None, free: list[str], scored: list[str]) -> Labels:
    if type_column:
        return _read_types(table, [labels.named_column(table, type_column, "data.type_column")])
    usual = [name for name in TYPE_COLUMNS if name in table.columns]
    typed = [name for name in usual if any(map(labels.TYPE.fullmatch, table.texts(name)))]
    if typed := typed or [name for name in free if labels.holds_types(table, name)]:
        return _read_types(table, typed)
    if (columns := labels.axis_columns(table.columns)) and not set(columns) <= set(scored):
        return Labels(AXES, labels.read_axes(table, columns))
    personality = trait_names.trait_columns(free)
    possible = personality or [name for name in free if not trait_names.is_demographic(name)]
    # A column of high and low may be income or priority, unless its name says otherwise.
    poles = [labels.NO_YES, LOW_HIGH] if personality else [labels.NO_YES]
    found = {name: pair for name in possible for pair in poles if labels.looks_binary(table.texts(name), pair)}
    if personality and not found and not scored:
        raise UserError(
            f"{table.file_name}: the traits {personality[:20]} hold neither y/n, high/low nor plain scores; "
            "name columns of two classes or of numbers in data.trait_columns"
        )
    if usual and not personality and not set(usual) & set(found):
        return _read_types(table, usual[:1])  # fails, naming the row
    if not found and not scored:
        raise UserError(
            f"{table.file_name} has no label column: expected one named {', '.join(TYPE_COLUMNS[:3])}, four axis "
            f"columns, y/n columns or scores named as traits, but found {list(table.columns)[:20]}; set "
            "data.type_column or data.trait_columns, or data.labels_path if the labels are in another file"
        )
    _refuse_too_many(table, list(found))
    return labels.read_two_poles(table, found)


def _read_types(table: Table, columns: list[str]) -> Labels:
    first, *rest = (labels.read_types(table, name, may_lack=True) for name in columns)
    if any((first != other).any() for other in rest):
        raise UserError(f"{table.file_name}: columns {columns} give different types; set data.type_column")
    return Labels(AXES, first)


def _holds_scores(cells: list[str], fewest_values: int) -> bool:
    values = {cell for cell in cells if not is_missing(cell)}
    is_binary = labels.is_yes_or_no(cells) or labels.looks_binary(cells, labels.NO_YES)
    return len(values) >= fewest_values and not is_binary and scores.holds_numbers(cells)


def _with_binary(rows: Corpus, table: Table, found: Labels) -> Corpus:
    rows = replace(rows, traits=found.traits, labels=found.values)
    if not rows.has_types:
        return rows
    soft_labels = labels.read_soft_labels(table, rows.labels)
    return replace(rows, soft_labels=soft_labels, clarity=labels.read_clarity(table, rows.labels, soft_labels))


def with_scores(rows: Corpus, table: Table, columns: list[str]) -> Corpus:
    """The table's rows with the scores in these columns."""
    if not columns:
        return rows
    _refuse_too_many(table, columns)
    names = labels.trait_names(columns, beside=[trait.name for trait in rows.traits])
    values = np.stack([scores.read_scores(table, name) for name in columns], axis=1)
    for name, own in zip(names, values.T, strict=True):
        if len(odd := np.flatnonzero(scores.far_off(own))):
            rows = rows.noting(
                f"scores of {name} far off its scale, kept: {len(odd)}, as in row {table.row_numbers[odd[0]]}"
            )
    return replace(rows, scores=values, score_traits=tuple(Trait(name, LOW_HIGH) for name in names))


def _refuse_too_many(table: Table, columns: list[str]) -> None:
    if len(columns) > MAX_TRAITS:
        raise UserError(f"{table.file_name} has over {MAX_TRAITS} trait columns; choose with data.trait_columns")


def _describe_choice(table: Table, rows: Corpus, free: list[str]) -> str:
    """For traits that nobody named: which columns were taken, and which were not."""
    kinds = {"the y/n columns": rows.traits, "the scores": rows.score_traits}
    chosen = [f"{kind} {', '.join(trait.name for trait in traits)}" for kind, traits in kinds.items() if traits]
    note = f"no types found; the traits are {', and '.join(chosen)}"
    taken = {trait.name.rstrip("_") for trait in (*rows.traits, *rows.score_traits)}
    by_name = trait_names.trait_columns(free)
    likely = [name for name in free if name in by_name or labels.looks_binary(table.texts(name), labels.NO_YES)]
    if others := [name for name in map(labels.plain, likely) if name not in taken]:
        note += f", and not {', '.join(others)}; data.trait_columns names your own choice"
    return note
