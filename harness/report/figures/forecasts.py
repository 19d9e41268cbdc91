"""The leading methods' forecasts: in time, and against the observations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.report.figures.canvas import Canvas, fitted
from harness.report.figures.hydrograph import Forecast, draw_hydrograph, limits_near
from harness.report.figures.palette import Palette
from harness.report.figures.style import FAINT, label_axis
from harness.report.stats.comparisons import Comparison
from harness.report.stats.duels import Predictions
from harness.report.text.wording import with_unit

_CELLS = 250  # along each side of a scatter plot; a dot covers several


@dataclass(frozen=True)
class Showcase:
    """The median runs of the two best methods; and persistence, which they must do more than."""

    comparison: Comparison
    table: pd.DataFrame
    forecasts: list[Forecast]


def showcase(comparison: Comparison, palette: Palette, predictions: Predictions) -> Showcase | None:
    stored = [entry for entry in comparison.entries if entry.typical.status != "failed"]
    naive = [entry for entry in stored if entry.typical.model == "persistence"][:1]
    leaders = sorted((e for e in stored if e not in naive), key=lambda e: e.typical.is_baseline)[:2]
    forecasts: list[Forecast] = []
    for entry in leaders + naive:
        table = predictions(entry.typical.run)
        label = f"{entry.label}, seed {entry.typical.seed}" if entry.seeds else entry.label
        values, zoom_only = table["predicted"].to_numpy(), bool(leaders) and entry in naive
        line = palette[entry].line | {"zorder": 2.4 - 0.1 * len(forecasts)}  # the best on top
        forecasts.append(Forecast(label, values, line, zoom_only))
    return Showcase(comparison, table, forecasts) if forecasts else None


def draw_flows(shown: Showcase) -> Canvas:
    title = f"{shown.comparison.title}: the test period"
    return draw_hydrograph(title, shown.comparison.example, shown.table, shown.forecasts, zoom=True)


def draw_scatter(shown: Showcase) -> Canvas:
    run, observed = shown.comparison.example, shown.table["observed"].to_numpy()
    title = f"{shown.comparison.title}: forecast against observed, on the test period"
    canvas = Canvas(title, 0.35 + 2.95 * len(shown.forecasts), 3.35)
    low, high = limits_near(observed, [forecast.values for forecast in shown.forecasts])
    for place, forecast in enumerate(shown.forecasts):
        axes = canvas.panel(0.8 + 2.95 * place, 0.5, 2.3, 2.3)
        points = np.column_stack([observed, forecast.values])
        points = points[np.isfinite(forecast.values)]
        # Dots that coincide are drawn once, or a long record's PDF would take megabytes.
        cells = np.rint((np.clip(points, low, high) - low) / (high - low) * _CELLS)
        points = points[np.unique(cells @ [_CELLS + 1, 1], return_index=True)[1]]
        axes.plot([low, high], [low, high], color=FAINT, linewidth=0.8)
        axes.plot(*points.T, "o", color=forecast.line["color"], ms=3, mew=0, alpha=0.55)
        axes.set(xlim=(low, high), ylim=(low, high), xlabel=with_unit("observed", run))
        axes.set_ylabel("" if place else with_unit("forecast", run))
        axes.set_title(fitted(forecast.label, 38), size=9)
        for axis in (axes.xaxis, axes.yaxis):
            label_axis(axis, 5)
    return canvas
