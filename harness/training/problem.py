"""What is optimized: a space of parameters, a model's arithmetic on some rows, and a loss."""

import math
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from harness.compiled.evaluator import CUTOFF_MARGIN, KernelEvaluator
from harness.compiled.scorer import BLOCK, Scorer
from harness.errors import InputError
from harness.plugin.losses import is_compiled
from harness.training.target import ALL, Target, Vector

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]

# Of a parameter's range. Smaller steps drown in float32 rounding, and larger ones in curvature.
DIFFERENCE_STEP = 1e-3
# Multiply-adds between two looks at the cutoff, each of which costs a call of a NumPy loss.
_WORK_PER_CHECK = 16_000_000


class Space(Protocol):
    """Where a model's parameters lie and start, as one flat vector."""

    dim: int
    low: Floats
    high: Floats
    confined: bool  # whether the model maps any point beyond the bounds to one within them

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The tensors that make up the vector, in order."""

    def draw(self, rng: np.random.Generator) -> Floats:
        """One starting point."""


class Evaluator(Protocol):
    """A model's arithmetic on one block of rows. It knows no loss.

    A compiled one also has `context` and `losses_address()`, and perhaps `gradient_address()`:
    the C functions of `harness.compiled.meter`, which apply a compiled loss without Python.
    """

    batch: int  # the candidates that it prefers to take at once
    compiled: bool

    def outputs(self, points: Floats) -> NDArray[Any]:
        """For each point, the model's output on every row, on the scale of the block's `y`."""


@runtime_checkable
class Differentiable(Protocol):
    """What a network's evaluator adds. Without it, derivatives are finite differences."""

    def outputs_at(self, w: Floats, rows: Rows) -> NDArray[Any]: ...

    def pull_back(self, w: Floats, rows: Rows, cotangent: Callable[[Any], Any]) -> NDArray[Any]:
        """The sum over the rows of `cotangent(their outputs)` * d output / d w."""

    def jacobian(self, w: Floats, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """The rows' outputs, and each one's derivatives by `w`."""


class Problem:
    """The unmetered arithmetic behind an `Objective`.

    Its methods are the plain way, through NumPy. Where both the evaluator and the loss are
    compiled, the meter calls `compiled_losses` and `compiled_gradient` in their place.
    """

    def __init__(self, space: Space, evaluator: Evaluator, target: Target) -> None:
        self.space, self.evaluator, self.target = space, evaluator, target
        self.n_rows = len(target.observed)
        self._network = evaluator if isinstance(evaluator, Differentiable) else None
        self.differentiable = self._network is not None
        self.full_batch = not self.differentiable or not getattr(target.loss, "rowwise", False)
        self.compiled = evaluator.compiled and is_compiled(target.loss)
        self._scorer: Scorer | None = None
        self._cutoff_rows = self.n_rows
        if isinstance(evaluator, KernelEvaluator) and not self.full_batch:
            self._cutoff_rows = BLOCK * math.ceil(_WORK_PER_CHECK / space.dim / BLOCK)

    def gradient_price(self, gradient_cost: float) -> float:
        """The passes that a gradient or a Jacobian over all rows is charged."""
        return gradient_cost if self._network else self.space.dim + 1

    def require_slope(self) -> None:
        if self._network and not hasattr(self.target.loss, "slope"):
            raise InputError(
                f"The optimizer asked for a gradient, but {type(self.target.loss).__name__} has no "
                "slope method. Add one, or use an optimizer that needs no gradient, such as hs."
            )

    def compiled_losses(self) -> dict[str, int]:
        """The meter's fields for losses in compiled code."""
        evaluator: Any = self.evaluator
        loss: Any = self.target.loss
        target = self.target
        self._scorer = Scorer(loss, target.observed, target.way_back, target.rescue_gain)
        return {
            "context": evaluator.context,
            "scorer": self._scorer.address,
            "losses": evaluator.losses_address(),
        }

    def compiled_gradient(self) -> int:
        """The address of the gradient in compiled code, or 0 if there is none."""
        if self._scorer is None or self._network is None:
            return 0
        self._scorer.link_slope()
        return self.evaluator.gradient_address()  # type: ignore[attr-defined]

    def value(self, w: Floats) -> float:
        """The loss of one point on all rows, in float64, as checkpoints take it."""
        with np.errstate(all="ignore"):
            return self.target.value(self.evaluator.outputs(w[None])[0])

    def losses(self, points: Floats, cutoff: float = math.inf) -> list[float]:
        """The loss of each point, which may be infinity if it is above `cutoff`."""
        if cutoff < math.inf and self._cutoff_rows < self.n_rows:
            return [self._loss_in_pieces(w, cutoff) for w in points]
        return [self.target.value(outputs) for outputs in self.evaluator.outputs(points)]

    def loss_on(self, w: Floats, rows: Rows) -> float:
        assert self._network is not None
        return self.target.value(self._network.outputs_at(w, rows), rows)

    def residuals(self, w: Floats) -> tuple[float, Vector]:
        """The loss, and each row's residual."""
        outputs = self.evaluator.outputs(w[None])[0]
        return self.target.value(outputs), self.target.residuals(outputs)

    def gradient(self, w: Floats, rows: Rows) -> tuple[float, NDArray[Any]]:
        """The loss on the rows, and its gradient."""
        if self._network is None:
            return self._gradient_by_differences(w)
        value, chosen = math.inf, ALL if self.full_batch else rows

        def cotangent(outputs: NDArray[Any]) -> Vector:
            nonlocal value
            value, slopes = self.target.value_and_cotangent(outputs, chosen)
            return slopes

        gradient = self._network.pull_back(w, rows, cotangent)
        return value, gradient

    def jacobian(self, w: Floats, rows: Rows) -> tuple[Vector, Floats]:
        """The rows' residuals, and each one's derivatives."""
        if self._network is None:
            moved, steps = self._moved_outputs(w)
            outputs, slopes = moved[0, rows], ((moved[1:, rows] - moved[0, rows]) / steps).T
            slopes = np.ascontiguousarray(slopes, np.float32)
        else:
            outputs, slopes = self._network.jacobian(w, rows)
        factors = self.target.residual_slopes(outputs, rows)
        if (factors != 1).any():
            slopes *= factors.astype(np.float32)[:, None]
        return self.target.residuals(outputs, rows), slopes

    def _loss_in_pieces(self, w: Floats, cutoff: float) -> float:
        evaluator: Any = self.evaluator
        pieces, total = [], 0.0
        for first in range(0, self.n_rows, self._cutoff_rows):
            last = min(first + self._cutoff_rows, self.n_rows)
            pieces.append(evaluator.outputs_between(w, first, last))
            if last < self.n_rows:
                total += (last - first) * self.target.value(pieces[-1], slice(first, last))
                if total > cutoff * self.n_rows * (1 + CUTOFF_MARGIN):
                    return math.inf
        return self.target.value(np.concatenate(pieces))

    def _gradient_by_differences(self, w: Floats) -> tuple[float, Vector]:
        moved, steps = self._moved_outputs(w)
        if hasattr(self.target.loss, "slope"):  # then only the model's curvature causes an error
            value, cotangent = self.target.value_and_cotangent(moved[0])
            changes = (moved[1:] - moved[0]) @ cotangent
        else:
            value = self.target.value(moved[0])
            changes = np.array([self.target.value(outputs) - value for outputs in moved[1:]])
        return value, changes / steps[:, 0]

    def _moved_outputs(self, w: Floats) -> tuple[NDArray[Any], Floats]:
        """The outputs at `w` and after a small step of each parameter, and a column of steps."""
        steps = DIFFERENCE_STEP * (self.space.high - self.space.low)
        # Each step goes towards the middle: on a bound, one outwards would learn nothing.
        steps = np.where(2 * w > self.space.low + self.space.high, -steps, steps)
        points = np.vstack([w, w + np.diag(steps)]).astype(np.float32)
        return self.evaluator.outputs(points), (points[1:].diagonal() - points[0])[:, None]
