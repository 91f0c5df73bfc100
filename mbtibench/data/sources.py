"""Gets the corpus that the `data` settings name."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from mbtibench import cache
from mbtibench.core.arrays import offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_folder, digest, path_digest
from mbtibench.data.duplicates import overlapping
from mbtibench.data.files import existing_file
from mbtibench.data.layout import read_corpus
from mbtibench.data.settings import DataSettings
from mbtibench.data.synthetic import generate

KAGGLE_DATASET = "datasnaek/mbti-type"
KAGGLE_FILE = "mbti_1.csv"


def data_files(settings: DataSettings) -> dict[str, Path]:
    paths = {"path": settings.path, "test_path": settings.test_path}
    files = {name: existing_file(path) for name, path in paths.items() if path is not None}
    return files if settings.path or settings.name != "kaggle" else files | {"path": _kaggle_file()}


def data_digest(settings: DataSettings) -> str:
    """Changes with any byte of the data, and needs no parsing."""
    return digest(
        replace(settings, path=None, test_path=None),
        {name: path_digest(file) for name, file in data_files(settings).items()},
    )


def load(settings: DataSettings) -> Corpus:
    def read() -> Corpus:
        files = data_files(settings)
        if "path" in files:
            corpus = read_corpus(files["path"], settings)
        elif settings.authors is None or settings.posts is None or settings.signal is None or settings.seed is None:
            raise UserError("set data.path, or data=demo with its authors, posts, signal and seed")
        else:
            corpus = generate(settings.authors, settings.posts, settings.signal, settings.seed)
        return with_test_set(corpus, read_corpus(files["test_path"], settings)) if "test_path" in files else corpus

    return cache.remembered("corpus", digest(settings, data_digest(settings)), read, entries=1)


def join(first: Corpus, second: Corpus) -> Corpus:
    if first.traits != second.traits:
        raise UserError(f"{first.name} and {second.name} have different traits")

    def stacked(name: str) -> np.ndarray | None:
        parts = [getattr(first, name), getattr(second, name)]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    return replace(
        first,
        posts=pa.concat_arrays([first.posts, second.posts]),
        post_offsets=offsets_of(np.concatenate([np.diff(first.post_offsets), np.diff(second.post_offsets)])),
        labels=np.concatenate([first.labels, second.labels]),
        clarity=stacked("clarity"),
        soft_labels=stacked("soft_labels"),
        author_names=None,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
    )


def with_test_set(training: Corpus, test: Corpus) -> Corpus:
    joined = join(training, test)
    repeated = overlapping(joined, len(training))
    if len(repeated) == len(test):
        raise UserError(f"every author of {test.name} is also in {training.name}, so nobody is left to test on")
    note = f"tested on {test.name}, without its {len(repeated)} authors who are also in {training.name}"
    kept = joined.subset(np.setdiff1d(np.arange(len(joined)), repeated))
    return replace(kept, first_test_author=len(training), notes=(*kept.notes, note))


def _kaggle_file() -> Path:
    saved = cache.cache_folder() / "kaggle" / KAGGLE_FILE  # kagglehub asks the server even when it has the file
    if saved.is_file():
        return saved
    try:
        import kagglehub

        downloaded = Path(kagglehub.dataset_download(KAGGLE_DATASET)) / KAGGLE_FILE
        with atomic_folder(saved.parent) as draft:
            shutil.copyfile(downloaded, draft / KAGGLE_FILE)
    except Exception as error:  # kagglehub passes on whatever its HTTP client raises
        raise UserError(
            f"the download from Kaggle failed ({type(error).__name__}). Download {KAGGLE_FILE} by hand from "
            f"https://www.kaggle.com/datasets/{KAGGLE_DATASET} and pass data.path={KAGGLE_FILE}"
        ) from None
    return saved
