import numpy as np
import pytest
from prepared import series, storms, task_of
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.errors import InputError
from harness_plugins.models.baselines import PENALTIES, Climatology, Linear


def forecasts(model, task):
    weights = model.fit(task.train.block, task.validation.block, 0).weights
    return task.test.forecast(model.predict(weights, task.test.block))


def flat(period):
    return period.block.x.reshape(len(period.block), -1).astype(float)


def test_linear_is_the_ridge_regression_that_is_best_on_validation():
    frame = storms(150)
    frame[[f"noise {n}" for n in range(25)]] = np.random.default_rng(0).normal(size=(150, 25))
    task = task_of(frame, lags=3, transform="sqrt", change=True)
    train, validation = task.train, task.validation
    ridges = [
        make_pipeline(StandardScaler(), Ridge(penalty * len(train.block), solver="svd"))
        for penalty in PENALTIES
    ]
    errors = [
        validation.forecast(ridge.fit(flat(train), train.block.y).predict(flat(validation)))
        - validation.observed
        for ridge in ridges
    ]
    best = np.linalg.norm(errors, axis=1).argmin()
    assert 0 < best < len(PENALTIES) - 1
    expected = task.test.forecast(ridges[best].predict(flat(task.test)))
    np.testing.assert_allclose(forecasts(Linear(), task), expected, rtol=1e-6)


def test_linear_has_no_penalty_without_validation_and_ignores_a_constant():
    task = task_of(storms(150).assign(pump=0.0), 0.2, 0, inputs=("rain", "pump"))
    train, test = (
        np.pad(flat(p), [(0, 0), (0, 1)], constant_values=1) for p in (task.train, task.test)
    )
    expected = task.test.forecast(test @ np.linalg.lstsq(train, task.train.block.y)[0])
    np.testing.assert_allclose(forecasts(Linear(), task), expected, rtol=1e-6)


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_climatology_of_a_monthly_series_is_each_months_mean(freq):
    frame = series(120, freq)
    task = task_of(frame, transform="log", change=True)
    seen = frame["Q"][task.train.time]
    expected = seen.groupby(seen.index.month).mean()[frame.index[task.test.step].month]
    np.testing.assert_allclose(forecasts(Climatology(), task), expected)


def test_climatology_of_a_daily_series_spans_a_month_and_needs_two_years():
    frame = storms(1300)
    task = task_of(frame)
    seen, day = frame["Q"][task.train.time], frame.index[-1].day_of_year
    expected = seen[abs(seen.index.day_of_year - day) <= 15].mean()
    assert forecasts(Climatology(), task)[-1] == pytest.approx(expected)
    with pytest.raises(InputError, match="two years"):
        forecasts(Climatology(), task_of(frame[:1100]))
