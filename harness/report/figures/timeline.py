"""Series against time: thinned so that no peak is lost, and broken wherever the record is."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.data.facts import Facts
from harness.report.figures.charts import (
    NUMBER,
    Layers,
    Panel,
    Row,
    named_ticks,
    number_axis,
    numbers,
    painted,
    row,
    rows_of,
    slot,
    template,
)
from harness.report.figures.colours import RAIN, WARNING, Look

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
POINTS = 3000  # of a line, unless a figure asks for fewer
OUTSIDE, OUTSIDE_LOOK = "inputs beyond their training range", Look(WARNING, symbol="triangle")
BAND, BAND_LOOK = "90% band", Look("#bcd9ee", symbol="area")
_LONGEST_NAME = 36  # characters of the target's name on an axis
_MOST_MARKS = 300
_MOST_DASHED = 10_000  # samples; in a denser line dashes cannot be seen, and are slow to draw
_MOST_DATES = 40  # on a packed axis
_DAY = 86_400


class Timeline:
    """Rising times, and the rows of panels that have them on their horizontal axis."""

    def __init__(
        self,
        time: ArrayLike,
        points: int = POINTS,
        *,
        may_pack: bool = False,
        unbroken: bool = False,
    ) -> None:
        """
        Args:
            time: At least one time, in rising order.
            points: About the most values that a line keeps.
            may_pack: Put a record that is mostly gaps, such as single storms, end to end.
            unbroken: Join uneven times, instead of taking the long steps for gaps.
        """
        self._seconds = np.asarray(time, dtype="datetime64[s]").astype(np.int64)
        self._points = points
        elapsed = self._seconds - self._seconds[0]
        self._unit = int(np.gcd.reduce(elapsed)) or 1  # small whole numbers keep the page small
        self._ticks = elapsed // self._unit
        steps = np.diff(self._seconds)
        self.step = float(np.median(steps)) if len(steps) else 1.0  # in seconds
        gaps = steps > (np.inf if unbroken else 1.5 * self.step)
        self._stretch = np.concatenate([[0], np.cumsum(gaps)])
        self.packed = may_pack and len(elapsed) * self.step < elapsed[-1] / 2
        self._format = "%Y-%m-%d %H:%M" if (self._seconds % _DAY).any() else "%Y-%m-%d"

    @property
    def params(self) -> dict[str, Any]:
        """What a figure must hold for a packed axis to show dates."""
        if not self.packed:
            return {}
        starts = np.flatnonzero(np.diff(self._stretch, prepend=-1))
        places = starts[:: -(-len(starts) // _MOST_DATES)]
        days = np.datetime_as_string(self._seconds[places].astype("datetime64[s]"), "D")
        return {"tick_values": places.tolist(), "tick_texts": days.tolist()}

    def line(self, label: str, look: Look, values: Array, width: float = 1.3) -> Row:
        fields = self._broken(keep_extremes(values, self._points), value=values)
        if len(values) > _MOST_DASHED:
            look = Look(look.colour)
        return row("line", label, look, width=width, **fields)

    def band(self, label: str, look: Look, low: Array, high: Array) -> Row:
        kept = np.union1d(*(keep_extremes(edge, self._points // 2) for edge in (low, high)))
        return row("band", label, look, **self._broken(kept, low=low, high=high))

    def bars(self, label: str, look: Look, low: Array, high: Array) -> Row:
        places = self._places(np.arange(len(low)))
        return row("bars", label, look, low=numbers(low), high=numbers(high), **places)

    def dots(self, label: str, look: Look, values: Array) -> Row:
        kept = np.flatnonzero(np.isfinite(values))
        return row("dots", label, look, value=numbers(values[kept]), **self._places(kept))

    def marks(self, flagged: ArrayLike, label: str = OUTSIDE, look: Look = OUTSIDE_LOOK) -> Row:
        """Triangles above the flagged times. Those that would hide one another are left out."""
        kept = np.flatnonzero(np.asarray(flagged))
        if len(kept) > _MOST_MARKS:
            kept = kept[np.unique(kept * _MOST_MARKS // len(self._ticks), return_index=True)[1]]
        return row("marks", label, look, **self._places(kept))

    def shade(self, label: str, look: Look, start: Any, end: Any) -> Row:
        return row("shade", label, look, x=_milliseconds(start), end=_milliseconds(end))

    def rule(self, label: str, look: Look, time: Any) -> Row:
        return row("rule", label, look, x=_milliseconds(time))

    def level(self, label: str, look: Look, value: float) -> Row:
        return row("level", label, look, value=value)

    def panel(
        self, rows: Sequence[Row], quantity: str, *, log: bool = False, **layout: Any
    ) -> Panel:
        """`rows` come from this timeline's methods. `layout` goes to `Panel`."""
        kinds = frozenset(each["kind"] for each in rows)
        slots = {
            "quantity": quantity,
            "time": "start of each stretch (gaps left out)" if self.packed else None,
            "ticks": 10 if layout.get("columns", 1) == 1 else 4,
        }
        return Panel(_flows(kinds, log, self.packed), list(rows), slots, **layout)

    def rain_panel(self, rain: Array, quantity: str) -> Panel:
        kept = keep_extremes(rain, self._points)
        kept = kept[rain[kept] > 0]
        width = float(np.clip(600 / len(rain), 1, 8))
        bars = {"kind": "rain", "value": numbers(rain[kept]), "width": width}
        # Two empty bars give the panel the same span as the flow's.
        ends = {"kind": "rain", "value": [0, 0], "width": 0}
        rows = [bars | self._places(kept), ends | self._places(np.array([0, len(rain) - 1]))]
        return Panel(_rain(self.packed), rows, {"quantity": quantity}, height=54, linked=True)

    def _places(self, kept: Indices) -> Row:
        places = {"tick": self._ticks[kept].tolist(), "format": self._format}
        if self.packed:
            places["x"] = kept.tolist()
        return {"start": int(self._seconds[0]), "unit": self._unit, **places}

    def _broken(self, kept: Indices, **fields: Array) -> Row:
        """An empty value at each gap, so that no line crosses one."""
        breaks = np.flatnonzero(np.diff(self._stretch[kept])) + 1
        broken = {name: numbers(np.insert(v[kept], breaks, np.nan)) for name, v in fields.items()}
        return broken | self._places(np.insert(kept, breaks, kept[breaks - 1]))


def keep_extremes(values: Array, points: int = POINTS) -> Indices:
    """The rows that a plot needs: both ends, and each stretch's lowest and highest value."""
    if len(values) <= points:
        return np.arange(len(values))
    size = -(-2 * len(values) // points)
    grid = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts, missing = size * np.arange(len(grid)), np.isnan(grid)
    lowest = np.where(missing, np.inf, grid).argmin(axis=1)
    highest = np.where(missing, -np.inf, grid).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + lowest, starts + highest]))


def quantity_of(facts: Facts) -> str:
    """The target for an axis's title. A long name gives way, so that its unit stays."""
    name = facts.target
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 1]}…"
    return f"{name} ({facts.unit})" if facts.unit and facts.unit not in name else name


def _milliseconds(time: Any) -> int:
    return int(np.datetime64(time, "ms").astype(np.int64))


def _timed(kind: str, packed: bool, *lists: str) -> alt.Chart:
    moment = "1000 * (datum.start + datum.unit * datum.tick)"
    when = f"utcFormat({moment}, datum.format)"
    if packed:
        return rows_of(kind, "tick", "x", *lists).transform_calculate(time=when)
    return rows_of(kind, "tick", *lists).transform_calculate(x=moment, time=when)


def _time_axis(packed: bool, *, labelled: bool = True) -> alt.X:
    if packed:
        axis = named_ticks("time") if labelled else None
        return alt.X("x:Q", scale=alt.Scale(zero=False, nice=False), axis=axis)
    formats = {"month": "%b", "week": "%d %b", "date": "%d %b", "hours": "%H:%M"}
    axis = alt.Axis(
        title=None,
        format={**formats, "quarter": "%b", "minutes": "%H:%M"},
        tickCount=slot("ticks"),
        labelOverlap=True,
    )
    return alt.X("x:T", scale=alt.Scale(type="utc"), axis=axis if labelled else None)


@template
def _flows(kinds: frozenset[str], log: bool, packed: bool) -> Layers:
    x, vertical = _time_axis(packed), number_axis("quantity", log=log, padding=8)
    about = [alt.Tooltip("method:N"), alt.Tooltip("time:N")]
    hover = [*about, alt.Tooltip("value:Q", format=",.6~g")]

    def values(kind: str, *fields: str) -> alt.Chart:
        chart = _timed(kind, packed, *fields)
        if log:  # a flow of zero has no place on this axis
            return chart.transform_calculate(
                **{name: f"datum.{name} > 0 ? datum.{name} : null" for name in fields}
            )
        return chart

    def shade() -> alt.Chart:
        return rows_of("shade").mark_rect().encode(x=x, x2="end:T", **painted())

    def band() -> alt.Chart:
        edges = [alt.Tooltip(f"{edge}:Q", format=NUMBER) for edge in ("low", "high")]
        area = values("band", "low", "high").mark_area(invalid="break-paths-show-domains")
        y = alt.Y("high:Q", **vertical)
        return area.encode(x=x, y=y, y2="low:Q", tooltip=[*about, *edges], **painted())

    def bars() -> alt.Chart:
        chart = values("bars", "low", "high").mark_rule(strokeWidth=7)
        return chart.encode(x=x, y=alt.Y("high:Q", **vertical), y2="low:Q", **painted())

    def rule() -> alt.Chart:
        return rows_of("rule").mark_rule().encode(x=x, **painted(dashed=True))

    def level() -> alt.Chart:
        y = alt.Y("value:Q", **vertical)
        return rows_of("level").mark_rule().encode(y=y, **painted(dashed=True))

    def line() -> alt.Chart:
        # A round cap makes a dot of a sample that lies alone between two gaps.
        chart = values("line", "value").mark_line(strokeCap="round")
        y, width = alt.Y("value:Q", **vertical), alt.StrokeWidth("width:Q", scale=None)
        return chart.encode(x=x, y=y, strokeWidth=width, tooltip=hover, **painted(dashed=True))

    def dots() -> alt.Chart:
        chart = values("dots", "value").mark_circle(size=45, opacity=1)
        return chart.encode(x=x, y=alt.Y("value:Q", **vertical), tooltip=hover, **painted())

    def marks() -> alt.Chart:
        chart = _timed("marks", packed).mark_point(shape="triangle-down", filled=True, size=45)
        return chart.encode(x=x, y=alt.value(4), opacity=alt.value(1), tooltip=about, **painted())

    layers = (shade, band, bars, rule, level, line, dots, marks)  # from the back to the front
    return alt.layer(*(layer() for layer in layers if layer.__name__ in kinds))


@template
def _rain(packed: bool) -> alt.Chart:
    """Bars that hang from the top, as hydrologists draw them."""
    axis = alt.Axis(title=slot("quantity"), tickCount=2, titleLimit=80)
    return (
        _timed("rain", packed, "value")
        .mark_rule(color=RAIN)
        .encode(
            x=_time_axis(packed, labelled=False),
            y=alt.Y("value:Q", scale=alt.Scale(reverse=True), axis=axis),
            y2=alt.datum(0),
            strokeWidth=alt.StrokeWidth("width:Q", scale=None),
            tooltip=[alt.Tooltip("time:N"), alt.Tooltip("value:Q", title="rain", format=NUMBER)],
        )
    )
