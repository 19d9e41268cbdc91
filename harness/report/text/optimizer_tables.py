"""The tables on which optimizer solves a problem better."""

import math
from dataclasses import replace
from statistics import median

import numpy as np

from harness.report.stats.across import AcrossProblems
from harness.report.stats.anytime import COSTS
from harness.report.stats.criterion import quantiles
from harness.report.stats.problems import OptimizerRuns, ProblemRuns
from harness.report.stats.races import Race, Ratio
from harness.report.stats.significance import pairs_to_test
from harness.report.text.forecast_tables import ranks_table, run_notes, series_tests_tables
from harness.report.text.tables import ResultTable, Row, beaten
from harness.report.text.wording import decimals_for

_RATIO_DIGITS = 3


def problem_tables(problem: ProblemRuns, races: list[Race]) -> list[ResultTable]:
    tables = [_optimizers(problem, races), _cost_ratios(problem, races), _parameters(problem)]
    return [table for table in tables if table.rows]


def across_tables(across: AcrossProblems, classes: list[AcrossProblems]) -> list[ResultTable]:
    """The ranks and their tests; for a whole suite, also the ranks in each of its `classes`."""
    ranking = across.ranking
    table = ranks_table(ranking, across.title, "problem")
    rows = []
    for label, row in zip(ranking.mean_ranks, table.rows, strict=True):
        ratios = across.leaders_ratios.get(label, dict.fromkeys(COSTS, Ratio(1.0)))
        costs = {f"{cost.title()} (×)": ratios[cost].value for cost in COSTS}
        *first, beats = row.items()
        rows.append(dict([*first, ("Area", across.mean_areas[label]), *costs.items(), beats]))
    note = (
        f"{table.note} The area is the mean area under the anytime curve, from 0 to 1. Costs are "
        f"multiples of what {ranking.leader} needs to reach the same loss, as geometric means."
    )
    decimals = {f"{cost.title()} (×)": 2 for cost in COSTS}
    tables = [replace(table, rows=rows, note=note, decimals=decimals)]
    if classes:
        tables.append(_by_class(across, classes))
    return tables + series_tests_tables(ranking, across.title)


def efficiency_table(problems: list[ProblemRuns]) -> ResultTable:
    """Expected running times to each target of the area, and to the targets of the cost ratios."""
    rows: list[Row] = []
    for problem in problems:
        medians: dict[OptimizerRuns, list[float]] = {o: [o.median_loss] for o in problem.optimizers}
        for first, second in pairs_to_test(problem.contenders):
            medians[first].append(second.median_loss)
            medians[second].append(first.median_loss)
        for optimizer, own in medians.items():
            targets = np.unique([*problem.targets, *filter(math.isfinite, own)])[::-1]
            arrivals = optimizer.curves.arrivals(targets)
            times = [arrivals.expected_running_time(cost).tolist() for cost in COSTS]
            reached = arrivals.reached.sum(axis=0).tolist()
            rows += [
                {
                    "problem": problem.key,
                    "optimizer": optimizer.label,
                    "target": target,
                    "runs": len(optimizer.runs),
                    "reached": count,
                    "ert_evaluations": evaluations,
                    "ert_seconds": seconds,
                }
                for target, count, evaluations, seconds in zip(
                    targets.tolist(), reached, *times, strict=True
                )
            ]
    return ResultTable("efficiency", "Expected running times", "", rows)


def _optimizers(problem: ProblemRuns, races: list[Race]) -> ResultTable:
    wins = [(race.first.label, race.second.label) for race in races if race.ruling == "better"]
    beats = beaten([optimizer.label for optimizer in problem.optimizers], wins)
    is_seeded = any(len(optimizer.runs) > 1 for optimizer in problem.optimizers)
    rows: list[Row] = []
    for place, optimizer in enumerate(problem.optimizers, start=1):
        runs = optimizer.runs
        row: dict[str, str | float] = {"Optimizer": optimizer.label, "Rank": place}
        row |= {"Runs": len(runs), "Final loss": optimizer.median_loss}
        if is_seeded:
            quartiles = quantiles(optimizer.final_losses, [0.25, 0.75]).tolist()
            row["Lower quartile"], row["Upper quartile"] = quartiles
        row |= {"Area": optimizer.area, "Seconds": median(run.train_seconds for run in runs)}
        if wins:
            row["Beats"] = beats[optimizer.label]
        rows.append(row | {"Notes": run_notes(runs, optimizer.engine)})
    note = (
        f"The median over seeds of the lowest {problem.loss_label}. The area under the anytime "
        "curve runs from 0 to 1, and is larger for an optimizer that gets further sooner."
    )
    if wins:
        note += " One beats another if its final losses are significantly lower."
    alike = ("Final loss", "Lower quartile", "Upper quartile")
    return ResultTable("optimizers", "Final training loss", problem.title, rows, note, alike=alike)


def _cost_ratios(problem: ProblemRuns, races: list[Race]) -> ResultTable:
    rows: list[Row] = []
    for race in races:
        row: dict[str, str | float] = {"Optimizer": race.first.label, "Against": race.second.label}
        row["Target loss"] = race.target
        for cost, ratio in race.ratios.items():
            name = cost.title()
            own = {
                f"{name} (×)": ratio.value,
                f"{name}, low": ratio.low,
                f"{name}, high": ratio.high,
            }
            row |= own
        rows.append(row | {"p (Holm)": race.p, "Final loss": race.ruling})
    note = (
        "How many times as much the second needs as the first to reach the worse of their median "
        "final losses, in expected running time, with a 95% interval over seeds. The p-value is "
        "that of the final losses."
    )
    places = decimals_for([race.ratios["evaluations"].value for race in races], _RATIO_DIGITS)
    ends = (" (×)", ", low", ", high")
    decimals = {f"{cost.title()}{end}": max(places, 1) for cost in COSTS for end in ends}
    title, is_detail = "Cost of reaching the same loss", bool(problem.suite)
    return ResultTable("cost_ratios", title, problem.title, rows, note, is_detail, decimals)


def _parameters(problem: ProblemRuns) -> ResultTable:
    fitted = {o.label: [run for run in o.runs if run.parameters] for o in problem.optimizers}
    units = {
        name: run.parameter_units.get(name, "")
        for runs in fitted.values()
        for run in runs[:1]
        for name in run.parameters
    }
    rows: list[Row] = []
    for name, unit in units.items():
        for label, runs in fitted.items():
            if not (values := [run.parameters[name] for run in runs]):
                continue
            bound = sum(name in run.at_bounds for run in runs)
            rows.append(
                {
                    "Parameter": name,
                    "Unit": unit,
                    "Optimizer": label,
                    "Median": float(median(values)),
                    "Lowest": min(values),
                    "Highest": max(values),
                    "On a bound": f"{bound} of {len(runs)}" if bound else "",
                }
            )
    note = "In physical units, over the seeds. A wide spread means that the data does not fix it."
    title, is_detail = "Calibrated parameters", bool(problem.suite)
    return ResultTable("parameters", title, problem.title, rows, note, is_detail, by_row=True)


def _by_class(across: AcrossProblems, classes: list[AcrossProblems]) -> ResultTable:
    labels = across.ranking.mean_ranks
    rows: list[Row] = [
        {
            "Class": each.kind,
            "Problems": len(each.problems),
            **{label: each.ranking.mean_ranks.get(label, math.nan) for label in labels},
        }
        for each in classes
    ]
    note = "Rank 1 has the lowest median final training loss. A problem can be in several classes."
    title, decimals = "Mean rank in each class of problem", dict.fromkeys(labels, 2)
    return ResultTable("classes", title, across.title, rows, note, decimals=decimals)
