"""Finds out which device and library each stage would use, and why."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from mbtibench.backend import devices, verdicts
from mbtibench.backend.devices import NO_GPU, Placement
from mbtibench.backend.driver import driver_version
from mbtibench.backend.verdicts import Verdict
from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.core.files import code_digest
from mbtibench.data import sources
from mbtibench.features.embeddings import Embeddings
from mbtibench.features.hub import has_neural
from mbtibench.pipeline.candidates import candidates, candidates_of
from mbtibench.records.record import Hardware
from mbtibench.runner import provenance
from mbtibench.spec.groups import local_models
from mbtibench.spec.schema import Spec
from mbtibench.text import tokenize
from mbtibench.tools.checks.catalogue import CHECKS


@dataclass(frozen=True)
class Findings:
    """What `doctor` prints."""

    request: str
    authors: int
    hardware: Hardware
    versions: dict[str, str]
    placements: dict[str, Placement]  # by stage
    unavailable: dict[str, str]  # the stages that cannot run, with the reason


def examine(spec: Spec) -> Findings:
    """Place the spec's text and features, and every model, for a corpus of the spec's size."""
    request, authors = spec.device, len(sources.load(spec.data, Cache()))
    features = candidates(spec.features, spec.model)[0].new_features()
    placements = {"tokenize": tokenize.STAGE.place(request, authors), "vectorize": features.place(request, authors)}
    used = {placement.library for placement in placements.values()}
    if has_neural():
        placements["embed"] = replace(Embeddings.stage.place(request, authors), library="torch")
    unavailable = {}
    for name in local_models():
        try:
            searched = candidates_of(model=name)
        except UserError as error:
            unavailable[f"fit {name}"] = str(error)
            continue
        if all(candidate.model.name == name for candidate in searched):  # `best_per_axis` only names other models
            model = searched[0].new_model()
            placement = model.place(request, authors)
            libraries = [placement.library] if placement.on_gpu else sorted(model.cpu_libraries())
            placements[f"fit {name}"] = replace(placement, library=" or ".join(libraries))
            used.update(libraries)
    versions = provenance.versions(used)
    return Findings(request, authors, provenance.hardware(), versions, placements, unavailable)


class CheckedStage(NamedTuple):
    """A line of `doctor --check`."""

    name: str
    library: str
    verdict: Verdict


def check_stages() -> Iterator[CheckedStage]:
    """Run each GPU stage's check afresh, and replace its stored verdict."""
    for name, check in CHECKS.items():
        obstacle = verdicts.missing_library([check.library, *check.also_needs]) if devices.gpu_names() else NO_GPU
        verdict = Verdict("skipped", obstacle) if obstacle else verdicts.renew(check.library, name)
        yield CheckedStage(name, check.library, verdict)


def describe_setup() -> dict[str, str]:
    """What a bug report needs to know of the machine, and nothing of its user."""
    version = provenance.versions(()).get("mbtibench", "not installed")
    libraries = verdicts.involved_versions(check.library for check in CHECKS.values())
    return {
        "mbtibench": f"{version} (code {code_digest()[:12]})",
        "OS": platform.platform(),
        "Python": platform.python_version(),
        "GPU": ", ".join(devices.gpu_names()) or "none found",
        "Driver": driver_version() or "none found",
        "Libraries": ", ".join(map(" ".join, libraries.items())),
    }
