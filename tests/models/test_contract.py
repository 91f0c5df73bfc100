"""What every model in conf/model must do."""

import importlib.util
import json
from dataclasses import replace

import numpy as np
import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.core.traits import type_indices
from mbtibench.spec.groups import local_models
from tests.support import rows_of

QUICK = {
    "forest": {"trees": 30},
    "xgboost": {"rounds": 10},
    "best_per_axis": {"candidates": ["majority", "linear", "naive_bayes"]},
    "cnn": {"epochs": 8},
    "bilstm": {"epochs": 8},
}
NETWORKS = ("cnn", "bilstm", "bert")


def run(corpus, name, **settings):
    if name in NETWORKS and not importlib.util.find_spec("torch"):
        pytest.skip("needs the neural extra")
    return mbtibench.run(corpus, model={"name": name, **QUICK.get(name, {})}, device="cpu", **settings)


def probabilities(answers):
    return np.array([[list(t["probabilities"].values())[1] for t in answer["traits"].values()] for answer in answers])


@pytest.mark.parametrize("task", ["axes", "types"])
@pytest.mark.parametrize("name", local_models())
def test_a_saved_model_repeats_its_predictions_and_holds_no_post(planted, tmp_path, name, task):
    small = planted.subset(np.arange(60))
    assert len(set(type_indices(small.labels))) < 16  # so that some types are missing from training
    result = run(small, name, task=task, output_dir=tmp_path)
    tested = np.flatnonzero(result.predictions.folds >= 0)[:7]
    posts = [rows_of(small)[author][1] for author in tested]
    answers = mbtibench.predict(result.folder, [*posts, "", "é 😀 unheard"])
    tolerance = 0.02 if name in NETWORKS else 1e-5  # bf16 depends a little on the batch
    np.testing.assert_allclose(probabilities(answers)[:7], result.predictions.probabilities[tested], atol=tolerance)
    assert np.isfinite(probabilities(answers)).all()
    files = [path for path in result.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if posts[0][0][:40].encode() in path.read_bytes()]
    assert not [path for path in files if path.suffix in (".pkl", ".pickle", ".joblib", ".pt", ".ckpt", ".bin")]


@pytest.mark.parametrize("name", [name for name in local_models() if name not in NETWORKS])
def test_a_model_learns_repeats_itself_and_never_sees_test_labels(planted, tmp_path, name):
    result = run(planted, name)
    lead = result.metrics["mean/macro_f1"] - result.metrics["baseline/mean/macro_f1"]
    if name == "chance":
        assert result.headline == pytest.approx(0.5, abs=0.08)
    else:
        assert lead == 0 if name == "majority" else lead > 0.15

    is_test = result.predictions.folds >= 0
    split = tmp_path / "split.csv"
    split.write_text("id,fold\n" + "".join(f"{i},{'test' if t else 'train'}\n" for i, t in enumerate(is_test)))
    flipped = replace(planted, labels=planted.labels ^ is_test[:, None])
    again = run(flipped, name, protocol={"split_file": split})
    assert again.data["split_sha256"] == result.data["split_sha256"]
    np.testing.assert_array_equal(again.predictions.probabilities, result.predictions.probabilities)
    np.testing.assert_array_equal(again.predictions.decisions, result.predictions.decisions)


@pytest.mark.parametrize("name", [name for name in local_models() if name not in NETWORKS])
@pytest.mark.parametrize("task", ["axes", "types"])
def test_one_type_and_a_handful_of_authors_is_no_crash(name, task):
    corpus = mbtibench.from_texts([f"cat dog bird w{i} w{i + 1}" for i in range(6)], ["INFP"] * 6)
    assert run(corpus, name, task=task).metrics["type/accuracy"] == 1


@pytest.mark.parametrize("features", ["svd", "embeddings", "length"])
@pytest.mark.parametrize("name", [name for name in local_models() if name not in NETWORKS])
def test_dense_features_work_with_every_model_that_reads_a_matrix(planted, tmp_path, name, features):
    if features == "embeddings" and not importlib.util.find_spec("torch"):
        pytest.skip("needs the neural extra")
    small = planted.subset(np.arange(30 if features == "embeddings" else 160))
    result = run(small, name, features=features, protocol={"inner_folds": 2}, output_dir=tmp_path)
    tested = result.predictions.folds >= 0
    again = probabilities(mbtibench.predict(result.folder, small))
    np.testing.assert_allclose(again[tested], result.predictions.probabilities[tested], atol=1e-4)
    if features == "svd" and name not in ("majority", "chance"):
        assert result.metrics["TF/auc"] > 0.75


@pytest.mark.parametrize("protocol", ["kfold", "loo"])
def test_held_out_authors_get_their_stored_probabilities_over_folds(planted, tmp_path, protocol):
    small = planted.subset(np.arange(30))
    result = run(small, "linear", protocol=protocol, text={"stem": True}, output_dir=tmp_path)
    answers = mbtibench.predict(result.folder, small)
    np.testing.assert_allclose(probabilities(answers), result.predictions.probabilities, atol=1e-5)
    assert {answer["author"] for answer in answers} == {"held out"}


def test_the_words_that_weighed_most_are_the_planted_ones(planted):
    from mbtibench.data.synthetic import marker_words

    markers = marker_words()[2, 0].tolist()
    [answer] = mbtibench.predict(run(planted, "logistic"), [" ".join(markers * 3) + " ba be bi"])
    assert answer["traits"]["TF"]["pole"] == "T"
    assert len(words := answer["traits"]["TF"]["words"]) == 5 and set(words) <= set(markers)


def test_a_text_without_any_known_word_is_marked(planted):
    answers = mbtibench.predict(run(planted, "logistic", protocol="kfold"), ["ba be", "unheard words", "!"])
    assert [answer["author"] for answer in answers] == ["new", "no known words", "no words"]


@pytest.mark.parametrize(
    ("target", "message"), [("this.s", "trust-code"), ("mbtibench.core.cache.Cache", "not a subclass")]
)
def test_a_tampered_model_runs_no_code(planted, tmp_path, target, message):
    folder = run(planted, "majority", output_dir=tmp_path).folder
    saved = json.loads((folder / "model/model.json").read_text())
    saved["folds"][0][0]["model"]["_target_"] = target
    (folder / "model/model.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match=message):
        mbtibench.predict(folder, ["hello"])


def test_fusion_takes_embeddings_when_asked_and_predicts_with_them(planted, tmp_path):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs the neural extra")
    small = planted.subset(np.arange(30))
    result = mbtibench.run(small, model="fusion", features={"embeddings": True}, device="cpu", output_dir=tmp_path)
    assert result.features_label == "with all-MiniLM-L6-v2"
    tested = result.predictions.folds >= 0
    answers = mbtibench.predict(result.folder, small)
    np.testing.assert_allclose(probabilities(answers)[tested], result.predictions.probabilities[tested], atol=0.02)


def test_fusions_probabilities_are_calibrated():
    result = run(mbtibench.synthetic(authors=1500, posts=4, signal=0.25, seed=2), "fusion")
    tested = result.predictions.folds >= 0
    chances, truth = result.predictions.probabilities[tested].ravel(), result.predictions.labels[tested].ravel()
    for fifth in np.array_split(np.argsort(chances), 5):
        assert chances[fifth].mean() == pytest.approx(truth[fifth].mean(), abs=0.06)
