"""What all jobs share."""

import pytest

import mbtibench


def test_every_model_and_task_sees_the_same_split_and_the_seeds_are_separate(planted):
    def split(**settings):
        return mbtibench.run(planted, **{"model": "majority"} | settings).data["split_sha256"]

    assert split() == split(model="linear", task="types", text={"mask": "none"}) == split(seed=5, protocol={"seed": 0})
    assert split() != split(seed=1) == split(protocol={"seed": 1})


def test_the_default_mask_stops_the_leak():
    corpus = mbtibench.synthetic(authors=600, posts=30, signal=0.0, seed=0)
    assert mbtibench.run(corpus, model="logistic", text={"mask": "none"}).metrics["mean/auc"] > 0.7
    assert mbtibench.run(corpus, model="logistic").metrics["mean/auc"] == pytest.approx(0.5, abs=0.06)
