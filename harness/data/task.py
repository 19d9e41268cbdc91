"""What the data layer hands to the rest: samples in three blocks, and how they were made."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.data.facts import Facts
from harness.data.recipe import Recipe

Transform = Literal["none", "sqrt", "log"]


def transformed(
    values: NDArray[np.float64], transform: Transform, shift: float
) -> NDArray[np.float64]:
    """The target on the scale that is learnt. Under a root or a logarithm, negatives count as 0."""
    if transform == "none":
        return values
    shifted = np.maximum(values, 0) + shift
    return np.sqrt(shifted) if transform == "sqrt" else np.log(shifted)


@dataclass(frozen=True)
class WayBack:
    """From a model's output, on the scale of a block's `y`, to a forecast in the target's unit.

    With level = origin + span * output, the forecast is `level`, `max(level, 0)² - shift` or
    `exp(level) - shift`, and at least `floor`.
    """

    origin: NDArray[np.float64] | float = 0.0  # one for each sample, if the change is learnt
    span: float = 1.0
    transform: Transform = "none"
    shift: float = 0.0
    floor: float = -math.inf

    def forecast(self, output: NDArray[Any]) -> NDArray[np.float64]:
        """The forecasts for one output per sample. A NaN stays a NaN."""
        level = self.origin + self.span * np.asarray(output, np.float64)
        with np.errstate(over="ignore"):
            if self.transform == "sqrt":
                level = np.maximum(level, 0) ** 2 - self.shift
            elif self.transform == "log":
                level = np.exp(level) - self.shift
        return np.maximum(level, self.floor)

    def output_for(self, forecast: NDArray[np.float64]) -> NDArray[np.float64]:
        """The output for each sample that gives this forecast in the target's unit."""
        return (transformed(forecast, self.transform, self.shift) - self.origin) / self.span

    def take(self, rows: Any) -> "WayBack":
        """The way back for some of the samples."""
        if isinstance(self.origin, np.ndarray):
            return replace(self, origin=self.origin[rows])
        return self


@dataclass(frozen=True)
class Block:
    """Samples in time order, scaled. This is all that a forecaster sees."""

    x: NDArray[np.float32]  # (samples, lags, features), oldest step first
    y: NDArray[np.float64]  # what is learnt: the target, perhaps transformed, or its change
    previous: NDArray[np.float64]  # persistence on the scale of `y`
    observed: NDArray[np.float64] | None = None  # the target in its own unit; None if that is `y`
    way_back: WayBack = field(default_factory=WayBack)
    time: NDArray[np.datetime64] | None = None  # of the target
    forcing: Any = None  # for a conceptual model: what drives it, up to the last sample

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Period:
    """A block with what scoring needs beside it."""

    block: Block
    time: NDArray[np.datetime64]  # of the target; UTC if the file has zones
    step: NDArray[np.int64]  # the target's position on the time grid
    observed: NDArray[np.float64]  # in the target's unit
    outside: NDArray[np.bool_] | None = None  # whether an input leaves its training range
    last_known: NDArray[np.float64] | None = None  # as it was read, with no scaling to undo

    @property
    def persistence(self) -> NDArray[np.float64]:
        """The last known value, in the target's unit."""
        if self.last_known is None:
            return self.block.way_back.forecast(self.block.previous)
        return self.last_known

    def forecast(self, output: NDArray[np.float64]) -> NDArray[np.float64]:
        """A model's output in the target's unit. Where it is persistence, it is exactly that."""
        is_persistence = output == self.block.previous
        return np.where(is_persistence, self.persistence, self.block.way_back.forecast(output))


@dataclass(frozen=True)
class Task:
    """One series, windowed, split and scaled."""

    name: str  # "fulda", or the file's name without its suffixes
    train: Period
    validation: Period  # may be empty
    test: Period  # empty with split.test=0
    offset: float  # the target's lowest training value, in its own unit
    span: float  # its training range, by which the scaled scores are divided
    rain: NDArray[np.float64] | None  # at the test samples' times, for the hydrograph
    digest: str  # of the samples, their times and the split
    facts: Facts
    recipe: Recipe
    notes: tuple[str, ...]  # what the user should be told: columns left out, samples dropped
