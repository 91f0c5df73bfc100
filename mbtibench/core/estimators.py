"""A scikit-learn estimator as plain settings, and back."""

import hashlib
import inspect
from collections.abc import Collection, Mapping
from typing import Any

from mbtibench.core.errors import UserError
from mbtibench.core.settings import locate

OBJECT = "_object_"  # stands for a value that settings cannot hold, such as a function
NAMED_STEPS = ("steps", "transformer_list", "estimators")  # arguments that are lists of (name, estimator)
WORD_LISTS = ("stop_words", "vocabulary")  # they may hold names, or one author's words
MOST_ITEMS = 20  # so may any longer collection


def is_estimator(value: Any) -> bool:
    """Whether it is an instance with scikit-learn's interface."""
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def parts_of(estimator: Any) -> dict[str, Any]:
    """The estimator and those inside it, each by the prefix of its parameters."""
    inner = {f"{name}__": value for name, value in estimator.get_params().items() if is_estimator(value)}
    return {"": estimator} | inner


def has_pipeline(estimator: Any) -> bool:
    """Whether it is a Pipeline, or holds one."""
    return any(hasattr(part, "steps") for part in parts_of(estimator).values())


def name_of(estimator: Any) -> str:
    """Its class's name, or those of a Pipeline's steps."""
    steps = [step for _, step in getattr(estimator, "steps", ()) if is_estimator(step)]
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return f"searched {name_of(estimator.estimator)}"
    return "+".join(map(name_of, steps)) or type(estimator).__name__


def describe(value: Any) -> Any:
    """An estimator as a `_target_` with the arguments that are not at their defaults."""
    if is_estimator(value):
        cls, defaults, described = type(value), _defaults(type(value)), {}
        for name, own in value.get_params(deep=False).items():
            if name in NAMED_STEPS and all(isinstance(pair, tuple) and len(pair) == 2 for pair in own):
                described[name] = {label: describe(step) for label, step in own}
            elif name in WORD_LISTS and isinstance(own, Collection) and not isinstance(own, str):
                described[name] = {OBJECT: f"words {_digest(sorted(own))}"}
            elif repr(own) != repr(defaults.get(name, inspect.Parameter.empty)):
                described[name] = describe(own)
        return {"_target_": f"{cls.__module__}.{cls.__qualname__}", **described}
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and abs(value) < float("inf")):
        return value
    if isinstance(value, list | tuple) and len(value) <= MOST_ITEMS:
        return [describe(item) for item in value]
    if isinstance(value, dict) and len(value) <= MOST_ITEMS and all(type(key) in (int, str) for key in value):
        return {key: describe(item) for key, item in value.items()}
    return {OBJECT: f"{getattr(value, '__name__', type(value).__name__)} {_digest(value)}"}


def construct(value: Any) -> Any:
    """The reverse of `describe`."""
    from sklearn.base import BaseEstimator

    if isinstance(value, list):
        return [construct(item) for item in value]
    if isinstance(value, Mapping) and OBJECT in value:
        raise UserError(
            f"this estimator was given {value[OBJECT].split()[0]}, which only the notebook that made it has"
        )
    if not (isinstance(value, Mapping) and "_target_" in value):
        return value
    cls, arguments = locate(value["_target_"], "model.estimator", BaseEstimator), dict[str, Any]()
    for name, item in value.items():
        if name in NAMED_STEPS and isinstance(item, Mapping):
            arguments[name] = [(label, construct(step)) for label, step in item.items()]
        elif isinstance(_defaults(cls).get(name), tuple) and isinstance(item, list):
            arguments[name] = [tuple(each) for each in item] if _is_nested(item) else tuple(item)
        elif name != "_target_":
            arguments[name] = construct(item)
    try:
        return cls(**arguments)
    except TypeError as error:
        raise UserError(f"model.estimator: {error}") from None


def searched_parameters(estimator: Any) -> dict[str, list[Any]]:
    """Under the names that `set_params` takes: the parameters that were given a list in place of one value."""
    found = {}
    for prefix, part in parts_of(estimator).items():
        if type(part).__name__.endswith("CV"):  # it searches its lists itself
            continue
        for name, value in part.get_params(deep=False).items():
            default = _defaults(type(part)).get(name)
            if isinstance(default, int | float) and (isinstance(value, tuple) or getattr(value, "ndim", 0) == 1):
                value = list(value) if isinstance(value, tuple) else value.tolist()
            if isinstance(value, list) and value and _are_alternatives(name, value, default):
                found[prefix + name] = value
    return found


def _are_alternatives(name: str, values: list[Any], default: Any) -> bool:
    if isinstance(default, tuple):
        return _is_nested(values)
    if isinstance(default, bool | int | float):
        return not name.startswith(("min_value", "max_value"))  # an imputer takes one for each feature
    if name.startswith(("max_", "n_", "gamma", "learning_rate", "class_weight")):  # whatever their default is
        return True
    return isinstance(default, str) and all(isinstance(value, str) for value in values) and "features" not in name


def _is_nested(values: list[Any]) -> bool:
    return all(isinstance(value, list | tuple) for value in values) and bool(values)


def _defaults(cls: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}


def _digest(value: Any) -> str:
    import cloudpickle  # unlike pickle, it takes a function by its code

    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()[:12]
