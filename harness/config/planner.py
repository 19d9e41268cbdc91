"""From a command's arguments to a checked Plan. Nothing runs until the whole grid is valid."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.config.composer import Composer
from harness.config.grid import Axes, Point, expand, limit_runs
from harness.config.overrides import RESET, parse
from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError, unknown
from harness.metrics import METRICS
from harness.plugin.choice import Choice
from harness.plugin.contracts import needs_optimizer
from harness.plugin.fields import fields_of, format_value, updated, values_of
from harness.plugin.registry import PluginFile, Registry
from harness.runs.plan import Method, Plan
from harness.settings import Budget, RunSettings, SweepSettings

SECTIONS: list[tuple[str, Any]] = [
    ("data.", DataSettings()),
    ("split.", SplitSettings()),
    ("budget.", Budget()),
    ("", RunSettings()),
    ("", SweepSettings()),
]
_DEFAULTS = {prefix + k: v for prefix, owner in SECTIONS for k, v in values_of(owner).items()}


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See --help.")


class Request:
    """A command's arguments, read but not yet expanded."""

    def __init__(self, arguments: Sequence[str], own_keys: Iterable[str] = ()) -> None:
        parser = _Flags(add_help=False, allow_abbrev=False)
        parser.add_argument("overrides", nargs="*")
        parser.add_argument("-m", "--multirun", action="store_true")
        parser.add_argument("-c", "--cfg", choices=["job"])
        parser.add_argument("--resolve", action="store_true")
        parser.add_argument("-cd", "--config-dir", action="append", default=[])
        parser.add_argument("-cn", "--config-name", default="config")
        self.flags = parser.parse_intermixed_args(arguments)
        self.command = [each for each in arguments if each not in ("-m", "--multirun")]
        self.own: dict[str, str] = {}  # keys that a subcommand takes for itself, as typed
        self.axes: Axes = {}
        for argument in self.flags.overrides:
            key, _, text = argument.partition("=")
            if key in own_keys:
                self.own[key] = text
            elif key != "hydra.mode":
                override = parse(argument)
                self.axes[override.key] = override.values
        self._use_plugins(self.section("", SweepSettings(), ["plugins"]).plugins)

    def section(self, prefix: str, owner: Any, names: Iterable[str] | None = None) -> Any:
        """`owner` with the command line's values, for commands that do not sweep."""
        changes: dict[str, Any] = {}
        for key, values in self.axes.items():
            name = key.removeprefix(prefix)
            if key.startswith(prefix) and name.partition(".")[0] in (names or fields_of(owner)):
                if len(values) > 1:
                    raise InputError(f"{key} takes one value here, not a sweep.")
                changes |= {} if values[0] is RESET else {name: values[0]}
        return updated(owner, changes, prefix)

    def plan(self, has_frame: bool = False) -> Plan:
        points = self._points(has_frame)
        methods: dict[str, tuple[Method, dict[int | None, None]]] = {}
        sweep = _sweep_settings([point.values for point in points])
        used: set[str] = set()
        for point in points:
            method = self._method(point.values, point.choices)
            first = _section("", RunSettings(), point.values).seed
            used |= {f"{each.kind}.{key}" for each in method.choices for key in each.changes}
            labels = [each.label for each in method.choices]
            identity = [labels, method.task_settings(), method.method_settings(self.registry)]
            seeds = methods.setdefault(json.dumps(identity, sort_keys=True), (method, {}))[1]
            seedless = getattr(method.model.plugin(self.registry).preset, "deterministic", False)
            seedless = seedless and not method.optimizer
            seeds |= dict.fromkeys([None] if seedless else range(first, first + sweep.seeds))
            limit_runs(len(methods) * len(seeds))
        planned = [(method, list(seeds)) for method, seeds in methods.values()]
        self._check_plugin_keys(points, used, [method for method, _ in planned])
        return Plan(planned, sweep, self.registry, self.files, self.command)

    def _use_plugins(self, paths: Iterable[str]) -> None:
        self.files = tuple(map(PluginFile.read, paths))
        self.registry = Registry(self.files)
        self.composer = Composer(self.registry, self.flags.config_dir, self.flags.config_name)

    def _use_plugins_named_in_yaml(self) -> None:
        experiment = self.axes.get("experiment", [None])[0]
        if "plugins" in self.axes or not (isinstance(experiment, str) or self.flags.config_dir):
            return
        # Any loaded plugins stand in for the file's own choices, which may not be loaded yet.
        choices = {kind: next(iter(plugins)) for kind, plugins in self.registry.plugins.items()}
        chosen = experiment and self.composer.option("experiment", experiment)
        values, _ = self.composer.compose({**choices, "experiment": chosen})
        if "plugins" in values:
            self._use_plugins(_section("", SweepSettings(), values).plugins)

    def _points(self, has_frame: bool) -> list[Point]:
        self._use_plugins_named_in_yaml()
        for key in self.axes:
            self._check_core_key(key)
        points = list(expand(self.axes, self.composer, self.registry, has_frame))
        for key in {key for point in points for key in point.values}:
            self._check_core_key(key)
        return [replace(point, values=self._resolved(point.values)) for point in points]

    def _check_core_key(self, key: str) -> None:
        section, _, name = key.partition(".")
        if key in self.composer.options or (name and section in self.registry.plugins):
            return
        if key.startswith("hydra"):
            raise InputError(f"{key} has no effect here: use output, study, workers or cluster.")
        if ".".join(key.split(".")[:2]) not in _DEFAULTS:
            known = [*_DEFAULTS, *self.composer.options, *self._all_plugin_keys()]
            if longer := [each for each in known if key in each.split(".")]:
                raise InputError(f"Unknown setting '{key}': did you mean '{longer[0]}'?")
            raise unknown("setting", key, known)

    def _all_plugin_keys(self) -> list[str]:
        return [
            f"{kind}.{name}"
            for kind, plugins in self.registry.plugins.items()
            for plugin in plugins.values()
            for name in fields_of(plugin.preset)
        ]

    def _check_plugin_keys(
        self, points: list[Point], used: set[str], methods: list[Method]
    ) -> None:
        """A typed setting must reach a plugin of the sweep. A YAML's need only exist somewhere,
        because the command line may have narrowed an experiment down."""
        anywhere = {*self._all_plugin_keys(), "model.name", "optimizer.name", "loss.name"}
        written = {key for point in points for key in point.values} - anywhere
        typed = {key for key, values in self.axes.items() if values[0] is not RESET}
        for key in sorted((written | typed) - used):
            kind, _, name = key.partition(".")
            if kind not in self.registry.plugins or not name:
                continue
            chosen = [each for method in methods for each in method.choices if each.kind == kind]
            known = {key for each in chosen for key in each.settings(self.registry)}
            if key not in anywhere:
                raise unknown("setting", key, sorted(known or anywhere))
            plugins = self.registry.plugins[kind].items()
            owners = [label for label, plugin in plugins if name in fields_of(plugin.preset)]
            hint = f" {unknown('setting', key, sorted(known))}" if known else ""
            raise InputError(
                f"No {kind} in this command has {key}; {', '.join(owners)} would.{hint}"
            )

    def _method(self, values: Mapping[str, Any], choices: Mapping[str, str | None]) -> Method:
        data = _section("data.", DataSettings(), values)
        paths = tuple(str(Path(path).expanduser().resolve()) for path in data.path)
        described = choices["data"] not in ("file", data.source) and "data.path" not in self.axes
        method = Method(
            replace(data, path=paths),
            _section("split.", SplitSettings(), values),
            self._choice("model", values, choices),
            data_label=str(choices["data"]) if described else "",
            experiment=choices.get("experiment") or "",
        )
        budget, run = _section("budget.", Budget(), values), _section("", RunSettings(), values)
        if not needs_optimizer(method.model.plugin(self.registry).preset):
            return method
        optimizer = self._choice("optimizer", values, choices)
        loss = self._choice("loss", values, choices)
        return replace(method, optimizer=optimizer, loss=loss, budget=budget, device=run.device)

    def _choice(self, kind: str, values: Mapping[str, Any], choices: Mapping[str, Any]) -> Choice:
        changes = _below(f"{kind}.", values)
        return Choice(kind, changes.pop("name"), choices[kind], changes).narrowed(self.registry)

    def _resolved(self, values: dict[str, Any]) -> dict[str, Any]:
        """Fill in ${...}, which may name any setting."""
        if not any("${" in format_value(value) for value in values.values()):
            return values
        known = dict(_DEFAULTS)
        for kind in self.registry.plugins:
            known |= Choice(kind, values[f"{kind}.name"], "").settings(self.registry)
        tree: Any = OmegaConf.create(nested(known | values))
        try:
            flat: Any = OmegaConf.to_container(tree, resolve=True)
        except OmegaConfBaseException as error:
            raise InputError(f"Cannot resolve ${{...}}: {str(error).splitlines()[0]}.") from error
        return {key: _lookup(flat, key) for key in values}


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `flatten`."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.partition(".")
        if name:
            tree.setdefault(section, {})[name] = value
        else:
            tree[key] = value
    return tree


def _lookup(tree: Mapping[str, Any], key: str) -> Any:
    section, _, name = key.partition(".")
    return tree[section][name] if name else tree[key]


def _below(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}


def _section(prefix: str, owner: Any, values: Mapping[str, Any]) -> Any:
    own = {k: v for k, v in _below(prefix, values).items() if prefix or k in fields_of(owner)}
    return updated(owner, own, prefix)


def _sweep_settings(points: list[dict[str, Any]]) -> SweepSettings:
    first, *others = (_section("", SweepSettings(), values) for values in points)
    for name in fields_of(first):
        if any(getattr(other, name) != getattr(first, name) for other in others):
            raise InputError(f"{name} holds for the whole command: give it one value.")
    if first.metric not in METRICS:
        raise unknown("metric", first.metric, METRICS)
    return first
