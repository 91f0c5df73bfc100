"""XGBoost."""

from dataclasses import dataclass, replace
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mbtibench.backend.arrays import Array, to_host
from mbtibench.backend.devices import Placement, Stage, xgboost_device
from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.parallel import in_threads, is_abandoned, threads
from mbtibench.core.settings import Count, Share
from mbtibench.models.base import Context, Model, present_classes

SMALL_MATRIX = 1_500_000  # entries. Up to here XGBoost's own threads mostly wait, so the targets run side by side


@dataclass
class XGBoost(Model):
    """Always reads host CSR: XGBoost rejects CuPy's, and takes an absent entry as missing but a dense zero as zero."""

    rounds: Count
    max_depth: Count
    learning_rate: Share
    bins: Annotated[int, Field(ge=2)]
    feature_share: Share

    stage: ClassVar[Stage] = Stage(cpu="xgboost", gpu="xgboost", gpu_from_authors=30_000, check="xgboost")
    predicts_with: ClassVar[str | None] = "xgboost"
    fits_side_by_side: ClassVar[bool] = True

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        import xgboost

        x, targets = to_host(x), y.shape[1]
        workers = 1 if context.placement.on_gpu or x.nnz > SMALL_MATRIX else min(targets, threads())
        histograms = 16 * x.shape[1] * min(self.bins, x.shape[0]) * min(2 ** min(self.max_depth, 20), x.shape[0])
        require_memory(workers * (24 * x.nnz + histograms), "XGBoost", "lower features.max_features or model.bins")
        self.present_ = present_classes(y, context.classes)
        rounds_done = count(1)

        def boost(share: np.ndarray) -> list[Any]:
            data, boosters = xgboost.QuantileDMatrix(x, max_bin=self.bins, nthread=threads()), []
            for labels in share:
                # Labels must be 0 to k-1, which a fold that lacks a rare type would break.
                classes, compact = np.unique(labels, return_inverse=True)
                data.set_label(labels if context.is_regression else compact)
                booster = xgboost.Booster(self._parameters(len(classes), context) | {"nthread": threads()}, [data])
                for round_number in takewhile(lambda _: not is_abandoned(), range(self.rounds)):
                    booster.update(data, round_number)
                    context.progress("boosting", next(rounds_done), targets * self.rounds)
                self._device = xgboost_device(booster)
                booster.set_param({"device": "cpu"})  # predicting from host rows is quickest there
                boosters.append(booster.reset())
            return boosters

        self._boosters = list(chain(*in_threads(boost, np.array_split(y.T, workers))))

    def _parameters(self, classes: int, context: Context) -> dict[str, Any]:
        objective: dict[str, Any] = {"objective": "reg:squarederror" if context.is_regression else "binary:logistic"}
        if classes > 2 and not context.is_regression:
            objective = {"objective": "multi:softprob", "num_class": classes}
        return objective | {
            "tree_method": "hist",
            "max_depth": self.max_depth,
            "eta": self.learning_rate,
            "max_bin": self.bins,
            "colsample_bytree": self.feature_share,
            "device": context.placement.device,
            "seed": context.seed,
        }

    def ran_on(self, planned: Placement) -> Placement:
        return planned if self._device == planned.device else replace(planned, device="cpu", reason="XGBoost fell back")

    def predict_proba(self, x: Array) -> np.ndarray:
        x = to_host(x)
        probabilities = np.zeros((x.shape[0], *self.present_.shape))
        for target, (booster, present) in enumerate(zip(self._boosters, self.present_, strict=True)):
            scores = booster.inplace_predict(x)
            scores = np.stack([1 - scores, scores], axis=1) if scores.ndim == 1 else scores
            probabilities[:, target, present] = scores if present.sum() > 1 else 1
        return probabilities

    def predict_scores(self, x: Array) -> np.ndarray:
        return np.stack([booster.inplace_predict(to_host(x)) for booster in self._boosters], axis=1)

    def save(self, folder: Path) -> None:
        save_arrays(folder, {"present": self.present_})
        for target, booster in enumerate(self._boosters):
            (folder / f"head-{target}.ubj").write_bytes(booster.save_raw("ubj"))

    def load(self, folder: Path) -> None:
        import xgboost

        self.present_ = load_arrays(folder)["present"]
        files = [folder / f"head-{target}.ubj" for target in range(len(self.present_))]
        self._boosters = [xgboost.Booster(model_file=bytearray(file.read_bytes())) for file in files]
