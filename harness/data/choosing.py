"""What `auto` means for a series at one lead. The test block is never seen here.

Ridge regression stands in for every model: it is fitted to each candidate preparation on the
training rows, and the lowest error on the validation rows wins. The constants were chosen on the
validation blocks of the series in benchmarks/forecasts.py.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.preparation import YEAR_SECONDS, Preparation
from harness.data.settings import DataSettings
from harness.data.task import Period, Transform
from harness.data.windows import Window, all_of

MORE_LAGS = 3
MEAN_STEPS = 12
SEASON_YEARS = 2  # of training, without which the season cannot be told from the weather
KEPT_SHARE = 0.9  # of the samples: more history may cost no more than the rest, at gaps
NOISY_CORRELATION = -0.25  # of successive changes; it is -0.5 where they are all noise

# A candidate's error is raised by these shares. Networks overfit sooner than ridge regression,
# and the square root makes low flows much better, which a squared error hardly shows.
COST_OF_INPUTS = 0.25  # times the inputs per training sample
COST_OF_NO_ROOT = 0.015
COST_OF_SEASON = 0.02

CLEAR_GAIN = 0.035  # a smaller gain over the plainest candidate does not carry over to networks
SHORT_SAMPLES, ROUGH_CHANGE = 2000, 0.1  # nor does the change pay by itself on such a record

PENALTIES = 10.0 ** np.arange(-6, 1.5, 0.5)
HELD_OUT_SHARE = 0.2  # of the training samples, when there is no validation block
FEWEST_TRIAL_SAMPLES, MOST_TRIAL_SAMPLES, MOST_TRIAL_INPUTS = 10, 20_000, 400


@dataclass(frozen=True)
class Candidate:
    transform: Transform
    lags: int
    season: bool
    means: tuple[int, ...]

    def applied_to(self, window: Window) -> Window:
        return replace(window, lags=self.lags, season=self.season, means=self.means)


def choose(past: pd.DataFrame, n_training: int, window: Window, data: DataSettings) -> Preparation:
    """Settle every `auto` in `data`, and fit that preparation.

    Args:
        past: The training rows, and then the validation rows.
        n_training: How many of them are training rows.
        window: The columns and the lead, with the fewest lags and means that `data` allows.
        data: The user's settings.
    """
    training = past.iloc[:n_training]
    roughness, is_noisy = _character(training[window.target].to_numpy(), window.back)
    change = data.change
    if change == "auto":  # past a roughness of 1, the change varies more than the level does
        change = window.autoregressive and roughness < 1 and not is_noisy

    candidates = _candidates(past, n_training, window, data)
    best = candidates[0]
    if len(candidates) > 1:
        errors = _trial(past, n_training, window, change, candidates)
        if errors and min(errors.values()) < (1 - CLEAR_GAIN) * errors[best]:
            best = min(candidates, key=errors.__getitem__)
        elif training[window.target].count() < SHORT_SAMPLES and roughness > ROUGH_CHANGE:
            change = data.change is True

    scaling = data.scaling
    if scaling == "auto":
        is_plain = best == Candidate("none", data.fewest_lags, False, ()) and not change
        scaling = "minmax" if is_plain else "standard"
    return Preparation.fit(training, best.applied_to(window), best.transform, change, scaling)


def _character(target: NDArray[np.float64], back: int) -> tuple[float, bool]:
    """Persistence's squared error as a share of the variance, and whether changes are noise."""
    errors, steps = target[back:] - target[:-back], np.diff(target)
    products = steps[1:] * steps[:-1]
    variance, step_variance = np.nanvar(target), np.nansum(steps**2)
    roughness = math.inf
    if variance and not np.isnan(errors).all():
        roughness = float(np.nanmean(errors**2) / variance)
    return roughness, bool(np.nansum(products) < NOISY_CORRELATION * step_variance)


def _candidates(
    past: pd.DataFrame, n_training: int, window: Window, data: DataSettings
) -> list[Candidate]:
    """What the settings and the series allow, from the plainest preparation to the richest."""
    target = past[window.target].iloc[:n_training].dropna()
    transforms: list[Transform] = ["none" if data.transform == "auto" else data.transform]
    if data.transform == "auto" and target.min() >= 0:
        transforms.append("sqrt")

    seasons = [data.season is True]
    years = (target.index[-1] - target.index[0]).total_seconds() / YEAR_SECONDS
    if data.season == "auto" and years >= SEASON_YEARS and target.index.month.nunique() > 1:
        seasons.append(True)

    def counts(each: Window) -> NDArray[np.int64]:
        usable = all_of(each.scorable(past))
        return np.array([usable[:n_training].sum(), usable[n_training:].sum()])

    lags, means = [window.lags], [window.means]
    if "auto" in (data.lags, data.means):
        needed = KEPT_SHARE * counts(window)
        if data.lags == "auto" and all(counts(replace(window, lags=MORE_LAGS)) >= needed):
            lags.append(MORE_LAGS)
        longest = replace(window, lags=lags[-1], means=(MEAN_STEPS,))
        if data.means == "auto" and window.lags < MEAN_STEPS and all(counts(longest) >= needed):
            means.append(longest.means)
    return [Candidate(*each) for each in itertools.product(transforms, lags, seasons, means)]


def _trial(
    past: pd.DataFrame, n_training: int, window: Window, change: bool, candidates: list[Candidate]
) -> dict[Candidate, float]:
    """Each candidate's held-out error on the same samples; nothing if the trial cannot be held."""
    richest = candidates[-1].applied_to(window)
    richest = replace(richest, lags=min(richest.lags, MORE_LAGS))
    steps = np.flatnonzero(all_of(richest.scorable(past)))
    fitted, held_out = np.split(steps, [np.searchsorted(steps, n_training)])
    if len(past) == n_training:
        fitted, held_out = np.split(steps, [round(len(steps) * (1 - HELD_OUT_SHARE))])
    is_too_wide = richest.lags * richest.n_features > MOST_TRIAL_INPUTS
    if min(len(fitted), len(held_out)) < FEWEST_TRIAL_SAMPLES or is_too_wide:
        return {}

    errors = {}
    for transform, group in itertools.groupby(candidates, lambda each: each.transform):
        preparation = Preparation.fit(
            past.iloc[:n_training], richest, transform, change, "standard"
        )
        ridge = _Ridge(
            *(
                preparation.cut(past, past.index.to_numpy(), _thinned(at))
                for at in (fitted, held_out)
            )
        )
        for candidate in group:
            inputs = _inputs_of(candidate, richest)
            cost = 1 + COST_OF_INPUTS * len(inputs) / len(fitted)
            if transform == "none":
                cost += COST_OF_NO_ROOT
            if candidate.season:
                cost += COST_OF_SEASON
            errors[candidate] = cost * ridge.error(inputs)
    return errors


def _thinned(steps: NDArray[np.int64]) -> NDArray[np.int64]:
    return steps[:: math.ceil(len(steps) / MOST_TRIAL_SAMPLES)]


def _inputs_of(candidate: Candidate, richest: Window) -> NDArray[np.int64]:
    """Which values of the richest window's flattened samples a candidate has."""
    has = np.zeros((richest.lags, richest.n_features), bool)
    for place, feature in richest.places.items():
        if feature.mean_of == 1 and feature.column in richest.known:
            has[:, place] = True  # its steps up to the time forecast are there with any lags
        elif feature.mean_of == 1 or candidate.means:
            has[-candidate.lags :, place] = True
    has[-candidate.lags :, richest.season_places] = candidate.season
    return np.flatnonzero(has)


class _Ridge:
    """Ridge regressions on subsets of one set of inputs, which share their cross-products."""

    def __init__(self, fitted: Period, held_out: Period) -> None:
        x = fitted.block.x.reshape(len(fitted.block), -1).astype(np.float64)
        centre, self._level = x.mean(axis=0), fitted.block.y.mean()
        x -= centre
        self._gram, self._moments = x.T @ x / len(x), fitted.block.y @ x / len(x)
        self._held_out = held_out
        self._held_out_x = held_out.block.x.reshape(len(held_out.block), -1) - centre

    def error(self, inputs: NDArray[np.int64]) -> float:
        """The held-out RMSE in the target's unit, with the penalty that suits these inputs best."""
        variances, axes = np.linalg.eigh(self._gram[np.ix_(inputs, inputs)])
        slopes = (self._moments[inputs] @ axes / (variances + PENALTIES[:, None])) @ axes.T
        outputs = self._level + slopes @ self._held_out_x[:, inputs].T
        errors = self._held_out.block.way_back.forecast(outputs) - self._held_out.observed
        with np.errstate(over="ignore"):
            return float(np.sqrt(np.mean(errors**2, axis=1).min()))
