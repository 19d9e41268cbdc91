import numpy as np
import pytest

from harness.runs.band import Band


def floods(n, seed):
    """Forecasts of a skewed flow, whose errors are in proportion to it."""
    rng = np.random.default_rng(seed)
    predicted = rng.lognormal(0, 1, n)
    return predicted, predicted * rng.lognormal(0, 0.3, n)


@pytest.mark.parametrize("n_validation", [100, 1000, 20_000])
def test_the_band_covers_new_errors_overall_and_in_floods(n_validation):
    predicted, observed = floods(20_000, 99)
    edges = [Band.fit(*floods(n_validation, seed), 0).around(predicted) for seed in range(10)]
    inside = np.mean([(low <= observed) & (observed <= high) for low, high in edges], axis=0)
    assert 0.87 < inside.mean() < 0.95
    assert inside[predicted > np.quantile(predicted, 0.9)].mean() > 0.85


def test_the_band_holds_its_forecast_widens_past_any_seen_and_keeps_its_floor():
    forecasts = np.geomspace(1e-4, 1e3, 200)
    low, high = Band.fit(*floods(1000, 0), floor=0).around(forecasts)
    assert (low >= 0).all() and (low <= forecasts).all() and (forecasts < high).all()
    assert (np.diff(high - low) > -1e-12).all()
    assert high[-1] > np.exp(1.645 * 0.3) * 0.8 * forecasts[-1]  # near the true 95% quantile


@pytest.mark.parametrize("predicted", [[2.0], [2.0] * 300])
def test_one_forecast_or_one_value_still_gives_a_band(predicted):
    predicted = np.array(predicted)
    low, high = Band.fit(predicted, predicted + 1).around(np.array([5.0]))
    assert (low[0], high[0]) == (5, 6)
