"""What every model provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mbtibench.backend.devices import HOST, Placement, Request, Stage
from mbtibench.core.arrays import Fitted
from mbtibench.core.progress import Progress, silent
from mbtibench.evaluation.balance import Folds


@dataclass(frozen=True)
class Context:
    """What the harness hands to `fit`."""

    classes: int  # per head: 2, or 16 for task=types
    seed: int = 0
    placement: Placement = HOST
    groups: np.ndarray | None = None  # per training row; rows of one group are duplicates and must stay together
    validation: tuple[Any, np.ndarray] | None = None  # x and y of the protocol's validation rows, if it has any
    progress: Progress = silent
    curve: Callable[[str, int, float], None] = silent  # (name, step, value)
    unconverged: Callable[[], None] = silent  # to call if a solver stops at its limit; tables then say so


@dataclass
class Model(Fitted):
    """Fields are the settings of a file in conf/model. What `fit` learns goes in arrays whose names end in `_`.

    Labels are (authors, heads) integers below `context.classes`: four binary heads, or one head of 16. A class may
    be missing from the training rows. Probabilities are (authors, heads, classes), on the host. A loaded model must
    predict on a CPU, wherever it was fitted. `x` is what the features give, by default a CSR matrix, which may be on
    the GPU (`to_host` fetches it). Other models share it: leave it unchanged.
    """

    reads: ClassVar[str] = "matrix"
    stage: ClassVar[Stage] = Stage(cpu="numpy")
    wants_validation: ClassVar[bool] = False  # whether to fill `context.validation`
    predicts_with: ClassVar[str | None] = None  # a CPU library, if prediction never runs where fitting did
    closed_form_leave_one_out: ClassVar[bool] = False

    def place(self, request: Request, authors: int) -> Placement:
        return self.stage.place(request, authors)

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        raise NotImplementedError

    def predict_proba(self, x: Any) -> np.ndarray:
        raise NotImplementedError

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The likeliest class, after the weights with which a model may move its thresholds."""
        return (probabilities * self.decision_weights()).argmax(axis=2)

    def decision_weights(self) -> np.ndarray:
        """(heads, classes), from the attribute `decision_weights_` if `fit` set it."""
        return getattr(self, "decision_weights_", np.ones((1, 1)))

    def ran_on(self, planned: Placement) -> Placement:
        """Where `fit` really ran, if the library can decide otherwise."""
        return planned

    def word_weights(self) -> np.ndarray | None:
        """(features, heads, classes): how much each feature speaks for each class, in linear models."""
        return None

    def keeps_rows(self) -> bool:
        """Whether the saved model may hold authors' own rows. Then its whole vocabulary is saved as hashes."""
        return False

    def unused_settings(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the end of "has no effect ..."."""
        return {}

    def sources(self) -> dict[str, str]:
        """The digest or revision of every file and hub model that these settings name: part of a run's identity."""
        return {}

    @classmethod
    def search_shortcut(
        cls, candidates: Sequence[Self], x: Any, y: np.ndarray, folds: Folds, context: Context
    ) -> np.ndarray | None:
        """Every candidate's held-out decisions, (candidates, authors, heads), if that is cheaper than refitting."""
        return None


def present_classes(y: np.ndarray, classes: int) -> np.ndarray:
    """(heads, classes): which classes the rows have."""
    return np.array([np.bincount(labels, minlength=classes) > 0 for labels in y.T])
