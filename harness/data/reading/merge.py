"""Rows of one time become one row, within a file and across files."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import pandas as pd

from harness.data.grid import when
from harness.data.reading.table import Table
from harness.data.reading.zones import FileClock
from harness.errors import InputError


def one_row_per_time(frame: pd.DataFrame, repeated: str) -> pd.DataFrame:
    """Merge the rows of a sorted frame. A missing value never conflicts with one that is there."""
    again = frame.index.duplicated(keep=False)
    if not again.any():
        return frame
    groups = frame[again].groupby(level=0)
    low, high = groups.min(), groups.max()
    if repeated == "stop" and (conflicts := low < high).any(axis=None):
        times = low.index[conflicts.any(axis=1)]
        name = conflicts.loc[times[0]].idxmax()
        others = f" So do rows of {len(times) - 1:,} other times." if len(times) > 1 else ""
        raise InputError(
            f"rows of {when(times[0])} disagree: '{name}' is {low.at[times[0], name]:.10g} and "
            f"{high.at[times[0], name]:.10g}.{others} If they are readings of one series, set "
            "data.repeated to first, last or mean. If they are different series, give each a file "
            "or a column of its own."
        )
    merged = low if repeated == "stop" else groups.agg(repeated)
    return pd.concat([frame[~again], merged]).sort_index()


def join(tables: Sequence[Table], repeated: str) -> Table:
    """Files that share columns continue each other; the others stand side by side."""
    _check_zones(tables)
    tables = _told_apart(tables)
    parts: list[pd.DataFrame] = []
    for table in tables:
        (new,) = table.parts
        sharing = [part for part in parts if len(part.columns.intersection(new.columns))]
        parts = [part for part in parts if not len(part.columns.intersection(new.columns))]
        try:
            parts.append(
                one_row_per_time(pd.concat([*sharing, new]).sort_index(kind="stable"), repeated)
            )
        except InputError as error:
            raise InputError(f"{table.name} and an earlier file: {error}") from error
    notes = [f"{table.name}: {note}" for table in tables for note in table.notes]
    if len({table.utc for table in tables}) > 1:
        local = ", ".join(table.name for table in tables if not table.utc)
        notes.append(f"The times in {local} have no zone, and were taken as UTC like the others.")
    clocks: dict[str, FileClock] = {}
    for table in tables:
        for name, clock in table.clocks.items():
            clocks[name] = clocks[name].with_rows_of(clock) if name in clocks else clock
    conventions = {pair for table in tables for pair in table.conventions.items()}
    opinions = Counter(key for key, _ in conventions)
    return Table(
        "+".join(table.name for table in tables[:3]) + ("+more" if len(tables) > 3 else ""),
        tuple(parts),
        utc=any(table.utc for table in tables),
        units={name: unit for table in tables for name, unit in table.units.items()},
        words=tuple(dict.fromkeys(name for table in tables for name in table.words)),
        notes=tuple(notes),
        conventions={key: value for key, value in sorted(conventions) if opinions[key] == 1},
        clocks=clocks,
        unknown_zone=max(table.unknown_zone for table in tables),
        picked_by=tuple(key for table in tables for key in table.picked_by),
    )


def _check_zones(tables: Sequence[Table]) -> None:
    """A file whose zone is unsure joins only files that keep the same clock, or state none."""
    for one, other in permutations(tables, 2):
        if one.unknown_zone and (other.utc or other.unknown_zone not in ("", one.unknown_zone)):
            raise InputError(
                f"The times of {one.name} are in {one.unknown_zone}, which does not name one zone "
                f"for certain, so they cannot be joined with those of {other.name}. In that file, "
                f"replace {one.unknown_zone} by its offset from UTC, such as +08:00 or -06:00."
            )


def _told_apart(tables: Sequence[Table]) -> list[Table]:
    """Call 'value' in flow.csv and rain.csv 'flow.value' and 'rain.value'.

    A name means different things in files that cover much the same period, unless they agree on it.
    """
    clashing = set()
    frames = [table.parts[0] for table in tables]
    for number, one in enumerate(frames):
        for other in frames[:number]:
            shared = min(one.index[-1], other.index[-1]) - max(one.index[0], other.index[0])
            if 2 * shared <= min(one.index[-1] - one.index[0], other.index[-1] - other.index[0]):
                continue
            same_columns = set(one.columns) == set(other.columns)
            for name in one.columns.intersection(other.columns):
                ours, theirs = one[name].dropna().align(other[name].dropna(), join="inner")
                wet = (ours != 0) | (theirs != 0)  # two rain gauges agree on most dry days
                station_number = not same_columns and ours.nunique() == 1
                if station_number or not len(ours) or (ours != theirs)[wet].mean() > 0.5:
                    clashing.add(name)
    renamed = []
    for number, table in enumerate(tables, 1):
        unique = [other.name for other in tables].count(table.name) == 1
        prefix = table.name if unique else f"{table.name}{number}"
        names = {name: f"{prefix}.{name}" if name in clashing else name for name in table.columns}
        renamed.append(table.only(names))
    return renamed
