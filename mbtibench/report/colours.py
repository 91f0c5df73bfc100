"""A model's colour follows from its name alone, so that it is the same in every figure of every report."""

import colorsys
import zlib

import numpy as np
from matplotlib.colors import to_hex, to_rgb

INK, GREY = "#222222", "#a8a8a8"
# Okabe and Ito's colours, which stay apart under colour blindness, and two more.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#8c6d31")
_OF_MODEL = dict(
    zip(("linear", "xgboost", "tree", "logistic", "forest", "fusion", "svm", "naive_bayes"), COLOURS, strict=True)
) | {
    "nbsvm": "#999933",
    "cnn": "#882255",
    "bilstm": "#332288",
    "bert": "#44aa99",
    "llm": "#ee3377",
    "best_per_axis": "#225522",
    "majority": GREY,
    "chance": "#6e6e6e",
}


def colour_of(model: str) -> str:
    """A user's own model gets a hue from its name."""
    if model in _OF_MODEL:
        return _OF_MODEL[model]
    number = zlib.crc32(model.encode(errors="replace"))
    hue, lightness = number % 360 / 360, (0.3, 0.42, 0.6)[number // 360 % 3]
    return to_hex(colorsys.hls_to_rgb(hue, lightness, 0.55))


def tint(colour: str, strength: float) -> str:
    """From white at 0, through the colour itself at 1, to black at 2."""
    full = np.array(to_rgb(colour))
    return to_hex(tuple(1 - strength * (1 - full) if strength <= 1 else (2 - strength) * full))


def ink_on(colour: str) -> str:
    """The colour of text that can be read on this one."""
    brightness = np.dot(to_rgb(colour), (0.299, 0.587, 0.114))
    return INK if brightness > 0.5 else "white"
