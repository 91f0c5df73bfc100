"""How one fitted model's output becomes calibrated probabilities and answers."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.evaluation.calibration import sigmoid


def _nothing() -> np.ndarray:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Rule:
    """By default it changes nothing, and the model's likeliest class is the answer."""

    # (targets, classes): what the calibrated probabilities are multiplied by before the largest is taken.
    weights: np.ndarray = field(default_factory=lambda: np.ones((1, 1)))
    # One of each for every trait. A probability below the floor counts as the floor, since 0 has no log odds.
    floors: np.ndarray = field(default_factory=_nothing)
    slopes: np.ndarray = field(default_factory=_nothing)
    intercepts: np.ndarray = field(default_factory=_nothing)

    @property
    def calibrates(self) -> bool:
        return len(self.slopes) > 0

    def log_odds(self, poles: np.ndarray) -> np.ndarray:
        """From the model's (authors, traits, 2) probabilities to the log odds of the second pole."""
        logs = np.log(np.maximum(poles, self.floors[:, None]))
        return logs[:, :, 1] - logs[:, :, 0]

    def chances(self, log_odds: np.ndarray) -> np.ndarray:
        """The calibrated probabilities of the second pole."""
        return sigmoid(self.slopes * log_odds + self.intercepts)

    def save(self, folder: Path) -> None:
        """Write its arrays into a folder."""
        save_arrays(folder, vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Rule":
        """Read what `save` wrote."""
        return cls(**load_arrays(folder))
