"""One task's methods side by side: every seed's score, optimizer by model, tuning, parameters."""

import math
from collections import defaultdict
from typing import Any

import altair as alt
import numpy as np
from numpy.typing import NDArray

from harness.report.figures.charts import (
    MOST_OFFERED,
    NUMBER,
    Figure,
    Layers,
    Panel,
    Row,
    drawn,
    expression,
    number,
    number_axis,
    numbers,
    on_hover,
    painted,
    row,
    rows_of,
    slot,
    template,
)
from harness.report.figures.colours import FAINT, INK, WARNING, Look, Looks, looks_of
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.text.wording import number as in_words
from harness.report.text.wording import troubles

_ROW = 24  # pixels for each method
_MOST_MODELS = 12  # columns of the heat map


def draw_scores(comparison: Comparison, palette: Looks) -> list[Figure]:
    trained = [method for method in comparison.methods if not method.is_baseline][:MOST_OFFERED]
    methods = [method for method in comparison.methods if method.is_baseline or method in trained]
    looks = looks_of(palette, (method.label for method in methods))
    dots = {label: Look(look.colour, symbol="dot") for label, look in looks.items()}
    figures = [
        _spread(comparison, methods, dots),
        _heat_map(comparison),
        _tuning(comparison, palette),
    ]
    return drawn(figures) + _parameters(methods, dots)


def range_of_interest(merits: NDArray[np.float64]) -> tuple[float, float]:
    """From the worst that would not squeeze the better half into a sliver, up to the best."""
    finite = merits[np.isfinite(merits)]
    best = finite.max()
    reach = max(12 * (best - np.median(finite)), 0.15 * abs(best))
    return finite[finite >= best - reach].min(), best


def _spread(
    comparison: Comparison, methods: list[MethodRuns], looks: dict[str, Look]
) -> Figure | None:
    sign = comparison.criterion.sign
    medians = sign * np.array([method.median for method in methods])
    if not any(np.isfinite(method.scores).any() for method in methods):
        return None
    merits = sign * np.concatenate([method.scores for method in methods])
    # Methods count alike, however many seeds each has; a baseline is what the others must beat.
    lowest = range_of_interest(
        np.concatenate([merits, np.repeat(medians, len(merits) // len(methods))])
    )[0]
    rows: list[Row] = []
    for method in methods:
        label, look = method.label, looks[method.label]
        scores = method.scores[sign * method.scores >= lowest]
        rows.append(row("dots", label, look, value=numbers(scores), shift=_shifts(len(scores))))
        if method.is_baseline and len(scores):
            rows.append(row("rule", label, look, value=number(scores[0])))
        if len(method.scores) > 1 and sign * method.median >= lowest:
            low, high = sign * np.maximum(
                sign * np.nan_to_num(method.quartiles, nan=sign * lowest), lowest
            )
            edges = {"low": number(low), "high": number(high)}
            rows.append(row("box", label, look, value=number(method.median), **edges))
        beyond = int(np.sum(sign * method.scores < lowest))
        off = f"{beyond} off the scale" if beyond else ""
        if beyond == len(method.scores):
            off = f"off the scale: {in_words(method.median)}"
        if note := ", ".join(filter(None, (off, troubles(method.runs)))):
            rows.append(row("note", label, look, text=note))
    slots = {"x": comparison.criterion.label_with_unit(comparison.example)}
    panel = Panel(_spread_chart(), rows, slots, height=None, inset=140)
    caption = (
        "A dot for each seed, a tick for their median and a bar for the middle half. "
        f"{'Higher' if sign > 0 else 'Lower'} is better."
    )
    return Figure("spread", "Every run's score", caption, [panel], looks, legend=False)


def _heat_map(comparison: Comparison) -> Figure | None:
    trained = [method for method in comparison.contenders if method.typical.optimizer]
    cells = {(method.optimizer_label, method.model_label): method for method in trained}
    sizes = {model: (m.typical.model, m.typical.n_weights) for (_, model), m in cells.items()}
    merits = comparison.criterion.sign * np.array([method.median for method in cells.values()])
    is_crossed = len(cells) > len(sizes) > 1  # some model has several optimizers
    if not (is_crossed and np.isfinite(merits).any()):
        return None
    optimizers = list(dict.fromkeys(optimizer for optimizer, _ in cells))[:MOST_OFFERED]
    models = sorted(list(sizes)[:_MOST_MODELS], key=sizes.__getitem__)
    low, high = range_of_interest(merits)
    depths = np.nan_to_num(np.clip((merits - low) / ((high - low) or 1), 0, 1))
    rows = [
        {"kind": "cell", "optimizer": optimizer, "model": model, "depth": round(depth, 3)}
        | {"score": in_words(method.median), "ink": "white" if depth > 0.6 else INK}
        for ((optimizer, model), method), depth in zip(cells.items(), depths.tolist(), strict=True)
        if optimizer in optimizers and model in models
    ]
    slots = {"optimizers": optimizers, "models": models}
    panel = Panel(_heat_chart(), rows, slots, height=32 * len(optimizers), inset=100)
    score = comparison.criterion.label_with_unit(comparison.example)
    caption, params = f"Median {score}. Darker is better.", {"columns": len(models)}
    return Figure("heat_map", "Optimizer by model", caption, [panel], params=params)


def _tuning(comparison: Comparison, palette: Looks) -> Figure | None:
    gains = [g for g in comparison.tuning_gains if math.isfinite(g.after)][:MOST_OFFERED]
    if not gains:
        return None
    looks = looks_of(palette, (gain.label for gain in gains))
    rows = [
        row("gain", g.label, looks[g.label], before=number(g.before), after=number(g.after))
        for g in gains
    ]
    log = all(not value <= 0 for gain in gains for value in (gain.before, gain.after))
    slots = {"x": comparison.tuning_measure}
    panel = Panel(_tuning_chart(log), rows, slots, height=None, inset=140)
    caption = (
        "From the default settings (ring) to the tuned ones (dot). "
        "A long line marks a method that is sensitive to its settings."
    )
    return Figure("tuning", "What tuning gained", caption, [panel], looks, legend=False)


def _parameters(methods: list[MethodRuns], looks: dict[str, Look]) -> list[Figure]:
    """For each conceptual model, a small panel for each of its parameters."""
    by_model = defaultdict(list)
    for method in methods:
        if any(run.parameters for run in method.runs):
            by_model[method.typical.model].append(method)
    figures = []
    for place, (model, calibrated) in enumerate(by_model.items()):
        runs = [run for method in calibrated for run in method.runs]
        units = {name: run.parameter_units.get(name) for run in runs for name in run.parameters}
        panels = []
        for name, unit in units.items():
            rows = [_parameter_row(method, looks[method.label], name) for method in calibrated]
            slots = {"x": f"{name} ({unit})" if unit else name}
            panels.append(Panel(_parameter_chart(), rows, slots, columns=4, height=None, inset=-36))
        caption = "A dot for each seed. Where they scatter, the record does not settle a parameter."
        if any(run.at_bounds for run in runs):
            caption += " A red ring marks a value that ended on a bound."
        name = f"parameters_{place + 1}" if place else "parameters"
        own = {method.label: looks[method.label] for method in calibrated}
        figures.append(Figure(name, f"Calibrated parameters of {model}", caption, panels, own))
    return figures


def _parameter_row(method: MethodRuns, look: Look, name: str) -> Row:
    runs = [run for run in method.runs if name in run.parameters]
    return row(
        "dots",
        method.label,
        look,
        value=[number(run.parameters[name]) for run in runs],
        shift=_shifts(len(runs)),
        bound=[name in run.at_bounds for run in runs],
    )


def _shifts(count: int) -> list[float]:
    """Pixels up or down that keep dots apart, and are the same every time."""
    return np.round(0.22 * _ROW * np.sin(2.4 * np.arange(count)), 1).tolist()


def _method_axis(**axis: Any) -> alt.Y:
    labels: dict[str, Any] = {
        "labelLimit": expression("label_width"),
        "labelFontSize": 12,
        "labelPadding": 8,
    }
    return alt.Y(
        "method:N",
        scale=alt.Scale(type="point", domain=expression("shown"), padding=0.6),
        axis=alt.Axis(title=None, ticks=False, domain=False, grid=True, **labels, **axis),
    )


def _dots(*lists: str, **mark: Any) -> alt.Chart:
    chart = rows_of("dots", "value", "shift", *lists)
    return chart.mark_circle(opacity=1, fillOpacity=0.8, yOffset=expression("datum.shift"), **mark)


@template
def _spread_chart() -> Layers:
    horizontal, y = number_axis("x", padding=14), _method_axis()
    x = alt.X("value:Q", **horizontal)
    box = rows_of("box")
    note: dict[str, Any] = {
        "align": "left",
        "dx": 8,
        "color": FAINT,
        "limit": expression("label_width"),
    }
    return alt.layer(
        rows_of("rule").mark_rule(strokeDash=[4, 3]).encode(x=x, **painted()),
        box.mark_rule(strokeWidth=16, strokeOpacity=0.2).encode(
            x=alt.X("low:Q", **horizontal), x2="high:Q", y=y, **painted()
        ),
        _dots(size=42).encode(x=x, y=y, tooltip=on_hover(value="score"), **painted()),
        box.mark_tick(color=INK, thickness=2, size=18, opacity=1).encode(
            x=x, y=y, tooltip=on_hover(value="median")
        ),
        rows_of("note").mark_text(**note).encode(x=alt.value("width"), y=y, text="text:N"),
        height=alt.Step(_ROW),
    )


@template
def _heat_chart() -> Layers:
    plain: dict[str, Any] = {"title": None, "ticks": False, "domain": False, "labelFontSize": 12}
    across = alt.Axis(
        orient="top", labelAngle=0, labelLimit=expression("3 * label_width / columns"), **plain
    )
    down = alt.Axis(labelLimit=expression("label_width"), labelPadding=6, **plain)
    cells = rows_of("cell").encode(
        x=alt.X("model:N", scale=alt.Scale(domain=slot("models")), axis=across),
        y=alt.Y("optimizer:N", scale=alt.Scale(domain=slot("optimizers")), axis=down),
    )
    shades = alt.Scale(domain=[0, 0.5, 1], range=["#f1f7fb", "#7fb5dc", "#084a91"])
    return alt.layer(
        cells.mark_rect(stroke="white", strokeWidth=2).encode(
            fill=alt.Fill("depth:Q", scale=shades, legend=None),
            tooltip=["optimizer:N", "model:N", "score:N"],
        ),
        cells.mark_text(fontSize=12).encode(text="score:N", color=alt.Color("ink:N", scale=None)),
    )


@template
def _tuning_chart(log: bool) -> Layers:
    horizontal, y = number_axis("x", log=log, padding=14), _method_axis()
    gains = rows_of("gain")
    before, after = (alt.X(f"{name}:Q", **horizontal) for name in ("before", "after"))
    hover = on_hover(before="at the defaults", after="tuned")
    ring: dict[str, Any] = {"size": 70, "fill": "white", "opacity": 1}
    return alt.layer(
        gains.mark_rule(strokeWidth=2).encode(x=before, x2="after:Q", y=y, **painted()),
        gains.mark_point(**ring).encode(x=before, y=y, tooltip=hover, **painted()),
        gains.mark_circle(size=70, opacity=1).encode(x=after, y=y, tooltip=hover, **painted()),
        height=alt.Step(_ROW),
    )


@template
def _parameter_chart() -> alt.Chart:
    x = alt.X("value:Q", **number_axis("x", ticks=3, padding=10))
    ring = expression(f"datum.bound ? '{WARNING}' : null")
    hover = [alt.Tooltip("method:N"), alt.Tooltip("value:Q", format=NUMBER)]
    dots = _dots("bound", size=42, stroke=ring, strokeWidth=1.8)
    chart = dots.encode(x=x, y=_method_axis(labels=False), tooltip=hover, **painted())
    return chart.properties(height=alt.Step(_ROW))
