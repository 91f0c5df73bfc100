"""The field's standard corpora: where a user gets each, and where its files lie in their copy."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.data import pan15, pandora
from mbtibench.data.files import existing_file
from mbtibench.data.layout import Reading, read_path
from mbtibench.spec.schema import DataSettings


class Layout(NamedTuple):
    texts: tuple[str, ...]  # the usual names of its file, within the folder; none if the folder itself holds them
    labels: str | None  # if they are in a file of their own
    source: str


LAYOUTS = {
    "pandora": Layout(
        ("all_comments_since_2015.csv", "all_comments_since_2015.csv.gz"),
        "author_profiles.csv",
        "Ask TakeLab, University of Zagreb, for PANDORA, and set data.path to the folder with author_profiles.csv and "
        "all_comments_since_2015.csv",
    ),
    "pan15": Layout(
        (),
        pan15.TRUTH,
        "Get the PAN 2015 author profiling data from pan.webis.de, and set data.path to one language's training "
        "folder, with truth.txt and the .xml files, and data.test_path to its test folder",
    ),
    "essays": Layout(
        ("essays.csv",),
        None,
        "Pennebaker and King's essays were handed out for the 2013 Workshop on Computational Personality Recognition; "
        "ask its organisers or the authors for essays.csv, and set data.path to it",
    ),
    "mbtibench": Layout(
        ("mbtibench.jsonl", "dataset/mbtibench.jsonl"),
        None,
        "Get dataset/mbtibench.jsonl from github.com/Personality-NLP/MbtiBench, and set data.path to it",
    ),
}


def locate(settings: DataSettings, path: str | None) -> tuple[Path, Path | None]:
    """The texts and the labels of the copy at a path, or a UserError that says where to get them."""
    layout = LAYOUTS[settings.name]

    def lacking(what: str) -> UserError:
        return UserError(f"data={settings.name}: {what}. {layout.source}")

    if path is None:
        raise lacking("the files do not come with this package")
    texts = given = Path(path).expanduser()
    if not given.exists():
        raise lacking(f"there is no {path}")
    if given.is_dir() and layout.texts:
        texts = next((given / name for name in layout.texts if (given / name).is_file()), given)
        if texts == given:
            raise lacking(f"{path} holds no {layout.texts[0]}")
    if not given.is_dir() and not layout.texts:
        raise lacking(f"{path} is not a folder")
    if settings.labels_path:
        return texts, existing_file(settings.labels_path)
    if layout.labels is None:
        return texts, None
    labels = (given if given.is_dir() else given.parent) / layout.labels
    if not labels.is_file():
        raise lacking(f"{labels.parent} holds no {layout.labels}")
    return texts, labels


def read(settings: DataSettings, path: str | None, cache: Cache) -> Reading:
    """The copy at a path."""
    texts, labels = locate(settings, path)
    if labels and (reader := {"pandora": pandora.read, "pan15": pan15.read}.get(settings.name)):
        return Reading.of_named_authors(reader(texts, labels, settings, cache), "author", settings)
    reading = read_path(texts, settings, cache)
    corpus = reading.corpus
    if settings.name == "mbtibench" and corpus.soft_labels is None:
        raise UserError(f"data=mbtibench: {texts.name} has no soft labels. {LAYOUTS['mbtibench'].source}")
    if reading.author_column and corpus.user_ids is None:  # copies of the essays differ in that column's name
        corpus = replace(corpus, user_ids=corpus.author_names, id_column=reading.author_column)
    return reading._replace(corpus=corpus)
