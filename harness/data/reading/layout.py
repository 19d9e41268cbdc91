"""Where the table lies among titles, preambles and comments."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading.cells import DELIMITERS, HEAD, NEEDS_A_MARK, WHITESPACE, Cells, split
from harness.data.reading.dates import COMPACT, DAY_COUNT, MEANT_AS_DATE, SERIAL, is_date
from harness.data.reading.header import COMMENT, Row, Shape, find_header, unique_names
from harness.data.reading.numbers import is_number
from harness.data.reading.raw import RawTable
from harness.data.reading.vocabulary import date_part, named_as
from harness.data.reading.water_years import is_span
from harness.data.settings import DataSettings
from harness.errors import InputError

MAX_HEAD_CHARACTERS = 400_000
FOOTER = 20  # the last lines, in which a missing code may be declared
FEWEST_DATES = 8  # side by side, for a table that runs from left to right
NO_TIME, COUNT, DIGITS, DATE = range(4)  # how surely a cell is a time: 43842, 20200112, 2020-01-12


class NoTableError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "no rows with a date and a value were found. It needs a time column, or one of years, "
            "and a column of numbers; for unusual dates, set data.date_format to a pattern such "
            "as %d/%m/%Y."
        )


@dataclass(frozen=True)
class _TimeColumn:
    """The column by which rows of data are told from other lines."""

    at: int
    date_format: str | None
    headed: bool = False  # its heading says that it holds dates, so a short day count is one too

    def is_in(self, row: Row) -> bool:
        if len(row) <= self.at or re.match(COMMENT, row[0]):
            return False
        cell = row[self.at]
        return bool(_kind(cell, self.date_format) or (self.headed and DAY_COUNT.fullmatch(cell)))

    def form(self, row: Row) -> tuple[str, bool]:
        """The form of a row's time, and whether a number stands beside it."""
        others = row[: self.at] + row[self.at + 1 :]
        return re.sub(r"\w+", "0", row[self.at]), any(map(is_number, others))


def split_text(text: str, data: DataSettings) -> Cells:
    """Split by the delimiter that gives the most rows with a date and a number."""
    start = "\n".join(text[:MAX_HEAD_CHARACTERS].split("\n", HEAD)[:HEAD])
    # CAMELS puts tabs between its values, but spaces within its dates and its header.
    if re.search(r"(?m)^\d{4}( +\d\d?){2,}\t", start) and not re.search(r"(?m)^\D.*\t", start):
        return split(text, WHITESPACE)
    scores = {}
    for delimiter in (each for each in DELIMITERS if each in start):
        try:
            head = _upright(split(start, delimiter)).head()
        except InputError:
            continue  # quotes make sense only with the right delimiter
        time, sample = _time_column(head, data)
        # The sample is scaled back up to all rows with several cells.
        stride = 1 + sum(len(row) > 1 for row in head) // 100
        scores[delimiter] = stride * sum(1 + time.form(row)[1] for row in sample)
    if not any(scores.values()):
        raise NoTableError
    return split(text, next(d for d in scores if scores[d] >= 0.8 * max(scores.values())))


def find_table(cells: Cells, data: DataSettings) -> RawTable:
    """The columns of data among a file's or a sheet's rows, under their names."""
    cells = _upright(cells)
    head = cells.head()
    time, sample = _time_column(head, data)
    if not sample:
        raise NoTableError
    first = _first_row(head, time, sample)
    body = Cells(cells.rows[first:], cells.line[first:])
    columns = body.columns()
    filled = np.logical_or.reduce([np.asarray(pc.not_equal(column, "")) for column in columns])
    keep = filled & ~np.asarray(pc.match_substring_regex(columns[0], f"^{COMMENT}"))
    if not keep.all():
        columns = [column.filter(keep) for column in columns]
    line, lengths = body.line[keep], body.lengths[keep]

    rows = [row for row in head[first : first + 50] if time.is_in(row)]
    header, units = find_header(head[:first], Shape.of(rows, time.at, cells.delimiter))
    if cells.delimiter:
        _check_rows(columns, header, time.at, line, lengths, cells.delimiter)
    headings = [*header, *[""] * len(columns)][: len(columns)]
    names = unique_names(headings)
    named = {
        name: column
        for name, heading, column in zip(names, headings, columns, strict=True)
        if heading or pc.any(pc.not_equal(column, "")).as_py()
    }
    stated = {name: unit.strip("()[] ") for name, unit in zip(names, units, strict=False)}
    footer = [row for row in body.rows[-FOOTER:].to_pylist() if not time.is_in(_trimmed(row))]
    return RawTable(
        named,
        line,
        dict(zip(names, headings, strict=True)),
        {name: unit for name, unit in stated.items() if unit},
        cells.delimiter,
        tuple(f"{cells.delimiter or ','} ".join(row) for row in head[:first] + footer),
    )


def _trimmed(row: Row) -> Row:
    return [cell.strip() for cell in row]


def _upright(cells: Cells) -> Cells:
    """Turn a table that has its dates along a row, and a row for each series."""
    for at, row in enumerate(cells.rows[:FOOTER].to_pylist()):
        last = list(filter(None, _trimmed(row)))[-FEWEST_DATES:]
        if len(set(last)) == FEWEST_DATES and all(map(is_date, last)):
            start = next(column for column, cell in enumerate(row) if is_date(cell.strip()))
            series = [each for each in cells.rows[at + 1 :].to_pylist() if any(each[start:])]
            if any(is_date(each[-1].strip()) for each in series[:1]):
                break
            turned = [["time", *("".join(each[: min(start, 1)]) for each in series)]]
            turned += [
                [row[column], *("".join(each[column : column + 1]) for each in series)]
                for column in range(start, len(row))
            ]
            line = np.full(len(turned), cells.line[at])
            return replace(cells, rows=pa.array(turned, cells.rows.type), line=line)
    return cells


def _kind(cell: str, date_format: str | None) -> int:
    if is_date(cell, date_format):
        return DATE
    if COMPACT.fullmatch(cell.removesuffix(".0")) or is_span(cell):
        return DIGITS
    return COUNT if SERIAL.fullmatch(cell) else NO_TIME


def _time_column(head: list[Row], data: DataSettings) -> tuple[_TimeColumn, list[Row]]:
    """The likeliest time column, and some hundred rows that have a time in it."""
    rows = [row for row in head if len(row) > 1 and any(row) and not re.match(COMMENT, row[0])]
    sample = rows[:: 1 + len(rows) // 100]
    counts = Counter(
        (kind, at)
        for row in sample
        for at, cell in enumerate(row[:100])
        if (kind := _kind(cell, data.date_format))
    )
    common = [key for key, count in counts.items() if 2 * count >= max(counts.values())]
    kind, at = min(common, key=lambda key: (-key[0], key[1]), default=(NO_TIME, 0))
    time = _TimeColumn(at, data.date_format)
    if kind < DATE or 2 * counts[kind, at] < len(sample):
        time = _headed_counts(rows, data) or time
    return time, [row for row in sample if time.is_in(row)]


def _headed_counts(rows: list[Row], data: DataSettings) -> _TimeColumn | None:
    """A column of plain numbers that is headed as the date, or as the year."""
    for number, row in enumerate(rows[:100]):
        for at, cell in enumerate(row[:20]):
            years = cell[:1] in "#Yy" and date_part(cell) == "year"  # of two digits
            if years or (cell[:1].isalpha() and (cell in data.time or named_as("date", cell))):
                below = ["".join(each[at : at + 1]) for each in rows[number + 1 : number + 6]]
                counts = [float(each) for each in below if DAY_COUNT.fullmatch(each)]
                if 2 * len(counts) > len(below) and (years or min(counts) > 31):
                    return _TimeColumn(at, data.date_format, headed=True)
    return None


def _first_row(head: list[Row], time: _TimeColumn, sample: list[Row]) -> int:
    """The first row of data. Dates in a preamble look unlike the usual row."""
    usual = Counter(map(time.form, sample)).most_common(1)[0][0]
    start = None
    for number, row in enumerate(head):
        mistyped = re.match(MEANT_AS_DATE, "".join(row[time.at : time.at + 1]))
        if time.is_in(row):
            start = number if start is None else start
            if time.form(row) == usual or number - start > 20:
                break
        elif mistyped and time.form(row) == usual:
            start = number if start is None else start  # it is named in a later message
        elif any(row) and not re.match(COMMENT, row[0]):
            start = None
    assert start is not None  # the usual form is some row's
    return start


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
        # Under a column per day, a short month's row may end early. It is checked once it is dated.
        spare = 3 if header and header[-1].endswith("31") else 0
        slipped |= (lengths < width - spare) & (lengths > time_at + 1)
    if slipped.any() and (slipped := slipped & matching(columns[time_at], r"^\d")).any():
        row = slipped.argmax()
        mend = {
            ",": "Put numbers with commas in quotes, or separate the columns with semicolons.",
            WHITESPACE: NEEDS_A_MARK,
        }.get(delimiter, "Give every column a name, and every row the same columns.")
        raise InputError(f"line {line[row]} has {lengths[row]} cells, not {width}. {mend}")
    for column in columns:
        if (swallowed := matching(column, r"\n[^\n]*\d[-/.]\d+[-/.]\d+[^\n]*[,;\t]")).any():
            raise InputError(
                f'line {line[swallowed.argmax()]} opens a quote (") and never ends it.'
            )
