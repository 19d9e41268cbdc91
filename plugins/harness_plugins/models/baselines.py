"""The simple forecasts that every other must beat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness

# Of the mean squared error, on inputs of unit variance. The first is ordinary least squares.
PENALTIES = (0.0, *(10 ** (exponent / 2) for exponent in range(-14, 5)))
FLOAT32_RCOND = 1e-6  # columns that agree to the inputs' precision are one column
DAYS_IN_YEAR = 366
DAYS_EITHER_SIDE = 15  # less than a month, so that a monthly series keeps its months apart
SHORTEST_CLIMATE_DAYS = 729  # from the first to the last day of two years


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
    """Ridge regression with an intercept, on the same inputs as the networks."""

    penalty: float | None = harness.setting(
        None, "The ridge penalty; default: the best on validation, or 0 without it", minimum=0
    )
    deterministic = True

    def fit(self, train: harness.Block, validation: harness.Block, seed: int) -> harness.Fit:
        import numpy as np

        penalties = PENALTIES if len(validation) else PENALTIES[:1]
        if self.penalty is not None:
            penalties = (self.penalty,)
        fits = _ridge_fits(train, penalties)
        best = 0
        if len(fits) > 1:
            observed = validation.y if validation.observed is None else validation.observed
            forecasts = (validation.way_back.forecast(self.predict(w, validation)) for w in fits)
            with np.errstate(over="ignore"):
                best = int(np.argmin([np.mean((each - observed) ** 2) for each in forecasts]))
        return harness.Fit(fits[best], {"used": {"model.penalty": penalties[best]}})

    def predict(self, weights: dict[str, Any], samples: harness.Block) -> Any:
        import numpy as np

        x = samples.x.reshape(len(samples), -1)
        # Unlike a matrix product, this gives a sample the same bits whatever stands beside it.
        sums = [(x[rows] * weights["slopes"]).sum(axis=1) for rows in _pieces(x)]
        return np.concatenate(sums) + weights["intercept"]


@dataclass(frozen=True)
class Climatology:
    """The mean of the training years at the same time of year, within 15 days."""

    deterministic = True

    def applies(self, train: harness.Block) -> bool:
        """Whether the training samples cover two years."""
        import numpy as np

        if train.time is None or not len(train):
            return False
        return bool(train.time[-1] - train.time[0] >= np.timedelta64(SHORTEST_CLIMATE_DAYS, "D"))

    def fit(self, train: harness.Block, validation: harness.Block, seed: int) -> harness.Fit:
        import numpy as np

        if not self.applies(train):
            raise harness.InputError(
                "model=climatology needs two years of training samples. Give a longer record, or "
                "a smaller split.test or split.validation."
            )
        observed = train.y if train.observed is None else train.observed
        days = _day_of_year(train.time)
        near = np.arange(DAYS_IN_YEAR)[:, None] + np.arange(-DAYS_EITHER_SIDE, DAYS_EITHER_SIDE + 1)
        totals, counts = (
            np.bincount(days, each, DAYS_IN_YEAR)[near % DAYS_IN_YEAR].sum(axis=1)
            for each in (observed, None)
        )
        # A time of year that training never saw gets the mean of all.
        means = np.where(counts > 0, totals / np.maximum(counts, 1), observed.mean())
        return harness.Fit({"daily_means": means})

    def predict(self, weights: dict[str, Any], samples: harness.Block) -> Any:
        return samples.way_back.output_for(weights["daily_means"][_day_of_year(samples.time)])


def _ridge_fits(train: harness.Block, penalties: tuple[float, ...]) -> list[dict[str, Any]]:
    """The slopes and intercept for each penalty, from one decomposition."""
    import numpy as np

    x = train.x.reshape(len(train), -1)
    centre, level = x.mean(axis=0, dtype=np.float64), train.y.mean()
    # A running QR factor of [x, y] keeps memory small, however long the series.
    factor: Any = np.zeros((0, x.shape[1] + 1))
    for rows in _pieces(x):
        piece = np.column_stack([x[rows] - centre, train.y[rows] - level])
        factor = np.linalg.qr(np.vstack([factor, piece]), mode="r")
    spread = np.linalg.norm(factor[:, :-1], axis=0) / np.sqrt(len(x))
    spread[spread <= FLOAT32_RCOND * spread.max()] = 1.0  # a constant column
    left, singular, right = np.linalg.svd(factor[:, :-1] / spread, full_matrices=False)
    kept = singular > FLOAT32_RCOND * singular[0]
    singular, right, projected = singular[kept], right[kept], (factor[:, -1] @ left)[kept]
    fits = []
    for penalty in penalties:
        slopes = (projected * singular / (singular**2 + penalty * len(x))) @ right / spread
        fits.append({"slopes": slopes, "intercept": np.array(level - centre @ slopes)})
    return fits


def _pieces(x: Any) -> list[slice]:
    step = max(8192, 8 * x.shape[1])
    return [slice(first, first + step) for first in range(0, len(x), step)]


def _day_of_year(time: Any) -> Any:
    """From 0 on the first of January."""
    return (time.astype("M8[D]") - time.astype("M8[Y]")).astype(int)


def presets() -> dict[str, Any]:
    return {"linear": Linear(), "persistence": Persistence(), "climatology": Climatology()}
