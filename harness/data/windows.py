"""Which values of a series make up a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.errors import InputError

MAX_SAMPLE_VALUES = 250_000_000  # samples x lags x features; 1 GB
SEASON_FEATURES = 2  # the sine and the cosine of the time of year

Masks = Mapping[str, NDArray[np.bool_]]  # for each column, the steps whose sample it allows


@dataclass(frozen=True)
class Feature:
    """A column, or its running mean, over a window that ends `end` steps before the target."""

    column: str
    end: int
    mean_of: int = 1  # steps

    @property
    def name(self) -> str:
        """Its key in a recipe's scaling."""
        return self.column if self.mean_of == 1 else f"{self.column}, mean of {self.mean_of} steps"

    def values(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        """One value for each row of `frame`, or NaN where there is none."""
        values = frame[self.column].to_numpy()
        return values if self.mean_of == 1 else running_mean(values, self.mean_of)


@dataclass(frozen=True)
class Window:
    """The sample for step t holds `lags` steps of each input, ending at t - lead.

    The features are the inputs, what is derived from them, the season, and last the target's own
    past. That ends at t - `back`, so it never holds the answer.
    """

    target: str
    inputs: tuple[str, ...]
    lags: int
    lead: int
    autoregressive: bool
    own_record: tuple[str, ...] = ()  # inputs that restate the target, and so end where it does
    known: tuple[str, ...] = ()  # inputs that are known in advance, and so run up to t
    means: tuple[int, ...] = ()  # the lengths of the inputs' running means, in steps
    season: bool = False

    @property
    def back(self) -> int:
        return max(self.lead, 1)

    @cached_property
    def features(self) -> list[Feature]:
        """Every feature that comes from a column, in the order of a sample's last axis."""
        inputs = [Feature(name, self._end(name)) for name in self.inputs]
        # Further windows reach back to where the other inputs end, so that no step is skipped.
        ends = range(self.lags, self.lead + self.lags, self.lags)
        earlier = [Feature(name, min(end, self.lead)) for name in self.known for end in ends]
        past = [Feature(self.target, self.back)] if self.autoregressive else []
        means = [replace(each, mean_of=n) for n in self.means for each in (*inputs, *past)]
        return [*inputs, *earlier, *means, *past]

    @property
    def columns(self) -> list[str]:
        """The columns that a forecast needs."""
        return list(dict.fromkeys(feature.column for feature in self.features))

    @property
    def n_features(self) -> int:
        return len(self.features) + (SEASON_FEATURES if self.season else 0)

    @property
    def season_places(self) -> list[int]:
        """Where the season stands on a sample's last axis: just before the target's own past."""
        first = len(self.features) - self.autoregressive
        return list(range(first, first + SEASON_FEATURES)) if self.season else []

    @property
    def places(self) -> dict[int, Feature]:
        """Each of `features` by its place on that axis."""
        free = [place for place in range(self.n_features) if place not in self.season_places]
        return dict(zip(free, self.features, strict=True))

    @property
    def history(self) -> int:
        """How many steps before the target a sample begins."""
        reaches = (each.end + self.lags + each.mean_of - 2 for each in self.features)
        return max(self.back, *reaches)

    def complete(self, frame: pd.DataFrame, steps: int) -> dict[str, NDArray[np.bool_]]:
        """For each column, which of the first `steps` steps have all that they need of it."""
        masks: dict[str, NDArray[np.bool_]] = {}
        for feature in self.features:
            whole = _complete(feature.values(frame), self.lags, feature.end, steps)
            masks[feature.column] = masks.get(feature.column, True) & whole
        return masks

    def scorable(self, frame: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
        """As `complete`, but the target must also be there at t and, for persistence, before."""
        masks, target = self.complete(frame, len(frame)), frame[self.target].to_numpy()
        scored = ~np.isnan(target) & _complete(target, 1, self.back, len(frame))
        return {self.target: scored & masks.pop(self.target, True), **masks}

    def check_size(self, samples: int) -> None:
        if samples * self.lags * self.n_features > MAX_SAMPLE_VALUES:
            raise InputError(
                f"{samples:,} samples x {self.lags:,} lags x {self.n_features} features are "
                f"past the limit of {MAX_SAMPLE_VALUES:,} values. Lower data.lags, name fewer "
                "data.inputs, or shorten the record with data.start or data.resample."
            )

    def _end(self, name: str) -> int:
        if name in self.own_record:
            return self.back
        return 0 if name in self.known else self.lead


def all_of(masks: Masks) -> NDArray[np.bool_]:
    return np.logical_and.reduce(list(masks.values()))


def running_mean(values: NDArray[np.float64], steps: int) -> NDArray[np.float64]:
    """The mean of the values that are there in the last `steps` steps, if half of them are.

    The first `steps` - 1 rows have none, so that a forecast does not depend on where a file begins.
    """
    means = np.full(len(values), np.nan)
    if steps <= len(values):
        means = pd.Series(values).rolling(steps, (steps + 1) // 2).mean().to_numpy(copy=True)
        means[: steps - 1] = np.nan
    return means


def any_in_window(flags: NDArray[np.bool_], lags: int) -> NDArray[np.bool_]:
    """For each run of `lags` flags, by its first row, whether any is set."""
    count = np.concatenate([[0], np.cumsum(flags)])
    return count[lags:] > count[:-lags]


def _complete(values: NDArray[np.float64], lags: int, end: int, steps: int) -> NDArray[np.bool_]:
    """For each step t, whether the `lags` values up to t - end are all there."""
    complete, first = np.zeros(steps, bool), end + lags - 1
    if first < steps and lags <= len(values):
        whole = ~any_in_window(np.isnan(values), lags)[: steps - first]
        complete[first : first + len(whole)] = whole
    return complete
