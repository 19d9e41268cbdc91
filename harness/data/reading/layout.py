"""Where the table lies among titles, preambles and comments, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading.cells import DELIMITERS, HEAD, WHITESPACE, Cells, split
from harness.data.reading.dates import CLOCK, COMPACT, MEANT_AS_DATE, SERIAL, is_date
from harness.data.reading.numbers import UNIT, is_number
from harness.data.reading.time_columns import TIME_NAME
from harness.errors import InputError

MAX_HEAD_CHARACTERS = 400_000
# What stands between a header and its rows: units, rules, USGS' "15s" and loggers' "Avg".
_UNIT = re.compile(rf"{UNIT}|[cfk]|[(\[].*[)\]]|\S{{1,5}}/\S{{1,6}}", re.IGNORECASE)
_FILLER = re.compile(r"[-=_:+\s]+|\d+[sdn]|avg|smp|tot|rn", re.IGNORECASE)
_COMMENT = r"(#|//|%|!)(\s|.*[^A-Z/0!?#])"  # but not #N/A or #DIV/0!
Row = list[str]


@dataclass(frozen=True)
class Columns:
    """Named columns of text, or of numbers where the source had types."""

    cells: dict[str, pa.Array]
    line: NDArray[np.int64]
    units: dict[str, str] = field(default_factory=dict)
    delimiter: str = ""


class NoTableError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "no rows with a date and a value were found. It needs a time column and a column of "
            "numbers; for unusual dates, set data.date_format to a pattern such as %d/%m/%Y."
        )


def split_text(text: str, date_format: str | None) -> Cells:
    """Split by the delimiter that gives the most rows with a date and a number."""
    start = "\n".join(text[:MAX_HEAD_CHARACTERS].split("\n", HEAD)[:HEAD])
    # CAMELS puts tabs between its values, but spaces within its dates and its header.
    mixed = re.search(r"(?m)^\d{4}( +\d\d?){2,}\t", start) and not re.search(r"(?m)^\D.*\t", start)
    scores = {}
    for delimiter in [WHITESPACE] if mixed else DELIMITERS:
        try:
            head = split(start, delimiter).head() if delimiter in start or mixed else []
        except InputError:
            continue  # quotes make sense only with the right delimiter
        shapes = _shapes(head, date_format)[1]
        # The shapes are of a sample, so they are scaled back up to all rows with several cells.
        stride = 1 + sum(len(row) > 1 for row in head) // 100
        scores[delimiter] = stride * sum(1 + has_number for _, has_number in shapes)
    if not any(scores.values()):
        raise NoTableError
    return split(text, next(d for d in scores if scores[d] >= 0.8 * max(scores.values())))


def find_columns(cells: Cells, date_format: str | None) -> Columns:
    head = cells.head()
    first, time_at = _first_row(head, date_format)
    body = Cells(cells.rows[first:], cells.line[first:])
    columns = body.columns()
    filled = np.logical_or.reduce([np.asarray(pc.not_equal(column, "")) for column in columns])
    keep = filled & ~np.asarray(pc.match_substring_regex(columns[0], f"^{_COMMENT}"))
    if not keep.all():
        columns = [column.filter(keep) for column in columns]
    line, lengths = body.line[keep], body.lengths[keep]

    rows = [row for row in head[first : first + 50] if _is_timed(row, time_at, date_format)]
    header, units = _header(head[:first], rows, time_at, cells.delimiter)
    if cells.delimiter:
        _check_rows(columns, header, time_at, line, lengths, cells.delimiter)
    names = unique_names([*header, *[""] * len(columns)][: len(columns)])
    named = {
        name: column
        for at, (name, column) in enumerate(zip(names, columns, strict=True))
        if any(header[at : at + 1]) or pc.any(pc.not_equal(column, "")).as_py()
    }
    stated = {name: unit.strip("()[] ") for name, unit in zip(names, units, strict=False)}
    return Columns(named, line, {n: unit for n, unit in stated.items() if unit}, cells.delimiter)


def unique_names(header: list[str]) -> list[str]:
    """Tidy names. A column with none is named by its position, and a repeated one gets it added."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        spaced = " ".join(unicodedata.normalize("NFC", cell).split())
        name = "".join(filter(str.isprintable, spaced)) or str(position)
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def _kind(cell: str, date_format: str | None) -> int:
    """How surely a cell is a time: 3 for a date, 2 for 2020 or 20200131, 1 for a count of days."""
    if is_date(cell, date_format):
        return 3
    return 2 if COMPACT.fullmatch(cell.removesuffix(".0")) else int(bool(SERIAL.fullmatch(cell)))


def _is_timed(row: Row, at: int, date_format: str | None) -> bool:
    return len(row) > at and _kind(row[at], date_format) > 0 and not re.match(_COMMENT, row[0])


def _shapes(head: list[Row], date_format: str | None) -> tuple[int, list[tuple[str, bool]]]:
    """The likeliest time column, and the shapes of some hundred rows that have a time in it."""
    rows = [row for row in head if len(row) > 1 and any(row) and not re.match(_COMMENT, row[0])]
    rows = rows[:: 1 + len(rows) // 100]
    counts = Counter(
        (kind, at)
        for row in rows
        for at, cell in enumerate(row[:100])
        if (kind := _kind(cell, date_format))
    )
    common = [key for key, count in counts.items() if 2 * count >= max(counts.values())]
    _, at = min(common, key=lambda key: (-key[0], key[1]), default=(0, 0))
    return at, [_shape(row, at) for row in rows if _is_timed(row, at, date_format)]


def _first_row(head: list[Row], date_format: str | None) -> tuple[int, int]:
    """The first row of data, and its time column. Dates in a preamble look unlike the usual row."""
    at, shapes = _shapes(head, date_format)
    if not shapes:
        raise NoTableError
    usual = Counter(shapes).most_common(1)[0][0]
    start = None
    for number, row in enumerate(head):
        if _is_timed(row, at, date_format):
            start = number if start is None else start
            if _shape(row, at) == usual or number - start > 20:
                break
        elif re.match(MEANT_AS_DATE, "".join(row[at : at + 1])) and _shape(row, at) == usual:
            start = number if start is None else start  # a mistyped date, to be named later
        elif any(row) and not re.match(_COMMENT, row[0]):
            start = None
    assert start is not None  # the usual shape is some row's
    return start, at


def _shape(row: Row, at: int) -> tuple[str, bool]:
    """The form of a row's time, and whether a number stands beside it."""
    return re.sub(r"\w+", "0", row[at]), any(map(is_number, row[:at] + row[at + 1 :]))


def _header(above: list[Row], rows: list[Row], time_at: int, delimiter: str) -> tuple[Row, Row]:
    """Names and units, from the nearest rows above the data that span its columns."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    valued = {at for row in rows for at, cell in enumerate(row) if is_number(cell)} - {time_at}
    valued = valued or set(range(width)) - {time_at}
    header: Row = []
    units: Row = []
    upwards = [row for row in reversed(above) if any(row)]
    for row, over in zip(upwards, [*upwards[1:], []], strict=False):
        comment = row[0] == "#" or bool(re.match(_COMMENT, row[0]))
        if comment:
            row = [row[0].lstrip("#/%! "), *row[1:]]
        row = _aligned(row, rows[0], time_at, delimiter)
        cells = [row[at] for at in valued if at < len(row) and row[at]]
        spans = 2 * len(cells) >= len(valued) and not row[0].endswith(":")
        if cells and all(map(_FILLER.fullmatch, cells)):
            continue
        known_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
        if known_units or (not comment and _explains(row, over, time_at)):
            # With nothing above them, units are all the names there are.
            header, units = (row if spans else header), row
        elif comment or (delimiter == WHITESPACE and len(row) != width and not header):
            if spans and len(row) == width and (units or not header):
                header = row  # unless a plain header stands above the comments
            elif not comment and len(row) > 1 and TIME_NAME.search(row[0]):
                raise InputError(
                    f"the header has {len(row)} words, but the rows have {width} values. Take the "
                    "spaces out of the column names, or separate the columns with tabs."
                )
        elif spans and header and _names_time(header) and not _names_time(row):
            break  # "date, mm" under a preamble's "Station, Fulda"
        elif spans and not header and all(map(is_number, cells)):
            header = row  # station numbers, unless they are values that lack their date
        elif spans:
            return (header if header and not units and len(row) != width else row), units
        elif header or len(list(filter(None, row))) > 1 or row[0].endswith(":"):
            break
    return header, ([] if units is header else units)


def _explains(row: Row, over: Row, time_at: int) -> bool:
    """Whether a row with no name for the time stands under a full header: units in words."""
    full = len(over) == len(row) > time_at and all(over) and len(set(over)) == len(over)
    if not full or row[time_at] or any(map(is_date, over)) or any(map(is_number, row)):
        return False
    return bool(TIME_NAME.search(over[time_at]))


def _names_time(row: Row) -> bool:
    return any(map(TIME_NAME.search, row))


def _aligned(row: Row, data: Row, time_at: int, delimiter: str) -> Row:
    """A header row with its cells over the right columns."""
    if delimiter == WHITESPACE:
        row = row[row[0] == "" :]
        if row and row[0][:1] not in "([" and not _UNIT.fullmatch(row[0]):  # Q (m3/s) is one name
            row = re.split(r" (?![(\[])(?![^(\[]*[)\]])", " ".join(row))
        clock = data[time_at + 1 : time_at + 2]
        if len(row) == len(data) - 1 and clock and CLOCK.fullmatch(clock[0]):
            return [*row[: time_at + 1], "", *row[time_at + 1 :]]
    # R leaves out the header's first cell when it writes row names.
    if 1 < len(row) == len(data) - 1 and data[-1]:
        named_at = [at for at, name in enumerate(row) if TIME_NAME.search(name)]
        if named_at[:1] == [time_at - 1] or (delimiter != "," and time_at == 0 and not named_at):
            return ["", *row]
    return row or [""]


def _check_rows(
    columns: list[pa.StringArray],
    header: Row,
    time_at: int,
    line: NDArray[np.int64],
    lengths: NDArray[np.int32],
    delimiter: str,
) -> None:
    """Refuse rows whose cells may have slipped into the wrong column."""

    def matching(column: pa.StringArray, pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(column, pattern))

    width = len(header) or int(np.bincount(lengths).argmax())
    slipped = np.zeros(len(line), bool)
    for column in columns[width:]:
        slipped |= matching(column, r"^-?\d+(\.\d*)?$")
    if delimiter == WHITESPACE:
        slipped |= (lengths < width) & (lengths > time_at + 1)
    if slipped.any() and (slipped := slipped & matching(columns[time_at], r"^\d")).any():
        row = slipped.argmax()
        mend = {
            ",": "Put numbers with commas in quotes, or separate the columns with semicolons.",
            WHITESPACE: "With spaces between columns, a missing value needs a mark such as NA.",
        }.get(delimiter, "Give every column a name, and every row the same columns.")
        raise InputError(f"line {line[row]} has {lengths[row]} cells, not {width}. {mend}")
    for column in columns:
        if (swallowed := matching(column, r"\n[^\n]*\d[-/.]\d+[-/.]\d+[^\n]*[,;\t]")).any():
            raise InputError(
                f'line {line[swallowed.argmax()]} opens a quote (") and never ends it.'
            )
