"""DataFrames and Parquet files, whose columns already have names and types."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.cells import as_text, check_cells
from harness.data.reading.dates import Times, from_index
from harness.data.reading.header import unique_names
from harness.data.reading.raw import RawTable
from harness.errors import InputError


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        check_cells(file.metadata.num_rows * file.metadata.num_columns)
        return file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Write it again.") from error


def columns_of(frame: pd.DataFrame, time: tuple[str, ...]) -> tuple[RawTable, Times | None]:
    """A frame's columns, and its times if its index holds them and `time` names no other column."""
    if frame.empty:
        raise InputError("it has no rows, or no columns.")
    index = frame.index
    counter = pd.api.types.is_integer_dtype(index) and index.name is None
    levels = [] if counter else [index.get_level_values(i) for i in range(index.nlevels)]
    labelled = [(level.name or "index", pd.Series(level)) for level in levels] + list(frame.items())
    headings = [
        " ".join(map(str, label if isinstance(label, tuple) else [label])) for label, _ in labelled
    ]
    names = unique_names(headings)
    series = dict(zip(names, (column for _, column in labelled), strict=True))
    for name, column in series.items():
        if isinstance(column.dtype, pd.PeriodDtype):
            series[name] = column.dt.to_timestamp()
    # An index of times needs no search, and outlives a data.time that named a file's column.
    overruled = bool(time) and set(time) <= set(names[1:])
    indexed = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not overruled
    times = from_index(pd.DatetimeIndex(series.pop(names[0]))) if indexed else None
    cells = {name: _as_arrow(column) for name, column in series.items()}
    rows = np.arange(1, len(frame) + 1)
    return RawTable(cells, rows, dict(zip(names, headings, strict=True))), times


def _as_arrow(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    if pd.api.types.is_datetime64_any_dtype(column):
        return _as_iso(from_index(pd.DatetimeIndex(column))).fill_null("")
    cells = [
        "" if absent else as_text(cell) for cell, absent in zip(column, column.isna(), strict=True)
    ]
    return pc.utf8_trim_whitespace(pa.array(cells, pa.string()))


def _as_iso(times: Times) -> pa.StringArray:
    text = pa.array(times.local).cast(pa.string())
    if times.offsets is None:
        return text
    minutes, which = np.unique(times.offsets // 60, return_inverse=True)
    zones = [
        f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes
    ]
    return pc.binary_join_element_wise(text, pa.array(zones).take(which), "")
