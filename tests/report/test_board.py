"""Which runs share a board or a row, and which is chosen."""

from dataclasses import replace

import numpy as np
import pytest

import mbtibench
from mbtibench.report.board import rank
from tests.support import write_csv


def with_parts(run, **parts):
    return replace(run, identity_parts=replace(run.identity_parts, **parts))


def test_only_comparable_runs_share_a_board_and_seeds_are_summarised(planted):
    runs = [mbtibench.run(planted, model=name, seed=seed) for name in ("linear", "majority") for seed in (0, 1)]
    others = [
        mbtibench.run(planted, model="majority", **other)
        for other in ({"text": {"mask": "none"}}, {"protocol": "kfold"})
    ]
    together, *apart = rank(runs + others)
    assert [(entry.label, len(entry.runs), entry.rank) for entry in together.entries] == [
        ("linear", 2, 1),
        ("majority", 2, 2),
    ]
    assert together.entries[0].headline == pytest.approx(np.mean([run.metrics["mean/macro_f1"] for run in runs[:2]]))
    assert len(apart) == 2
    _, one_seed = rank([*runs, mbtibench.run(planted, model="logistic")])
    assert [len(entry.runs) for entry in one_seed.entries] == [1, 1, 1]


@pytest.mark.parametrize(
    ("part", "value", "label"),
    [
        ("code", {"mbtibench": "edited"}, "code="),
        ("resources", {"encoder": "f" * 64}, "encoder=ffffff"),
        ("libraries", {"numpy": "9.9"}, "numpy=9.9"),
        ("devices", {"fit": "cuda cupy"}, "fit=cuda cupy"),
    ],
)
def test_runs_are_averaged_only_if_they_differ_in_their_seeds_alone(planted, part, value, label):
    first, second = (mbtibench.run(planted, model="logistic", seed=seed, protocol={"seed": 0}) for seed in (0, 1))
    assert [len(entry.runs) for entry in mbtibench.rank([first, second])[0].entries] == [2]
    other = with_parts(second, **{part: getattr(second.identity_parts, part) | value})
    [board] = mbtibench.rank([first, other])
    assert other.identity_parts.digest != second.identity
    assert len({entry.label for entry in board.entries}) == 2 and label in board.entries[1].label


def test_no_two_boards_share_a_title(planted, tmp_path):
    split, runs = tmp_path / "split.csv", []
    for seed, step in enumerate((2, 3)):  # one name, two contents
        write_csv(split, [("id", "fold"), *((n, "train" if n % step else "test") for n in range(240))])
        runs.append(mbtibench.run(planted, model="majority", protocol={"split_file": split}, seed=seed))
    for protocol in (
        {"name": "kfold", "folds": 3},
        {"name": "kfold"},
        {"test_share": 0.3},
        {"group_duplicates": False},
        {},
    ):
        runs.append(mbtibench.run(planted, model="majority", protocol=protocol))
    runs.append(mbtibench.run(replace(planted, labels=1 - planted.labels), model="majority"))
    runs += [mbtibench.run(planted, model=model, protocol="train_val_test", seed=seed) for model, seed in
             (("majority", 0), ("majority", 9), ("logistic", 1), ("logistic", 8))]  # fmt: skip
    titles = [board.title for board in mbtibench.rank(runs)]
    assert len(titles) == len(set(titles)) == 10
    assert "protocol.folds=3" in titles[2] and "2 seeds (split seeds 0, 9)" in titles[8]


def test_running_the_winner_again_leaves_it_the_winner(planted):
    def run(penalty, **settings):
        return mbtibench.run(planted, model={"name": "logistic", "C": penalty}, **settings)

    sweep = [run(penalty, protocol={"validate": True}) for penalty in (1e-4, 1, 100)]
    winner = mbtibench.rank(sweep)[0].entries[0]
    penalty = winner.runs[0].config["model"]["C"]
    for again in (run(penalty), run(float(penalty)), run(penalty, seed=1, protocol={"seed": 0})):
        first, *others = mbtibench.rank([*sweep, again])[0].entries
        assert (first.label, first.flags) == (winner.label, winner.flags) and [each.rank for each in others] == [
            None
        ] * 2


def test_a_setting_keeps_its_label_where_it_stands_alone(planted):
    runs = [mbtibench.run(planted, model={"max_depth": depth}, seed=seed) for depth, seed in ((1, 0), (3, 0), (3, 1))]
    assert [entry.label for entry in mbtibench.rank(runs)[1].entries] == ["tree max_depth=3"]
