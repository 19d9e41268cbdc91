"""Like with like: a study's runs, sorted into groups whose forecasts may be compared."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median
from typing import TYPE_CHECKING

import numpy as np

from harness.metrics import METRICS
from harness.metrics.formulas import Array
from harness.records import Record
from harness.report.stats.budgets import budget_of, budget_order, describe_budget, is_unequal
from harness.report.stats.criterion import Criterion, quantiles
from harness.report.stats.methods import (
    BUDGETS_APART,
    MethodName,
    knows_more,
    name_methods,
    searched_settings,
    without_repeats,
)
from harness.report.stats.samples import Predictions, read_forecasts
from harness.report.stats.tasks import StudyTasks, TaskKey, natural_order, task_key
from harness.settings import Budget

if TYPE_CHECKING:
    from harness.report.stats.ensembles import Ensemble


@dataclass(frozen=True, eq=False)
class MethodRuns:
    """One method's runs on one task."""

    name: MethodName
    criterion: Criterion
    # One record for each seed, the best first. With folds it has the scores of them all, pooled.
    seeds: list[Record]
    folds_of: dict[int | None, list[Record]]  # each seed's runs, in the order of their folds
    cut_short: bool  # by budget.seconds; such runs are shown apart, and never tested

    @property
    def label(self) -> str:
        return f"{self.name.label} [cut short]" if self.cut_short else self.name.label

    @property
    def model_label(self) -> str:
        return self.name.model

    @property
    def optimizer_label(self) -> str:
        return self.name.optimizer

    @property
    def runs(self) -> list[Record]:
        return [run for seed in self.seeds for run in self.folds_of[seed.seed]]

    @property
    def typical_runs(self) -> list[Record]:
        """The median seed's run on each fold."""
        return self.folds_of[self.seeds[(len(self.seeds) - 1) // 2].seed]

    @property
    def typical(self) -> Record:
        return self.typical_runs[-1]

    @property
    def is_baseline(self) -> bool:
        return self.seeds[0].is_baseline

    @property
    def engine(self) -> str:
        return engine_of(self.seeds)

    @property
    def n_seeds(self) -> int | None:
        """None for a model that draws no random numbers."""
        return None if self.seeds[0].seed is None else len(self.seeds)

    @cached_property
    def merits(self) -> Array:
        return self.criterion.merits(self.seeds)

    @cached_property
    def median_merit(self) -> float:
        return median(self.merits.tolist())

    @property
    def scores(self) -> Array:
        """Each seed's value of the criterion; NaN for one that did not learn."""
        return self.criterion.values_of(self.merits)

    @cached_property
    def median(self) -> float:
        return self.criterion.median(self.seeds)

    @cached_property
    def quartiles(self) -> tuple[float, float]:
        if len(self.seeds) < 2:
            return math.nan, math.nan
        ends = self.criterion.values_of(quantiles(self.merits, [0.25, 0.75]))
        low, high = ends[:: self.criterion.sign]
        return float(low), float(high)

    @property
    def median_seconds(self) -> float:
        return median(run.train_seconds for run in self.seeds)

    @property
    def fold_medians(self) -> dict[int, float]:
        by_fold = zip(*self.folds_of.values(), strict=True)
        return {runs[0].fold: self.criterion.median(runs) for runs in by_fold if runs[0].fold}


@dataclass(frozen=True)
class Gain:
    """A method's loss at its default settings, and at the best that tuning found."""

    label: str
    before: float
    after: float

    @property
    def share(self) -> float:
        """Of the loss at the defaults; NaN if that is zero or infinite."""
        return (self.before - self.after) / abs(self.before) if self.before else math.nan


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every method on one task at one budget."""

    key: TaskKey
    task: str
    budget: Budget | None  # None when no method has one
    criterion: Criterion  # on the validation block if there is no test block
    methods: list[MethodRuns]  # the best first
    suite: str = ""  # a suite's problems get a comparison each
    ensemble: "Ensemble | None" = None  # if the task's recommended method is among these

    @property
    def example(self) -> Record:
        """A run whose facts stand for the task's."""
        return self.methods[0].typical

    @property
    def runs(self) -> list[Record]:
        return [run for method in self.methods for run in method.runs]

    @cached_property
    def contenders(self) -> list[MethodRuns]:
        return [m for m in self.methods if not m.is_baseline and not m.cut_short]

    @cached_property
    def baselines(self) -> list[MethodRuns]:
        return [method for method in self.methods if method.is_baseline]

    @property
    def fair_baselines(self) -> list[MethodRuns]:
        """Those that know no more than the models do."""
        return [method for method in self.baselines if not knows_more(method.typical)]

    @cached_property
    def folds(self) -> list[int]:
        return sorted({run.fold for m in self.methods for run in m.typical_runs if run.fold})

    @property
    def unequal_cost(self) -> bool:
        return is_unequal(self.budget)

    @property
    def is_defined(self) -> bool:
        """False if the criterion has no meaning on this period, whatever is forecast."""
        learnt = [seed for method in self.methods for seed in method.seeds if seed.status == "ok"]
        return not learnt or bool(np.isfinite(self.criterion.merits(learnt)).any())

    @property
    def can_be_judged(self) -> bool:
        is_fair = self.criterion.part == "test" and not self.unequal_cost
        return is_fair and bool(self.contenders) and self.is_defined

    @property
    def budget_words(self) -> str:
        return describe_budget(self.budget)

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.task, self.budget_words)))

    @property
    def tuning_gains(self) -> list[Gain]:
        """Means over the folds. Format 1 stored no such losses."""
        return [
            Gain(
                method.label,
                fmean(run.tuning["default_loss"] for run in method.typical_runs),
                fmean(run.tuning["best_loss"] for run in method.typical_runs),
            )
            for method in self.contenders
            if searched_settings(method.typical) and "best_loss" in method.typical.tuning
        ]

    @property
    def tuning_measure(self) -> str:
        blocks = {
            m.typical.tuning.get("on", "validation") for m in self.methods if m.typical.tuning
        }
        words = sorted("training" if block == "train" else block for block in blocks)
        return f"{' or '.join(words)} loss"


def compare(records: list[Record], criterion: Criterion, read: Predictions) -> list[Comparison]:
    """One comparison for each task and budget. Methods that have no budget join every one."""
    names = name_methods(records, ignore=BUDGETS_APART)
    by_task: dict[TaskKey, list[Record]] = defaultdict(list)
    for run in records:
        by_task[task_key(run)].append(run)

    comparisons = []
    for key, task in StudyTasks(records).labels().items():
        runs = by_task[key]
        own = criterion if runs[0].n_test else criterion.on("validation")
        listed = [run for run in runs if run.suite and run.optimizer]
        by_budget, free = _by_budget([run for run in runs if not (run.suite and run.optimizer)])
        if by_budget or not (listed and all(run.is_baseline for run in free)):
            free_methods = _methods(free, names, own, read)
            for budget, members in by_budget or [(None, [])]:
                methods = _methods(members, names, own, read) + free_methods
                comparisons.append(Comparison(key, task, budget, own, _best_first(methods)))
        for members in _by_problem(listed, names):
            first, digests = members[0], {run.data_digest for run in members}
            members += [run for run in free if run.is_baseline and run.data_digest in digests]
            plain = {run.run: _by_optimizer(names[run.run], run) for run in members}
            methods = _best_first(_methods(members, plain, own, read))
            title = f"{task}, {first.problem}"
            comparisons.append(Comparison(key, title, budget_of(first), own, methods, first.suite))
    return comparisons


def _by_budget(runs: list[Record]) -> tuple[list[tuple[Budget | None, list[Record]]], list[Record]]:
    """The runs at each budget, and those that join every one.

    These are the models without a budget. So are conceptual models that all had one budget, beside
    networks that had another: their evaluations are not the same work anyway.
    """
    groups: dict[Budget | None, list[Record]] = defaultdict(list)
    for run in runs:
        groups[budget_of(run)].append(run)
    free = groups.pop(None, [])
    conceptual = [budget for budget, own in groups.items() if any(r.recipe.forcing for r in own)]
    if len(conceptual) == 1 < len(groups) and not is_unequal(budget := conceptual[0]):
        free += [run for run in groups[budget] if run.recipe.forcing]
        groups[budget] = [run for run in groups[budget] if not run.recipe.forcing]
    budgets = sorted((budget for budget in groups if budget and groups[budget]), key=budget_order)
    return [(budget, groups[budget]) for budget in budgets], free


def _by_problem(runs: list[Record], names: dict[str, MethodName]) -> list[list[Record]]:
    """The runs on each of a suite's problems, with its folds together."""
    groups: dict[tuple[object, ...], list[Record]] = defaultdict(list)
    for run in runs:
        groups[run.suite, run.problem, names[run.run].model, budget_of(run)].append(run)
    return sorted(groups.values(), key=lambda own: natural_order(own[0].problem))


def _by_optimizer(name: MethodName, run: Record) -> MethodName:
    """On a suite's problem, only the optimizer differs."""
    return replace(name, label=name.optimizer or run.model)


def _best_first(methods: list[MethodRuns]) -> list[MethodRuns]:
    return sorted(methods, key=lambda m: (m.cut_short, -m.median_merit, np.isinf(m.merits).mean()))


def engine_of(runs: list[Record]) -> str:
    return " or ".join(sorted({run.engine for run in runs} - {""}))


def _methods(
    records: list[Record], names: dict[str, MethodName], criterion: Criterion, read: Predictions
) -> list[MethodRuns]:
    found: dict[tuple[MethodName, int | None], list[Record]] = defaultdict(list)
    for run in without_repeats(records, names):
        found[names[run.run], run.seed].append(run)
    groups: dict[tuple[MethodName, bool], list[list[Record]]] = defaultdict(list)
    for (name, _), runs in found.items():
        groups[name, any(run.stop == "seconds" for run in runs)].append(runs)

    methods = []
    for (name, cut_short), seeds in groups.items():
        folds = max(([run.fold for run in runs] for runs in seeds), key=len)
        complete = [runs for runs in seeds if [run.fold for run in runs] == folds]
        pooled = [runs[0] if len(folds) == 1 else _pooled(runs, read) for runs in complete]
        folds_of = {runs[0].seed: runs for runs in complete}
        methods.append(MethodRuns(name, criterion, criterion.ranked(pooled), folds_of, cut_short))
    return methods


def _pooled(runs: list[Record], read: Predictions) -> Record:
    """One seed's folds as one run: its test periods end to end, and its other scores' means."""
    scores = {}
    if all(run.status != "failed" for run in runs):
        scores = {key: sum(run.scores[key] for run in runs) / len(runs) for key in runs[0].scores}
        whole = read_forecasts([runs], read).scores()
        scores |= {f"test_{metric}": whole[metric].item() for metric in METRICS}
    return replace(
        next((run for run in runs if run.status != "ok"), runs[-1]),
        scores=scores,
        n_test=sum(run.n_test for run in runs),
        train_seconds=fmean(run.train_seconds for run in runs),
    )
