"""From the configs of one command to its specs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mbtibench.core.files import digest
from mbtibench.records.identity import Identity
from mbtibench.runner.job import Job
from mbtibench.runner.unused import refuse_unused
from mbtibench.spec import compose
from mbtibench.spec.compose import Config
from mbtibench.spec.schema import Spec


def plan(configs: Sequence[Config], objects: Mapping[str, object] | None = None) -> list[Spec]:
    """Checked specs. Where they vary one model's settings, each is also scored on inner folds, to choose among them."""
    specs = [Spec.from_config(config) for config in configs]
    for group, instance in (objects or {}).items():
        specs = [replace(spec, **{group: replace(getattr(spec, group), instance=instance)}) for spec in specs]
    refuse_unused(specs, configs)
    contests, variants = [], defaultdict(set)
    for spec in specs:
        identity = Job(spec).requested_identity()
        contest = _contest(spec, identity)
        contests.append(contest)
        variants[contest].add(identity.entry)
    has_rivals = [len(variants[contest]) > 1 for contest in contests]
    return [_validated(spec) if is_rival else spec for spec, is_rival in zip(specs, has_rivals, strict=True)]


def spec_of(objects: Mapping[str, object] | None = None, **keywords: Any) -> Spec:
    """The checked spec that Python keywords ask for. `objects` are, by group, those that the keywords describe."""
    return plan([compose.from_keywords(**keywords)], objects)[0]


def _contest(spec: Spec, identity: Identity) -> str:
    """Equal for rivals on one seed. The files have not been read yet, so their names stand for them."""
    return digest(spec.data, spec.protocol.split_file, identity.rivals, identity.seeds)


def _validated(spec: Spec) -> Spec:
    if spec.protocol.validation_share or spec.experiment:  # it has validation rows, or sets its own protocol
        return spec
    return replace(spec, protocol=replace(spec.protocol, validate=True))
