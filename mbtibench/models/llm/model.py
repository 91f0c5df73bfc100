"""`model=llm`: a language model rates each author, with or without training authors as examples."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mbtibench.backend.devices import Stage
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Count, NonNegative, Positive
from mbtibench.core.traits import AXES, TYPE_LETTERS, Trait, type_probabilities
from mbtibench.features.posts import Authors
from mbtibench.models.base import Context, Model
from mbtibench.models.llm import prompt as prompts
from mbtibench.models.llm.reading import read_leanings
from mbtibench.models.llm.server import Address

Whole = Annotated[int, Field(ge=0)]
EXAMPLE_LEANINGS = (1 / 8, 7 / 8)  # for labels, which do not say how clear a pole is: the ratings 2 and 8
TIE_BREAK = 1e-6  # moves a rating of 5 towards the commoner pole


@dataclass
class LanguageModel(Model):
    """conf/model/llm.yaml explains the settings. `asking.ask` must come between `fit` and any prediction."""

    url: str | None = None
    llm: str | None = None
    key_env: str | None = None
    examples: Whole = 0
    prompt: str | None = None
    max_characters: Count = 12_000
    max_tokens: Count | None = 256
    temperature: NonNegative | None = 0.0
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    retries: Annotated[int, Field(ge=0, le=100)] = 8
    timeout: Positive = 300

    reads: ClassVar[str] = "posts"
    stage: ClassVar[Stage] = Stage(cpu="openai")
    answers_as_they_are: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.url is not None:
            Address(self.url, self.key_env)  # here, so that no failed run stores a secret among its settings
        if "{posts}" in (self.prompt or ""):
            raise UserError("model.prompt takes no {posts}: they follow in a message of their own, as data")
        self._example_texts: list[str] = []
        self._leanings: dict[int, np.ndarray] = {}  # by author

    def check(self) -> None:
        if not self.url or not self.llm:
            raise UserError(
                "model=llm has no default server or model; set both, as in "
                "model.url=http://127.0.0.1:8000/v1 model.llm=NAME"
            )
        if not find_spec("openai"):
            raise UserError('model=llm needs the llm extra; in the clone, run: pip install ".[llm]"')
        self.address.key()

    @property
    def address(self) -> Address:
        return Address(self.url or "", self.key_env)

    def fit(self, x: Authors, y: np.ndarray, context: Context) -> None:
        """Note the baseline's guess and the scales, and draw the examples. Nothing is sent."""
        is_whole_type = context.classes > 2
        values = TYPE_LETTERS[y[:, 0]] if is_whole_type else y
        own = context.traits if is_whole_type else [context.traits[target] for target in context.targets]
        # Targets may be fitted apart. Without examples they still put the same question, and so share its reply.
        asked = own if self.examples else context.traits
        self.asked_ = np.array([[trait.name, *trait.poles] for trait in asked])
        self.own_ = np.array([asked.index(trait) for trait in own])
        self.is_whole_type_, self.means_ = np.array(is_whole_type), values.mean(axis=0)
        has_own_scale = context.is_regression and context.traits != AXES  # soft labels run from 0 to 1
        self.ends_ = np.array([values.min(axis=0), values.max(axis=0)] if has_own_scale else [[0], [1]], float)

        texts = x.texts() if self.examples else []
        chosen = self._drawn_examples(texts, values > self.means_, context.seed)
        if context.is_regression:
            low, high = self.ends_
            leanings = (values[chosen] - low) / np.where(high > low, high - low, 1)
        else:
            leanings = np.take(EXAMPLE_LEANINGS, values[chosen])
        self.example_ratings_ = np.rint(prompts.LOWEST + (prompts.HIGHEST - prompts.LOWEST) * leanings).astype(int)
        self.example_ids_, self._example_texts = x.rows[chosen], [texts[row] for row in chosen]

    @property
    def lacks_examples(self) -> bool:
        """A saved model holds their ids, and not their posts."""
        return len(self._example_texts) < len(self.example_ids_)

    def take_examples(self, authors: Authors) -> None:
        """The authors whom `example_ids_` names, in that order."""
        self._example_texts = authors.texts()

    def request(self, text: str) -> dict[str, Any]:
        """The body of the request about an author with this text."""
        messages = [prompts.instructions(self.prompt or prompts.DEFAULT, self._asked)]
        for example, ratings in zip(self._example_texts, self.example_ratings_.tolist(), strict=True):
            messages.append(prompts.posts_message(example, self.max_characters))
            messages.append(prompts.ratings_message(self._asked, ratings))
        messages.append(prompts.posts_message(text, self.max_characters))
        body = {"model": self.llm, "messages": messages, "temperature": self.temperature, "max_tokens": self.max_tokens}
        return {name: value for name, value in body.items() if value is not None}

    def take_replies(self, by_author: Mapping[int, str]) -> None:
        """Those from which it predicts."""
        asked = self._asked
        self._leanings = {author: read_leanings(reply, asked)[self.own_] for author, reply in by_author.items()}

    def unanswered(self, x: Authors) -> np.ndarray:
        """(authors,): who gets the baseline's guess on one or more traits."""
        return np.isnan(self._leanings_of(x)).any(axis=1)

    def predict_scores(self, x: Authors) -> np.ndarray:
        low, high = self.ends_
        scores = low + (high - low) * self._leanings_of(x)
        return np.where(np.isnan(scores), self.means_, scores)

    def predict_proba(self, x: Authors) -> np.ndarray:
        second = self.predict_scores(x)
        second = np.where(second == 0.5, second + TIE_BREAK * (self.means_ - 0.5), second)
        by_pole = np.stack([1 - second, second], axis=2)
        if not self.is_whole_type_:
            return by_pole
        return type_probabilities(by_pole)[:, None]

    @property
    def _asked(self) -> list[Trait]:
        return [Trait(name, (first, second)) for name, first, second in self.asked_.tolist()]

    def _leanings_of(self, x: Authors) -> np.ndarray:
        return np.array([self._leanings[author] for author in x.rows.tolist()])

    def _drawn_examples(self, texts: list[str], is_high: np.ndarray, seed: int) -> np.ndarray:
        """Positions, drawn at random among those that keep each trait's two sides most even."""
        order = np.random.default_rng(seed).permutation(len(texts)).tolist()
        left = [row for row in order if texts[row].strip()]
        if len(left) < self.examples:
            raise UserError(f"model.examples={self.examples}, but a fold has only {len(left)} authors to train on")
        sides, chosen = np.where(is_high, 1, -1), list[int]()
        for _ in range(self.examples):
            unevenness = np.square(sides[chosen].sum(axis=0) + sides[left]).sum(axis=1)
            chosen.append(left.pop(unevenness.argmin()))
        return np.array(chosen, dtype=int)
