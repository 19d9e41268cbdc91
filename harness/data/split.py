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

_NEVER = np.datetime64("9999-12-31", "s")


@dataclass(frozen=True)
class Split:
    """Where the held-out blocks start on the grid. An empty block starts where the next does."""

    validation: int
    test: int
    end: int  # one past the last step used; before the record's end for all but the last fold
    validation_start: np.datetime64  # the two starts as times, later than any if past the record
    test_start: np.datetime64
    fold: int | None = None

    @property
    def blocks(self) -> dict[str, slice]:
        return {
            "training": slice(0, self.validation),
            "validation": slice(self.validation, self.test),
            "test": slice(self.test, self.end),
        }


def split_grid(time: NDArray[np.datetime64], split: SplitSettings) -> Split:
    """Cut a time grid into training, validation and test blocks, in that order."""
    record = f"The record has {len(time):,} steps, from {when(time[0])} to {when(time[-1])}."
    if split.folds or split.fold:
        test, end = _fold(len(time), split, record)
    else:
        test, end = _test_start(time, split, record), len(time)
    if (share := _fraction(split.validation, "split.validation")) is not None:
        validation = test - (max(1, round(end * share)) if share else 0)
    else:
        validation = int(np.searchsorted(time, moment(split.validation, "split.validation")))
    setting = f"split.validation={_typed(split.validation)}"
    if share is None and validation == end:
        raise InputError(f"{setting} leaves nothing to validate on. {record}")
    if not 0 < validation <= test:
        problem = "leaves nothing to train on" if validation <= 0 else "lies inside the test block"
        testing = f": testing starts on {when(time[test])}" if test < end else ""
        raise InputError(f"{setting} {problem}{testing}. {record}")
    starts = [time[step] if step < len(time) else _NEVER for step in (validation, test)]
    return Split(validation, test, end, starts[0], starts[1], split.fold or split.folds)


def _test_start(time: NDArray[np.datetime64], split: SplitSettings, record: str) -> int:
    share = _fraction(split.test, "split.test")
    if share == 0:
        return len(time)
    if share is None:
        test = int(np.searchsorted(time, moment(split.test, "split.test")))
    else:
        test = math.floor(round(len(time) * (1 - share), 6))
    if not 0 < test < len(time):
        lacking = "train" if test <= 0 else "test"
        raise InputError(
            f"split.test={_typed(split.test)} leaves nothing to {lacking} on. {record}"
        )
    return test


def _fold(steps: int, split: SplitSettings, record: str) -> tuple[int, int]:
    """The first step of a fold's test period, and one past its last. The default is the last."""
    if not split.folds:
        raise InputError(f"split.fold={split.fold} picks one of several folds: set split.folds.")
    folds, fold = split.folds, split.fold or split.folds
    if fold > folds:
        raise InputError(f"split.fold={fold} is past the last of split.folds={folds}.")
    if _fraction(split.test, "split.test") == 0:
        raise InputError("split.folds asks for test periods and split.test=0 for none: drop one.")
    if _fraction(split.validation, "split.validation") is None:
        raise InputError(
            f"Each fold has its own validation block, so split.validation must be a fraction such "
            f"as 0.15, not the date {_typed(split.validation)}."
        )
    half = steps // 2
    if steps - half < folds:
        raise InputError(f"split.folds={folds} leaves some folds nothing to test on. {record}")
    return half + (steps - half) * (fold - 1) // folds, half + (steps - half) * fold // folds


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
