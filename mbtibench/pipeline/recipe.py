"""Features and a model, as config values."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, get_args, get_origin

from mbtibench.core import presets
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.settings import build, locate, own_settings, setting_types
from mbtibench.features.base import Features, PerCandidate
from mbtibench.models.base import Model
from mbtibench.models.best_per_axis import BestPerAxis

MAX_CANDIDATES = 1_000


@dataclass(frozen=True)
class Recipe:
    features: dict[str, Any]
    model: dict[str, Any]
    label: str = ""  # what sets it apart from the other candidates of a search

    def new_features(self) -> Features:
        return copy.copy(self._blanks[0])

    def new_model(self) -> Model:
        return copy.copy(self._blanks[1])

    @cached_property
    def features_key(self) -> str:
        return digest(self.features, self.new_features().sources())

    @cached_property
    def _blanks(self) -> tuple[Features, Model]:
        model = build(locate(self.model.get("_target_"), "model", Model), own_settings(self.model), "model")
        cls = locate(self.features.get("_target_"), "features", Features)
        if model.reads != cls.gives:
            raise UserError(
                f"model={self.model['name']} cannot read features={self.features['name']}; "
                "leave `features` out, and the model picks its own"
            )
        return build(cls, own_settings(self.features), "features"), model


def candidates(features: dict[str, Any], model: dict[str, Any]) -> list[Recipe]:
    """One recipe, or one for each combination of the model's settings that were given as lists."""
    cls = locate(model.get("_target_"), "model", Model)
    if cls is BestPerAxis:
        names = build(BestPerAxis, own_settings(model), "model").candidates
        configs = [presets.compose(model=name) for name in names if name != model["name"]]
        is_own = locate(features.get("_target_"), "features", Features) is PerCandidate
        recipes = [
            Recipe(recipe.features, recipe.model, f"{recipe.model['name']} {recipe.label}".strip())
            for config in configs
            for recipe in candidates(config["features"] if is_own else features, config["model"])
        ]
    else:
        hints = setting_types(cls)
        grid = {k: v for k, v in model.items() if isinstance(v, list) and k in hints and not _takes_list(hints[k])}
        if math.prod(map(len, grid.values())) > MAX_CANDIDATES:
            raise UserError(f"a search takes at most {MAX_CANDIDATES:,} combinations of settings")
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        recipes = [Recipe(features, model | c, " ".join(f"{k}={v}" for k, v in c.items())) for c in choices]
    if not recipes:
        raise UserError(f"model={model['name']} has an empty list of settings to search")
    for recipe in recipes:
        recipe.new_model()  # a bad value fails here, before any work
    return recipes


def _takes_list(hint: Any) -> bool:
    return tuple in (get_origin(hint), *map(get_origin, get_args(hint)))
