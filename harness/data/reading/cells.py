"""Text files and workbooks as rows of text cells."""

import csv
import datetime
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading.table import match
from harness.errors import InputError, unknown

MAX_BYTES = 500_000_000  # unpacked
MAX_CELLS = 50_000_000
HEAD = 2000  # the rows in which the table must start
WHITESPACE = " "
DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)  # on a tie, the earlier one is the likelier
NEEDS_A_MARK = "With spaces between columns, a missing value needs a mark such as NA."
_ROWS = pa.list_(pa.string())


@dataclass(frozen=True)
class Cells:
    rows: pa.ListArray  # of unequal lengths
    line: NDArray[np.int64]  # where each row starts in the file, from 1
    delimiter: str = ""  # none in a workbook

    def head(self) -> list[list[str]]:
        return [[cell.strip() for cell in row] for row in self.rows[:HEAD].to_pylist()]

    @property
    def lengths(self) -> NDArray[np.int32]:
        return np.diff(self.rows.offsets.to_numpy())

    def columns(self) -> list[pa.StringArray]:
        """Trimmed; a short row's missing cells are empty."""
        starts, lengths = self.rows.offsets.to_numpy()[:-1], self.lengths
        check_cells(len(lengths) * int(lengths.max()))
        taken = (
            self.rows.values.take(pa.array(starts + column, mask=lengths <= column))
            for column in range(lengths.max())
        )
        return [pc.utf8_trim_whitespace(column).fill_null("") for column in taken]


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"{count:,} cells are past the limit of {MAX_CELLS:,}. Keep only the rows and columns "
            "that you need, and remove stray cells far from the table."
        )


def read_bytes(path: Path) -> bytes:
    try:
        _check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            if file.peek(2)[:2] != b"\x1f\x8b":
                return file.read(MAX_BYTES)
            with gzip.open(file) as packed:
                size = 0  # measured before it is kept: a small archive can unpack to gigabytes
                while chunk := packed.read(1 << 22):
                    _check_bytes(size := size + len(chunk))
                packed.seek(0)
                return packed.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', 0) or error}.") from error


def decode(content: bytes, encoding: str) -> str:
    try:
        text = content.decode(encoding, errors="replace")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"data.encoding={encoding} is unknown: try cp1252 or cp949.") from error
    if text.count("\0", 0, 1000) > 10:
        raise InputError(
            f"this is not {encoding} text. If it is Excel's 'Unicode Text', set "
            "data.encoding=utf-16; otherwise save it as CSV, xlsx or Parquet."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\0\x1a")


def split(text: str, delimiter: str) -> Cells:
    check_cells(text.count("\n") + (delimiter != WHITESPACE) * text.count(delimiter))
    lines = pc.split_pattern(pa.array([text]), "\n").flatten()
    if delimiter == WHITESPACE:
        lines = pc.utf8_trim_whitespace(pc.replace_substring_regex(lines, r"[ \t]+", " "))
    if '"' in text:
        return _unquote(lines, delimiter)
    return Cells(pc.split_pattern(lines, delimiter), np.arange(1, len(lines) + 1), delimiter)


def _unquote(lines: pa.StringArray, delimiter: str) -> Cells:
    def texts() -> Iterator[str]:
        for start in range(0, len(lines), 50_000):
            for line in lines[start : start + 50_000].to_pylist():
                # A lone quote in a comment opens no cell.
                yield (line.replace('"', "") if line.startswith("#") else line) + "\n"

    reader = csv.reader(texts(), delimiter=delimiter, skipinitialspace=True)
    chunks, ends = [pa.array([], _ROWS)], [np.zeros(1, np.int64)]
    try:
        while batch := [(row, reader.line_num) for row in islice(reader, 50_000)]:
            chunks.append(pa.array([row for row, _ in batch], _ROWS))
            ends.append(np.array([end for _, end in batch]))
    except csv.Error as error:
        raise InputError(f'a quote (") before line {reader.line_num} is never closed.') from error
    return Cells(pa.concat_arrays(chunks), np.concatenate(ends)[:-1] + 1, delimiter)


def sheets(content: bytes, wanted: str | None) -> Iterator[tuple[str, Cells]]:
    """A workbook's sheets, visible ones first, or only the wanted one."""
    import python_calamine as calamine

    try:
        _check_archive(content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = calamine.SheetVisibleEnum.Visible
        ordered = sorted(book.sheets_metadata, key=lambda sheet: sheet.visible != visible)
        names = [sheet.name for sheet in ordered if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        if wanted is not None:
            if (found := match(wanted, names)) is None:
                raise unknown("data.sheet", wanted, names)
            names = [found]
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            yield name, _as_cells(sheet.to_python(skip_empty_area=False))
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"this is no readable workbook ({error}). Unpack it if it is a zip archive; otherwise "
            "save it again as xlsx or CSV, without a password."
        ) from error


def _as_cells(rows: Iterable[list[Any]]) -> Cells:
    texts = pa.array(([as_text(cell) for cell in row] for row in rows), _ROWS)
    return Cells(texts, np.arange(1, len(texts) + 1))


def as_text(cell: Any) -> str:
    if isinstance(cell, float):
        # The exponent says that the point in 1.234 is a decimal one, whatever text cells use.
        text = str(cell)
        return text[:-2] if text.endswith(".0") else text if "e" in text else text + "e0"
    if isinstance(cell, datetime.timedelta):  # how a time of 24:00 is stored
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def _check_archive(content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can take all memory."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/sheet"):
                with archive.open(name) as sheet:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    check_cells(width * int(corner[2]))


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it holds more than the limit of {MAX_BYTES // 10**6} MB. Keep only the rows and "
            "columns that you need, or save it as Parquet."
        )
