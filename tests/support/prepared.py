"""Small synthetic series, and their tasks."""

import numpy as np
import pandas as pd

from harness.data.prepare import prepare
from harness.data.settings import DataSettings, SplitSettings

PLAIN = {
    "lags": 1,
    "transform": "none",
    "change": False,
    "season": False,
    "means": (),
    "scaling": "minmax",
}


def series(rows=200, freq="D", start="2000-01-01"):
    """Two columns of noise."""
    rng = np.random.default_rng(0)
    columns = {"Q": rng.uniform(5, 50, rows), "rain": rng.gamma(0.5, 6, rows)}
    return pd.DataFrame(columns, pd.date_range(start, periods=rows, freq=freq))


def storms(rows=1500, seed=0):
    """A river that rises for two days after rain, and whose noise grows with its flow."""
    rng = np.random.default_rng(seed)
    rain = rng.gamma(0.3, 8, rows).round(1)
    response = [0, 0.3, *0.85 ** np.arange(40)]
    flow = (np.convolve(rain, response)[:rows] / 10 + 0.3) ** 2 * rng.lognormal(0, 0.03, rows)
    days = pd.date_range("2000-01-01", periods=rows, name="time")
    return pd.DataFrame({"Q": flow.round(4), "rain": rain}, days)


def task_of(frame, test=0.2, validation=0.15, folds=None, fold=None, **data):
    """With the plain preparation, but for the settings in `data`."""
    return prepare(
        DataSettings(**PLAIN | data), SplitSettings(test, validation, folds, fold), frame
    )
