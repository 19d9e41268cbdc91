"""From named columns of text to a table of numbers on a time index."""

from collections.abc import Mapping
from dataclasses import replace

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
from harness.data.reading.zones import Clock
from harness.data.settings import DataSettings
from harness.errors import InputError

MOST_UNDATED = 20  # rows, or a tenth of all if that is more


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
    notes: list[str] = []
    conventions: dict[str, str] = {}
    keys = tuple(str(key) for key in data.where if match(str(key), raw.cells))
    raw, rows = stacked.picked(raw, data.where)
    given = Timing(_rows_of(times, rows), []) if times else None
    raw, timing, series = _timed(raw, data, fallback, given, notes, conventions)

    times = _as_kept(timing.times, fallback, conventions)
    stamps = times.local if times.offsets is None else times.local - times.offsets.astype("m8[s]")
    order = np.argsort(stamps, kind="stable")[: np.count_nonzero(~np.isnat(stamps))]
    names = list(raw.cells)
    raw, index = raw.without(timing.columns).take(order), pd.DatetimeIndex(stamps[order])

    codes = declared_codes([*raw.remarks, fallback.get("missing", "")])
    if codes:
        conventions["missing"] = f"missing code: {', '.join(f'{code:.10g}' for code in codes)}"
    columns = replace(raw, cells={key: raw.cells[key] for key in series or raw.cells})
    numbers = to_numbers(columns, [*data.missing, *codes], data.decimal, fallback)
    values = {key: column.values for key, column in numbers.items() if not column.is_text}
    if not values:
        raise InputError(f"there is no column of numbers beside the time: {', '.join(names)}.")
    for key in values:
        conventions |= numbers[key].marks
        notes += _number_notes(key, numbers[key])
    if any("\ufffd" in key for key in columns.cells):
        notes.append("Some column names could not be decoded: set data.encoding, such as cp1252.")

    frame = _one_series(raw, pd.DataFrame(values, index, copy=False), data.repeated, notes)
    if series and frame.notna().any(axis=None):  # the first and last rows were only begun
        frame = frame.loc[frame.first_valid_index() : frame.last_valid_index()]
    clocks = {}
    if times.offsets is not None:
        clock = Clock.of(index.to_numpy().astype(np.int64), times.offsets[order])
        clocks = dict.fromkeys(values, clock)
    return Table(
        name,
        (frame,),
        utc=bool(clocks),
        units=_units(raw, list(values)),
        words=() if series else tuple(key for key in numbers if key not in values),
        notes=tuple(notes),
        conventions=conventions,
        clocks=clocks,
        unknown_zone=times.unknown_zone,
        picked_by=keys,
    )


def _timed(
    raw: RawTable,
    data: DataSettings,
    fallback: Mapping[str, str],
    timing: Timing | None,
    notes: list[str],
    conventions: dict[str, str],
) -> tuple[RawTable, Timing, list[str]]:
    """The table with one time in each row, and the names of the series that were unstacked."""
    # Naming one of the table's own columns as the target takes the table as it stands.
    as_it_stands = fallback.get("wide") == "no" or bool(match(data.target or "", raw.cells))
    spread = wide.find_spread(raw)
    if timing is None:
        narrow = raw.without(spread.columns) if spread else raw
        timing = find_times(narrow, data, fallback, monthly=bool(spread and spread.per == "day"))
    notes += _undated_note(raw, timing.times)
    spread = spread or wide.unnamed_spread(raw, timing)
    series = []
    if spread and not as_it_stands and wide.applies(spread, raw, timing, "wide" in fallback):
        raw, timing = wide.unstacked(
            spread, raw, timing, data.water_year, fallback.get("water_year")
        )
        series = list(spread.series)
        first, *_, last = next(iter(spread.series.values()))
        notes.append(
            f"Unstacked the columns '{first}' to '{last}', one per {spread.per}, into "
            f"'{series[0]}'."
        )
    elif timing.years != water_years.CALENDAR and len(timing.columns) > 1:
        raise InputError(
            "its days are counted within water years. Give it calendar years, or months."
        )
    elif spread and spread.per == "day" and timing.columns:  # they are stations, in any step
        timing = find_times(raw.without(spread.columns), data, fallback)
    if spread:
        conventions["wide"] = "yes" if series else "no"
    if timing.times.order:
        conventions["date_format"] = timing.times.order
    if timing.water_year:
        conventions["water_year"] = timing.water_year
        notes.append(water_years.note(timing.water_year))
    return raw, timing, series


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


def _as_kept(times: Times, fallback: Mapping[str, str], conventions: dict[str, str]) -> Times:
    """Rows of a day or longer lose their zone, since a date in UTC could be the day before."""
    if not times.unknown_zone and (times.offsets is None or not times.offsets.any()):
        return times
    intervals = np.diff(np.sort(times.local[~np.isnat(times.local)].astype(np.int64)))
    intervals = intervals[intervals > 0]
    daily = np.mean(intervals > 0.9 * DAY) > 0.5 if len(intervals) else "zone" in fallback
    if not daily:
        return times
    conventions["zone"] = "none"
    return Times(times.local)


def _one_series(
    raw: RawTable, frame: pd.DataFrame, repeated: str, notes: list[str]
) -> pd.DataFrame:
    """One row per time, unless the rows belong to several series."""
    keys = stacked.keys_of(raw.cells, frame)
    if keys and repeated == "stop":
        raise stacked.refusal(keys)
    merged = one_row_per_time(frame, repeated)
    if count := len(frame) - len(merged):
        notes.append(f"Merged {count:,} rows into others of the same time.")
    if keys:
        names = " and ".join(f"'{name}'" for name in keys)
        notes.append(f"Rows that differ in {names} were taken as one series; data.where picks one.")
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
