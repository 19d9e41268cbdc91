"""Support vector regression, on scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal

import harness
from harness import Range, setting

MAX_ROWS = 50_000  # time grows with the square of the rows, or faster
_PIECE = 512  # rows whose similarity to every support vector is held at once


@dataclass(frozen=True)
class SVR:
    """Support vector regression, with defaults for data on a 0..1 scale."""

    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = setting("rbf", "The kernel function")
    C: float = setting(1.0, "The penalty on errors", above=0, tune=Range(0.01, 100, log=True))
    epsilon: float = setting(
        0.01,
        "The size below which an error is not penalized",
        minimum=0,
        tune=Range(1e-3, 0.1, log=True),
    )
    gamma: float | None = setting(
        None, "The kernel's scale; by default 1 / inputs", above=0, tune=Range(0.01, 10, log=True)
    )
    degree: int = setting(3, "The degree of the polynomial kernel", minimum=1, maximum=10)
    coef0: float | None = setting(None, "The kernel's constant; by default 1 for poly, and else 0")

    deterministic = True

    def check(self, n_rows: int, lags: int, features: int) -> None:
        if n_rows > MAX_ROWS:
            raise harness.InputError(
                f"svr would take hours on {n_rows:,} training rows; its limit is {MAX_ROWS:,}. "
                "Shorten the series with data.start or data.resample, or use a network."
            )

    def fit(self, train: harness.Block, validation: harness.Block, seed: int) -> harness.Fit:
        from sklearn import svm

        x = train.x.reshape(len(train), -1)
        machine = svm.SVR(kernel=self.kernel, C=self.C, epsilon=self.epsilon, **self._shape(x))
        started = perf_counter()
        machine.fit(x, train.y)
        seconds = perf_counter() - started
        weights = {
            "support": machine.support_vectors_,
            "dual": machine.dual_coef_[0],
            "intercept": machine.intercept_,
        }
        return harness.Fit(weights, {"train_seconds": seconds})

    def predict(self, weights: dict[str, Any], samples: harness.Block) -> Any:
        """From the support vectors, so that a stored run needs no pickle."""
        import numpy as np
        from sklearn.metrics.pairwise import pairwise_kernels

        x = samples.x.reshape(len(samples), -1)
        forecast = np.full(len(x), weights["intercept"][0])
        for first in range(0, len(x) if len(weights["dual"]) else 0, _PIECE):
            piece = x[first : first + _PIECE].astype(np.float64)
            similarity = pairwise_kernels(
                piece, weights["support"], self.kernel, filter_params=True, **self._shape(x)
            )
            forecast[first : first + _PIECE] += similarity @ weights["dual"]
        return forecast

    def _shape(self, x: Any) -> dict[str, Any]:
        coef0 = float(self.kernel == "poly") if self.coef0 is None else self.coef0
        return {"gamma": self.gamma or 1 / x.shape[1], "degree": self.degree, "coef0": coef0}
