"""A panel of loss against cost, for one run or for many."""

from typing import Literal

import altair as alt

from harness.report.figures.charts import (
    NUMBER,
    Layers,
    Panel,
    Row,
    number_axis,
    on_hover,
    painted,
    rows_of,
    template,
)
from harness.report.figures.colours import FAINT

COSTS: dict[Literal["evaluations", "seconds"], str] = {
    "evaluations": "evaluations (passes over the training rows)",
    "seconds": "seconds",
}


def loss_panel(
    rows: list[Row], cost: str, loss: str, *, log: bool, steps: bool, columns: int
) -> Panel:
    """Rows of the kinds "line" (cost, loss), "band" (cost, low, high), "level" and "rule"."""
    kinds = frozenset(each["kind"] for each in rows)
    return Panel(_loss_chart(kinds, log, steps), rows, {"x": cost, "y": loss}, columns)


@template
def _loss_chart(kinds: frozenset[str], log: bool, steps: bool) -> Layers:
    x = alt.X("cost:Q", **number_axis("x", log=True, ticks=4))
    vertical = number_axis("y", log=log, padding=8)
    join: Literal["step-after", "linear"] = "step-after" if steps else "linear"

    def band() -> alt.Chart:
        chart = rows_of("band", "cost", "low", "high")
        area = chart.mark_area(fillOpacity=0.16, interpolate=join)
        return area.encode(x=x, y=alt.Y("high:Q", **vertical), y2="low:Q", **painted())

    def level() -> alt.Chart:
        dotted = rows_of("level").mark_rule(color=FAINT, strokeDash=[2, 3])
        hover = alt.Tooltip("loss:Q", title="target", format=NUMBER)
        return dotted.encode(y=alt.Y("loss:Q", **vertical), tooltip=[hover])

    def rule() -> alt.Chart:
        return rows_of("rule").mark_rule().encode(x=x, **painted(dashed=True))

    def line() -> alt.Chart:
        chart = rows_of("line", "cost", "loss").mark_line(interpolate=join)
        y, hover = alt.Y("loss:Q", **vertical), on_hover(cost="cost", loss="loss")
        return chart.encode(x=x, y=y, tooltip=hover, **painted(dashed=True))

    return alt.layer(*(layer() for layer in (band, level, rule, line) if layer.__name__ in kinds))
