"""The test period: observed and forecast flow under the rain, and a zoom on the largest peaks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from harness.records import Record
from harness.report.figures.canvas import Canvas, fitted, text_width
from harness.report.figures.style import INK, label_axis
from harness.report.text.wording import with_unit

Array = NDArray[np.float64]
_WIDTH, _LEFT, _PLOT = 9.0, 0.95, 7.8
_RAIN = "#9db8d2"
_BUCKETS = 1200  # one for each pixel


@dataclass(frozen=True)
class Forecast:
    label: str
    values: Array
    line: dict[str, Any]
    zoom_only: bool = False


def draw_hydrograph(
    title: str, run: Record, table: pd.DataFrame, forecasts: list[Forecast], *, zoom: bool
) -> Canvas:
    time, observed = table["time"].to_numpy(), table["observed"].to_numpy()
    curves = [Forecast("observed", observed, {"color": INK, "linewidth": 1.5}), *forecasts]
    peaks = largest_peaks(time, observed) if zoom else []
    curves = [curve for curve in curves if peaks or not curve.zoom_only]
    rain, rain_name = 0.75 * ("rain" in table), f"{run.facts.rain} (bars)"
    labels = [curve.label for curve in curves] + [rain_name] * bool(rain)
    columns = max(1, int(_PLOT / (text_width(labels) + 0.6)))
    top = 0.12 + 0.2 * -(-len(labels) // columns)
    canvas = Canvas(title, _WIDTH, top + rain + (5.2 if peaks else 2.95))

    # Storms from different years would be slivers on a calendar axis, so they go end to end.
    packed = len(time) > 1 and len(time) * _step(time) < (time[-1] - time[0]) / 2
    x = np.arange(len(time)) if packed else date2num(time)
    main = canvas.panel(_LEFT, top + rain, _PLOT, 2.4)
    lines = _flows(main, x, time, [curve for curve in curves if not curve.zoom_only], 0.9)
    main.set_ylabel(_quantity(run, 32))
    if packed:
        ticks = np.unique(np.linspace(0, len(time) - 1, 13).astype(int)[1::2])
        main.set_xticks(ticks, np.datetime_as_string(time[ticks], "D"))
        main.set_xlabel("date (gaps left out)")
    else:
        _date_axis(main, 4, 12)
    bars = {}
    if rain:
        above = canvas.panel(_LEFT, top, _PLOT, rain - 0.12)
        bars[rain_name] = _rain(above, x, table["rain"].to_numpy())
        above.set_xlim(main.get_xlim())

    for place, rows in enumerate(peaks):
        axes = canvas.panel(_LEFT + 2.8 * place, top + rain + 3.15, 2.2, 1.55)
        near = [Forecast(curve.label, curve.values[rows], curve.line) for curve in curves]
        lines = _flows(axes, date2num(time[rows]), time[rows], near, 1.2)
        day = np.datetime_as_string(time[rows][observed[rows].argmax()], "D")
        axes.set_title(f"Peak {place + 1}: {day}", size=9)
        _date_axis(axes, 2, 5, name_year=False)
        axes.set_ylabel("" if place else _quantity(run, 22))
    canvas.legend(_LEFT, 0.03, lines | bars, columns)
    return canvas


def keep_extremes(values: Array, buckets: int = _BUCKETS) -> NDArray[np.intp]:
    """The rows that a plot needs: each bucket's lowest and highest, so no peak is lost."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    size = -(-len(values) // buckets)
    grid = np.pad(np.nan_to_num(values), (0, -len(values) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(grid))
    return np.unique([starts + grid.argmin(axis=1), starts + grid.argmax(axis=1)])


def largest_peaks(time: NDArray[Any], observed: Array, count: int = 3) -> list[slice]:
    """The rows around each of the highest separate peaks."""
    if len(time) < 30:
        return []
    reach = int(np.clip(len(time) // 60, 6, 150)) * _step(time)
    remaining, windows = observed.copy(), list[slice]()
    while len(windows) < count and np.isfinite(remaining.max()):
        peak = time[remaining.argmax()]
        start, stop = np.searchsorted(time, [peak - reach, peak + reach])
        if observed[start : stop + 1].max() == remaining.max():  # else a flank of a higher one
            windows.append(slice(start, stop + 1))
        remaining[start : stop + 1] = -np.inf
    return windows


def limits_near(observed: Array, forecasts: list[Array]) -> tuple[float, float]:
    """Room for the forecasts, unless they are so wild that the observations would vanish."""
    low, high = observed.min(), observed.max()
    span = (high - low) or abs(high) or 1.0
    values = np.concatenate([observed, *forecasts])
    values = np.clip(values[np.isfinite(values)], low - span, high + span)
    return values.min() - 0.04 * span, values.max() + 0.04 * span


def _quantity(run: Record, width: int) -> str:
    """The target in at most two lines; a long name gives way, so that its unit stays."""
    name = run.facts.target
    short = name if len(name) <= width + 8 else f"{name[: width + 7]}…"
    return fitted(with_unit(short, run), width)


def _step(time: NDArray[Any]) -> np.timedelta64:
    return np.median(np.diff(time))


def _date_axis(axes: Axes, fewest: int, most: int, *, name_year: bool = True) -> None:
    locator = AutoDateLocator(minticks=fewest, maxticks=most)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=name_year))


def _flows(
    axes: Axes, x: NDArray[Any], time: NDArray[Any], curves: list[Forecast], width: float
) -> dict[str, Any]:
    gaps = np.diff(time) > 1.5 * _step(time) if len(time) > 1 else np.zeros(0)
    stretch = np.concatenate([[0], np.cumsum(gaps)])
    lines = {}
    for curve in curves:
        rows = keep_extremes(curve.values)
        # No line crosses a gap. A sample that is alone between two gets a dot, or it would vanish.
        breaks = np.flatnonzero(np.diff(stretch[rows])) + 1
        values = np.insert(curve.values[rows], breaks, np.nan)
        places = np.insert(x[rows], breaks, x[rows][breaks])
        missing = np.pad(np.isnan(values), 1, constant_values=True)
        alone = missing[:-2] & missing[2:]
        (lines[curve.label],) = axes.plot(places, values, **{"linewidth": width, **curve.line})
        if alone.any():
            axes.plot(places[alone], values[alone], ".", markersize=2.5, color=curve.line["color"])
    axes.margins(x=0.005)
    axes.set_ylim(limits_near(curves[0].values, [curve.values for curve in curves[1:]]))
    label_axis(axes.yaxis, 6)
    return lines


def _rain(axes: Axes, x: NDArray[Any], rain: Array) -> Line2D:
    """Bars that hang from the top; returns their sample for the legend."""
    rows = keep_extremes(rain)
    rows = rows[rain[rows] > 0]
    width = np.clip(0.7 * 72 * _PLOT / len(x), 0.6, 8)
    axes.vlines(x[rows], 0, rain[rows], color=_RAIN, linewidth=width)
    axes.set_ylim(1.05 * rain[rows].max(initial=1e-9) if len(rows) else 1, 0)
    axes.set_xticks([])
    label_axis(axes.yaxis, 3)
    axes.spines[["top", "bottom"]].set_visible(False)
    axes.set_ylabel("rain")
    return Line2D([], [], color=_RAIN, linewidth=5)
