"""Years that do not start in January."""

import calendar
import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from harness.data.reading.vocabulary import month_number
from harness.errors import InputError

CALENDAR, WATER, SPAN = "year", "water year", "span"  # what a column of years is written as
SEPTEMBER = 9  # a year that starts then or later is numbered by its end, as nearly all services do
_SPAN = re.compile(r"(1[6-9]\d\d|20\d\d) ?[-/–] ?(\d\d|\d{4})")


def is_span(cell: str) -> bool:
    """Whether a cell is a year such as 1990/91."""
    found = _SPAN.fullmatch(cell)
    return bool(found and str(int(found[1]) + 1).endswith(found[2]))


def numbering(
    years: NDArray[np.float64], months: NDArray[np.float64], kind: str, fallback: Mapping[str, str]
) -> str | None:
    """How the years are numbered, as a value of data.water_year; None for calendar years.

    Args:
        years: Each row's year, in the order of the file.
        months: Each row's month.
        kind: What the column of years is written as: CALENDAR, WATER or SPAN.
        fallback: For each kind, the numbering to take if the rows do not show one.
    """
    dated = ~np.isnan(years + months)
    start, turns = _first_month(years[dated], months[dated])
    # A column that is called only Year must show its turn twice, or it may be rows out of order.
    if start == 1 or (kind == CALENDAR and turns < 2):
        if kind == CALENDAR:
            return fallback.get(kind)
    elif kind == SPAN:
        return f"from_{_name(start)}"
    elif start >= SEPTEMBER:
        return f"to_{_name(start - 1)}"
    if kind in fallback:
        return fallback[kind]
    start = start if start > 1 else 10
    raise InputError(
        "its years are water years, and the rows do not show which calendar year each month is in. "
        f"Set data.water_year=to_{_name(start - 1)} if 2001 is the year that ends in "
        f"{calendar.month_name[start - 1]} 2001, or data.water_year=from_{_name(start)} if it "
        f"starts in {calendar.month_name[start]} 2001; other months are named likewise."
    )


def years_to_add(months: NDArray[np.float64], rule: str) -> NDArray[np.int64]:
    """What turns each row's water year into its calendar year, under data.water_year=`rule`."""
    side, _, name = rule.lower().partition("_")
    if side not in ("to", "from") or (month := month_number(name)) is None:
        raise InputError(
            f"data.water_year={rule} is unknown: write to_sep for a year that is numbered by the "
            "September that ends it, or from_oct for one numbered by the October that starts it."
        )
    return -(months > month).astype(np.int64) if side == "to" else (months < month).astype(np.int64)


def note(rule: str) -> str:
    """The rule in words."""
    side, _, name = rule.lower().partition("_")
    month = calendar.month_name[month_number(name) or 0]
    return (
        f"Read the years as water years: 2001 {'ends' if side == 'to' else 'starts'} in {month} "
        "2001. data.water_year sets another rule."
    )


def _first_month(years: NDArray[np.float64], months: NDArray[np.float64]) -> tuple[int, int]:
    """The start that puts the rows in order, and how often that mends it; January on a tie."""
    changes = np.flatnonzero(np.diff(12 * years + months, prepend=np.nan))
    years, months = years[changes], months[changes]

    def disorder(start: int) -> int:
        """The rows that go back in time, or leap more than a year."""
        steps = np.diff(12 * years + (months - start) % 12)
        return int(min(np.sum(steps < 0), np.sum(steps > 0)) + np.sum(np.abs(steps) > 12))

    # Of equally good starts the latest is taken, which is a month that the rows have.
    start = min((1, *range(12, 1, -1)), key=disorder)
    if 4 * disorder(start) > disorder(1) + len(years) // 24:
        return 1, 0
    return start, disorder(1) - disorder(start)


def _name(month: int) -> str:
    return calendar.month_abbr[month].lower()
