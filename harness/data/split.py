"""Dates that users type, and the three chronological blocks."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.grid import when
from harness.data.settings import SplitSettings
from harness.errors import InputError


@dataclass(frozen=True)
class Split:
    """The grid positions at which the held-out blocks start; equal with no validation block."""

    validation: int
    test: int


def split_grid(time: NDArray[np.datetime64], split: SplitSettings) -> Split:
    steps = len(time)
    if (share := _fraction(split.test, "split.test")) is not None:
        test = math.floor(round(steps * (1 - share), 6))
    else:
        test = int(np.searchsorted(time, moment(split.test, "split.test")))
    if (share := _fraction(split.validation, "split.validation")) is not None:
        validation = test - (max(1, round(steps * share)) if share else 0)
    else:
        validation = int(np.searchsorted(time, moment(split.validation, "split.validation")))
    record = f"The record has {steps:,} steps, from {when(time[0])} to {when(time[-1])}."
    if not 0 < test < steps:
        lacking = "train" if test <= 0 else "test"
        raise InputError(
            f"split.test={_typed(split.test)} leaves nothing to {lacking} on. {record}"
        )
    if not 0 < validation <= test:
        problem = "leaves nothing to train on" if validation <= 0 else "lies inside the test block"
        raise InputError(
            f"split.validation={_typed(split.validation)} {problem}: testing starts on "
            f"{when(time[test])}. {record}"
        )
    return Split(validation, test)


def moment(value: float | str, key: str, last: bool = False) -> np.datetime64:
    """The first second of a year, month, day or time, or its last; in UTC if it names a zone."""
    text = _typed(value).strip()
    try:
        if re.fullmatch(r"\d{4}([-/]\d\d?){0,2}|\d{8}", text):
            period = pd.Period(text)
            return np.datetime64(period.end_time if last else period.start_time, "s")
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d", text):
            return np.datetime64(pd.to_datetime(text, utc=True).tz_localize(None), "s")
    except ValueError:
        pass
    raise InputError(f"{key}={text} is no date: write 2015, 2015-06-30 or 2015-06-30T12:00.")


def _fraction(value: float | str, key: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    if 0 <= number < 1:
        return number
    if number >= 1000 and number.is_integer():  # a year, or a compact date
        return None
    raise InputError(f"{key} must be a fraction below 1, such as 0.2, or a date; not {number:g}.")


def _typed(value: float | str) -> str:
    return str(value).removesuffix(".0")
