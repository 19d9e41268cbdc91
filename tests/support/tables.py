"""Small synthetic series, and the survey of a file or a frame."""

import numpy as np
import pandas as pd

from harness.data.settings import DataSettings, SplitSettings
from harness.data.sources import load_table
from harness.data.survey import survey
from harness.plugin.fields import updated


def river(time, seed=0):
    """A flow that rises with showers and recedes, to two decimals."""
    showers = np.random.default_rng(seed).gamma(0.3, 8, len(time))
    flow = 5 + np.convolve(showers, 0.8 ** np.arange(30))[: len(time)]
    return pd.Series(flow.round(2), time)


def surveyed(source, **settings):
    """What a run would make of a frame, a file or a list of files."""
    frame = source if isinstance(source, pd.DataFrame) else None
    if frame is None:
        settings["path"] = list(map(str, source)) if isinstance(source, list) else str(source)
    data = updated(DataSettings(), {"lags": 1, **settings})
    return survey(load_table(data, frame), data, SplitSettings())
