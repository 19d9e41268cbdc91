"""What to forecast, and from what, when the user does not say. Only training rows are looked at."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.data.own_record import statistic_in
from harness.data.reading.vocabulary import EXTREMES, PART_RANGES, date_part, named_as, quantity
from harness.data.windows import Window, all_of

GAUGED = ("flow", "level")
MOST_LEVELS = 6  # of a quality level that is known by its values alone
FIRST_YEAR = 1600
FEWEST_ROWS = 30  # to tell such a level, or a counter, from a measurement


def unmeasured(name: str, training: pd.Series) -> str:
    """Why a column is no measurement, or nothing if it is one.

    `training` holds the file's own values: a mean of flags no longer looks like a flag.
    """
    values = training.dropna().to_numpy()
    if not len(values):
        return "empty"
    if values.min() == values.max():
        return "constant"
    whole, changes = (values == np.rint(values)).all(), np.diff(values)
    low, high = PART_RANGES.get(date_part(name), (0, 0))
    if whole and named_as("label", name):
        return "a code or flag"
    if whole and low <= values.min() and values.max() <= high:
        return "part of the date"
    if whole and named_as("counter", name) and np.mean(changes > 0) > 0.9:
        return "a row number"
    if quantity(name) or len(values) < FEWEST_ROWS:
        return ""
    # A logger's count starts again now and then, and a decimal year is rounded.
    usual = np.median(changes)
    steady = usual and np.mean(np.isclose(changes, usual, rtol=0.05, atol=0)) > 0.9
    if steady and (whole or values.min() > FIRST_YEAR):
        return "a row number" if whole else "a measure of time"
    grades = values.min() > 0 and (values.max() <= 10 or not (values % 10).any())
    if whole and grades and np.count_nonzero(changes) < MOST_LEVELS:
        return "a code or flag"
    return ""


def guess_target(units: Mapping[str, str]) -> str:
    """The likeliest target among the measured columns, given in order with their units.

    It is the only one named as a flow or a level. With none it is the first, and with several the
    first that is not weather. A logger's own readings, and minima and maxima, come last.
    """
    kinds = {name: quantity(name, unit) for name, unit in units.items()}
    names = [name for name in units if kinds[name] != "logger"] or list(units)
    gauged = [name for name in names if kinds[name] in GAUGED]
    gauged = [name for name in gauged if statistic_in(name) not in EXTREMES] or gauged
    if len(gauged) == 1:
        return gauged[0]
    if gauged:
        names = [name for name in names if name in gauged or not kinds[name]]
    bare_extremes = [name for name in names if not kinds[name] and statistic_in(name) in EXTREMES]
    return next((name for name in names if name not in bare_extremes), names[0])


def patchy_inputs(training: pd.DataFrame, window: Window) -> dict[str, str]:
    """The inputs with the most gaps, which must go for half of the samples to remain, and why."""
    reasons = {}
    masks = window.scorable(training)
    possible = masks[window.target]
    while all_of(masks).sum() < possible.sum() / 2:
        kept = {name: (masks[name] & possible).sum() for name in masks if name != window.target}
        worst = min(kept, key=kept.__getitem__)
        reasons[worst] = f"too many gaps: there for {kept[worst] / possible.sum():.0%} of samples"
        del masks[worst]
    return reasons


def rain_among(columns: list[str]) -> str | None:
    """The first column that is named as rain."""
    rainy = (name for name in columns if named_as("rain", name))
    return next((name for name in rainy if not named_as("label", name)), None)
