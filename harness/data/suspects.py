"""Values that are no measurements: isolated slips, and codes for a gap that nothing declares."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.grid import when
from harness.data.reading.numbers import looks_like_code
from harness.data.reading.vocabulary import quantity
from harness.errors import InputError

FACTOR = 10
LONGEST_RUN = 3  # more extreme values in a row than this are an event, unless they are all equal
MOST_CODES = 3  # at either end of a column's values
FEWEST_LEVELS = 10  # distinct values, to judge a code against

_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)


@dataclass(frozen=True)
class Suspect:
    column: str
    time: np.datetime64
    value: float


def plausible_range(training: NDArray[np.float64]) -> list[float] | None:
    """FACTOR times as far from the median as the training values go, their few outliers aside."""
    values = training[~np.isnan(training)]
    values = values[~np.isin(values, _codes(values))]
    centre = float(np.median(values)) if len(values) else 0.0
    distance = np.abs(values[values != centre] - centre)
    if len(distance) < 5:
        return None
    factor = FACTOR if len(distance) >= 30 else FACTOR**2  # a few showers say little about storms
    outliers = max(min(5, len(distance) // 5), len(distance) // 100)
    top = np.sort(np.partition(distance, -outliers - 1)[-outliers - 1 :])
    leaps = np.flatnonzero(top[1:] > factor * top[:-1])
    reach = factor * float(top[leaps[0]] if len(leaps) else top[-1])
    return [centre - reach, centre + reach]


def find_suspects(frame: pd.DataFrame, ranges: Mapping[str, Sequence[float]]) -> list[Suspect]:
    """The slips and codes in each column that has a plausible range in `ranges`."""
    found = []
    time = frame.index.to_numpy()
    for name in frame.columns.intersection(list(ranges)):
        column = frame[name].to_numpy()
        present = np.flatnonzero(~np.isnan(column))
        values = column[present]
        low, high = ranges[name]
        codes = _codes(values, quantity(name), low, high)
        suspect = np.isin(values, codes) | _leaps(values, low, high)
        found += [Suspect(name, time[row], float(column[row])) for row in present[suspect]]
    return found


def _leaps(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.bool_]:
    """Short or level runs that dwarf both their neighbours; a flood rises or recedes."""
    suspect = np.zeros(len(values), bool)
    distance = np.pad(np.abs(values - (low + high) / 2), 1)
    extreme = distance > (high - low) / 2
    edges = np.flatnonzero(np.diff(extreme))
    runs = [
        (a, b) for a, b in edges.reshape(-1, 2) if b - a <= LONGEST_RUN or not np.ptp(values[a:b])
    ]
    # A long run of nines is suspect even within the range, in a river whose floods reach that high.
    edges = np.flatnonzero(np.diff(np.isin(values, _NINES), prepend=False, append=False))
    runs += [(first, stop) for first, stop in edges.reshape(-1, 2) if stop - first > LONGEST_RUN]
    for first, stop in runs:
        if distance[first + 1 : stop + 1].min() > FACTOR * max(distance[first], distance[stop + 1]):
            suspect[first:stop] = True
    return suspect


def _codes(
    values: NDArray[np.float64], measures: str = "", low: float = np.inf, high: float = -np.inf
) -> list[float]:
    """The values that stand apart at either end of a column, as -777 and 9999 do.

    Between `low` and `high`, the plausible range, only those that look like codes count.
    """
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) <= FEWEST_LEVELS:
        return []
    centre = levels[len(levels) // 2]
    codes: list[float] = []
    for inward, repeats in ((levels, counts), (levels[::-1], counts[::-1])):
        for rank in range(MOST_CODES):
            level, edge = inward[rank], inward[rank + 1]
            gap, reach = abs(level - edge), abs(edge - centre)
            round_code = looks_like_code(level) and (repeats[rank] > 1 or abs(level) >= 999)
            implausible = repeats[rank] > 1 and not low <= level <= high
            if (round_code and gap > reach) or (implausible and gap > FACTOR * reach):
                codes.append(level)
    rest = ~np.isin(levels, codes)
    return codes + _lone_negative(levels[rest], counts[rest], measures)


def _lone_negative(
    levels: NDArray[np.float64], counts: NDArray[np.int64], measures: str
) -> list[float]:
    """The one negative value of a column, such as -1, unless the other values lead down to it."""
    if len(levels) <= FEWEST_LEVELS or not levels[0] < 0 <= levels[1]:
        return []
    level, gap = levels[0], levels[1] - levels[0]
    impossible = measures in ("flow", "rain") and level <= -1
    apart = gap > 3 * (levels[5] - levels[1]) and measures != "temperature"
    telling = counts[0] > 1 or measures in ("flow", "rain", "level") or looks_like_code(level)
    remote = len(levels) > 3 * FEWEST_LEVELS and gap > levels[-1] - levels[1]
    return [level] if impossible or (apart and telling) or remote else []


def without(frame: pd.DataFrame, suspects: Sequence[Suspect]) -> pd.DataFrame:
    """The frame with its suspect values missing."""
    for name in {suspect.column for suspect in suspects}.intersection(frame.columns):
        times = [suspect.time for suspect in suspects if suspect.column == name]
        frame = frame.copy()
        frame.loc[times, name] = np.nan
    return frame


def listed(suspects: Sequence[Suspect], most: int = 8) -> str:
    """Suspects in words. A value that repeats is named once."""
    times = defaultdict(list)
    for suspect in suspects:
        times[suspect.column, suspect.value].append(suspect.time)
    phrases = []
    for (column, value), (first, *others) in list(times.items())[:most]:
        again = f" ({len(others) + 1:,} times in all)" if others else ""
        phrases.append(f"'{column}' is {value:.10g} on {when(first)}{again}")
    if len(times) > most:
        phrases.append(f"and {len(times) - most:,} more")
    return "; ".join(phrases)


def stop_at(suspects: Sequence[Suspect], choice: str) -> None:
    """Raise if there are suspects and `choice`, the value of data.suspect, says to stop."""
    if suspects and choice == "stop":
        raise InputError(
            f"Some values lie far outside the rest of their column: {listed(suspects)}. Set "
            "data.suspect=drop to treat them as missing, or data.suspect=keep if they are real. "
            "A code for a gap can be named in data.missing."
        )
