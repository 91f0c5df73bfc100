"""The Lightning module that trains every network."""

import logging
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor, nn

from mbtibench.core.errors import UserError
from mbtibench.evaluation.thresholds import balanced_weights, fit_temperature, softmax
from mbtibench.features.encoder import fast_precision
from mbtibench.models.base import Context
from mbtibench.models.neural.batches import Layout, Source
from mbtibench.models.neural.graphs import Replayer
from mbtibench.models.neural.scoring import score
from mbtibench.models.neural.settings import TrainingSettings

Labelled = tuple[Source, np.ndarray]


class Epoch:
    """The rows of each batch, shuffled anew on every pass."""

    def __init__(self, authors: int, batch_size: int, random: np.random.Generator) -> None:
        self.authors, self.batch_size, self.random = authors, batch_size, random

    def __len__(self) -> int:
        return -(-self.authors // self.batch_size)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.array_split(self.random.permutation(self.authors), len(self)))


class Learner(lightning.LightningModule):
    """Trains `network` in place, and leaves it with the weights of its best epoch."""

    def __init__(
        self,
        network: nn.Module,
        parameter_groups: list[dict[str, Any]],
        settings: TrainingSettings,
        training: Labelled,
        validation: Labelled | None,
        context: Context,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False  # a CUDA graph must hold the optimiser's step too
        self.network, self.settings, self.validation, self.context = network, settings, validation, context
        self.parameter_groups = parameter_groups
        self.source, y = training
        device = context.placement.device
        is_weighted = settings.class_weights and not context.is_regression
        weights = balanced_weights(y, context.classes) if is_weighted else np.ones(y.shape)
        self.labels = torch.tensor(y, dtype=torch.float32 if context.is_regression else torch.long, device=device)
        self.weights = torch.tensor(weights, dtype=torch.float32, device=device)
        self.loss_sum = torch.zeros((), device=device)  # read once an epoch: reading waits for the device
        self.bf16 = (fast_precision(device) if settings.precision == "auto" else settings.precision) == "bf16"
        self.replayed = context.placement.on_gpu and getattr(network, "replayable", False)
        self.random = np.random.default_rng(context.seed)
        self.epoch = Epoch(len(y), settings.batch_size, self.random)
        self.best_loss, self.best_epoch = np.inf, 0
        self.best_weights: dict[str, Tensor] = {}
        self.best_scores: np.ndarray | None = None  # of the validation rows

    def train_dataloader(self) -> Epoch:
        return self.epoch

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # the corpus is there already

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.optimizer = torch.optim.AdamW(
            self.parameter_groups,
            lr=self.settings.learning_rate,
            weight_decay=self.settings.weight_decay,
            fused=True,
            capturable=self.replayed,
        )
        return self.optimizer

    def on_train_start(self) -> None:
        self.started = time.monotonic()
        self.run_step: Callable[[Tensor, Layout], None] = Replayer(self._step) if self.replayed else self._step

    def on_train_epoch_start(self) -> None:
        self.network.train()
        self.loss_sum.zero_()
        self.authors_seen = 0

    def training_step(self, rows: np.ndarray, number: int) -> None:
        steps = len(self.epoch)
        done = self.current_epoch * steps + number + 1
        for group in self.optimizer.param_groups:
            if "warm_up_to" in group:
                group["lr"] = group["warm_up_to"] * min(done / steps, 1)
        index, layout = self.source.plan(rows, self.random)
        self.run_step(torch.from_numpy(index).to(self.device, non_blocking=True), layout)
        self.authors_seen += len(rows)
        self.context.progress("training", done, self.settings.epochs * steps)
        if self.settings.max_seconds is not None and time.monotonic() - self.started > self.settings.max_seconds:
            self.trainer.should_stop = True

    def on_train_epoch_end(self) -> None:
        epoch, loss = self.current_epoch + 1, float(self.loss_sum) / self.authors_seen
        if not np.isfinite(loss):
            raise UserError(f"the loss was not finite in epoch {epoch}; lower model.learning_rate")
        self.context.curve("train_loss", epoch, loss)
        if self.validation is None:
            return
        source, y = self.validation
        with self._precision(cached=True):
            scores = score(self.network, source, self.settings.batch_size, self.device).reshape(*y.shape, -1)
        loss = unexplained_share(scores[:, :, 0], y) if self.context.is_regression else calibrated_loss(scores, y)
        self.context.curve("validation_loss", epoch, loss)
        if loss < self.best_loss:
            self.best_loss, self.best_epoch, self.best_scores = loss, epoch, scores
            self.best_weights = {name: value.clone() for name, value in self.network.state_dict().items()}
        elif self.settings.patience is not None and epoch - self.best_epoch >= self.settings.patience:
            self.trainer.should_stop = True

    def on_train_end(self) -> None:
        del self.run_step  # frees the graphs' memory
        if self.best_weights:
            self.network.load_state_dict(self.best_weights)

    def _step(self, index: Tensor, layout: Layout) -> None:
        rows = index[: layout.authors]
        with self._precision(cached=not self.replayed):
            scores = self.network(self.source.batch(index, layout))
        scores = scores.float().reshape(-1, self.context.classes)  # (authors * targets, classes)
        if self.context.is_regression:
            losses = (scores[:, 0] - self.labels[rows].ravel()) ** 2
        else:
            losses = nn.functional.cross_entropy(scores, self.labels[rows].ravel(), reduction="none")
        loss = (losses * self.weights[rows].ravel()).mean()
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.loss_sum += loss.detach() * layout.authors

    def _precision(self, cached: bool) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=cached)


def calibrated_loss(scores: np.ndarray, y: np.ndarray) -> float:
    """The loss with balanced classes, centred scores and the best temperature, since the task will calibrate them.

    A network drifts and grows overconfident while its ranking of authors still improves.
    """
    weights = balanced_weights(y, scores.shape[2])
    scores = scores - (weights[..., None] * scores).mean(axis=0)
    probabilities = softmax(fit_temperature(scores, y)[:, None] * scores)
    losses = -np.log(np.take_along_axis(probabilities, y[..., None], axis=2)[..., 0] + 1e-12)
    return float(np.average(losses, weights=weights))


def unexplained_share(scores: np.ndarray, y: np.ndarray) -> float:
    """What `calibrated_loss` is for a regression: of the variance, at the best scale. A negative correlation adds."""
    scores, y = scores - scores.mean(axis=0), y - y.mean(axis=0)
    correlations = (scores * y).mean(axis=0) / (scores.std(axis=0) * y.std(axis=0) + 1e-12)
    return float(np.mean(1 - correlations * np.abs(correlations)))


def train(learner: Learner) -> None:
    """Run the learner's epochs on its device."""
    with _as_a_library():
        lightning.Trainer(
            accelerator=learner.context.placement.device,
            devices=1,
            max_epochs=learner.settings.epochs,
            barebones=True,  # progress and curves leave through the context, and the harness saves the model
            plugins=[LightningEnvironment()],  # one process, whatever SLURM or MPI launched it
        ).fit(learner)


@contextmanager
def _as_a_library() -> Iterator[None]:
    """Silence Lightning's banners, and let Ctrl-C through: it exits instead, and then ignores the signal."""
    logger = logging.getLogger("pytorch_lightning")
    level, on_interrupt = logger.level, signal.getsignal(signal.SIGINT)
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            signal.signal(signal.SIGINT, on_interrupt)
            raise KeyboardInterrupt from None
        raise
    finally:
        logger.setLevel(level)
