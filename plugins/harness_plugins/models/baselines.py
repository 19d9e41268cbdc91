"""The two forecasts that every other must beat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness


@dataclass(frozen=True)
class Persistence:
    """The target as it was max(lead, 1) steps earlier."""

    deterministic = True

    def fit(self, train: harness.Block, validation: harness.Block, seed: int) -> harness.Fit:
        return harness.Fit({})

    def predict(self, weights: dict[str, Any], samples: harness.Block) -> Any:
        return samples.previous


@dataclass(frozen=True)
class Linear:
    """Ordinary least squares with an intercept, on the same inputs as the networks."""

    deterministic = True

    def fit(self, train: harness.Block, validation: harness.Block, seed: int) -> harness.Fit:
        import numpy as np

        x = train.x.reshape(len(train), -1)
        centre, level = x.mean(axis=0, dtype=np.float64), train.y.mean()
        # A running QR factor of [x, y] keeps memory small, however long the series.
        factor: Any = np.zeros((0, x.shape[1] + 1))
        for rows in _pieces(x):
            piece = np.column_stack([x[rows] - centre, train.y[rows] - level])
            factor = np.linalg.qr(np.vstack([factor, piece]), mode="r")
        # Inputs are float32: columns that agree to that precision are one column.
        slopes = np.linalg.lstsq(factor[:, :-1], factor[:, -1], rcond=1e-6)[0]
        return harness.Fit({"slopes": slopes, "intercept": np.array(level - centre @ slopes)})

    def predict(self, weights: dict[str, Any], samples: harness.Block) -> Any:
        import numpy as np

        x = samples.x.reshape(len(samples), -1)
        sums = [(x[rows] * weights["slopes"]).sum(axis=1) for rows in _pieces(x)]
        return np.concatenate(sums) + weights["intercept"]


def _pieces(x: Any) -> list[slice]:
    step = max(8192, 8 * x.shape[1])
    return [slice(first, first + step) for first in range(0, len(x), step)]


def presets() -> dict[str, Any]:
    return {"linear": Linear(), "persistence": Persistence()}
