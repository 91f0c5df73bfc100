import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from mbtibench import UserError
from mbtibench.core.traits import AXES, TYPES
from mbtibench.evaluation import balance, metrics, splits, statistics, thresholds
from mbtibench.evaluation.metrics import Outcome

seeds = st.integers(0, 10_000)


def test_types_are_numbered_alphabetically():
    assert TYPES.index("INFJ") == 8


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(seeds, st.integers(2, 40))
def test_scores_equal_scikit_learns(seed, authors):
    random = np.random.default_rng(seed)
    labels, decided = random.integers(2, size=(2, authors, 4))
    found = metrics.outcomes(AXES, labels, decided)
    scores = metrics.decision_scores(AXES, found)
    for name, outcome in found.items():
        pair = outcome.truth, outcome.predicted
        assert scores[f"{name}/accuracy"] == pytest.approx(reference.accuracy_score(*pair))
        lacks_a_pole = name != "type" and len(set(outcome.truth)) == 1
        expected = 0.5 if lacks_a_pole else reference.balanced_accuracy_score(*pair)
        assert scores[f"{name}/balanced_accuracy"] == pytest.approx(expected)
        assert scores[f"{name}/mcc"] == pytest.approx(reference.matthews_corrcoef(*pair))
        poles = None if name == "type" else [0, 1]
        assert scores[f"{name}/macro_f1"] == pytest.approx(reference.f1_score(*pair, average="macro", labels=poles))
    assert scores["type/accuracy"] == pytest.approx((labels == decided).all(axis=1).mean())
    assert scores["IE/precision_E"] == pytest.approx(reference.precision_score(labels[:, 0], decided[:, 0]))
    assert scores["IE/recall_I"] == pytest.approx(reference.recall_score(labels[:, 0], decided[:, 0], pos_label=0))
    truth, chances = np.r_[0, 1, labels[:, 0]], random.integers(4, size=authors + 2) / 4
    assert metrics.auc(truth, chances) == pytest.approx(reference.roc_auc_score(truth, chances))


@given(seeds, st.integers(20, 200), st.integers(2, 6))
def test_folds_test_everyone_once_and_keep_groups_whole(seed, authors, count):
    random = np.random.default_rng(seed)
    labels, groups = random.integers(2, size=(authors, 4)), random.integers(authors, size=authors)
    folds = splits.cross_validation(labels, groups, count, seed)
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(authors))
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds)


@given(seeds)
def test_splits_are_stratified_as_far_as_rare_types_allow(seed):
    labels = (np.random.default_rng(seed).random((500, 4)) < [0.2, 0.1, 0.5, 0.6]).astype(int)
    fold, types = splits.single_split(labels, None, 0.2, 0.2, seed), labels @ [8, 4, 2, 1]
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (300, 100, 100)
    assert np.abs(np.bincount(types[fold.test], minlength=16) - 0.2 * np.bincount(types, minlength=16)).max() <= 1


@given(seeds, st.sampled_from(["loo", 2, 5]), st.sampled_from([2, 16]))
def test_evened_folds_train_on_the_same_counts_of_people_and_rest_no_more_than_that_takes(seed, count, classes):
    random = np.random.default_rng(seed)
    groups = np.r_[np.arange(25), random.integers(25, size=8)]
    labels = random.integers(classes, size=25)[groups]
    numbers = splits.fold_numbers(labels[:, None], groups, count, seed)
    plain = balance.Folds.plain(numbers, numbers.max() + 1)

    def people_per_class(rows):
        return np.bincount(labels[np.unique(groups[rows])], minlength=classes).tolist()

    fewest = np.min([people_per_class(fitting) for fitting, _ in plain], axis=0).tolist()
    for (fitting, held_out), (_, tested) in zip(
        balance.with_equal_counts(plain, labels, groups, seed), plain, strict=True
    ):
        assert people_per_class(fitting) == fewest and held_out.tolist() == tested.tolist()
        assert not set(groups[fitting]) & set(np.delete(groups, fitting))


def test_more_folds_than_authors():
    with pytest.raises(UserError, match="5 folds"):
        splits.cross_validation(np.zeros((3, 4), int), None, 5, 0)


def test_calibration_recovers_a_known_temperature():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 1, 2))
    y = (random.random((5000, 1)) < thresholds.softmax(2.5 * scores)[:, :, 1]).astype(int)
    assert thresholds.fit_temperature(scores, y)[0] == pytest.approx(2.5, rel=0.08)


def simulated(random, truth, skill):
    """A model that is right with probability `skill`."""
    return {"IE": Outcome(np.arange(len(truth)), truth, truth ^ (random.random(len(truth)) > skill), 2)}


def test_intervals_cover_the_true_score_95_times_in_100():
    random = np.random.default_rng(0)
    true_score = metrics.macro_f1(np.array([[0.7 * 0.75, 0.7 * 0.25], [0.3 * 0.25, 0.3 * 0.75]]))
    covered = 0
    for seed in range(400):
        found = simulated(random, (random.random(300) < 0.3).astype(int), 0.75)
        low, high = statistics.interval(statistics.bootstrap([[found]], seed, 400)[0]["IE/macro_f1"])
        covered += low <= true_score <= high
    assert 0.92 <= covered / 400 <= 0.975


def ranks_of(models):
    samples = [sampled["mean/macro_f1"] for sampled in statistics.bootstrap([[m] for m in models], resamples=300)]
    scores = [float(metrics.macro_f1(model["IE"].confusion)) for model in models]
    return statistics.ranks(scores, statistics.paired_p_values(scores, samples))


def test_equal_models_tie_and_a_better_one_wins():
    random, truth = np.random.default_rng(1), np.arange(400) % 2
    false_alarms = sum(max(ranks_of([simulated(random, truth, 0.7) for _ in range(6)])) > 1 for _ in range(200))
    assert false_alarms / 200 <= 0.075  # uncorrected, 15 pairs would raise one in about a third of the trials
    assert ranks_of([simulated(random, truth, skill) for skill in (0.6, 0.9, 0.6)]) == [2, 1, 2]


def test_repeating_a_seed_does_not_count_an_author_twice():
    found = simulated(np.random.default_rng(2), np.arange(200) % 2, 0.7)
    once, thrice = (sampled["mean/macro_f1"] for sampled in statistics.bootstrap([[found], [found] * 3]))
    assert statistics.interval(thrice) == pytest.approx(statistics.interval(once))


def test_copies_of_a_person_count_once_in_an_interval():
    one = simulated(np.random.default_rng(2), np.arange(50) % 2, 0.7)["IE"]
    copied = Outcome(np.arange(500), np.tile(one.truth, 10), np.tile(one.predicted, 10), 2)
    once = statistics.bootstrap([[{"IE": one}]])[0]["IE/macro_f1"]
    tenfold = statistics.bootstrap([[{"IE": copied}]], people=np.arange(500) % 50)[0]["IE/macro_f1"]
    np.testing.assert_allclose(tenfold, once, atol=1e-5)


def test_a_resample_without_the_rare_pole_does_not_flatter_a_constant_model():
    constant = {"NS": Outcome(np.arange(30), (np.arange(30) < 1).astype(int), np.zeros(30, int), 2)}
    assert statistics.bootstrap([[constant]])[0]["NS/macro_f1"].max() <= 0.5


def test_ranks_never_improve_down_the_table():
    p_values = np.ones((4, 4))
    p_values[0, 2] = p_values[1, 2] = 0.01  # the last is too noisy to differ from anyone
    assert statistics.ranks([0.7, 0.6, 0.5, 0.4], p_values) == [1, 1, 3, 3]
