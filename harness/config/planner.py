"""From a command's arguments to a checked Plan. Nothing runs until the whole grid is valid."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from hydra.core.override_parser.types import Glob

from harness.config.composer import Composer
from harness.config.grid import Point, expand, limit_runs
from harness.config.interpolation import has_reference, resolved
from harness.config.keys import DEFAULTS, check_core_key, check_plugin_keys
from harness.config.overrides import RESET, Axes, is_interval, parse, retyped
from harness.data.implied import implied
from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError, unknown
from harness.metrics import METRICS
from harness.plugin.choice import Choice
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import needs_optimizer
from harness.plugin.fields import Range, fields_of, updated
from harness.plugin.registry import PluginFile, Registry
from harness.runs.plan import Method, Plan, Seeds
from harness.settings import Budget, RunSettings, SweepSettings
from harness.training.pairing import mismatch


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
        self._now = datetime.now()
        self._notes: dict[str, None] = {}  # for the user, each once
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
                changes |= {} if values[0] is RESET else {key: values[0]}
        return updated(owner, _below(prefix, self._resolved(changes)), prefix)

    def plan(self, has_frame: bool = False) -> Plan:
        points = self._points(has_frame)
        methods: dict[str, tuple[Method, dict[int | None, None]]] = {}
        sweep = _sweep_settings([point.values for point in points])
        for point in points:
            first = _section("", RunSettings(), point.values).seed
            for method in _each_fold(self._method(point, sweep)):
                seeds = methods.setdefault(self._identity(method), (method, {}))[1]
                preset = method.model.plugin(self.registry).preset
                seedless = getattr(preset, "deterministic", False) and not method.optimizer
                seeds |= dict.fromkeys([None] if seedless else range(first, first + sweep.seeds))
                limit_runs(len(methods) * len(seeds))
        planned = [(method, list(seeds)) for method, seeds in methods.values()]
        written = {key for point in points for key in point.values}
        typed = {key for key, values in self.axes.items() if values[0] is not RESET}
        check_plugin_keys(written, typed, [method for method, _ in planned], self.registry)
        workable, notes = self._workable(planned), tuple(self._notes)
        any_model = any(isinstance(option, Glob) for option in self.axes.get("model", ()))
        return Plan(workable, sweep, self.registry, self.files, self.command, notes, any_model)

    def _workable(self, planned: list[tuple[Method, Seeds]]) -> list[tuple[Method, Seeds]]:
        """Without the pairings that cannot work, which are refused if there is nothing else."""
        kept, reasons = [], {}
        for method, seeds in planned:
            key = repr(method.choices)
            if key not in reasons:
                reasons[key] = self._mismatch(method)
            if not reasons[key]:
                kept.append((method, seeds))
        if not kept:
            raise InputError(next(iter(reasons.values())))
        return kept

    def _mismatch(self, method: Method) -> str:
        if not (method.optimizer and method.loss):
            return ""
        reason = mismatch(*(choice.build(self.registry) for choice in method.choices))
        if reason:
            pairing = f"{method.optimizer.label} with loss={method.loss.label}"
            self._notes[f"Skipped {pairing}: {reason}"] = None
        return reason

    def _identity(self, method: Method) -> str:
        """Equal for two points of the grid that ask for the same runs."""
        labels = [(choice.label, repr(choice.spaces)) for choice in method.choices]
        settings = method.task_settings() | method.method_settings(self.registry)
        return json.dumps([labels, method.listing.problem, settings], sort_keys=True)

    def _use_plugins(self, paths: Iterable[str]) -> None:
        self.files = tuple(map(PluginFile.read, paths))
        self.registry = Registry(self.files)
        self.composer = Composer(self.registry, self.flags.config_dir, self.flags.config_name)

    def _use_plugins_named_in_yaml(self) -> None:
        experiment = self.axes.get("experiment", [None])[0]
        if "plugins" in self.axes or not (isinstance(experiment, str) or self.flags.config_dir):
            return
        # Any loaded plugins stand in for the file's own choices, which may not be loaded yet.
        choices: dict[str, Any] = {
            kind: next(iter(plugins)) for kind, plugins in self.registry.plugins.items()
        }
        if isinstance(experiment, str):
            choices["experiment"] = self.composer.option("experiment", experiment)
        values, _ = self.composer.compose(choices)
        if "plugins" in values:
            self._use_plugins(
                _section(
                    "", SweepSettings(), self._resolved({"plugins": values["plugins"]})
                ).plugins
            )

    def _points(self, has_frame: bool) -> list[Point]:
        self._use_plugins_named_in_yaml()
        for key in self.axes:
            check_core_key(key, self.registry, self.composer.options)
        points = list(expand(self.axes, self.composer, self.registry, has_frame))
        for key in {key for point in points for key in point.values}:
            check_core_key(key, self.registry, self.composer.options)
        return [replace(point, values=self._resolved(point.values)) for point in points]

    def _method(self, point: Point, sweep: SweepSettings) -> Method:
        values, choices = point.values, point.choices
        data = _section("data.", DataSettings(), values)
        model = self._choice("model", point, sweep)
        if isinstance(model.plugin(self.registry).preset, ConceptualModel):
            if data.lead and "data.lead" in self.axes:
                self._notes[
                    f"{model.label} simulates each step from that step's weather, so it runs at "
                    "lead 0 whatever data.lead is."
                ] = None
            data = implied(data)
        paths = tuple(str(Path(path).expanduser().resolve()) for path in data.path)
        described = choices["data"] not in ("file", data.source) and "data.path" not in self.axes
        method = Method(
            replace(data, path=paths),
            _section("split.", SplitSettings(), values),
            model,
            data_label=str(choices["data"]) if described else "",
            experiment=choices.get("experiment") or "",
            listing=point.listing,
        )
        budget, run = _section("budget.", Budget(), values), _section("", RunSettings(), values)
        if not needs_optimizer(method.model.plugin(self.registry).preset):
            return method
        optimizer, loss = (self._choice(kind, point, sweep) for kind in ("optimizer", "loss"))
        return replace(method, optimizer=optimizer, loss=loss, budget=budget, device=run.device)

    def _choice(self, kind: str, point: Point, sweep: SweepSettings) -> Choice:
        changes = _below(f"{kind}.", point.values)
        name, label = changes.pop("name"), str(point.choices[kind])
        choice = Choice(kind, name, label, changes).narrowed(self.registry)
        if label == name and (path := choice.changes.get("class_path")):
            label = str(path).replace(":", ".").rpartition(".")[2] or name
        spaces = {key: value for key, value in choice.changes.items() if isinstance(value, Range)}
        fixed = {key: value for key, value in choice.changes.items() if key not in spaces}
        choice = Choice(kind, name, label, fixed, spaces)
        for key, space in spaces.items():
            if kind == "loss":
                raise InputError(f"loss.{key} cannot be tuned: losses are never compared.")
            if not sweep.tune:
                raise InputError(
                    f"{kind}.{key}=interval(...) is a search space: add tune=20 to search it, or "
                    "sweep a list or range(...)."
                )
            for end in (space.low, space.high):  # both must be values that the setting takes
                choice.changed({key: end}).settings(self.registry)
        return choice

    def _resolved(self, values: dict[str, Any]) -> dict[str, Any]:
        """With ${...} filled in, which may name any setting, and a YAML's search spaces read."""
        wanted = {key: value for key, value in values.items() if has_reference(value)}
        if wanted:
            known = dict(DEFAULTS)
            for kind in self.registry.plugins:
                if name := values.get(f"{kind}.name"):
                    known |= Choice(kind, name, "").settings(self.registry)
            wanted = resolved(wanted, known | values, self._now)
        wanted |= {key: value for key, value in values.items() if is_interval(value)}
        return values | {key: retyped(key, value) for key, value in wanted.items()}


def _each_fold(method: Method) -> list[Method]:
    split = method.split
    if not split.folds or split.fold:
        return [method]
    return [replace(method, split=replace(split, fold=k)) for k in range(1, split.folds + 1)]


def _below(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}


def _section(prefix: str, owner: Any, values: Mapping[str, Any]) -> Any:
    own = {k: v for k, v in _below(prefix, values).items() if prefix or k in fields_of(owner)}
    for key, value in own.items():
        if isinstance(value, Range):
            raise InputError(
                f"{prefix}{key} cannot be tuned, as a model's or an optimizer's settings can: "
                "sweep a list or range(...)."
            )
    return updated(owner, own, prefix)


def _sweep_settings(points: list[dict[str, Any]]) -> SweepSettings:
    first, *others = (_section("", SweepSettings(), values) for values in points)
    for name in fields_of(first):
        if any(getattr(other, name) != getattr(first, name) for other in others):
            raise InputError(f"{name} holds for the whole command: give it one value.")
    if first.metric not in METRICS:
        raise unknown("metric", first.metric, METRICS)
    return first
