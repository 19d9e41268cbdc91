"""The verdict, in plain sentences."""

import math

from harness.records import Record
from harness.report.stats.across import Overall, SeriesDuel
from harness.report.stats.bootstrap import FEWEST_SAMPLES
from harness.report.stats.comparisons import Comparison, Entry
from harness.report.stats.duels import Duel, Outcome, Standing
from harness.report.stats.significance import ALPHA
from harness.report.text.wording import (
    baseline_name,
    capitalized,
    counted,
    listed,
    number,
    troubles,
)

_MOST_IN_FULL, _MOST_IN_BRIEF = 2, 8


def study_verdict(standings: list[Standing], overalls: list[Overall]) -> list[str]:
    """Across tasks, then each comparison: in full if they are few, else in one line each."""
    sentences = [line for o in overalls if o.series > 1 for line in overall_verdict(o)]
    for standing in standings[:_MOST_IN_BRIEF]:
        comparison = standing.comparison
        first, *rest = task_verdict(standing)
        first = f"{comparison.title}: {first}"
        if len(standings) <= _MOST_IN_FULL:
            sentences += [first, *_scoped(rest, comparison)]
        else:
            covered = any(comparison in o.comparisons and o.series > 1 for o in overalls)
            run = None if comparison.unequal_cost else run_to_forecast_with(comparison)
            baselines = [] if covered else _baselines_in_brief(standing)
            advice = [f"Forecast with run {run.run}."] if run else []
            sentences.append(" ".join([first, *baselines, *advice]))
    if len(standings) > _MOST_IN_BRIEF:
        sentences.append(f"The report has the verdicts on all {len(standings):,} comparisons.")
    return sentences + [line for o in overalls if o.series == 1 for line in overall_verdict(o)]


def task_verdict(standing: Standing) -> list[str]:
    comparison = standing.comparison
    if comparison.unequal_cost:
        return [
            "no verdict. These runs count epochs as the papers do (budget.gradient_cost=1), so a "
            "gradient is charged no more than a forward pass and the methods' costs differ."
        ]
    sentences = _on_leader(standing)
    if any(math.isfinite(entry.median_merit) for entry in comparison.contenders):
        sentences += [_on_baseline(*item, comparison) for item in standing.against.items()]
    return sentences + _caveats(comparison) + [_on_forecasting(comparison)]


def overall_verdict(overall: Overall) -> list[str]:
    leader, rank = overall.contenders[0], overall.mean_ranks[overall.contenders[0]]
    if not overall.usable:
        return [f"Across {overall.title}: no verdict, as no method has a usable median score."]
    if overall.series == 1:
        return [
            f"Across {overall.title}: the tasks cut one series in different ways, so they are "
            "not independent and there is no test across them."
        ]
    duels = [duel for duel in overall.among if duel.first == leader]
    lead = f"{leader} has the best mean rank ({rank:.2f})"
    if not duels:
        first = f"{leader} is the only method on every task, with a mean rank of {rank:.2f}."
    elif duels[0].series_needed:
        first = (
            f"{lead}, but {overall.series} series are too few to test "
            f"{len(overall.contenders)} methods in pairs: that takes at least "
            f"{duels[0].series_needed}."
        )
    elif rivals := [duel.second for duel in duels if not duel.better]:
        first = f"{lead}, but cannot be told apart from {listed(rivals)}."
    else:
        first = f"{leader} wins: its mean rank is {rank:.2f}, and it beats every other method."
    if overall.friedman_p <= ALPHA:
        first += f" Friedman's test finds that the methods differ (p = {overall.friedman_p:.2g})."
    sentences = [first]
    if overall.against:
        parts = [_over_baseline(duels[0], overall) for duels in overall.against.values()]
        sentences.append(f"{leader} is ahead of {', and of '.join(parts)}.")
    if overall.left_out:
        sentences.append(f"not ranked, for lack of runs on some task: {listed(overall.left_out)}.")
    return [f"Across {overall.title}: {sentence}" for sentence in sentences]


def run_to_forecast_with(comparison: Comparison) -> Record | None:
    """The best run on validation. The test block plays no part, not even between equals."""
    criterion = comparison.criterion.on("validation")
    runs = sorted(filter(_can_forecast, comparison.runs), key=lambda run: run.run)
    merits = criterion.merits(runs)
    return runs[merits.argmax()] if runs and math.isfinite(merits.max()) else None


def _can_forecast(run: Record) -> bool:
    return run.model != "persistence" or run.settings.get("data.autoregressive") is not False


def _scoped(sentences: list[str], comparison: Comparison) -> list[str]:
    """Sentences get quoted alone, and must then still say that the data is synthetic."""
    synthetic = comparison.example.facts.synthetic
    return [f"{comparison.task}: {text}" if synthetic else text for text in sentences]


def _on_leader(standing: Standing) -> list[str]:
    comparison, duels = standing.comparison, standing.of_leader
    label = comparison.criterion.label
    if not comparison.contenders:
        scores = [f"{_named(e)} scores {_score(e, comparison)}" for e in comparison.baselines]
        cut = any(entry.cut_short for entry in comparison.entries)
        why = "every run was cut short" if cut else "there are only baselines"
        return [f"no verdict, as {why}." + (f" In {label}, {listed(scores)}." if scores else "")]
    leader = comparison.contenders[0]
    if math.isinf(leader.median_merit):
        if all(run.status == "ok" for run in leader.runs):
            return [f"no verdict, as the {label} is undefined here. Name another with metric=."]
        return ["no verdict, as no method gave a usable forecast in more than half of its runs."]
    score = _score(leader, comparison)
    if len(leader.runs) > 1:
        label, score = f"median {label}", f"{score} over {len(leader.runs):,} seeds"
    if not duels:
        return [f"{leader.label} has a {label} of {score}."]
    if standing.winner:
        rivals = listed(d.second.label for d in duels) if len(duels) < 3 else "every other method"
        return [f"{leader.label} wins, with a {label} of {score}: it beats {rivals}."]

    def rivals_with(outcome: Outcome) -> str:
        return listed(duel.second.label for duel in duels if duel.outcome == outcome)

    first = f"{leader.label} has the best {label}, {score}"
    if untested := _untestable(duels):
        first += f", but {untested}."
    else:
        first += f", but cannot be told apart from {rivals_with('not told apart')}."
    sentences = [first]
    if untested and (level := rivals_with("not told apart")):
        sentences.append(f"It cannot be told apart from {level}.")
    if beaten := rivals_with("better"):
        sentences.append(f"It beats {beaten}.")
    return sentences


def _on_baseline(baseline: Entry, duels: list[Duel], comparison: Comparison) -> str:
    name = f"{_named(baseline)} ({_score(baseline, comparison)})"
    if not _can_forecast(baseline.typical):
        name += ", which knows the target's past as the models do not,"

    def those(chosen: list[Duel]) -> str:
        everyone = len(chosen) == len(duels) > 2
        return f"all {len(duels):,} methods" if everyone else listed(d.first.label for d in chosen)

    ahead = [duel for duel in duels if duel.first.median_merit > baseline.median_merit]
    if better := [duel for duel in duels if duel.outcome == "better"]:
        text = f"is beaten by {those(better)}"
    elif not ahead:
        text = f"is not beaten: {'no method scores' if len(duels) > 1 else 'nothing is'} better"
    elif untested := _untestable(ahead):
        text = f"scores worse than {those(ahead)}, but {untested}"
    else:
        text = f"scores worse than {those(ahead)}, but not significantly"
    if worse := [duel for duel in duels if duel.outcome == "worse"]:
        text += f"; it beats {those(worse)}"
    return capitalized(f"{name} {text}.")


def _baselines_in_brief(standing: Standing) -> list[str]:
    parts = []
    for baseline, duels in standing.against.items():
        if any(duel.outcome == "better" for duel in duels):
            parts.append(f"{_named(baseline)} is beaten")
        elif _untestable(duels):
            parts.append(f"{_named(baseline)} takes more seeds or samples to test")
        else:
            parts.append(f"{_named(baseline)} is not significantly beaten")
    return [capitalized("; ".join(parts)) + "."] if parts else []


def _untestable(duels: list[Duel]) -> str:
    """Why some of these could not have been significant, whatever the scores."""
    if lacking := [duel for duel in duels if duel.seeds_needed]:
        what = "that"
        if len(lacking) < len(duels):
            what = f"{lacking[0].first.label} against {lacking[0].second.label}"
            what += f" and {counted(len(lacking) - 1, 'more pair')}" * (len(lacking) > 1)
        needed = max(duel.seeds_needed for duel in lacking)
        return f"there are too few seeds to test {what}: it takes at least seeds={needed}"
    if any(duel.outcome == "test period too short" for duel in duels):
        return f"the test period is too short to test that: it takes {FEWEST_SAMPLES} samples"
    return ""


def _over_baseline(duel: SeriesDuel, overall: Overall) -> str:
    if duel.series_needed:
        note = f"a test takes {duel.series_needed} series"
    else:
        note = "significant" if duel.better else "no significant lead"
    return f"{baseline_name(duel.second)} on {duel.ahead} of {overall.series} series ({note})"


def _caveats(comparison: Comparison) -> list[str]:
    contenders, sentences = comparison.contenders, []
    if troubled := [f"{e.label} ({text})" for e in contenders if (text := troubles(e.runs))]:
        sentences.append(f"Runs that did not learn count against {listed(troubled)}.")
    if cut := [entry for entry in comparison.entries if entry.cut_short]:
        runs = counted(sum(len(entry.runs) for entry in cut), "run")
        names = listed(entry.name.label for entry in cut)
        sentences.append(f"Left out, as budget.seconds cut them short: {runs} of {names}.")
    if tuned := [entry.typical.tuning for entry in contenders if entry.typical.tuning]:
        trials, evaluations, seconds = (
            sum(tuning.get(key, 0) for tuning in tuned)
            for key in ("trials", "evaluations", "seconds")
        )
        equal = len({entry.typical.tuning.get("trials") for entry in contenders}) == 1
        sentences.append(
            f"Tuning cost {counted(trials, 'trial')}, {evaluations:,.0f} evaluations and "
            f"{number(seconds)} s in all{'' if equal else ', and was not equal for all methods'}."
        )
    return sentences


def _on_forecasting(comparison: Comparison) -> str:
    if not comparison.example.n_validation:
        return (
            "No run is recommended for forecasting, as there is no validation block to choose on."
        )
    criterion, run = comparison.criterion.on("validation"), run_to_forecast_with(comparison)
    if run is None:
        return f"No run has a usable {criterion.label}, so none is recommended for forecasting."
    score = number(criterion.median([run]))
    return f"Forecast with run {run.run}, which has the best {criterion.label} ({score})."


def _named(baseline: Entry) -> str:
    if baseline.typical.model == "persistence":
        return "persistence"
    return baseline_name(baseline.label)


def _score(entry: Entry, comparison: Comparison) -> str:
    return number(comparison.criterion.median(entry.runs))
