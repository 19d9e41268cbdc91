"""Which columns hold the time: a date, a date with a clock and a zone, or year, month and day."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading import dates
from harness.data.reading.dates import Times
from harness.data.reading.numbers import is_number
from harness.data.reading.table import match, unknown_column
from harness.errors import InputError

TIME_NAME = re.compile(
    r"date|time|datum|zeit|fecha|^(day|month|year|t)$|날짜|일시|日", re.IGNORECASE
)
_PARTS = {
    "year": r"year|yr|yyyy|yy|jahr|ann[eé]e|a[nñ]o|년|연도|年",
    "month": r"month|mnth|mon?|mm|monat|mois|mes|월|月",
    "day": r"day|dy|dd?|tag|jour|d[ií]a|일|日",
    "doy": r"doy|day.?of.?year|j(ulian)?.?day",
    "hour": r"hour|hr|hh|hhmm|time|stunde|heure|hora|시|時",
    "minute": r"minute|min|mi|mn",
}
Columns = Mapping[str, pa.Array]
Samples = Mapping[str, list[str]]


def find_times(
    columns: Columns, named: Sequence[str], date_format: str | None, place: Callable[[int], str]
) -> tuple[Times, list[str]]:
    """Each row's time, and the columns that it was made from."""
    if named:
        columns = {name: columns[name] for name in (_existing(name, columns) for name in named)}
    samples = {name: _sample(column) for name, column in columns.items()}

    having = partial(_having, samples)
    parts = _named_parts(samples)
    if len(named) > 1 and "year" not in parts and having(_is_year)[:1] == list(columns)[:1]:
        parts = dict(zip(("year", "month", "day", "hour", "minute"), columns, strict=False))
    plain = having(partial(dates.is_date, date_format=date_format))
    plain.sort(key=lambda name: len(set(samples[name])) == 1)  # the date of export is no time
    compact = having(dates.COMPACT.fullmatch)
    compact.sort(key=lambda name: (not TIME_NAME.search(name), len(set(samples[name])) == 1))
    serial = [n for n in having(dates.SERIAL.fullmatch) if named or TIME_NAME.search(n)]
    if plain:
        used = plain[:1]
    elif "year" in parts and parts.keys() & {"month", "doy"}:
        calendar = ("year", "month", "day") if "month" in parts else ("year", "doy")
        used = [parts[part] for part in calendar if part in parts]
    elif serial:
        days = pd.to_numeric(_text(columns[serial[0]]).to_pandas(), errors="coerce")
        return dates.from_serials(days.to_numpy(float)), serial[:1]
    elif compact:
        parts = parts | (by_position := _parts_by_position(compact[0], columns, samples))
        used = [by_position[part] for part in ("year", "month", "day") if part in by_position]
    elif named:
        used = list(columns)[:1]
    else:
        raise InputError(
            f"none of its columns ({', '.join(list(columns)[:20])}) holds dates. Name the time "
            "column with data.time, and give its pattern with data.date_format."
        )

    text = _joined("-", *(_text(columns[name]) for name in used))
    if len(used) > 1:
        date_format = "yearfirst" if "month" in parts else "%Y-%j"
    if not any(":" in cell for cell in samples[used[0]]):
        clock, clock_columns = _time_of_day(columns, samples, parts, used, _repeats(text))
        used += clock_columns
        if clock is None:
            return dates.to_times(text, date_format, place), used
        if date_format and "%" in date_format and "%H" not in date_format:
            day = dates.to_times(text, date_format, place).values.astype("M8[D]")
            text, date_format = _text(pa.array(day)), None
        text = _joined(" ", text, clock)
    for zone in having(dates.ZONES.__contains__):
        # A column that says EST on some rows only is a flag for estimated values.
        if len(samples[zone]) >= len(samples[used[0]]) - 2:
            if date_format and "%" in date_format:
                text = _text(pa.array(dates.to_times(text, date_format, place).values))
                date_format = None
            text, used = _joined(" ", text, _text(columns[zone])), [*used, zone]
            break
    return dates.to_times(text, date_format, place), used


def _time_of_day(
    columns: Columns, samples: Samples, parts: dict[str, str], date: list[str], repeats: bool
) -> tuple[pa.StringArray | None, list[str]]:
    """Clock times from the columns that go with a date, and those columns."""
    near = [name for name in columns if name not in date]
    if not repeats:  # in a daily table, a clock elsewhere is a measurement: the time of a peak
        near = list(columns)[list(columns).index(date[-1]) + 1 :][:1]
    for name in _having(samples, dates.CLOCK.fullmatch):
        if name in near:
            return _text(columns[name]), [name]
    if parts.get("hour") not in near:
        return None, []
    used = [parts[part] for part in ("hour", "minute") if part in parts]
    # An hour that never changes, such as CAMELS' noon, only says that the rows are daily.
    if all(len(samples[name]) > 1 == len(set(samples[name])) for name in used):
        return None, used
    return _clock(*(columns[name] for name in used)), used


def _having(samples: Samples, test: Callable[[str], object]) -> list[str]:
    """The columns in which most cells pass a test."""
    return [
        name
        for name, cells in samples.items()
        if cells and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)
    ]


def _repeats(column: pa.Array) -> bool:
    return len(column[:1000].unique()) < 0.75 * len(column[:1000])


def _existing(name: str, columns: Columns) -> str:
    if (found := match(name, columns)) is None:
        raise unknown_column(name, list(columns), "data.time")
    return found


def _named_parts(samples: Samples) -> dict[str, str]:
    parts: dict[str, str] = {}
    for name, cells in samples.items():
        whole = 2 * sum(cell.isdigit() and len(cell) <= 4 for cell in cells) > len(cells)
        words = not any(map(is_number, cells)) and not any(map(dates.is_date, cells))
        if name.lower() == "mm" and "hour" in parts and whole:
            parts.setdefault("minute", name)
        for part, pattern in _PARTS.items():
            if re.fullmatch(pattern, name, re.IGNORECASE) and (
                whole or (words and part == "month")
            ):
                parts.setdefault(part, name)
    return parts


def _parts_by_position(first: str, columns: Columns, samples: Samples) -> dict[str, str]:
    """After a year come as many of month, day, hour and minute as it takes to tell rows apart."""
    parts, names = {"year": first}, list(columns)
    if not _is_year(samples[first][0]):
        return parts
    following = names[names.index(first) + 1 :]
    limits = {"month": 12, "day": 31, "hour": 24, "minute": 59}
    for (part, most), name in zip(limits.items(), following, strict=False):
        rows = list(zip(*(columns[used][:200].to_pylist() for used in parts.values()), strict=True))
        numbers = [cell for cell in samples[name] if is_number(cell)]
        fits = numbers and all(cell.isdigit() and int(cell) <= most for cell in numbers)
        if not fits or len(set(rows)) > 0.75 * len(rows):
            break
        parts[part] = name
    return parts


def _clock(hour: pa.Array, minute: pa.Array | None = None) -> pa.StringArray:
    hours = _text(hour)
    if minute is not None:
        return _joined(":", hours, pc.utf8_lpad(_text(minute), 2, "0"))
    if pc.any(pc.match_substring_regex(hours, r"^\d{3,4}$")).as_py():  # 930 for 09:30
        return pc.utf8_replace_slice(pc.utf8_lpad(hours, 4, "0"), 2, 2, ":")
    return pc.binary_join_element_wise(hours, "00", ":")


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and bool(dates.COMPACT.fullmatch(cell))


def _joined(separator: str, *texts: pa.StringArray) -> pa.StringArray:
    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*texts, separator))


def _text(column: pa.Array) -> pa.StringArray:
    if pa.types.is_floating(column.type):  # Arrow would write 202001011200 with an exponent
        whole = pc.all(pc.equal(column, pc.floor(column))).as_py()
        column = column.cast(pa.int64(), safe=False) if whole else column
    text = column.cast(pa.string()).fill_null("")
    if pc.any(pc.ends_with(text[:10], ".0")).as_py():
        return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    return text


def _sample(column: pa.Array) -> list[str]:
    """The first cells, and some from all along the column."""
    rows = np.union1d(
        np.arange(min(30, len(column))), np.linspace(0, len(column) - 1, 37, dtype=int)
    )
    return [cell for cell in _text(column.take(rows)).to_pylist() if cell]
