"""Skill against each numeric setting that a study sweeps."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from harness.records import Record
from harness.report.stats.budgets import describe_budget
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.methods import (
    BUDGETS_APART,
    WITHOUT_INPUTS,
    hidden_layers,
    name_methods,
    searched_settings,
    structure,
)
from harness.report.stats.tasks import StudyTasks

_AXES = {
    "data.lead": "Lead (steps)",
    "data.lags": "Lags (steps)",
    "model.hidden": "Hidden units",
    "budget.evaluations": "Budget (evaluations)",
}
_MOST_PICTURES = 4  # for one setting; more tasks than that are pooled in one
_WIDEST_LINEAR_AXIS = 30  # the ratio of its ends


@dataclass(frozen=True)
class SweptPoint:
    """A median score, with the quartiles over seeds, or over tasks where they are pooled."""

    value: float
    text: str
    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class SweptSetting:
    title: str
    key: str
    axis: str
    score_label: str
    sign: int  # 1 if a higher score is better, else -1
    lines: dict[str, list[SweptPoint]]  # for each method, in rising order of the setting
    baselines: list[str]

    @property
    def log(self) -> bool:
        values = [point.value for line in self.lines.values() for point in line]
        return 0 < _WIDEST_LINEAR_AXIS * min(values) < max(values)


_Value = tuple[float, str]
_Lines = dict[str, dict[_Value, list[MethodRuns]]]


def swept_settings(comparisons: list[Comparison]) -> list[SweptSetting]:
    """One for each setting and task on which some method ran with two or more values of it."""
    comparisons = [each for each in comparisons if each.is_defined and not each.suite]
    examples = [method.typical for comparison in comparisons for method in comparison.methods]
    values: dict[tuple[str, str], set[_Value]] = defaultdict(set)
    for run in examples:
        for key in run.settings:
            if value := _value(run, key):
                values[key, run.optimizer if key.startswith("optimizer.") else ""].add(value)
    keys = dict.fromkeys(key for (key, _), own in values.items() if len(own) > 1)
    in_order = sorted(keys, key=lambda key: [*_AXES, key].index(key))
    return [found for key in in_order for found in _against(key, comparisons, examples)]


def _against(key: str, comparisons: list[Comparison], examples: list[Record]) -> list[SweptSetting]:
    names = name_methods(examples, ignore=(*BUDGETS_APART, key))
    tasks = StudyTasks(examples).labels(without=key)
    scopes: dict[tuple[str, str], _Lines] = defaultdict(dict)
    for comparison in comparisons:
        budget = comparison.budget_words
        if key.startswith("budget.") and not comparison.unequal_cost:
            budget = _other_limits(comparison, key)
        scope = ", ".join(filter(None, (tasks[comparison.key], budget)))
        lines = scopes[scope, comparison.criterion.label_with_unit(comparison.example)]
        swept = {value for m in comparison.contenders if (value := _value(m.typical, key))}
        for method in comparison.contenders + comparison.baselines:
            own = _value(method.typical, key)
            # A baseline that does not depend on the setting is a level line.
            is_level = method.is_baseline and (own is None or _reads_no_inputs(method, key))
            line = lines.setdefault(names[method.typical.run].label, defaultdict(list))
            for value in swept if is_level else filter(None, [own]):
                line[value].append(method)
    scopes = {scope: kept for scope, lines in scopes.items() if (kept := _with_a_course(lines))}
    if len(scopes) > _MOST_PICTURES:
        scopes = _pooled(scopes)
    axis = _AXES.get(key, key)
    return [
        SweptSetting(
            f"{score[0].upper()}{score[1:]} against {key}: {scope}",
            key,
            axis,
            score,
            comparisons[0].criterion.sign,
            {label: [_point(v, line[v]) for v in sorted(line)] for label, line in lines.items()},
            [label for label, line in lines.items() if _is_baseline(line)],
        )
        for (scope, score), lines in scopes.items()
    ]


def _value(run: Record, key: str) -> _Value | None:
    if key in searched_settings(run) or key == "split.fold":
        return None
    if key == "model.hidden":
        hidden = hidden_layers(run)
        return (sum(hidden), structure(hidden, set())) if hidden else None
    value = run.recipe.lags if key == "data.lags" else run.settings.get(key)
    if key == "data.lags" and run.settings[key] == "auto":
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value, f"{value:,}" if isinstance(value, int) else f"{value:g}"


def _reads_no_inputs(method: MethodRuns, key: str) -> bool:
    return key == "data.lags" and method.typical.model in WITHOUT_INPUTS


def _other_limits(comparison: Comparison, key: str) -> str:
    """The budget in words, but for the part of it that is swept."""
    if comparison.budget is None:
        return ""
    name = key.removeprefix("budget.")
    usual = replace(comparison.budget, **{name: getattr(type(comparison.budget)(), name)})
    words = describe_budget(usual)
    return words.partition(" evaluations")[2].lstrip(", ") if name == "evaluations" else words


def _is_baseline(line: dict[_Value, list[MethodRuns]]) -> bool:
    return next(iter(line.values()))[0].is_baseline


def _with_a_course(lines: _Lines) -> _Lines:
    """The lines with two points or more; none, if only baselines have them."""
    kept = {label: line for label, line in lines.items() if len(line) > 1}
    return {} if all(map(_is_baseline, kept.values())) else kept


def _pooled(scopes: dict[tuple[str, str], _Lines]) -> dict[tuple[str, str], _Lines]:
    by_score: dict[str, list[_Lines]] = defaultdict(list)
    for (_, score), lines in scopes.items():
        by_score[score].append(lines)
    pooled: dict[tuple[str, str], _Lines] = {}
    for score, group in by_score.items():
        merged: _Lines = defaultdict(lambda: defaultdict(list))
        for lines in group:
            for label, line in lines.items():
                for value, methods in line.items():
                    merged[label][value] += methods
        own = [m for line in merged.values() for methods in line.values() for m in methods]
        scope = f"medians of {len(group):,} sweeps"
        if any(method.typical.facts.synthetic for method in own):
            scope += ", with synthetic data"
        pooled[scope, score] = merged
    return pooled


def _point(value: _Value, methods: list[MethodRuns]) -> SweptPoint:
    if len(methods) == 1:
        low, high = methods[0].quartiles
        return SweptPoint(*value, low, methods[0].median, high)
    medians = [method.median for method in methods if math.isfinite(method.median)]
    return SweptPoint(*value, *np.quantile(medians or [math.nan], [0.25, 0.5, 0.75]).tolist())
