"""The kinds of thing that a check asks of a stage. Each runs a job's own code on the awkward corpus."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

import numpy as np

from mbtibench.backend.arrays import dense, to_host
from mbtibench.core.cache import Cache
from mbtibench.pipeline.candidates import candidates
from mbtibench.runner.inputs import prepare
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Spec
from mbtibench.tools.checks.corpus import FILLERS, MARKERS, awkward_corpus
from mbtibench.tools.checks.encoder import save_untrained_encoder
from mbtibench.tools.checks.libraries import CheckFailed

Device = Literal["cpu", "cuda"]
TINY_ENCODER = "a tiny encoder, made on the spot"  # for a setting that names an encoder
CLASSES, EVERY_TASK = ("axes", "types"), ("axes", "types", "scores")
LEAST_SHARE_RIGHT = 0.8  # on each trait. Guessing gets a half, and each learner nearly all on a CPU


@dataclass(frozen=True)
class Case:
    """`settings` are those of the model or the features, with their name."""

    title: str
    settings: dict[str, Any] = field(default_factory=dict)

    def run(self, device: Device) -> None:
        """Raise CheckFailed, or the stage's own error, unless the stage works on this device."""
        raise NotImplementedError


class SameTokens(Case):
    """The text is split exactly as on the CPU."""

    def run(self, device: Device) -> None:
        found, expected = self._split(device), self._split("cpu")
        if found != expected:
            raise CheckFailed("the posts' words differ from the CPU's")

    def _split(self, device: Device) -> list[list[Any]]:
        with _fresh_spec(device) as spec:
            inputs = prepare(spec, Cache(), awkward_corpus())
        _require_device(inputs.tokenized_on.device, device)
        tokens = inputs.tokens
        return [tokens.masked_posts().to_pylist(), tokens.words.to_pylist(), tokens.word_counts.toarray().tolist()]


@dataclass(frozen=True)
class SameFeatures(Case):
    """The matrices of the training and the test authors are the CPU's."""

    tolerance: float = 1e-4

    def run(self, device: Device) -> None:
        _require_close(self._matrix(device), self._matrix("cpu"), self.tolerance, "the features")

    def _matrix(self, device: Device) -> np.ndarray:
        with _fresh_spec(device, features=self.settings) as spec:
            inputs = prepare(spec, Cache(), awkward_corpus())
            trainer, fold = inputs.trainer(), inputs.split.folds[0]
            features, training = trainer.features(candidates(spec.features, spec.model)[0], fold)
            matrices = [training, trainer.transform(features, fold.test)]
        for placement in trainer.ran["vectorize"]:
            _require_device(placement.device, device)
        return np.vstack([dense(to_host(matrix)) for matrix in matrices])


@dataclass(frozen=True)
class ModelCase(Case):
    """Runs a whole job for each task, with any search that the model's settings ask for."""

    tasks: tuple[str, ...] = EVERY_TASK
    features: dict[str, Any] = field(default_factory=dict)
    decision: str = "plain"  # uncalibrated, since calibrating could hide a fault, and may take further fits

    def _answers(self, task: str, device: Device) -> tuple[np.ndarray, np.ndarray]:
        """(test authors, traits): the model's probabilities or scores, and the truth."""
        task_settings = {"name": task, "decision": self.decision}
        with _fresh_spec(device, model=self.settings, features=self.features, task=task_settings) as spec:
            job = Job(spec, awkward_corpus(), saves=False)
            record = job.perform(Workspace(), job.requested_identity())
        _require_device(record.devices["fit"]["device"], device)
        predictions = record.predictions
        assert predictions is not None
        answers = predictions.decisions if task == "scores" else predictions.probabilities
        is_tested = predictions.folds >= 0
        return answers[is_tested], predictions.labels[is_tested]


@dataclass(frozen=True)
class SameAnswers(ModelCase):
    """The model answers as it does on the CPU. `within` may steer it onto a path that is meant for large corpora."""

    tolerance: float = 0.01  # iterative solvers stop at slightly different points
    within: Callable[[], AbstractContextManager[Any]] = nullcontext

    def run(self, device: Device) -> None:
        for task in self.tasks:
            with self.within():
                (found, _), (expected, _) = self._answers(task, device), self._answers(task, "cpu")
            _require_close(found, expected, self.tolerance, f"the answers under task={task}")


class FindsSignal(ModelCase):
    """The model puts nearly every test author on the right side of each trait."""

    def run(self, device: Device) -> None:
        for task in self.tasks:
            answers, truth = self._answers(task, device)
            share_right = ((answers > 0.5) == (truth > 0.5)).mean(axis=0).min()
            if share_right < LEAST_SHARE_RIGHT:
                raise CheckFailed(f"it missed the planted signal under task={task}, with {share_right:.0%} right")


@contextmanager
def _fresh_spec(device: Device, **groups: dict[str, Any]) -> Iterator[Spec]:
    """With an empty cache on disk, or one device would be handed the other's work."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, MBTIBENCH_CACHE=f"{folder}/cache"):
        for group, settings in groups.items():
            if settings.get("encoder") == TINY_ENCODER:
                groups[group] = settings | {"encoder": str(_tiny_encoder(Path(folder) / "encoder"))}
        yield spec_of(None, device=device, **groups)


def _tiny_encoder(folder: Path) -> Path:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *MARKERS.values(), *FILLERS]
    shape = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 128}
    folder.mkdir()
    vocabulary = {word: number for number, word in enumerate(words)}
    return save_untrained_encoder(folder, vocabulary, vocab_size=len(words), **shape)


def _require_device(ran_on: str, asked_for: Device) -> None:
    if ran_on != asked_for:
        raise CheckFailed(f"it ran on {ran_on}, not on {asked_for}")


def _require_close(found: np.ndarray, expected: np.ndarray, tolerance: float, what: str) -> None:
    """`tolerance` is a share of the largest expected value."""
    if found.shape != expected.shape:
        raise CheckFailed(f"{what} are shaped {found.shape}, and the CPU's {expected.shape}")
    gap = np.abs(found - expected).max() / np.abs(expected).max()
    if np.isnan(gap) or gap > tolerance:
        raise CheckFailed(f"{what} differ from the CPU's by {gap:.2%} of the largest")
