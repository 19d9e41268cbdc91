"""Every decision about a series that comes before its samples are cut."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data import series as steps
from harness.data.columns import guess_target, patchy_inputs, unmeasured
from harness.data.grid import Gridded, Step, when
from harness.data.own_record import own_record
from harness.data.reading.table import Table
from harness.data.resampling import slower_pace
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


def survey(
    table: Table, data: DataSettings, split: SplitSettings, simulated: bool = False
) -> Survey:
    """Put a table on its grid, split it, and settle the target and the inputs.

    A `simulated` target is not cut into windows, so it may be read less often than the step.
    """
    resample = Step.parse(data.resample) if data.resample else None
    summed = [table.column(name, "data.sum") for name in data.sum]
    if summed and not resample:
        raise InputError("data.sum names what resampling adds up: give data.resample too.")
    parts = [steps.regular(rows, resample) for rows in steps.overlapping(table, data)]
    # One column of each file is enough to show the grid, and so where training ends.
    outlines = [replace(part, frame=part.frame.iloc[:, :1]) for part in parts]
    time = steps.combined(outlines, resample, (), table.clocks).time
    blocks = split_grid(time, split)

    def before(part: Gridded, moment: np.datetime64) -> pd.DataFrame:
        return part.frame[steps.stamps(part.frame, table, data) < moment]

    training = {
        name: column
        for part in parts
        for name, column in before(part, blocks.validation_start).items()
    }
    unfit = {name: why for name in training if (why := unmeasured(name, training[name]))}
    target = _target(table, data, unfit)
    ranges = {n: r for n, column in training.items() if (r := plausible_range(column.to_numpy()))}
    suspects = [
        suspect
        for part in parts
        for suspect in _suspects(part.frame, before(part, blocks.test_start), ranges)
    ]
    if data.suspect == "drop":
        parts = [replace(part, frame=without(part.frame, suspects)) for part in parts]
    fill = steps.fill_methods(table, data, target)
    full = [steps.filled(part, fill, data.fill_limit) for part in parts]
    series = steps.combined(full, resample, summed, table.clocks)

    window, left_out = _window(table, data, target, series.frame.iloc[: blocks.validation], unfit)
    used = [target, *window.inputs]
    suspects = [suspect for suspect in suspects if suspect.column in used]
    notes = _choice_notes(table, data, window, left_out) + _row_notes(parts, full, used)
    if not resample and not simulated:
        notes += _pace_note(series, window, blocks)
    if len(parts) > 1:
        notes.append(f"The files have {when(time[0])} to {when(time[-1])} in common.")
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


def _target(table: Table, data: DataSettings, unfit: dict[str, str]) -> str:
    if name := data.target or table.target:
        return table.column(name, "data.target")
    measured = [name for name in table.columns if name not in unfit]
    if not measured:
        reasons = ", ".join(f"'{name}' is {why}" for name, why in unfit.items())
        raise InputError(f"{table.name} has nothing to forecast in its training block: {reasons}.")
    return guess_target({name: table.unit(name) for name in measured})


def _suspects(
    whole: pd.DataFrame, before_test: pd.DataFrame, ranges: dict[str, list[float]]
) -> list[Suspect]:
    # Earlier values are judged without the test block, which may not even lend them a neighbour.
    earlier = find_suspects(before_test, ranges)
    if len(before_test) == len(whole):
        return earlier
    test_start = whole.index.to_numpy()[len(before_test)]
    return earlier + [each for each in find_suspects(whole, ranges) if each.time >= test_start]


def _window(
    table: Table, data: DataSettings, target: str, training: pd.DataFrame, unfit: dict[str, str]
) -> tuple[Window, dict[str, str]]:
    """The inputs, named or by default, and why each other column is no default input."""
    named = [table.column(name, "data.inputs") for name in data.inputs or ()]
    known = [table.column(name, "data.known") for name in data.known]
    measured = [name for name in table.columns if name not in unfit] if data.inputs is None else []
    inputs = [name for name in dict.fromkeys(measured + named + known) if name != target]
    units = {name: table.unit(name) for name in table.columns}
    restating = own_record(training[[target, *inputs]], target, units)

    left_out: dict[str, str] = {}
    if not data.autoregressive:
        _refuse_own_record(named, target, restating)
        left_out = {name: how for name, how in restating.items() if name not in known}
    offered = tuple(name for name in inputs if name not in left_out)
    window = Window(
        target, offered, data.fewest_lags, data.lead, data.autoregressive, tuple(restating)
    )
    if data.inputs is None:
        patchy = patchy_inputs(training, window)
        left_out = unfit | left_out | patchy | dict.fromkeys(table.words, "text")
        left_out = {name: why for name, why in left_out.items() if name not in (target, *known)}
    inputs = [name for name in inputs if name not in left_out]
    own = tuple(name for name in inputs if name in restating)
    window = replace(window, inputs=tuple(inputs), own_record=own)
    if not window.features:
        reasons = "".join(f" '{name}' was left out ({why})." for name, why in left_out.items())
        raise InputError(
            f"There is nothing to forecast '{target}' from: name data.inputs, or set "
            f"data.autoregressive=true.{reasons}"
        )
    return window, left_out


def _refuse_own_record(named: list[str], target: str, restating: dict[str, str]) -> None:
    for name in named:
        if name == target or name in restating:
            raise InputError(
                f"data.inputs holds {restating.get(name, 'the target')}, '{name}', but "
                "data.autoregressive is false: change one of them."
            )


def _choice_notes(
    table: Table, data: DataSettings, window: Window, left_out: dict[str, str]
) -> list[str]:
    """What is forecast from what. A bundled series' own choice goes without saying."""
    notes = []
    if table.target is None:
        sources = [f"'{name}'" for name in window.inputs]
        if window.autoregressive:
            sources.append("its own past")
        guessed = "" if data.target else " The target is a guess: data.target chooses another."
        notes.append(f"Forecasting '{window.target}'. Inputs: {', '.join(sources)}.{guessed}")
    if window.own_record:
        names = ", ".join(f"'{name}'" for name in window.own_record)
        notes.append(f"Used only as far as the target's own past, which they restate: {names}.")
    if left_out:
        reasons = ", ".join(f"'{name}' ({why})" for name, why in left_out.items())
        notes.append(f"Left out of the inputs: {reasons}.")
    return notes


def _pace_note(series: Gridded, window: Window, blocks: Split) -> list[str]:
    """Say so if the target is read at two paces; refuse if that leaves a block no sample."""
    if not (pace := slower_pace(series.frame[window.target], series.step)):
        return []
    note = (
        f"The step is {series.step}, but in much of the record '{window.target}' is read only "
        f"every {pace}, which leaves gaps. Set data.resample={str(pace).replace(' ', '')} to use "
        "all of it."
    )
    usable = window.scorable(series.frame)[window.target]
    if any(len(usable[block]) and not usable[block].any() for block in blocks.blocks.values()):
        raise InputError(note)
    return [note]


def _row_notes(parts: list[Gridded], full: list[Gridded], used: list[str]) -> list[str]:
    notes, filled = [], []
    for part, after in zip(parts, full, strict=True):
        if part.off_grid:
            notes.append(f"Left out {part.off_grid:,} rows that lie between steps of {part.step}.")
        for name in part.frame.columns.intersection(used):
            if count := after.frame[name].count() - part.frame[name].count():
                filled.append(f"{count:,} in '{name}'")
    if filled:
        notes.append(f"Filled missing values: {', '.join(filled)}.")
    return notes
