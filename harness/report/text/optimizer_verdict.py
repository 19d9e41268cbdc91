"""Which optimizer solves one problem better, and at what cost, in plain sentences."""

import math
from collections import Counter

from harness.report.stats.anytime import Cost
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.races import FEWEST_SEEDS_FOR_INTERVAL, Race, Ratio
from harness.report.text.forecast_verdict import UNEQUAL_COST
from harness.report.text.wording import counted, listed, number, rounded

_MOST_IN_HEADLINE = 3
_MOST_RACES_TOLD = 8


def headline(problem: ProblemRuns, races: list[Race]) -> str:
    """Who ends lowest, how sure that is, and how much less it costs than the runner-up."""
    contenders = problem.contenders
    if problem.unequal_cost:
        return UNEQUAL_COST
    if not contenders:
        return "No verdict, as every run was cut short."
    leader = contenders[0]
    if math.isinf(leader.median_loss):
        return "No verdict, as no optimizer found a finite loss in more than half of its runs."
    kind = "median training loss" if len(leader.runs) > 1 else "training loss"
    loss = number(leader.median_loss)
    if not (own := [race for race in races if race.first is leader]):
        return f"{leader.label} ends at a {kind} of {loss}. No other optimizer ran on this problem."
    first = f"{leader.label} ends at the lowest {kind}, {loss}"
    if lacking := [race.seeds_needed for race in own if race.seeds_needed]:
        first += f", but it takes at least seeds={max(lacking)} to test that."
    elif close := [race.second.label for race in own if race.ruling != "better"]:
        first += f", but not significantly below {listed(close, _MOST_IN_HEADLINE)}."
    elif own[0].ratios["evaluations"].value >= 1:
        return f"{leader.label} optimizes best: it{on_cost(own[0]).removeprefix(leader.label)}"
    else:
        first = f"{leader.label} optimizes best, ending at a {kind} of {loss}."
    return f"{first} {on_cost(own[0])}"


def other_races(problem: ProblemRuns, races: list[Race]) -> list[str]:
    """The leader's cost against each optimizer after the runner-up."""
    own = [race for race in races if race.first is problem.contenders[0]]
    return [on_cost(race) for race in own[1:_MOST_RACES_TOLD]]


def details(problem: ProblemRuns, races: list[Race]) -> list[str]:
    sentences = []
    if races and len(problem.targets):
        best = max(problem.contenders, key=lambda optimizer: optimizer.area)
        sentences.append(
            f"{best.label} has the largest area under the anytime curve, {best.area:.3f}."
        )
    if any(
        math.isnan(r.low) and not math.isnan(r.value)
        for race in races
        for r in race.ratios.values()
    ):
        sentences.append(f"An interval for the costs takes seeds={FEWEST_SEEDS_FOR_INTERVAL}.")
    interpreted = [each.label for each in problem.contenders if "interpreted" in each.engine]
    if races and 0 < len(interpreted) < len(problem.contenders):
        sentences.append(
            f"The seconds of {listed(interpreted)} include a loop that runs in Python."
        )
    return sentences


def on_bounds(problem: ProblemRuns) -> list[str]:
    """The conceptual model's parameters that end on a bound, if any do."""
    fitted = [run for run in problem.runs if run.parameters]
    counts = Counter(name for run in fitted for name in run.at_bounds)
    if not counts:
        return []
    each = listed(f"{name} in {count:,}" for name, count in counts.most_common())
    return [
        f"Some parameters end on a bound: {each} of {counted(len(fitted), 'run')}. Such a value "
        "makes up for something that the model or its forcing lacks."
    ]


def on_cost(race: Race) -> str:
    """Such as "adam reaches a loss of 0.0012 with 200 times fewer evaluations than hs, ..."."""
    first, second = race.first.label, race.second.label
    if math.isinf(race.target):
        return f"{second} finds no finite loss in half of its runs or more."
    if math.isnan(race.ratios["evaluations"].value):
        return f"{second} ends no lower than a run can start, so the costs have no ratio."
    return cost_sentence(first, second, f"a loss of {number(race.target)}", race.ratios)


def cost_sentence(first: str, second: str, goal: str, ratios: dict[Cost, Ratio]) -> str:
    """Its subject is whichever needs fewer evaluations to reach `goal`."""
    evaluations, seconds = ratios["evaluations"], ratios["seconds"]
    if evaluations.value < 1:
        first, second, evaluations, seconds = second, first, evaluations.inverse, seconds.inverse
    is_level = _is_one(evaluations)
    fewer = f"{rounded(evaluations.value)} times fewer evaluations than"
    sentence = (
        f"{first} reaches {goal} with {'as many evaluations as' if is_level else fewer} {second}"
    )
    sentence += _interval(evaluations, "95% interval: ")
    if math.isnan(seconds.value):
        return f"{sentence}."
    if _is_one(seconds):
        sentence += f", and as soon{_interval(seconds)}."
    elif seconds.value > 1:
        sentence += f", and {rounded(seconds.value)} times sooner{_interval(seconds)}."
    else:
        later = seconds.inverse
        sentence += f", but takes {rounded(later.value)} times as long{_interval(later)}"
        sentence += "." if is_level else ": evaluations and seconds disagree."
    if not (math.isnan(evaluations.low) or evaluations.is_clear or is_level):
        sentence += " The saving in evaluations is not significant."
    return sentence


def _is_one(ratio: Ratio) -> bool:
    return rounded(max(ratio.value, ratio.inverse.value)) == rounded(1)


def _interval(ratio: Ratio, name: str = "") -> str:
    return (
        "" if math.isnan(ratio.low) else f" ({name}{rounded(ratio.low)} to {rounded(ratio.high)})"
    )
