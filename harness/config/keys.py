"""Which settings exist, and what to say of a key that is none of them."""

from collections.abc import Collection
from typing import Any

from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError, unknown
from harness.plugin.fields import fields_of, values_of
from harness.plugin.registry import Registry
from harness.runs.plan import Method
from harness.settings import Budget, RunSettings, SweepSettings

SECTIONS: list[tuple[str, Any]] = [
    ("data.", DataSettings()),
    ("split.", SplitSettings()),
    ("budget.", Budget()),
    ("", RunSettings()),
    ("", SweepSettings()),
]
DEFAULTS = {prefix + k: v for prefix, owner in SECTIONS for k, v in values_of(owner).items()}


def check_core_key(key: str, registry: Registry, groups: Collection[str]) -> None:
    """Refuse a key that is no group, no plugin's, and none of the core's settings."""
    section, _, name = key.partition(".")
    if key in (*groups, "problems") or (name and section in registry.plugins):
        return
    if key.startswith("hydra"):
        raise InputError(f"{key} has no effect here: use output, study, workers or cluster.")
    if ".".join(key.split(".")[:2]) not in DEFAULTS:
        known = [*DEFAULTS, *groups, *_plugin_keys(registry)]
        if longer := [each for each in known if key in each.split(".")]:
            raise InputError(f"Unknown setting '{key}': did you mean '{longer[0]}'?")
        raise unknown("setting", key, known)


def check_plugin_keys(
    written: set[str], typed: set[str], methods: list[Method], registry: Registry
) -> None:
    """Refuse a plugin's setting that would have no effect.

    Args:
        written: The keys of all the sweep's points. Those from a YAML file need only exist in some
            plugin, because the command line may have narrowed an experiment down.
        typed: The command line's keys, each of which must reach a plugin of the sweep.
        methods: The sweep.
        registry: All plugins.
    """
    choices = [choice for method in methods for choice in method.choices]
    used = {f"{each.kind}.{key}" for each in choices for key in (*each.changes, *each.spaces)}
    anywhere = {*_plugin_keys(registry), *(f"{kind}.name" for kind in registry.plugins)}
    for key in sorted(((written - anywhere) | typed) - used):
        kind, _, name = key.partition(".")
        if kind not in registry.plugins or not name:
            continue
        known = {key for each in choices if each.kind == kind for key in each.settings(registry)}
        if key not in anywhere:
            raise unknown("setting", key, sorted(known or anywhere))
        plugins = registry.plugins[kind].items()
        owners = [label for label, plugin in plugins if name in fields_of(plugin.preset)]
        hint = f" {unknown('setting', key, sorted(known))}" if known else ""
        raise InputError(f"No {kind} in this command has {key}; {', '.join(owners)} would.{hint}")


def _plugin_keys(registry: Registry) -> list[str]:
    return [
        f"{kind}.{name}"
        for kind, plugins in registry.plugins.items()
        for plugin in plugins.values()
        for name in fields_of(plugin.preset)
    ]
