"""From what was read to one regular series: period, grid, filling and resampling."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from harness.data.grid import Gridded, Step, infer_step, joined, on_grid, resampled, when
from harness.data.reading.table import Table
from harness.data.reading.zones import Clock
from harness.data.settings import DataSettings
from harness.data.split import moment
from harness.errors import InputError, unknown


def within_period(table: Table, data: DataSettings) -> list[pd.DataFrame]:
    """The table's parts from data.start to data.end."""
    start = moment(data.start, "data.start") if data.start else None
    end = moment(data.end, "data.end", last=True) if data.end else None
    parts = [part.loc[start:end] for part in table.parts]
    for whole, part in zip(table.parts, parts, strict=True):
        if not len(part):
            raise InputError(
                f"data.start and data.end leave no row of {table.name}, which runs from "
                f"{when(whole.index[0])} to {when(whole.index[-1])}."
            )
    return parts


def overlapping(parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each file's rows in the months, weeks or hours that all files cover."""
    if len(parts) == 1:
        return parts
    start = max(part.index[0] for part in parts)
    # A file's last row stands for a whole step, which may hold many rows of a finer file.
    end = min(part.index[-1] + part.index.to_series().diff().median() for part in parts)
    shared = [part[(part.index >= start) & (part.index < end)] for part in parts]
    if min(map(len, shared)) < 2:
        spans = " and ".join(f"{when(part.index[0])} to {when(part.index[-1])}" for part in parts)
        raise InputError(f"The files have no period in common: they cover {spans}.")
    return shared


def regular(part: pd.DataFrame, resample: Step | None, summed: Sequence[str]) -> Gridded:
    """One file on the grid of its own step."""
    pooled = [name for name in summed if name in part] if resample else None
    return on_grid(part, infer_step(part.index.to_numpy()), pooled)


def fill_methods(table: Table, data: DataSettings, target: str) -> dict[str, str]:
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
    clocks: Mapping[str, Clock] | None = None,
) -> Gridded:
    if resample:
        parts = [
            resampled(part, resample, [n for n in summed if n in part.frame]) for part in parts
        ]
    return joined(parts)
