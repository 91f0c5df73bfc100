"""Which jobs a command stands for, and which settings it refuses."""

from pathlib import Path

import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.records import store
from mbtibench.report.board import rank
from mbtibench.runner.plan import plan
from mbtibench.spec import compose, sweeps

RUNS = Path("runs")


@pytest.mark.usefixtures("quick_cli")
def test_a_sweep_over_settings_chooses_on_inner_folds(cli):
    assert "chosen on validation" in cli("-m", "data.path=posts.csv", "model=tree", "model.max_depth=1,4")
    runs = store.load_all(RUNS)
    for better, worse in (runs, runs[::-1]):  # whichever is better on the test rows, validation decides
        better.metrics["validation/mean/macro_f1"], worse.metrics["validation/mean/macro_f1"] = 0.6, 0.5
        [board] = rank(runs)
        assert [(entry.runs, entry.rank) for entry in board.entries] == [([better], 1), ([worse], None)]


@pytest.mark.usefixtures("quick_cli")
@pytest.mark.parametrize(
    "arguments",
    [
        "data.path=posts.csv data.authors=50",
        "data.text_column=body",
        "data.path=posts.csv data.trait_columns=[a] data.type_column=b",
        "model=svm model.gamma=3",
        "-m model=svm model.kernel=linear,rbf model.degree=3",
        "model=naive_bayes model.smoothing=good_turing model.alpha=2",
        "model=fusion features.embeddings=false features.encoder=other",
        "features=lexicon text.stem=true",
        "protocol=loo +protocol.folds=3",
        "protocol.split_file=posts.csv protocol.test_share=0.3",
        "experiment=tree_study model=svm",
        "experiment=tree_study text.mask=none",
        "experiment=essay_study protocol=kfold",
        "audit posts.csv text.mask=none",
        "export posts.csv out.csv text.stem=true",
        "score posts.csv posts.csv model=svm",
        "predict runs posts.csv text.mask=none",
    ],
)
def test_a_setting_without_effect_is_refused_by_name(cli, arguments):
    name = arguments.split()[-1].lstrip("+").partition("=")[0]
    assert f"{name} has no effect" in cli(*arguments.split(), status=2)


@pytest.mark.usefixtures("quick_cli")
def test_a_setting_that_one_job_of_a_sweep_uses_is_taken(cli):
    cli("-m", "data.path=posts.csv", "model=svm", "model.kernel=linear,rbf", "model.gamma=2", "model.C=1")
    with pytest.raises(UserError, match=r"model\.gamma has no effect"):
        mbtibench.run(model={"name": "svm", "gamma": 2})


def test_only_a_sweep_over_one_models_settings_is_validated():
    def validated(*overrides):
        configs = map(compose.from_overrides, sweeps.expand(overrides, is_sweep=True))
        return {spec.protocol.validate for spec in plan(list(configs))}

    assert validated("model.max_depth=1,2") == validated("text.stem=true,false", "seed=0,1") == {True}
    assert validated("model=tree,svm", "task=axes,types", "seed=0,1", "text.mask=none,strict") == {False}
    assert validated("model.max_depth=1,2", "protocol=train_val_test") == {False}
