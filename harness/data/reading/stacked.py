"""Tables that hold several stations or variables, one below the other."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from harness.data.reading.header import unique_names
from harness.data.reading.raw import RawTable, distinct
from harness.data.reading.table import match
from harness.data.reading.vocabulary import named_as, quantity, words
from harness.errors import InputError

MOST_LISTED = 12
# These may number the events or the instruments of one record, so they need a clash to count.
_WEAK_KEYS = re.compile(r"id|series|sensor.*")
Key = tuple[list[str], NDArray[np.int32]]  # a column's distinct cells, and which each row holds


def picked(raw: RawTable, where: Mapping[str, Any]) -> tuple[RawTable, NDArray[np.intp]]:
    """The table with only the rows that data.where picks, and which rows those are."""
    keep = np.ones(len(raw.line), bool)
    headers = np.zeros(len(raw.line), bool)
    spent = []
    for setting, wanted in where.items():
        if (name := match(str(setting), raw.cells)) is None:
            continue
        cells, which = distinct(raw.cells[name])
        present = [cells[at] for at in np.unique(which[keep])]
        values = [cell for each in _as_list(wanted) for cell in _meant(each, name, present)]
        keep &= np.isin(cells, values)[which]
        headers |= np.array([cell == raw.headings[name] != "" for cell in cells])[which]
        spent.append(name)
    rows = np.flatnonzero(keep)
    if not spent:
        return raw, rows
    part = raw.take(rows).without(spent)
    # Each station's block may have a header of its own.
    if len(above := np.flatnonzero(headers[: rows[0]])):
        own = [raw.cells[name][above[-1]].as_py() or "" for name in part.cells]
        names = unique_names(own)
        cells_by_name = dict(zip(names, part.cells.values(), strict=True))
        part = replace(part, cells=cells_by_name, headings=dict(zip(names, own, strict=True)))
    return part, rows


def keys_of(columns: Mapping[str, pa.Array], frame: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that tell several series apart, with their values; none for a single series.

    Args:
        columns: Every column but the time's, as it was written, in the order of `frame`.
        frame: The numbers, sorted by time, and with rows of one time not yet merged.
    """
    named = [name for name in columns if named_as("key", name)]
    if frame.index.is_unique and not named:
        return {}
    measured = [name for name in frame if name not in named and not named_as("label", name)]
    grouping = _Grouping(pd.factorize(frame.index)[0], np.zeros(len(frame), np.int64), {})
    for name in named:
        if name in frame and not measured:
            continue  # the only numbers are the values, whatever they are called
        key = distinct(columns[name])
        if _names_series(name, key, grouping, frame[measured or list(frame)], name in frame):
            grouping = grouping.by(name, key)
    if grouping.clashes > max(2, len(frame) // 50) and grouping.disagrees(frame):
        values = measured if len(measured) == 1 else list(filter(quantity, measured))
        others = {name: distinct(columns[name]) for name in columns if name not in values}
        grouping = _without_clashes(grouping, others)
    return grouping.keys


@dataclass(frozen=True)
class _Grouping:
    """Rows divided into series by some key columns."""

    time: NDArray[np.intp]  # a number for each row's time
    series: NDArray[np.int64]  # and for its series
    keys: dict[str, list[str]]

    def by(self, name: str, key: Key) -> "_Grouping":
        return _Grouping(self.time, _paired(self.series, key[1]), self.keys | {name: key[0]})

    @cached_property
    def clashes(self) -> int:
        """The rows that share their time with an earlier row of their series."""
        return len(self.time) - int(_paired(self.time, self.series).max()) - 1

    @cached_property
    def depth(self) -> int:
        """The most rows of one time."""
        return int(np.bincount(self.time).max())

    def disagrees(self, frame: pd.DataFrame) -> bool:
        rows = frame.groupby(_paired(self.time, self.series))
        return bool((rows.min() < rows.max()).any(axis=None))


def _names_series(
    name: str, key: Key, grouping: _Grouping, values: pd.DataFrame, numeric: bool
) -> bool:
    """Whether a column that is named as a station or a variable divides the rows further."""
    cells, which = key
    n_series = len({cell.casefold() for cell in cells} - {""})
    finer = grouping.by(name, key)
    if not 1 < n_series <= len(which) // 2 or finer.series.max() == grouping.series.max():
        return False
    if all(np.ptp(which[column.notna()]) == 0 for _, column in values.items() if column.count()):
        return False  # each series already has a column of its own
    if finer.clashes < grouping.clashes and n_series <= 4 * grouping.depth:
        return True
    # Series need not share a time. But numbers that change all the time are a gauge's readings.
    in_blocks = np.count_nonzero(np.diff(which)) < 2 * len(cells)
    return (in_blocks or not numeric) and not _WEAK_KEYS.fullmatch(words(name))


def _without_clashes(grouping: _Grouping, columns: Mapping[str, Key]) -> _Grouping:
    """Divide the rows by columns of any name, if that settles nine clashes in ten."""
    left = {name: key for name, key in columns.items() if len(key[0]) <= 2 * grouping.depth}
    finer = grouping
    while 10 * finer.clashes > grouping.clashes:
        options = [finer.by(name, key) for name, key in left.items() if name not in finer.keys]
        best = min(options, key=lambda option: option.clashes, default=finer)
        if best.clashes == finer.clashes:
            return grouping
        finer = best
    return finer


def refusal(keys: Mapping[str, list[str]]) -> InputError:
    """The error for a table that holds several series, with the setting that picks the first."""
    told = " and ".join(f"'{name}' ({_listed(cells)})" for name, cells in keys.items())
    example = ",".join(f"{_as_key(name)}:{_quoted(cells[0])}" for name, cells in keys.items())
    return InputError(
        f"its rows hold several series, which are told apart by {told}. Pick one with data.where, "
        f"as in 'data.where={{{example}}}'."
    )


def _paired(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.int64]:
    """A number for each distinct pair."""
    return pd.factorize(one.astype(np.int64) * (int(other.max()) + 1) + other)[0]


def _as_list(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple) else [wanted]


def _meant(wanted: Any, name: str, cells: list[str]) -> list[str]:
    """The cells that a typed value means: 60 is 00060, unless a cell is written as 60."""
    text = "" if wanted is None else str(wanted).strip()
    for simplify in (str, str.casefold, _as_number):
        if found := [cell for cell in cells if simplify(cell) == simplify(text)]:
            return found
    raise InputError(f"data.where: no row has {text} in '{name}', which holds {_listed(cells)}.")


def _as_number(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell


def _listed(cells: list[str]) -> str:
    shown = ", ".join(_quoted(cell[:40]) for cell in sorted(cells)[:MOST_LISTED])
    more = len(cells) - MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def _as_key(name: str) -> str:
    """A name as it can be typed in braces; names match with underscores for spaces."""
    return re.sub(r"\s+", "_", re.sub(r"\s*[(\[].*[)\]]$", "", name))


def _quoted(cell: str) -> str:
    return cell if re.fullmatch(r"[A-Za-z]\w*|\d+", cell, re.ASCII) else f'"{cell}"'
