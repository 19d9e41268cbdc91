"""How a series' values become a model's samples: the transform, the change and the scaling."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harness.data.recipe import Recipe
from harness.data.task import Block, Period, Transform, WayBack, transformed
from harness.data.windows import Feature, Window, any_in_window
from harness.errors import InputError

LOG_SHIFT = 0.01  # of the mean, added so that zero flow has a logarithm (Pushpalatha et al., 2012)
YEAR_SECONDS = 365.2425 * 86_400


@dataclass(frozen=True)
class Preparation:
    """A window with all that was fitted to the training rows. It cuts samples from any series."""

    window: Window
    transform: Transform
    change: bool
    method: str  # of the scaling: minmax or standard
    shift: float  # added to the target before the transform
    never_negative: bool
    scaling: dict[str, list[float]]  # each feature's offset and span; the target's is transformed
    output: list[float]  # the offset and span of what is learnt: the level, or its change
    ranges: dict[str, list[float]]  # each column's lowest and highest training value

    @classmethod
    def fit(
        cls,
        training: pd.DataFrame,
        window: Window,
        transform: Transform,
        change: bool,
        method: str,
    ) -> "Preparation":
        """Fit the scaling `method`, minmax or standard, to the training rows."""
        ranges = {
            name: [float(training[name].min()), float(training[name].max())]
            for name in (*window.inputs, window.target)
        }
        _check_target(window, transform, change, *ranges[window.target])
        target = training[window.target].to_numpy()
        shift = LOG_SHIFT * float(np.nanmean(target)) if transform == "log" else 0.0
        level = transformed(target, transform, shift)
        scaling = {
            each.name: scale_of(_values(each, training, window.target, transform, shift), method)
            for each in window.features
        }
        output = scaling[window.target] = scale_of(level, method)
        if change:
            output = scale_of(level[window.back :] - level[: -window.back], method)
        never_negative = ranges[window.target][0] >= 0
        return cls(
            window, transform, change, method, shift, never_negative, scaling, output, ranges
        )

    @classmethod
    def of(cls, recipe: Recipe) -> "Preparation":
        """The preparation that a run stored."""
        chosen = recipe.preparation
        window = Window(
            recipe.target,
            tuple(recipe.inputs),
            recipe.lags,
            recipe.lead,
            recipe.autoregressive,
            tuple(recipe.own_record),
            tuple(recipe.known),
            tuple(chosen["means"]),
            chosen["season"],
        )
        return cls(
            window,
            chosen["transform"],
            chosen["change"],
            chosen.get("scaling", ""),
            recipe.shift,
            recipe.never_negative,
            recipe.scaling,
            recipe.output or recipe.scaling[recipe.target],
            recipe.ranges,
        )

    def stored(self) -> dict[str, Any]:
        """The fields of a `Recipe` from which `of` makes this again."""
        window = self.window
        return {
            "target": window.target,
            "inputs": window.inputs,
            "lags": window.lags,
            "lead": window.lead,
            "autoregressive": window.autoregressive,
            "own_record": window.own_record,
            "known": window.known,
            "preparation": {
                "lags": window.lags,
                "transform": self.transform,
                "change": self.change,
                "season": window.season,
                "means": window.means,
                "scaling": self.method,
            },
            "shift": self.shift,
            "never_negative": self.never_negative,
            "scaling": self.scaling,
            "output": self.output,
            "ranges": self.ranges,
        }

    def way_back(self, last_level: NDArray[np.float64] | float) -> WayBack:
        """The way back for samples whose last known target, transformed, is `last_level`."""
        offset, span = self.output
        origin = offset + last_level if self.change else offset
        floor = 0.0 if self.never_negative else -math.inf
        return WayBack(origin, span, self.transform, self.shift, floor)

    def cut(
        self, frame: pd.DataFrame, time: NDArray[np.datetime64], at: NDArray[np.int64]
    ) -> Period:
        """The samples for the steps `at` of the grid `time`, which may go on past the last row."""
        back = self.window.back
        target = np.pad(frame[self.window.target].to_numpy(), back, constant_values=np.nan)
        observed, last_known = target[at + back], target[at]
        level, last_level = (
            transformed(values, self.transform, self.shift) for values in (observed, last_known)
        )
        way_back = self.way_back(last_level)
        y, previous = ((values - way_back.origin) / way_back.span for values in (level, last_level))
        if self.change:  # the same for every sample, without the rounding of the line above
            previous = np.full(len(at), -self.output[0] / way_back.span)
        block = Block(self._windows(frame, time, at), y, previous, observed, way_back, time[at])
        return Period(block, time[at], at, observed, self._outside(frame, at), last_known)

    def _windows(
        self, frame: pd.DataFrame, time: NDArray[np.datetime64], at: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        window = self.window
        x = np.empty((len(at), window.lags, window.n_features), np.float32)
        if not len(at):
            return x

        def windows(values: NDArray[np.float64], end: int) -> NDArray[np.float32]:
            every = sliding_window_view(values.astype(np.float32), window.lags)
            return every[at - end - window.lags + 1]

        if window.season:
            for place, wave in zip(window.season_places, season_of(time), strict=True):
                x[:, :, place] = windows(wave, 0)
        for place, feature in window.places.items():
            x[:, :, place] = windows(self._scaled(frame, feature), feature.end)
        return x

    def _scaled(self, frame: pd.DataFrame, feature: Feature) -> NDArray[np.float64]:
        values = _values(feature, frame, self.window.target, self.transform, self.shift)
        offset, span = self.scaling[feature.name]
        return (values - offset) / span

    def _outside(self, frame: pd.DataFrame, at: NDArray[np.int64]) -> NDArray[np.bool_]:
        outside, lags = np.zeros(len(at), bool), self.window.lags
        for feature in self.window.features:
            if feature.mean_of == 1 and feature.column in self.ranges and len(at):
                low, high = self.ranges[feature.column]
                values = feature.values(frame)
                beyond = any_in_window((values < low) | (values > high), lags)
                outside |= beyond[at - feature.end - lags + 1]
        return outside


def season_of(time: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """The sine and the cosine of the time of year, as two rows."""
    angle = 2 * np.pi * time.astype("M8[s]").astype(np.int64) / YEAR_SECONDS
    return np.stack([np.sin(angle), np.cos(angle)])


def scale_of(values: NDArray[np.float64], method: str) -> list[float]:
    """The offset and span that scale these values by `method`: minmax or standard."""
    values = values[~np.isnan(values)]
    low, high = float(values.min()), float(values.max())
    if math.isclose(low, high, rel_tol=1e-12):  # constant, but for the rounding of a mean
        return [low, 1.0]
    if method == "minmax":
        return [low, high - low]
    return [float(values.mean()), float(values.std())]


def _values(
    feature: Feature, frame: pd.DataFrame, target: str, transform: Transform, shift: float
) -> NDArray[np.float64]:
    """A feature before scaling: only the target's own past is transformed."""
    values = feature.values(frame)
    return transformed(values, transform, shift) if feature.column == target else values


def _check_target(window: Window, transform: str, change: bool, low: float, high: float) -> None:
    name = window.target
    if low == high:
        raise InputError(
            f"'{name}' is {low:g} throughout the training block, so there is nothing to learn. "
            "Choose another data.target, or another period."
        )
    if transform != "none" and low < 0:
        raise InputError(
            f"data.transform={transform} needs a target that is never negative, and '{name}' falls "
            f"to {low:g} in the training block. Set data.transform=none."
        )
    if change and not window.autoregressive:
        raise InputError(
            f"data.change=true starts each forecast from the last known '{name}', which "
            "data.autoregressive=false withholds: change one of them."
        )
