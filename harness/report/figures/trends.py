"""Skill along one axis: against a swept setting, or from one test period to the next."""

from dataclasses import dataclass

import altair as alt
import numpy as np

from harness.report.figures.charts import (
    MOST_LINES,
    MOST_OFFERED,
    Figure,
    Layers,
    Panel,
    Row,
    named_ticks,
    number_axis,
    numbers,
    on_hover,
    painted,
    row,
    rows_of,
    template,
)
from harness.report.figures.colours import Looks, looks_of
from harness.report.stats.comparisons import Comparison
from harness.report.stats.swept import SweptPoint, SweptSetting

_MOST_STRETCH = 3  # times as tall as the vertical axis would be without a baseline


@dataclass(frozen=True)
class Trend:
    lines: dict[str, list[SweptPoint]]
    baselines: list[str]
    axis: str
    score: str
    log: bool = False


def draw_swept(swept: SweptSetting, palette: Looks) -> Figure | None:
    trend = Trend(swept.lines, swept.baselines, swept.axis, swept.score_label, swept.log)
    caption = "The median, and the middle half of the seeds or of the pooled sweeps."
    return _figure("skill", swept.title, caption, trend, palette)


def draw_folds(comparison: Comparison, palette: Looks) -> Figure | None:
    if len(comparison.folds) < 2:
        return None
    starts = {run.fold: run.facts.test_start for m in comparison.methods for run in m.runs}
    lines = {
        method.label: [
            SweptPoint(fold, (starts[fold] or str(fold))[:10], np.nan, median, np.nan)
            for fold, median in sorted(method.fold_medians.items())
        ]
        for method in comparison.methods
    }
    score = comparison.criterion.label_with_unit(comparison.example)
    baselines = [method.label for method in comparison.baselines]
    trend = Trend(lines, baselines, "start of the test period", score)
    caption = "The median over seeds. Each period's models were trained on its past alone."
    return _figure("folds", "Score in each test period", caption, trend, palette)


def _figure(name: str, title: str, caption: str, trend: Trend, palette: Looks) -> Figure | None:
    scored = [k for k, line in trend.lines.items() if any(np.isfinite(p.median) for p in line)]
    if not scored:
        return None
    trained = [label for label in scored if label not in trend.baselines][:MOST_OFFERED]
    baselines = [label for label in scored if label in trend.baselines]
    looks = looks_of(palette, trained + baselines)
    rows: list[Row] = []
    for label, look in reversed(looks.items()):
        points = trend.lines[label]
        fields = {k: numbers([getattr(p, k) for p in points]) for k in ("low", "median", "high")}
        places = {"value": [p.value for p in points], "at": [p.text for p in points]}
        rows.append(row("line", label, look, **places, **fields))
    ticks = dict(sorted((p.value, p.text) for line in trend.lines.values() for p in line))
    panel = Panel(_trend_chart(trend.log), rows, {"x": trend.axis, "y": trend.score}, height=290)
    params = {"tick_values": list(ticks), "tick_texts": list(ticks.values())}
    shown = _near(trend, trained[:MOST_LINES], baselines)
    if far := [label for label in baselines if label not in shown]:
        caption += f" Left out, as far from the others: {', '.join(far)}."
    return Figure(name, title, caption, [panel], looks, shown, params=params)


def _near(trend: Trend, trained: list[str], baselines: list[str]) -> list[str]:
    """The methods, the nearest baseline, and the other baselines that would not flatten them."""

    def span(*labels: str) -> float:
        medians = [point.median for label in labels for point in trend.lines[label]]
        return float(np.nanmax(medians) - np.nanmin(medians))

    nearest = min(baselines, key=lambda label: span(label, *trained), default=None)
    kept = [*trained, nearest] if nearest else trained
    return trained + [b for b in baselines if span(b, *kept) <= _MOST_STRETCH * span(*kept)]


@template
def _trend_chart(log: bool) -> Layers:
    scale = alt.Scale(type="log" if log else "linear", zero=False, nice=False, padding=30)
    x, vertical = alt.X("value:Q", scale=scale, axis=named_ticks("x")), number_axis("y", padding=10)
    y, points = (
        alt.Y("median:Q", **vertical),
        rows_of("line", "value", "at", "low", "median", "high"),
    )
    method, *median = on_hover(median="median")
    band = points.mark_area(fillOpacity=0.15)
    return alt.layer(
        band.encode(x=x, y=alt.Y("high:Q", **vertical), y2="low:Q", **painted()),
        points.mark_line().encode(
            x=x, y=y, tooltip=[method, alt.Tooltip("at:N"), *median], **painted(dashed=True)
        ),
        points.mark_circle(size=45, opacity=1).encode(x=x, y=y, **painted()),
    )
