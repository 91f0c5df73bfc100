"""The pairs of features and model that a job's settings stand for: one, or several to search among."""

import copy
import math
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, get_args, get_origin

from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.settings import build, foreign_classes, locate, setting_types
from mbtibench.features.base import Features, PerCandidate
from mbtibench.models.base import Model
from mbtibench.models.best_per_axis import BestPerAxis
from mbtibench.spec import compose
from mbtibench.spec.schema import Component

MAX_CANDIDATES = 1_000


@dataclass(frozen=True)
class Candidate:
    """Features and a model with one value for each setting, not yet fitted."""

    features: Component
    model: Component
    label: str = ""  # what sets it apart from the other candidates of a search

    def new_features(self) -> Features:
        """An unfitted instance."""
        return copy.copy(self._unfitted[0])

    def new_model(self) -> Model:
        """An unfitted instance."""
        return copy.copy(self._unfitted[1])

    @cached_property
    def features_key(self) -> str:
        """Equal for candidates that can share their fitted features."""
        return digest(self.features.config(), self.new_features().sources())

    @cached_property
    def _unfitted(self) -> tuple[Features, Model]:
        model = build(locate(self.model.target, "model", Model), self.model.settings, "model")
        features_class = locate(self.features.target, "features", Features)
        if not model.can_read(features_class.gives):
            raise UserError(
                f"model={self.model.name} cannot read features={self.features.name}; "
                "leave `features` out, and the model picks its own"
            )
        features = build(features_class, self.features.settings, "features")
        for part, instance in ((features, self.features.instance), (model, self.model.instance)):
            if instance is not None:
                part.attach(instance)
        return features, model


def candidates(features: Component, model: Component) -> list[Candidate]:
    """One candidate, or one for each combination of the settings that were given as lists. All are checked."""
    model_class = locate(model.target, "model", Model)
    found = _of_other_models(features, model) if model_class is BestPerAxis else _grid(features, model, model_class)
    if not found:
        raise UserError(f"model={model.name} has an empty list of settings to search")
    return [each for candidate in found for each in _with_nested_choices(candidate, len(found))]


def candidates_of(**keywords: Any) -> list[Candidate]:
    """The candidates that Python keywords such as `model="svm"` ask for."""
    config = compose.from_keywords(**keywords)
    return candidates(Component.from_config(config["features"]), Component.from_config(config["model"]))


def needs_users_code(features: Component, model: Component) -> bool:
    """Whether `candidates` would import a module of the user's. This itself imports none."""
    configs = [features.config(), model.config()]
    names = model.settings.get("candidates")
    if model.target == f"{BestPerAxis.__module__}.{BestPerAxis.__name__}" and isinstance(names, list):
        configs += [compose.from_keywords(model=str(name)) for name in names]
    return bool(foreign_classes(configs))


def _of_other_models(features: Component, model: Component) -> list[Candidate]:
    picks_its_own = locate(features.target, "features", Features) is PerCandidate
    shared = {} if picks_its_own else {"features": features.config()}
    names = [name for name in build(BestPerAxis, model.settings, "model").candidates if name != model.name]
    found = [candidate for name in names for candidate in candidates_of(model=name, **shared)]
    found = found if picks_its_own else [replace(candidate, features=features) for candidate in found]
    return [replace(candidate, label=f"{candidate.model.name} {candidate.label}".strip()) for candidate in found]


def _grid(features: Component, model: Component, model_class: type[Model]) -> list[Candidate]:
    hints = setting_types(model_class)
    lists = {name: value for name, value in model.settings.items() if isinstance(value, list) and name in hints}
    searched = {name: values for name, values in lists.items() if not _takes_a_list(hints[name])}
    _refuse_too_many(searched.values())
    found = []
    for values in product(*searched.values()):
        choice = dict(zip(searched, values, strict=True))
        label = " ".join(f"{name}={value}" for name, value in choice.items())
        found.append(Candidate(features, replace(model, settings=model.settings | choice), label))
    return found


def _with_nested_choices(candidate: Candidate, rivals: int) -> list[Candidate]:
    lists = candidate.new_model().nested_choices()
    if not lists:
        return [candidate]
    _refuse_too_many([range(rivals), *lists.values()])
    found = []
    for positions in product(*(range(len(values)) for values in lists.values())):
        chosen = dict(zip(lists, positions, strict=True))
        label = " ".join([candidate.label, *(f"{name}={lists[name][position]}" for name, position in chosen.items())])
        model = replace(candidate.model, settings=candidate.model.settings | {"chosen": chosen})
        found.append(Candidate(candidate.features, model, label.strip()))
    return found


def _refuse_too_many(lists: Iterable[Sized]) -> None:
    if math.prod(map(len, lists)) > MAX_CANDIDATES:
        raise UserError(f"a search takes at most {MAX_CANDIDATES:,} combinations of settings")


def _takes_a_list(hint: Any) -> bool:
    """Also inside a union or an annotation."""
    return (get_origin(hint) or hint) in (tuple, list) or any(map(_takes_a_list, get_args(hint)))
