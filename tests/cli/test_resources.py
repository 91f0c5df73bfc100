"""What the launchers are asked for. No cluster is started: `sinfo` and Ray are stand-ins."""

import os
import sys
from unittest.mock import MagicMock

import hydra
import pytest

from mbtibench.cli import launch, resources
from mbtibench.core.files import CONF
from mbtibench.runner.plan import spec_of

SINFO = """#!/bin/sh
case "$*" in
  *=big) echo "big infinite (null)"; echo "big infinite gpu:h100:4(S:0-1)" ;;
  *=brief) echo "brief 15:00 (null)" ;;
  *) echo "plain* 12:00:00 (null)"; echo "big 7-00:00:00 gpu:4" ;;
esac
"""


def asked_of(launcher, *settings, **keywords):
    """The launcher's config, as Hydra composes it from the user's settings and ours."""
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.partition('_')[0]}_launcher", reason="needs the launchers")
    overrides = [f"hydra/launcher={launcher}", *(f"++hydra.launcher.{setting}" for setting in settings)]
    overrides += resources.default_resources([spec_of(**keywords)], overrides)
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("config", overrides, return_hydra_config=True).hydra.launcher


@pytest.mark.parametrize(
    ("settings", "keywords", "gpus", "minutes"),
    [
        ((), {}, None, 720),
        (("partition=big",), {}, 1, 1440),
        (("partition=big",), {"device": "cpu", "limits": {"seconds": 7200}}, None, 150),
        (("partition=brief",), {"device": "cuda"}, 1, 15),
        (("partition=big", "gres='gpu:2'", "timeout_min=5"), {"device": "cuda"}, None, 5),
        (("partition=big", "gpus_per_node=0"), {}, 0, 1440),
    ],
)
def test_slurm_is_asked_for_what_its_partition_can_give(tmp_path, monkeypatch, settings, keywords, gpus, minutes):
    (tmp_path / "sinfo").write_text(SINFO)
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("SBATCH_PARTITION", raising=False)
    launcher = asked_of("submitit_slurm", *settings, **keywords)
    assert (launcher.gpus_per_node, launcher.timeout_min) == (gpus, minutes)


def test_local_submitit_has_no_hour_limit_and_shares_the_gpus(monkeypatch):
    assert asked_of("submitit_local").timeout_min > 7 * 24 * 60
    assert asked_of("submitit_local", "timeout_min=5").timeout_min == 5
    monkeypatch.setattr(launch, "gpu_names", lambda: ("a card",))
    assert launch._shares_local_gpus(["hydra/launcher=submitit_local"])
    assert not launch._shares_local_gpus(["hydra/launcher=submitit_local", "hydra.launcher.gpus_per_node=0"])


@pytest.mark.parametrize(
    ("cards", "settings", "device", "share"),
    [
        (0, (), "cuda", None),
        (2, (), "cpu", None),
        (2, (), "cuda", 1),
        (2, ("ray.init.num_cpus=6",), "auto", 0.3333),
        (2, ("ray.init.num_gpus=0",), "auto", None),
        (2, ("ray.remote.num_gpus=2",), "auto", 2),
    ],
)
def test_a_local_ray_is_asked_only_for_gpus_that_exist(monkeypatch, cards, settings, device, share):
    monkeypatch.setattr(resources, "gpu_names", lambda: ("a card",) * cards)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    assert asked_of("ray", *settings, device=device).ray.remote.get("num_gpus") == share


@pytest.mark.parametrize(("cluster", "added"), [({"CPU": 64.0}, []), ({"CPU": 64.0, "GPU": 8.0}, ["0.125"])])
def test_a_named_ray_cluster_is_asked_what_it_has(monkeypatch, cluster, added):
    monkeypatch.setitem(sys.modules, "ray", MagicMock(cluster_resources=lambda: cluster))
    overrides = ["hydra/launcher=ray", "hydra.launcher.ray.init.address=auto"]
    assert [each.partition("=")[2] for each in resources.default_resources([spec_of()], overrides)] == added
