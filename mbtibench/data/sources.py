"""Gets the corpus that the `data` settings name."""

import shutil
from dataclasses import replace
from pathlib import Path

from mbtibench.core.cache import Cache, private_folder
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file, digest, path_digest
from mbtibench.data.files import existing_file
from mbtibench.data.layout import Reading, read_file
from mbtibench.data.synthetic import generate
from mbtibench.data.two_files import with_test_set
from mbtibench.spec.schema import DataSettings

KAGGLE_DATASET = "datasnaek/mbti-type"
KAGGLE_FILE = "mbti_1.csv"


def data_files(settings: DataSettings) -> dict[str, Path]:
    """The files that the settings name, by setting. Kaggle's is downloaded if need be."""
    paths = {"path": settings.path, "test_path": settings.test_path}
    files = {name: existing_file(path) for name, path in paths.items() if path is not None}
    return files if settings.path or settings.name != "kaggle" else files | {"path": _kaggle_file()}


def data_digest(settings: DataSettings) -> str:
    """Changes with any byte of the data, and needs no parsing."""
    return digest(
        replace(settings, path=None, test_path=None),
        {name: path_digest(file) for name, file in data_files(settings).items()},
    )


def load(settings: DataSettings, cache: Cache) -> Corpus:
    """The corpus, with its test file if it has one."""

    def read() -> Corpus:
        files = data_files(settings)
        if "path" in files:
            first = read_file(files["path"], settings)
        elif settings.authors is None or settings.posts is None or settings.signal is None or settings.seed is None:
            raise UserError("set data.path, or data=demo with its authors, posts, signal and seed")
        else:
            first = Reading(generate(settings.authors, settings.posts, settings.signal, settings.seed), None, {})
        return (
            with_test_set(first, read_file(files["test_path"], settings), settings, cache)
            if "test_path" in files
            else first.corpus
        )

    return cache.in_memory("corpus", digest(settings, data_digest(settings)), read, keep=1)


def _kaggle_file() -> Path:
    saved = private_folder("kaggle") / KAGGLE_FILE  # kagglehub asks the server even when it has the file
    if saved.is_file():
        return saved
    try:
        import kagglehub

        downloaded = Path(kagglehub.dataset_download(KAGGLE_DATASET)) / KAGGLE_FILE
        with atomic_file(saved) as draft:
            shutil.copyfile(downloaded, draft)
    except Exception as error:  # kagglehub passes on whatever its HTTP client raises
        raise UserError(
            f"the download from Kaggle failed ({type(error).__name__}). Download {KAGGLE_FILE} by hand from "
            f"https://www.kaggle.com/datasets/{KAGGLE_DATASET} and pass data.path={KAGGLE_FILE}"
        ) from None
    return saved
