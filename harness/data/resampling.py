"""Means and sums over longer steps, from readings that need not be evenly spaced.

Means follow the trapezoid rule. Whether the time between two readings is a gap depends on the pace
that the logger keeps around them: an hour is no gap in the years when it read hourly.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.grid import DAY, JITTER, Gridded, Step, check_extent, mode, on_grid
from harness.data.reading.zones import FileClock
from harness.errors import InputError

PACE_RUN = 8  # equal intervals in a row that show a pace
PACE_REACH = 100  # a pace excuses such intervals up to this many of them away
MOST_PACES = 20
_MONDAY = 4 * DAY  # the first of 1970; weekly bins start on it
Counts = NDArray[np.int64]  # times or intervals, in seconds or in months


def readings(frame: pd.DataFrame, step: Step) -> Gridded:
    """Every row of a file that is to be resampled, with blank rows in its gaps for filling."""
    if step.months:
        return on_grid(frame, step)
    counts = _steadied(step.count(frame.index.to_numpy()), step.size)
    check_extent((counts - counts[0]) // step.size, counts.astype("M8[s]"), step, frame.shape[1])
    intervals, spans = np.diff(counts), _spans(counts, step.size)[:-1]
    lacking = np.maximum(np.rint(intervals / spans).astype(np.int64) - 1, 0)
    before = np.repeat(np.arange(len(lacking)), lacking)
    nth = 1 + np.arange(len(before)) - (np.cumsum(lacking) - lacking)[before]
    stamps = np.insert(counts, before + 1, counts[before] + nth * spans[before])
    values = np.insert(frame.to_numpy(), before + 1, np.nan, axis=0)
    index = pd.DatetimeIndex(stamps.astype("M8[s]"))
    return Gridded(pd.DataFrame(values, index, frame.columns, copy=False), step)


def resampled(fine: Gridded, step: Step, summed: Sequence[str], clock: FileClock | None) -> Gridded:
    """Time-weighted means, or sums, over each `step`, stamped with its start.

    Args:
        fine: The result of `readings`.
        step: The longer step. One that has a gap in it is NaN.
        summed: The columns to add up.
        clock: The clock by which days and months are cut, if the times are in UTC.
    """
    _check_steps(fine.step, step)
    clock = clock if step.in_days else None
    ends = fine.time[[0, -1]]
    origin = _MONDAY if step.seconds else 0
    first, last = (step.count(clock.local(ends) if clock else ends) - origin) // step.size
    starts = origin + step.size * np.arange(first, last + 2)
    starts = starts.astype("M8[M]" if step.months else "M8[s]").astype("M8[s]")
    edges = fine.step.count(clock.utc(starts) if clock else starts)
    counts = fine.step.count(fine.time)
    columns = {}
    for name, column in fine.frame.items():
        present = column.notna().to_numpy()
        values = column.to_numpy()[present]
        columns[name] = _binned(counts[present], values, edges, fine.step.size, name in summed)
    return Gridded(pd.DataFrame(columns, pd.DatetimeIndex(starts[:-1])), step)


def slower_pace(column: pd.Series, step: Step) -> Step | None:
    """A longer step at which a column is read for more than a twentieth of its time, if any."""
    intervals = np.diff(step.count(column.dropna().index.to_numpy()))
    if step.months or not len(intervals):
        return None
    paces = _paces(intervals, step.size, np.inf)
    kept = [pace for pace, at in paces.items() if 20 * pace * len(at) > intervals.sum()]
    return Step(seconds=max(kept)) if kept else None


def _check_steps(fine: Step, step: Step) -> None:
    if fine.months:
        fits = step.months and not step.months % fine.months
    else:
        size = step.seconds or DAY
        fits = not size % fine.seconds or size > PACE_RUN * fine.seconds
    if not fits:
        raise InputError(
            f"Steps of {fine} do not add up to {step}: set data.resample to a multiple of the "
            "file's step."
        )


def _binned(
    counts: Counts, values: NDArray[np.float64], edges: Counts, usual: int, add: bool
) -> NDArray[np.float64]:
    """One column between `edges`. A bin uses only the readings that are stamped within it."""
    result = np.full(len(edges) - 1, np.nan)
    if not len(counts):
        return result
    longest = int(np.diff(edges).max())
    bins = np.searchsorted(edges, counts, side="right") - 1
    # Readings at 9:00 stand for their own day, and those at half past for their own hour.
    phases = (counts - edges[bins]) % usual
    if np.mean(phases == (phase := mode(phases))) > 0.5:
        edges = edges + phase
    spans = _spans(counts, usual, longest, lenient=not add)

    first = np.flatnonzero(np.diff(bins, prepend=-1))
    last = np.append(first[1:], len(bins)) - 1
    slack = spans // JITTER
    reach = counts + spans + slack
    broken = np.append(reach[:-1] < counts[1:], True)  # a gap follows the reading
    begun = (counts - slack <= edges[bins]) | np.append(False, ~broken[:-1])
    unbroken = ~broken | (reach >= edges[bins + 1])
    complete = begun[first] & np.logical_and.reduceat(unbroken, first)
    if add:
        totals = np.add.reduceat(values, first)
    else:
        weights = _weights(counts, first, last, edges[bins[first]], edges[bins[last] + 1])
        totals = np.add.reduceat(values * weights, first) / np.add.reduceat(weights, first)
    result[bins[first]] = np.where(complete, totals, np.nan)
    return result


def _weights(
    counts: Counts, first: NDArray[np.intp], last: NDArray[np.intp], start: Counts, end: Counts
) -> NDArray[np.float64]:
    """The time that each reading stands for: halfway to its neighbours, or to its bin's edge.

    `first` and `last` are each bin's readings, and `start` and `end` its edges.
    """
    halfway = (counts[:-1] + counts[1:]) / 2
    since, until = np.append(0, halfway), np.append(halfway, 0)
    since[first], until[last] = start, end
    weights = until - since
    # A bin holds the reading at its start and not the one at its end. Moving half an interval from
    # its last reading to its first gives evenly spaced readings their plain mean.
    moved = np.clip(until[first] - counts[first], 0, np.maximum(end - counts[last], 0) / 2)
    weights[first] += moved
    weights[last] -= moved
    return np.maximum(weights, 1e-9)


def _spans(counts: Counts, usual: int, longest: float = np.inf, lenient: bool = False) -> Counts:
    """How far each reading reaches: to the next or, before a gap, as far as the one before it.

    Args:
        counts: The times of the readings.
        usual: The file's most common interval.
        longest: The length of a bin. Readings that are much further apart leave gaps in any case.
        lenient: Whether a record that keeps no pace has a gap only where it is unusually silent.
    """
    intervals = np.diff(counts)
    allowed = np.full(len(intervals), usual)
    for pace, starts in _paces(intervals, usual, 1.5 * longest).items():
        kept = counts[starts]
        too_early = np.searchsorted(kept, counts[:-1] - PACE_REACH * pace)
        near = np.searchsorted(kept, counts[:-1] + PACE_REACH * pace) > too_early
        allowed[near] = np.maximum(allowed[near], pace)
    fits = intervals <= allowed + 2 * allowed // JITTER
    paced = np.isclose(intervals, allowed, rtol=2 / JITTER) | (intervals == usual)
    short = intervals[intervals <= 1.5 * longest]
    if lenient and 2 * intervals[paced].sum() < short.sum():
        fits |= intervals <= min(1.5 * longest, 4 * np.quantile(short, 0.9))
    # After a burst of quick readings, the usual interval is still no gap.
    spans = pd.Series(np.maximum(intervals, usual)).where(fits).ffill().bfill().fillna(usual)
    return np.append(spans, spans.iloc[-1] if len(spans) else usual).astype(np.int64)


def _paces(intervals: Counts, usual: int, longest: float) -> dict[int, NDArray[np.intp]]:
    """The intervals longer than the usual one that are kept for a while, and where they are."""
    multiples = np.rint(intervals / usual).astype(np.int64)
    changes = np.flatnonzero(np.diff(multiples, prepend=-1, append=-1))
    lengths = np.diff(changes)
    kept = np.repeat(lengths >= PACE_RUN, lengths) & (multiples > 1) & (intervals <= longest)
    paces, counts = np.unique(multiples[kept], return_counts=True)
    common = paces[np.argsort(-counts)[:MOST_PACES]]
    return {int(pace) * usual: np.flatnonzero(kept & (multiples == pace)) for pace in common}


def _steadied(counts: Counts, usual: int) -> Counts:
    """Move the stamps that are a little off onto the grid, so that 23:59:58 begins the next day."""
    intervals = np.diff(counts)
    room = np.minimum(np.append(intervals, intervals[-1]), np.append(intervals[0], intervals))
    phase = mode(counts % usual)
    if np.mean(counts % usual == phase) < 0.9 and min(phase, usual - phase) <= usual // JITTER:
        phase = 0
    off = (counts - phase + usual // 2) % usual - usual // 2
    moved = np.abs(off) <= np.minimum(max(usual // JITTER, 1), room // 3)
    moved |= np.abs(off) <= np.minimum(room // JITTER, DAY // 24)
    return np.where(moved, counts - off, counts)
