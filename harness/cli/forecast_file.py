"""The file that `predict` writes. It replaces only an earlier forecast."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from harness.errors import InputError
from harness.runs.files import replacing
from harness.runs.saved import STUDY_COLUMNS

RUN_COLUMNS = ["time", "predicted"]
MOST_SHEET_ROWS = 1_048_575  # Excel's limit, less the header

_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".gz": ",", ".tsv": "\t"}
_SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet")


def check_destination(path: Path) -> None:
    """Raise an `InputError` unless forecasts can be written to `path` with nothing lost."""
    is_taken = path.exists() and not (path.is_file() and _is_replaceable(path))
    if is_taken:
        raise InputError(
            f"to={path} exists and is no forecast, so it is left as it is. Name another file."
        )
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"to={path.name}: forecasts cannot be written as {path.suffix}. Name a .csv, .csv.gz, "
            ".tsv, .xlsx or .parquet file."
        )


def write_forecasts(table: pd.DataFrame, path: Path) -> None:
    """Write the table in the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx" and len(table) > MOST_SHEET_ROWS:
        raise InputError(
            f"{len(table):,} forecasts are more than a sheet holds. Name a .csv file, or set "
            "data.start."
        )
    writers: dict[str, Callable[..., object]] = {
        ".xlsx": partial(table.to_excel, sheet_name="forecasts", engine="openpyxl"),
        ".parquet": table.to_parquet,
    }
    write = writers.get(suffix) or partial(table.to_csv, sep=_SEPARATORS[suffix])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            write(draft, index=False)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name another with to=."
        ) from error


def _is_replaceable(path: Path) -> bool:
    """Whether a file is empty, or holds a forecast's columns and nothing beside them."""
    if not path.stat().st_size:
        return True
    suffix = path.suffix.lower()
    try:
        if suffix == ".xlsx":
            (table,) = pd.read_excel(path, sheet_name=None, engine="calamine").values()
        elif suffix == ".parquet":
            table = pd.read_parquet(path)
        else:
            table = pd.read_csv(path, sep=_SEPARATORS[suffix], nrows=0)
    except Exception:  # each reader has its own errors, and what cannot be read is no forecast
        return False
    return list(table.columns) in (RUN_COLUMNS, STUDY_COLUMNS)
