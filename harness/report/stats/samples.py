"""A method's stored test forecasts, with its folds end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.metrics.format_1 import persistence_rmse
from harness.metrics.formulas import Array, Observations, Sampling, Scores, grid_steps
from harness.records import Record

Predictions = Callable[[str], pd.DataFrame]  # a run's test block, by the run's name
Times = NDArray[np.datetime64]


@dataclass(frozen=True, eq=False)
class Forecasts:
    time: Times
    fold: NDArray[np.int64]  # of each sample, from 0
    observations: Observations
    predicted: Array  # seeds by samples

    @property
    def fold_starts(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.diff(self.fold, prepend=-1)).tolist())

    @cached_property
    def typical_error(self) -> Array:
        """The part of the error that the seeds have in common."""
        return self.predicted.mean(axis=0) - self.observations.values

    def scores(self, sampling: Sampling | None = None) -> Scores:
        return Scores(self.observations, self.predicted, sampling)

    def at(self, time: Times) -> "Forecasts":
        """The samples at `time`, all of which it must have."""
        if len(time) == len(self.time):
            return self
        rows = np.searchsorted(self.time, time)
        columns = {name: values[rows] for name, values in vars(self.observations).items()}
        return Forecasts(time, self.fold[rows], Observations(**columns), self.predicted[:, rows])


def read_forecasts(seeds: list[list[Record]], predictions: Predictions) -> Forecasts:
    """The forecasts of one method, given each seed's runs in the order of their folds."""
    first, *others = seeds
    tables = [predictions(run.run) for run in first]
    predicted = [_joined(tables, "predicted")]
    for runs in others:
        predicted.append(_joined([predictions(run.run) for run in runs], "predicted"))
    return forecasts_from(first, tables, np.array(predicted))


def forecasts_from(runs: list[Record], tables: list[pd.DataFrame], predicted: Array) -> Forecasts:
    """`predicted`, with what it is scored against: one run and its test block for each fold."""
    fold = np.repeat(np.arange(len(runs)), [len(table) for table in tables])
    time, observed = _joined(tables, "time"), _joined(tables, "observed")
    if "persistence" in tables[0]:
        persistence = _joined(tables, "persistence")
    else:
        persistence = observed + persistence_rmse(runs[0].scores)
    limits = [(run.recipe.span, run.facts.flood, run.facts.drought) for run in runs]
    span, flood, drought = np.array(limits, dtype=float)[fold].T
    steps = grid_steps(time, runs[0].recipe.step)
    observations = Observations(observed, persistence, steps, span, flood, drought)
    return Forecasts(time, fold, observations, predicted)


def _joined(tables: list[pd.DataFrame], column: str) -> NDArray:
    return np.concatenate([table[column].to_numpy() for table in tables])
