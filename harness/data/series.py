"""From what was read to one regular series: period, grid, filling and resampling."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.grid import Gridded, Step, infer_step, joined, on_grid, when
from harness.data.reading.table import Table
from harness.data.reading.zones import FileClock
from harness.data.resampling import readings, resampled
from harness.data.settings import DataSettings
from harness.data.split import moment
from harness.errors import InputError, unknown


def within_period(table: Table, data: DataSettings) -> list[pd.DataFrame]:
    """The table's parts from data.start to data.end."""
    if not data.start and not data.end:
        return list(table.parts)
    parts = []
    for part in table.parts:
        time = stamps(part, table, data)
        inside = np.ones(len(part), bool)
        if data.start:
            inside &= time >= moment(data.start, "data.start")
        if data.end:
            inside &= time <= moment(data.end, "data.end", last=True)
        if not inside.any():
            raise InputError(
                f"data.start and data.end leave no row of {table.name}, which runs from "
                f"{when(time[0])} to {when(time[-1])}."
            )
        parts.append(part[inside])
    return parts


def overlapping(table: Table, data: DataSettings) -> list[pd.DataFrame]:
    """Each file's rows within the period, in the months, weeks or hours that all files cover."""
    parts = within_period(table, data)
    if len(parts) == 1:
        return parts
    times = [pd.Series(stamps(part, table, data), part.index) for part in parts]
    start = max(time.iloc[0] for time in times)
    # A file's last row stands for a whole step, which may hold many rows of a finer file.
    end = min(time.iloc[-1] + time.diff().median() for time in times)
    shared = [
        part[time.between(start, end, "left")] for part, time in zip(parts, times, strict=True)
    ]
    if min(map(len, shared)) < 2:
        spans = " and ".join(f"{when(part.index[0])} to {when(part.index[-1])}" for part in parts)
        raise InputError(f"The files have no period in common: they cover {spans}.")
    return shared


def stamps(part: pd.DataFrame, table: Table, data: DataSettings) -> NDArray[np.datetime64]:
    """A part's times as the series will have them: by its own clock if it is cut into days."""
    time, clock = part.index.to_numpy(), _clock_of(part, table.clocks)
    in_days = data.resample and Step.parse(data.resample).in_days
    return clock.local(time) if clock and in_days else time


def _clock_of(part: pd.DataFrame, clocks: Mapping[str, FileClock]) -> FileClock | None:
    """All files with zones share one clock: the first that is not UTC itself."""
    if not any(name in clocks for name in part.columns):
        return None
    return next((clock for clock in clocks.values() if any(clock.offsets)), None)


def regular(part: pd.DataFrame, resample: Step | None) -> Gridded:
    """One file on the grid of its own step or, if it is to be resampled, with all its rows."""
    step = infer_step(part.index.to_numpy())
    return readings(part, step) if resample else on_grid(part, step)


def fill_methods(table: Table, data: DataSettings, target: str) -> dict[str, str]:
    """How data.fill fills each column: "zero" or "forward"."""
    if not isinstance(data.fill, dict):
        return {name: data.fill for name in table.columns if name != target and data.fill}
    methods = {table.column(str(name), "data.fill"): how for name, how in data.fill.items()}
    for how in methods.values():
        if how not in ("zero", "forward"):
            raise unknown("data.fill method", str(how), ("zero", "forward"))
    if target in methods:
        raise InputError(f"data.fill names the target, '{target}': only inputs are ever filled.")
    return methods


def filled(part: Gridded, methods: Mapping[str, str], limit: int) -> Gridded:
    """Fill each column by its method; a value is carried forward for at most `limit` steps."""
    frame = part.frame.copy(deep=False)
    for name in frame.columns.intersection(list(methods)):
        column = frame[name]
        carried = min(limit, len(column))
        frame[name] = column.fillna(0.0) if methods[name] == "zero" else column.ffill(limit=carried)
    return replace(part, frame=frame)


def combined(
    parts: Sequence[Gridded],
    resample: Step | None,
    summed: Sequence[str],
    clocks: Mapping[str, FileClock] | None = None,
) -> Gridded:
    """The files side by side on one grid, each resampled first if that is asked for.

    Args:
        parts: Each file's result of `regular`.
        resample: The longer step, if any.
        summed: The columns that resampling adds up.
        clocks: The table's clocks, by which days and months are cut.
    """
    if resample:
        parts = [
            resampled(part, resample, summed, _clock_of(part.frame, clocks or {})) for part in parts
        ]
    return joined(parts)
