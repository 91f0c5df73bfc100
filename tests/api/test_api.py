"""The Python API."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.models.majority import Majority
from tests.conftest import ROOT
from tests.support import (
    command,
    results,
)


def test_the_python_api_loads_neither_mlflow_nor_torch():
    script = "import mbtibench, sys; mbtibench.run(model='xgboost', data={'authors': 50}); "
    script += "print({'mlflow', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "set()"


@pytest.mark.parametrize("call", [mbtibench.run, mbtibench.audit])
def test_a_corpus_without_labels_is_refused(call):
    with pytest.raises(UserError, match="no labels"):
        call(mbtibench.from_texts([f"tea and book {n}" for n in range(20)]))


def test_the_python_api_refuses_limits():
    for call in (mbtibench.run, partial(mbtibench.study, "tree_study")):
        with pytest.raises(UserError, match="limits need the command line"):
            call(limits={"seconds": 5})


def test_the_python_api_works_inside_a_users_hydra_app(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/tree.yaml").write_text("theirs: 1\n")
    (tmp_path / "config.yaml").write_text("defaults:\n  - model: tree\n  - _self_\nauthors: 40\n")
    (tmp_path / "app.py").write_text(
        "import hydra, mbtibench\n"
        "from hydra.core.hydra_config import HydraConfig\n"
        "@hydra.main(config_path='.', config_name='config', version_base='1.2')\n"
        "def main(config):\n"
        "    run = mbtibench.run(data={'authors': config.authors}, model='tree')\n"
        "    theirs = hydra.compose('config').model.theirs\n"
        "    print(run.data['authors'], theirs, HydraConfig.get().job.name, hydra.version.getbase())\n"
        "main()\n"
    )
    output = subprocess.check_output([sys.executable, "app.py", "-m", "authors=30,50"], cwd=tmp_path, text=True)
    assert [line for line in output.splitlines() if "HYDRA" not in line] == ["30 1 app 1.2", "50 1 app 1.2"]


def test_the_released_example_still_runs(tmp_path):
    output = command("-m", "--config-dir", ROOT / "examples/conf", "model=my_estimator,my_model", "data.authors=60",
                     cwd=tmp_path, env={"PYTHONPATH": str(ROOT / "examples")})  # fmt: skip
    assert "my_model" in output and [record["status"] for record in results(tmp_path / "runs")] == ["ok", "ok"]


@dataclass
class Weighted(Majority):
    weights: dict
    sizes: tuple = (1, 2)

    def fit(self, x, y, context):
        assert (self.weights, self.sizes) == ({0: 1.0, 1: 3.0}, (1, 2))
        super().fit(x, y, context)


def test_a_users_settings_arrive_as_they_were_given(planted):
    assert mbtibench.run(planted, model=Weighted({0: 1.0, 1: 3.0})).chosen == {}
    estimator = {"_target_": "sklearn.svm.LinearSVC", "class_weight": {0: 1, 1: 1e-6}}
    model = {"name": "mine", "_target_": "mbtibench.models.estimator.Estimator", "estimator": estimator}
    assert mbtibench.run(planted, model=model, task={"decision": "plain"}).metrics["TF/recall_F"] == 0
