"""Writes masked posts and their folds, for a model that runs elsewhere."""

import csv
import json
from itertools import pairwise
from pathlib import Path

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.display import spreadsheet_cell
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file, digest
from mbtibench.data.posts import SEPARATOR
from mbtibench.evaluation.splits import Fold, split_digest
from mbtibench.runner.folds import fold_names
from mbtibench.runner.inputs import prepare
from mbtibench.spec.schema import Spec, TextSettings
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION


def fingerprint(corpus: Corpus, text: TextSettings, folds: list[Fold], version: int = MASK_VERSION) -> str:
    """Names the masked text and the split. It starts with letters, so a spreadsheet never reads it as a number."""
    return f"{text.mask}-{digest(tokenize.fingerprint(corpus, text, version), split_digest(folds))[:12]}"


def export(spec: Spec, path: Path, cache: Cache) -> str:
    """Write the file, and say how many rows it has. It holds no labels, and serves as a split file too."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UserError(f"{path.name} must end in .csv or .jsonl")
    if path.exists():
        raise UserError(f"{path} exists; name a new file")
    inputs = prepare(spec, cache)
    corpus, posts = inputs.corpus, inputs.tokens.masked_posts().to_pylist()
    mark, folds = fingerprint(corpus, spec.text, inputs.split.folds), fold_names(inputs.split, len(corpus))
    ids = corpus.user_ids or range(len(corpus))
    rows = [
        {"id": ids[author], "fold": folds[author], "fingerprint": mark, "posts": list(filter(None, posts[start:end]))}
        for author, (start, end) in enumerate(pairwise(corpus.post_offsets))
        if folds[author] is not None
    ]
    with atomic_file(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            for row in rows:
                cells = {"id": str(row["id"]), "posts": SEPARATOR.join(row["posts"])}
                writer.writerow(row | {name: spreadsheet_cell(cell) for name, cell in cells.items()})
    return f"{len(rows):,} {corpus.unit}"
