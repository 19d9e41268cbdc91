"""Stored runs with known qualities, made without training anything."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from harness.data.facts import Facts
from harness.data.recipe import Recipe
from harness.data.task import Block, Period, Task
from harness.metrics import score
from harness.records import Record, RunResult
from harness.report.stats.comparisons import compare
from harness.report.stats.criterion import Criterion
from harness.report.stats.duels import judge
from harness.runs.study import Study

RECIPE = Recipe(
    "Q",
    ["P"],
    1,
    1,
    True,
    {"seconds": 86400, "months": 0},
    False,
    [],
    {},
    3,
    "stop",
    {},
    {},
    0.0,
    100.0,
    {},
)


class Basin:
    """A flashy river, and forecasts of it whose errors grow with the flow and persist."""

    def __init__(self, name="river", n_test=400, *, seed=0, step="D", cut=None, **facts):
        rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        rain = rng.exponential(6, n_test + 1) * (rng.random(n_test + 1) < 0.3)
        flow = 5 + lfilter([1], [1, -0.85], rain)
        self.name, self.rng, self.observed, self.previous = name, rng, flow[1:], flow[:-1]
        self.settings = {
            **{"data.lags": 1, "data.lead": 1, "data.autoregressive": True},
            **{"data.scaling": "minmax", **(cut or {})},
        }
        time = np.datetime64("2001-01-01", step) + np.arange(n_test)
        self.facts = {
            **{"target": "Q", "unit": "m³/s", "inputs": ["P"], "rain": "P", "step": "1 day"},
            **{"start": "1990-01-01", "validation_start": "1999-01-01", "test_start": "2001-01-01"},
            **{"end": str(time[-1]), "synthetic": False, "credit": "", "series": name, **facts},
        }
        self.facts = Facts(**self.facts)
        block = Block(np.empty((n_test, 0, 0), np.float32), self.observed, self.previous)
        test = Period(block, time, np.arange(n_test), self.observed)
        digest = f"{name} {self.settings}"
        self.task = Task(name, test, test, test, 0, 100, rain[1:], digest, self.facts, RECIPE, ())
        self.results = []

    def errors(self):
        noise = lfilter([0.7], [1, -0.7], self.rng.standard_normal(len(self.observed)))
        return noise * self.observed / self.observed.mean()

    def add(self, optimizer, error=2.0, seeds=10, *, model="mlp", settings=None, **changes):
        """A method whose RMSE is about `error`, with some luck of the seed."""
        own = {"budget.evaluations": 1000, "budget.seconds": None, "budget.gradient_cost": 3.0}
        own = (own if optimizer else {}) | (settings or {})
        for seed in range(seeds) if isinstance(seeds, int) else seeds:
            size = error * self.rng.lognormal(0, 0.05)
            self.add_run(model, optimizer, seed, self.observed + size * self.errors(), own, changes)
        return self

    def add_baselines(self, linear=3.0):
        self.add_run("persistence", "", None, self.previous)
        return self.add("", linear, [None], model="linear")

    def add_run(self, model, optimizer, seed, predicted, settings=None, changes=None):
        scores = score(self.observed, predicted, self.previous, self.task.test.step, 100)
        spent = np.concatenate([[0], np.geomspace(1, 1000, 49)])
        errors = scores["mse_scaled"] + 0.03 / (1 + spent / self.rng.uniform(2, 6)) ** 1.5
        curve = {"evaluations": spent, "seconds": spent * 1e-4 * (1 + len(optimizer))}
        curve |= {"train_loss": errors, "validation_loss": errors * 1.1}
        record = Record(
            f"{model}-{optimizer}-{seed}-{zlib.crc32(self.task.digest.encode()):x}{len(self.results)}",
            *(self.name, model, optimizer, seed, self.settings | (settings or {})),
            *(self.task.digest, "code", self.facts, RECIPE, 2000, 400, len(self.observed)),
            status="ok",
            engine="compiled" if optimizer else "",
            train_seconds=curve["seconds"][-1],
            scores={
                f"{part}_{name}": value
                for part in ("train", "validation", "test")
                for name, value in scores.items()
            },
            curve={key: values.tolist() for key, values in curve.items()} if optimizer else {},
            selected=49 if optimizer else None,
            command=["study=simulated"],
        )
        record = replace(record, **(changes or {}))
        if record.status == "failed":
            record, predicted = replace(record, scores={}, curve={}, selected=None), None
        self.results.append(RunResult(record, predicted=predicted))

    @property
    def records(self):
        return [result.record for result in self.results]


def store(output, *basins):
    """Save the basins' runs as a study; returns it and its records."""
    study = Study(output, "simulated")
    for basin in basins:
        for result in basin.results:
            study.runs.save(result, basin.task)
    return study, [record for basin in basins for record in basin.records]


def standing_of(basin, metric="nse"):
    """Judge a basin's only comparison, without touching the disk."""
    forecasts = {result.record.run: result.predicted for result in basin.results}
    (comparison,) = compare(basin.records, Criterion(metric))
    return judge(
        comparison,
        lambda run: pd.DataFrame({"observed": basin.observed, "predicted": forecasts[run]}),
    )


def equal_methods(trial, methods=2, seeds=10):
    """Methods whose runs all come from one distribution."""
    basin = Basin(seed=trial)
    for method in range(methods):
        basin.add(f"o{method}", seeds=seeds)
    return basin


def equal_methods_with_habits(trial, methods=2, seeds=10):
    """Equally good in the long run, but each makes the same errors whatever its seed.

    A test over seeds alone nearly always finds a winner here.
    """
    basin = Basin(seed=trial)
    for method in range(methods):
        habit = basin.observed + 2 * basin.errors()
        for seed in range(seeds):
            basin.add_run("mlp", f"o{method}", seed, habit + 0.1 * basin.errors())
    return basin
