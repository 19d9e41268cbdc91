"""Stored runs with known qualities, made without training anything."""

import copy
import re
import zlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from harness.data.facts import Facts
from harness.data.recipe import Recipe
from harness.data.task import Block, Period, Task
from harness.metrics import score
from harness.records import Record, RunResult
from harness.report.findings import analyse
from harness.report.stats.comparisons import compare
from harness.report.stats.criterion import Criterion
from harness.report.stats.duels import judge
from harness.runs.study import Study

RECIPE = Recipe(
    target="Q",
    inputs=["P"],
    lags=1,
    lead=1,
    autoregressive=True,
    step={"seconds": 86400, "months": 0},
    resample=False,
    sum=[],
    fill={},
    fill_limit=3,
    suspect="stop",
    plausible={},
    scaling={},
    offset=0.0,
    span=100.0,
    reading={},
)
BUDGET = {"budget.evaluations": 1000, "budget.seconds": None, "budget.gradient_cost": 3.0}
SPENT = np.concatenate([[0], np.geomspace(1, 1000, 49)])


class Basin:
    """A flashy river, and forecasts of it whose errors grow with the flow and persist.

    `cut` holds data settings, `decay` is the errors' autocorrelation, and the rest are facts.
    """

    def __init__(self, name="river", n_test=400, *, seed=0, step="D", cut=None, decay=0.7, **facts):
        rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        rain = rng.exponential(6, n_test + 1) * (rng.random(n_test + 1) < 0.3)
        flow = 5 + lfilter([1], [1, -0.85], rain)
        self.name, self.rng, self.decay, self.results, self.tasks = name, rng, decay, [], {}
        self.observed, self.previous, self.rain = flow[1:], flow[:-1], rain[1:]
        self.time = np.datetime64("2001-01-01", step) + np.arange(n_test)
        self.settings = {"data.lags": 1, "data.lead": 1, "data.autoregressive": True}
        self.settings |= {"data.scaling": "minmax", **(cut or {})}
        usual = {
            **{"target": "Q", "unit": "m³/s", "inputs": ["P"], "rain": "P", "step": "1 day"},
            **{"start": "1990-01-01", "validation_start": "1999-01-01", "test_start": "2001-01-01"},
            **{"end": str(self.time[-1]), "synthetic": False, "credit": "", "series": name},
            **{"flood": 28.0, "drought": 9.0},
        }
        self.facts = Facts(**usual | facts)

    def part(self, rows, cut, **facts):
        """The basin on some of its samples, as other lags or a fold give. Its runs count here."""
        other = copy.copy(self)
        vars(other).pop("task", None)
        for name in ("observed", "previous", "rain", "time"):
            setattr(other, name, getattr(self, name)[rows])
        other.settings, other.facts = self.settings | cut, replace(self.facts, **facts)
        return other

    def folds(self, count):
        all_rows = np.array_split(np.arange(len(self.time)), count)
        return [
            self.part(
                rows,
                {"split.folds": count, "split.fold": fold},
                test_start=str(self.time[rows[0]]),
                end=str(self.time[rows[-1]]),
            )
            for fold, rows in enumerate(all_rows, start=1)
        ]

    @cached_property
    def task(self):
        settings, size = self.settings, len(self.time)
        recipe = replace(
            RECIPE,
            lags=settings["data.lags"],
            lead=settings["data.lead"],
            autoregressive=settings["data.autoregressive"],
            known=settings.get("data.known", []),
        )
        block = Block(np.empty((size, 0, 0), np.float32), self.observed, self.previous)
        steps = (self.time - self.time[0]).astype(int)
        test = Period(block, self.time, steps, self.observed, outside=self.observed > 40)
        digest = f"{self.name} {settings} {self.facts.series}"
        return Task(self.name, test, test, test, 0, 100, self.rain, digest, self.facts, recipe, ())

    def errors(self):
        shocks = self.rng.standard_normal(len(self.observed))
        shocks[1:] *= np.sqrt(1 - self.decay**2)
        return lfilter([1], [1, -self.decay], shocks) * self.observed / self.observed.mean()

    def add(self, optimizer, error=2.0, seeds=10, *, model="mlp", settings=None, **changes):
        """A method whose RMSE is about `error`, with some luck of the seed."""
        own = (BUDGET if optimizer else {}) | (settings or {})
        for seed in range(seeds) if isinstance(seeds, int) else seeds:
            size = error * self.rng.lognormal(0, 0.05)
            self.add_run(model, optimizer, seed, self.observed + size * self.errors(), own, changes)
        return self

    def add_habit(self, optimizer, error=2.0, seeds=10, bias=0.0):
        """A method that makes nearly the same errors whatever its seed."""
        habit = self.observed + error * self.errors() + bias
        for seed in range(seeds):
            self.add_run("mlp", optimizer, seed, habit + 0.1 * self.errors(), BUDGET)
        return self

    def add_descent(self, optimizer, slowness=1.0, seeds=10, spread=0.3, tick=1e-4, **changes):
        """An optimizer whose loss is 1 / sqrt(1 + evaluations / slowness), with some luck in pace.

        Each evaluation takes `tick` seconds.
        """
        for seed in range(seeds):
            loss = (1 + SPENT / (slowness * self.rng.lognormal(0, spread))) ** -0.5
            curve = {"evaluations": SPENT, "seconds": tick * SPENT, "train_loss": loss}
            curve = {key: values.tolist() for key, values in curve.items()}
            self.add(optimizer, seeds=[seed], **{"curve": curve, **changes})
        return self

    def add_baselines(self, linear=3.0):
        self.add_run("persistence", "", None, self.previous)
        return self.add("", linear, [None], model="linear")

    def add_run(self, model, optimizer, seed, predicted, settings=None, changes=None):
        task, facts, size = self.task, self.facts, len(self.time)
        name = re.sub(r"\W", "_", f"{model}-{optimizer}-{seed}")
        limits = (100, facts.flood, facts.drought)
        scores = score(self.observed, predicted, self.previous, task.test.step, *limits)
        losses = scores["mse_scaled"] + 0.03 / (1 + SPENT / self.rng.uniform(2, 6)) ** 1.5
        curve = {"evaluations": SPENT, "seconds": SPENT * 1e-4 * (1 + len(optimizer))}
        curve |= {"train_loss": losses, "validation_loss": losses * 1.1}
        record = Record(
            f"{name}-{zlib.crc32(task.digest.encode()):x}{len(self.results)}",
            *(self.name, model, optimizer, seed, self.settings | (settings or {})),
            *(task.digest, "code", facts, task.recipe, 2000, size, size),
            status="ok",
            engine="compiled" if optimizer else "",
            train_seconds=curve["seconds"][-1],
            scores={
                f"{part}_{name}": value
                for part in ("train", "validation", "test")
                for name, value in scores.items()
            },
            curve={key: values.tolist() for key, values in curve.items()} if optimizer else {},
            selected=len(SPENT) - 1 if optimizer else None,
            command=["study=simulated"],
            loss="mse" if optimizer else "",
        )
        record = replace(record, **(changes or {}))
        if record.status == "failed":
            record, predicted = replace(record, scores={}, curve={}, selected=None), None
        self.results.append(RunResult(record, {}, predicted, predicted))
        self.tasks[record.run] = task

    @property
    def records(self):
        return [result.record for result in self.results]


def store(output, *basins):
    """Save the basins' runs as a study; returns it and its records."""
    study = Study(output, "simulated")
    for basin in basins:
        for result in basin.results:
            study.runs.save(result, basin.tasks[result.record.run])
    return study, [record for basin in basins for record in basin.records]


def in_memory(*basins):
    """A stand-in for a study that holds the basins' runs, and its records."""
    found = {r.record.run: (r, b.tasks[r.record.run].test) for b in basins for r in b.results}

    def predictions(run, block="test"):
        result, period = found[run]
        columns = {"time": period.time.astype("datetime64[s]"), "observed": period.observed}
        columns |= {"predicted": result.predicted, "persistence": period.persistence}
        return pd.DataFrame(columns | {"outside": period.outside})

    runs = SimpleNamespace(predictions=predictions)
    study = SimpleNamespace(name="simulated", output=Path("outputs").resolve(), runs=runs)
    return study, [record for basin in basins for record in basin.records]


def findings_of(*basins, metric="nse"):
    return analyse(*in_memory(*basins), metric)


def standing_of(basin, metric="nse"):
    """Judge a basin's only comparison."""
    study, records = in_memory(basin)
    (comparison,) = compare(records, Criterion(metric), study.runs.predictions)
    return judge(comparison, study.runs.predictions)


def equal_methods(trial, methods=2, seeds=10):
    """Methods whose runs all come from one distribution."""
    basin = Basin(seed=trial)
    for method in range(methods):
        basin.add(f"o{method}", seeds=seeds)
    return basin


def equal_habits(trial, seeds=10, folds=0, luck=0.0, bias=0.0, **river):
    """Two methods that are equally good in the long run, but keep their errors at every seed.

    A test over seeds alone nearly always finds a winner here. `luck` is how much the size of a
    method's errors varies from one fold's fit to the next.
    """
    basin = Basin(seed=trial, **river)
    for part in basin.folds(folds) if folds else [basin]:
        for optimizer in "ab":
            part.add_habit(optimizer, 2 * basin.rng.lognormal(0, luck), seeds, bias)
    return basin
