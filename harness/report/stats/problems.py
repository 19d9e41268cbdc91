"""Like with like again: a study's runs, sorted into groups whose training may be compared."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np

from harness.metrics.formulas import Array
from harness.records import Record
from harness.report.stats.anytime import Curves, target_losses
from harness.report.stats.budgets import (
    DEFAULT_BUDGET,
    budget_of,
    budget_order,
    describe_budget,
    is_unequal,
)
from harness.report.stats.comparisons import engine_of
from harness.report.stats.methods import BUDGETS_APART, MethodName, name_methods, searches_model
from harness.report.stats.tasks import StudyTasks, natural_order, numbered_apart, task_key
from harness.runs.problems import problem_key


@dataclass(frozen=True, eq=False)
class OptimizerRuns:
    """One optimizer's runs on one problem."""

    label: str
    runs: list[Record]  # the lowest final loss first
    curves: Curves
    cut_short: bool  # by budget.seconds; such runs are shown apart, and never tested
    area: float = math.nan  # under the anytime curve, from 0 to 1

    @property
    def engine(self) -> str:
        return engine_of(self.runs)

    @property
    def final_losses(self) -> Array:
        """Infinite for a run that failed."""
        return self.curves.loss[:, -1]

    @cached_property
    def median_loss(self) -> float:
        return median(self.final_losses.tolist())


@dataclass(frozen=True, eq=False)
class ProblemRuns:
    """Every optimizer on the same samples, model, loss, box and budget."""

    key: str
    task: str
    title: str
    optimizers: list[OptimizerRuns]  # the lowest median loss first
    targets: Array  # falling; none if no run improved on its start

    @property
    def example(self) -> Record:
        return self.optimizers[0].runs[0]

    @property
    def runs(self) -> list[Record]:
        return [run for optimizer in self.optimizers for run in optimizer.runs]

    @property
    def contenders(self) -> list[OptimizerRuns]:
        return [optimizer for optimizer in self.optimizers if not optimizer.cut_short]

    @property
    def loss_label(self) -> str:
        return f"training loss ({self.example.loss})"

    @property
    def budget(self) -> int:
        return (budget_of(self.example) or DEFAULT_BUDGET).evaluations

    @property
    def unequal_cost(self) -> bool:
        return is_unequal(budget_of(self.example))

    @property
    def is_contested(self) -> bool:
        """Whether optimizers met here at equal cost, and one of them got anywhere."""
        contenders = self.contenders
        is_fair = len(contenders) > 1 and not self.unequal_cost
        return is_fair and math.isfinite(contenders[0].median_loss)

    @property
    def n_weights(self) -> int:
        return max(run.n_weights for run in self.runs)

    @cached_property
    def suite(self) -> str:
        return max(run.suite for run in self.runs)

    @cached_property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(kind for run in self.runs for kind in run.classes))

    @property
    def ratio_target(self) -> float:
        """The loss at which the two best optimizers' costs are compared."""
        target = self.contenders[1].median_loss if self.is_contested else math.nan
        return target if math.isfinite(target) else math.nan


def find_problems(records: list[Record]) -> list[ProblemRuns]:
    """The problems that the runs' optimizers were set, in natural order."""
    names, tasks = name_methods(records, ignore=BUDGETS_APART), StudyTasks(records).labels()
    keys: dict[tuple[object, ...], str] = {}  # seeds share their settings object, and so their key
    by_key: dict[str, list[Record]] = defaultdict(list)
    for run in records:
        if run.optimizer:
            shared = (id(run.settings), run.data_digest, run.model, run.loss, run.code_digest)
            if shared not in keys:
                keys[shared] = problem_key(run)
            by_key[keys[shared]].append(run)

    def subject(run: Record) -> str:
        words = [tasks[task_key(run)], run.problem or names[run.run].model]
        if searches_model(run):
            words[-1] += f" as tuned for {run.optimizer}"
        return ", ".join([*words, f"fold {run.fold}"] if run.fold else words)

    def order(key: str) -> tuple[object, ...]:
        run = by_key[key][0]
        return natural_order(subject(run)), budget_order(budget_of(run) or DEFAULT_BUDGET), key

    titles = {}
    for key in sorted(by_key, key=order):
        run = by_key[key][0]
        titles[key] = ", ".join(filter(None, (subject(run), describe_budget(budget_of(run)))))
    return [
        ProblemRuns(key, tasks[task_key(by_key[key][0])], title, *_measured(by_key[key], names))
        for key, title in numbered_apart(titles).items()
    ]


def _measured(
    records: list[Record], names: dict[str, MethodName]
) -> tuple[list[OptimizerRuns], Array]:
    """One problem's optimizers, the best first, and its targets."""
    budget = (budget_of(records[0]) or DEFAULT_BUDGET).evaluations
    groups: dict[tuple[str, bool], dict[int | None, Record]] = defaultdict(dict)
    for run in records:
        groups[names[run.run].optimizer, run.stop == "seconds"][run.seed] = run
    optimizers = []
    for (label, cut_short), by_seed in groups.items():
        runs = sorted(by_seed.values(), key=_final_loss)
        label += " [cut short]" if cut_short else ""
        optimizers.append(OptimizerRuns(label, runs, Curves.of(runs, budget), cut_short))

    # The lowest of the optimizers' starts, so that none meets a target by starting there.
    start = min(float(np.median(each.curves.loss[:, 0])) for each in optimizers)
    targets = target_losses(start, min(each.final_losses[0] for each in optimizers))
    optimizers = [replace(o, area=o.curves.arrivals(targets).area(budget)) for o in optimizers]
    optimizers.sort(key=lambda each: (each.cut_short, each.median_loss, -each.area, each.label))
    return optimizers, targets


def _final_loss(run: Record) -> float:
    return min(filter(math.isfinite, run.curve.get("train_loss", ())), default=math.inf)
