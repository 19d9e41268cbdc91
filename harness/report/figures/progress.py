"""Progress against cost: the loss so far, and the share of target losses that have been reached."""

import math
from collections.abc import Sequence

import altair as alt
import numpy as np

from harness.report.figures.charts import (
    MOST_LINES,
    MOST_OFFERED,
    Figure,
    Panel,
    Row,
    drawn,
    number,
    number_axis,
    numbers,
    on_hover,
    painted,
    row,
    rows_of,
    template,
)
from harness.report.figures.colours import Look, Looks, looks_of
from harness.report.figures.losses import COSTS, loss_panel
from harness.report.stats.anytime import LossBand, convergence, runtime_ecdf
from harness.report.stats.problems import ProblemRuns

_WILD = 10  # times the usual starting loss


def draw_problem(problem: ProblemRuns, palette: Looks) -> list[Figure]:
    looks = looks_of(palette, (optimizer.label for optimizer in problem.optimizers[:MOST_OFFERED]))
    figures = [_convergence(problem, looks, "train"), _convergence(problem, looks, "validation")]
    if len(problem.optimizers) > 1:
        figures.insert(1, draw_targets([problem], list(looks), palette))
    return drawn(figures)


def draw_targets(
    problems: Sequence[ProblemRuns], order: list[str], palette: Looks
) -> Figure | None:
    """The runtime ECDF of the optimizers in `order`, which has the best first."""
    looks, panels = looks_of(palette, order[:MOST_OFFERED]), []
    for cost, title in COSTS.items():
        curves = runtime_ecdf(list(problems), cost)
        rows = [
            row("line", label, look, cost=numbers(one.cost), share=numbers(100 * one.share))
            for label, look in reversed(looks.items())
            if (one := curves.get(label)) is not None and len(one.cost)
        ]
        if rows:
            slots = {"x": title, "y": "targets reached (%)"}
            panels.append(Panel(_ecdf_chart(), rows, slots, columns=2))
    caption = (
        "The share of all pairs of a run and a target loss in which the run has reached the "
        "target (the runtime ECDF). Higher and further left is better."
    )
    shown = list(looks)[:MOST_LINES]
    return Figure("targets", "Targets reached", caption, panels, looks, shown) if panels else None


def _convergence(problem: ProblemRuns, looks: dict[str, Look], part: str) -> Figure | None:
    bands = {
        (cost, optimizer.label): band
        for optimizer in problem.optimizers[:MOST_OFFERED]
        for cost in COSTS
        if (band := convergence(optimizer, cost, part)) and np.isfinite(band.median).any()
    }
    if not bands:
        return None
    is_training = part == "train"
    loss = problem.loss_label if is_training else problem.loss_label.replace("training", part, 1)
    medians = [band.median[np.isfinite(band.median)] for band in bands.values()]
    log = all(median.min() > 0 for median in medians)
    # One optimizer that blows up must not flatten every other curve.
    ceiling = _WILD * np.quantile([m[0] for m in medians], 0.5, method="lower") if log else math.inf
    has_target = is_training and math.isfinite(problem.ratio_target)
    panels = []
    for cost, title in COSTS.items():
        rows = [
            each
            for label, look in reversed(looks.items())
            if (cost, label) in bands
            for each in _band_rows(label, look, bands[cost, label], ceiling, log)
        ]
        if rows and has_target:
            rows.append({"kind": "level", "loss": number(problem.ratio_target)})
        if rows:
            panels.append(loss_panel(rows, title, loss, log=log, steps=is_training, columns=2))

    caption = "The best training loss so far" if is_training else "The loss on the validation block"
    caption += ": the median over seeds, and the middle half of them. Lower is better."
    if has_target:
        caption += " The dotted line is the loss at which costs are compared."
    hidden = [label for (_, label), band in bands.items() if not (band.median <= ceiling).any()]
    if hidden:
        caption += f" Above the scale: {', '.join(dict.fromkeys(hidden))}."
    name, title = ("convergence", "Convergence") if is_training else (part, "Validation loss")
    return Figure(name, title, caption, panels, looks, list(looks)[:MOST_LINES])


def _band_rows(label: str, look: Look, band: LossBand, ceiling: float, log: bool) -> list[Row]:
    median = np.where(band.median <= ceiling, band.median, np.nan)
    rows = [row("line", label, look, cost=numbers(band.cost), loss=numbers(median))]
    if (band.low < band.high).any():
        low = np.where(band.low > 0, band.low, median) if log else band.low
        edges = {"low": low, "high": np.minimum(band.high, ceiling)}
        fields = {k: numbers(np.where(np.isnan(median), np.nan, v)) for k, v in edges.items()}
        rows.append(row("band", label, look, cost=numbers(band.cost), **fields))
    return rows


@template
def _ecdf_chart() -> alt.Chart:
    return (
        rows_of("line", "cost", "share")
        .mark_line(interpolate="step-after")
        .encode(
            x=alt.X("cost:Q", **number_axis("x", log=True, ticks=4)),
            y=alt.Y("share:Q", **number_axis("y", domain=[0, 100])),
            tooltip=on_hover(cost="cost", share="reached (%)"),
            **painted(dashed=True),
        )
    )
