"""Strict settings: attrs classes filled from files, flags or Python, with nothing coerced."""

import math
import os
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs

from melodyfw.errors import UserError, excerpt, unknown

T = TypeVar("T")

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@attrs.frozen
class NoOptions:
    """For a plugin that has none."""


def option(
    default: T, help: str, low: float = -math.inf, high: float = math.inf, sampling: bool = False
) -> T:
    """A field of an options class. `low` and `high` are the limits of a number.

    An option that only affects `sampling` can also be set on a saved model.
    """
    metadata = {"help": help, "low": low, "high": high, "sampling": sampling}
    return attrs.field(default=default, metadata=metadata)


def structure(cls: type[T], given: Mapping[str, Any], owner: str = "") -> T:
    """An instance of `cls`. An unknown key, a wrong type or a value past a limit is an error."""
    fields = attrs.fields_dict(attrs.resolve_types(cls))  # type: ignore[type-var, arg-type]
    values = {}
    for key, value in given.items():
        if not (field := fields.get(key.replace("-", "_"))):
            raise unknown(f"option of {owner}:" if owner else "setting", key, fields)
        name = f"{owner}.{key}" if owner else key
        values[field.name] = value = checked(name, value, field.type)
        low, high = field.metadata.get("low", -math.inf), field.metadata.get("high", math.inf)
        if isinstance(value, int | float) and not low <= value <= high:
            limit = f"at least {low:,}" if value < low else f"at most {high:,}"
            raise UserError(f"{name} must be {limit}, not {value:,}.")
    return cls(**values)


def checked(name: str, value: Any, kind: Any) -> Any:
    try:
        return _as(kind, value)
    except TypeError:
        raise UserError(f"{name} must be {describe(kind)}, not {excerpt(value)}.") from None


def _as(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif getattr(value, "ndim", None) == 0:  # a numpy scalar
        value = value.item()
    if origin in (Union, UnionType):
        for alternative in arguments:
            try:
                return _as(alternative, value)
            except TypeError:
                continue
    elif origin is tuple:  # one value stands for a list of one
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_as(arguments[0], item) for item in items)
    elif origin is dict and isinstance(value, Mapping):
        return {_as(arguments[0], key): _as(arguments[1], item) for key, item in value.items()}
    elif kind is float and type(value) in (int, float):
        if abs(value) < 1e300:
            return float(value)
    elif kind is Any or type(value) is kind or (origin is Literal and value in arguments):
        return value
    raise TypeError


def describe(kind: Any) -> str:
    """A type in words."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(describe(one) for one in arguments if one is not NoneType)
    if origin is Literal:
        return " or ".join(f'"{one}"' for one in arguments)
    if origin is tuple:
        return f"{describe(arguments[0])}, or a list of such"
    return "a table" if origin is dict else _WORDS.get(kind, str(kind))


def settings_of(options: Any) -> dict[str, Any]:
    """The plain values among an attrs object's fields, to be recorded."""
    values = attrs.asdict(options, recurse=False)
    return {key: value for key, value in values.items() if isinstance(value, (*_WORDS, tuple))}
