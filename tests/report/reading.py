"""Reads a report's files as a user would."""

import csv
import io
import re
from html import unescape
from xml.etree import ElementTree


def texts_of(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def rows(folder, name):
    return list(csv.DictReader(io.StringIO((folder / "report" / f"{name}.csv").read_text(encoding="utf-8"))))


def words_on(page):
    return unescape(re.sub(r"<[^>]*>", "", page.read_text(encoding="utf-8")))
