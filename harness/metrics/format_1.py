"""The scores of a run that was stored in format 1, under today's names and definitions."""

import math
from typing import TYPE_CHECKING

from harness.metrics import score

if TYPE_CHECKING:
    from numpy.typing import NDArray

_DIVIDED_BY_ROUNDING = 1e15  # format 1 gave such ratios on a constant block
_RATIOS = ("nse", "kge", "variance_ratio", "pbias", "skill")


def renamed_scores(stored: dict[str, float]) -> dict[str, float]:
    """`stored` with its peak errors called `peak_height_error`, and meaningless ratios empty."""
    scores = {}
    for key, value in stored.items():
        is_rounding = key.endswith(_RATIOS) and abs(value) > _DIVIDED_BY_ROUNDING
        scores[key.replace("peak_error", "peak_height_error")] = math.nan if is_rounding else value
    return scores


def recomputed_test_scores(
    stored: dict[str, float],
    time: "NDArray",
    observed: "NDArray",
    predicted: "NDArray",
    step: dict[str, int],
    span: float,
) -> dict[str, float]:
    """Today's `test_*` scores, from the columns of predictions.csv.

    Args:
        stored: The run's scores, of which the MSE and the skill are read.
        time: The test samples' times.
        observed: Their observations.
        predicted: Their forecasts.
        step: The recipe's time step.
        span: The recipe's span.
    """
    from harness.metrics.formulas import grid_steps

    persistence = observed + persistence_rmse(stored)
    scores = score(observed, predicted, persistence, grid_steps(time, step), span)
    return {f"test_{name}": value for name, value in scores.items()}


def persistence_rmse(stored: dict[str, float]) -> float:
    """Format 1 kept no persistence forecast, but its test error follows from the skill."""
    share_left = 1 - stored["test_skill"]
    return math.sqrt(stored["test_mse"] / share_left) if share_left > 0 else math.nan
