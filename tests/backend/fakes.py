"""Stand-ins for a GPU and its libraries."""

import sys
from types import SimpleNamespace

import numpy as np
from sklearn import ensemble

from mbtibench.backend import devices


def imagine_gpu(monkeypatch, *working):
    """A card on which these libraries have passed their checks."""
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library, check: None if library in working else "absent")


def imitate_cuml(monkeypatch, learns=True, export=lambda forest: forest):
    """cuML's forests, grown by scikit-learn. Returns a list that gets each one's `n_bins`."""
    bins_asked_for = []

    def like_cuml(kind):
        class Forest:
            def __init__(self, split_criterion, n_bins, max_batch_size, **settings):
                self.forest = kind(**settings)
                bins_asked_for.append(n_bins)

            def fit(self, x, y):
                self.forest.fit(x if learns else np.zeros_like(x), y)
                return self

            def as_sklearn(self):
                return export(self.forest)

        return Forest

    forests = {name: like_cuml(getattr(ensemble, name)) for name in ("RandomForestClassifier", "RandomForestRegressor")}
    monkeypatch.setitem(sys.modules, "cuml.ensemble", SimpleNamespace(**forests))
    monkeypatch.setattr("mbtibench.models.trees.to_device", lambda x, placement: x)
    return bins_asked_for
