"""A column of text as times. Whether the day or the month comes first is decided for all of it."""

import contextlib
import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading.numbers import is_number
from harness.errors import InputError, unknown

ORDERS = {"dayfirst": "dmy", "monthfirst": "mdy", "yearfirst": "ymd"}
ZONES = {  # hours east of UTC
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    **{"CET": 1, "MEZ": 1, "BST": 1, "WEST": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3},
    **{"KST": 9, "JST": 9, "AEST": 10, "AEDT": 11, "CHST": 10, "NZST": 12, "NZDT": 13},
    **{"AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6},
    **{"PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "HDT": -9, "SST": -11},
}
_MONTH_NAMES = (  # how they start in English, German, French and Spanish
    *("jan|ene|jän", "feb|f[eé]v", "mar|mär|mrz", "apr|avr|abr", "ma[yi]", "jun|juin", "jul|juil"),
    *("aug|ao[uû]|ago", "sep", "o[ck]t", "nov", "d[eéi][cz]"),
)
_MONTH = re.compile("|".join(f"({name})" for name in _MONTH_NAMES), re.IGNORECASE)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_FIELD, _BETWEEN = r"(\d{1,4}|[^\W\d_]{3,10})(?:st|nd|rd|th)?", r"[-–\u2011/.,\s年月년월]+"
_DATE = re.compile(
    rf"'?{_WEEKDAY}{_FIELD}{_BETWEEN}{_FIELD}(?:{_BETWEEN}{_FIELD}(?:[T ](\d\d?))?)?[.月日월일]?",
    re.IGNORECASE,
)
COMPACT = re.compile(r"(1[6-9]\d\d|2[01]\d\d)(?:([01]\d)(?:([0-3]\d)(?:[T _]?\d{2,6}Z?)?)?)?")
SERIAL = re.compile(r"[1-7]\d{4}(\.\d+)?(e0)?")  # a spreadsheet's count of days
CLOCK = re.compile(
    r"(\d\d?)[:h](\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?|uhr|h\b)?"
    r"\s*([a-z]{1,4})?\s*(?:([-+])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE,
)
_DATE_AND_CLOCK = r"(?s)^(?P<date>.*?)(?:[T\s,_]+(?P<clock>\d\d?[:h]\d\d.*))?$"
MEANT_AS_DATE = r"^\d+[-/.]\w+[-/.]\d|^\d{8}|^\d{4}-\d"
_EPOCH = datetime.date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Times:
    values: NDArray[np.datetime64]  # whole seconds; NaT where a cell is no date at all
    utc: bool = False


def is_date(cell: str, date_format: str | None = None) -> bool:
    """Whether a cell is plainly a date, and not a number that might be one."""
    if date_format and "%" in date_format:
        with contextlib.suppress(ValueError, re.error):
            return bool(datetime.datetime.strptime(cell, date_format))
    parts = re.match(_DATE_AND_CLOCK, cell) if 5 < len(cell) < 50 else None
    if not parts or is_number(cell) or (parts["clock"] and not CLOCK.fullmatch(parts["clock"])):
        return False
    return any(_read_date(parts["date"], order) is not None for order in ORDERS.values())


def to_times(cells: pa.StringArray, date_format: str | None, place: Callable[[int], str]) -> Times:
    """`place` names a row for errors."""
    if date_format and "%" in date_format:
        times = _by_pattern(cells, date_format)
    elif date_format and date_format not in ORDERS:
        raise unknown("data.date_format", date_format, [*ORDERS, "%d/%m/%Y"])
    else:
        times = _iso(cells) or _by_parts(cells, date_format, place)
    unread = np.flatnonzero(np.isnat(times.values))
    # A footer may be skipped, but never a row that was meant to have a date.
    meant = pc.match_substring_regex(cells.take(unread), MEANT_AS_DATE)
    if (index := pc.index(meant, True).as_py()) >= 0:
        row = int(unread[index])
        raise InputError(
            f"{place(row)}: '{cells[row].as_py()[:40]}' is not a date like the others. Correct it, "
            "or set data.date_format (dayfirst, monthfirst or a pattern such as %d/%m/%Y)."
        )
    return times


def from_serials(days: NDArray[np.float64]) -> Times:
    # To the minute: a saved day count often has too few decimals for seconds.
    return Times(np.datetime64("1899-12-30", "s") + np.rint(days * 1440).astype("m8[m]"))


def from_index(index: pd.DatetimeIndex) -> Times:
    plain = index.tz_convert(None) if index.tz else index
    return Times(plain.round("s").as_unit("s").to_numpy(), index.tz is not None)


def _by_pattern(cells: pa.StringArray, pattern: str) -> Times:
    try:
        parsed = pd.to_datetime(cells.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"data.date_format={pattern} is no valid pattern: {error}") from error
    return Times(from_index(pd.DatetimeIndex(parsed)).values, "%z" in pattern.lower())


def _iso(cells: pa.StringArray) -> Times | None:
    """The fast path."""
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp("s", zone))  # a failing cast is slow, so try a few first
            return Times(cells.cast(pa.timestamp("s", zone)).to_numpy(), zone is not None)
    return None


def _by_parts(cells: pa.StringArray, order: str | None, place: Callable[[int], str]) -> Times:
    """Dates and clock times repeat, so each distinct one is parsed once."""
    spaced = pc.replace_substring_regex(cells, r"^(\d{8})[T _]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    spaced = pc.replace_substring_regex(spaced, r"^(\d{8})[T _]?(\d\d)(\d\d)", r"\1 \2:\3")
    dates, clocks = (
        part.dictionary_encode() for part in pc.extract_regex(spaced, _DATE_AND_CLOCK).flatten()
    )
    date_of, clock_of = dates.indices.to_numpy(), clocks.indices.to_numpy()
    texts = dates.dictionary.to_pylist()
    readings = {
        name: np.array([_read_date(text, ORDERS[name]) for text in texts], float)
        for name in ([order] if order else ORDERS)
    }
    days, *rivals = _likeliest(readings, texts)
    if rivals:
        row = int(np.argmax((np.abs(days - rivals[0]) > 0)[date_of]))
        raise InputError(
            f"{place(row)}: '{cells[row].as_py()}' could have the day or the month first, and no "
            "other row settles it. Set data.date_format=dayfirst or data.date_format=monthfirst."
        )
    clock, offset = np.array([_read_clock(text) for text in clocks.dictionary.to_pylist()]).T
    seconds = days[date_of] + (clock - np.nan_to_num(offset))[clock_of]
    dated, zoned = ~np.isnan(seconds), ~np.isnan(offset)[clock_of]
    if (utc := bool(zoned[dated].any())) and not zoned[dated].all():
        row = int(np.argmax(dated & ~zoned))
        raise InputError(
            f"{place(row)}: '{cells[row].as_py()}' has no time zone, but other rows have one. "
            "Give all rows a zone, or none."
        )
    return Times(np.rint(seconds).astype("M8[s]"), utc)


def _likeliest(
    readings: dict[str, NDArray[np.float64]], texts: list[str]
) -> list[NDArray[np.float64]]:
    """The readings that make dates of the most cells; two only if they truly differ."""
    read = {name: np.sum(~np.isnan(days)) for name, days in readings.items()}
    best = {name: readings[name] for name in read if read[name] == max(read.values())}
    if max(read.values()) and "yearfirst" in best and len(best) > 1:
        # 20-01-15 is a date either way, but the wrong way scatters a month over decades.
        spans = {name: np.nanmax(days) - np.nanmin(days) for name, days in best.items()}
        if 2 * spans.pop("yearfirst") < min(spans.values()):
            return [best["yearfirst"]]
        del best["yearfirst"]
    first, *others = best.values()
    if any(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", text) for text in texts[:5]):
        return [first]  # where dates are written with points, the day comes first
    return [first, *(days for days in others if not np.array_equal(days, first, equal_nan=True))]


def _read_date(text: str, order: str) -> int | None:
    """Seconds since 1970. `order` matters only where the text does not show its own."""
    if found := re.fullmatch(r"(\d{4})(?:(\d\d)(?:(\d\d)[T _]?(\d\d)?)?)?", text):
        year, month, day, hour = found.groups()
    elif found := _DATE.fullmatch(text):
        *fields, hour = found.groups()
        fields = [field for field in fields if field]
        if named := [field for field in fields if not field.isdigit()]:
            order = "mdy" if fields[0] == named[0] else order.replace("mdy", "dmy")
        if len(fields[0]) == 4 and fields[0].isdigit():
            order = "ymd"
        if len(fields) == 2:
            order = order.replace("d", "")
        by_role = dict(zip(order, fields, strict=True))
        year, month, day = by_role["y"], by_role["m"], by_role.get("d")
        if len(year) != 4 and (len(year) != 2 or not (day or named)):
            return None
    else:
        return None
    try:
        if len(year) == 2:  # the latest such year that is not in the future
            year = 2000 + int(year) - 100 * (2000 + int(year) > datetime.date.today().year + 1)
        if name := _MONTH.match(month or ""):
            month = name.lastindex
        date = datetime.date(int(year), int(month or 1), int(day or 1))
    except ValueError:
        return None
    if int(hour or 0) > 24:
        return None
    return (date.toordinal() - _EPOCH) * 86_400 + 3600 * int(hour or 0)


def _read_clock(text: str) -> tuple[float, float]:
    """Seconds since midnight (NaN if unreadable), and the zone's offset (NaN if there is none)."""
    if not (found := CLOCK.fullmatch(text or "0:00")):
        return np.nan, np.nan
    hour, minute, second, half, zone, sign, east_hours, east_minutes = found.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    if hours > 24 or int(minute) > 59 or (zone and zone.upper() not in ZONES):
        return np.nan, np.nan
    offset = 3600.0 * ZONES[zone.upper()] if zone else np.nan
    if sign:
        offset = int(f"{sign}1") * (3600 * int(east_hours) + 60 * int(east_minutes or 0))
    return 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", ".")), offset
