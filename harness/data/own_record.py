"""Columns that restate the target, and so would give away the answer at the step being forecast."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.reading.units import name_and_unit, same_unit
from harness.data.reading.vocabulary import EXTREMES, MEAN, quantity, words

FEWEST_PAIRS, MOST_PAIRS = 10, 20_000
# The share of the variance that a straight line may leave: little more than rounding does, unless
# the names say as well that both columns hold one quantity.
UNEXPLAINED, UNEXPLAINED_IF_NAMED = 1e-4, 1e-2
_STATISTICS = {**EXTREMES, "mean": MEAN}
_ANY_STATISTIC = "|".join(_STATISTICS.values())
_FILLER = r"daily|hourly|monthly|value|obs|observed|(?:^|(?<= ))\d+(?= 000\d\d)"  # and USGS' series


def own_record(training: pd.DataFrame, target: str, units: Mapping[str, str]) -> dict[str, str]:
    """The columns that restate the target, each with how it does so.

    Args:
        training: The training rows of the target and of the columns to judge.
        target: The target's name.
        units: Each column's unit, which may be empty.
    """
    found = {}
    whole = training[target].to_numpy()
    for name in training.columns.drop(target):
        kinds = {quantity(column, units[column]) for column in (name, target)}
        values = training[name].to_numpy()
        both = np.flatnonzero(~np.isnan(values + whole))
        if len(kinds - {""}) > 1 or len(both) < FEWEST_PAIRS:
            continue
        rows = both[:: 1 + len(both) // MOST_PAIRS]
        other, own = values[rows], whole[rows]
        converted = "" not in kinds and not same_unit(units[name], units[target])
        if how := _as_statistic(name, target, other, own):
            found[name] = how
        elif _on_a_line(other, own, named=converted or _stem(name) == _stem(target)):
            found[name] = "the target in another unit"
    return found


def statistic_in(name: str) -> str:
    """Whether a name says "minimum", "maximum" or "mean", as flow_min and Qmax do; or nothing."""
    text = _spaced(name)
    said = (kind for kind, ways in _STATISTICS.items() if re.search(_as_word(ways), text))
    return next(said, "")


def _as_statistic(
    name: str, target: str, other: NDArray[np.float64], own: NDArray[np.float64]
) -> str:
    statistic, stem = statistic_in(name), _stem(name)
    if statistic not in EXTREMES and statistic_in(target) not in EXTREMES:
        return ""
    how = f"the target's {statistic or 'mean'}"
    if stem == _stem(target) and _correlation(other, own) > 0.3:
        return how
    # Under another name, as Qmax beside discharge, the values must show it.
    below = statistic == "minimum" or statistic_in(target) == "maximum"
    bounds = np.mean(other <= own if below else other >= own) > 0.98
    close = np.median(np.abs(other - own)) < own.std() or not stem
    return how if bounds and close and " " not in stem and _correlation(other, own) > 0.7 else ""


def _on_a_line(other: NDArray[np.float64], own: NDArray[np.float64], named: bool) -> bool:
    together = np.sign(np.diff(other) * np.diff(own))
    if abs(together.sum()) < 0.5 * np.count_nonzero(together):  # a quick no for most columns
        return False
    x, y = np.unique(np.column_stack([other, own]), axis=0).T
    if len(x) < FEWEST_PAIRS or not _correlation(x, y):
        return False
    error = np.abs(y - np.polyval(np.polyfit(x, y, 1), x))
    kept = error <= np.quantile(error, 0.98)  # a few values were corrected in one column only
    x, y = x[kept], y[kept]
    if not (correlation := _correlation(x, y)):
        return False
    rounding = sum(np.diff(np.unique(values)).min() ** 2 / (6 * values.var()) for values in (x, y))
    allowed = UNEXPLAINED_IF_NAMED if named else min(UNEXPLAINED + rounding, UNEXPLAINED_IF_NAMED)
    return bool(1 - correlation**2 < allowed)


def _correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def _stem(name: str) -> str:
    """What is measured, without its unit or statistic."""
    return " ".join(re.sub(_as_word(f"{_ANY_STATISTIC}|{_FILLER}"), "", _spaced(name)).split())


def _spaced(name: str) -> str:
    """A name's words without its unit; tmax becomes two words, and the min of 15min none."""
    stem, unit = name_and_unit(name)
    if re.fullmatch(_ANY_STATISTIC, words(unit)):  # as in Flow (max)
        stem = name
    text = words(re.sub(r"(?i)(\d) ?min(?![a-z])", r"\1", stem))
    return re.sub(r"\b([a-z]+?)(min|max|mean|avg)\b", r"\1 \2", text)


def _as_word(pattern: str) -> str:
    return rf"(?<!\S)(?:{pattern})(?!\S)"
