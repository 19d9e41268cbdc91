import hydroeval
import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import (
    jaccard_score,
    mean_absolute_error,
    mean_squared_error,
    precision_score,
    recall_score,
)

from harness.metrics import METRICS, score
from harness.metrics.format_1 import recomputed_test_scores, renamed_scores


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_hydroeval_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    observed = rng.gamma(2, 10, 200)
    predicted = 0.8 * observed + rng.normal(2, 4, 200)
    scores = score(observed, predicted, np.roll(observed, 1), np.arange(200), span=50)
    expected = {
        "nse": hydroeval.nse(predicted, observed),
        "kge": hydroeval.evaluator(hydroeval.kge, predicted, observed)[0, 0],
        "rmse": hydroeval.rmse(predicted, observed),
        "pbias": -hydroeval.pbias(predicted, observed),  # hydroeval counts too low as positive
        "mse": mean_squared_error(observed, predicted),
        "mae": mean_absolute_error(observed, predicted),
        "mse_scaled": mean_squared_error(observed / 50, predicted / 50),
        "mae_scaled": mean_absolute_error(observed / 50, predicted / 50),
        "rmse_scaled": hydroeval.rmse(predicted / 50, observed / 50),
        "r2": pearsonr(observed, predicted).statistic ** 2,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert list(scores) == list(METRICS)


def test_the_remaining_scores_by_hand():
    observed, predicted = np.array([1.0, 5, 3]), np.array([1.0, 3, 4])
    scores = score(observed, predicted, np.array([0.0, 1, 5]), np.array([0, 1, 7]), span=1)
    assert scores["variance_ratio"] == pytest.approx((4 + 0 + 1) / (4 + 4 + 0))
    assert scores["skill"] == pytest.approx(1 - 5 / 21)
    assert (scores["peak_error"], scores["peak_height_error"], scores["peak_timing"]) == (-2, -1, 6)


def test_a_nan_forecast_is_not_masked():
    values = np.arange(1.0, 5)
    scores = score(values, np.array([1, 2, np.nan, 4]), values - 1, np.arange(4), span=1)
    assert np.isnan(list(scores.values())).all()


def test_the_mean_as_a_forecast_has_the_known_benchmarks():
    values = np.array([1.0, 2, 6])
    scores = score(values, np.full(3, 3.0), values - 1, np.arange(3), span=1)
    assert (scores["nse"], scores["kge"]) == pytest.approx((0, 1 - 2**0.5))


def empty(scores):
    return {name for name, value in scores.items() if np.isnan(value)}


def test_log_nse_and_the_event_scores_agree_with_hydroeval_and_scikit_learn():
    rng = np.random.default_rng(0)
    observed = rng.gamma(2, 10, 400)
    predicted = observed * rng.lognormal(0, 0.4, 400)
    scores = score(observed, predicted, observed, np.arange(400), 1, flood=40, drought=6)
    reference = hydroeval.evaluator(hydroeval.nse, predicted, observed, transform="log")
    assert scores["log_nse"] == pytest.approx(reference[0])
    for kind, events in (("flood", lambda q: q > 40), ("drought", lambda q: q <= 6)):
        pair = events(observed), events(predicted)
        assert scores[f"{kind}_csi"] == pytest.approx(jaccard_score(*pair))
        assert scores[f"{kind}_hit_rate"] == pytest.approx(recall_score(*pair))
        assert scores[f"{kind}_false_alarm_ratio"] == pytest.approx(1 - precision_score(*pair))


def test_a_delayed_copy_has_the_peaks_height_but_misses_the_peak():
    observed = np.array([1.0, 2, 9, 4, 3])
    delayed = np.roll(observed, 1)
    scores = score(observed, delayed, delayed, np.arange(5), 1)
    assert (scores["peak_error"], scores["peak_height_error"], scores["peak_timing"]) == (-7, 0, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0.1, 0.0, -3.3, 1234.567])
def test_only_plain_errors_mean_something_on_a_constant_period(level):
    observed = np.full(73, level)
    persistence = (observed - 17.3) / 41.7 * 41.7 + 17.3  # scaled and taken back, so rounded
    predicted = observed + np.linspace(0, 0.1, 73)
    scores = score(observed, predicted, persistence, np.arange(73), 41.7, 5000, -10)
    plain = {f"{name}{form}" for name in ("mse", "rmse", "mae") for form in ("", "_scaled")}
    assert set(METRICS) - empty(scores) == (plain | {"pbias"} if level else plain)


def test_a_millimetre_on_a_high_datum_is_not_rounding():
    observed = 2500 + np.array([0, 0.001, 0.002, 0.001])
    assert score(observed, observed, observed[::-1], np.arange(4), 0.5)["nse"] == 1


def test_a_stage_below_its_datum():
    observed = np.array([-3.0, -2, -1])
    scores = score(observed, observed + 0.5, observed - 1, np.arange(3), 1, -1.5, -2.5)
    assert scores["pbias"] == pytest.approx(25)
    assert empty(scores) == {"log_nse"}


def test_a_forecast_that_never_warns_has_no_false_alarm_ratio():
    scores = score(np.array([1.0, 9]), np.array([1.0, 2]), np.zeros(2), np.arange(2), 1, 5, 1)
    assert (scores["flood_csi"], scores["flood_hit_rate"], scores["drought_csi"]) == (0, 0, 1)
    assert empty(scores) == {"flood_false_alarm_ratio"}


def test_format_1_scores_are_renamed_and_recomputed():
    stored = {"test_mse": 5 / 3, "test_skill": 0.75, "test_peak_error": -1, "train_nse": -5e32}
    scores = renamed_scores(stored)
    assert scores["test_peak_height_error"] == -1
    assert "test_peak_error" not in scores
    assert empty(scores) == {"train_nse"}
    time = np.array(["2000-01-01", "2000-02-01", "2000-08-01"], "datetime64[s]")
    forecasts = np.array([1.0, 5, 3]), np.array([1.0, 3, 4])
    scores = recomputed_test_scores(stored, time, *forecasts, {"seconds": 0, "months": 1}, 1)
    assert (scores["test_peak_error"], scores["test_peak_timing"]) == (-2, 6)
    assert scores["test_skill"] == pytest.approx(0.75)
