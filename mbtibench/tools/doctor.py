"""Finds out which device and library each stage would use, and why."""

from dataclasses import dataclass

from mbtibench.backend.devices import Placement
from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.data import sources
from mbtibench.pipeline.candidates import candidates, candidates_of
from mbtibench.records.record import Hardware
from mbtibench.runner import provenance
from mbtibench.spec.groups import local_models
from mbtibench.spec.schema import Spec
from mbtibench.text import tokenize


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
    unavailable = {}
    for name in local_models():
        try:
            searched = candidates_of(model=name)
        except UserError as error:
            unavailable[f"fit {name}"] = str(error)
            continue
        if all(candidate.model.name == name for candidate in searched):  # `best_per_axis` only names other models
            placements[f"fit {name}"] = searched[0].new_model().place(request, authors)
    versions = provenance.versions(placement.library for placement in placements.values())
    return Findings(request, authors, provenance.hardware(), versions, placements, unavailable)
