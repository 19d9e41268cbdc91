"""Which of the rows above the data names its columns, and which gives their units."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from harness.data.reading.cells import WHITESPACE
from harness.data.reading.dates import CLOCK, is_date
from harness.data.reading.numbers import UNIT, is_number
from harness.data.reading.vocabulary import date_part, named_as, quantity
from harness.errors import InputError

Row = list[str]
COMMENT = r"(#|//|%|!)(\s|.*[^A-Z/0!?#])"  # but not #N/A or #DIV/0!
NEAR = 3  # lines above the data, within which a comment may be the header
_UNIT = re.compile(rf"{UNIT}|[cfkv]|deg\w*|sec|volts?|[(\[].*[)\]]|\S{{1,5}}/\S{{1,6}}", re.I)
# Rules, USGS' column widths such as 15s, and what a logger did to each value.
_FILLER = re.compile(r"[-=_:+\s]+|\d+[sdn]|avg|smp|tot|rn", re.IGNORECASE)
_STATISTIC = re.compile(r"mean|min|max|total|point|qual", re.IGNORECASE)
_ZRXP_LAYOUT = re.compile(r"#LAYOUT\((.*?)\)")


@dataclass(frozen=True)
class Shape:
    """What the first rows of data look like, for a header to be held against."""

    first: Row
    width: int
    time_at: int
    valued: list[int]  # the columns that hold numbers
    delimiter: str

    @classmethod
    def of(cls, rows: list[Row], time_at: int, delimiter: str) -> "Shape":
        width = Counter(map(len, rows)).most_common(1)[0][0]
        valued = {at for row in rows for at, cell in enumerate(row) if is_number(cell)} - {time_at}
        return cls(
            rows[0], width, time_at, sorted(valued or {*range(width)} - {time_at}), delimiter
        )

    def over_values(self, row: Row) -> Row:
        return [row[at] for at in self.valued if at < len(row) and row[at]]

    def is_spanned_by(self, row: Row) -> bool:
        """Whether a row has a cell over half of the values; between spaces, over all."""
        if self.delimiter == WHITESPACE:
            return len(row) == self.width
        return 2 * len(self.over_values(row)) >= len(self.valued)


def find_header(above: list[Row], shape: Shape) -> tuple[Row, Row]:
    """The columns' headings and their units; either may be empty."""
    rows = _header_rows(above, shape)
    worded = [row for row in rows if not _holds_units(row, shape)]
    timed = [row for row in worded if _names_time(row)]
    if not timed and len(shape.valued) == 1:
        timed = [row for row in rows if _names_time(row)][-1:]  # as in "date, mm"
    if not (choices := timed or worded or rows):
        return [], []
    header, below = choices[0], rows[: rows.index(choices[0])][::-1]
    described = [row for row in below if not any(map(is_number, shape.over_values(row)))]
    units = [row for row in described if _holds_units(row, shape)]
    # A name that is lacking or repeated is completed from the row below; else that row is units.
    if described and not units and _incomplete(header, described[0]):
        return _completed(header, described[0]), []
    in_words = [row for row in described if not any(map(_STATISTIC.fullmatch, row))]
    return header, next(iter(units or in_words), [])


def unique_names(headings: Row) -> Row:
    """Tidy names. A column with none is named by its position, and a repeated one gets it added."""
    names: dict[str, None] = {}
    for position, cell in enumerate(headings, 1):
        spaced = " ".join(unicodedata.normalize("NFC", cell).split())
        name = "".join(filter(str.isprintable, spaced)) or str(position)
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def _header_rows(above: list[Row], shape: Shape) -> list[Row]:
    """The rows that stand over the columns, from the data up to the one that names the time."""
    rows: list[Row] = []
    upwards = [(row, over) for row, over in zip(above, [[], *above], strict=False) if any(row)]
    for distance, (written, over) in enumerate(reversed(upwards)):
        if layout := _ZRXP_LAYOUT.search(" ".join(written)):
            return [layout[1].split(",")[: shape.width]]
        comment = written[0].startswith("#") or bool(re.match(COMMENT, written[0]))
        row = _aligned(_uncommented(written, shape) if comment else written, shape)
        if (cells := shape.over_values(row)) and all(map(_FILLER.fullmatch, cells)):
            continue
        if comment:
            if distance >= NEAR or not _is_commented_header(row, shape):
                continue
            if any(_could_name(lower, shape) for lower in rows):
                break
        elif not shape.is_spanned_by(row):
            if not rows and distance < NEAR and _is_aside(row, shape):
                continue
            if not rows:
                _check_words(row, shape)
            break
        elif _is_preamble(row, over, shape):
            break
        rows.append(row)
        if _names_time(row) and not _holds_units(row, shape):
            break
    return rows


def _is_commented_header(row: Row, shape: Shape) -> bool:
    """Whether a comment holds names or units, as NumPy and NDBC write them, and is no prose."""
    fits = len(row) == shape.width and shape.is_spanned_by(row)
    return fits and (_names_time(row) or _holds_units(row, shape) or _tells(row, shape))


def _is_aside(row: Row, shape: Shape) -> bool:
    """Whether a line that does not span the columns may stand between them and their header."""
    if shape.delimiter == WHITESPACE:
        return any(map(_UNIT.fullmatch, row)) and not _names_time(row[:1])
    return len(list(filter(None, row))) == 1 and not row[0].endswith(":")


def _check_words(row: Row, shape: Shape) -> None:
    """Refuse a header whose names cannot be counted, since they have spaces in them."""
    if shape.delimiter == WHITESPACE and row[1:] and _names_time(row[:1]) and row[0][-1] != ":":
        raise InputError(
            f"the header has {len(row)} words, but the rows have {shape.width} values. Take the "
            "spaces out of the column names, or separate the columns with tabs."
        )


def _is_preamble(row: Row, over: Row, shape: Shape) -> bool:
    """Whether a row that spans the columns is a key and its value, as 'Station, Fulda' is."""
    filled = list(filter(None, row))
    if len(filled) <= 4 and any(map(is_date, filled)):
        return True
    if row[0].endswith(":") and not filled[-1].endswith(":"):
        return True
    if len(filled) > shape.width and row[0] and row[:1] == over[:1]:
        return True
    key = "".join(row[shape.time_at : shape.time_at + 1])
    narrow = len(filled) <= 2 or len(filled) > shape.width
    if not key or not narrow or _names_time(row) or _tells(row, shape):
        return False
    in_a_list = len(list(filter(None, over))) == len(filled) and not _names_time(over)
    title = shape.delimiter == WHITESPACE
    return named_as("preamble", key) or is_number(filled[-1]) or in_a_list or title


def _names_time(row: Row) -> bool:
    return any(named_as("time", cell) and not named_as("preamble", cell) for cell in row[:100])


def _tells(row: Row, shape: Shape) -> bool:
    """Whether a row names a known quantity over one of the columns of numbers."""
    return any(len(cell) < 40 and quantity(cell) for cell in shape.over_values(row)[:20])


def _holds_units(row: Row, shape: Shape) -> bool:
    cells = [c for c in shape.over_values(row)[:100] if _UNIT.fullmatch(c) or not date_part(c)]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _could_name(row: Row, shape: Shape) -> bool:
    return all(row[: shape.time_at + 1]) and not _holds_units(row, shape)


def _incomplete(header: Row, below: Row) -> bool:
    named = [name for name, lower in zip(header, below, strict=False) if lower]
    return not all(named) or len(set(named)) < len(named)


def _completed(header: Row, below: Row) -> Row:
    repeats = Counter(header)
    lower = below + [""] * (len(header) - len(below))
    return [
        f"{name} {addition}".strip() if not name or repeats[name] > 1 else name
        for name, addition in zip(header, lower, strict=False)
    ]


def _uncommented(row: Row, shape: Shape) -> Row:
    first = row[0].lstrip("#/%! ")
    # A mark with a delimiter after it is no column's heading, unless the data has that column.
    return row[1:] if not first and len(row) > shape.width else [first, *row[1:]]


def _aligned(row: Row, shape: Shape) -> Row:
    """A header row with its cells over the right columns."""
    data, time_at = shape.first, shape.time_at
    if shape.delimiter == WHITESPACE:
        row = row[1:] if row[:1] == [""] else row
        if row and row[0][:1] not in "([" and not _UNIT.fullmatch(row[0]):  # Q (m3/s) is one name
            row = re.split(r" (?![(\[])(?![^(\[]*[)\]])", " ".join(row))
        clock = data[time_at + 1 : time_at + 2]
        if len(row) == len(data) - 1 and clock and CLOCK.fullmatch(clock[0]):
            return [*row[: time_at + 1], "", *row[time_at + 1 :]]
    # R leaves out the header's first cell when it writes row names.
    if 1 < len(row) == len(data) - 1 and data[-1]:
        named_at = [at for at, name in enumerate(row[:100]) if named_as("time", name)]
        unnamed_time = shape.delimiter != "," and time_at == 0 and not named_at
        if named_at[:1] == [time_at - 1] or unnamed_time:
            return ["", *row]
    return row or [""]
