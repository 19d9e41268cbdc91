"""Whether any method beats the baselines on the validation block."""

import math
from statistics import median

from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.criterion import Criterion

_SQUARED_ERRORS = ("nse", "skill", "mse", "rmse", "mse_scaled", "rmse_scaled")
# A run keeps its best checkpoint on validation, which lowers the MSE there even on pure noise.
# So a lead must exceed a share of the baseline's MSE: 1%, or this many samples' worth.
_LEAST_SHARE, _SAMPLES_WORTH = 0.01, 4


def unbeaten_baseline(comparison: Comparison) -> tuple[MethodRuns, MethodRuns] | None:
    """The best baseline on validation, with the best method there, if that does not beat it."""
    is_squared = comparison.criterion.metric in _SQUARED_ERRORS
    criterion = Criterion("mse" if is_squared else comparison.criterion.metric, "validation")

    def merit(method: MethodRuns) -> float:
        return median(criterion.merits(method.seeds).tolist())

    baseline = max(comparison.fair_baselines, key=merit, default=None)
    if not comparison.can_be_judged or baseline is None or math.isinf(merit(baseline)):
        return None
    best, margin = max(comparison.contenders, key=merit), 0.0
    if is_squared:
        n_samples = sum(run.n_validation for run in baseline.typical_runs)
        margin = max(_LEAST_SHARE, _SAMPLES_WORTH / n_samples) * abs(merit(baseline))
    return None if merit(best) > merit(baseline) + margin else (baseline, best)
