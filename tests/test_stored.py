"""Runs written by released versions, on synthetic data. They must keep opening."""

import numpy as np
import pytest

import mbtibench
from mbtibench import store
from tests.conftest import ROOT

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize("folder", store.run_folders(STORED), ids=lambda folder: folder.name)
def test_a_stored_run_ranks_and_predicts_as_it_did(folder):
    run = store.load(folder)
    assert mbtibench.rank([run])[0].entries[0].headline == run.metrics["mean/macro_f1"]
    answers = mbtibench.predict(folder, mbtibench.load(STORED / "synthetic.csv"))
    tested = run.predictions.folds >= 0
    chances = np.array([answer["traits"]["TF"]["probabilities"]["F"] for answer in answers])
    np.testing.assert_allclose(chances[tested], run.predictions.probabilities[tested, 2], atol=1e-5)
