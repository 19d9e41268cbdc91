"""Who beats whom over many tasks or problems. The unit is a series: no seed, and no cut of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.metrics.formulas import Array
from harness.report.stats import significance
from harness.report.stats.significance import ALPHA


@dataclass(frozen=True)
class Contest:
    """One task or problem."""

    series: int
    labels: list[str]
    leads: Array  # of each label over each other


@dataclass(frozen=True)
class SeriesDuel:
    """Two methods, on the contests that both entered."""

    first: str
    second: str
    series: int
    ahead: int  # on how many series the first leads in most of their contests
    behind: int
    p: float  # Wilcoxon's, after Holm's correction
    ruling: str  # "better", "worse", "not told apart" or "too few series"
    series_needed: int  # 0 if there are enough for a significant result to be possible


@dataclass(frozen=True)
class Ranking:
    measure: str
    mean_ranks: dict[str, float]  # the best first, baselines included
    baselines: list[str]
    series: int
    contests: int
    entered: dict[str, int]  # how many of the contests each ran
    firsts: dict[str, int]  # in how many no other contender was ahead of it
    friedman_p: float  # among the contenders; NaN where it does not apply
    among: list[SeriesDuel]
    against: dict[str, list[SeriesDuel]]  # for each baseline, every contender against it

    @property
    def contenders(self) -> list[str]:
        return [label for label in self.mean_ranks if label not in self.baselines]

    @property
    def leader(self) -> str:
        return _leader(self.contenders, self.entered, self.contests)

    @property
    def duels(self) -> list[SeriesDuel]:
        return self.among + [duel for duels in self.against.values() for duel in duels]

    @property
    def of_leader(self) -> list[SeriesDuel]:
        leader = self.leader
        return [duel for duel in self.among if duel.first == leader]

    @cached_property
    def wins(self) -> set[tuple[str, str]]:
        """The pairs of winner and loser that the tests found."""
        better = {(d.first, d.second) for d in self.duels if d.ruling == "better"}
        return better | {(d.second, d.first) for d in self.duels if d.ruling == "worse"}

    @property
    def critical_difference(self) -> float:
        """Nemenyi's, in mean rank (Demšar, 2006). It is a guide to the eye: the tests decide."""
        if self.series < 2 or len(self.mean_ranks) < 2:
            return math.nan
        return significance.critical_difference(len(self.mean_ranks), self.series)

    @property
    def cliques(self) -> list[list[str]]:
        """The longest runs of neighbours in rank among which no test found a difference."""
        labels = list(self.mean_ranks)
        place = {label: index for index, label in enumerate(labels)}
        ends = [len(labels)] * len(labels)
        for pair in self.wins:
            upper, lower = sorted(place[label] for label in pair)
            ends[upper] = min(ends[upper], lower)
        ends = np.minimum.accumulate(ends[::-1])[::-1].tolist()
        return [
            labels[start:end]
            for start, end in enumerate(ends)
            if end - start > 1 and (start == 0 or end > ends[start - 1])
        ]


def rank(contests: Sequence[Contest], measure: str, baselines: Sequence[str] = ()) -> Ranking:
    """Rank by pairs, so that a method which missed some contests is judged on the others.

    A mean rank is one, plus the share of the series on which each other method is ahead. Where all
    ran everything, that is the usual mean rank.
    """
    labels = list(dict.fromkeys(label for contest in contests for label in contest.labels))
    place = {label: index for index, label in enumerate(labels)}
    series = {number: row for row, number in enumerate({contest.series for contest in contests})}
    met, sizes, signs = np.zeros((3, len(series), len(labels), len(labels)))
    entered, firsts = dict.fromkeys(labels, 0), dict.fromkeys(labels, 0)
    for contest in contests:
        places = [place[label] for label in contest.labels]
        row, cells = series[contest.series], np.ix_(places, places)
        met[row][cells] += 1
        sizes[row][cells] += np.abs(contest.leads)
        signs[row][cells] += np.sign(contest.leads)
        rivals = [label not in baselines for label in contest.labels]
        for label, own in zip(contest.labels, contest.leads[:, rivals], strict=True):
            entered[label] += 1
            firsts[label] += bool((own >= 0).all())
    signs /= np.maximum(met, 1)
    mean_signs = signs.sum(axis=0) / np.maximum((met > 0).sum(axis=0), 1)
    ranks = (len(labels) + 1 - mean_signs.sum(axis=1)) / 2
    # A series goes to whoever is ahead in most of its contests, as in the ranks. A plain mean of
    # the leads would let one contest with wide gaps outvote all the others.
    with np.errstate(invalid="ignore"):
        leads = signs * sizes / met
    mean_ranks = {labels[index]: float(ranks[index]) for index in np.argsort(ranks, kind="stable")}

    contenders = [label for label in mean_ranks if label not in baselines]
    leader = _leader(contenders, entered, len(contests))
    contenders.sort(key=lambda label: label != leader)
    friedman_p = math.nan
    ran_all = all(entered[label] == len(contests) for label in contenders)
    if ran_all and len(contenders) > 2 and len(series) > 1:
        own_places = [place[label] for label in contenders]
        by_series = np.sign(leads[:, own_places][:, :, own_places]).sum(axis=2)
        friedman_p = significance.friedman(by_series)

    def duels(pairs: list[tuple[str, str]], family: int, allowed: bool = True) -> list[SeriesDuel]:
        gaps = [leads[:, place[first], place[second]] for first, second in pairs]
        return _duels(pairs, [own[~np.isnan(own)] for own in gaps], family, allowed)

    family = math.comb(len(contenders), 2)
    present = [label for label in mean_ranks if label in baselines]
    return Ranking(
        measure,
        mean_ranks,
        present,
        len(series),
        len(contests),
        entered,
        firsts,
        friedman_p,
        duels(significance.pairs_to_test(contenders), family, allowed=not friedman_p > ALPHA),
        {b: duels([(label, b) for label in contenders], len(contenders)) for b in present},
    )


def _leader(contenders: list[str], entered: dict[str, int], contests: int) -> str:
    """The best of those that ran on most of the contests, if any did."""
    return next((label for label in contenders if 2 * entered[label] > contests), contenders[0])


def _duels(
    pairs: list[tuple[str, str]], gaps: list[Array], family: int, allowed: bool
) -> list[SeriesDuel]:
    adjusted = significance.holm([significance.wilcoxon(own) for own in gaps], family)
    needed = significance.series_needed(family)
    duels = []
    for (first, second), own, p in zip(pairs, gaps, adjusted, strict=True):
        ahead, behind = int(np.sum(own > 0)), int(np.sum(own < 0))
        ruling, lacking = "not told apart", 0
        if allowed and p <= ALPHA and ahead != behind:
            ruling = "better" if ahead > behind else "worse"
        elif len(own) < needed:
            ruling, lacking = "too few series", needed
        duels.append(SeriesDuel(first, second, len(own), ahead, behind, p, ruling, lacking))
    return duels
