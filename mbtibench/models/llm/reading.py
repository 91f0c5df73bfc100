"""Reads the ratings in a language model's reply. Any layout will do, but what is ambiguous is no answer."""

import math
import re
from collections.abc import Sequence

import numpy as np

from mbtibench.core.traits import AXES, TYPE_CODE, Trait
from mbtibench.models.llm.prompt import HIGHEST, LOWEST, MEANINGS

_REASONING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_MARKUP = re.compile(r"[*`\"]")
_WHOLE_TYPE = re.compile(rf"\b(?:{TYPE_CODE.pattern})\b", re.IGNORECASE)
_DOUBT = re.compile(r"\b(?:no|not|cannot|unable|impossible|sorry)\b|n['’]t\b", re.IGNORECASE)
_NUMBER = r"\d+(?:\.\d+)?"
_GLOSS = r"(?: ?\([^()\n]*\))?"  # as in "IE (Introversion-Extraversion): 7"
# Neither a range, nor a mark on another scale, nor the start of a sentence such as "I cannot say".
_END_OF_VALUE = rf"(?: ?/ ?{HIGHEST})?(?=[ \t]*(?:$|[,;}}(|]|\.(?!\d)|[-–—] +[^\d\s]))"


def read_leanings(reply: str, traits: Sequence[Trait]) -> np.ndarray:
    """(traits,): from 0 for the first pole to 1 for the second, or NaN where the reply gives no answer."""
    text = _MARKUP.sub("", _REASONING.sub("", reply))
    leanings = np.array([_leaning(text, trait) for trait in traits])
    if np.isnan(leanings).all() and set(traits) <= set(AXES) and (code := stated_type(text)):
        return np.array([float(trait.poles[1] in code) for trait in traits])
    return leanings


def stated_type(text: str) -> str | None:
    """The type in an answer such as "Most likely INFP.", unless it names several, or denies or doubts."""
    codes = {code.upper() for code in _WHOLE_TYPE.findall(text)}
    return codes.pop() if len(codes) == 1 and not _DOUBT.search(text) else None


def _leaning(text: str, trait: Trait) -> float:
    name = "/?".join(trait.poles) if trait in AXES else re.escape(trait.name).replace("_", "[_ ]")
    poles = [pole.lower() for pole in trait.poles]
    poles += [MEANINGS[pole] for pole in trait.poles] if trait in AXES else []
    value = "|".join([_NUMBER, *map(re.escape, poles)])
    line = re.compile(
        rf"(?<![\w/]){name}{_GLOSS}[ \t]*[:=|][ \t]*({value}){_END_OF_VALUE}", re.IGNORECASE | re.MULTILINE
    )
    stated = {found.lower() for found in line.findall(text.replace("\r", ""))}
    if len(stated) != 1:
        return math.nan
    [answer] = stated
    if not re.fullmatch(_NUMBER, answer):
        return float(poles.index(answer) % 2)
    leaning = (float(answer) - LOWEST) / (HIGHEST - LOWEST)
    return leaning if 0 <= leaning <= 1 else math.nan
