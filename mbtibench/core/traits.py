"""Binary traits, and the 16 types that derive from four of them."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Trait:
    """A label with two poles."""

    name: str
    poles: tuple[str, str]  # the names of label 0 and label 1


MISSING = -1  # the label of an author who lacks a trait
LOW_HIGH = ("low", "high")
AXES = tuple(Trait(name, (name[0], name[1])) for name in ("IE", "NS", "TF", "JP"))
TYPES = tuple(sorted("".join(letters) for letters in product(*(axis.poles for axis in AXES))))
TYPE_CODE = re.compile("|".join(TYPES), re.IGNORECASE)
TYPE_LETTERS = np.array(  # (16, 4): each type's label on each axis
    [[axis.poles.index(letter) for axis, letter in zip(AXES, code, strict=True)] for code in TYPES], dtype=np.int8
)
KAGGLE_COUNTS = {  # authors of each type in the whole Kaggle corpus
    "INFP": 1832, "INFJ": 1470, "INTP": 1304, "INTJ": 1091, "ENTP": 685, "ENFP": 675, "ISTP": 337, "ISFP": 271,
    "ENTJ": 231, "ISTJ": 205, "ENFJ": 190, "ISFJ": 166, "ESTP": 89, "ESFP": 48, "ESFJ": 42, "ESTJ": 39,
}  # fmt: skip
_PLACE_VALUES = np.array([8, 4, 2, 1])
_TYPE_OF_NUMBER = np.argsort(TYPE_LETTERS @ _PLACE_VALUES)


def type_indices(letters: np.ndarray) -> np.ndarray:
    """Positions in TYPES of labels shaped (..., 4)."""
    return _TYPE_OF_NUMBER[letters @ _PLACE_VALUES]


def type_probabilities(by_pole: np.ndarray) -> np.ndarray:
    """From (authors, 4, 2) probabilities of independent letters to (authors, 16)."""
    own_letters = by_pole[:, np.arange(len(AXES)), TYPE_LETTERS]  # (authors, types, axes)
    return own_letters.prod(axis=2)
