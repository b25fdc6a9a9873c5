"""Checking settings that come from Python, where no command line has checked their types and spellings."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from semcom.errors import require

_type_hints: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def check_setting(name: str, value: object, annotation: Any) -> None:
    """Refuse a value that its annotation does not allow, such as a misspelt choice of a `Literal`.

    >>> check_setting("form", "Plain", Literal["verbatim", "plain"])
    Traceback (most recent call last):
    semcom.errors.SemcomError: form must be 'verbatim' or 'plain', not 'Plain'
    """
    require(_fits(value, annotation), f"{name} must be {_described(annotation)}, not {value!r}")


def check_fields(settings: Any) -> None:
    """Call `check_setting` on each field of a dataclass. It belongs first in a `__post_init__`."""
    hints = _type_hints(type(settings))
    for field in dataclasses.fields(settings):
        check_setting(field.name, getattr(settings, field.name), hints[field.name])


def _fits(value: Any, annotation: Any) -> bool:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return isinstance(value, str | int) and value in parts
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is tuple:  # JSON has no tuples, so a stored config holds lists.
        if not isinstance(value, tuple | list):
            return False
        parts = parts[:1] * len(value) if parts[-1] is Ellipsis else parts
        return len(value) == len(parts) and all(map(_fits, value, parts, strict=True))
    if annotation in (int, float):
        number = numbers.Integral if annotation is int else numbers.Real
        return isinstance(value, number) and not isinstance(value, bool) and not math.isnan(float(value))
    return isinstance(value, annotation) if origin is None and isinstance(annotation, type) else True


def _described(annotation: Any) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_described, parts))
    if origin is tuple:
        return f"({', '.join('...' if part is Ellipsis else _described(part) for part in parts)})"
    names = {int: "a whole number", float: "a number", bool: "True or False", str: "text", types.NoneType: "None"}
    return names.get(annotation) or f"a {annotation.__name__}"
