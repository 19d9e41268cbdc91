"""A single run's pictures. On the path of the first command that anyone types, so kept light."""

from pathlib import Path

import numpy as np

from harness.records import Record
from harness.report.figures.canvas import Canvas
from harness.report.figures.curves import (
    COSTS,
    PARTS,
    error_scale,
    log_limits,
    make_logarithmic,
    rmse_curve,
)
from harness.report.figures.hydrograph import Forecast, draw_hydrograph
from harness.report.figures.palette import COLOURS
from harness.report.figures.style import FAINT, styled
from harness.report.stats.methods import label_methods, label_tasks
from harness.report.text.wording import number
from harness.runs.study import PREDICTIONS, Study


def draw_run(study: Study, record: Record) -> list[Path]:
    """Write the hydrograph and the convergence plot, as far as the run has them, in its folder."""
    folder = study.runs.folder / record.run
    label = label_methods([record])[record.run]
    title = f"{label_tasks([record])[record.data_digest]}: {label}"
    if record.seed is not None:
        title += f", seed {record.seed}"
    if record.status != "ok":
        title += f" ({record.status})"
    paths = []
    with styled():
        if (folder / PREDICTIONS).exists():
            table = study.runs.predictions(record.run)
            forecast = Forecast("forecast", table["predicted"].to_numpy(), {"color": COLOURS[0]})
            scored = f"{title}, test NSE {number(record.scores.get('test_nse', np.nan))}"
            canvas = draw_hydrograph(scored, record, table, [forecast], zoom=False)
            paths.append(canvas.save(folder / "hydrograph.png"))
        if any(record.curve.get("evaluations", ())):
            paths.append(_convergence(title, record).save(folder / "convergence.png"))
    return paths


def _convergence(title: str, run: Record) -> Canvas:
    canvas = Canvas(title, 6.0, 3.5)
    axes = canvas.panel(0.9, 0.35, 4.8, 2.6)
    span, quantity = error_scale([run])
    spent = np.array(run.curve["evaluations"], dtype=float)
    spent = np.maximum(spent, spent[spent > 0].min())  # the start has no place on a log axis
    errors = {
        name: rmse_curve(run, part, span)
        for part, name in PARTS.items()
        if run.curve.get(f"{part}_loss")
    }
    make_logarithmic(axes, log_limits(spent), log_limits(np.ravel(list(errors.values()))))
    lines = {
        name: axes.plot(spent, error, color=colour)[0]
        for (name, error), colour in zip(errors.items(), COLOURS, strict=False)
    }
    if run.selected is not None:
        lines["checkpoint kept"] = axes.axvline(spent[run.selected], color=FAINT, linestyle=":")
    axes.set(xlabel=COSTS["evaluations"], ylabel=quantity)
    canvas.legend(0.9, 0.05, lines, columns=3)
    return canvas
