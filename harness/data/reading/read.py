"""Files and DataFrames as tables of floats on a time index."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.reading import cells
from harness.data.reading.frames import columns_of, read_parquet
from harness.data.reading.layout import NoTableError, find_table, split_text
from harness.data.reading.merge import join
from harness.data.reading.stages import to_table
from harness.data.reading.table import Table, unknown_column
from harness.data.series import within_period
from harness.data.settings import DataSettings
from harness.errors import InputError, unknown
from harness.plugin.fields import updated

READING = (
    *("time", "date_format", "water_year", "encoding", "decimal"),
    *("sheet", "missing", "repeated", "where"),
)
PathLike = str | os.PathLike[str]
Conventions = Mapping[str, str]
_SUFFIXES = re.compile(r"(\.[a-z]\w{1,6})?(\.gz)?$", re.IGNORECASE)
_COVER_ROWS = 20  # a sheet that is no longer may have a date or two, and be no table


def read_table(path: PathLike | Sequence[PathLike], **options: Any) -> pd.DataFrame:
    """Read a file as a run would.

    Args:
        path: A CSV, text, gzip, Excel or Parquet file, or a list of them to join on time.
        **options: The settings of `data.` that say how to read: time, date_format, water_year,
            encoding, decimal, sheet, missing, repeated and where; and start and end.

    Returns:
        The file's own rows in time order, with float columns. The index is in UTC if the file has
        zones and steps shorter than a day. `attrs["notes"]` lists what was skipped, reshaped or
        read as missing.
    """
    for name in options:
        if name not in (known := (*READING, "start", "end")):
            raise unknown("option", name, known)
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not (names := [os.fspath(one) for one in paths]):
        raise InputError("read_table was given an empty list of files.")
    period = {name: str(options[name]) for name in ("start", "end") if options.get(name)}
    data = updated(DataSettings(), {**options, **period, "path": names})
    table = read_files(data)
    frame = pd.concat(within_period(table, data), axis=1, sort=True).rename_axis("time")
    frame = frame.tz_localize("UTC") if table.utc else frame
    frame.attrs["notes"] = list(table.notes)
    return frame


def read_files(data: DataSettings, fallback: Conventions | None = None) -> Table:
    """Read the files in data.path, and join them on time.

    Args:
        data: The files, and the settings that say how to read them.
        fallback: For new data, the `conventions` of the table that a run was trained on. They
            settle what the new files leave open, and these need not be stacked as it was.
    """
    paths = [Path(os.path.expanduser(path)) for path in data.path]  # noqa: PTH111
    tables = [_read_file(path, data, fallback or {}) for path in paths]
    table = tables[0] if len(tables) == 1 else join(tables, data.repeated)
    return _all_picked(table, data) if fallback is None else table


def from_frame(
    frame: pd.DataFrame, data: DataSettings, fallback: Conventions | None = None
) -> Table:
    """Take a DataFrame or a Series as `read_files` takes a file."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(f"frame must be a pandas DataFrame, not a {type(frame).__name__}.")
    try:
        table = _frame_table("frame", pd.DataFrame(frame), data, fallback or {})
    except InputError as error:
        raise InputError(f"The frame: {error}") from error
    return _all_picked(table, data) if fallback is None else table


def _all_picked(table: Table, data: DataSettings) -> Table:
    for key in map(str, data.where):
        if key not in table.picked_by:
            raise unknown_column(key, [*table.columns, *table.words], "data.where")
    return table


def _read_file(path: Path, data: DataSettings, fallback: Conventions) -> Table:
    name = _SUFFIXES.sub("", path.name, count=1) or path.name
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise _no_file(path)
    try:
        content = cells.read_bytes(path)
        if content.startswith(b"PAR1"):
            return _frame_table(name, read_parquet(content), data, fallback)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook_table(name, content, data, fallback)
        text = cells.decode(content, data.encoding)
        del content
        raw = find_table(split_text(text, data), data)
        del text
        return to_table(name, raw, data, fallback)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _no_file(path: Path) -> InputError:
    if os.path.isdir(path):  # noqa: PTH112
        return InputError(f"{path} is a folder: name a file in it, or sweep over {path / '*.csv'}.")
    beside = [other.name for other in path.parent.glob("*")]
    close = get_close_matches(path.name, beside, n=1, cutoff=0.75)
    hint = f": did you mean {path.with_name(close[0])}?" if close else "."
    return InputError(f"There is no file {path}{hint}")


def _frame_table(
    name: str, frame: pd.DataFrame, data: DataSettings, fallback: Conventions
) -> Table:
    raw, times = columns_of(frame, data.time)
    return to_table(name, raw, data, fallback, times)


def _workbook_table(name: str, content: bytes, data: DataSettings, fallback: Conventions) -> Table:
    """The first sheet that holds a series."""
    tables: dict[str, Table] = {}
    failure: InputError = NoTableError()
    for sheet, rows in cells.sheets(content, data.sheet):
        try:
            if len(rows.rows) and rows.lengths.max() == 1:  # a CSV that was opened unsplit
                rows = split_text("\n".join(rows.rows.values.to_pylist()), data)
            tables[sheet] = to_table(name, find_table(rows, data), data, fallback)
        except NoTableError:
            continue
        except InputError as error:
            if not tables and len(rows.rows) > _COVER_ROWS:
                raise InputError(f"sheet '{sheet}', {error}") from error
            failure = error
    series = [sheet for sheet in tables if len(tables[sheet].parts[0]) > 2] or list(tables)
    if not series:
        raise failure
    first, *others = series
    if not others:
        return tables[first]
    note = f"Read sheet '{first}'; data.sheet chooses another: {', '.join(others)}."
    return replace(tables[first], notes=(note, *tables[first].notes))
