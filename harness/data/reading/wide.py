"""Tables with a column per month, day or hour, unstacked into one series."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading import water_years
from harness.data.reading.cells import NEEDS_A_MARK, WHITESPACE
from harness.data.reading.dates import clock_seconds
from harness.data.reading.header import unique_names
from harness.data.reading.raw import RawTable, floats_of, text_of
from harness.data.reading.time_columns import Timing
from harness.data.reading.vocabulary import (
    MONTH_INITIALS,
    ROMAN_MONTHS,
    date_part,
    month_number,
    named_as,
)
from harness.errors import InputError

HOUR = 3600
FEWEST_MONTHS = 4  # by name; a season's table has fewer than twelve
# The numbers that a full set of columns carries, what each column then is, and its length.
_FULL_SETS = {
    tuple(range(1, 13)): ("month", 1),
    tuple(range(1, 32)): ("day", 1),
    tuple(range(1, 31)): ("day", 1),
    tuple(range(24)): ("hour", HOUR),
    tuple(range(1, 25)): ("hour", HOUR),
    tuple(range(0, 2400, 100)): ("hour", HOUR // 100),
    tuple(range(100, 2500, 100)): ("hour", HOUR // 100),
}
_ONLY_A_NUMBER = re.compile(r"[mdhv]?|he|hrs|uhr|st|nd|rd|th", re.IGNORECASE)  # as in D1, or 1h


@dataclass(frozen=True)
class Spread:
    """Columns that may be the months of a year, the days of a month or the hours of a day."""

    per: str  # "month", "day" or "hour"
    places: tuple[int, ...]  # each column's month, day or second of the day
    series: dict[str, list[str]]  # the columns of each unstacked series
    certain: bool = False  # the headings are months' names or clock times

    @property
    def columns(self) -> list[str]:
        return [name for names in self.series.values() for name in names]


def find_spread(raw: RawTable) -> Spread | None:
    """The columns whose headings count through a year, a month or a day."""
    groups: dict[tuple[str, str, int], dict[int, str]] = defaultdict(dict)
    for name, heading in _with_initials_spelt(raw).items():
        for how, stem, number in _readings(heading):
            again = 0  # the same headings may follow for a second variable
            while number in groups[how, stem, again]:
                again += 1
            groups[how, stem, again][number] = name
    spreads = [s for (how, stem, _), names in groups.items() if (s := _spread(how, stem, names))]
    if not spreads:
        return None
    alike = [each for each in spreads if each.places == spreads[0].places]
    names = unique_names([name for each in alike for name in each.series])
    return replace(spreads[0], series=dict(zip(names, (s.columns for s in alike), strict=True)))


def unnamed_spread(raw: RawTable, timing: Timing) -> Spread | None:
    """In a table without a header: twelve columns after the time, or thirty-one."""
    names = list(raw.cells)
    if any(raw.headings.values()) or not timing.columns:
        return None
    after = names[max(map(names.index, timing.columns)) + 1 :]
    if len(after) == 13:  # the last may be the year's mean or total
        *months, last = (floats_of(raw.cells[name]) for name in after)
        if pd.Series(np.sum(months, axis=0)).corr(pd.Series(last), min_periods=3) > 0.99:
            after.pop()
    return _spread("number", "", dict(enumerate(after, 1))) if len(after) in (12, 31) else None


def applies(spread: Spread, raw: RawTable, timing: Timing, expected: bool) -> bool:
    """Whether the rows are the years, months or days that the columns would divide.

    `expected` says that an earlier file of this kind was unstacked.
    """
    time = np.unique(timing.times.local)
    time = time[~np.isnat(time)]
    whole = time.astype({"month": "M8[Y]", "day": "M8[M]", "hour": "M8[D]"}[spread.per])
    one_each = len(np.unique(whole)) == len(time)
    if spread.per == "month":
        by_day = len(timing.columns) > 1 and (time.astype("M8[M]") == whole).all()
        if spread.certain and not (one_each or by_day):
            raise InputError(
                "it has a column per month, but its rows are neither years nor days of a year. "
                "Give it a column of years, or name one of its columns as data.target."
            )
        return bool(one_each or (by_day and spread.certain))
    if not one_each or (len(time) > 2 and np.diff(whole).min().astype(int) > 1):
        return False
    first, *_, last = columns = next(iter(spread.series.values()))
    if spread.per == "day":  # thirty-one stations would have values on the 31st of April
        short = pd.DatetimeIndex(timing.times.local).days_in_month < len(columns)
        return len(text_of(raw.cells[last]).filter(short).unique()) <= 3
    if spread.certain or expected or next(iter(spread.series)) == "value":
        return True
    # Q1 to Q24 are hours, and no stations, if each row's last value leads on to the next's first.
    order = np.argsort(timing.times.local, kind="stable")
    early, late = (pd.Series(floats_of(raw.cells[name])[order]) for name in (first, last))
    return bool((early - late.shift()).abs().mean() < 0.8 * (early - late).abs().mean())


def unstacked(
    spread: Spread, raw: RawTable, timing: Timing, rule: str | None, fallback: Mapping[str, str]
) -> tuple[RawTable, Timing]:
    """A row for each cell of the spread. The other columns are repeated along with it.

    `rule` is data.water_year, and `fallback` the conventions of an earlier file.
    """
    n_rows, n_places = len(raw.line), len(spread.places)
    row, column = np.divmod(np.arange(n_rows * n_places), n_places)
    start, place = timing.times.local[row], np.array(spread.places)[column]
    if spread.per == "hour":
        local = start.astype("M8[D]") + place.astype("m8[s]")
    else:
        if spread.per == "day":
            month, day = start.astype("M8[M]"), place - 1
        else:
            month, rule = _months(start, place, timing.years, rule, fallback)
            day = (start.astype("M8[D]") - start.astype("M8[Y]")) * (len(timing.columns) > 1)
            timing = replace(timing, water_year=rule)
        local = (month.astype("M8[D]") + day).astype("M8[s]")
        real = local.astype("M8[M]") == month  # a short month adds no dates
        row, column, local = row[real], column[real], local[real]
    long = raw.without(spread.columns).take(row)
    cells, units = {}, {}
    for name, names in spread.series.items():
        columns = [raw.cells[each] for each in names]
        if len({each.type for each in columns}) > 1:
            columns = list(map(text_of, columns))
        cells[name] = pa.concat_arrays(columns).take(column * n_rows + row)
        if raw.delimiter == WHITESPACE and (blank := pc.index(cells[name], "").as_py()) >= 0:
            raise InputError(f"{long.place(blank)} has too few cells. {NEEDS_A_MARK}")
        if names[0] in raw.units:
            units[name] = raw.units[names[0]]
    others = {f"{n} of the row" if n in cells else n: each for n, each in long.cells.items()}
    offsets = None if timing.times.offsets is None else timing.times.offsets[row]
    times = replace(timing.times, local=local, offsets=offsets)
    return replace(long, cells=cells | others, units=units), replace(timing, times=times)


def _months(
    start: NDArray[np.datetime64],
    months: NDArray[np.int64],
    kind: str,
    rule: str | None,
    fallback: Mapping[str, str],
) -> tuple[NDArray[np.datetime64], str | None]:
    """Each cell's month, and the rule for water years if the columns do not start in January."""
    years = start.astype("M8[Y]")
    # The columns' order shows where the year starts, whatever the order of the rows.
    one_year = months[: len(np.unique(months))].astype(float)
    pattern = np.repeat([0.0, 1.0, 2.0], len(one_year)), np.tile(one_year, 3)
    if rule := rule or water_years.numbering(*pattern, kind, fallback):
        years = years + water_years.years_to_add(months.astype(float), rule)
    return years.astype("M8[M]") + (months - 1), rule


def _with_initials_spelt(raw: RawTable) -> dict[str, str]:
    """Each column's heading, with the months' numbers in place of J, F, M, A, M, ..."""
    headings = {name: raw.headings[name] for name in raw.cells}
    letters = [name for name, heading in headings.items() if len(heading) == 1]
    run = "".join(headings[name] for name in letters).upper()
    if len(run) == 12 and (start := (2 * MONTH_INITIALS).find(run)) >= 0:
        headings |= {name: str((start + at) % 12 + 1) for at, name in enumerate(letters)}
    return headings


def _readings(heading: str) -> list[tuple[str, str, int]]:
    """The ways in which a heading counts: by what, the rest of it, and the number."""
    start = re.sub(r"(?<=\d) ?[-–] ?\d\d?(:\d\d)? ?h?$", "", heading)  # 01:00-02:00 starts at one
    if not np.isnan(seconds := clock_seconds(re.sub(r"(?i)^(\d\d?) ?([ap]m)$", r"\1:00\2", start))):
        return [("clock", "", int(seconds))]
    if heading in ROMAN_MONTHS:
        return [("number", "", 1 + ROMAN_MONTHS.index(heading))]
    readings = []
    for found in re.finditer(r"\d+|(?:[^\W\d_]|\ufffd){3,}", start[:100]):
        rest = (
            f"{start[: found.start()].strip(' _.-')} {start[found.end() :].strip(' _.-')}".strip()
        )
        if found[0].isdecimal():
            ordinal = rest in ("st", "nd", "rd", "th")
            readings.append(("number", "" if ordinal else rest, int(found[0])))
        elif month := month_number(found[0]):
            readings.append(("name", rest, month))
    return readings


def _spread(how: str, stem: str, names: dict[int, str]) -> Spread | None:
    """The spread that columns with one stem make, if their numbers are a full set."""
    numbers = list(names)
    if len(numbers) < 2 or named_as("label", stem) or named_as("key", stem):
        return None
    bare = _ONLY_A_NUMBER.fullmatch(stem) or date_part(stem)
    series = {"value" if bare else stem: list(names.values())}
    if how == "clock":
        # A last column of 0:00 is the midnight that ends the day.
        numbers[-1] += 24 * HOUR if numbers[-1] == 0 else 0
        return Spread("hour", tuple(numbers), series, certain=True)
    if how == "name":
        in_turn = len(numbers) == 12 or all(step % 12 == 1 for step in np.diff(numbers))
        if len(numbers) == 12 and not all(step % 12 == 1 for step in np.diff(numbers)):
            numbers.sort()  # by the alphabet, as a pivot table leaves them
            series = {name: [names[month] for month in numbers] for name in series}
        enough = len(numbers) >= FEWEST_MONTHS and in_turn
        return Spread("month", tuple(numbers), series, certain=True) if enough else None
    if (full := tuple(sorted(numbers))) not in _FULL_SETS:
        return None
    per, length = _FULL_SETS[full]
    if per != "month" or not all(step % 12 == 1 for step in np.diff(numbers)):
        numbers, series = list(full), {name: [names[n] for n in full] for name in series}
    return Spread(per, tuple(number * length for number in numbers), series)
