"""Expands a sweep's overrides into each job's own, so that all jobs can be checked before any runs."""

import math
from collections.abc import Sequence
from itertools import islice, product

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override

from mbtibench.core.errors import UserError
from mbtibench.core.settings import flatten
from mbtibench.spec.compose import explained, from_overrides
from mbtibench.spec.groups import local_models, options

MAX_JOBS = 10_000


def expand(overrides: Sequence[str], is_sweep: bool) -> list[list[str]]:
    """Each job's overrides. Under a sweeper, which picks the values itself, one job stands for all."""
    with explained(overrides):
        parsed = OverridesParser.create().parse_overrides(list(overrides))
        swept = [override for override in parsed if override.is_sweep_override()]
        if swept and not is_sweep:
            raise UserError(f"{swept[0].input_line} lists several values; add -m to sweep over them")
        if uses_sweeper(overrides):
            listed = [override for override in parsed if override.is_choice_sweep() or override not in swept]
            return [[_values(override)[0] for override in listed]]
        by_key = {override.get_key_element(): _values(override) for override in parsed}  # the last of a key counts
    if math.prod(map(len, by_key.values())) > MAX_JOBS:
        raise UserError(f"a sweep takes at most {MAX_JOBS:,} jobs")
    for key in (key for key, values in by_key.items() if not values):
        raise UserError(f"the sweep over {key} has no values")
    jobs = [list(job) for job in product(*by_key.values())]
    models = by_key.get("model", [])
    # A launcher expands the overrides again, by Hydra's rule that every job takes them all.
    return _with_own_settings(jobs, models) if len(models) > 1 and not uses_launcher(overrides) else jobs


def uses_sweeper(overrides: Sequence[str]) -> bool:
    """Whether a plugin such as Optuna picks the jobs."""
    return any(each.startswith("hydra/sweeper=") and each != "hydra/sweeper=basic" for each in overrides)


def uses_launcher(overrides: Sequence[str]) -> bool:
    """Whether a plugin such as joblib runs the jobs."""
    return any(each.startswith("hydra/launcher=") and each != "hydra/launcher=basic" for each in overrides)


def _with_own_settings(jobs: list[list[str]], models: list[str]) -> list[list[str]]:
    """A `model.` setting goes to those of the models that have it. One that none has stays, to be refused."""
    if not any(override.startswith("model.") for override in jobs[0]):
        return jobs
    settings = {model: {f"model.{name}" for name in flatten(from_overrides([model])["model"])} for model in models}
    known = set().union(*settings.values())
    trimmed = []
    for job in jobs:
        of_others = known - next(settings[override] for override in job if override in settings)
        trimmed.append(tuple(override for override in job if override.partition("=")[0] not in of_others))
    return [list(job) for job in dict.fromkeys(trimmed)]


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if isinstance(pattern := override.value(), Glob):
        names = local_models() if override.key_or_group == "model" else options(override.key_or_group)
        return [f"{override.get_key_element()}={name}" for name in pattern.filter(names)]
    if not override.is_discrete_sweep():
        raise UserError(f"{override.input_line} is a range without steps; add hydra/sweeper=optuna to search it")
    return [f"{override.get_key_element()}={value}" for value in islice(override.sweep_string_iterator(), MAX_JOBS + 1)]
