"""The tests against the examples in R's manual (?wilcox.test, ?friedman.test) and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from simulated import Basin

from harness.metrics import METRICS, score
from harness.metrics.formulas import Observations, Scores
from harness.report.stats import significance
from harness.report.stats.criterion import quantiles
from harness.report.stats.period import Resamples, memory
from harness.report.stats.ranking import Contest, rank
from harness.report.stats.significance import median_interval


def test_mann_whitney_and_effect_size_on_hollander_and_wolfes_permeability():
    term = np.array([0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46])
    early = np.array([1.15, 0.88, 0.90, 0.74, 1.21])
    assert significance.mann_whitney(term, early) == pytest.approx(2 * 0.1272, abs=1e-4)
    assert significance.superiority(term, early) == 35 / 50


def test_wilcoxon_on_hollander_and_wolfes_depression_scale():
    first = np.array([1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30])
    second = np.array([0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29])
    assert significance.wilcoxon(first - second) == pytest.approx(2 * 0.01953, abs=1e-5)


def test_friedman_on_hollander_and_wolfes_rounding_times():
    times = """540 550 555 585 570 575 520 560 550 555 550 540 590 585 570 545 555 560 540 540 535
        545 550 535 525 515 500 585 580 570 525 520 510 565 555 545 560 535 545 505 500 495
        550 550 540 545 555 550 555 555 535 545 550 555 550 545 525 565 560 540 570 565 555
        630 630 625"""
    table = np.array(times.split(), dtype=float).reshape(22, 3)
    assert significance.friedman(table) == pytest.approx(0.003805, abs=1e-6)
    assert significance.friedman(np.full((4, 3), -np.inf)) == 1


def test_holm_by_hand():
    assert significance.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert significance.holm([0.01, 0.2], family=10) == pytest.approx([0.1, 1])


@pytest.mark.parametrize("above", [0, 5, 9])
def test_sign_test_is_the_binomial_test(above):
    seeds = np.where(np.arange(10) < above, 1.0, -np.inf)
    assert significance.sign_test(seeds, 0) == pytest.approx(stats.binomtest(above, 10).pvalue)


def test_tied_failures_make_nothing_significant_that_the_seeds_could_not():
    assert significance.mann_whitney(np.ones(3), np.full(3, -np.inf)) == pytest.approx(0.1)
    assert significance.mann_whitney(np.full(40, -np.inf), np.full(40, -np.inf)) == 1


def test_quantiles_keep_failures():
    assert quantiles([-np.inf, 1, 2, 3], [0.25, 0.5]).tolist() == [-np.inf, 1.5]


def test_median_interval_agrees_with_scipy():
    merits = np.random.default_rng(1).normal(size=40)
    expected = stats.bootstrap([merits], np.median, method="percentile", rng=0).confidence_interval
    assert median_interval(merits) == pytest.approx(tuple(expected), abs=0.04)


@pytest.mark.parametrize("metric", METRICS)
def test_block_scores_equal_the_metric_on_the_resampled_rows(metric):
    basin = Basin(n_test=103)
    observed, previous = basin.observed, basin.previous
    predicted = observed + 2 * np.array([basin.errors(), basin.errors()])
    steps = np.arange(103) ** 2  # with gaps, so that steps are not rows
    resamples = Resamples((0, 9, 30, 31, 55, 80), 103)
    draws = Scores(Observations(observed, previous, steps, 100, 20, 9), predicted, resamples)[
        metric
    ]
    blocks = np.split(np.arange(103), resamples.starts[1:])
    # The offset of log_nse is the whole period's, in every resample.
    tolerance = 1e-2 if metric == "log_nse" else 1e-9
    for counts, draw in zip(resamples.counts[:12].astype(int), draws[1], strict=False):
        rows = np.concatenate([np.tile(*pair) for pair in zip(blocks, counts, strict=True)])
        expected = score(
            observed[rows], predicted[1, rows], previous[rows], steps[rows], 100, 20, 9
        )
        assert draw == pytest.approx(expected[metric], rel=tolerance, nan_ok=True)


@pytest.mark.parametrize(("decay", "size"), [(0, 3000), (0.8, 4000), (0.99, 200_000)])
def test_memory_is_the_integrated_autocorrelation_time(decay, size):
    series = lfilter([1], [1, -decay], np.random.default_rng(0).standard_normal(size))
    assert 0.8 < memory(series) * (1 - decay) / (1 + decay) < 1.8  # it errs on the long side


def test_the_critical_difference_is_demsars():
    # Demšar (2006), section 3.2.2: four classifiers on 14 data sets.
    assert significance.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)


def test_ranks_by_pairs_are_the_usual_mean_ranks():
    merits = np.random.default_rng(0).integers(0, 4, (30, 4)) + np.array([0, 0, 0.0, 9])
    ranking = rank(
        [Contest(k, list("abcd"), row[:, None] - row) for k, row in enumerate(merits)], ""
    )
    expected = dict(zip("abcd", stats.rankdata(-merits, axis=1).mean(axis=0), strict=True))
    assert ranking.mean_ranks == pytest.approx(expected)
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*merits.T).pvalue)
    assert [sorted(clique) for clique in ranking.cliques] == [["a", "b", "c"]]


def test_one_problem_with_wide_gaps_does_not_outvote_the_others_on_its_series():
    def contest(series, lead):
        return Contest(series, ["steady", "lucky"], np.array([[0, lead], [-lead, 0]]))

    contests = [contest(s, lead * (1 + s / 10)) for s in range(8) for lead in (0.1, 0.1, -5)]
    ranking = rank(contests, "loss")
    assert ranking.leader == "steady" and ranking.wins == {("steady", "lucky")}
