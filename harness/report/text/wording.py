"""Numbers and lists, as they are written for people. Imports nothing heavy."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median_high

from harness.records import Record

MISSING = "–"
_DIGITS = 4  # significant ones
_MOST_DECIMALS = 8
_LARGEST_PLAIN = 1e9  # from here on, a number is written with an exponent


def number(value: float) -> str:
    """Four significant digits, or every digit of a count or of a number in the thousands."""
    return numbers([value])[0]


def numbers(values: Sequence[float], decimals: int | None = None) -> list[str]:
    """A column in one format. By default, a typical value in it gets four significant digits."""
    places = decimals_for(values) if decimals is None else decimals
    return [_in_format(value, places) for value in values]


def decimals_for(values: Sequence[float], digits: int = _DIGITS) -> int:
    """The decimals that give a typical one of these values so many significant digits."""
    finite = [value for value in values if math.isfinite(value)]
    if not any(finite) or all(isinstance(value, int) for value in finite):
        return 0
    magnitude = math.floor(math.log10(median_high(abs(value) for value in finite if value)))
    return max(0, digits - 1 - magnitude)


def rounded(value: float) -> str:
    """Two significant digits, as befits a ratio of costs."""
    if math.isinf(value):
        return "infinity"
    two_digits = float(f"{value:.2g}")
    return numbers([two_digits], max(0, 1 - math.floor(math.log10(two_digits or 10))))[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 or noun == "series" else "s")


def listed(names: Iterable[str], most: int = 5) -> str:
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} others"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def troubles(runs: Iterable[Record]) -> str:
    """Such as "2 constant, 1 failed"; empty if every run is ok."""
    counts = Counter(run.status for run in runs if run.status != "ok")
    return ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))


def baseline_name(label: str) -> str:
    """A baseline's label where "linear" alone could be misread, as beside SVR's kernels."""
    return label.replace("linear", "linear regression", 1)


def with_unit(name: str, run: Record) -> str:
    unit = run.facts.unit
    return f"{name} ({unit})" if unit and unit not in name else name


def _in_format(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return MISSING
    if decimals > _MOST_DECIMALS or (abs(value) >= _LARGEST_PLAIN and not isinstance(value, int)):
        return f"{value:.{_DIGITS - 1}e}"
    smallest = 10.0**-decimals
    if 0 < value < smallest / 2:
        return f"<{smallest:.{decimals}f}"
    return f"{value:z,.{decimals}f}"
