"""What every model provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from mbtibench.backend.devices import HOST, Placement, Request, Stage
from mbtibench.core.arrays import Fitted
from mbtibench.core.cache import Cache
from mbtibench.core.progress import Progress, silent
from mbtibench.core.traits import Trait
from mbtibench.evaluation.balance import Folds
from mbtibench.evaluation.calibration import HeldOut


@dataclass(frozen=True)
class Context:
    """What the harness hands to `fit`."""

    classes: int  # per target: 2; 16 for task=types; 1 for task=scores
    seed: int = 0
    placement: Placement = HOST
    groups: np.ndarray | None = None  # per training row; rows of one group are duplicates and must stay together
    validation: tuple[Any, np.ndarray] | None = None  # x and y of the protocol's validation rows, if it has any
    progress: Progress = silent
    curve: Callable[[str, int, float], None] = silent  # (name, step, value)
    unconverged: Callable[[], None] = silent  # to call if a solver stops at its limit; tables then say so
    cache: Cache = field(default_factory=Cache)  # for work that other jobs could reuse
    traits: tuple[Trait, ...] = ()  # all that the corpus has
    targets: Sequence[int] = ()  # which of the task's targets the columns of `y` are

    @property
    def is_regression(self) -> bool:
        """Whether `y` holds scores, and `predict_scores` will be asked for."""
        return self.classes == 1


@dataclass
class Model(Fitted):
    """Fields are the settings of a file in conf/model. What `fit` learns goes in arrays whose names end in `_`.

    Labels are (authors, targets) integers below `context.classes`: four binary targets, or one of 16 classes. A class
    may be missing from the training rows. In a regression they are floats. Output is on the host. A loaded model
    must predict on a CPU, wherever it was fitted. `x` is what the features give, by default a CSR matrix, which may be
    on the GPU (`to_host` fetches it). Our models share it, and leave it unchanged; yours gets a copy.
    """

    reads: ClassVar[str] = "matrix"
    stage: ClassVar[Stage] = Stage(cpu="numpy")
    wants_validation: ClassVar[bool] = False  # whether to fill `context.validation`
    predicts_with: ClassVar[str | None] = None  # a CPU library, if prediction never runs where fitting did
    fits_side_by_side: ClassVar[bool] = False  # whether threads may fit it and its inner folds' models at once
    closed_form_leave_one_out: ClassVar[bool] = False
    answers_as_they_are: ClassVar[bool] = False  # whether the task must neither calibrate nor tune them

    def place(self, request: Request, authors: int) -> Placement:
        """The device and library for a corpus of this size."""
        return self.stage.place(request, authors)

    def check(self) -> None:
        """Raise a UserError if the job is sure to fail."""

    def can_read(self, kind: str) -> bool:
        """Whether it takes what such features give."""
        return kind == self.reads

    def nested_choices(self) -> dict[str, list[Any]]:
        """Lists to search that lie inside a setting. Each candidate gets its positions in them as `chosen`."""
        return {}

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        """Learn from the training rows."""
        raise NotImplementedError

    def predict_proba(self, x: Any) -> np.ndarray:
        """(authors, targets, classes): each class's probability. The task calibrates them, and decides."""
        raise NotImplementedError

    def predict_scores(self, x: Any) -> np.ndarray:
        """(authors, targets), after a fit to scores. A model without a regression form leaves this out."""
        raise NotImplementedError

    def offers(self, method: str) -> bool:
        """Whether it has `predict_proba`, or `predict_scores`."""
        return getattr(type(self), method) is not getattr(Model, method)

    def held_out(self, x: Any, y: np.ndarray, context: Context) -> HeldOut | None:
        """After `fit`, with its arguments: output for rows left out of the fit, if that is cheaper than refitting."""
        return None

    def ran_on(self, planned: Placement) -> Placement:
        """Where `fit` really ran, if the library can decide otherwise."""
        return planned

    def cpu_libraries(self) -> set[str]:
        """Those that it may use on a CPU. Their versions are part of a run's identity."""
        return {self.stage.cpu}

    def word_weights(self) -> np.ndarray | None:
        """(features, targets, classes): how much each feature speaks for each class, in linear models."""
        return None

    def keeps_rows(self) -> bool:
        """Whether the saved model may hold authors' own rows. Then its whole vocabulary is saved as hashes."""
        return False

    def own_choices(self) -> list[str]:
        """After `fit`, for each target: what a search of the model's own chose. Empty if it has none."""
        return []

    def may_be_saved(self) -> bool:
        """After `fit`. If not, the run is stored without its model."""
        return True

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
        """The held-out output, (candidates, authors, targets, classes), if that is cheaper than refitting."""
        return None


def present_classes(y: np.ndarray, classes: int) -> np.ndarray:
    """(targets, classes): which classes the rows have. Scores count as one class."""
    if classes == 1:
        return np.ones((y.shape[1], 1), bool)
    return np.array([np.bincount(labels, minlength=classes) > 0 for labels in y.T])
