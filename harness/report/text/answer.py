"""The short answer to both questions, for the report's first screen and for the terminal."""

from harness.report.stats.analysis import Analysis
from harness.report.stats.duels import Standing
from harness.report.stats.methods import searches_model
from harness.report.text import across_verdict, forecast_verdict, optimizer_verdict
from harness.report.text.wording import counted, listed

_MOST_RIVALS = 2  # after the runner-up, whose costs the terminal states too
_MOST_TOLD_ONE_BY_ONE = 4  # comparisons or problems
_MOST_LINES = 6  # of headlines on forecasts


def short_answer(analysis: Analysis) -> tuple[list[str], list[str]]:
    """A few lines that answer, and the same with a few more for the terminal.

    A line may be quoted alone, so one on synthetic data says so.
    """
    if not analysis.standings:
        lines = ["No run is current. The earlier ones have sections of their own."]
        return lines, [*lines]
    optimizers, more_on_optimizers = _on_optimizers(analysis)
    forecasts, more_on_forecasts = _on_forecasts(analysis)
    bounds = [
        f"{problem.title}: {line}"
        for problem in analysis.problems
        if len(analysis.problems) <= _MOST_TOLD_ONE_BY_ONE
        for line in optimizer_verdict.on_bounds(problem)
    ]
    return (
        optimizers + forecasts,
        optimizers + more_on_optimizers + forecasts + more_on_forecasts + bounds,
    )


def _on_optimizers(analysis: Analysis) -> tuple[list[str], list[str]]:
    answer, more = [], []
    covered = set()
    for across in analysis.across_problems:
        if across.kind:
            more.append(f"  {across_verdict.on_class(across)}")
            continue
        answer.append(
            f"Training across {across.title}: {across_verdict.optimizer_headline(across)}"
        )
        if classes := analysis.classes_of(across):
            answer.append(across_verdict.leaders_by_class(across, classes))
        covered |= set(across.problems)
    for problem, races in analysis.races.items():
        if races and problem not in covered:
            scope = f"Training on {problem.title if len(analysis.problems) > 1 else problem.task}: "
            answer.append(scope + optimizer_verdict.headline(problem, races))
            others = optimizer_verdict.other_races(problem, races)[:_MOST_RIVALS]
            more += [scope + line if problem.example.facts.synthetic else line for line in others]
    if len(analysis.problems) <= _MOST_TOLD_ONE_BY_ONE:
        more += [
            f"{problem.title}: {optimizer_verdict.on_cost(races[0])}"
            for problem, races in analysis.races.items()
            if problem in covered
        ]
    rivals = {o.label for p in analysis.problems if not p.unequal_cost for o in p.contenders}
    if len(rivals) > 1 and all(len(problem.optimizers) == 1 for problem in analysis.problems):
        line = "No verdict on training: no optimizers shared samples, model, loss and budget."
        if any(searches_model(problem.example) for problem in analysis.problems):
            line += " Tuning gave each its own model; tune_on=train leaves the model alone."
        more.append(line)
    return answer, more


def _on_forecasts(analysis: Analysis) -> tuple[list[str], list[str]]:
    standings = analysis.standings
    if len(standings) == 1:
        comparison = standings[0].comparison
        grave = [forecast_verdict.no_skill(comparison), forecast_verdict.foresight(comparison)]
        warnings = forecast_verdict.warnings(comparison)
        scope = f"{comparison.task}: " if comparison.example.facts.synthetic else ""
        answer = [
            _headline(standings[0], alone=True),
            *(scope + line for line in warnings if line in grave),
        ]
        return answer, [scope + line for line in warnings if line not in grave]

    lines = [
        f"Forecasts across {across.title}: {across_verdict.forecast_headline(across)}"
        for across in sorted(
            analysis.across_tasks,
            key=lambda each: (-len(each.standings), _precedence(each.standings[0])),
        )
    ]
    covered = {id(standing) for across in analysis.across_tasks for standing in across.standings}
    apart = sorted((each for each in standings if id(each) not in covered), key=_precedence)
    lines += map(_headline, apart)
    n_told = len(apart)
    if len(standings) <= _MOST_TOLD_ONE_BY_ONE:
        lines += [_headline(standing) for standing in standings if id(standing) in covered]
        n_told = len(standings)
    answer, more = lines[:1], lines[1:_MOST_LINES]
    if n_told < len(standings) or len(lines) > 1 + len(more):
        more.append(f"The report has a verdict on each of the {len(standings):,} comparisons.")
    return answer + _grave_warnings(standings), more


def _precedence(standing: Standing) -> tuple[bool, int]:
    """What can be judged comes first, and of several budgets the largest."""
    comparison = standing.comparison
    return not comparison.can_be_judged, -comparison.budget.evaluations if comparison.budget else 0


def _headline(standing: Standing, alone: bool = False) -> str:
    comparison = standing.comparison
    scope = comparison.task if alone else comparison.title
    return f"Forecasts of {scope}: {forecast_verdict.headline(standing)}"


def _grave_warnings(standings: list[Standing]) -> list[str]:
    comparisons = [s.comparison for s in standings if not s.comparison.suite]
    skilled = {c.key for c in comparisons if c.can_be_judged and not forecast_verdict.no_skill(c)}
    tasks = {c.key: c.task for c in comparisons if c.can_be_judged and c.key not in skilled}
    lines = []
    if tasks:
        where = "; ".join(tasks.values())
        if len(tasks) > _MOST_TOLD_ONE_BY_ONE:
            where = f"{len(tasks):,} of {counted(len(tasks) + len(skilled), 'task')}"
        lines.append(
            "There is no skill at this lead beyond the baselines, which no method clearly beats "
            f"on validation, for {where}."
        )
    if known := sorted({name for comparison in comparisons for name in comparison.key.known}):
        lines.append(f"The tasks with data.known assume perfect foresight of {listed(known)}.")
    return lines
