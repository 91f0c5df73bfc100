"""PAN 2015 author profiling (Rangel et al.): a folder with an XML file of tweets per author, and truth.txt."""

from pathlib import Path
from xml.etree import ElementTree

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.data import authors, files, joined, labelling, posts
from mbtibench.data.encoding import open_text
from mbtibench.data.post_rows import PostRows, files_in
from mbtibench.spec.schema import DataSettings

TRUTH = "truth.txt"
TRAITS = ["extroverted", "stable", "agreeable", "conscientious", "open"]
FIELDS = ["id", "gender", "age", *TRAITS]
SEPARATOR = ":::"


def read(folder: Path, truth: Path, settings: DataSettings, cache: Cache) -> Corpus:
    """The authors in the order of their files' names."""
    documents = files_in(folder, ".xml")
    if not documents:
        raise UserError(f"{folder} holds no .xml files; it should have one for each author")
    texts = posts.joined([_tweets(file)] for file in documents)
    rows = PostRows.of_texts(folder, [file.stem for file in documents], texts, notes=())
    return joined.join(_people(truth, settings), rows, settings, cache)


def _people(truth: Path, settings: DataSettings) -> Corpus:
    lines = open_text(truth.read_bytes(), truth.name, settings.encoding)
    rows = list(files.filled(enumerate((line.strip().split(SEPARATOR) for line in lines), 1)))
    for number, _ in (row for row in rows if len(row[1]) != len(FIELDS)):
        raise UserError(f"{truth.name}, row {number}: expected {SEPARATOR.join(FIELDS)}")
    table = files.collect(FIELDS, rows, truth.name)
    return authors.by_author(labelling.with_scores(joined.without_posts(table), table, TRAITS), table, "id", "id")


def _tweets(file: Path) -> list[str]:
    try:
        return ["".join(document.itertext()) for document in ElementTree.parse(file).iter("document")]
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two: an encoding that it lacks
        raise UserError(f"{file.name!r} is not valid XML ({error})") from None
