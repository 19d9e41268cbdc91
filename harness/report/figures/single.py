"""A single run's pictures. They are on the path of the first command that anyone types."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from harness.records import Record
from harness.report.figures.charts import Figure, numbers, row
from harness.report.figures.colours import FAINT, HUES, Look
from harness.report.figures.hydrograph import hydrograph_of
from harness.report.figures.losses import COSTS, loss_panel
from harness.report.stats.methods import label_methods, label_tasks
from harness.report.text.wording import number
from harness.runs.study import Study

_CURVES = {"train_loss": "training", "validation_loss": "validation"}
_KEPT = "checkpoint kept"


def draw_run(study: Study, record: Record) -> list[Path]:
    """Write the hydrograph and the convergence plot, as far as the run has them, in its folder."""
    if record.status == "failed":
        return []
    scope = f"{label_tasks([record])[record.data_digest]}, {label_methods([record])[record.run]}"
    if record.seed is not None:
        scope += f", seed {record.seed}"
    if record.status != "ok":
        scope += f" ({record.status})"
    folder = study.runs.folder / record.run
    with ThreadPoolExecutor(1) as queue:  # one is rendered while the next is built
        saving = [
            queue.submit(figure.save, folder / f"{figure.name}.png", scope)
            for build in (partial(_hydrograph, study), _convergence)
            if (figure := build(record))
        ]
    return [saved.result() for saved in saving]


def _hydrograph(study: Study, run: Record) -> Figure | None:
    if not (run.n_test or run.n_validation):
        return None
    block = "test" if run.n_test else "validation"
    tables = {"forecast": study.runs.predictions(run.run, block)}
    flows = hydrograph_of(tables, {"forecast": Look(HUES[1])}, run.facts)
    score = number(run.scores.get(f"{block}_nse", math.nan))
    caption = f"The {block} period, {flows.period}. NSE {score}."
    params = flows.timeline.params
    return Figure("hydrograph", "Hydrograph", caption, flows.panels(), flows.keys, params=params)


def _convergence(run: Record) -> Figure | None:
    spent = np.array(run.curve.get("evaluations", ()), dtype=float)
    if not spent.any():
        return None
    spent = np.maximum(spent, spent[spent > 0].min())  # the start has no place on a log axis
    curves = {name: run.curve[key] for key, name in _CURVES.items() if run.curve.get(key)}
    looks = {name: Look(hue) for name, hue in zip(curves, HUES, strict=False)}
    rows = [
        row("line", name, looks[name], cost=numbers(spent), loss=numbers(losses))
        for name, losses in curves.items()
    ]
    if run.selected is not None:
        looks[_KEPT] = Look(FAINT, (2, 3))
        rows.append(row("rule", _KEPT, looks[_KEPT], cost=float(spent[run.selected])))
    log = not any(loss <= 0 for losses in curves.values() for loss in losses)
    loss = f"loss ({run.loss or 'mse'})"
    panel = loss_panel(rows, COSTS["evaluations"], loss, log=log, steps=False, columns=1)
    return Figure("convergence", "Convergence", "", [panel], looks)
