"""Time steps, and the regular grid that a file's rows are placed on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.errors import InputError

MAX_GRID_VALUES = 200_000_000  # steps x (columns + 1); 1.6 GB
DAY = 86_400
_SECONDS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
_MONTHS = {"year": 12, "month": 1}
_SHORT = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}
_SHORT |= {"mo": "month", "ms": "month", "me": "month", "ys": "year", "daily": "day"}
_USUAL = 60 * np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440, 10080])
JITTER = 20  # a stamp may be off by one such part of a step


@dataclass(frozen=True)
class Step:
    """A fixed number of seconds, or else of calendar months."""

    seconds: int = 0
    months: int = 0

    def __str__(self) -> str:
        size, units = (self.months, _MONTHS) if self.months else (self.seconds, _SECONDS)
        unit = next(unit for unit in units if size % units[unit] == 0)
        count = size // units[unit]
        return f"{count} {unit}s" if count > 1 else f"{count} {unit}"

    @classmethod
    def parse(cls, text: str) -> "Step":
        if found := re.fullmatch(r"([1-9]\d{0,4})?\s*([a-z]+)", text.strip().lower()):
            count = int(found[1] or 1)
            unit = _SHORT.get(found[2], found[2].removesuffix("ly").removesuffix("s"))
            if unit in _SECONDS or unit in _MONTHS:
                return cls(count * _SECONDS.get(unit, 0), count * _MONTHS.get(unit, 0))
        raise InputError(f"data.resample={text} is no step: write 15min, 1h, 1d, 1week or 1month.")

    def count(self, time: NDArray[np.datetime64]) -> NDArray[np.int64]:
        """Times as whole months or seconds since 1970, whichever this step is measured in."""
        return time.astype("M8[M]" if self.months else "M8[s]").astype(np.int64)

    @property
    def size(self) -> int:
        return self.months or self.seconds

    @property
    def in_days(self) -> bool:
        """Whether it is made of whole days, as months are."""
        return not self.seconds % DAY


@dataclass(frozen=True)
class Gridded:
    """A row for every step from the first to the last; what is missing is NaN.

    Only rows that are still to be resampled may be closer together or further apart than `step`.
    """

    frame: pd.DataFrame
    step: Step
    off_grid: int = 0  # rows that lay between steps and were left out

    @property
    def time(self) -> NDArray[np.datetime64]:
        return self.frame.index.to_numpy()

    def extended(self, steps: int) -> NDArray[np.datetime64]:
        """The grid's times, continued past the last row."""
        counts = self.step.count(self.time[-1:]) + self.step.size * np.arange(1, steps + 1)
        return np.concatenate([self.time, _times(counts, self.step, self.time)])


def when(time: Any) -> str:
    """A time as people write it: without the parts that are zero."""
    text = str(np.datetime64(time, "s")).replace("T", " ")
    return (
        text.removesuffix(" 00:00:00") if text.endswith(" 00:00:00") else text.removesuffix(":00")
    )


def infer_step(time: NDArray[np.datetime64]) -> Step:
    """The most common interval. Unlike pandas' own inference, this copes with gaps."""
    if len(time) < 2:
        raise InputError(f"There is only one row, at {when(time[0])}: that makes no time series.")
    intervals = np.diff(time).astype(np.int64)
    seconds = mode(intervals)
    if seconds >= 28 * DAY:
        months = mode(np.diff(Step(months=1).count(time)))
        days = pd.DatetimeIndex(time).day
        if months and (days.nunique() == 1 or len(time) < 5 or (intervals % seconds).any()):
            return Step(months=months)
    elif np.mean(intervals == seconds) < 0.4 and seconds not in _USUAL:
        # A clock that jitters, or readings taken by hand.
        seconds = int(_USUAL[np.abs(np.log(_USUAL / np.median(intervals))).argmin()])
    return Step(seconds=seconds)


def on_grid(frame: pd.DataFrame, step: Step) -> Gridded:
    """Place rows on a grid. Those between steps are left out."""
    time = frame.index.to_numpy()
    counts = step.count(time)
    origin = counts[0] - (counts[0] - mode(counts % step.size)) % step.size
    # Stamps may be a little off, as daily ones in local time are for half the year.
    slack = step.seconds // JITTER
    position, excess = np.divmod(counts - origin + slack, step.size)
    fits = excess <= 2 * slack
    fits[1:] &= ~(fits[:-1] & (position[1:] == position[:-1]))
    if np.mean(~fits) > 0.05:
        raise InputError(
            f"The time step is irregular: mostly {step}, but {np.sum(~fits):,} rows lie between "
            f"steps, the first at {when(time[~fits][0])}. Use data.resample to average them to one "
            "step, or data.start and data.end to take a regular stretch."
        )
    time, start = time[fits], position[fits][0]
    position = position[fits] - start
    check_extent(position, time, step, frame.shape[1])
    index = _times(origin + step.size * (start + np.arange(position[-1] + 1)), step, time)
    if step.months:
        index[position] = time
    values = np.full((len(index), frame.shape[1]), np.nan, order="F")
    values[position] = frame.to_numpy()[fits]
    regular = pd.DataFrame(values, pd.DatetimeIndex(index), frame.columns, copy=False)
    return Gridded(regular, step, int(np.sum(~fits)))


def joined(parts: Sequence[Gridded]) -> Gridded:
    """Several files' columns side by side."""
    first = parts[0]
    if len(parts) == 1:
        return first
    frames = []
    for part in parts:
        apart = first.step.count(part.time[:1]) - first.step.count(first.time[:1])
        if part.step != first.step or apart[0] % first.step.size:
            raise InputError(
                f"The files' times do not line up: every {first.step} from {when(first.time[0])} "
                f"in one, every {part.step} from {when(part.time[0])} in another. Set "
                "data.resample to a common step, with data.sum for rain."
            )
        index = _times(part.step.count(part.time), part.step, first.time)
        frames.append(part.frame.set_axis(pd.DatetimeIndex(index)))
    return on_grid(pd.concat(frames, axis=1, sort=True), first.step)


def _times(
    counts: NDArray[np.int64], step: Step, like: NDArray[np.datetime64]
) -> NDArray[np.datetime64]:
    """The inverse of `Step.count`. Months get the day and hour that is usual in `like`."""
    if not step.months:
        return counts.astype("M8[s]")
    day, clock = np.divmod((like - like.astype("M8[M]")).astype(np.int64), DAY)
    usual = 30 if pd.DatetimeIndex(like).is_month_end.mean() > 0.5 else mode(day)
    month = counts.astype("M8[M]")
    last = (month + 1).astype("M8[D]") - 1
    return np.minimum(month.astype("M8[D]") + usual, last).astype("M8[s]") + mode(clock)


def check_extent(
    position: NDArray[np.int64], time: NDArray[np.datetime64], step: Step, columns: int
) -> None:
    """Refuse a grid that a stray date would stretch, or that is too large to hold."""
    if len(position) < 2:
        return
    steps, widest = int(position[-1]) + 1, int(np.diff(position).argmax())
    gap = f"There is no row between {when(time[widest])} and {when(time[widest + 1])}"
    mend = "Correct a wrong date, or choose a period with data.start and data.end."
    beyond = min(widest + 1, len(position) - widest - 1)
    if beyond <= len(position) / 20 and position[widest + 1] - position[widest] > 0.75 * steps:
        raise InputError(f"{gap}, and all but {beyond:,} lie on one side of that. {mend}")
    if steps * (columns + 1) > MAX_GRID_VALUES:
        raise InputError(
            f"{steps:,} steps of {step} in {columns + 1} columns are past the limit of "
            f"{MAX_GRID_VALUES:,} values. {gap}. {mend}"
        )


def mode(values: NDArray[np.int64]) -> int:
    """The most common value."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
