"""From named columns of text to a table of numbers on a time index."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.grid import DAY
from harness.data.reading import stacked, water_years, wide
from harness.data.reading.dates import Times
from harness.data.reading.merge import one_row_per_time
from harness.data.reading.numbers import Numbers, to_numbers
from harness.data.reading.preamble import declared_codes, declared_unit
from harness.data.reading.raw import RawTable, distinct
from harness.data.reading.table import Table, match
from harness.data.reading.time_columns import Timing, find_times
from harness.data.reading.vocabulary import named_as
from harness.data.reading.zones import FileClock
from harness.data.settings import DataSettings
from harness.errors import InputError

MOST_UNDATED = 20  # rows, or a tenth of all if that is more


@dataclass
class _Found:
    """What the stages have to tell the user, and to remember for later files."""

    notes: list[str] = field(default_factory=list)
    conventions: dict[str, str] = field(default_factory=dict)


def to_table(
    name: str,
    raw: RawTable,
    data: DataSettings,
    fallback: Mapping[str, str],
    times: Times | None = None,
) -> Table:
    """Run the stages that all sources share.

    Args:
        name: The table's name.
        raw: Its columns.
        data: The settings that say how to read them.
        fallback: The conventions of an earlier table, for what this one leaves open.
        times: Each row's time, if the source has an index of them.
    """
    found = _Found()
    picked_by = tuple(str(key) for key in data.where if match(str(key), raw.cells))
    raw, rows = stacked.picked(raw, data.where)
    given = Timing(_rows_of(times, rows), []) if times else None
    raw, timing, unstacked = _timed(raw, data, fallback, given, found)
    times = _as_kept(timing.times, fallback, found)
    raw, index, clock = _in_time_order(raw.without(timing.columns), times)
    names = unstacked or list(raw.cells)
    values = _values(raw, names, data, fallback, found)
    if not values:
        listed = ", ".join([*timing.columns, *names])
        raise InputError(f"there is no column of numbers beside the time: {listed}.")
    frame = _one_series(raw, pd.DataFrame(values, index, copy=False), data.repeated, found)
    if unstacked:  # the first and the last row may have been filled only in part
        frame = frame.loc[frame.first_valid_index() : frame.last_valid_index()]
    return Table(
        name,
        (frame,),
        utc=clock is not None,
        units=_units(raw, list(values)),
        words=tuple(key for key in names if key not in values and not unstacked),
        notes=tuple(found.notes),
        conventions=found.conventions,
        clocks=dict.fromkeys(values, clock) if clock else {},
        unknown_zone=times.unknown_zone,
        picked_by=picked_by,
    )


def _timed(
    raw: RawTable,
    data: DataSettings,
    fallback: Mapping[str, str],
    timing: Timing | None,
    found: _Found,
) -> tuple[RawTable, Timing, list[str]]:
    """The table with one time in each row, and the names of the series that were unstacked."""
    spread = wide.find_spread(raw)
    narrow = raw.without(spread.columns) if spread else raw
    monthly = bool(spread and spread.per == "day")
    timing = timing or find_times(narrow, data, fallback, monthly)
    found.notes += _undated_note(raw, timing.times)
    spread = spread or wide.unnamed_spread(raw, timing)
    # Naming one of the table's own columns as the target takes the table as it stands.
    as_it_stands = fallback.get("wide") == "no" or bool(match(data.target or "", raw.cells))
    series = []
    if spread and not as_it_stands and wide.applies(spread, raw, timing, "wide" in fallback):
        raw, timing = wide.unstacked(spread, raw, timing, data.water_year, fallback)
        series = list(spread.series)
        first, *_, last = spread.series[series[0]]
        found.notes.append(
            f"Unstacked the columns '{first}' to '{last}', one per {spread.per}, into "
            f"'{series[0]}'."
        )
    elif monthly and timing.columns:  # thirty-one stations after all, which may have a clock
        timing = find_times(narrow, data, fallback)
    if timing.water_year:
        found.conventions[timing.years] = timing.water_year
        found.notes.append(water_years.note(timing.water_year))
    elif timing.years != water_years.CALENDAR and len(timing.columns) > 1:
        raise InputError(
            "its days are counted within water years. Give it calendar years, or months."
        )
    if spread:
        found.conventions["wide"] = "yes" if series else "no"
    if timing.times.order:
        found.conventions["date_format"] = timing.times.order
    return raw, timing, series


def _in_time_order(
    raw: RawTable, times: Times
) -> tuple[RawTable, pd.DatetimeIndex, FileClock | None]:
    """The dated rows, their times (in UTC if they have zones), and the clock that they kept."""
    stamps = times.local if times.offsets is None else times.local - times.offsets.astype("m8[s]")
    order = np.argsort(stamps, kind="stable")[: np.count_nonzero(~np.isnat(stamps))]
    stamps, clock = stamps[order], None
    if times.offsets is not None:
        clock = FileClock.of(stamps.view(np.int64), times.offsets[order])
    return raw.take(order), pd.DatetimeIndex(stamps), clock


def _values(
    raw: RawTable, names: list[str], data: DataSettings, fallback: Mapping[str, str], found: _Found
) -> dict[str, NDArray[np.float64]]:
    """Those of the named columns that hold numbers."""
    if codes := declared_codes([*raw.remarks, fallback.get("missing", "")]):
        found.conventions["missing"] = "missing code: " + ", ".join(f"{c:.10g}" for c in codes)
    columns = replace(raw, cells={name: raw.cells[name] for name in names})
    values = {}
    for name, numbers in to_numbers(
        columns, [*data.missing, *codes], data.decimal, fallback
    ).items():
        if not numbers.is_text:
            values[name] = numbers.values
            found.conventions |= numbers.marks
            found.notes += _number_notes(name, numbers)
    if any("\ufffd" in name for name in names):
        found.notes.append(
            "Some column names could not be decoded: set data.encoding, such as cp1252."
        )
    return values


def _rows_of(times: Times, rows: NDArray[np.intp]) -> Times:
    offsets = None if times.offsets is None else times.offsets[rows]
    return replace(times, local=times.local[rows], offsets=offsets)


def _undated_note(raw: RawTable, times: Times) -> list[str]:
    """Say which rows have no date, or refuse if they are many."""
    undated, n_rows = np.flatnonzero(np.isnat(times.local)), len(times.local)
    if not len(undated):
        return []
    rows = f"{len(undated):,} of {n_rows:,} rows have no date"
    cells = " ".join(str(column[undated[0]]) for column in raw.cells.values())[:60].strip()
    first = f"the first is {raw.place(undated[0])}: '{cells}'"
    if len(undated) > max(MOST_UNDATED, n_rows / 10) or len(undated) == n_rows:
        raise InputError(f"{rows}; {first}. Check data.time and data.date_format.")
    return [f"{rows} and were skipped; {first}."]


def _as_kept(times: Times, fallback: Mapping[str, str], found: _Found) -> Times:
    """Rows of a day or longer lose their zone, since a date in UTC could be the day before."""
    if not times.unknown_zone and (times.offsets is None or not times.offsets.any()):
        return times
    intervals = np.diff(np.sort(times.local[~np.isnat(times.local)].astype(np.int64)))
    intervals = intervals[intervals > 0]
    daily = np.mean(intervals > 9 * DAY // 10) > 0.5 if len(intervals) else "zone" in fallback
    if not daily:
        return times
    found.conventions["zone"] = "none"
    return Times(times.local)


def _one_series(raw: RawTable, frame: pd.DataFrame, repeated: str, found: _Found) -> pd.DataFrame:
    """One row per time, unless the rows belong to several series."""
    keys = stacked.keys_of(raw.cells, frame)
    if keys and repeated == "stop":
        raise stacked.refusal(keys)
    merged = one_row_per_time(frame, repeated)
    if count := len(frame) - len(merged):
        found.notes.append(f"Merged {count:,} rows into others of the same time.")
    if keys:
        names = " and ".join(f"'{name}'" for name in keys)
        found.notes.append(f"Rows that differ in {names} became one series; data.where picks one.")
    return merged


def _units(raw: RawTable, numeric: list[str]) -> dict[str, str]:
    """The header's units. One that is stated elsewhere is that of the only measurement."""
    measured = [name for name in numeric if not named_as("label", name)]
    if len(measured) != 1 or measured[0] in raw.units:
        return raw.units
    columns = [distinct(cells)[0] for name, cells in raw.cells.items() if named_as("unit", name)]
    unit = declared_unit([*raw.remarks, *(f"unit {cell}" for cells in columns for cell in cells)])
    return raw.units | {measured[0]: unit} if unit else raw.units


def _number_notes(name: str, numbers: Numbers) -> list[str]:
    notes = []
    if numbers.missing:
        common = numbers.missing.most_common(5)
        listed = [f"{cell} ({count:,})" for cell, count in common]
        if rest := numbers.missing.total() - sum(count for _, count in common):
            listed.append(f"{rest:,} more")
        notes.append(f"Read as missing in '{name}': {', '.join(listed)}.")
    if any("\ufffd" in cell for cell in numbers.missing):
        notes.append(
            f"Some cells of '{name}' could not be decoded: set data.encoding, such as cp1252."
        )
    if numbers.bracketed:
        notes.append(f"Read numbers in brackets as negative in '{name}'.")
    return notes
