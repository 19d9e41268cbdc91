"""`harness inspect`: what was read, what a run would make of it, and a plot."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Layout
from rich.text import Text

from harness.data import blame
from harness.data.grid import when
from harness.data.preparation import Preparation
from harness.data.prepare import task_from
from harness.data.reading.table import Table
from harness.data.settings import DataSettings, SplitSettings
from harness.data.sources import load_table
from harness.data.survey import Survey, survey
from harness.data.suspects import listed, without
from harness.data.task import Task
from harness.errors import InputError
from harness.report.figures.export import warm_up
from harness.runs.runner import baseline_scores

TRIVIAL_NSE = 0.99
MAX_PANELS = 12
MAX_MARKS = 50  # suspect values in a panel, or in the list


def inspect(data: DataSettings, split: SplitSettings, folder: Path, console: Console) -> None:
    """Print all that is known, save the plot in `folder`, and only then raise what went wrong."""
    warm_up()
    table = load_table(data)
    found = failure = None
    try:
        found = survey(table, data, split)
    except InputError as error:
        failure = error
    console.print(Text(table.name, "bold"))
    for line in _extent(table, found):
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


def _extent(table: Table, found: Survey | None) -> list[str]:
    """The period, the step and the target's gaps."""
    zone = "UTC" if table.utc else table.unknown_zone
    lines = [table.credit] if table.credit else []
    for part in table.parts:
        period = f"from {when(part.index[0])} to {when(part.index[-1])} {zone}"
        lines.append(f"{len(part):,} rows {period.strip()}")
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
        roles |= dict.fromkeys(found.window.inputs, "input")
        roles |= dict.fromkeys(found.window.own_record, "input, as the target's past")
        roles[found.window.target] = "target"
    layout = _layout(["column", "use"], ["valid", "missing", "min", "mean", "max"])
    for name, column in ((name, part[name]) for part in table.parts for name in part):
        counts = (f"{column.count():,}", f"{column.isna().sum():,}")
        figures = (f"{value:.5g}" for value in (column.min(), column.mean(), column.max()))
        layout.add_row(Text(_label(table, name)), roles.get(name, ""), *counts, *figures)
    return layout


def _label(table: Table, name: str) -> str:
    return f"{name} [{table.units[name]}]" if name in table.units else name


def _show_task(
    table: Table, found: Survey, data: DataSettings, split: SplitSettings, console: Console
) -> None:
    if found.suspects and data.suspect == "stop":
        warning = (
            f"Suspect values: {listed(found.suspects, MAX_MARKS)}. A run stops at these until you "
            "set data.suspect=drop or data.suspect=keep. The figures below leave them out."
        )
        console.print(Text(warning, "yellow"))
        data = replace(data, suspect="drop")
        found = survey(table, data, split)
    elif not found.suspects:
        console.print("Suspect values: none.", highlight=False)
    task = task_from(table, found, data)
    for note in task.notes[len(table.notes) + len(found.notes) :]:
        if "give no sample" not in note:  # the next line says so in full
            console.print(Text(note))
    window = Preparation.of(task.recipe).window
    causes = blame.dropped(window, window.scorable(found.series.frame))
    console.print(Text(f"Samples dropped: {blame.listed(causes)}."))

    blocks = _layout(["block", "first target", "last target"], ["samples"])
    for name in ("train", "validation", "test"):
        if len(time := getattr(task, name).time):
            blocks.add_row(name, when(time[0]), when(time[-1]), f"{len(time):,}")
    console.print(blocks)
    _show_baselines(task, found, data, console)


def _show_baselines(task: Task, found: Survey, data: DataSettings, console: Console) -> None:
    """Their skill on the last block that has samples."""
    block = next(name for name in ("test", "validation", "train") if len(getattr(task, name).time))
    scores = baseline_scores(task)
    digits = {"nse": ".4f", "kge": ".4f", "rmse": ".4g"}
    skill = _layout([f"baseline, lead {data.lead}"], [f"{block} {key.upper()}" for key in digits])
    for name, score in scores.items():
        label = name
        if name == "persistence" and not data.autoregressive:
            label += " (knows the target's past; the models do not)"
        skill.add_row(label, *(format(score[f"{block}_{key}"], digits[key]) for key in digits))
    console.print(skill)
    if scores["persistence"][f"{block}_nse"] > TRIVIAL_NSE:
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
    from harness.report.figures.series import draw_series

    columns = {name: part[name] for part in table.parts for name in part}
    blocks, suspects = {}, []
    if found:
        frame, time, suspects = found.series.frame, found.series.time, found.suspects
        # Suspect values are marked, not drawn: one of them would flatten its whole panel.
        frame = without(frame, [each for each in suspects if each.time in frame.index])
        columns = {name: frame[name] for name in (found.window.target, *found.window.inputs)}
        for name, block in found.split.blocks.items():
            if name != "training" and block.start < block.stop:
                blocks[name] = (time[block.start], time[min(block.stop, len(time) - 1)])
    shown = {_label(table, name): name for name in list(columns)[:MAX_PANELS]}
    title = table.name
    if len(columns) > len(shown):
        title += f" (the first {len(shown)} of {len(columns)} columns)"
    marks = {
        label: [each.time for each in suspects if each.column == name][:MAX_MARKS]
        for label, name in shown.items()
    }
    path = folder / (re.sub(r"[^\w.+-]", "_", table.name)[:60] + ".png")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draw_series(path, title, {label: columns[n] for label, n in shown.items()}, blocks, marks)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Set output=.") from error
    return path
