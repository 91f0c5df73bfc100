"""The types of settings, and the way from config values to a dataclass that pydantic has checked."""

import dataclasses
import importlib
import inspect
import json
from collections.abc import Hashable, Mapping
from functools import cache, reduce
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from mbtibench.core.errors import UserError

T = TypeVar("T")

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[tuple[T, ...], Field(min_length=1)]

_RULES = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, protected_namespaces=())


def build(cls: type[T], values: Mapping[str, Any], where: str = "") -> T:
    """Construct a dataclass from settings, or raise a UserError. `where` is their place in the config."""
    try:
        # As JSON, a list can become a tuple, while "3" and true still cannot become numbers.
        validator = _validator(cast(Hashable, cls))
        checked = validator.model_validate_json(json.dumps(dict(values), default=repr))
    except ValidationError as error:
        raise UserError(_explain(error, cls, values, where)) from None
    # JSON turns keys into text, so a mapping such as {0: 1, 1: 3} is kept as it was given.
    return cls(**{name: value if _has_other_keys(value) else getattr(checked, name) for name, value in values.items()})


def _has_other_keys(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(not isinstance(key, str) or _has_other_keys(item) for key, item in value.items())
    return isinstance(value, list) and any(map(_has_other_keys, value))


def settings_of(instance: Any) -> dict[str, Any]:
    """The reverse of `build`."""
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance) if field.init}


def setting_types(cls: type) -> dict[str, Any]:
    """The type of each setting of a dataclass."""
    hints = get_type_hints(cls, include_extras=True)
    declared = [name for name in inspect.get_annotations(cls) if get_origin(hints[name]) is not ClassVar]
    if "__dataclass_fields__" not in vars(cls) and any(not name.endswith("_") for name in declared):
        raise UserError(f"put @dataclass above the class {cls.__name__}, so that its fields become settings")
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


@cache
def _validator(cls: Any) -> type[BaseModel]:
    hints, fields = setting_types(cls), dict[str, Any]()
    for field in dataclasses.fields(cls):
        is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if field.init:
            fields[field.name] = (hints[field.name], ... if is_required else None)
    return create_model(cls.__name__, __config__=_RULES, **fields)


def _explain(error: ValidationError, cls: type, values: Mapping[str, Any], where: str) -> str:
    """The first faulty setting, by its full name, with what it should be."""
    problems = sorted(error.errors(), key=lambda problem: problem["type"] == "missing")
    location, path = problems[0]["loc"], list[str]()
    for step in map(str, location):  # past the settings' names, a location goes on into lists and unions
        path.append(step)
        hint = setting_types(cls).get(step)
        if not dataclasses.is_dataclass(hint) or len(path) == len(location):
            break
        cls = hint  # type: ignore[assignment]
    name = ".".join(filter(None, [where, *path]))
    if hint is None:
        return f"{name} is not a setting; choose from {', '.join(setting_types(cls)) or 'none'}"
    if problems[0]["type"] == "missing":
        return f"{name} is missing"
    if dataclasses.is_dataclass(hint):
        return f"{name} holds several settings; set one of them, as in `{name}.NAME=VALUE`"
    value = reduce(lambda group, key: group[key], path, values)
    wishes = [_wish(problem["msg"]) for problem in problems if list(problem["loc"][: len(path)]) == path]
    return f"{name}={value!r} is not valid; it should be {' or '.join(dict.fromkeys(wishes))}"


def _wish(message: str) -> str:
    """pydantic's message, in the words of a command line."""
    if message.startswith("Tuple should"):
        return "a list of one or more items"
    wish = message.removeprefix("Input should be ").replace("'", "")
    plainer = {"a valid integer": "a whole number", "a valid boolean": "true or false", "a valid string": "text"}
    plainer |= {"a valid array": "a list in brackets", "a valid number": "a number", "an object": "a mapping"}
    return plainer.get(
        wish, wish.replace("greater than or equal to", "at least").replace("less than or equal to", "at most")
    )


def locate(target: Any, where: str, base: type[T]) -> type[T]:
    """Import the class that a `_target_` names. It must derive from `base`, so a config calls no other function."""
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        is_private = module == "__main__" or "<locals>" in module
        remedy = "define it at the top level of a module of its own" if is_private else "is it on PYTHONPATH?"
        raise UserError(f"{where}._target_={target} cannot be imported ({error}); {remedy}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{where}._target_={target} is not a subclass of {base.__module__}.{base.__name__}")
    return found


def is_ours(class_path: str | None) -> bool:
    """Whether an import path leads into this package."""
    return str(class_path).startswith("mbtibench.")


def class_paths(config: Any) -> list[str]:
    """Every `_target_` in plain config values, however deep."""
    if isinstance(config, list):
        return [path for item in config for path in class_paths(item)]
    if not isinstance(config, Mapping):
        return []
    own = [str(config["_target_"])] if "_target_" in config else []
    return own + class_paths(list(config.values()))


def foreign_classes(config: Any) -> list[str]:
    """Those that are neither ours nor scikit-learn's."""
    return [path for path in class_paths(config) if not is_ours(path) and not path.startswith("sklearn.")]


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted names."""
    flat: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat
