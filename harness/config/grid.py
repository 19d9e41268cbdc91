"""Expand a command's overrides into the points of its sweep, each a mapping of dotted keys."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.override_parser.types import Glob

from harness.config.composer import Composer, flatten
from harness.config.overrides import MAX_RUNS, RESET, Axes, parse
from harness.config.suite import listed_problems
from harness.errors import InputError
from harness.plugin.contracts import needs_optimizer
from harness.plugin.fields import fields_of, format_value
from harness.plugin.registry import Registry
from harness.runs.plan import Listing


@dataclass(frozen=True)
class Point:
    values: dict[str, Any]
    choices: Mapping[str, str | None]  # the option taken from each group
    listing: Listing


def expand(axes: Axes, composer: Composer, registry: Registry, has_frame: bool) -> Iterator[Point]:
    """The command line wins over an experiment's sweep, which wins over the YAML's values."""
    count = 0
    for experiment in options_of("experiment", axes.get("experiment", [None]), composer):
        start = {"experiment": experiment} if experiment or "experiment" in axes else {}
        own, hydra = composer.compose(start | _first_choices(axes, composer))
        swept = (parse(f"{key}={format_value(value)}") for key, value in hydra["params"].items())
        declared = {each.key: each.values for each in swept}
        for listing, merged in listed_problems(own, declared, axes):
            merged.pop("experiment", None)
            own_data = has_frame or "data.path" in merged
            if own_data:
                merged.pop("data.station", None)
            groups = {
                key: options_of(key, merged.pop(key), composer)
                for key in list(merged)
                if key in composer.options
            }
            for picked in product(*groups.values()):
                chosen = start | dict(zip(groups, picked, strict=True))
                values, choices = _compose(chosen, own_data, axes, composer)
                applying = _applying(merged, values, registry)
                count += math.prod(map(len, applying.values()))
                limit_runs(count)
                for combination in product(*applying.values()):
                    point = values | dict(zip(applying, combination, strict=True))
                    kept = {key: value for key, value in point.items() if value is not RESET}
                    yield Point(kept, choices, listing)


def limit_runs(count: int) -> None:
    if count > MAX_RUNS:
        raise InputError(f"The sweep has over {MAX_RUNS:,} runs, the limit: split it up.")


def _first_choices(axes: Axes, composer: Composer) -> dict[str, str | None]:
    """A composition that the sweep needs anyway, to read the experiment's own sweep from."""
    groups = (key for key in axes if key in composer.options and key != "experiment")
    return {key: options_of(key, axes[key], composer)[0] for key in groups}


def options_of(group: str, values: list[Any], composer: Composer) -> list[str | None]:
    if isinstance(values[0], Glob):
        names = sorted(composer.options[group] - ({"file"} if group == "data" else set()))
        values = values[0].filter(names)
        if not values:
            raise InputError(f"The glob matches no {group}. Choose from: {', '.join(names)}.")
    if isinstance(values[0], list):
        raise InputError(
            f"To sweep, leave out the brackets: {group}={format_value(values[0])[1:-1]}"
        )
    return [composer.option(group, None if value is RESET else value) for value in values]


def _compose(
    picked: dict[str, str | None], own_data: bool, typed: Axes, composer: Composer
) -> tuple[dict[str, Any], Mapping[str, str | None]]:
    values, hydra = composer.compose(picked)
    if (own_data or values.get("data.path")) and values.get("data.source"):
        picked = picked | {"data": "file"}
        values, hydra = composer.compose(picked)
    paired = {
        group: composer.option(group, name)
        for group, name in _for_these_choices(values, hydra["choices"]).items()
        if group in composer.options and group not in typed
    }
    if paired:
        values, hydra = composer.compose(picked | paired)
    values = values | _for_these_choices(values, hydra["choices"])
    settings = {
        key: value
        for key, value in values.items()
        if not key.startswith(("per_", "problems.")) and key not in ("suite", *composer.options)
    }
    return settings, hydra["choices"]


def _for_these_choices(values: dict[str, Any], choices: Mapping[str, Any]) -> dict[str, Any]:
    """What per_model, per_optimizer and so on hold for these choices. Data has the last word."""
    own: dict[str, Any] = {}
    for group in sorted(choices, key=lambda group: group == "data"):
        own |= flatten(values.get(f"per_{group}.{choices[group]}") or {})
    return own


def _applying(axes: Axes, values: dict[str, Any], registry: Registry) -> Axes:
    """A setting that the chosen plugins lack must not multiply their runs."""
    presets = {
        kind: registry.get(kind, str(values.get(f"{kind}.name"))).preset
        for kind in registry.plugins
    }
    if not needs_optimizer(presets["model"]):
        presets["optimizer"] = presets["loss"] = None

    def applies(key: str) -> bool:
        section, name, *_ = *key.split("."), ""
        return section not in presets or name in fields_of(presets[section])

    for key, options in axes.items():
        if isinstance(options[0], Glob):
            raise InputError(f"glob(...) picks from a group, and {key} is none: list its values.")
    return {key: options for key, options in axes.items() if applies(key)}
