"""A run's checkpoints as RMSE in the target's unit, and the axes that show them."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from harness.records import Record
from harness.report.figures.style import label_log_axis

Array = NDArray[np.float64]
PARTS = {"train": "training", "validation": "validation"}
COSTS = {"evaluations": "evaluations (passes over the training rows)", "seconds": "seconds"}


def error_scale(runs: Iterable[Record]) -> tuple[float, str]:
    """What turns a scaled error into the target's unit, and that unit for an axis label."""
    for run in runs:
        scaled = run.scores.get("train_rmse_scaled", math.nan)
        if 0 < scaled < math.inf:
            unit = run.facts.unit or "target's unit"
            return run.scores["train_rmse"] / scaled, f"RMSE ({unit})"
    return 1.0, "RMSE (scaled)"


def rmse_curve(run: Record, part: str, span: float) -> Array:
    squared = np.array(run.curve[f"{part}_loss"], dtype=float)
    return np.where(np.isfinite(squared), span * np.sqrt(squared), np.inf)


def log_limits(values: Iterable[float]) -> tuple[float, float]:
    shown = [value for value in values if 0 < value < 1e100] or [1.0]
    margin = max(max(shown) / min(shown), 1.5) ** 0.04
    return min(shown) / margin, max(shown) * margin


def make_logarithmic(axes: Axes, x: tuple[float, float], y: tuple[float, float] | None) -> None:
    axes.set(xlim=x, xscale="log")
    label_log_axis(axes.xaxis, most=5)
    if y:
        axes.set(ylim=y, yscale="log")
        label_log_axis(axes.yaxis)
