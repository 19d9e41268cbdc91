"""Which runs forecast the same thing, and which come from one series. Imports nothing heavy."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from harness.plugin.fields import format_value
from harness.records import Record

Key = TypeVar("Key", bound=Hashable)
CUTTING = ("data.", "split.")  # the settings that turn a file into samples
_FIRST_YEAR = 1000  # a split.test from here on is a date, and below it a fraction


class TaskKey(NamedTuple):
    """What is forecast. How the samples are made from the inputs belongs to the method."""

    record: str  # a digest of the target's values
    target: str
    step: str
    lead: int
    autoregressive: bool
    known: tuple[str, ...]
    period: str
    thresholds: tuple[float | None, float | None]


def task_key(run: Record) -> TaskKey:
    settings, facts = run.settings, run.facts
    record, period = facts.series, f"{facts.test_start or facts.validation_start} to {facts.end}"
    if run.fold:
        period = f"{settings.get('split.folds')} folds"
    elif facts.version and _is_date(settings.get("split.test", 0)):
        record = facts.version  # the period is then the same wherever training starts
    return TaskKey(
        record,
        facts.target,
        facts.step,
        settings["data.lead"],
        settings["data.autoregressive"],
        tuple(sorted(settings.get("data.known") or ())),
        period,
        (settings.get("data.flood"), settings.get("data.drought")),
    )


class StudyTasks:
    """A study's tasks, and which of the data settings belong to methods."""

    def __init__(self, records: Iterable[Record]) -> None:
        # One run speaks for all on the same samples: two spellings of a split are one split.
        self._cuts: dict[TaskKey, dict[str, dict[str, str]]] = defaultdict(dict)
        self._examples: dict[TaskKey, Record] = {}
        for run in sorted(records, key=lambda run: run.finished):
            key = task_key(run)
            self._examples.setdefault(key, run)
            if run.data_digest not in self._cuts[key]:
                self._cuts[key][run.data_digest] = _cut_of(run)
        self._methods_choices = {
            choice
            for cuts in self._cuts.values()
            for cut in cuts.values()
            for choice in cut.items()
            if any(other.get(choice[0]) != choice[1] for other in cuts.values())
        }

    def choices_of(self, run: Record) -> dict[str, str]:
        """The run's data settings in which methods on one task differ, such as its lags."""
        cut = self._cuts[task_key(run)][run.data_digest]
        return {key: value for key, value in cut.items() if (key, value) in self._methods_choices}

    def labels(self, *, without: str = "") -> dict[TaskKey, str]:
        """Each task's label, in natural order: its data's name, and how it differs from namesakes.

        Tasks that differ only in the setting `without` share their label.
        """
        namesakes: dict[str, list[TaskKey]] = defaultdict(list)
        for key, run in self._examples.items():
            namesakes[run.data].append(key)
        labels = {}
        for name, keys in namesakes.items():
            cuts = {key: self._task_settings(key) for key in keys}
            for key, cut in cuts.items():
                details = [
                    _detail(setting, value)
                    for setting, value in cut.items()
                    if setting != without
                    and any(other.get(setting, value) != value for other in cuts.values())
                ]
                labels[key] = ", ".join([name, *filter(None, details)])
                if self._examples[key].facts.synthetic and "synthetic" not in name:
                    labels[key] += " (synthetic)"
        if not without:
            labels = numbered_apart(labels)
        return dict(sorted(labels.items(), key=lambda item: natural_order(item[1])))

    def _task_settings(self, key: TaskKey) -> dict[str, str]:
        run = self._examples[key]
        cut = _cut_of(run) | {"data.target": run.facts.target}
        for setting in self.choices_of(run):
            cut.pop(setting, None)
        if run.fold:
            cut.pop("split.test", None)
        if paths := run.settings.get("data.path"):  # namesakes are told apart by their folders
            cut.pop("data.path", None)
            cut["folder"] = PurePath(paths[0]).parent.name
        return cut


def series_numbers(runs: Sequence[Record]) -> list[int]:
    """For each run a number, which it shares with those on any cut or version of its record."""
    distinct = {(run.facts.series, run.facts.version): run for run in runs}
    numbers = {identity: number for number, identity in enumerate(distinct)}
    holders: dict[Any, list[tuple[str, str]]] = defaultdict(list)
    for identity, run in distinct.items():
        clues = [run.facts.series, _origin(run), *run.facts.sketch]
        for other in {other for clue in clues for other in holders[clue]}:
            if numbers[other] != numbers[identity] and _same_series(run, distinct[other]):
                kept, merged = numbers[other], numbers[identity]
                numbers = {each: kept if n == merged else n for each, n in numbers.items()}
        for clue in clues:
            holders[clue].append(identity)
    return [numbers[run.facts.series, run.facts.version] for run in runs]


def natural_order(text: str) -> list[str | float]:
    """A key that sorts "lead 3" before "lead 12"."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def numbered_apart(labels: Mapping[Key, str]) -> dict[Key, str]:
    """The labels, with #1, #2 and so on after those that are alike."""
    total, seen = Counter(labels.values()), Counter[str]()
    unique = {}
    for key, label in labels.items():
        seen[label] += 1
        unique[key] = f"{label} #{seen[label]}" if total[label] > 1 else label
    return unique


def _same_series(first: Record, second: Record) -> bool:
    if first.facts.same_series(second.facts):
        return True
    if first.facts.version and first.facts.version == second.facts.version:
        return True
    is_sketched = first.facts.sketch and second.facts.sketch  # format 1 is not
    return not is_sketched and _origin(first) == _origin(second)


def _origin(run: Record) -> tuple[str, str, str]:
    return run.data, format_value(run.settings.get("data.path")), run.facts.target


def _cut_of(run: Record) -> dict[str, str]:
    cut = {
        key: format_value(value)
        for key, value in run.settings.items()
        if key.startswith(CUTTING) and key != "split.fold"
    }
    if paths := run.settings.get("data.path"):  # a file that has moved is the same file
        cut["data.path"] = "+".join(PurePath(path).name for path in paths)
    return cut


def _detail(setting: str, value: str) -> str:
    name = setting.split(".", 1)[-1]
    if value in ("null", "[]"):
        return ""
    return {"lead": f"lead {value}", "target": value, "folds": f"{value} folds"}.get(
        name, f"{name}={value}"
    )


def _is_date(value: float | str) -> bool:
    try:
        return float(value) >= _FIRST_YEAR
    except ValueError:
        return True
