"""The forecast that `predict study=` would issue, and how it does on the test block."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.metrics import METRICS
from harness.records import Record
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.samples import forecasts_from
from harness.report.stats.tasks import TaskKey
from harness.runs.ensemble import ensemble_forecast, recommended
from harness.runs.store import RunStore

_HIGHEST_SHARE = 0.1  # of the forecasts, on which the band is also checked by themselves


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The mean of the seeds of the method that is best on validation."""

    method: MethodRuns
    members: list[Record]  # on the last fold
    # time, observed, predicted, low and high, with what else the test block has. The folds are
    # end to end, and there are no rows without a test block.
    forecast: pd.DataFrame
    scores: dict[str, float]

    @property
    def label(self) -> str:
        count, label = len(self.members), self.method.label
        return f"{label}, mean of {count:,} seeds" if count > 1 else label

    @property
    def coverage(self) -> float:
        """The share of the observations that lie inside the band; NaN without one."""
        return _coverage(self.forecast)

    @property
    def high_coverage(self) -> float:
        """The same, among the highest tenth of the forecasts."""
        count = math.ceil(_HIGHEST_SHARE * len(self.forecast))
        return _coverage(self.forecast.nlargest(count, "predicted"))


def with_ensembles(comparisons: list[Comparison], store: RunStore) -> list[Comparison]:
    """The comparisons, each task's ensemble with the last of them that holds its method."""
    tasks: dict[TaskKey, list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        if not comparison.suite:  # its problems are there to test optimizers
            tasks[comparison.key].append(comparison)
    ensembles: dict[Comparison, Ensemble] = {}
    for group in tasks.values():
        runs = {run.run: run for comparison in group for run in comparison.runs}
        members = recommended(list(runs.values()))
        holders = [
            (comparison, method)
            for comparison in group
            for method in comparison.methods
            if members and members[0].run in {run.run for run in method.runs}
        ]
        if holders:
            comparison, method = holders[-1]
            ensembles[comparison] = _ensemble(method, members, store)
    return [replace(each, ensemble=ensembles.get(each)) for each in comparisons]


def _ensemble(method: MethodRuns, members: list[Record], store: RunStore) -> Ensemble:
    by_fold = zip(*method.folds_of.values(), strict=True)
    folds = [[run for run in runs if run.status == "ok" and run.n_test] for runs in by_fold]
    folds = [runs for runs in folds if runs]
    if not folds:
        empty = pd.DataFrame(columns=["time", "observed", "predicted", "low", "high"], dtype=float)
        return Ensemble(method, members, empty, {})
    tables = []
    for runs in folds:
        band = ensemble_forecast(store, runs)[["predicted", "low", "high"]]
        tables.append(store.predictions(runs[0].run).assign(**band.reset_index(drop=True)))
    forecast = pd.concat(tables, ignore_index=True)
    firsts = [runs[0] for runs in folds]
    scores = forecasts_from(firsts, tables, forecast["predicted"].to_numpy()).scores()
    return Ensemble(method, members, forecast, {name: scores[name].item() for name in METRICS})


def _coverage(forecast: pd.DataFrame) -> float:
    banded = forecast.dropna(subset=["low", "high"])
    inside = banded["observed"].between(banded["low"], banded["high"])
    return float(np.mean(inside)) if len(banded) else math.nan
