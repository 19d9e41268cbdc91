"""An experiment's own table layouts, such as a paper's. They are declared in conf/tables/."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean, median
from typing import Any, Literal

import yaml

from harness.config.composer import CONF
from harness.metrics import METRICS
from harness.plugin.fields import format_value
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.criterion import Criterion
from harness.report.stats.methods import hidden_layers, input_units, structure
from harness.report.text.tables import ResultTable, Row
from harness.report.text.wording import baseline_name, capitalized, troubles, with_unit


@dataclass(frozen=True)
class TableLayout:
    """A method's traits are its model, optimizer, structure, depth and width, and its settings."""

    name: str
    title: str
    heading: str  # of the first column
    name_by: str  # the trait that names a method
    names: Mapping[str, str] = field(default_factory=dict)  # the paper's spellings, in its order
    where: Mapping[str, Any] = field(default_factory=dict)  # the traits that a method must have
    # Each heading's score, as in results.csv; "absolute test_pbias" for its size alone.
    scores: Mapping[str, str] = field(default_factory=dict)
    methods_in: Literal["rows", "columns"] = "rows"
    milliseconds_by: str = ""  # in place of scores: training time, with a column for each value
    note: str = ""


def paper_tables(comparison: Comparison) -> list[ResultTable]:
    """The tables of the experiments that asked for these runs."""
    methods = [method for method in comparison.methods if not method.is_baseline]
    # A resumed run keeps the experiment that first asked for it, so one mention is enough.
    asked = sorted({run.experiment for method in methods for run in method.runs})
    layouts = {layout.name: layout for experiment in asked for layout in _layouts(experiment)}
    tables = []
    for layout in layouts.values():
        chosen = [
            method
            for method in methods
            if _trait(method, layout.name_by)
            and all(_trait(method, name) == value for name, value in layout.where.items())
        ]
        chosen.sort(key=lambda method: _order(method, layout))
        if layout.milliseconds_by:
            rows, note = _time_rows(chosen, layout), layout.note
        else:
            rows, note = _score_rows(chosen, comparison, layout)
        if chosen and rows:
            by_row = layout.methods_in == "columns"
            tables.append(
                ResultTable(layout.name, layout.title, comparison.title, rows, note, by_row=by_row)
            )
    return tables


@cache
def _layouts(experiment: str) -> list[TableLayout]:
    for file in sorted((CONF / "tables").glob("*.yaml")):
        declared = yaml.safe_load(file.read_text(encoding="utf-8"))
        if experiment in declared["experiments"]:
            return [TableLayout(**table) for table in declared["experiments"][experiment]]
    return []


def _score_rows(
    methods: list[MethodRuns], comparison: Comparison, layout: TableLayout
) -> tuple[list[Row], str]:
    counts = Counter(_name(method, layout) for method in methods)
    names = {}
    for method in methods:  # by the paper's names, but by ours where a wider sweep needs them
        name = _name(method, layout)
        names[method] = name if counts[name] == 1 and not method.cut_short else method.label
    names |= {each: capitalized(baseline_name(each.label)) for each in comparison.baselines}
    scores = {
        with_unit(heading, comparison.example) if _has_unit(score) else heading: score
        for heading, score in layout.scores.items()
    }
    rows: list[Row]
    if layout.methods_in == "rows":
        rows = [
            {layout.heading: name}
            | {heading: _score(m, score) for heading, score in scores.items()}
            for m, name in names.items()
        ]
    else:
        rows = [
            {layout.heading: heading} | {name: _score(m, score) for m, name in names.items()}
            for heading, score in scores.items()
        ]
    notes = [f"{name}: {text}" for method, name in names.items() if (text := troubles(method.runs))]
    trouble = f" Runs that did not learn: {'; '.join(notes)}." if notes else ""
    return rows, layout.note + trouble


def _time_rows(methods: list[MethodRuns], layout: TableLayout) -> list[Row]:
    rows: dict[str, dict[str, str | float]] = {}
    for method in methods:
        if method.cut_short:
            continue
        name = _name(method, layout) + method.optimizer_label.removeprefix(method.typical.optimizer)
        seconds = [run.train_seconds for run in method.runs if run.status != "failed"]
        row = rows.setdefault(name, {layout.heading: name})
        size = _trait(method, layout.milliseconds_by)
        row[f"{size} (ms)"] = 1000 * fmean(seconds) if seconds else math.nan
    return [*rows.values()]


def _trait(method: MethodRuns, name: str) -> Any:
    run, hidden = method.typical, hidden_layers(method.typical)
    if name == "structure":
        return structure(hidden, input_units(method.runs)) if hidden else None
    width = hidden[0] if len(set(hidden)) == 1 else None
    traits = {"model": run.model, "optimizer": run.optimizer, "depth": len(hidden), "width": width}
    return traits[name] if name in traits else run.settings.get(name)


def _name(method: MethodRuns, layout: TableLayout) -> str:
    name = format_value(_trait(method, layout.name_by))
    return layout.names.get(name, name)


def _order(method: MethodRuns, layout: TableLayout) -> tuple[int, int]:
    """The paper's order: scores start with the largest network, and times with the smallest."""
    name, units = _name(method, layout), sum(hidden_layers(method.typical))
    return [*layout.names.values(), name].index(name), units if layout.milliseconds_by else -units


def _criterion(score: str) -> Criterion:
    part, _, metric = score.removeprefix("absolute ").partition("_")
    return Criterion(metric, part)


def _has_unit(score: str) -> bool:
    return METRICS[_criterion(score).metric].in_target_unit


def _score(method: MethodRuns, score: str) -> float:
    criterion = _criterion(score)
    if score.startswith("absolute ") or METRICS[criterion.metric].best in ("lowest", "highest"):
        return criterion.median(method.seeds)
    # The score itself, not its distance from the ideal. A run without one counts as the lowest.
    return median(x if math.isfinite(x) else -math.inf for x in map(criterion.score, method.seeds))
