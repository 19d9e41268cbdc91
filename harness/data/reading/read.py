"""Files and DataFrames as tables of floats on a time index."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading import cells as files
from harness.data.reading.dates import Times, from_index
from harness.data.reading.layout import (
    Columns,
    NoTableError,
    find_columns,
    split_text,
    unique_names,
)
from harness.data.reading.merge import join, one_row_per_time
from harness.data.reading.numbers import Numbers, to_numbers
from harness.data.reading.table import Table
from harness.data.reading.time_columns import find_times
from harness.data.series import within_period
from harness.data.settings import DataSettings
from harness.errors import InputError, unknown
from harness.plugin.fields import updated

READING = ("time", "date_format", "encoding", "decimal", "sheet", "missing", "repeated", "where")
PathLike = str | os.PathLike[str]
_SUFFIXES = re.compile(r"(\.[a-z]\w{1,6})?(\.gz)?$", re.IGNORECASE)


def read_table(path: PathLike | Sequence[PathLike], **options: Any) -> pd.DataFrame:
    """Read a CSV, text, gzip, Excel or Parquet file, or a list of them joined on time.

    Returns the file's own rows in time order, with float columns. The index is in UTC if the file
    has zones. The options are those of `data.`: time, date_format, encoding, decimal, sheet,
    missing, repeated, start and end. `attrs["notes"]` lists what was skipped or read as missing.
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


def read_files(data: DataSettings, fallback: Mapping[str, str] | None = None) -> Table:
    tables = [_read_file(Path(os.path.expanduser(path)), data) for path in data.path]  # noqa: PTH111
    return tables[0] if len(tables) == 1 else join(tables, data.repeated)


def from_frame(
    frame: pd.DataFrame, data: DataSettings, fallback: Mapping[str, str] | None = None
) -> Table:
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(f"frame must be a pandas DataFrame, not a {type(frame).__name__}.")
    try:
        return _typed_table("frame", pd.DataFrame(frame), data)
    except InputError as error:
        raise InputError(f"The frame: {error}") from error


def _read_file(path: Path, data: DataSettings) -> Table:
    name = _SUFFIXES.sub("", path.name, count=1) or path.name
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise _no_file(path)
    try:
        content = files.read_bytes(path)
        if content.startswith(b"PAR1"):
            return _typed_table(name, _parquet(content), data)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook_table(name, content, data)
        text = files.decode(content, data.encoding)
        del content
        columns = find_columns(split_text(text, data.date_format), data.date_format)
        del text
        return _table(name, columns, data)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _no_file(path: Path) -> InputError:
    if os.path.isdir(path):  # noqa: PTH112
        return InputError(f"{path} is a folder: name a file in it, or sweep over {path / '*.csv'}.")
    beside = [other.name for other in path.parent.glob("*")]
    close = get_close_matches(path.name, beside, n=1, cutoff=0.75)
    hint = f": did you mean {path.with_name(close[0])}?" if close else "."
    return InputError(f"There is no file {path}{hint}")


def _parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        files.check_cells(file.metadata.num_rows * file.metadata.num_columns)
        return file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Write it again.") from error


def _workbook_table(name: str, content: bytes, data: DataSettings) -> Table:
    tables: dict[str, Table] = {}
    failure: InputError = NoTableError()
    for sheet, cells in files.sheets(content, data.sheet):
        try:
            if len(cells.rows) and cells.lengths.max() == 1:  # a CSV that was opened unsplit
                cells = split_text("\n".join(cells.rows.values.to_pylist()), data.date_format)
            tables[sheet] = _table(name, find_columns(cells, data.date_format), data)
        except NoTableError:
            continue
        except InputError as error:
            # A cover sheet may have a date or two; a fault in a longer sheet must not be passed by.
            if not tables and len(cells.rows) > 20:
                raise InputError(f"sheet '{sheet}', {error}") from error
            failure = error
    series = [sheet for sheet in tables if len(tables[sheet].parts[0]) > 2] or list(tables)
    if not series:
        raise failure
    first, *others = series
    notes = [f"Read sheet '{first}'; data.sheet chooses another: {', '.join(others)}."] * bool(
        others
    )
    return replace(tables[first], notes=(*notes, *tables[first].notes))


def _typed_table(name: str, frame: pd.DataFrame, data: DataSettings) -> Table:
    if frame.empty:
        raise InputError("it has no rows, or no columns.")
    index = frame.index
    counter = pd.api.types.is_integer_dtype(index) and index.name is None
    levels = [] if counter else [index.get_level_values(i) for i in range(index.nlevels)]
    labelled = [(level.name or "index", pd.Series(level)) for level in levels] + list(frame.items())
    names = unique_names(
        [
            " ".join(map(str, label if isinstance(label, tuple) else [label]))
            for label, _ in labelled
        ]
    )
    series = dict(zip(names, (column for _, column in labelled), strict=True))
    for key, column in series.items():
        if isinstance(column.dtype, pd.PeriodDtype):
            series[key] = column.dt.to_timestamp()
    # An index of times needs no search, and outlives a data.time that named a file's column.
    overruled = bool(data.time) and set(data.time) <= set(names[1:])
    indexed = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not overruled
    times = from_index(pd.DatetimeIndex(series.pop(names[0]))) if indexed else None
    columns = {key: _as_arrow(column) for key, column in series.items()}
    return _table(name, Columns(columns, np.arange(1, len(frame) + 1)), data, times)


def _as_arrow(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    if pd.api.types.is_datetime64_any_dtype(column):
        times = from_index(pd.DatetimeIndex(column))
        daily = not times.utc and (column.dropna() == column.dropna().dt.normalize()).all()
        text = pa.array(times.values.astype("M8[D]") if daily else times.values).cast(pa.string())
        return pc.replace_substring_regex(text, "$", "Z" * times.utc).fill_null("")
    cells = [
        "" if absent else files.as_text(cell)
        for cell, absent in zip(column, column.isna(), strict=True)
    ]
    return pc.utf8_trim_whitespace(pa.array(cells, pa.string()))


def _table(name: str, columns: Columns, data: DataSettings, times: Times | None = None) -> Table:
    def place(row: int) -> str:
        return f"{'line' if columns.delimiter else 'row'} {columns.line[row]}"

    used: list[str] = []
    if times is None:
        times, used = find_times(columns.cells, data.time, data.date_format, place)
    undated = np.flatnonzero(np.isnat(times.values))
    notes = []
    if len(undated):
        rows = f"{len(undated):,} of {len(times.values):,} rows have no date"
        cells = " ".join(str(column[undated[0]]) for column in columns.cells.values())[:60].strip()
        first = f"the first is {place(undated[0])}: '{cells}'"
        if len(undated) > max(20, len(times.values) / 10) or len(undated) == len(times.values):
            raise InputError(f"{rows}; {first}. Check data.time and data.date_format.")
        notes.append(f"{rows} and were skipped; {first}.")
    order = np.argsort(times.values, kind="stable")[: len(times.values) - len(undated)]
    numbers = to_numbers(
        {key: column.take(order) for key, column in columns.cells.items() if key not in used},
        data.missing,
        data.decimal,
        columns.delimiter == ";",
        lambda row: place(order[row]),
    )
    values = {key: column.values for key, column in numbers.items() if not column.is_text}
    if not values:
        raise InputError(
            f"there is no column of numbers beside the time: {', '.join(columns.cells)}."
        )
    index = pd.DatetimeIndex(times.values[order])
    frame = one_row_per_time(pd.DataFrame(values, index), data.repeated)
    if merged := len(index) - len(frame):
        notes.append(f"Merged {merged:,} rows into others of the same time.")
    if any("\ufffd" in key for key in columns.cells):
        notes.append("Some column names could not be decoded: set data.encoding, such as cp1252.")
    words = tuple(key for key in numbers if key not in values)
    notes += [_missing_note(key, numbers[key]) for key in values if numbers[key].missing]
    notes += [
        f"Read numbers in brackets as negative in '{k}'." for k in values if numbers[k].bracketed
    ]
    return Table(name, (frame,), times.utc, columns.units, words, tuple(notes))


def _missing_note(name: str, numbers: Numbers) -> str:
    common = numbers.missing.most_common(5)
    rest = numbers.missing.total() - sum(count for _, count in common)
    listed = [f"{cell} ({count:,})" for cell, count in common] + [f"{rest:,} more"] * bool(rest)
    return f"Read as missing in '{name}': {', '.join(listed)}."
