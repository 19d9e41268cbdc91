"""`harness inspect`: what was read, what a run would make of it, and a plot."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Layout
from rich.text import Text

from harness.data import blame
from harness.data.grid import when
from harness.data.prepare import task_from
from harness.data.reading.table import Table
from harness.data.settings import DataSettings, SplitSettings
from harness.data.sources import load_table
from harness.data.survey import Survey, survey
from harness.data.suspects import listed, without
from harness.errors import InputError
from harness.report.figures.style import styled
from harness.runs.runner import baseline_scores

TRIVIAL_NSE = 0.99
MAX_PANELS = 12
MAX_POINTS = 4000


def inspect(data: DataSettings, split: SplitSettings, folder: Path, console: Console) -> None:
    """Print all that is known, save the plot in `folder`, and only then raise what went wrong."""
    table = load_table(data)
    found = failure = None
    try:
        found = survey(table, data, split)
    except InputError as error:
        failure = error
    console.print(Text(table.name, "bold"))
    for line in _read(table, found):
        console.print(Text(line))
    console.print(_columns(table, found))
    for note in (*table.notes, *(found.notes if found else ())):
        console.print(Text(note))
    if found:
        try:
            _show_task(table, found, data, split, console)
        except InputError as error:
            failure = error
    console.print(Text(f"Plot: {_plot(table, found, folder)}"), soft_wrap=True)
    if failure:
        raise failure


def _read(table: Table, found: Survey | None) -> list[str]:
    zone = " UTC" * table.utc
    lines = [table.credit] * bool(table.credit) + [
        f"{len(part):,} rows from {when(part.index[0])} to {when(part.index[-1])}{zone}"
        for part in table.parts
    ]
    if found:
        series, target = found.series, found.window.target
        gaps = blame.gaps(series.frame[target].isna().to_numpy())
        lines.append(f"Step: {series.step}; {len(series.time):,} steps")
        lines.append(f"Gaps in '{target}': {len(gaps):,}")
        if len(gaps):
            first, stop = gaps[np.diff(gaps).argmax()]
            lines[-1] += (
                f"; steps missing: {np.diff(gaps).sum():,}; the longest is from "
                f"{when(series.time[first])} to {when(series.time[stop - 1])}"
            )
    return lines


def _columns(table: Table, found: Survey | None) -> Layout:
    roles = {}
    if found:
        roles = {name: why.partition(":")[0] for name, why in found.left_out.items()}
        roles |= dict.fromkeys(found.window.inputs, "input") | {found.window.target: "target"}
    layout = _layout(["column", "use"], ["valid", "missing", "min", "mean", "max"])
    for name, column in ((name, part[name]) for part in table.parts for name in part):
        label = f"{name} [{table.units[name]}]" if name in table.units else name
        counts = (f"{column.count():,}", f"{column.isna().sum():,}")
        figures = (f"{value:.5g}" for value in (column.min(), column.mean(), column.max()))
        layout.add_row(Text(label), roles.get(name, ""), *counts, *figures)
    return layout


def _show_task(
    table: Table, found: Survey, data: DataSettings, split: SplitSettings, console: Console
) -> None:
    if found.suspects and data.suspect == "stop":
        warning = (
            f"Suspect values: {listed(found.suspects, 50)}. A run stops at these until you set "
            "data.suspect=drop or data.suspect=keep. The figures below leave them out."
        )
        console.print(Text(warning, "yellow"))
        data = replace(data, suspect="drop")
        found = survey(table, data, split)
    elif not found.suspects:
        console.print("Suspect values: none.", highlight=False)
    causes = blame.dropped(found.window, found.window.scorable(found.series.frame))
    console.print(Text(f"Samples dropped: {blame.listed(causes)}."))
    task = task_from(table, found, data)

    blocks = _layout(["block", "first target", "last target"], ["samples"])
    for name in ("train", "validation", "test"):
        if len(time := getattr(task, name).time):
            blocks.add_row(name, when(time[0]), when(time[-1]), f"{len(time):,}")
    console.print(blocks)
    scores = baseline_scores(task)
    skill = _layout([f"baseline, lead {data.lead}"], ["test NSE", "test KGE", "test RMSE"])
    for name, score in scores.items():
        knowing = name == "persistence" and not data.autoregressive
        figures = (
            f"{score['test_nse']:.4f}",
            f"{score['test_kge']:.4f}",
            f"{score['test_rmse']:.4g}",
        )
        skill.add_row(name + " (knows the target's past; the models do not)" * knowing, *figures)
    console.print(skill)
    if scores["persistence"]["test_nse"] > TRIVIAL_NSE:
        advice = (
            f"Persistence already scores above {TRIVIAL_NSE}, which leaves little to compare. Try "
            f"a longer lead, such as data.lead={_harder_lead(found)}."
        )
        console.print(Text(advice, "yellow"))


def _harder_lead(found: Survey) -> int:
    """The first round lead at which persistence falls below NSE 0.9 on the training block."""
    target = found.series.frame[found.window.target].iloc[: found.split.validation]
    leads = [found.window.back * factor for factor in (2, 3, 6, 12, 24, 48, 96)]
    hard = (lead for lead in leads if not (target.diff(lead) ** 2).mean() < 0.1 * target.var())
    return next(hard, leads[-1])


def _layout(texts: list[str], figures: list[str]) -> Layout:
    columns = [Column(name, overflow="fold") for name in texts]
    return Layout(
        *columns, *(Column(name, justify="right") for name in figures), box=box.SIMPLE_HEAD
    )


def _plot(table: Table, found: Survey | None, folder: Path) -> Path:
    columns = {name: part[name] for part in table.parts for name in part}
    if found:
        frame = found.series.frame
        # Suspect values are marked, not drawn: one of them would flatten its whole panel.
        frame = without(frame, [s for s in found.suspects if s.time in frame.index])
        columns = {name: frame[name] for name in (found.window.target, *found.window.inputs)}
    shown = list(columns)[:MAX_PANELS]
    path = folder / (re.sub(r"[^\w.+-]", "_", table.name)[:60] + ".png")
    with styled():
        figure = Figure(figsize=(11, 1.6 + 1.3 * len(shown)), layout="constrained")
        more = f" (the first {len(shown)} of {len(columns)} columns)" * (len(columns) > len(shown))
        figure.suptitle(table.name + more)
        panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, shown, strict=True):
            column = _thinned(columns[name])
            axes.plot(column.index, column, linewidth=0.8, marker=".", markersize=1)
            unit = f" [{table.units[name]}]" if name in table.units else ""
            axes.set_title(name + unit, loc="left", fontsize="medium")
            if found:
                time, split = found.series.time, found.split
                if split.validation < split.test:
                    span = time[[split.validation, split.test]]
                    axes.axvspan(*span, color="tab:orange", alpha=0.12, label="validation")
                axes.axvspan(*time[[split.test, -1]], color="tab:green", alpha=0.12, label="test")
                for suspect in [s for s in found.suspects if s.column == name][:50]:
                    axes.axvline(
                        suspect.time, color="tab:red", linestyle=":", label="suspect value"
                    )
        locator = AutoDateLocator()
        panels[-1].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        labels = {
            k: h for axes in panels for h, k in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if labels:
            figure.legend(labels.values(), labels, loc="outside lower center", ncols=3)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            figure.savefig(path, dpi=110)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Set output=.") from error
    return path


def _thinned(column: pd.Series) -> pd.Series:
    """Each stretch's lowest and highest value, so that a long record keeps its peaks."""
    if len(column) <= MAX_POINTS:
        return column
    size = 2 * len(column) // MAX_POINTS
    extremes = column.groupby(np.arange(len(column)) // size).agg(["min", "max"])
    return pd.Series(extremes.to_numpy().ravel(), column.index[::size].repeat(2))
