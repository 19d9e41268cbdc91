"""Which columns hold the time: a date or its parts, then a clock, then a zone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading import dates, water_years
from harness.data.reading.dates import DateHints, Times
from harness.data.reading.numbers import is_number
from harness.data.reading.raw import RawTable, distinct, floats_of, text_of
from harness.data.reading.table import match, unknown_column
from harness.data.reading.vocabulary import PART_RANGES, date_part, month_number, named_as
from harness.data.reading.zones import is_zone
from harness.data.settings import DataSettings
from harness.errors import InputError

# How unnamed parts may stand around the year, likeliest first. The 0 is the year's own place.
_ARRANGEMENTS: tuple[dict[str, int], ...] = (
    {"year": 0},
    {"year": 0, "month": 1},
    {"month": -1, "year": 0},
    {"year": 0, "month": 1, "day": 2},
    {"day": -2, "month": -1, "year": 0},
    {"month": -2, "day": -1, "year": 0},
    {"year": 0, "day of year": 1},
)
_ROWS_TO_JUDGE = 2000
Parts = dict[str, str]  # each part of the date, and its column


@dataclass(frozen=True)
class Timing:
    """Each row's time, and how it was found."""

    times: Times
    columns: list[str]
    years: str = water_years.CALENDAR  # what a column of years is written as
    water_year: str | None = None  # the rule by which they became calendar years


def find_times(
    raw: RawTable, data: DataSettings, fallback: Mapping[str, str], monthly: bool = False
) -> Timing:
    """Read the time of each row.

    Args:
        raw: The table, without columns that are known to hold values.
        data: Its settings time, date_format and water_year overrule what would be found.
        fallback: The conventions of an earlier file, for what this one leaves open.
        monthly: Whether each row is known to be a month.
    """
    if data.time:
        named = [_existing(name, raw) for name in data.time]
        raw = replace(raw, cells={name: raw.cells[name] for name in named})
    hints = DateHints(data.date_format, fallback.get("date_format"), monthly)
    search = _Search(raw, named=bool(data.time))
    parts = search.named_parts()
    if date := search.date_column(hints, parts):
        _check_twins(raw, date)
        timing = Timing(search.read_dates(date, hints), [date])
    else:
        if not parts.keys() & {"month", "day", "day of year"} or "year" not in parts:
            parts |= search.unnamed_parts(parts.get("year"))
        timing = _from_parts(raw, parts, hints, data.water_year, fallback)
    return timing if monthly else search.with_zone(search.with_clock(timing, parts))


class _Search:
    """Tells columns apart by their names, and by a sample of their cells."""

    def __init__(self, raw: RawTable, named: bool) -> None:
        self.raw, self.names, self.named = raw, list(raw.cells), named
        self.samples = {name: _sample(column) for name, column in raw.cells.items()}

    def having(self, test: Callable[[str], object]) -> list[str]:
        """The columns in which most cells pass a test; those that never change come last."""
        passing = [name for name in self.names if self.mostly(name, test)]
        return sorted(passing, key=self.constant)

    def mostly(self, name: str, test: Callable[[str], object]) -> bool:
        cells = self.samples[name]
        return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)

    def constant(self, name: str) -> bool:
        return len(self.samples[name]) > 1 == len(set(self.samples[name]))

    def fits(self, name: str, part: str) -> bool:
        """Whether a column's cells could be that part of a date."""
        numbers = [cell for cell in self.samples[name] if is_number(cell)]
        if part == "month" and not numbers:
            return self.mostly(name, month_number)
        low, high = PART_RANGES[part]
        inside = sum(cell.isdecimal() and low <= int(cell) <= high for cell in numbers)
        return bool(numbers) and inside >= 0.95 * len(numbers)

    def is_years(self, name: str) -> bool:
        return self.mostly(name, _is_year) or self.is_spans(name)

    def is_spans(self, name: str) -> bool:
        """Whether a column holds years such as 2000/01, of which a single one is also a month."""
        cells = {cell for cell in self.samples[name] if cell[0].isdigit()}
        spans = bool(cells) and all(map(water_years.is_span, cells))
        return spans and (len(cells) > 1 or "year" in date_part(name))

    def named_parts(self) -> Parts:
        parts: Parts = {}
        for before, name in zip(["", *self.names], self.names, strict=False):
            part = date_part(name)
            if part in ("month", "minute") and before == parts.get("hour"):  # the mm of hh mm
                part = "minute"
            elif part == "minute":
                continue
            if part and (self.fits(name, part) or ("year" in part and self.is_spans(name))):
                parts.setdefault(part, name)
        if "water year" in parts:
            parts.setdefault("year", parts["water year"])
        if self.named and self.names[1:] and "year" not in parts and self.is_years(self.names[0]):
            return dict(zip(("year", "month", "day", "hour", "minute"), self.names, strict=False))
        return parts

    def date_column(self, hints: DateHints, parts: Parts) -> str | None:
        """The column that holds whole dates, unless the date is in parts."""
        in_parts = "year" in parts and parts.keys() & {"month", "day", "day of year"}
        plain = self.having(partial(dates.is_date, date_format=hints.format))
        plain = [name for name in plain if not self.is_spans(name)]
        if plain and not (in_parts and self.constant(plain[0])):  # the date of export is no time
            return plain[0]
        if in_parts:
            return None
        years = [name for name in self.names if self.is_years(name)]
        digits = [name for name in self.having(dates.COMPACT.fullmatch) if name not in years]
        counts = [name for name in self.having(dates.DAY_COUNT.fullmatch) if self.is_counts(name)]
        timed = [name for name in digits + counts if named_as("time", name) or self.named]
        if not timed and years:  # a station's number may look like a date, but it never changes
            digits = [name for name in digits if "year" not in parts and not self.constant(name)]
        fallback = self.names[:1] if self.named and not years else []
        return next(iter(timed + digits + fallback), None)

    def is_counts(self, name: str) -> bool:
        """Whether a column holds a spreadsheet's counts of days."""
        if self.mostly(name, dates.SERIAL.fullmatch):
            return not date_part(name).endswith("year")
        if not (self.named or named_as("date", name)):
            return False
        if not self.mostly(name, dates.DAY_COUNT.fullmatch):
            return False
        # Shorter counts could be days of the year, or years.
        days = floats_of(self.raw.cells[name])
        low, high = np.nanmin(days), np.nanmax(days)
        return bool(high > 366 and low > 60 and not (low >= 1600 and high < 2200))

    def read_dates(self, name: str, hints: DateHints) -> Times:
        if "%" not in (hints.format or "") and self.is_counts(name):
            return dates.from_day_counts(floats_of(self.raw.cells[name]))
        return dates.to_times(text_of(self.raw.cells[name]), hints, self.raw.place)

    def unnamed_parts(self, year: str | None) -> Parts:
        """The fewest columns around a year that tell the rows apart as well as any do."""
        best: Parts = {}
        most = 0.0
        for name in (
            [year] if year else sorted(filter(self.is_years, self.names), key=self.constant)
        ):
            years = floats_of(self.raw.cells[name][:_ROWS_TO_JUDGE])
            if best and 4 * np.sum(np.abs(np.diff(years)) > 1) > len(years):
                continue  # flows of about 2000
            for arrangement in _ARRANGEMENTS:
                parts = self.arranged(name, arrangement)
                if parts and (told := self.told_apart(list(parts.values()))) > 1.3 * most:
                    best, most = parts, told
        if not best:
            raise InputError(
                f"none of its columns ({', '.join(self.names[:20])}) holds dates. Name the time "
                "column with data.time, and give its pattern with data.date_format."
            )
        return best

    def arranged(self, year: str, arrangement: dict[str, int]) -> Parts:
        """The columns that an arrangement puts around a year, if their cells allow it."""
        parts = {}
        for part, shift in arrangement.items():
            at = self.names.index(year) + shift
            if not 0 <= at < len(self.names) or (shift and not self.may_be(self.names[at], part)):
                return {}
            parts[part] = self.names[at]
        return parts

    def may_be(self, name: str, part: str) -> bool:
        """Whether a column that is not named as that part of a date may be it all the same."""
        if not self.fits(name, part) or named_as("key", name) or named_as("label", name):
            return False
        return part != "day" or all(int(c) <= 31 for c in self.samples[name] if c.isdecimal())

    def told_apart(self, names: list[str]) -> float:
        """The share of the first rows that these columns tell apart."""
        columns = [self.raw.cells[name][:_ROWS_TO_JUDGE].to_pylist() for name in names]
        return len(set(zip(*columns, strict=True))) / len(columns[0])

    def with_clock(self, timing: Timing, parts: Parts) -> Timing:
        """Add the time of day from the columns that go with a date that has none."""
        local = timing.times.local
        first = local[:_ROWS_TO_JUDGE]
        if timing.times.offsets is not None or (first > first.astype("M8[D]")).any():
            return timing
        after = self.names[max(map(self.names.index, timing.columns)) + 1 :]
        repeats = self.told_apart(timing.columns) < 0.75
        # In a daily table, a clock elsewhere is a measurement: the time of a peak.
        near = [name for name in self.names if name not in timing.columns] if repeats else after[:1]
        if clocks := [name for name in self.having(dates.CLOCK.fullmatch) if name in near]:
            used, cells = clocks[:1], text_of(self.raw.cells[clocks[0]])
        else:
            used = [parts[part] for part in ("hour", "minute") if part in parts]
            if parts.get("hour") not in near:
                used = self.unnamed_clock(timing.columns, after) if repeats else []
            # An hour that never changes, such as CAMELS' noon, only says that the rows are daily.
            if all(map(self.constant, used)):
                return replace(timing, columns=timing.columns + used)
            cells = _clock(*(self.raw.cells[name] for name in used))
        times = dates.with_clock(timing.times, cells, self.raw.place)
        if (unread := np.isnat(times.local) & ~np.isnat(local)).any():
            row = int(unread.argmax())
            raise InputError(f"{self.raw.place(row)}: '{cells[row]}' is no time of day.")
        return replace(timing, times=times, columns=timing.columns + used)

    def unnamed_clock(self, date: list[str], after: list[str]) -> list[str]:
        """The hour after a date, and the minute after that, as far as the rows need them."""
        used: list[str] = []
        for part, name in zip(("hour", "minute"), after, strict=False):
            if not self.may_be(name, part) or self.told_apart(date + used) > 0.75:
                break
            used.append(name)
        # The 1 and 2 of stacked variables are no hours, and the rest of a value is no clock.
        hours = floats_of(self.raw.cells[used[0]]) if used else np.zeros(1)
        return used if np.nanmax(hours) >= 9 and self.told_apart(date + used) > 0.4 else []

    def with_zone(self, timing: Timing) -> Timing:
        """Add the zone from a column of its own."""
        if timing.times.offsets is None:
            for name in self.having(is_zone):
                # A column that says EST on some rows only is a flag for estimated values.
                if len(self.samples[name]) >= len(self.samples[timing.columns[0]]) - 2:
                    stated, which = distinct(self.raw.cells[name])
                    usgs = name == "tz_cd"
                    times = dates.with_zones(timing.times, stated, which, self.raw.place, usgs)
                    return replace(timing, times=times, columns=[*timing.columns, name])
        return timing


def _check_twins(raw: RawTable, date: str) -> None:
    """Refuse tables that were pasted side by side, each with dates of its own."""
    for name, column in raw.cells.items():
        if name != date and raw.headings[name] == raw.headings[date] != "":
            own, other = text_of(raw.cells[date]), text_of(column)
            differs = pc.and_(pc.not_equal(own, other), pc.not_equal(other, ""))
            if (row := pc.index(differs, True).as_py()) >= 0 and dates.is_date(other[row].as_py()):
                raise InputError(
                    f"{raw.place(row)}: its two columns '{raw.headings[date]}' hold different "
                    "dates. Save each table as a file of its own, and list both in data.path."
                )


def _from_parts(
    raw: RawTable, parts: Parts, hints: DateHints, rule: str | None, fallback: Mapping[str, str]
) -> Timing:
    """Dates from a year with a month and a day, or with a day of the year."""
    wanted = ("month", "day") if "month" in parts else ("day of year", "day")
    rest = [parts[part] for part in wanted if part in parts][: 2 if "month" in parts else 1]
    years, texts = text_of(raw.cells[parts["year"]]), [text_of(raw.cells[name]) for name in rest]
    kind = water_years.WATER if parts["year"] == parts.get("water year") else water_years.CALENDAR
    if any(map(water_years.is_span, _sample(years))):
        kind, years = water_years.SPAN, pc.utf8_slice_codeunits(years, 0, 4)
    order = [list(raw.cells).index(name) for name in (*rest, parts["year"])]
    if "month" in parts:
        months, numbers = _months(texts[0]), floats_of(years)
        if rule := rule or water_years.numbering(numbers, months, kind, fallback):
            years = text_of(
                pa.array(numbers + water_years.years_to_add(months, rule), from_pandas=True)
            )
        if len(rest) == 2 and max(order) == order[-1] and not any(map(date_part, rest)):
            # Nothing names the day and the month, so they are settled as within one cell.
            first, second = (texts[at] for at in np.argsort(order[:2]))
            times = dates.to_times(_joined("/", first, second, years), hints, raw.place)
        else:
            times = dates.to_times(_joined("-", years, *texts), DateHints("yearfirst"), raw.place)
        return Timing(times, [parts["year"], *rest], kind, rule)
    pattern = DateHints("%Y-%j" if rest else None)
    times = dates.to_times(_joined("-", years, *texts), pattern, raw.place)
    return Timing(times, [parts["year"], *rest], kind)


def _months(cells: pa.StringArray) -> NDArray[np.float64]:
    texts, which = distinct(cells)
    numbers = [int(text) if text.isdecimal() else month_number(text) for text in texts]
    return np.array(numbers, float)[which]


def _clock(hour: pa.Array, minute: pa.Array | None = None) -> pa.StringArray:
    hours = text_of(hour)
    if minute is not None:
        return _joined(":", hours, pc.utf8_lpad(text_of(minute), 2, "0"))
    if pc.any(pc.match_substring_regex(hours, r"^\d{3,4}$")).as_py():  # 930 for 09:30
        return pc.utf8_replace_slice(pc.utf8_lpad(hours, 4, "0"), 2, 2, ":")
    return pc.binary_join_element_wise(hours, "00", ":")


def _existing(name: str, raw: RawTable) -> str:
    if (found := match(name, raw.cells)) is None:
        raise unknown_column(name, list(raw.cells), "data.time")
    return found


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and bool(dates.COMPACT.fullmatch(cell))


def _joined(separator: str, *texts: pa.StringArray) -> pa.StringArray:
    return pc.binary_join_element_wise(*texts, separator)


def _sample(column: pa.Array) -> list[str]:
    """The first cells, and some from all along the column."""
    rows = np.union1d(
        np.arange(min(30, len(column))), np.linspace(0, len(column) - 1, 37, dtype=int)
    )
    return [cell for cell in text_of(column.take(rows)).to_pylist() if cell]
