"""Which optimizes better: against loops written from the definitions, and by hand."""

import csv
import io
import math
import statistics

import numpy as np
import pytest
from simulated import Basin, findings_of

from harness.report.stats.across import across_problems
from harness.report.stats.anytime import convergence, runtime_ecdf
from harness.report.stats.problems import find_problems
from harness.report.stats.races import run_races


def river(name="river", **options):
    return Basin(name, n_test=5, **options)


def problems_of(*basins):
    return find_problems([record for basin in basins for record in basin.records])


def answer(*basins):
    return " ".join(findings_of(*basins).verdict)


def rough_runs(seed):
    """Curves that go up and down, stop at different costs, overflow, and fail."""
    basin, rng = river(), np.random.default_rng(seed)
    for optimizer in ("a", "b", "c"):
        for run in range(5):
            size = rng.integers(3, 30)
            spent = np.sort(rng.uniform(1, 1000, size))
            loss = rng.lognormal(0, 0.3, size) / np.sqrt(spent) - 0.1
            loss[1:][rng.random(size - 1) < 0.1] = np.nan
            curve = {"evaluations": spent, "seconds": spent * rng.uniform(1, 2), "train_loss": loss}
            curve = {key: values.tolist() for key, values in curve.items()}
            status = "failed" if (optimizer, run) == ("c", 0) else "ok"
            basin.add(optimizer, seeds=[run], curve=curve, status=status)
    return basin


def first_cost(run, target, cost):
    """None if the run never gets there."""
    points = zip(run.curve.get(cost, ()), run.curve.get("train_loss", ()), strict=True)
    return next((spent for spent, loss in points if loss <= target), None)


def plain_ert(runs, target, cost):
    longest = max(run.curve[cost][-1] for run in runs if run.curve)
    total, arrived = 0, 0
    for run in runs:
        if (spent := first_cost(run, target, cost)) is not None:
            total, arrived = total + spent, arrived + 1
        elif run.curve:
            total += run.curve[cost][-1]
        else:
            total += 1000 if cost == "evaluations" else longest
    return total / arrived if arrived else math.inf


def final_loss(run):
    return np.nanmin(run.curve["train_loss"]) if run.curve else math.inf


@pytest.mark.parametrize("seed", range(3))
def test_efficiency_csv_agrees_with_a_plain_loop(seed):
    basin = rough_runs(seed)
    (table,) = findings_of(basin).tables
    rows = list(csv.DictReader(io.StringIO(table.csv())))
    assert ",".join(rows[0]) == "problem,optimizer,target,runs,reached,ert_evaluations,ert_seconds"
    assert len(rows) == 3 * (20 + 3)
    for row in rows:
        runs = [run for run in basin.records if run.optimizer == row["optimizer"]]
        target = float(row["target"])
        assert int(row["reached"]) == sum(final_loss(run) <= target for run in runs)
        for cost in ("evaluations", "seconds"):
            assert float(row[f"ert_{cost}"]) == pytest.approx(plain_ert(runs, target, cost))


@pytest.mark.parametrize("seed", range(3))
def test_the_ratio_is_to_the_worse_median_final_loss(seed):
    for race in run_races(*problems_of(rough_runs(seed))):
        pair = race.first.runs, race.second.runs
        target = max(statistics.median(map(final_loss, runs)) for runs in pair)
        for cost, ratio in race.ratios.items():
            own, other = (plain_ert(runs, target, cost) for runs in pair)
            assert ratio.value == pytest.approx(other / own)
            assert ratio.low <= ratio.value <= ratio.high


def test_the_ecdf_and_its_area_agree_with_counting():
    (problem,) = problems_of(rough_runs(0))
    ecdfs = runtime_ecdf([problem], "evaluations")
    for optimizer in problem.optimizers:
        costs = [first_cost(r, t, "evaluations") for r in optimizer.runs for t in problem.targets]
        costs = np.array([math.inf if cost is None else cost for cost in costs])
        ecdf = ecdfs[optimizer.label]
        assert ecdf.share == pytest.approx([np.mean(costs <= spent) for spent in ecdf.cost])
        heights = [np.mean(costs <= spent) for spent in np.geomspace(1, 1000, 3000)]
        assert optimizer.area == pytest.approx(np.mean(heights), abs=1e-3)


def test_convergence_is_the_median_of_the_best_so_far():
    basin = river()
    for seed, losses in enumerate(([9, 3, 5], [9, 6, 1], [9, 7, 8])):
        curve = {"evaluations": [0, 1, 4], "seconds": [0, 1, 2], "train_loss": losses}
        basin.add("a", seeds=[seed], curve=curve)
    (optimizer,) = problems_of(basin)[0].optimizers
    band = convergence(optimizer, "evaluations")
    assert (band.cost.tolist(), band.median.tolist()) == ([1, 4], [6, 3])
    assert convergence(optimizer, "evaluations", "validation") is None


def steps(basin, optimizer, arrival, floor, tick=1.0):
    """Five runs that drop from 1 to 0.5 at `arrival`, and to about `floor` just after."""
    for seed in range(5):
        spent = [0, arrival, arrival + 1, 1000]
        losses = [1, 0.5, *[min(0.5, floor + seed / 1000)] * 2]
        curve = {"evaluations": spent, "seconds": [tick * n for n in spent], "train_loss": losses}
        basin.add(optimizer, seeds=[seed], curve=curve)
    return basin


def test_an_idle_tail_does_not_inflate_the_ratio():
    text = answer(steps(steps(river(), "fast", 2, 0.1, tick=10), "slow", 400, 0.5))
    assert (
        "fast optimizes best: it reaches a loss of 0.5000 with 200 times fewer evaluations than "
        "slow (95% interval: 200 to 200), and 20 times sooner (20 to 20)."
    ) in text


def test_evaluations_and_seconds_may_disagree():
    text = answer(steps(steps(river(), "lm", 2, 0.1, tick=1000), "adam", 400, 0.5))
    assert "but takes 5.0 times as long (5.0 to 5.0): evaluations and seconds disagree." in text


def test_the_lower_end_and_the_lower_cost_may_belong_to_different_optimizers():
    text = answer(steps(steps(river(), "deep", 400, 0.1), "quick", 4, 0.5))
    assert "deep optimizes best, ending at a median training loss of 0.1020." in text
    assert "quick reaches a loss of 0.5000 with 100 times fewer evaluations than deep" in text


def test_equal_optimizers_are_seldom_told_apart():
    races = [
        race
        for trial in range(100)
        for race in run_races(
            *problems_of(river(seed=trial).add_descent("a", 1, 5).add_descent("b", 1, 5))
        )
    ]
    assert sum(race.ruling == "better" for race in races) <= 5
    assert sum(race.ratios["evaluations"].is_clear for race in races) <= 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"status": "failed"}, "b finds no finite loss"),
        (
            {"curve": {"evaluations": [0, 9], "seconds": [0, 1], "train_loss": [1, 1]}},
            "b ends no lower than a run can start",
        ),
        ({"seeds": 1}, "it takes at least seeds=2 to test that"),
    ],
)
def test_odd_rivals(changes, words):
    assert words in answer(river().add_descent("a").add_descent("b", 9, **changes))


@pytest.mark.parametrize(
    "other",
    [
        {"settings": {"model.hidden": [64]}},
        {"settings": {"budget.box": 2.0}},
        {"settings": {"budget.evaluations": 2000}},
        {"loss": "mae"},
        {"model": "lstm"},
    ],
)
def test_a_bigger_model_or_another_loss_is_another_problem(other):
    basin = river().add_descent("a", 1, 2, **other).add_descent("b", 100, 2)
    assert [len(problem.optimizers) for problem in problems_of(basin)] == [1, 1]
    assert "No verdict on training" in answer(basin)


def test_unequal_cost_and_runs_cut_short_get_no_ratio():
    cheap = {"settings": {"budget.gradient_cost": 2.0}}
    assert "fewer" not in answer(river().add_descent("a", **cheap).add_descent("b", 9, **cheap))
    assert "fewer" not in answer(river().add_descent("a").add_descent("b", 9, stop="seconds"))


def suite(n_series=10, smooth=("adam",)):
    """Adam leads on the smooth problem of each series, and DDS on the rough one."""
    basins = [river(f"r{number}") for number in range(n_series)]
    for basin in basins:
        for kind, paces in (("smooth", {"adam": 1, "dds": 100}), ("rough", {"dds": 1, "adam": 9})):
            listing = {"suite": "list v2", "problem": kind, "classes": [kind], "loss": kind}
            for optimizer, slowness in (paces | {"hs": 300}).items():
                if kind == "smooth" or optimizer not in smooth:
                    basin.add_descent(optimizer, slowness, 2, spread=0.05, **listing)
    return basins


def test_a_suite_has_a_verdict_overall_and_for_each_class():
    findings = findings_of(*suite(smooth=()))
    assert findings.answer[0].startswith("Training across list v2 (20 problems on 10 series): ")
    assert findings.sections[0].question == "optimizes"
    text = " ".join(findings.verdict)
    assert (
        "rough (10 problems): dds ranks first, and ends lowest on 10 of 10. It beats adam" in text
    )
    assert "smooth (10 problems): adam ranks first" in text
    assert findings.sections[0].subject.ranking.mean_ranks == {"adam": 1.5, "dds": 1.5, "hs": 3}


def test_an_optimizer_that_missed_problems_is_judged_on_the_rest():
    whole, rough, smooth = across_problems(problems_of(*suite()))
    assert whole.ranking.mean_ranks == {"adam": 1, "dds": 2, "hs": 3}
    assert whole.ranking.leader == "dds"  # the best of those that ran on most problems
    assert ("adam", "dds") in whole.ranking.wins
    assert (list(rough.ranking.mean_ranks), smooth.ranking.leader) == (["dds", "hs"], "adam")
    assert runtime_ecdf(whole.problems, "evaluations")["adam"].share[-1] <= 0.5


def test_problems_on_one_series_count_once():
    basin = river()
    for width in range(1, 9):
        settings = {"model.hidden": [width]}
        basin.add_descent("a", 1, 2, settings=settings).add_descent("b", 50, 2, settings=settings)
    (across,) = across_problems(problems_of(basin))
    assert (across.ranking.series, across.ranking.wins) == (1, set())
    assert "best on 8 of 8 problems. One series allows no test" in answer(basin)


def test_the_ratio_across_problems_is_a_geometric_mean():
    basins = [
        steps(steps(river(name), "a", 2, 0.1), "b", n, 0.5) for name, n in (("u", 4), ("v", 100))
    ]
    (across,) = across_problems(problems_of(*basins))
    assert across.leaders_ratios["b"]["evaluations"].value == pytest.approx(math.sqrt(2 * 50))


def test_conceptual_parameters_have_their_spread_and_their_bounds():
    basin = river()
    for seed, x1 in enumerate((300.0, 2500.0, 400.0)):
        fitted = {"parameters": {"x1": x1}, "parameter_units": {"x1": "mm"}}
        basin.add("dds", seeds=[seed], model="gr4j", at_bounds=["x1"][: x1 > 2000], **fitted)
    findings = findings_of(basin)
    (table,) = (t for s in findings.sections for t in s.tables if t.name == "parameters")
    assert table.cells == [["x1", "mm", "dds", "400.0", "300.0", "2,500.0", "1 of 3"]]
    assert "end on a bound: x1 in 1 of 3 runs" in " ".join(findings.verdict)
