"""Turns plain config values into checked dataclasses. Imports nothing heavy, so a typo fails at once."""

import dataclasses
import importlib
import inspect
import math
import types
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from mbtibench.core.errors import UserError

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Range:
    low: float
    high: float = math.inf
    strict: bool = False  # leaves `low` itself out

    def __contains__(self, value: float) -> bool:
        return (value > self.low if self.strict else value >= self.low) and value <= self.high

    def __str__(self) -> str:
        upper = "" if self.high == math.inf else f" and at most {self.high:,}"
        return f"{'above' if self.strict else 'of at least'} {self.low}{upper}"


Count = Annotated[int, Range(1)]
Seed = Annotated[int, Range(0, 2**31 - 1)]
Positive = Annotated[float, Range(0, strict=True)]
Share = Annotated[float, Range(0, 1, strict=True)]
Probability = Annotated[float, Range(0, 1)]

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", dict: "a mapping"}


def build(cls: type[T], values: Mapping[str, Any], where: str) -> T:
    """Construct a dataclass from settings. `where` is their place in the config, for messages."""
    hints = setting_types(cls)
    for name in values.keys() - hints.keys():
        raise UserError(f"{where}.{name} is not a setting; choose from {', '.join(hints) or 'none'}".lstrip("."))
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise UserError(f"{where}.{field.name} is missing".lstrip("."))
    return cls(**{name: check(value, hints[name], f"{where}.{name}".lstrip(".")) for name, value in values.items()})


def setting_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    declared = [name for name in inspect.get_annotations(cls) if get_origin(hints[name]) is not ClassVar]
    if "__dataclass_fields__" not in vars(cls) and any(not name.endswith("_") for name in declared):
        raise UserError(f"put @dataclass above the class {cls.__name__}, so that its fields become settings")
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def check(value: Any, hint: Any, where: str) -> Any:
    if dataclasses.is_dataclass(hint) and isinstance(hint, type) and isinstance(value, Mapping):
        return build(hint, value, where)
    try:
        return _convert(value, hint)
    except ValueError:
        raise UserError(f"{where}={value!r} is not valid; use {_describe(hint)}") from None


def _convert(value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        for option in arguments:
            try:
                return _convert(value, option)
            except ValueError:
                continue
    elif origin is Annotated:
        if (number := _convert(value, arguments[0])) in arguments[1]:
            return number
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin is tuple:
        if isinstance(value, list | tuple) and value:
            return tuple(_convert(item, arguments[0]) for item in value)
    elif hint is float:
        if type(value) in (int, float) and math.isfinite(value):
            return float(value)
    elif type(value) is (origin or hint):
        return value
    raise ValueError


def _describe(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return " or ".join(map(_describe, arguments))
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}"
    if origin is Literal:
        return ("one of " if len(arguments) > 1 else "") + ", ".join(map(str, arguments))
    if origin is tuple:
        return f"a list in brackets, each item {_describe(arguments[0])}"
    return "null" if hint is type(None) else _KINDS.get(origin or hint, "a mapping")


def locate(target: Any, where: str, base: type[T]) -> type[T]:
    """Import the class that a `_target_` names. It must derive from `base`, so a config calls no other function."""
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        is_private = module == "__main__" or "<locals>" in module
        remedy = "define it at the top level of a module of its own" if is_private else "is it on PYTHONPATH?"
        raise UserError(f"{where}._target_={target} cannot be imported ({error}); {remedy}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{where}._target_={target} is not a subclass of {base.__module__}.{base.__name__}")
    return found


def own_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config group's values without the two that say which class they are for."""
    return {name: value for name, value in config.items() if name not in ("name", "_target_")}


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {f"{prefix}{name}": value}
    return flat
