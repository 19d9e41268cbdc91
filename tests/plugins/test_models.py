import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import harness


@pytest.mark.parametrize("rows", [5, 40, 20_000])
def test_linear_matches_scikit_learn(preset, make_block, rows):
    train, new = make_block(rows), make_block(9, seed=1)
    model = preset("model", "linear", penalty=0)
    # With fewer rows than inputs, both take the smallest slopes on standardized inputs.
    expected = make_pipeline(StandardScaler(), LinearRegression())
    expected.fit(train.x.reshape(rows, -1).astype(float), train.y)
    forecast = model.predict(model.fit(train, new, 0).weights, new)
    np.testing.assert_allclose(forecast, expected.predict(new.x.reshape(9, -1)), atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_svr_forecasts_from_stored_arrays_as_scikit_learn_does(preset, make_block, kernel):
    train, new, model = make_block(), make_block(600, seed=1), preset("model", "svr", kernel=kernel)
    expected = SVR(kernel=kernel, epsilon=0.01, gamma=1 / 6, coef0=float(kernel == "poly"))
    expected.fit(train.x.reshape(40, -1), train.y)
    forecast = model.predict(model.fit(train, new, 0).weights, new)
    np.testing.assert_allclose(forecast, expected.predict(new.x.reshape(600, -1)), atol=1e-9)


def test_svr_refuses_a_series_that_would_take_hours(preset):
    with pytest.raises(harness.InputError, match=r"hours.*data\.resample"):
        preset("model", "svr").check(500_000, 1, 1)
