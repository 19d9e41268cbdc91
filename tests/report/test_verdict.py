"""Which forecasts better."""

import math
from dataclasses import replace

import numpy as np
import pytest
from simulated import BUDGET, Basin, equal_habits, findings_of, in_memory, standing_of

from harness.metrics import METRICS
from harness.records import EarlierRuns
from harness.report.findings import analyse
from harness.report.stats.across import AcrossTasks
from harness.report.stats.comparisons import Comparison
from harness.report.stats.swept import SweptSetting


def verdict(*basins, metric="nse"):
    return " ".join(findings_of(*basins, metric=metric).verdict)


def sections(kind, *basins, metric="nse"):
    found = findings_of(*basins, metric=metric).sections
    return [section for section in found if isinstance(section.subject, kind)]


def in_full(basin, metric="nse"):
    (section,) = sections(Comparison, basin, metric=metric)
    return " ".join(section.verdict)


def table(basin, name):
    (section,) = sections(Comparison, basin)
    return next(each for each in section.tables if each.name == name)


def nse(observed, predicted):
    return 1 - np.mean((predicted - observed) ** 2) / np.var(observed)


@pytest.mark.parametrize(
    "river", [{"decay": 0.95}, {"decay": 0.99}, {"decay": 0.9, "folds": 4, "luck": 0.2}]
)
def test_the_luck_of_a_test_period_is_no_win_when_errors_persist(river):
    duels = [standing_of(equal_habits(trial, seeds=4, **river)).among[0] for trial in range(80)]
    assert sum(duel.p <= 0.05 for duel in duels) > 65
    assert sum(duel.ruling == "better" for duel in duels) <= 0.05 * 80


def test_every_seed_may_win_where_the_period_cannot_confirm_it():
    assert "with every seed, but the test period cannot confirm it" in verdict(equal_habits(0))


@pytest.mark.parametrize("metric", ["nse", "rmse", "kge", "mae_scaled", "skill", "log_nse"])
def test_a_planted_winner_is_found(metric):
    text = in_full(Basin().add("a", 4).add("b", 1).add("c", 4).add_baselines(2.5), metric)
    assert text.startswith(f"b wins, with a median test {METRICS[metric].label} of")
    assert "The best baseline is linear regression" in text
    assert "b beats it" in text


def test_rivals_that_cannot_be_told_apart_are_named_and_the_leaderboard_says_who_beats_whom():
    basin = Basin().add("a", 2).add("b", 2).add("c", 5)
    assert ", but not significantly; it beats c." in verdict(basin)
    assert [row["Beats"] for row in table(basin, "leaderboard").rows] == ["c", "c", ""]


def test_a_defeat_by_a_baseline_is_the_headline():
    findings = findings_of(Basin().add("a", 2).add("b", 4).add_baselines(0.5))
    headline, no_skill, advice = findings.answer[1:]
    assert headline.startswith("Forecasts of river: Linear regression, the best baseline, is ahead")
    assert "is defeated by it. Among the methods, it beats b." in headline
    assert "no skill at this lead" in no_skill
    assert advice == "Forecast with linear regression: it has the best validation RMSE."


@pytest.mark.parametrize(("share", "has_skill"), [(0.995, False), (0.97, True)])
def test_a_lead_on_validation_that_selection_explains_is_no_skill(share, has_skill):
    basin = Basin().add("", 2, [None], model="linear")
    error = (basin.results[0].predicted - basin.observed) * math.sqrt(share)
    basin.add_run("mlp", "a", 0, basin.observed + error, BUDGET)
    assert ("no skill at this lead" not in verdict(basin)) == has_skill


def test_climatology_can_be_the_best_baseline():
    basin = Basin().add("a", 1).add_baselines().add("", 2, [None], model="climatology")
    assert "The best baseline is climatology" in verdict(basin)
    assert "no skill" not in verdict(basin)


@pytest.mark.parametrize(("methods", "needed"), [(2, 4), (3, 5), (8, 7)])
def test_the_seeds_needed_are_the_fewest_that_can_win(methods, needed):
    # By hand: the smallest n for which pairs * 2 / C(2n, n) is at most 0.05.
    def sweep(seeds):
        basin = Basin()
        for method in range(methods):
            basin.add(f"o{method}", 0.01 * 2.2**method, seeds)
        return in_full(basin)

    for seeds in (1, needed - 1):
        assert f"but it takes at least seeds={needed} to test that." in sweep(seeds)
    assert sweep(needed).startswith("o0 wins")


def test_a_seedless_model_is_one_number_and_not_a_sample():
    def sweep(seeds):
        return verdict(Basin().add("a", 3, seeds).add("", 1, [None], model="svr"))

    assert "at least seeds=6" in sweep(5)  # the sign test: 2 / 2**6 < 0.05 < 2 / 2**5
    assert "svr wins" in sweep(6)
    kernels = Basin()
    for kernel, error in (("rbf", 1), ("poly", 3)):
        kernels.add("", error, [None], model="svr", settings={"model.kernel": kernel})
    assert "svr (kernel=rbf) wins" in verdict(kernels)


@pytest.mark.parametrize("status", ["constant", "diverged", "failed"])
def test_runs_that_did_not_learn_count_against_their_method(status):
    basin = Basin().add("steady", 3).add("flaky", 1, range(4))
    basin.add("flaky", 1, range(4, 10), status=status)
    steady, flaky = standing_of(basin).comparison.methods
    assert (steady.label, flaky.median_merit) == ("steady", -math.inf)
    assert f"flaky (6 {status})" in verdict(basin)


def test_runs_cut_short_are_left_out():
    text = verdict(Basin().add("a", 2).add("b", 4).add("slow", 1, stop="seconds"))
    assert "a wins" in text
    assert "cut them short: 10 runs of slow" in text


@pytest.mark.parametrize("cost", [1.0, 2.0, 2.99, 0.01])
def test_any_gradient_cost_below_the_default_gets_no_verdict(cost):
    cheap = {"budget.gradient_cost": cost}
    basin = Basin().add("one", 1, settings=cheap).add("two", 4, settings=cheap)
    (line,) = findings_of(basin).verdict
    assert "No verdict, as the cost is unequal" in line
    assert "unequal cost" in table(basin, "leaderboard").caption


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["nse", "skill", "kge", "peak_timing", "flood_csi"])
def test_a_score_without_meaning_gives_no_verdict(metric):
    basin = Basin()
    basin.observed = basin.previous = np.full(400, 0.1)
    text = verdict(basin.add("a", 1).add("b", 4).add_baselines(), metric=metric)
    assert "is undefined on this period" in text
    assert "wins" not in text


def test_one_flood_confirms_no_flood_score():
    basin = Basin()
    basin.observed = np.where(np.arange(400) // 5 == 41, 50.0, 10.0)
    for seed in range(10):
        basin.add_run("mlp", "a", seed, basin.observed, BUDGET)
        basin.add_run("mlp", "b", seed, np.minimum(basin.observed, 20), BUDGET)
    assert standing_of(basin, "flood_csi").among[0].ruling == "not confirmed by the period"


def test_a_lead_that_one_flood_magnifies_still_counts():
    basin = Basin().add("a", 1)
    for seed in range(10):
        predicted = basin.observed + 4 * basin.errors()
        predicted[200] += 500
        basin.add_run("mlp", "wild", seed, predicted, BUDGET)
    assert "a wins" in verdict(basin)


def test_a_short_test_period_is_no_tie():
    assert "test period is too short" in verdict(Basin(n_test=15).add("a", 1).add("b", 4))


def test_without_a_test_block_there_is_advice_and_no_verdict_on_skill():
    findings = findings_of(Basin().add("a", 1, n_test=0).add("b", 4, n_test=0))
    assert "No verdict on skill" in findings.answer[1]
    assert findings.answer[2].startswith("Forecast with mlp + a, as the mean of its 10 seeds")


def test_budgets_are_compared_apart_and_seedless_models_join_each():
    basin = Basin().add("a", seeds=2).add("a", seeds=3, settings={"budget.evaluations": 50})
    found = sections(Comparison, basin.add_baselines())
    assert [(section.title, len(section.subject.runs)) for section in found] == [
        ("river, 50 evaluations", 5),
        ("river, 1,000 evaluations", 4),
    ]


def test_a_conceptual_model_meets_a_network_that_had_another_budget():
    basin = Basin().add("adam", 3, model="lstm", settings={"budget.evaluations": 50})
    basin.add("dds", 1, model="gr4j", recipe=replace(basin.task.recipe, forcing={"rain": "P"}))
    assert "gr4j + dds wins" in verdict(basin)
    assert "The budget of gr4j + dds was 1,000 evaluations" in verdict(basin)


def test_a_seed_that_ran_twice_counts_once():
    assert standing_of(Basin().add("a", seeds=[0, 1, 1])).comparison.methods[0].n_seeds == 2


def test_methods_with_other_lags_meet_on_the_samples_that_they_share():
    basin = Basin()
    for seed in range(6):  # the better method, but for the samples that the other is spared
        error = np.where(np.arange(400) < 100, 9, 1) * basin.errors()
        basin.add_run("mlp", "adam", seed, basin.observed + error, BUDGET)
    basin.part(slice(100, None), {"data.lags": 30}).add("adam", 2, 6, model="lstm")
    (duel,) = standing_of(basin).among
    assert (duel.first.label, duel.n_samples, duel.ruling) == ("mlp (lags=1)", 300, "better")
    assert duel.first.median < duel.second.median
    shared = [nse(basin.observed[100:], result.predicted[100:]) for result in basin.results[:6]]
    assert duel.merits[0] == pytest.approx(np.median(shared))


@pytest.mark.parametrize("cut", [{"data.known": ["P"]}, {"data.autoregressive": False}])
def test_knowing_more_or_less_is_a_task_of_its_own(cut):
    basins = Basin().add("a", seeds=1), Basin(cut=cut).add("a", seeds=1)
    assert len(sections(Comparison, *basins)) == 2
    assert ("perfect foresight of P" in verdict(*basins)) == ("data.known" in cut)


def test_folds_have_one_pooled_verdict_and_a_score_for_each_period():
    basin = Basin(n_test=800)
    for part in basin.folds(4):
        part.add("a", 1, 7).add_baselines(2.5)
    text = in_full(basin)
    assert "median test NSE over 4 periods" in text
    assert "a beats it" in text
    assert "ahead of linear regression in 4 of 4 test periods" in text
    linear = [result for result in basin.results if result.record.model == "linear"]
    row = next(row for row in table(basin, "periods").rows if row["Method"] == "linear")
    pooled = nse(basin.observed, np.concatenate([result.predicted for result in linear]))
    expected = [*(result.record.scores["test_nse"] for result in linear), pooled]
    assert list(row.values())[1:] == pytest.approx(expected)


def test_a_seed_that_fails_on_one_fold_has_failed():
    basin = Basin()
    first, second = basin.folds(2)
    first.add("a", seeds=3)
    second.add("a", seeds=2).add("a", seeds=[2], status="failed")
    (method,) = standing_of(basin).comparison.methods
    assert np.isnan(method.scores).tolist() == [False, False, True]


def test_the_recommendation_is_chosen_on_validation_and_scored_as_an_ensemble():
    basin = Basin(cut={"data.path": ["/data/my river.csv"]}).add("a", 1).add("b", 4)
    for result in basin.results[10:]:
        result.record.scores["validation_rmse"] = 0.1
    findings = findings_of(basin)
    assert findings.answer[-1].startswith("Forecast with mlp + b, as the mean of its 10 seeds")
    command = "python -m harness predict study=simulated 'data.path=/data/my river.csv'"
    assert findings.command == command
    (row,) = table(basin, "ensemble").rows
    mean = np.mean([result.predicted for result in basin.results[10:]], axis=0)
    assert row["Test NSE"] == pytest.approx(nse(basin.observed, mean))
    assert 85 < row["Inside the band (%)"] < 97
    outside = np.sum(basin.observed > 40)
    assert f"In {outside} of a's 400 test forecasts an input lies outside" in in_full(basin)


def test_synthetic_is_in_every_line_and_persistence_owns_up():
    basin = Basin(synthetic=True, cut={"data.autoregressive": False}).add("a").add("b").add("c")
    *lines, _advice, _command = findings_of(basin.add_baselines(1)).verdict
    assert all("synthetic" in line for line in lines)
    assert "knows the target's past as the models do not" in in_full(basin)


def test_tuning_has_its_cost_and_its_gain_stated():
    tuning = {"trials": 5, "evaluations": 5000, "seconds": 1.5, "chosen": ["optimizer.lr"]}
    tuning |= {"on": "train", "default_loss": 0.5}
    basin = Basin().add("a", tuning=tuning | {"best_loss": 0.4})
    basin.add("b", tuning=tuning | {"best_loss": 0.1})
    assert (
        "Tuning cost 10 trials, 10,000 evaluations and 3.000 s in all. It lowered the training "
        "loss by 80% for b (tuned) and 20% for a (tuned)."
    ) in verdict(basin)
    assert sorted(row["Gain (%)"] for row in table(basin, "tuning").rows) == pytest.approx([20, 80])


def two_methods(name, **options):
    return Basin(name, 100, **options).add("a", 1, 3).add("b", 2, 3)


def test_six_series_are_the_fewest_that_can_give_a_winner():
    (five,) = sections(AcrossTasks, *map(two_methods, "uvwxy"))
    assert "It takes at least 6 series to test that." in five.verdict[0]
    (six,) = sections(AcrossTasks, *map(two_methods, "uvwxyz"))
    assert six.subject.ranking.among[0].p == pytest.approx(2 / 2**6)
    assert six.subject.ranking.mean_ranks == {"a": 1, "b": 2}
    assert six.verdict[0].startswith("a wins")


def test_overlapping_cuts_of_one_record_count_once():
    cuts = [
        two_methods("u", cut={"data.start": day}, series=day, sketch=[1, 2, 3]) for day in "123456"
    ]
    assert "6 tasks on 1 series" in verdict(*cuts)
    assert "not independent" in verdict(*cuts)
    (across,) = sections(AcrossTasks, *cuts, two_methods("v", sketch=[7, 8, 9]))
    assert across.title.startswith("Across 7 tasks on 2 series")
    assert "wins" not in across.verdict[0]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("uv", "Linear regression, the best baseline, is ahead of a, the best method, on 2 of 2"),
        ("stuvwxyz", "Linear regression, the best baseline, defeats a, the best method"),
    ],
)
def test_the_headline_across_tasks_places_the_best_baseline(names, words):
    (across,) = sections(AcrossTasks, *(two_methods(name).add_baselines(0.3) for name in names))
    assert across.verdict[0].startswith(words)


def test_tasks_come_in_natural_order_and_a_swept_setting_gets_its_lines():
    basins = [
        Basin(n_test=100, cut={"data.lead": lead}).add("a", lead, 3).add_baselines(5)
        for lead in (12, 1, 3)
    ]
    titles = [section.subject.task for section in sections(Comparison, *basins)]
    assert titles == ["river, lead 1", "river, lead 3", "river, lead 12"]
    (swept,) = sections(SweptSetting, *basins)
    line = swept.subject.lines["mlp + a"]
    assert [point.value for point in line] == [1, 3, 12]
    assert line[2].median == np.median([run.scores["test_nse"] for run in basins[0].records[:3]])
    assert "mlp + a at lead 1 and persistence at leads 3 and 12." in verdict(*basins)


def test_a_budget_sweep_draws_the_baselines_level():
    basin = Basin(n_test=100).add_baselines()
    for evaluations in (10, 1000):
        basin.add("a", seeds=2, settings={"budget.evaluations": evaluations})
    (swept,) = sections(SweptSetting, basin)
    assert swept.subject.log
    assert len({point.median for point in swept.subject.lines["linear"]}) == 1


def test_many_files_get_a_short_verdict():
    basins = [Basin(f"r{n}", 20).add("a", 1, 1).add("b", 3, 1).add_baselines() for n in range(30)]
    assert len(findings_of(*basins).verdict) <= 6


def test_earlier_runs_have_their_own_verdict_and_meet_no_current_run():
    old = Basin().add("a", 1).add("b", 4)
    new = Basin(seed=1, series="longer").add("c", 2)
    study, _ = in_memory(old, new)
    earlier = EarlierRuns(old.records, "an earlier version of river", ["python -m harness x=1"])
    findings = analyse(study, new.records, "nse", [earlier])
    assert "wins" not in " ".join(findings.verdict)
    text = " ".join(
        line for s in findings.sections if s.question == "earlier" for line in s.verdict
    )
    assert "a wins" in text
    assert "To bring them up to date: python -m harness x=1" in text
    assert "recommended" not in text
    prefixes = [section.prefix for section in findings.sections]
    assert len(set(prefixes)) == len(prefixes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Basin(n_test=1).add("hs", seeds=1), "undefined"),
        (lambda: Basin().add("hs", seeds=2, status="failed"), "no method gave a usable test NSE"),
        (lambda: Basin().add("hs", seeds=2, stop="seconds"), "every run was cut short"),
        (lambda: Basin().add_baselines(), "there are only baselines"),
        (lambda: Basin().add("a").add("b", status="failed").add("c", status="failed"), "a wins"),
    ],
)
def test_odd_studies(make, words):
    assert words in verdict(make())
