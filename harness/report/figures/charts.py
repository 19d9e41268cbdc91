"""What every figure is made of: Altair templates, filled with rows of data and laid out as panels.

Altair takes 20 ms to build a chart, and a benchmark has thousands. So each kind of panel is built
once, as a template with slots. Users' text enters only as data, or through a slot that Vega shows
as it is: never as a field's name, a channel's title or part of an expression.
"""

import math
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
from altair.utils.schemapi import debug_mode
from numpy.typing import ArrayLike

from harness.report.figures.colours import FAINT, GRID, INK, Look
from harness.report.figures.export import Spec, render
from harness.runs.files import replacing

Row = dict[str, Any]
Layers = alt.LayerChart | alt.FacetChart  # what alt.layer says that it returns
WIDTH = 880  # of an exported figure, in points
NUMBER = ",.4~g"  # d3's format for values on hover
MOST_OFFERED = 32  # methods that a figure lets the reader choose from
MOST_LINES = 12  # methods that a figure of lines shows at first
_AXIS_ROOM = 68  # for the labels and title of a vertical axis
_LABEL_WIDTH = 260  # the page lowers it on narrow screens
_CHARACTER = 6.4  # the mean width of a character in a label

_CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "concat": {"spacing": 14},
    "title": {"anchor": "start", "color": INK, "fontSize": 12, "subtitleColor": FAINT},
    "axis": {
        **{"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
        **{"labelColor": INK, "titleColor": INK, "domainColor": FAINT, "tickColor": FAINT},
        **{"gridColor": GRID, "labelSeparation": 5, "tickSize": 4},
    },
    "axisYQuantitative": {"minExtent": 42},  # so that panels above one another line up
    "axisXQuantitative": {"labelFlush": True},
    "line": {"strokeWidth": 1.8, "strokeJoin": "round", "invalid": "break-paths-show-domains"},
    "text": {"color": INK, "fontSize": 11},
}


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    chart: Spec  # a template
    rows: list[Row]
    slots: dict[str, Any] = field(default_factory=dict)
    columns: int = 1  # it takes this fraction of a full figure's width: 1, 2, 3 or 4
    height: int | None = 270  # None: the chart sets its own
    title: str = ""
    inset: int = 0  # points of its width in a file that go to long labels
    dataset: str = ""  # names rows that several figures of one section share
    linked: bool = False  # it zooms along x with the figure's other linked panels

    def spec(self, dataset: str) -> Spec:
        spec = _filled(self.chart, self.slots)
        width = WIDTH // self.columns - _AXIS_ROOM - self.inset
        spec |= {"data": {"name": dataset}, "width": width}
        if self.height:
            spec["height"] = self.height
        if self.title:
            spec["title"] = {"text": self.title, "frame": "group", "limit": width}
        return spec


@dataclass(frozen=True)
class Figure:
    name: str  # the stem of its files
    title: str
    caption: str  # how to read it
    panels: list[Panel]
    looks: dict[str, Look] = field(default_factory=dict)  # what the reader can choose from
    shown: list[str] | None = None  # the choice at first; None is all
    legend: bool = True  # False where the panels name the methods themselves
    zooms: bool = True
    params: dict[str, Any] = field(default_factory=dict)  # values that expressions refer to

    @property
    def is_half(self) -> bool:
        return len(self.panels) == 1 and self.panels[0].columns > 1

    def spec(self, scope: str = "") -> Spec:
        """The whole chart. Files show it as it is; the page lays its panels out to fit."""
        names = [panel.dataset or f"{self.name}-{n}" for n, panel in enumerate(self.panels)]
        lines: list[Spec] = []
        for columns, alike in groupby(zip(self.panels, names, strict=True), lambda p: p[0].columns):
            charts = [panel.spec(name) for panel, name in alike]
            lines += [{"hconcat": charts[n : n + columns]} for n in range(0, len(charts), columns)]
        width = WIDTH // 2 if self.is_half else WIDTH
        if self.legend and self.looks:
            lines.append(self._legend(width))
        params = {
            "shown": [label for label in self.looks if self.shown is None or label in self.shown],
            "labels": list(self.looks),
            "looks": [vars(look) for look in self.looks.values()],
            "label_width": _LABEL_WIDTH,
            **self.params,
        }
        characters = int(width / _CHARACTER)
        heading = ": ".join(filter(None, dict.fromkeys((scope, self.title))))
        return {
            "title": {
                "text": textwrap.wrap(heading, characters * 4 // 5),
                "subtitle": textwrap.wrap(self.caption, characters * 6 // 5),
                **{"fontSize": 14, "subtitleFontSize": 11, "offset": 12},
            },
            "vconcat": lines,
            "params": [{"name": name, "value": value} for name, value in params.items()],
            "datasets": {name: panel.rows for name, panel in zip(names, self.panels, strict=True)},
            "config": _CONFIG,
            "padding": 12,
            "background": "white",
            "usermeta": {
                "panels": [[panel.columns, panel.linked] for panel in self.panels],
                "zooms": self.zooms,
            },
        }

    def save(self, path: Path, scope: str = "") -> Path:
        """Write the figure as PNG, or as PDF if the path ends in .pdf."""
        save_chart(self.spec(scope), [path])
        return path

    def _legend(self, width: int) -> Spec:
        longest = min(_LABEL_WIDTH, _CHARACTER * max(map(len, self.shown or self.looks)))
        if sum(_CHARACTER * len(label) + 50 for label in self.shown or self.looks) < width:
            longest = 0  # one line holds them all
        columns = max(1, int((width - _AXIS_ROOM) / (longest + 50)))
        colours = [look.colour for look in self.looks.values()]
        slots = {"columns": columns, "labels": list(self.looks), "colours": colours}
        return {**_filled(_legend(), slots), "data": {"values": [{}]}}


def save_chart(spec: Spec, paths: list[Path]) -> None:
    """If the renderer cannot run, a warning says so, and no older picture stays in their place."""
    contents = render(spec, [path.suffix for path in paths])
    for path, content in zip_longest(paths, contents):
        if content is None:
            path.unlink(missing_ok=True)
            continue
        with replacing(path) as draft:
            draft.write_bytes(content)


def template(define: Callable[..., Any]) -> Callable[..., Spec]:
    """Build an Altair chart once for each set of arguments. Tests check it against the schema."""

    @cache
    def build(*arguments: Any, **named: Any) -> Spec:
        with debug_mode(False):
            chart = define(*arguments, **named)
            spec = chart.to_dict(validate=False, context={"top_level": False})
        for part in (spec, *spec.get("layer", ())):
            part.pop("data", None)  # Altair's placeholder, which would hide the panel's rows
        return spec

    return build


def slot(name: str) -> Any:
    """Stands for the value that `Panel.slots` gives this name."""
    return f"@{name}"


def expression(text: str) -> Any:
    return alt.ExprRef(text)


def rows_of(kind: str, *lists: str) -> alt.Chart:
    """The chosen methods' rows of one kind, with these fields' lists unfolded into rows."""
    chart = alt.Chart().transform_filter(
        f"datum.kind == '{kind}' && (!datum.method || indexof(shown, datum.method) >= 0)"
    )
    return chart.transform_flatten(list(lists)) if lists else chart


def row(kind: str, method: str, look: Look, **fields: Any) -> Row:
    return {"kind": kind, "method": method, "colour": look.colour, "dash": look.dash, **fields}


def painted(*, dashed: bool = False) -> dict[str, Any]:
    """Encodings that give each method's marks the look in its row."""
    channels = {"color": alt.Color("colour:N", scale=None), "detail": alt.Detail("method:N")}
    if dashed:
        return {**channels, "strokeDash": alt.StrokeDash("dash:N", scale=None)}
    return channels


def on_hover(**titles: str) -> list[alt.Tooltip]:
    """The method, then these numeric fields under their titles."""
    numbers = [alt.Tooltip(f"{name}:Q", title=text, format=NUMBER) for name, text in titles.items()]
    return [alt.Tooltip("method:N"), *numbers]


def number_axis(title: str, *, log: bool = False, ticks: int = 6, **scale: Any) -> dict[str, Any]:
    """The `scale` and `axis` of a position channel. `title` names the slot of the axis's title."""
    if not log:
        axis = alt.Axis(title=slot(title), tickCount=ticks, labelOverlap=True)
        return {"scale": alt.Scale(**{"zero": False, "nice": False, **scale}), "axis": axis}
    # Within a fraction of a decade the ticks are evenly spaced, and Vega would label none of them.
    leading = "datum.value / pow(10, floor(log(datum.value) / LN10 + 1e-9))"
    is_between = f"abs({leading} - round({leading})) > 1e-6"
    label = f"datum.label || ({is_between} ? format(datum.value, '~g') : '')"
    axis = alt.Axis(
        title=slot(title),
        format=",~g",
        tickCount=ticks + 2,
        labelExpr=label,
        labelOverlap="greedy",
        gridOpacity=expression("datum.label ? 1 : 0.35"),
    )
    return {"scale": alt.Scale(**{"type": "log", "nice": False, **scale}), "axis": axis}


def named_ticks(title: str) -> alt.Axis:
    """An axis whose ticks are the figure's parameters `tick_values` and `tick_texts`."""
    return alt.Axis(
        title=slot(title),
        values=expression("tick_values"),
        labelExpr="tick_texts[indexof(tick_values, datum.value)]",
        labelOverlap="greedy",
    )


def numbers(values: ArrayLike) -> list[float | None]:
    """For JSON: enough digits to tell the values apart, and None for what is not finite."""
    array = np.asarray(values, dtype=float).ravel()
    finite = array[np.isfinite(array)]
    digits = 4
    if finite.size and finite.max() > finite.min():  # a stage varies in its last digits only
        size = np.abs(finite).max()
        digits += max(0, round(math.log10(size / (finite.max() / 2 - finite.min() / 2) / 2)))
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in array.tolist()]


def number(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None


def drawn(figures: Iterable[Figure | None]) -> list[Figure]:
    return [figure for figure in figures if figure]


@template
def _legend() -> alt.Chart:
    look = "looks[max(0, indexof(labels, datum.value))]"  # Vega also asks with no label
    dot, triangle = "M-.1,0A.1,.1 0 1 0 .1,0A.1,.1 0 1 0 -.1,0", "M-.25,-.2H.25L0,.25Z"
    shapes = f"{{line: 'stroke', area: 'stroke', dot: '{dot}', triangle: '{triangle}'}}"
    widths = "{line: 2, area: 9, dot: 5, triangle: 3}"
    legend = alt.Legend(
        title=None,
        orient="bottom",
        offset=0,
        values=expression("shown"),
        columns=slot("columns"),
        symbolLimit=0,
        labelFontSize=12,
        labelLimit=2 * _LABEL_WIDTH,
        columnPadding=16,
        symbolType=expression(f"{shapes}[{look}.symbol]"),
        symbolSize=500,
        labelOffset=7,
        rowPadding=-6,
        symbolStrokeWidth=expression(f"{widths}[{look}.symbol]"),
        symbolDash=expression(f"{look}.dash"),
        symbolOpacity=1,
    )
    scale = alt.Scale(domain=slot("labels"), range=slot("colours"))
    chart = alt.Chart(width=1, height=1).mark_point(opacity=0)
    return chart.encode(stroke=alt.Stroke("method:N", scale=scale, legend=legend))


def _filled(part: Any, slots: dict[str, Any]) -> Any:
    if isinstance(part, dict):
        return {key: _filled(value, slots) for key, value in part.items()}
    if isinstance(part, list):
        return [_filled(value, slots) for value in part]
    return slots[part[1:]] if isinstance(part, str) and part[:1] == "@" else part
