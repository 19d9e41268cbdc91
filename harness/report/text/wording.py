"""Numbers and lists, as they are written for people."""

import math
from collections import Counter
from collections.abc import Iterable

from harness.records import Record

MISSING = "–"


def number(value: float) -> str:
    """Four significant digits, or every digit of a count or of a number in the thousands."""
    if not math.isfinite(value):
        return MISSING
    if isinstance(value, int) or value == 0 or 1000 <= abs(value) < 1e6:
        return f"{value or 0:,.0f}"
    return f"{value:#.4g}".rstrip(".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Iterable[str], most: int = 7) -> str:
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
