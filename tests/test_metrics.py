import hydroeval
import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import mean_absolute_error, mean_squared_error

from harness.metrics import METRICS, score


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
    assert (scores["peak_error"], scores["peak_timing"]) == (-1, 6)


def test_a_nan_forecast_is_not_masked():
    values = np.arange(1.0, 5)
    scores = score(values, np.array([1, 2, np.nan, 4]), values - 1, np.arange(4), span=1)
    assert np.isnan(list(scores.values())).all()


def test_the_mean_as_a_forecast_has_the_known_benchmarks():
    values = np.array([1.0, 2, 6])
    scores = score(values, np.full(3, 3.0), values - 1, np.arange(3), span=1)
    assert (scores["nse"], scores["kge"]) == pytest.approx((0, 1 - 2**0.5))
