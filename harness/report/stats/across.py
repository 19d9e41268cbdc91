"""Both questions, asked across a study's tasks and across its problems."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

import numpy as np

from harness.records import Record
from harness.report.stats.anytime import COSTS, Cost
from harness.report.stats.budgets import describe_budget
from harness.report.stats.comparisons import Comparison
from harness.report.stats.criterion import differences
from harness.report.stats.duels import Standing
from harness.report.stats.methods import knows_more
from harness.report.stats.period import student_t
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.races import Ratio, cost_ratios
from harness.report.stats.ranking import Contest, Ranking, rank
from harness.report.stats.significance import ALPHA
from harness.report.stats.tasks import natural_order, series_numbers
from harness.settings import Budget

_FEWEST_SERIES_FOR_INTERVAL = 3


@dataclass(frozen=True, eq=False)
class AcrossTasks:
    """Which forecasts better, over the tasks of one kind at one budget."""

    title: str
    standings: list[Standing]
    ranking: Ranking

    @property
    def comparisons(self) -> list[Comparison]:
        return [standing.comparison for standing in self.standings]

    @property
    def noun(self) -> str:
        return "problem" if self.standings[0].comparison.suite else "task"


@dataclass(frozen=True, eq=False)
class AcrossProblems:
    """Which optimizes better, over a suite, one of its classes, or a study's other problems."""

    title: str
    kind: str  # the class; empty for them all
    problems: list[ProblemRuns]
    series: list[int]  # of each problem
    ranking: Ranking

    @cached_property
    def mean_areas(self) -> dict[str, float]:
        areas: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for series, problem in zip(self.series, self.problems, strict=True):
            for optimizer in problem.contenders:
                areas[optimizer.label].append((series, optimizer.area))
        return {label: fmean(_series_means(own) or [math.nan]) for label, own in areas.items()}

    @cached_property
    def leaders_ratios(self) -> dict[str, dict[Cost, Ratio]]:
        """Each rival's cost over the leader's: the geometric mean, with an interval over series."""
        leader = self.ranking.leader
        found: dict[str, list[tuple[int, dict[Cost, float]]]] = defaultdict(list)
        for series, problem in zip(self.series, self.problems, strict=True):
            rivals = {optimizer.label: optimizer for optimizer in problem.contenders}
            if own := rivals.pop(leader, None):
                for label, rival in rivals.items():
                    found[label].append((series, cost_ratios(own, rival)))
        return {
            label: {cost: _mean_ratio([(s, r[cost]) for s, r in found[label]]) for cost in COSTS}
            for label in self.ranking.mean_ranks
            if label in found
        }


def across_tasks(standings: list[Standing]) -> list[AcrossTasks]:
    """One result for each budget and kind of task, where several tasks share a method."""
    groups: dict[tuple[str, Budget | None, str], list[Standing]] = defaultdict(list)
    for standing in standings:
        comparison, key = standing.comparison, standing.comparison.key
        if comparison.can_be_judged and math.isfinite(comparison.contenders[0].median_merit):
            if comparison.suite:
                groups[comparison.suite, None, ""].append(standing)
            else:
                kind = _kind(key.autoregressive, bool(key.known))
                groups["", comparison.budget, kind].append(standing)
    found = []
    for (suite, budget, kind), group in groups.items():
        comparisons = [standing.comparison for standing in group]
        labels = [method.label for comparison in comparisons for method in comparison.contenders]
        if len(set(labels)) == len(labels):
            continue
        examples = [comparison.example for comparison in comparisons]
        contests = list(map(_forecast_contest, group, series_numbers(examples)))
        baselines = {method.label for each in comparisons for method in each.baselines}
        ranking = rank(contests, f"median {comparisons[0].criterion.label}", sorted(baselines))
        scope = _scope(suite, examples, ranking.series, "problem" if suite else "task")
        words = (scope, kind, describe_budget(budget))
        found.append(AcrossTasks(", ".join(filter(None, words)), group, ranking))
    return found


def across_problems(problems: list[ProblemRuns]) -> list[AcrossProblems]:
    """For each suite its whole, then each of its classes; last, the problems outside any suite."""
    suites: dict[str, list[ProblemRuns]] = defaultdict(list)
    for problem in problems:
        if problem.is_contested:
            suites[problem.suite].append(problem)
    found = []
    for suite in sorted(suites, key=lambda suite: (not suite, suite)):
        if len(members := suites[suite]) < 2:
            continue
        series = dict(zip(members, series_numbers([p.example for p in members]), strict=True))
        # Each problem lists its classes in one order, such as model, loss and size.
        places = {kind: place for p in members for place, kind in enumerate(p.classes)}
        for kind in ["", *sorted(places, key=lambda kind: (places[kind], natural_order(kind)))]:
            own = [problem for problem in members if not kind or kind in problem.classes]
            contests = [_training_contest(problem, series[problem]) for problem in own]
            ranking = rank(contests, "median final training loss")
            name = f"{suite}: {kind}" if suite and kind else suite or kind
            title = _scope(name, [problem.example for problem in own], ranking.series, "problem")
            found.append(AcrossProblems(title, kind, own, [series[p] for p in own], ranking))
    return found


def _forecast_contest(standing: Standing, series: int) -> Contest:
    kept = [row for row, method in enumerate(standing.ranked) if not knows_more(method.typical)]
    labels = [standing.ranked[row].label for row in kept]
    return Contest(series, labels, standing.leads[np.ix_(kept, kept)])


def _training_contest(problem: ProblemRuns, series: int) -> Contest:
    """Leads are in decades of distance from the best loss found, so no problem's unit counts.

    Optimizers that end below the finest target have solved the problem, and are level.
    """
    losses = np.array([optimizer.median_loss for optimizer in problem.contenders])
    merits = np.where(np.isfinite(losses), 0.0, -np.inf)
    if len(problem.targets):
        best = min(optimizer.final_losses[0] for optimizer in problem.optimizers)
        with np.errstate(divide="ignore"):
            merits = -np.log10(np.maximum(losses, problem.targets[-1]) - best)
    labels = [optimizer.label for optimizer in problem.contenders]
    return Contest(series, labels, differences(merits[:, None], merits))


def _kind(autoregressive: bool, has_known: bool) -> str:
    words = [] if autoregressive else ["without the target's past"]
    if has_known:
        words.append("with inputs known in advance")
    return ", ".join(words)


def _scope(name: str, examples: list[Record], n_series: int, noun: str) -> str:
    """Such as "benchmark v1 (30 problems on 29 series, 28 synthetic)"."""
    scope = f"{len(examples):,} {noun}" + ("s" if len(examples) > 1 else "")
    if n_series < len(examples):
        scope += f" on {n_series:,} series"
    if synthetic := sum(run.facts.synthetic for run in examples):
        scope += ", all synthetic" if synthetic == len(examples) else f", {synthetic:,} synthetic"
    return f"{name} ({scope})" if name else scope


def _series_means(values: list[tuple[int, float]]) -> list[float]:
    by_series: dict[int, list[float]] = defaultdict(list)
    for series, value in values:
        if not math.isnan(value):
            by_series[series].append(value)
    return [fmean(own) for own in by_series.values()]


def _mean_ratio(ratios: list[tuple[int, float]]) -> Ratio:
    logs = _series_means([(series, math.log(ratio)) for series, ratio in ratios])
    if not logs:
        return Ratio()
    centre, reach = fmean(logs), math.nan
    if len(logs) >= _FEWEST_SERIES_FOR_INTERVAL:
        reach = student_t(len(logs), ALPHA) * stdev(logs) / math.sqrt(len(logs))
    return Ratio(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
