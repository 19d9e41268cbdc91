"""The methods' forecasts: in time, by how often a flow is exceeded, and against the observed."""

from collections.abc import Callable
from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from harness.report.figures.charts import (
    Figure,
    Layers,
    Panel,
    number,
    number_axis,
    numbers,
    on_hover,
    painted,
    row,
    rows_of,
    template,
)
from harness.report.figures.colours import FAINT, HUES, Look, Looks, looks_of
from harness.report.figures.hydrograph import Hydrograph, hydrograph_of
from harness.report.figures.timeline import BAND, BAND_LOOK, quantity_of
from harness.report.stats.comparisons import Comparison, MethodRuns

Predictions = Callable[[str, str], pd.DataFrame]  # of a run and a block
_MOST_SHOWN = 3  # forecasts, until the reader chooses more
# Percentages of time, closer together at both ends, where floods and droughts are.
_EXCEEDED = np.round(50 - 50 * np.cos(np.linspace(0, np.pi, 51)), 2)


@dataclass(frozen=True)
class Detail:
    """How much of a task's forecasts goes into the page."""

    methods: int
    points: int  # of each line


def detail_for(tasks: int) -> Detail:
    """The more tasks a page holds, the less of each, so that it stays small enough to mail."""
    if tasks <= 6:
        return Detail(methods=16, points=3000)
    return Detail(methods=10, points=1200) if tasks <= 40 else Detail(methods=4, points=400)


def draw_forecasts(
    comparison: Comparison, palette: Looks, predictions: Predictions, detail: Detail
) -> list[Figure]:
    stored = [method for method in comparison.methods if method.typical.status != "failed"]
    trained = _variety_first([method for method in stored if not method.is_baseline])
    baselines = [method for method in stored if method.is_baseline]
    block = comparison.criterion.part
    tables = {
        method.label: pd.concat(
            [predictions(run.run, block) for run in method.typical_runs if run.status != "failed"]
        )
        for method in trained[: detail.methods] + baselines
    }
    if not tables or any(table.empty for table in tables.values()):
        return []
    flows = hydrograph_of(
        tables, looks_of(palette, tables), comparison.example.facts, detail.points
    )
    leading = trained + [method for method in comparison.fair_baselines if method in baselines][:1]
    shown = ["observed", *(method.label for method in (leading or baselines)[:_MOST_SHOWN])]
    figures = [_hydrograph(flows, shown, block)]
    if comparison.ensemble and len(comparison.ensemble.forecast):
        figures.append(_ensemble(comparison, detail))
    if log := _suits_a_log_axis(flows):
        figures.append(_low_flow(flows, shown))
    return [*figures, _flow_duration(flows, shown, log), _scatter(flows, shown[1:])]


def _variety_first(methods: list[MethodRuns]) -> list[MethodRuns]:
    """Each optimizer's best method, then the rest; both in the order given."""
    best: dict[str, MethodRuns] = {}
    for method in methods:
        best.setdefault(method.typical.optimizer or method.typical.model, method)
    return [*best.values(), *(method for method in methods if method not in best.values())]


def _suits_a_log_axis(flows: Hydrograph) -> bool:
    """Not a stage, which may be negative or vary in its last digits only."""
    positive = flows.observed[flows.observed > 0]
    return flows.observed.min() >= 0 and len(positive) > 1 and np.ptp(positive) > positive.min() / 5


def _hydrograph(flows: Hydrograph, shown: list[str], block: str) -> Figure:
    return Figure(
        "hydrograph",
        "Hydrograph",
        f"Each method's median run on the {block} period, {flows.period}.",
        flows.panels(dataset="flows") + flows.peak_panels(),
        flows.keys,
        shown + [key for key in flows.keys if key not in flows.looks],
        params=flows.timeline.params,
    )


def _low_flow(flows: Hydrograph, shown: list[str]) -> Figure:
    return Figure(
        "low_flow",
        "Low flow",
        "The same forecasts on a logarithmic axis. A line breaks where its value is not positive.",
        [flows.timeline.panel(flows.rows, quantity_of(flows.facts), log=True, dataset="flows")],
        flows.keys,
        shown,
        params=flows.timeline.params,
    )


def _ensemble(comparison: Comparison, detail: Detail) -> Figure:
    assert comparison.ensemble
    table, label = comparison.ensemble.forecast, comparison.ensemble.label
    facts, looks = comparison.example.facts, {label: Look(HUES[0])}
    flows = hydrograph_of({label: table}, looks, facts, detail.points)
    keys, behind = flows.keys, []
    if table["low"].notna().any():
        edges = table["low"].to_numpy(), table["high"].to_numpy()
        keys, behind = keys | {BAND: BAND_LOOK}, [flows.timeline.band(BAND, BAND_LOOK, *edges)]
    return Figure(
        "ensemble",
        "The forecast to use",
        "The mean over the seeds of the method that is best on validation, as predict issues it.",
        flows.panels(*behind)[-1:],
        keys,
        params=flows.timeline.params,
    )


def _flow_duration(flows: Hydrograph, shown: list[str], log: bool) -> Figure:
    rows = []
    for label, values in flows.series.items():
        if len(finite := values[np.isfinite(values)]):
            levels = np.percentile(finite, 100 - _EXCEEDED)
            if log:
                levels[levels <= 0] = np.nan
            fields = {"exceeded": _EXCEEDED.tolist(), "value": numbers(levels)}
            rows.append(row("line", label, flows.looks[label], **fields))
    slots = {"x": "share of time exceeded (%)", "y": quantity_of(flows.facts)}
    panel = Panel(_duration_chart(log), rows, slots, columns=2, height=320)
    caption = "How often each value is exceeded. Floods are on the left, droughts on the right."
    return Figure("flow_duration", "Flow-duration curve", caption, [panel], flows.looks, shown)


def _scatter(flows: Hydrograph, shown: list[str]) -> Figure:
    looks = {label: look for label, look in flows.looks.items() if label != "observed"}
    ends = [number(flows.observed.min()), number(flows.observed.max())]
    rows = [{"kind": "diagonal", "observed": ends, "forecast": ends}]
    low, span = flows.observed.min(), np.ptp(flows.observed) or 1.0
    cells = int(2.5 * flows.points**0.5)  # along each side; a dot covers about one
    for label in reversed(looks):
        points = np.column_stack([flows.observed, flows.series[label]])
        points = points[np.isfinite(points[:, 1])]
        # Dots that coincide are drawn once, or a long record would take megabytes.
        places = np.rint(np.clip((points - low) / span, -1, 2) * cells)
        points = points[np.unique(places @ [4 * cells, 1], return_index=True)[1]]
        fields = {"observed": numbers(points[:, 0]), "forecast": numbers(points[:, 1])}
        rows.append(row("dots", label, looks[label], **fields))
    quantity = quantity_of(flows.facts)
    slots = {"x": f"observed {quantity}", "y": f"forecast {quantity}"}
    panel = Panel(_scatter_chart(), rows, slots, columns=2, height=320)
    caption = "A perfect forecast lies on the diagonal. Dots that would coincide are drawn once."
    dots = {label: Look(look.colour, symbol="dot") for label, look in looks.items()}
    return Figure("scatter", "Forecast against observed", caption, [panel], dots, shown[:2])


@template
def _duration_chart(log: bool) -> alt.Chart:
    return (
        rows_of("line", "exceeded", "value")
        .mark_line()
        .encode(
            x=alt.X("exceeded:Q", **number_axis("x")),
            y=alt.Y("value:Q", **number_axis("y", log=log, padding=8)),
            tooltip=on_hover(exceeded="exceeded (%)", value="value"),
            **painted(dashed=True),
        )
    )


@template
def _scatter_chart() -> Layers:
    position = {
        "x": alt.X("observed:Q", **number_axis("x", padding=8)),
        "y": alt.Y("forecast:Q", **number_axis("y", padding=8)),
    }
    diagonal = rows_of("diagonal", "observed", "forecast").mark_line(color=FAINT, strokeWidth=1)
    # A fill's opacity, unlike a mark's, needs no layer of its own in a PNG.
    dots = rows_of("dots", "observed", "forecast").mark_circle(size=22, opacity=1, fillOpacity=0.6)
    hover = on_hover(observed="observed", forecast="forecast")
    return alt.layer(
        diagonal.encode(**position), dots.encode(**position, **painted(), tooltip=hover)
    )
