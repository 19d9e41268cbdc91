"""Settings are dataclass fields: declared here, typed and checked here, whoever owns them."""

import dataclasses
import math
import re
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from harness.errors import InputError, unknown

T = TypeVar("T")


@dataclass(frozen=True)
class Range:
    """A numeric search space for `tune=N`, ends included."""

    low: float
    high: float
    log: bool = False


SearchSpace = Range | tuple[Any, ...]


def setting(
    default: T,
    doc: str = "",
    *,
    minimum: float | None = None,
    above: float | None = None,
    maximum: float | None = None,
    below: float | None = None,
    tune: SearchSpace | None = None,
) -> T:
    """A dataclass field with a description, valid limits and a search space (range or choices)."""
    limits = {"at least": minimum, "above": above, "at most": maximum, "below": below}
    metadata = {
        "doc": doc,
        "limits": {word: limit for word, limit in limits.items() if limit is not None},
        "tune": tune,
    }
    if isinstance(default, dict):
        return typing.cast(T, dataclasses.field(default_factory=default.copy, metadata=metadata))
    return dataclasses.field(default=default, metadata=metadata)


def fields_of(owner: Any) -> dict[str, dataclasses.Field[Any]]:
    """The settings that an object offers; one that is no dataclass has none."""
    if not dataclasses.is_dataclass(owner):
        return {}
    return {field.name: field for field in dataclasses.fields(owner) if field.init}


def values_of(owner: Any) -> dict[str, Any]:
    """An object's settings, as they are stored in JSON."""
    return {name: plain(getattr(owner, name)) for name in fields_of(owner)}


def plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bool | int | float | str | None):
        return value
    return re.sub(r" at 0x\w+", "", repr(value))  # an address would differ in every process


def format_value(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, tuple | list):
        return "[" + ",".join(map(format_value, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def updated(owner: T, changes: Mapping[str, Any], prefix: str = "") -> T:
    """A copy of a dataclass with `changes` converted to the fields' types and checked."""
    if not changes:
        return owner
    fields, hints = fields_of(owner), hints_of(owner)
    converted = {}
    for name, value in _with_entries_gathered(owner, changes).items():
        key = prefix + name
        if name not in fields:
            raise unknown("setting", key, (prefix + known for known in fields))
        converted[name] = _convert(value, hints.get(name, Any), key)
        _check_limits(converted[name], fields[name].metadata.get("limits", {}), key)
    try:
        return dataclasses.replace(owner, **converted)  # type: ignore[type-var]
    except InputError:
        raise
    except ValueError as error:  # from the owner's own __post_init__
        raise InputError(f"Bad {prefix.rstrip('.') or 'run'} settings: {error}") from error


def _with_entries_gathered(owner: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Turn `options.x=1` into `options={x:1}`, for fields that may hold a mapping."""
    gathered = {key: value for key, value in changes.items() if "." not in key}
    for key in [key for key in changes if "." in key]:
        name, _, entry = key.partition(".")
        hint = hints_of(owner).get(name)
        if dict in (typing.get_origin(kind) or kind for kind in (hint, *typing.get_args(hint))):
            before = gathered.get(name, getattr(owner, name))
            gathered[name] = {**(before if isinstance(before, dict) else {}), entry: changes[key]}
        else:
            gathered[key] = changes[key]
    return gathered


def hints_of(owner: Any) -> dict[str, Any]:
    """The types of an object's settings."""
    return _hints_of_class(type(owner))


_hints_of_class: Any = cache(typing.get_type_hints)


def takes_text(hint: Any) -> bool:
    """Whether a field holds only names, so that `2020_01` must not become a number."""
    parts = [part for part in typing.get_args(hint) if part not in (..., type(None))]
    if typing.get_origin(hint) in (Literal, dict):
        return False
    return all(map(takes_text, parts)) if parts else hint is str


_COMPARISONS = {
    "at least": lambda value, limit: value >= limit,
    "above": lambda value, limit: value > limit,
    "at most": lambda value, limit: value <= limit,
    "below": lambda value, limit: value < limit,
}


def _check_limits(value: Any, limits: Mapping[str, float], key: str) -> None:
    for number in value if isinstance(value, tuple) else (value,):
        if isinstance(number, int | float) and not all(
            _COMPARISONS[word](number, limit) for word, limit in limits.items()
        ):
            wanted = " and ".join(f"{word} {limit:,}" for word, limit in limits.items())
            raise InputError(f"{key} must be {wanted}, not {format_value(value)}.")


def _convert(value: Any, hint: Any, key: str) -> Any:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        if value is None and type(None) in parts:
            return None
        return _first_fit(value, [part for part in parts if part is not type(None)], key)
    if origin is Literal:
        if value not in parts:
            raise unknown(key, format_value(value), map(str, parts))
        return value
    if origin in (tuple, list):
        items = value if isinstance(value, tuple | list) else [value]
        fixed = origin is tuple and parts and parts[-1] is not ...
        if fixed and len(items) != len(parts):
            raise InputError(
                f"{key} must be a list of {len(parts)} values, not {format_value(value)}."
            )
        kinds = parts if fixed else (parts[:1] or (Any,)) * len(items)
        return origin(_convert(item, kind, key) for item, kind in zip(items, kinds, strict=True))
    return _convert_scalar(value, origin, key)


def _first_fit(value: Any, hints: list[Any], key: str) -> Any:
    for hint in hints[:-1]:
        try:
            return _convert(value, hint, key)
        except InputError:
            continue
    return _convert(value, hints[-1], key)


def _convert_scalar(value: Any, kind: Any, key: str) -> Any:
    number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    if kind is int:
        fits, wanted = number and value == int(value), "a whole number"
    elif kind is float:
        fits, wanted = number, "a finite number"
    elif kind is bool:
        fits, wanted = isinstance(value, bool), "true or false"
    elif kind is str:
        fits, wanted = number or isinstance(value, str), "text"
    elif kind is dict:
        fits, wanted = isinstance(value, Mapping), "a mapping such as {name:1}"
    else:
        return value
    if not fits:
        raise InputError(f"{key} must be {wanted}, not {format_value(value)}.")
    return kind(value)
