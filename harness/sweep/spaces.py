"""What tuning may change, and within which limits."""

import dataclasses
import math
from typing import Any

from harness.plugin.choice import Choice
from harness.plugin.fields import Range, SearchSpace, fields_of
from harness.plugin.registry import Registry

_FLOAT_FACTOR, _INTEGER_FACTOR = 10, 4  # by which an assumed space reaches either way


def search_space(choice: Choice, registry: Registry) -> dict[str, SearchSpace]:
    """The spaces by key below the plugin: the user's own, and the plugin's for all that is not set.

    A value counts as set if the user gave it, or if it is part of what defines a preset.
    """
    preset = choice.plugin(registry).preset
    fields = fields_of(preset)
    spaces = {name: field.metadata.get("tune") for name, field in fields.items()}
    is_plain = not any("tune" in field.metadata for field in fields.values())
    if is_plain or (choice.kind == "optimizer" and not any(spaces.values())):
        spaces = {name: _assumed_space(field) for name, field in fields.items()}
    free = {
        name: space
        for name, space in spaces.items()
        if space and name not in choice.changes and getattr(preset, name) == fields[name].default
    }
    for stage, inner in choice.stages(registry).items():
        free |= {f"{stage}.{key}": space for key, space in search_space(inner, registry).items()}
    return free | dict(choice.spaces)


def _assumed_space(field: dataclasses.Field[Any]) -> SearchSpace | None:
    """A range around a positive number, within the field's own limits."""
    default, limits = field.default, field.metadata.get("limits", {})
    if isinstance(default, bool) or not isinstance(default, int | float) or default <= 0:
        return None
    low: float
    high: float
    if isinstance(default, int) and field.type not in (float, "float"):
        low, high = math.ceil(default / _INTEGER_FACTOR), default * _INTEGER_FACTOR
        ends = (limits.get("above", 0) + 1, limits.get("below", math.inf) - 1)
    else:
        low, high = default / _FLOAT_FACTOR, default * _FLOAT_FACTOR
        ends = (limits.get("above", 0) * 1.001, limits.get("below", math.inf) * 0.999)
    low = max(low, limits.get("at least", 0), ends[0])
    high = min(high, limits.get("at most", math.inf), ends[1])
    return Range(low, high, log=True) if low < high else None
