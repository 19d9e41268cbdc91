"""Who is ahead across tasks and across problems, in plain sentences."""

import math
from collections import defaultdict

from harness.report.stats.across import AcrossProblems, AcrossTasks
from harness.report.stats.ranking import Ranking, SeriesDuel
from harness.report.stats.swept import SweptSetting
from harness.report.text.optimizer_verdict import cost_sentence
from harness.report.text.wording import baseline_name, capitalized, counted, listed, number

_MOST_IN_HEADLINE = 3
_MOST_RATIOS_TOLD = 8


def forecast_headline(across: AcrossTasks) -> str:
    """Who forecasts best, and where the best baseline stands."""
    ranking = across.ranking
    leader, noun = ranking.leader, across.noun
    standing = _on_leader(ranking, noun, "wins")
    leaders_duels = (ranking.against[baseline][0] for baseline in ranking.baselines)
    if not (duel := next((each for each in leaders_duels if each.series), None)):
        return standing
    before = f"{standing} " if ranking.of_leader else ""
    name, (ahead, behind, total) = baseline_name(duel.second), _where(across, duel)
    unit = "series" if ranking.series > 1 else noun
    if behind > ahead or duel.ruling == "worse":
        lead = f"is ahead of {leader}, the best method,"
        if duel.ruling == "worse":
            lead = f"defeats {leader}, the best method: it is ahead"
        first = (
            f"{capitalized(name)}, the best baseline, {lead} on {behind:,} of "
            f"{counted(total, unit)}{_doubt(duel, ranking)}."
        )
        return f"{first} Among the methods, {standing}" if ranking.of_leader else first
    if not ahead:
        return f"{before}The best baseline is {name}: {leader} is level with it."
    verb = "beats it, being ahead" if duel.ruling == "better" else "is ahead of it"
    return (
        f"{before}The best baseline is {name}: {leader} {verb} on {ahead:,} of "
        f"{counted(total, unit)}{_doubt(duel, ranking)}."
    )


def forecast_details(across: AcrossTasks) -> list[str]:
    ranking = across.ranking
    sentences = []
    for baseline in ranking.baselines if ranking.series > 1 else ():
        duels, name = ranking.against[baseline], capitalized(baseline_name(baseline))
        clauses = [
            f"{verb} {listed(names)}"
            for verb, ruling in (("is beaten by", "better"), ("defeats", "worse"))
            if (names := [duel.first for duel in duels if duel.ruling == ruling])
        ]
        if clauses:
            sentences.append(f"{name} {'; it '.join(clauses)}.")
    return sentences + _on_absences(ranking, across.noun)


def optimizer_headline(across: AcrossProblems) -> str:
    """Who ends lowest, and how much less it costs than the runner-up."""
    return " ".join(
        [_on_leader(across.ranking, "problem", "optimizes best"), *_on_costs(across)[:1]]
    )


def on_class(across: AcrossProblems) -> str:
    """One short line, to stand below the headline on the whole suite."""
    ranking, leader = across.ranking, across.ranking.leader
    firsts = f"{ranking.firsts[leader]:,} of {ranking.entered[leader]:,}"
    title = across.title[across.title.index(f"{across.kind} (") :]
    return f"{title}: {leader} ranks first, and ends lowest on {firsts}. {_on_tests(ranking)}"


def optimizer_details(across: AcrossProblems) -> list[str]:
    sentences = _on_costs(across)[1:_MOST_RATIOS_TOLD]
    areas = {label: area for label, area in across.mean_areas.items() if not math.isnan(area)}
    if areas:
        best = max(areas, key=areas.__getitem__)
        sentences.append(
            f"{best} has the largest mean area under the anytime curve, {areas[best]:.3f}."
        )
    return sentences + _on_absences(across.ranking, "problem")


def leaders_by_class(whole: AcrossProblems, classes: list[AcrossProblems]) -> str:
    kinds: dict[str, list[str]] = defaultdict(list)
    for each in classes:
        kinds[each.ranking.leader].append(f"“{each.kind}”")
    leader = whole.ranking.leader
    n_led = len(kinds.pop(leader, []))
    if not kinds:
        return f"{leader} ranks first in every class of problem."
    others = ", ".join(f"{label} in {listed(own)}" for label, own in kinds.items())
    return f"{leader} ranks first in {n_led} of {len(classes)} classes of problem; {others}."


def on_swept(swept: SweptSetting) -> str:
    """Who is ahead at the two ends of a swept setting."""
    at_value: dict[tuple[float, str], dict[str, float]] = defaultdict(dict)
    for label, line in swept.lines.items():
        for point in line:
            if math.isfinite(point.median):
                name = baseline_name(label) if label in swept.baselines else label
                at_value[point.value, point.text][name] = point.median
    if not at_value:
        return f"No method has a usable {swept.score_label}."
    ends = []
    for end in dict.fromkeys((min(at_value), max(at_value))):
        scores = at_value[end]
        best = max(scores, key=lambda name: swept.sign * scores[name])
        ends.append(f"{best} at {swept.key}={end[1]}, with {number(scores[best])}")
    return f"The best {swept.score_label} is that of {', and of '.join(ends)}."


def _on_leader(ranking: Ranking, noun: str, wins: str) -> str:
    leader, duels = ranking.leader, ranking.of_leader
    if not duels:
        return f"{leader} is the only method."
    if all(duel.ruling == "better" for duel in duels):
        rank = f"{ranking.mean_ranks[leader]:.2f}"
        first = f"{leader} {wins}, with a mean rank of {rank} by {ranking.measure}."
        return f"{first} {_on_tests(ranking)}"
    firsts = f"{ranking.firsts[leader]:,} of {counted(ranking.entered[leader], noun)}"
    return (
        f"{leader} ranks first by {ranking.measure}, and is best on {firsts}. {_on_tests(ranking)}"
    )


def _on_tests(ranking: Ranking) -> str:
    duels = ranking.of_leader
    if ranking.series == 1:
        return "One series allows no test: its cuts are not independent."
    groups: dict[str, list[SeriesDuel]] = defaultdict(list)
    for duel in duels:
        groups[duel.ruling].append(duel)
    if len(groups["too few series"]) == len(duels):
        return f"It takes at least {duels[0].series_needed} series to test that."
    if len(groups["better"]) == len(duels) > _MOST_IN_HEADLINE:
        return f"It beats all {len(duels):,} others."
    forms = {
        "worse": "is defeated by {} where both ran",
        "not told apart": "cannot be told apart from {}",
        "too few series": "shares too few series with {} for a test",
        "better": "beats {}",
    }
    clauses = [form.format(_rivals(groups[key])) for key, form in forms.items() if groups[key]]
    return f"It {'; it '.join(clauses)}."


def _on_costs(across: AcrossProblems) -> list[str]:
    leader = across.ranking.leader
    return [
        cost_sentence(leader, rival, "the same loss, on average,", ratios)
        for rival, ratios in across.leaders_ratios.items()
        if not math.isnan(ratios["evaluations"].value)
    ]


def _on_absences(ranking: Ranking, noun: str) -> list[str]:
    partial = [
        f"{label} ran on {count:,}"
        for label in ranking.contenders
        if (count := ranking.entered[label]) < ranking.contests
    ]
    if not partial:
        return []
    return [
        f"Of the {counted(ranking.contests, noun)}, {listed(partial)}. Each pair is compared on "
        "those that both ran."
    ]


def _where(across: AcrossTasks, duel: SeriesDuel) -> tuple[int, int, int]:
    """On how many series the first is ahead, is behind and meets the second; on one, tasks."""
    if across.ranking.series > 1:
        return duel.ahead, duel.behind, duel.series
    leads = []
    for standing in across.standings:
        rows = {method.label: row for row, method in enumerate(standing.ranked)}
        if duel.first in rows and duel.second in rows:
            leads.append(standing.leads[rows[duel.first], rows[duel.second]])
    return sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads), len(leads)


def _doubt(duel: SeriesDuel, ranking: Ranking) -> str:
    if duel.ruling == "not told apart":
        return ", which is not significant"
    if duel.series_needed and ranking.series > 1:
        return f" (a test takes {duel.series_needed} series)"
    return ""


def _rivals(duels: list[SeriesDuel]) -> str:
    return listed((duel.second for duel in duels), _MOST_IN_HEADLINE)
