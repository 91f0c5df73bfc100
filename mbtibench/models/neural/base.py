"""What the networks share: the way from `fit` to probabilities."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from mbtibench.backend.devices import Stage
from mbtibench.core.errors import UserError
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import deal
from mbtibench.evaluation.thresholds import softmax
from mbtibench.features.hub import require_neural
from mbtibench.models.base import Context, Model
from mbtibench.models.neural.settings import TrainingSettings

if TYPE_CHECKING:
    from torch import nn

    from mbtibench.models.neural.batches import Source

Dropout = Annotated[float, Field(ge=0, le=0.95)]
VALIDATION_SHARE = 0.2  # of the training rows, when the protocol has no validation rows
FEWEST_VALIDATION_ROWS = 10  # fewer would choose the epoch at random
MEMORY_REMEDY = "lower model.batch_size or model.posts_per_step"
WEIGHTS = "network.safetensors"


@dataclass
class Neural(TrainingSettings, Model):
    """A network that Lightning trains. Subclasses say how to build it and how to feed it."""

    stage: ClassVar[Stage] = Stage(cpu="torch", gpu="torch", gpu_from_authors=2_000, check="networks")
    wants_validation: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_neural(f"the {type(self).__name__} model")
        self.device: Literal["cpu", "cuda"] = "cpu"

    def create(self, x: Any, outputs: int, context: Context) -> "nn.Module":
        """A network that is ready to train. `x` holds the training rows."""
        raise NotImplementedError

    def recreate(self, outputs: int, folder: Path) -> "nn.Module":
        """A network of the same shape, for the saved weights."""
        raise NotImplementedError

    def source(self, x: Any) -> "Source":
        """`x` on the device."""
        raise NotImplementedError

    def parameter_groups(self, network: Any) -> list[dict[str, Any]]:
        """For AdamW. A group's learning rate rises to its `warm_up_to` during the first epoch, if it has one."""
        return [{"params": list(network.parameters())}]

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        import torch

        from mbtibench.features.encoder import memory_advice
        from mbtibench.models.neural.training import Learner, train

        self.device = context.placement.device
        self.shape_ = np.array([y.shape[1], context.classes])
        (x, y), held_out = _with_validation(x, y, context)
        if context.is_regression:  # the network learns standardised scores
            self.centre_, self.spread_ = y.mean(axis=0), y.std(axis=0) + 1e-12
            y = (y - self.centre_) / self.spread_
        with memory_advice(MEMORY_REMEDY), torch.random.fork_rng([0] if context.placement.on_gpu else []):
            torch.manual_seed(context.seed)
            self.module = self.create(x, y.shape[1] * context.classes, context)
            validation = (self.source(held_out[0]), held_out[1]) if held_out else None
            learner = Learner(
                self.module, self.parameter_groups(self.module), self, (self.source(x), y), validation, context
            )
            train(learner)

        self._held_out = None
        if held_out and (best := learner.best_scores) is not None:
            output = self._on_scale(best)[:, :, None] if context.is_regression else softmax(best)
            self._held_out = HeldOut(output, held_out[1])

    def held_out(self, x: Any, y: np.ndarray, context: Context) -> HeldOut | None:
        return self._held_out

    def predict_proba(self, x: Any) -> np.ndarray:
        return softmax(self._outputs(x))

    def predict_scores(self, x: Any) -> np.ndarray:
        return self._on_scale(self._outputs(x))

    def _on_scale(self, outputs: np.ndarray) -> np.ndarray:
        return self.centre_ + self.spread_ * outputs[:, :, 0]

    def _outputs(self, x: Any) -> np.ndarray:
        from mbtibench.features.encoder import memory_advice
        from mbtibench.models.neural.scoring import full_precision, score

        if not len(x):
            return np.zeros((0, *self.shape_))
        with memory_advice("lower model.batch_size"), full_precision():
            scores = score(self.module.to(self.device), self.source(x), self.batch_size, self.device)
        return scores.reshape(len(x), *self.shape_)

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        super().save(folder)
        # Copies, since safetensors refuses tensors that share memory, as an LSTM's or tied weights do.
        weights = {name: value.cpu().clone().contiguous() for name, value in self.module.state_dict().items()}
        save_file(weights, folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        super().load(folder)
        self.device = "cpu"
        if "log_prior_" in vars(self):  # run folders before format 3 tell the shape by that alone
            self.shape_ = np.array(vars(self)["log_prior_"].shape)
        self.module = self.recreate(int(self.shape_.prod()), folder)
        try:
            self.module.load_state_dict(load_file(folder / WEIGHTS))
        except (SafetensorError, RuntimeError, OSError) as error:
            raise UserError(f"{folder / WEIGHTS} is damaged, or belongs to another network: {error}") from None


def _with_validation(
    x: Any, y: np.ndarray, context: Context
) -> tuple[tuple[Any, np.ndarray], tuple[Any, np.ndarray] | None]:
    """The rows to train on, and the rows that choose the epoch, and that the task calibrates on."""
    if context.validation is not None:
        return (x, y), context.validation if len(context.validation[1]) >= FEWEST_VALIDATION_ROWS else None
    parts = deal(y, context.groups, [1 - VALIDATION_SHARE, VALIDATION_SHARE], context.seed)
    kept, held_out = (np.flatnonzero(parts == part) for part in (0, 1))
    if len(held_out) < FEWEST_VALIDATION_ROWS:
        return (x, y), None
    return (x[kept], y[kept]), (x[held_out], y[held_out])
