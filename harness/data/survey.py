"""Every decision about a series that comes before its samples are cut."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data import series as steps
from harness.data.columns import default_inputs, unmeasured
from harness.data.grid import Gridded, Step, when
from harness.data.reading.table import Table
from harness.data.settings import DataSettings, SplitSettings
from harness.data.split import Split, split_grid
from harness.data.suspects import Suspect, find_suspects, listed, plausible_range, without
from harness.data.windows import Window
from harness.errors import InputError


@dataclass(frozen=True)
class Survey:
    series: Gridded
    split: Split
    window: Window
    left_out: dict[str, str]  # the columns that did not become default inputs, and why
    # These four are of the target and the inputs only.
    ranges: dict[str, list[float]]
    suspects: list[Suspect]
    fill: dict[str, str]
    summed: list[str]
    notes: list[str]


def survey(table: Table, data: DataSettings, split: SplitSettings) -> Survey:
    resample = Step.parse(data.resample) if data.resample else None
    summed = [table.column(name, "data.sum") for name in data.sum]
    if summed and not resample:
        raise InputError("data.sum names what resampling adds up: give data.resample too.")
    rows = steps.overlapping(steps.within_period(table, data))
    parts = [steps.regular(part, resample, summed) for part in rows]
    time = steps.combined([replace(p, frame=p.frame[[]]) for p in parts], resample, ()).time
    blocks = split_grid(time, split)

    training = {
        name: column
        for part in parts
        for name, column in part.frame[part.time < time[blocks.validation]].items()
    }
    target = _target(table, data, training)
    ranges = {n: r for n, column in training.items() if (r := plausible_range(column.to_numpy()))}
    suspects = [s for part in parts for s in _suspects(part, ranges, time[blocks.test])]
    if data.suspect == "drop":
        parts = [replace(part, frame=without(part.frame, suspects)) for part in parts]
    fill = steps.fill_methods(table, data, target)
    full = [steps.filled(part, fill, data.fill_limit) for part in parts]
    series = steps.combined(full, resample, summed)

    window, left_out = _window(table, data, target, series.frame.iloc[: blocks.validation])
    used = [target, *window.inputs]
    suspects = [suspect for suspect in suspects if suspect.column in used]
    notes = _notes(parts, full, used)
    if len(parts) > 1:
        notes.append(f"The files have {when(time[0])} to {when(time[-1])} in common.")
    if left_out:
        reasons = ", ".join(f"'{name}' ({why})" for name, why in left_out.items())
        notes.append(f"Left out of the inputs: {reasons}.")
    if suspects and data.suspect != "stop":
        verb = "Dropped" if data.suspect == "drop" else "Kept"
        notes.append(f"{verb} suspect values: {listed(suspects)}.")
    return Survey(
        series,
        blocks,
        window,
        left_out,
        {name: ranges[name] for name in used if name in ranges},
        suspects,
        {name: fill[name] for name in used if name in fill},
        [name for name in used if name in summed],
        notes,
    )


def _target(table: Table, data: DataSettings, training: dict[str, pd.Series]) -> str:
    if name := data.target or table.target:
        return table.column(name, "data.target")
    for name, column in training.items():
        if not unmeasured(name, column):
            return name
    reasons = ", ".join(f"'{name}' is {unmeasured(name, training[name])}" for name in training)
    raise InputError(f"{table.name} has nothing to forecast in its training block: {reasons}.")


def _suspects(part: Gridded, ranges: dict[str, list[float]], test: np.datetime64) -> list[Suspect]:
    # Earlier values are judged without the test block, which may not even lend them a neighbour.
    earlier = find_suspects(part.frame[part.time < test], ranges)
    return earlier + [s for s in find_suspects(part.frame, ranges) if s.time >= test]


def _window(
    table: Table, data: DataSettings, target: str, training: pd.DataFrame
) -> tuple[Window, dict[str, str]]:
    named = dict.fromkeys(table.column(name, "data.inputs") for name in data.inputs or ())
    if target in named and not data.autoregressive:
        raise InputError(
            f"data.inputs holds the target, '{target}', but data.autoregressive is false: "
            "change one of them."
        )
    inputs = tuple(name for name in named if name != target)
    window = Window(target, inputs, data.lags, data.lead, data.autoregressive)
    left_out: dict[str, str] = {}
    if data.inputs is None:
        window, left_out = default_inputs(training, window)
        left_out |= dict.fromkeys(table.words, "text")
    if not window.features:
        reasons = "".join(f" '{name}' was left out ({why})." for name, why in left_out.items())
        raise InputError(
            f"There is nothing to forecast '{target}' from: name data.inputs, or set "
            f"data.autoregressive=true.{reasons}"
        )
    return window, left_out


def _notes(parts: list[Gridded], full: list[Gridded], used: list[str]) -> list[str]:
    notes, filled = [], []
    for part, after in zip(parts, full, strict=True):
        if part.off_grid:
            notes.append(f"Left out {part.off_grid:,} rows that lie between steps of {part.step}.")
        for name in part.frame.columns.intersection(used):
            values = part.frame[name]
            if count := after.frame[name].count() - values.count():
                filled.append(f"{count:,} in '{name}'")
            negative = values[values < 0]
            if negative.nunique() == 1 and f"{-negative.iloc[0]:g}".strip("9.") == "":
                code = f"{negative.iloc[0]:g}"
                notes.append(
                    f"The only negative value in '{name}' is {code}, {len(negative):,} times. If "
                    f"it stands for a gap, set data.missing={code}."
                )
    return notes + [f"Filled missing values: {', '.join(filled)}."] * bool(filled)
