"""Observed and forecast flow against time, under the rain, with a closer look at the peaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.facts import Facts
from harness.report.figures.charts import Panel, Row
from harness.report.figures.colours import OBSERVED, Look
from harness.report.figures.timeline import (
    OUTSIDE,
    OUTSIDE_LOOK,
    POINTS,
    Array,
    Timeline,
    quantity_of,
)

_PEAKS = 3
_FEWEST_FOR_PEAKS = 30  # samples; fewer are legible in the main panel


@dataclass(frozen=True)
class Hydrograph:
    """Forecasts of one period, on one time axis. NaN stands where a method has no sample."""

    facts: Facts
    time: NDArray[np.datetime64]
    series: dict[str, Array]  # "observed", then each forecast under its label
    looks: dict[str, Look]
    rain: Array | None
    outside: NDArray[np.bool_]  # where the first forecast's inputs leave their training range
    points: int

    @property
    def observed(self) -> Array:
        return self.series["observed"]

    @property
    def period(self) -> str:
        return " to ".join(np.datetime_as_string(self.time[[0, -1]], "D"))

    @property
    def keys(self) -> dict[str, Look]:
        """All that a legend of the main panel names."""
        return self.looks | ({OUTSIDE: OUTSIDE_LOOK} if self.outside.any() else {})

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.time, self.points, may_pack=True)

    @cached_property
    def rows(self) -> list[Row]:
        rows = self._lines(self.timeline, slice(None), 1.1)
        if self.outside.any():
            rows.append(self.timeline.marks(self.outside))
        return rows

    def panels(self, *behind: Row, dataset: str = "") -> list[Panel]:
        """The rain, if there is any, and the flows in front of the rows `behind`."""
        rows, quantity = [*behind, *self.rows], quantity_of(self.facts)
        flows = self.timeline.panel(rows, quantity, dataset=dataset, linked=True)
        if self.rain is None:
            return [flows]
        return [self.timeline.rain_panel(self.rain, "rain"), flows]

    def peak_panels(self) -> list[Panel]:
        panels = []
        for place, rows in enumerate(largest_peaks(self.time, self.observed, self.timeline.step)):
            near = Timeline(self.time[rows], self.points // 8)
            day = np.datetime_as_string(self.time[rows][self.observed[rows].argmax()], "D")
            lines, title = self._lines(near, rows, 1.6), f"Peak {place + 1}: {day}"
            quantity = quantity_of(self.facts)
            panels.append(near.panel(lines, quantity, columns=_PEAKS, height=170, title=title))
        return panels

    def _lines(self, timeline: Timeline, rows: slice, width: float) -> list[Row]:
        observed, *forecasts = (
            timeline.line(label, self.looks[label], values[rows], width)
            for label, values in self.series.items()
        )
        return [observed | {"width": 1.3 * width}, *reversed(forecasts)]  # the best on top


def hydrograph_of(
    tables: Mapping[str, pd.DataFrame],
    looks: Mapping[str, Look],
    facts: Facts,
    points: int = POINTS,
) -> Hydrograph:
    """Join stored forecasts on their times.

    Args:
        tables: Under each label, a table as `RunStore.predictions` gives it; the best first.
        looks: Each label's look.
        facts: Of the series.
        points: About the most values that a line keeps.
    """
    times = [table["time"].to_numpy() for table in tables.values()]
    time = times[0]
    if not all(np.array_equal(time, other) for other in times):
        time = np.unique(np.concatenate(times))

    def column(name: str, *sources: pd.DataFrame) -> Array:
        values = np.full(len(time), np.nan)
        for table in sources:
            if name in table:
                values[np.searchsorted(time, table["time"].to_numpy())] = table[name].to_numpy()
        return values

    everything = list(tables.values())
    series = {"observed": column("observed", *everything)}
    series |= {label: column("predicted", table) for label, table in tables.items()}
    rain = column("rain", *everything)
    return Hydrograph(
        facts,
        time,
        series,
        {"observed": OBSERVED, **{label: looks[label] for label in tables}},
        None if np.isnan(rain).all() else rain,
        column("outside", everything[0]) == 1,
        points,
    )


def largest_peaks(time: NDArray[np.datetime64], observed: Array, step: float) -> list[slice]:
    """The rows around each of the highest separate peaks. `step` is in seconds."""
    if len(time) < _FEWEST_FOR_PEAKS:
        return []
    reach = np.timedelta64(int(np.clip(len(time) // 60, 6, 150) * step), "s")
    remaining, windows = observed.copy(), list[slice]()
    while len(windows) < _PEAKS and np.isfinite(remaining.max()):
        peak = time[remaining.argmax()]
        start, stop = (
            np.searchsorted(time, peak - reach),
            np.searchsorted(time, peak + reach, "right"),
        )
        if observed[start:stop].max() == remaining.max():  # else a flank of a higher one
            windows.append(slice(start, stop))
        remaining[start:stop] = -np.inf
    return windows
