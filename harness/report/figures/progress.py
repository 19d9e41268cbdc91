"""Progress against cost: convergence, and the share of runs that have reached a baseline."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from harness.records import Record
from harness.report.figures.canvas import Canvas, text_width
from harness.report.figures.curves import (
    COSTS,
    PARTS,
    Array,
    error_scale,
    log_limits,
    make_logarithmic,
    rmse_curve,
)
from harness.report.figures.palette import COLOURS, MOST_DRAWN, Palette
from harness.report.stats.comparisons import Comparison, Entry
from harness.report.stats.criterion import quantiles

_PANEL_WIDTH, _PANEL_HEIGHT, _ROW = 3.2, 2.1, 2.75
_LEFTS, _LEGEND = (0.85, 4.75), 8.1


def draw_convergence(comparison: Comparison, palette: Palette) -> Canvas | None:
    """Training and validation error; or, for many methods, training error in rows of eight."""
    groups = _groups(comparison)
    if not groups:
        return None
    parts = list(PARTS) if len(groups) == 1 and comparison.example.n_validation else ["train"]
    rows = [(group, part) for group in groups for part in parts]
    span, quantity = error_scale(comparison.runs)
    entries = [entry for group in groups for entry in group]
    ranges = {cost: _cost_range(entries, cost) for cost in COSTS}
    bands = {
        (entry, part, cost): _band(entry, part, cost, span, ranges[cost][0])
        for entry in entries
        for part in parts
        for cost in COSTS
    }
    levels = {part: {e: _level(e, part) for e in comparison.baselines} for part in parts}
    medians = {part: {e: bands[e, part, "evaluations"][1][1] for e in entries} for part in parts}
    heights = {part: _error_range([*medians[part].values()], levels[part]) for part in parts}
    hidden = {e for e, median in medians["train"].items() if median.min() > heights["train"][1]}
    notes = {e: [e.engine, "off the scale" * (e in hidden)] for e in entries}
    legends = [_legend(group + comparison.baselines, palette, notes) for group in groups]
    canvas = _canvas(f"{comparison.title}: median and interquartile band", len(rows), legends)
    for row, (group, part) in enumerate(rows):
        limits = heights[part]
        for left, cost in zip(_LEFTS, COSTS, strict=True):
            axes = canvas.panel(left, 0.1 + _ROW * row, _PANEL_WIDTH, _PANEL_HEIGHT)
            make_logarithmic(axes, ranges[cost], limits)
            axes.set(xlabel=COSTS[cost], ylabel=f"{PARTS[part]} {quantity}" * (left == _LEFTS[0]))
            for entry in reversed(group):
                grid, band = bands[entry, part, cost]
                low, median, high = np.minimum(band, 10 * limits[1])
                colour = palette[entry].colour
                axes.fill_between(grid, low, high, color=colour, alpha=0.16, linewidth=0)
                axes.plot(grid, median, **palette[entry].line)
            for entry, level in levels[part].items():
                if level > 0:
                    axes.axhline(level, linewidth=1, **palette[entry].line)
    return canvas


def draw_targets(comparison: Comparison, palette: Palette) -> Canvas | None:
    groups = _groups(comparison)
    part = "validation" if comparison.example.n_validation else "train"
    targets = [entry for entry in comparison.baselines if _level(entry, part) > 0][:2]
    if not (groups and targets) or len(comparison.runs) - len(comparison.baselines) < 2:
        return None
    title = f"{comparison.title}: runs that have reached a baseline's {PARTS[part]} RMSE"
    canvas = _canvas(title, len(groups), [_legend(group, palette, {}) for group in groups], 0.2)
    span = error_scale(comparison.runs)[0]
    limits = _cost_range([entry for group in groups for entry in group], "evaluations")
    for row, group in enumerate(groups):
        for left, target in zip(_LEFTS, targets, strict=False):
            axes = canvas.panel(left, 0.3 + _ROW * row, _PANEL_WIDTH, _PANEL_HEIGHT)
            make_logarithmic(axes, limits, None)
            axes.set(xlabel=COSTS["evaluations"], ylim=(-4, 104), yticks=(0, 50, 100))
            axes.set_ylabel("share of runs (%)" * (left == _LEFTS[0]))
            axes.set_title("" if row else target.label, size=9)
            for entry in reversed(group):
                costs = [cost_to_reach(r, part, _level(target, part), span) for r in entry.runs]
                _share(axes, np.sort(costs), limits, palette[entry].line)
    return canvas


def cost_to_reach(run: Record, part: str, level: float, span: float) -> float:
    """Evaluations up to the first checkpoint at or below an RMSE; a failure never gets there."""
    if run.status != "ok" or not run.curve:
        return math.inf
    reached = np.flatnonzero(rmse_curve(run, part, span) <= level)
    return run.curve["evaluations"][reached[0]] if len(reached) else math.inf


def _share(axes: Axes, costs: Array, limits: tuple[float, float], line: dict[str, Any]) -> None:
    x = np.unique(np.clip([0, *costs, math.inf], *limits))
    axes.step(x, 100 * np.searchsorted(costs, x, "right") / len(costs), where="post", **line)


def _groups(comparison: Comparison) -> list[list[Entry]]:
    """The methods that have curves, by rank, in rows of even length."""
    trained = [e for e in comparison.entries if any(run.curve for run in e.runs)][:MOST_DRAWN]
    rows = math.ceil(len(trained) / len(COLOURS))
    return [
        trained[row * len(trained) // rows : (row + 1) * len(trained) // rows]
        for row in range(rows)
    ]


def _canvas(title: str, rows: int, legends: list[dict[str, Line2D]], top: float = 0) -> Canvas:
    widest = text_width(label for legend in legends for label in legend)
    canvas = Canvas(title, _LEGEND + 0.6 + widest, top + _ROW * rows)
    for row, legend in enumerate(legends):
        canvas.legend(_LEGEND, top + 0.1 + _ROW * row, legend)
    return canvas


def _legend(
    entries: list[Entry], palette: Palette, notes: dict[Entry, list[str]]
) -> dict[str, Line2D]:
    return {
        " · ".join(filter(None, (e.label, *notes.get(e, ())))): Line2D([], [], **palette[e].line)
        for e in entries
    }


def _error_range(medians: list[Array], levels: dict[Entry, float]) -> tuple[float, float]:
    """One wild start or ending must not flatten every other curve."""
    start = float(quantiles([median[0] for median in medians], 0.5))
    ends = [median[-1] for median in medians if median[-1] < 10 * start]
    return log_limits([min(map(np.min, medians)), start, *ends, *levels.values()])


def _level(baseline: Entry, part: str) -> float:
    return baseline.typical.scores.get(f"{part}_rmse", math.nan)


def _cost_range(entries: list[Entry], cost: str) -> tuple[float, float]:
    curves = [run.curve[cost] for entry in entries for run in entry.runs if run.curve]
    firsts = [next((spent for spent in curve if spent > 0), 1) for curve in curves]
    return log_limits([float(np.median(firsts)), max(curve[-1] for curve in curves)])


def _band(entry: Entry, part: str, cost: str, span: float, start: float) -> tuple[Array, Array]:
    """Quartiles over the seeds on a common grid. A run without a curve is infinitely wrong."""
    end = np.median([run.curve[cost][-1] for run in entry.runs if run.curve])
    grid = np.geomspace(start, max(end, start), 80)
    errors = np.full((len(entry.runs), len(grid)), np.inf)
    for row, run in enumerate(entry.runs):
        if run.curve:
            spent = np.log(np.maximum(run.curve[cost], start / 2))
            logarithms = np.log(np.clip(rmse_curve(run, part, span), 1e-100, 1e100))
            errors[row] = np.exp(np.interp(np.log(grid), spent, logarithms))
    return grid, quantiles(errors, [0.25, 0.5, 0.75])
