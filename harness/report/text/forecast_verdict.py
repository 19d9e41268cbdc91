"""Which method forecasts better on one task, in plain sentences."""

import math
from collections import defaultdict

from harness.report.stats.budgets import DEFAULT_BUDGET, budget_of, describe_budget
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.duels import Duel, Standing
from harness.report.stats.methods import is_tuned, knows_more
from harness.report.stats.period import FEWEST_SAMPLES
from harness.report.stats.samples import Predictions
from harness.report.stats.skill import unbeaten_baseline
from harness.report.text.wording import (
    baseline_name,
    capitalized,
    counted,
    listed,
    number,
    numbers,
    troubles,
)
from harness.runs.band import COVERAGE

UNEQUAL_COST = (
    "No verdict, as the cost is unequal: budget.gradient_cost is below the "
    f"{DEFAULT_BUDGET.gradient_cost:g} evaluations that a gradient takes."
)
_MOST_IN_HEADLINE = 3
_MOST_PERIODS_NAMED = 8


def headline(standing: Standing) -> str:
    """Who is ahead, how sure that is, and where the best baseline stands."""
    comparison = standing.comparison
    if refusal := _why_no_verdict(comparison):
        return refusal
    leader, label = comparison.contenders[0], comparison.criterion.label
    if len(leader.seeds) > 1:
        label = f"median {label}"
    if len(comparison.folds) > 1:
        label += f" over {len(comparison.folds)} periods"
    score, rivals, baseline = number(leader.median), standing.of_leader, standing.with_best_baseline
    if baseline and baseline.lead <= 0:
        theirs = _score(baseline.merits[1], comparison)
        stands = "is ahead" if baseline.lead < 0 else "is not beaten"
        sentences = [
            f"{capitalized(named(baseline.second))}, the best baseline, {stands}, with a "
            f"{label.removeprefix('median ')} of {theirs}.",
            f"{'The best method, ' + leader.label + ',' if rivals else leader.label} has "
            f"{_score(baseline.merits[0], comparison)} and {_relation([baseline], 'it')}.",
        ]
        if rivals:
            sentences.append(f"Among the methods, it {_relations(rivals)}.")
        return " ".join(sentences)
    if standing.winner:
        beaten = _rivals(rivals) if len(rivals) <= _MOST_IN_HEADLINE else "every other method"
        first = f"{leader.label} wins, with a {label} of {score}: it beats {beaten}."
    elif rivals:
        first = f"{leader.label} has the best {label}, {score}. It {_relations(rivals)}."
    else:
        first = f"{leader.label} has a {label} of {score}."
    if baseline is None:
        return first
    return (
        f"{first} The best baseline is {named(baseline.second)}, with "
        f"{_score(baseline.merits[1], comparison)}: {leader.label} {_relation([baseline], 'it')}."
    )


def details(standing: Standing, read: Predictions) -> list[str]:
    """What else there is to say, after the headline and the `warnings`."""
    comparison = standing.comparison
    if _why_no_verdict(comparison) or comparison.suite:
        return []
    sentences = [_on_baseline(*item) for item in standing.against.items()]
    sentences += [_on_periods(standing), _on_samples(standing), _on_range(comparison, read)]
    return [sentence for sentence in (*sentences, _on_ensemble(comparison)) if sentence]


def warnings(comparison: Comparison) -> list[str]:
    """What a reader must know before trusting the headline."""
    sentences = [no_skill(comparison), foresight(comparison)]
    contenders = comparison.contenders
    if troubled := [f"{m.label} ({text})" for m in contenders if (text := troubles(m.runs))]:
        sentences.append(f"Runs that did not learn count against {listed(troubled)}.")
    if guests := [m for m in contenders if budget_of(m.typical) not in (None, comparison.budget)]:
        sentences.append(
            f"The budget of {listed(method.label for method in guests)} was "
            f"{describe_budget(budget_of(guests[0].typical))}: a pass through a conceptual model "
            "is not the same work as one through a network."
        )
    if cut := [method for method in comparison.methods if method.cut_short]:
        runs = counted(sum(len(method.runs) for method in cut), "run")
        names = listed(method.name.label for method in cut)
        sentences.append(f"Left out, as budget.seconds cut them short: {runs} of {names}.")
    return [sentence for sentence in (*sentences, _on_tuning(comparison)) if sentence]


def no_skill(comparison: Comparison) -> str:
    """Says so if no method beats the baselines on validation; else it is empty."""
    if not (pair := unbeaten_baseline(comparison)):
        return ""
    criterion = comparison.criterion.on("validation")
    theirs, ours = numbers([criterion.median(method.seeds) for method in pair])
    return (
        "There is no skill at this lead beyond the baselines: no method clearly beats "
        f"{named(pair[0])} in {criterion.label} ({theirs}, against {ours} for {pair[1].label})."
    )


def foresight(comparison: Comparison) -> str:
    if not (known := comparison.key.known):
        return ""
    return (
        f"These scores assume perfect foresight of {listed(known)} up to the time being forecast; "
        "real forecasts of such inputs will give worse ones."
    )


def named(method: MethodRuns) -> str:
    """A method's name in a sentence."""
    if knows_more(method.typical):
        return method.typical.model
    return baseline_name(method.label) if method.is_baseline else method.label


def _why_no_verdict(comparison: Comparison) -> str:
    label = comparison.criterion.label
    if comparison.unequal_cost:
        return UNEQUAL_COST
    if comparison.criterion.part != "test":
        return "No verdict on skill, as split.test=0 leaves no test block."
    if not comparison.is_defined:
        return (
            f"No verdict, as the {label} is undefined on this period. Name another score with "
            "metric=, or another period with split.test=."
        )
    if not comparison.contenders:
        scores = [f"{named(each)} scores {number(each.median)}" for each in comparison.baselines]
        is_cut = any(method.cut_short for method in comparison.methods)
        why = "every run was cut short" if is_cut else "there are only baselines"
        return f"No verdict, as {why}." + (f" In {label}, {listed(scores)}." if scores else "")
    if math.isinf(comparison.contenders[0].median_merit):
        why = f"No verdict, as no method gave a usable {label} in more than half of its runs."
        usable = [each for each in comparison.fair_baselines if math.isfinite(each.median_merit)]
        if usable:
            why += f" The best baseline is {named(usable[0])}, with {number(usable[0].median)}."
        return why
    return ""


def _relations(duels: list[Duel]) -> str:
    """How their common first method stands to the others, the closest contests first."""
    alike: dict[tuple[object, ...], list[Duel]] = defaultdict(list)
    for duel in sorted(duels, key=lambda duel: duel.ruling == "better"):
        alike[duel.ruling, duel.lead > 0, duel.lead < 0].append(duel)
    return "; it ".join(_relation(group, _rivals(group)) for group in alike.values())


def _relation(duels: list[Duel], others: str) -> str:
    """Such as "beats hs and rcga", for duels with the same ruling and the same side ahead."""
    ruling, lead = duels[0].ruling, duels[0].lead
    if ruling == "better":
        return f"beats {others}"
    if ruling == "worse":
        return f"is defeated by {others}"
    if lead == 0:
        return f"is level with {others}"
    stands = f"is {'ahead of' if lead > 0 else 'behind'} {others}"
    if ruling == "not confirmed by the period":
        is_clean = all(duel.superiority in (0, 1) for duel in duels)
        seeds = "with every seed" if is_clean else "with most seeds"
        return f"{stands} {seeds}, but the test period cannot confirm it"
    if ruling == "too few seeds":
        needed = max(duel.seeds_needed for duel in duels)
        return f"{stands}, but it takes at least seeds={needed} to test that"
    if ruling == "test period too short":
        return f"{stands}, but the test period is too short to test that ({FEWEST_SAMPLES} samples)"
    return stands if ruling == "not tested" else f"{stands}, but not significantly"


def _rivals(duels: list[Duel]) -> str:
    return listed((named(duel.second) for duel in duels), _MOST_IN_HEADLINE)


def _on_baseline(baseline: MethodRuns, duels: list[Duel]) -> str:
    def those(chosen: list[Duel]) -> str:
        everyone = len(chosen) == len(duels) > 2
        return f"all {len(duels):,} methods" if everyone else listed(d.first.label for d in chosen)

    open_duels = [duel for duel in duels if duel.ruling not in ("better", "worse")]
    groups = {
        "is beaten by {}": [duel for duel in duels if duel.ruling == "better"],
        "defeats {}": [duel for duel in duels if duel.ruling == "worse"],
        "is behind {}, though that is not confirmed": [d for d in open_duels if d.lead > 0],
        "is ahead of {}, though that is not confirmed": [d for d in open_duels if d.lead < 0],
        "is level with {}": [duel for duel in open_duels if duel.lead == 0],
    }
    name = f"{capitalized(named(baseline))}, with {number(baseline.median)},"
    if knows_more(baseline.typical):
        name += " knows the target's past as the models do not, and"
    clauses = [form.format(those(group)) for form, group in groups.items() if group]
    return f"{name} {'; it '.join(clauses)}."


def _on_periods(standing: Standing) -> str:
    comparison = standing.comparison
    duel = standing.with_best_baseline or next(iter(standing.of_leader), None)
    if duel is None:
        return ""
    own, other = duel.first.fold_medians, duel.second.fold_medians
    leads = [comparison.criterion.sign * (own[fold] - other[fold]) for fold in own if fold in other]
    if len(leads) < 2:
        return ""
    sentence = (
        f"{duel.first.label} is ahead of {named(duel.second)} in "
        f"{sum(lead > 0 for lead in leads)} of {len(leads)} test periods"
    )
    if len(leads) > _MOST_PERIODS_NAMED:
        return f"{sentence}."
    signed = [f"+{text}" if text[0].isdigit() else text for text in numbers(leads)]
    return f"{sentence}: its lead is {listed(signed, _MOST_PERIODS_NAMED)}."


def _on_samples(standing: Standing) -> str:
    sizes = [duel.n_samples for duel in standing.duels if all(map(math.isfinite, duel.merits))]
    if len(set(sizes)) < 2:
        return ""
    return (
        "The methods' lags and inputs leave them different test samples, so each pair is compared "
        f"on those that the two share: {min(sizes):,} to {max(sizes):,}."
    )


def _on_range(comparison: Comparison, read: Predictions) -> str:
    leader = comparison.contenders[0]
    tables = [read(run.run) for run in leader.typical_runs]
    if not (outside := sum(int(table["outside"].sum()) for table in tables if "outside" in table)):
        return ""
    return (
        f"In {outside:,} of {leader.label}'s {sum(map(len, tables)):,} test forecasts an input "
        "lies outside its training range."
    )


def _on_ensemble(comparison: Comparison) -> str:
    ensemble, criterion = comparison.ensemble, comparison.criterion
    if not (ensemble and ensemble.scores):
        return ""
    score = _score(float(criterion.merits_of(ensemble.scores[criterion.metric])), comparison)
    sentence = f"The recommended forecast, {ensemble.label}, has a {criterion.label} of {score}."
    if math.isnan(ensemble.coverage):
        return sentence
    return (
        f"{sentence} Its {COVERAGE:.0%} band holds {ensemble.coverage:.0%} of the observations, "
        f"and {ensemble.high_coverage:.0%} in the highest tenth of the forecasts."
    )


def _on_tuning(comparison: Comparison) -> str:
    contenders = comparison.contenders
    if not (searches := [run.tuning for m in contenders for run in m.typical_runs if run.tuning]):
        return ""
    trials, evaluations, seconds = (
        sum(search.get(key, 0) for search in searches)
        for key in ("trials", "evaluations", "seconds")
    )
    efforts = {m.typical.tuning["trials"] if is_tuned(m.typical) else 0 for m in contenders}
    sentence = (
        f"Tuning cost {counted(trials, 'trial')}, {evaluations:,.0f} evaluations and "
        f"{number(float(seconds))} s in all"
    )
    sentence += "." if len(efforts) == 1 else ", and was not equal for all methods."
    if gains := [gain for gain in comparison.tuning_gains if math.isfinite(gain.share)]:
        gains.sort(key=lambda gain: -gain.share)
        each = listed(f"{gain.share:.0%} for {gain.label}" for gain in gains)
        sentence += f" It lowered the {comparison.tuning_measure} by {each}."
    return sentence


def _score(merit: float, comparison: Comparison) -> str:
    return number(float(comparison.criterion.values_of(merit)))
