"""Mean ranks across problems or tasks, as Demšar's (2006) critical-difference diagram."""

import math
from typing import Any

import altair as alt

from harness.report.figures.charts import (
    MOST_OFFERED,
    Figure,
    Layers,
    Panel,
    Row,
    expression,
    on_hover,
    painted,
    rows_of,
    slot,
    template,
)
from harness.report.figures.colours import FAINT, INK, Looks
from harness.report.stats.across import Ranking

# Heights in pixels, down from the axis.
_BAR, _LINE, _GAP = 8, 21, 14


def draw_ranks(ranking: Ranking, palette: Looks) -> Figure | None:
    ranks = dict(list(ranking.mean_ranks.items())[:MOST_OFFERED])
    if len(ranks) < 2:
        return None
    worst = max(len(ranks), math.ceil(max(ranks.values())))
    cliques = [[ranks[label] for label in clique if label in ranks] for clique in ranking.cliques]
    cliques = [clique for clique in cliques if len(clique) > 1]
    rows: list[Row] = [
        {"kind": "clique", "rank": min(clique), "end": max(clique), "y": _BAR * (place + 1.5)}
        for place, clique in enumerate(cliques)
    ]
    top, half = _BAR * (len(cliques) + 1) + _GAP, math.ceil(len(ranks) / 2)
    for place, (label, rank) in enumerate(ranks.items()):
        is_left = place < half
        depth = place if is_left else len(ranks) - 1 - place
        about = {"kind": "method", "method": label, "colour": palette[label].colour, "rank": rank}
        rows.append(about | {"end": 1 if is_left else worst, "y": top + _LINE * depth})
    height = top + _LINE * half
    caption = f"Mean rank by {ranking.measure}; 1 is the best."
    if cliques:
        caption += " A bar joins methods that the tests do not tell apart."
    if ranking.critical_difference <= worst - 1:
        rows.append(
            {"kind": "ruler", "rank": 1, "end": 1 + ranking.critical_difference, "y": height}
        )
        caption += " The ruler is Nemenyi's critical difference."
        height += _LINE
    slots = {"ranks": [1, worst], "ticks": list(range(1, worst + 1))}
    panel = Panel(_ranks_chart(), rows, slots, height=height, inset=160)
    params = {"shown": list(ranks)}  # ranks depend on who is ranked, so there is no choice
    return Figure(
        "ranks", "Critical-difference diagram", caption, [panel], zooms=False, params=params
    )


@template
def _ranks_chart() -> Layers:
    axis = alt.Axis(
        orient="top",
        title="mean rank",
        values=slot("ticks"),
        format="d",
        grid=False,
        labelOverlap=True,
    )
    scale = alt.Scale(domain=slot("ranks"), nice=False, zero=False)
    x, end = (alt.X(f"{name}:Q", scale=scale, axis=axis) for name in ("rank", "end"))
    y = alt.Y("y:Q", scale=None)
    methods, ruler = rows_of("method"), rows_of("ruler")

    def label(align: str, offset: int, side: str) -> alt.Chart:
        text: dict[str, Any] = {
            "align": align,
            "dx": offset,
            "fontSize": 12,
            "limit": expression("label_width"),
        }
        return methods.transform_filter(side).mark_text(**text).encode(x=end, y=y, text="method:N")

    def value(align: str, offset: int, side: str) -> alt.Chart:
        text: dict[str, Any] = {
            "align": align,
            "dx": offset,
            "dy": -7,
            "fontSize": 10,
            "color": FAINT,
        }
        chart = methods.transform_filter(side).mark_text(**text)
        return chart.encode(x=end, y=y, text=alt.Text("rank:Q", format=".2f"))

    left, right = "datum.end == 1", "datum.end > 1"
    stroke: dict[str, Any] = {"strokeWidth": 1.6, "strokeCap": "round"}
    return alt.layer(
        methods.mark_rule(**stroke).encode(x=x, y=y, y2=alt.value(0), **painted()),
        methods.mark_rule(**stroke).encode(x=x, x2="end:Q", y=y, **painted()),
        methods.mark_circle(size=60, opacity=1).encode(
            x=x, y=alt.value(0), tooltip=on_hover(rank="mean rank"), **painted()
        ),
        rows_of("clique")
        .mark_rule(color=INK, strokeWidth=4, strokeCap="square")
        .encode(x=x, x2="end:Q", y=y),
        *(label("right", -7, left), label("left", 7, right)),
        *(value("left", 4, left), value("right", -4, right)),
        ruler.mark_rule(color=FAINT, strokeWidth=2).encode(x=x, x2="end:Q", y=y),
        ruler.transform_calculate(text="'critical difference ' + format(datum.end - 1, '.2f')")
        .mark_text(align="left", dy=11, color=FAINT)
        .encode(x=x, y=y, text="text:N"),
    )
