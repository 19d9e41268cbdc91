"""A column of text as times. Whether the day or the month comes first is decided for all of it."""

import contextlib
import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading import zones
from harness.data.reading.numbers import is_number
from harness.data.reading.raw import distinct
from harness.data.reading.vocabulary import month_number
from harness.errors import InputError, unknown

ORDERS = {"dayfirst": "dmy", "monthfirst": "mdy", "yearfirst": "ymd"}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_FIELD, _BETWEEN = r"(\d{1,4}|[^\W\d_]{3,10})(?:st|nd|rd|th)?", r"[-–\u2011/.,\s年月년월]+"
_DATE = re.compile(
    rf"'?{_WEEKDAY}{_FIELD}{_BETWEEN}{_FIELD}(?:{_BETWEEN}{_FIELD}(?:[T ](\d\d?))?)?[.月日월일]?",
    re.IGNORECASE,
)
COMPACT = re.compile(r"(1[6-9]\d\d|2[01]\d\d)(?:([01]\d)(?:([0-3]\d)(?:[T _/:-]?\d{2,6}Z?)?)?)?")
# A spreadsheet's count of days: from 1927 on, which few other numbers look like, or any.
SERIAL = re.compile(r"[1-7]\d{4}(\.\d+)?(e0)?")
DAY_COUNT = re.compile(r"[1-7]?\d{2,4}(\.\d+)?(e0)?")
_ZONE = r"[A-Za-z]{1,4}|(?:[A-Za-z]{1,4} ?)?[-+]\d\d?:?(?:\d\d)?"
CLOCK = re.compile(
    rf"(\d\d?)[:h](\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?|uhr|h\b)?\s*({_ZONE})?",
    re.IGNORECASE,
)
_DATE_AND_CLOCK = r"(?s)^(?P<date>.*?)(?:[T\s,_]+(?P<clock>\d\d?[:h]\d\d.*))?$"
_CLOCK_FIRST = r"^(\d\d?:\d\d(?::\d\d)?)[ _](\d+[-/.]\S+)$"
_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})$"
MEANT_AS_DATE = r"^\d+[-/.]\w+[-/.]\d|^\d{8}|^\d{4}-\d"
_EPOCH = datetime.date(1970, 1, 1).toordinal()
Place = Callable[[int], str]  # names a row in a message


@dataclass(frozen=True)
class Times:
    local: NDArray[np.datetime64]  # whole seconds, as written; NaT where a cell is no date at all
    offsets: NDArray[np.int32] | None = None  # seconds east of UTC, if the zones are known
    unknown_zone: str = ""
    order: str = ""  # a key of ORDERS, if the cells could have had another


@dataclass(frozen=True)
class DateHints:
    """What is known about the dates before they are read."""

    format: str | None = None  # data.date_format
    fallback: str | None = None  # the order to take if no row settles it
    monthly: bool = False  # each row is a month, so its day is the same as the others'


def is_date(cell: str, date_format: str | None = None) -> bool:
    """Whether a cell is plainly a date, and not a number that might be one."""
    if date_format and "%" in date_format:
        with contextlib.suppress(ValueError, re.error):
            return bool(datetime.datetime.strptime(cell, date_format))
    if not 5 < len(cell) < 50:
        return False
    parts = re.match(_DATE_AND_CLOCK, re.sub(_CLOCK_FIRST, r"\2 \1", cell))
    if not parts or is_number(cell) or (parts["clock"] and not CLOCK.fullmatch(parts["clock"])):
        return False
    return any(_read_date(parts["date"], order) is not None for order in ORDERS.values())


def to_times(cells: pa.StringArray, hints: DateHints, place: Place) -> Times:
    """Read a column of dates, with or without clock times and zones."""
    if hints.format and "%" in hints.format:
        times = _by_pattern(cells, hints.format, place)
        if np.isnat(times.local).all():  # as when a stored pattern meets a new file
            times = _iso(cells, place) or times
    elif hints.format and hints.format not in ORDERS:
        raise unknown("data.date_format", hints.format, [*ORDERS, "%d/%m/%Y"])
    else:
        times = _iso(cells, place) or _by_parts(cells, hints, place)
    unread = np.flatnonzero(np.isnat(times.local))
    # A footer may be skipped, but never a row that was meant to have a date.
    meant = pc.match_substring_regex(cells.take(unread), MEANT_AS_DATE)
    if (index := pc.index(meant, True).as_py()) >= 0:
        row = int(unread[index])
        raise InputError(
            f"{place(row)}: '{cells[row].as_py()[:40]}' is not a date like the others. Correct it, "
            "or set data.date_format (dayfirst, monthfirst or a pattern such as %d/%m/%Y)."
        )
    return times


def from_day_counts(days: NDArray[np.float64]) -> Times:
    """Read a spreadsheet's counts, to the minute: a saved one often has too few decimals."""
    days = np.where(np.abs(days) < 1e6, days, np.nan)
    return Times(np.datetime64("1899-12-30", "s") + np.rint(days * 1440).astype("m8[m]"))


def from_index(index: pd.DatetimeIndex) -> Times:
    def seconds(plain: pd.DatetimeIndex) -> NDArray[np.datetime64]:
        return plain.round("s").as_unit("s").to_numpy()

    local = seconds(index.tz_localize(None))
    if index.tz is None:
        return Times(local)
    return Times(local, (local - seconds(index.tz_convert(None))).astype(np.int32))


def with_clock(days: Times, clocks: pa.StringArray, place: Place) -> Times:
    """Add clock times, which may end in a zone. A row whose clock cannot be read has no time."""
    texts, which = distinct(clocks)
    seconds, stated = zip(*map(_read_clock, texts), strict=True)
    times = replace(days, local=days.local + np.rint(seconds).astype("m8[s]")[which])
    return with_zones(times, list(stated), which, place)


def with_zones(
    times: Times, stated: list[str], which: NDArray[np.int32], place: Place, usgs: bool = False
) -> Times:
    """Give each row the zone `stated[which[row]]`. If one is unsure, all keep their own clock."""
    dated = ~np.isnat(times.local)
    if not any(stated):
        return times
    zoned = np.array(list(map(bool, stated)))[which]
    if not (zoned & dated).any():
        return times
    if (lacking := dated & ~zoned).any():
        raise InputError(
            f"{place(int(lacking.argmax()))}: this time has no time zone, but other rows have one. "
            "Give all rows a zone, or none."
        )
    used = {stated[at].upper() for at in np.flatnonzero(np.bincount(which[dated]))}
    beside = used | {zones.USGS} if usgs else used
    offsets = {zone: zones.offset_of(zone, beside) for zone in sorted(used)}
    if unsure := [zone for zone, offset in offsets.items() if offset is None]:
        return replace(times, unknown_zone=unsure[0])
    by_cell = np.array([offsets.get(zone.upper(), 0) for zone in stated], np.int32)
    return replace(times, offsets=by_cell[which])


def _by_pattern(cells: pa.StringArray, pattern: str, place: Place) -> Times:
    zoned = pattern.lower().endswith("%z")
    if zoned:
        parts = pc.extract_regex(cells, rf"^(?P<time>.*?) ?(?P<zone>{_ZONE})$").flatten()
        cells, zone_cells = (part.fill_null("") for part in parts)
    try:
        plain = pattern[:-2].rstrip() if zoned else pattern
        parsed = pd.to_datetime(cells.to_pandas(), format=plain, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"data.date_format={pattern} is no valid pattern: {error}") from error
    if "%y" in pattern:
        parsed = parsed.mask(parsed.dt.year > _latest_year(), parsed - pd.DateOffset(years=100))
    times = from_index(pd.DatetimeIndex(parsed))
    times = times if "%z" in plain.lower() else Times(times.local)
    return with_zones(times, *distinct(zone_cells), place) if zoned else times


def _iso(cells: pa.StringArray, place: Place) -> Times | None:
    """The fast path."""
    for zone in (None, "UTC"):
        try:
            cells[:100].cast(pa.timestamp("s", zone))  # a failing cast is slow, so try a few first
            stamps = cells.cast(pa.timestamp("s", zone)).to_numpy()
        except pa.ArrowInvalid:
            continue
        if zone is None:
            return Times(stamps)
        if pc.all(pc.ends_with(cells, "Z")).as_py():
            return Times(stamps, np.zeros(len(stamps), np.int32))
        endings, which = distinct(pc.utf8_slice_codeunits(cells, -len("+00:00")))
        stated = [re.findall(r"Z$|[-+][\d:]+$", ending)[-1] for ending in endings]
        times = with_zones(Times(stamps), stated, which, place)
        return replace(times, local=stamps + np.asarray(times.offsets, "m8[s]"))
    return None


def _by_parts(cells: pa.StringArray, hints: DateHints, place: Place) -> Times:
    """Dates and clock times repeat, so each distinct one is parsed once."""
    spaced = cells
    if pc.any(pc.match_substring_regex(cells[:100], _CLOCK_FIRST)).as_py():
        spaced = pc.replace_substring_regex(cells, _CLOCK_FIRST, r"\2 \1")
    if pc.any(pc.match_substring_regex(cells, r"^\d{8}")).as_py():
        digits = r"^(\d{8})[T _/:-]?(\d\d):?(\d\d)"
        spaced = pc.replace_substring_regex(spaced, digits + r"(\d\d)", r"\1 \2:\3:\4")
        spaced = pc.replace_substring_regex(spaced, digits, r"\1 \2:\3")
    dates, clocks = pc.extract_regex(spaced, _DATE_AND_CLOCK).flatten()
    texts, which = distinct(dates)
    readings = _read_dates(texts, [hints.format] if hints.format else list(ORDERS))
    order, *rivals = _likeliest(readings, texts, hints)
    days = readings[order]
    if rivals:
        row = int(np.argmax((np.abs(days - readings[rivals[0]]) > 0)[which]))
        raise InputError(
            f"{place(row)}: '{cells[row].as_py()}' could have the day or the month first, and no "
            "other row settles it. Set data.date_format=dayfirst or data.date_format=monthfirst."
        )
    mattered = any(not np.array_equal(days, each, equal_nan=True) for each in readings.values())
    times = Times(days.astype("M8[s]")[which], order=order if mattered else "")
    return with_clock(times, clocks, place)


def _likeliest(
    readings: dict[str, NDArray[np.float64]], texts: list[str], hints: DateHints
) -> list[str]:
    """The orders that make dates of the most cells; several only if they truly differ."""
    read = {name: np.sum(~np.isnan(days)) for name, days in readings.items()}
    best = [name for name in read if read[name] == max(read.values())]
    if len(best) == 1 or not max(read.values()):
        return best[:1]
    if hints.fallback in best:
        return [hints.fallback]
    if "yearfirst" in best:
        # 20-01-15 is a date either way, but the wrong way scatters a month over decades.
        spans = {name: np.nanmax(readings[name]) - np.nanmin(readings[name]) for name in best}
        if 2 * spans.pop("yearfirst") < min(spans.values()):
            return ["yearfirst"]
        best.remove("yearfirst")
    if hints.monthly:
        days = {name: pd.DatetimeIndex(readings[name].astype("M8[s]")).day for name in best}
        best = [name for name in best if days[name].nunique() == 1] or best
    first, *others = best
    if any(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", text) for text in texts[:5]):
        return [first]  # where dates are written with points, the day comes first
    same = [np.array_equal(readings[name], readings[first], equal_nan=True) for name in others]
    return [first] if all(same) else best


def _read_dates(texts: list[str], orders: list[str]) -> dict[str, NDArray[np.float64]]:
    """`_read_date` of each text in each order. Those like 12.01.2020 are read all at once."""
    fields = pc.extract_regex(pa.array(texts), _YEAR_LAST).flatten()
    first, second, year = (field.cast(pa.int64()).fill_null(0).to_numpy() for field in fields)
    months = 12 * (year - 1970) - 1
    others = np.flatnonzero(year == 0)
    readings = {}
    for name in orders:
        day, month = (first, second) if name == "dayfirst" else (second, first)
        start = (months + month).astype("M8[M]")
        date = start.astype("M8[D]") + (day - 1)
        real = (
            (name != "yearfirst") & (month >= 1) & (month <= 12) & (date.astype("M8[M]") == start)
        )
        readings[name] = np.where(real, date.astype("M8[s]").astype(np.float64), np.nan)
        readings[name][others] = np.array(
            [_read_date(texts[at], ORDERS[name]) for at in others], float
        )
    return readings


def _read_date(text: str, order: str) -> int | None:
    """Seconds since 1970. `order` matters only where the text does not show its own."""
    if found := re.fullmatch(r"(\d{4})(?:(\d\d)(?:(\d\d)[T _/:-]?(\d\d)?)?)?", text):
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
        if day == "00" and len(year) == 4 and order == "ymd":  # a whole month, in GRDC's files
            day = None
    else:
        return None
    try:
        if len(year) == 2:
            year = _latest_year() - (_latest_year() - int(year)) % 100
        date = datetime.date(int(year), month_number(month or "") or int(month or 1), int(day or 1))
    except ValueError:
        return None
    if int(hour or 0) > 24:
        return None
    return (date.toordinal() - _EPOCH) * 86_400 + 3600 * int(hour or 0)


def _latest_year() -> int:
    """A two-digit year is the latest such year up to next year."""
    return datetime.date.today().year + 1


def _read_clock(text: str) -> tuple[float, str]:
    """Seconds since midnight, or NaN if unreadable, and the zone as it is written."""
    if not (found := CLOCK.fullmatch(text or "0:00")):
        return np.nan, ""
    hour, minute, second, half, zone = found.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    if hours > 24 or int(minute) > 59:
        return np.nan, ""
    return 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", ".")), zone or ""


def clock_seconds(text: str) -> float:
    """A clock time as seconds since midnight; NaN for any other text."""
    return _read_clock(text)[0] if text else np.nan
