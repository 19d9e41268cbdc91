"""Who beats whom across tasks. The unit is a series: neither a seed nor another cut of one."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.report.stats import significance
from harness.report.stats.comparisons import BudgetKey, Comparison
from harness.report.stats.criterion import differences
from harness.report.stats.duels import pairs_to_test
from harness.report.stats.significance import ALPHA, Merits


@dataclass(frozen=True)
class SeriesDuel:
    first: str
    second: str
    ahead: int  # on how many series the first has the better median
    p: float  # Wilcoxon's, after Holm's correction
    better: bool
    series_needed: int  # 0 if there are enough for a significant result to be possible

    @property
    def outcome(self) -> str:
        if self.series_needed:
            return "too few series"
        return "better" if self.better else "not shown better"


@dataclass(frozen=True)
class Overall:
    """The methods that ran on every task at one budget."""

    comparisons: list[Comparison]
    series: int
    mean_ranks: dict[str, float]  # the best first, baselines included
    contenders: list[str]
    usable: bool  # whether any contender's median is a real score
    left_out: list[str]  # for lack of runs on some task
    friedman_p: float  # among the contenders; NaN where it does not apply
    among: list[SeriesDuel]
    against: dict[str, list[SeriesDuel]]

    @property
    def title(self) -> str:
        tasks = len(self.comparisons)
        synthetic = sum(bool(c.example.facts.synthetic) for c in self.comparisons)
        title = f"{tasks} tasks" + (f" on {self.series} series" if self.series < tasks else "")
        if synthetic:
            title += " (synthetic)" if synthetic == tasks else f" ({synthetic} synthetic)"
        return ", ".join(filter(None, (title, self.comparisons[0].budget_words)))


def judge_across(comparisons: list[Comparison]) -> list[Overall]:
    """One result for each equal-cost budget at which several tasks share a method."""
    by_budget: dict[BudgetKey, list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        if comparison.contenders and not comparison.unequal_cost:
            by_budget[comparison.budget].append(comparison)
    return list(filter(None, (_overall(group) for group in by_budget.values() if len(group) > 1)))


def _overall(comparisons: list[Comparison]) -> Overall | None:
    medians = [{e.label: e.median_merit for e in c.contenders + c.baselines} for c in comparisons]
    labels = [label for label in medians[0] if all(label in task for task in medians)]
    baselines = [entry.label for entry in comparisons[0].baselines if entry.label in labels]
    if len(labels) == len(baselines):
        return None
    by_task = np.array([[task[label] for label in labels] for task in medians])
    series = np.array([c.example.facts.series for c in comparisons])

    def by_series(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.array([values[series == one].mean(axis=0) for one in np.unique(series)])

    merits = dict(zip(labels, by_series(by_task).T, strict=True))
    ranks = by_series(significance.rank_rows(by_task)).mean(axis=0)
    mean_ranks = {labels[index]: float(ranks[index]) for index in np.argsort(ranks, kind="stable")}
    contenders = [label for label in mean_ranks if label not in baselines]
    count = len(set(series))
    friedman_p = math.nan
    if len(contenders) > 2 and count > 1:
        friedman_p = significance.friedman(np.column_stack([merits[name] for name in contenders]))
    pairs, family = pairs_to_test(contenders), math.comb(len(contenders), 2)
    return Overall(
        comparisons,
        count,
        mean_ranks,
        contenders,
        any(math.isfinite(task[name]) for task in medians for name in contenders),
        sorted({entry.label for c in comparisons for entry in c.contenders} - set(labels)),
        friedman_p,
        _duels(pairs, family, merits, allowed=not friedman_p > ALPHA),
        {
            baseline: _duels([(name, baseline) for name in contenders], len(contenders), merits)
            for baseline in baselines
        },
    )


def _duels(
    pairs: list[tuple[str, str]], family: int, merits: dict[str, Merits], *, allowed: bool = True
) -> list[SeriesDuel]:
    p_values = [significance.wilcoxon(merits[first], merits[second]) for first, second in pairs]
    adjusted = significance.holm(p_values, family)
    needed = significance.fewest_needed(
        lambda series: [significance.smallest_sign_p(series)] * len(pairs), family
    )
    duels = []
    for (first, second), p, series in zip(pairs, adjusted, needed, strict=True):
        gaps = differences(merits[first], merits[second])
        better = allowed and p <= ALPHA and np.median(gaps) > 0
        lacking = int(series) if series > len(gaps) else 0
        duels.append(SeriesDuel(first, second, int(np.sum(gaps > 0)), p, bool(better), lacking))
    return duels
