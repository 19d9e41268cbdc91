"""Tables that hold several stations or variables, one below the other."""

import re
from collections.abc import Mapping
from dataclasses import replace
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
        headers |= np.equal(cells, raw.headings[name] or None)[which]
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
    repeats = not frame.index.is_unique
    named = [name for name in columns if named_as("key", name)]
    if not repeats and not named:
        return {}
    time = pd.factorize(frame.index)[0]
    depth = int(np.bincount(time).max())  # the most rows of one time
    measured = [name for name in frame if name not in named and not named_as("label", name)]
    keys: dict[str, Key] = {}
    group = np.zeros(len(frame), np.int64)

    def clashes(group: NDArray[np.int64]) -> int:
        return len(frame) - len(pd.unique(_paired(time, group)))

    for name in named:
        cells, which = key = distinct(columns[name])
        n_values = len({cell.casefold() for cell in cells} - {""})
        in_blocks = np.count_nonzero(np.diff(which)) < 2 * len(cells)
        splits = clashes(finer := _paired(group, which)) < clashes(group)
        alone = (name not in frame or in_blocks) and not _WEAK_KEYS.fullmatch(words(name))
        few = 1 < n_values <= len(frame) // 2 and (name not in frame or measured)
        if not few or finer.max() == group.max():
            continue
        mixes = any(len(np.unique(which[frame[each].notna()])) > 1 for each in measured or frame)
        if mixes and (alone or (splits and n_values <= 4 * depth)):
            keys[name], group = key, finer

    # Any other column must settle nearly all clashes, and there must be more than a few of them.
    if (left := clashes(group)) > max(2, len(frame) // 50) and _disagree(frame, time, group):
        values = measured if len(measured) == 1 else list(filter(quantity, measured))
        others = {n: distinct(columns[n]) for n in columns if n not in values and n not in keys}
        others = {name: key for name, key in others.items() if len(key[0]) <= 2 * depth}
        found = dict(keys)
        while others and 10 * clashes(group) > left:
            name = min(others, key=lambda name: clashes(_paired(group, others[name][1])))
            finer = _paired(group, (key := others.pop(name))[1])
            if clashes(finer) < clashes(group):
                found[name], group = key, finer
        keys = found if 10 * clashes(group) <= left else keys
    return {name: cells for name, (cells, _) in keys.items()}


def refusal(keys: Mapping[str, list[str]]) -> InputError:
    """The error for a table that holds several series, with the setting that picks the first."""
    told = " and ".join(f"'{name}' ({_listed(cells)})" for name, cells in keys.items())
    example = ",".join(f"{_as_key(name)}:{_quoted(cells[0])}" for name, cells in keys.items())
    return InputError(
        f"its rows hold several series, which are told apart by {told}. Pick one with data.where, "
        f"as in 'data.where={{{example}}}'."
    )


def _disagree(frame: pd.DataFrame, time: NDArray[np.intp], group: NDArray[np.int64]) -> bool:
    rows = frame.groupby(_paired(time, group))
    return bool((rows.min() < rows.max()).any(axis=None))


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
