"""What `auto` means for a series."""

import pandas as pd

from harness.data.preparation import Preparation
from harness.data.settings import DataSettings
from harness.data.windows import Window


def choose(past: pd.DataFrame, n_training: int, window: Window, data: DataSettings) -> Preparation:
    from dataclasses import replace

    training = past.iloc[:n_training]
    transform = data.transform
    if transform == "auto":
        transform = "sqrt" if training[window.target].min() >= 0 else "none"
    change = window.autoregressive if data.change == "auto" else data.change
    years = (training.index[-1] - training.index[0]).days / 365
    season = years >= 2 if data.season == "auto" else data.season
    means = () if data.means == "auto" else data.means
    window = replace(window, season=season, means=means)
    return Preparation.fit(training, window, transform, change, data.scaling)
