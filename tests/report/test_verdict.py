import math
from dataclasses import replace

import pytest
from simulated import Basin, equal_methods, equal_methods_with_habits, standing_of

from harness.metrics import METRICS
from harness.report.stats.across import judge_across
from harness.report.stats.comparisons import compare
from harness.report.stats.criterion import Criterion
from harness.report.text.verdict import overall_verdict, run_to_forecast_with, study_verdict


def verdict(basin, metric="nse"):
    return " ".join(study_verdict([standing_of(basin, metric)], []))


def across(basins):
    records = [record for basin in basins for record in basin.records]
    (overall,) = judge_across(compare(records, Criterion("nse")))
    return overall, " ".join(overall_verdict(overall))


def test_equal_methods_seldom_give_a_winner():
    winners = [standing_of(equal_methods(trial, seeds=6)).winner for trial in range(150)]
    assert sum(map(bool, winners)) <= 0.05 * 150


def test_the_luck_of_one_test_period_is_no_win():
    standings = [standing_of(equal_methods_with_habits(trial, seeds=6)) for trial in range(150)]
    assert sum(standing.among[0].p <= 0.05 for standing in standings) > 120
    assert sum(bool(standing.winner) for standing in standings) <= 0.05 * 150


@pytest.mark.parametrize("metric", ["nse", "rmse", "kge", "mae_scaled", "skill"])
def test_a_planted_winner_is_found(metric):
    text = verdict(Basin().add("a", 4).add("b", 1).add("c", 4).add_baselines(2.5), metric)
    assert "mlp + b wins" in text
    assert METRICS[metric].label in text
    assert "is beaten by mlp + b" in text


def test_rivals_that_cannot_be_told_apart_are_named():
    text = verdict(Basin().add("a", 2).add("b", 2).add("c", 5))
    assert "cannot be told apart from mlp + " in text
    assert "It beats mlp + c." in text


@pytest.mark.parametrize(("methods", "needed"), [(2, 4), (3, 5), (8, 7)])
def test_the_seeds_needed_are_the_fewest_that_can_win(methods, needed):
    # By hand: the smallest n for which pairs * 2 / C(2n, n) is at most 0.05.
    def sweep(seeds):
        basin = Basin()
        for method in range(methods):
            basin.add(f"o{method}", 0.01 * 2.2**method, seeds)
        return verdict(basin)

    for seeds in (1, needed - 1):
        assert f"too few seeds to test that: it takes at least seeds={needed}." in sweep(seeds)
    assert "told apart" not in sweep(needed - 1)
    assert "mlp + o0 wins" in sweep(needed)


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
    steady, flaky = standing_of(basin).comparison.entries
    assert (steady.label, flaky.median_merit) == ("mlp + steady", -math.inf)
    assert f"mlp + flaky (6 {status})" in verdict(basin)


def test_runs_cut_short_are_left_out():
    text = verdict(Basin().add("a", 2).add("b", 4).add("slow", 1, stop="seconds"))
    assert "mlp + a wins" in text
    assert "cut them short: 10 runs of mlp + slow" in text


def test_counting_epochs_gets_no_verdict():
    epochs = {"budget.gradient_cost": 1.0}
    text = verdict(Basin().add("a", 1, settings=epochs).add("b", 4, settings=epochs))
    assert "unequal cost: no verdict" in text
    assert "mlp + a" not in text


def test_a_short_test_period_is_no_tie():
    assert "test period is too short" in verdict(Basin(n_test=15).add("a", 1).add("b", 4))


def test_budgets_are_compared_apart_and_seedless_models_join_each():
    basin = Basin().add("a", seeds=2).add("a", seeds=3, settings={"budget.evaluations": 50})
    comparisons = compare(basin.add_baselines().records, Criterion("nse"))
    assert [(c.title, len(c.runs)) for c in comparisons] == [
        ("river, 50 evaluations", 5),
        ("river, 1,000 evaluations", 4),
    ]


def test_a_seed_that_ran_twice_counts_once():
    assert standing_of(Basin().add("a", seeds=[0, 1, 1])).comparison.entries[0].seeds == 2


def test_the_run_to_forecast_with_is_chosen_on_validation():
    records = Basin().add("a", 1).add("b", 4).records
    records[-1] = replace(records[-1], scores=records[-1].scores | {"validation_nse": 0.9999})
    assert run_to_forecast_with(compare(records, Criterion("nse"))[0]) is records[-1]
    assert "no validation block" in verdict(Basin().add("a", n_validation=0))


def test_synthetic_is_in_every_sentence_and_persistence_owns_up():
    basin = Basin(synthetic=True, cut={"data.autoregressive": False}).add("a").add_baselines()
    sentences = study_verdict([standing_of(basin)], [])
    assert all("synthetic" in sentence for sentence in sentences)
    assert "knows the target's past as the models do not" in sentences[1]


def test_tuning_has_its_cost_stated():
    tuning = {"trials": 5, "evaluations": 5000, "seconds": 1.5, "chosen": []}
    text = verdict(Basin().add("a", tuning=tuning).add("b", tuning=tuning))
    assert "Tuning cost 10 trials, 10,000 evaluations and 3.000 s in all." in text


def two_methods(name, **options):
    return Basin(name, **options).add("a", 1, 3).add("b", 2, 3)


def test_six_series_are_the_fewest_that_can_give_a_winner():
    assert "that takes at least 6" in across([two_methods(name) for name in "uvwxy"])[1]
    overall, text = across([two_methods(name) for name in "uvwxyz"])
    assert overall.among[0].p == pytest.approx(2 / 2**6)
    assert overall.mean_ranks == {"mlp + a": 1, "mlp + b": 2}
    assert "mlp + a wins" in text


def test_cuts_of_one_series_are_one_dataset():
    cuts = [two_methods("u", cut={"data.lead": lead}) for lead in range(1, 8)]
    assert "not independent" in across(cuts)[1]
    overall, text = across([*cuts, two_methods("v")])
    assert overall.series == 2
    assert "8 tasks on 2 series" in text
    assert "wins" not in text


def test_a_lead_that_one_flood_magnifies_still_counts():
    basin = Basin().add("a", 1)
    for seed in range(10):
        predicted = basin.observed + 4 * basin.errors()
        predicted[200] += 500
        basin.add_run("mlp", "wild", seed, predicted)
    assert "mlp + a wins" in verdict(basin)


def test_many_comparisons_get_a_line_each():
    basins = [Basin(name).add("a", 1, 7).add("b", 2, 7).add_baselines(0.5) for name in "uvw"]
    lines = study_verdict([standing_of(basin) for basin in basins], [])
    assert [line[0] for line in lines] == ["u", "v", "w"]
    assert "mlp + a wins" in lines[0]
    assert "Persistence is beaten; linear regression is not significantly beaten." in lines[0]
    assert f"Forecast with run {basins[0].records[-1].run}." in lines[0]
