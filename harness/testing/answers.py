"""Whether the point that the core scores is the one that a method takes for its answer.

The core cannot see a point that is never submitted. A check can: when the budget ends a method,
its variables are still in the traceback.
"""

import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from harness.plugin.contracts import BudgetSpent, Optimizer
from harness.testing.problems import Bowl, attempt, expect

_BUDGETS = range(100, 106)  # neighbours, so that a method is stopped in each phase of its step
_ROWS, _DIM = 128, 16
_CLEARLY_BETTER = 1.5  # times nearer to the lowest loss, on average
_NEGLIGIBLE = 1e-5  # an excess over the lowest loss, or a distance
_NEARBY = 0.25  # of a point's length
_DEPTH = 2  # of the containers and attributes that are searched
_MEND = "call objective.recommend with your answer after each step"


def check_answer_is_scored(optimizer: Optimizer) -> None:
    """If its answer is not its latest or best point, it passes that to `recommend`."""
    gains, unsubmitted = defaultdict(list), Counter[str]()
    for seed, evaluations in enumerate(_BUDGETS):
        regression, watched = _Regression(), _Watched(optimizer)
        trial = attempt(watched, regression, evaluations, seed)
        if watched.has_recommended or not trial.batches:
            return  # the best point of a search is always scored
        partial = [rows for rows in trial.batches if len(rows) < _ROWS]
        repeats = np.mean([np.array_equal(*pair) for pair in pairwise(partial)] or 0)
        problem = "it visits several points on each mini-batch, and only the last is scored"
        expect(not 1 / 3 < repeats < 1, f"{problem}: {_MEND}")
        scored, submitted = trial.outcome.weights, np.vstack([trial.trace, watched.last_point])
        for name, point in watched.vectors.items():
            if regression.excess(point) < regression.excess(0 * scored) / 4:  # so not a moment
                gains[name].append(regression.excess(scored) / regression.excess(point))
            is_near = np.linalg.norm(point - scored) < _NEARBY * np.linalg.norm(scored)
            if partial and is_near and np.abs(submitted - point).max(axis=1).min() > _NEGLIGIBLE:
                unsubmitted[name] += 1
    for name, runs in unsubmitted.items():
        expect(runs < len(_BUDGETS), f"`{name}` follows the search, but is never scored: {_MEND}")
    for name, ratios in gains.items():
        gain = np.exp(np.log(ratios).mean())
        is_steady = np.sum(np.array(ratios) > 0.99) == len(_BUDGETS)
        problem = f"`{name}` ends {gain:.2g} times nearer to the lowest loss than what is scored"
        expect(not is_steady or gain < _CLEARLY_BETTER, f"{problem}: {_MEND}")


class _Regression(Bowl):
    """A noisy linear regression, on which no mini-batch has its minimum where all rows do."""

    def __init__(self) -> None:
        super().__init__(np.resize([0.5, -0.4, 0.3, -0.6], _DIM))
        rng = np.random.default_rng(0)
        self.design, self.y = rng.standard_normal((_ROWS, _DIM)), rng.normal(0, 0.2, _ROWS)
        self._lowest = np.linalg.lstsq(self.design, self.y)[1][0] / _ROWS

    def excess(self, point: Any) -> float:
        """How far a point's loss is above the lowest."""
        with np.errstate(all="ignore"):
            loss = np.mean((self.outputs(point) - self.y) ** 2)
        return float(np.nan_to_num(loss, nan=1e300, posinf=1e300)) - self._lowest + _NEGLIGIBLE


class _Watched:
    """An optimizer, and the vectors that it held when its budget ended."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self.vectors: dict[str, Any] = {}
        self.has_recommended = False

    def minimize(self, objective: Any, rng: np.random.Generator) -> None:
        try:
            self._optimizer.minimize(objective, rng)
        except BudgetSpent as end:
            for frame, _ in traceback.walk_tb(end.__traceback__):
                if not frame.f_globals.get("__name__", "").startswith("harness."):
                    self.vectors.update(_vectors(dict(frame.f_locals), "", objective.dim, _DEPTH))
            raise
        finally:
            self.last_point = objective._w.copy()  # which the budget may have refused
            self.has_recommended = bool(objective._metering.fields["recommended"])


def _vectors(named: dict[Any, Any], prefix: str, dim: int, depth: int) -> Iterator[tuple[str, Any]]:
    """The NumPy and torch arrays of `dim` numbers among the values, and within them."""
    for key, value in named.items():
        name = f"{prefix}{key}"
        if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            value = value.detach().numpy()
        if isinstance(value, np.ndarray):
            if value.size == dim and value.dtype.kind == "f":
                yield name, value.ravel().copy()
        elif depth and not type(value).__module__.startswith("harness."):
            inner = dict(enumerate(value[:8])) if isinstance(value, list | tuple) else value
            inner = inner if isinstance(inner, dict) else getattr(value, "__dict__", None)
            if isinstance(inner, dict) and "__name__" not in inner:  # not a module
                yield from _vectors(dict(inner), f"{name}.", dim, depth - 1)
