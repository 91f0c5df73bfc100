"""Gets the corpus that the `data` settings name."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mbtibench.core.cache import Cache, private_folder
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file, digest
from mbtibench.core.settings import settings_of
from mbtibench.data import named, stamps
from mbtibench.data.files import existing_file
from mbtibench.data.layout import Reading, read_path
from mbtibench.data.post_rows import files_in
from mbtibench.data.synthetic import generate
from mbtibench.data.two_files import with_test_set
from mbtibench.spec.schema import NAMED_CORPORA, DataSettings

KAGGLE_DATASET = "datasnaek/mbti-type"
KAGGLE_FILE = "mbti_1.csv"


def data_files(settings: DataSettings) -> list[Path]:
    """The files and folders that the settings name. Kaggle's is downloaded if need be."""
    paths = [settings.path, settings.test_path] if settings.test_path else [settings.path]
    if settings.name in NAMED_CORPORA:
        return [found for path in paths for found in named.locate(settings, path) if found]
    downloaded = [_kaggle_file()] if settings.name == "kaggle" and not settings.path else []
    labels = [existing_file(settings.labels_path)] if settings.labels_path else []
    return [*downloaded, *(_file_or_folder(path) for path in paths if path is not None), *labels]


def data_digest(settings: DataSettings) -> str:
    """Changes with any byte of the data, and needs no parsing."""
    without_paths = replace(settings, path=None, test_path=None, labels_path=None)
    return digest(without_paths, bool(settings.test_path), _each_file(stamps.sha256, settings))


def load(settings: DataSettings, cache: Cache) -> Corpus:
    """The corpus, with its test file if it has one."""

    def read() -> Corpus:
        first = _read(settings, settings.path, cache)
        corpus = first.corpus
        if settings.test_path:
            corpus = with_test_set(first, _read(settings, settings.test_path, cache), settings, cache)
        usual_name = settings.name if settings.name in NAMED_CORPORA else corpus.name
        return replace(corpus, name=settings.title or usual_name, read_with=settings_of(settings))

    return cache.in_memory("corpus", digest(settings, _each_file(stamps.stamp, settings)), read, keep=1)


def _read(settings: DataSettings, path: str | None, cache: Cache) -> Reading:
    if settings.name in NAMED_CORPORA:
        return named.read(settings, path, cache)
    if path is not None or settings.name == "kaggle":
        return read_path(path or _kaggle_file(), settings, cache)
    if settings.authors is None or settings.posts is None or settings.signal is None or settings.seed is None:
        raise UserError("set data.path, or data=demo with its authors, posts, signal and seed")
    return Reading(generate(settings.authors, settings.posts, settings.signal, settings.seed), None, {})


def _file_or_folder(path: str) -> Path:
    folder = Path(path).expanduser()
    return folder if path and folder.is_dir() else existing_file(path)


def _each_file(identify: Callable[[Path], str], settings: DataSettings) -> list[object]:
    """Of a folder, only the files that may be read count: it may hold the runs too."""

    def of_folder(folder: Path) -> dict[str, str]:
        return {file.name: identify(file) for suffix in (".txt", ".xml") for file in files_in(folder, suffix)}

    return [of_folder(path) if path.is_dir() else identify(path) for path in data_files(settings)]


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
