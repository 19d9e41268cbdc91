"""What an optimizer sees: the training loss, behind a meter."""

import math
import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.compiled import meter
from harness.compiled.memory import aligned
from harness.plugin.contracts import BudgetSpent, Optimizer
from harness.training.metering import Metering
from harness.training.target import Vector

_Result = TypeVar("_Result")
_ALL_ROWS = np.empty(0, np.int64)
_TOLERATED_REFUSALS = 10_000
_START_STREAM, OPTIMIZER_STREAM = 0, 1


class Objective:
    """The loss on the training rows, as a function of one vector of weights or parameters.

    Every pass through the model is charged to the budget. A call that does not fit raises
    `BudgetSpent`, as does every later one. Arguments are copied, and results are the caller's to
    keep. The model's arithmetic is in float32, and a NaN loss comes back as infinity.

    Attributes:
        dim: The number of weights.
        n_rows: The number of training rows.
        shapes: The tensors that make up the vector, in order; matrices are inputs x outputs.
        full_batch: Whether the loss exists only on all rows together, as KGE does, and as any loss
            of a conceptual model does.
        confined: Whether the bounds hold all that the model can be, so nothing lies beyond them.
        preferred_batch: How many points `losses` should get at once to be at its fastest.
        compiled: Whether the model runs on compiled kernels.
        meter: The handle for the functions of `harness.compiled`, in a compiled loop.
    """

    def __init__(self, metering: Metering, seed: int) -> None:
        problem, space = metering.problem, metering.problem.space
        self.dim, self.n_rows, self.shapes = space.dim, problem.n_rows, space.shapes
        self.full_batch, self.confined = problem.full_batch, space.confined
        self.preferred_batch = problem.evaluator.batch
        self.compiled, self.meter = problem.evaluator.compiled, metering.address
        self._metering, self._problem, self._seed = metering, problem, seed
        self._low, self._high = space.low.astype(np.float64), space.high.astype(np.float64)
        self._centre: Vector | None = None
        self._spread = 0.0
        self._w, self._gradient = aligned(self.dim), aligned(self.dim)
        self._lock = threading.Lock()

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """The lowest and highest value of each weight, for methods that search a box."""
        return self._low.copy(), self._high.copy()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        fields = self._metering.fields
        return float((fields["spent"] - fields["origin"]) / (fields["limit"] - fields["origin"]))

    @property
    def evaluations(self) -> float:
        """The whole budget, for methods whose schedule depends on it."""
        return float(self._metering.fields["limit"] - self._metering.fields["origin"]) / self.n_rows

    @property
    def loss_scale(self) -> float:
        """How many times steeper the loss is than the MSE of the prepared target; 1 for that MSE.

        A method whose steps grow with the gradient divides by this, so that one learning rate
        suits a loss in any unit.
        """
        return self._problem.target.scale

    def initial(self, n: int) -> NDArray[np.float64]:
        """`n` starting points within the bounds, the same for every optimizer at one seed."""
        rng = np.random.default_rng([self._seed, _START_STREAM])
        space, points = self._problem.space, np.empty((n, self.dim))
        draw_another = getattr(space, "draw_another", space.draw)
        reach = self._spread * (self._high - self._low) / 2
        for place in range(n):
            if self._centre is None:
                points[place] = draw_another(rng) if place else space.draw(rng)
            else:
                offset = reach * rng.uniform(-1, 1, self.dim) if place else 0
                points[place] = np.clip(self._centre + offset, *self.bounds).astype(np.float32)
        return points

    def loss(self, w: ArrayLike, cutoff: float = math.inf, rows: ArrayLike | None = None) -> float:
        """The loss of one point, at a cost of one evaluation, or k/n of one for k of the n rows.

        Args:
            w: The point.
            cutoff: A loss above this comes back as infinity, often sooner, at the same cost.
            rows: The numbers of some training rows. They are refused if `full_batch` is true.
        """
        if rows is not None and not np.array_equal(rows, self._metering.all_rows):
            return self._loss_on(w, self._rows_in_range(rows), cutoff)
        with self._lock:
            self._take(w)
            value = meter.loss(self.meter, self._w, float(cutoff))
        if not 0 < value < math.inf:
            self._raise_if_over()
        return value

    def losses(self, points: ArrayLike) -> Vector:
        """The loss of each row of `points`, at one evaluation each."""
        batch = np.array(points, np.float32, order="C")
        if batch.ndim != 2 or batch.shape[1] != self.dim:
            self._misused(f"losses takes shape (n, {self.dim}), not {batch.shape}")
        out = np.empty(len(batch))
        with self._lock:
            self._metering.python_calls += len(batch)
            meter.losses(self.meter, batch, out)
        self._raise_if_over()
        return out

    def residuals(self, w: ArrayLike) -> Vector:
        """Each row's error (forecast - observation) at the point `w`, for one evaluation.

        If the loss is a weighted squared error, each carries the root of its weight, so that the
        mean of their squares is the loss.
        """

        def compute() -> Vector:
            value, residuals = self._problem.residuals(self._w)
            self._metering.note_loss(self._w, value)
            return residuals

        return self._charged(w, self.n_rows, compute)

    def loss_and_grad(
        self, w: ArrayLike, rows: ArrayLike | None = None, out: NDArray[Any] | None = None
    ) -> tuple[float, Vector]:
        """The loss and its gradient, at a cost of `gradient_cost * len(rows) / n_rows`.

        A model without derivatives takes finite differences, which cost `dim + 1`.

        Args:
            w: The point.
            rows: The numbers of some training rows. All are used, and charged for, if this is None
                or `full_batch` is true.
            out: An array to write the gradient to.
        """
        chosen = _ALL_ROWS if rows is None else self._rows(rows)
        out = np.empty(self.dim) if out is None else out
        with self._lock:
            self._take(w)
            value = meter.gradient_at_iterate(self.meter, self._w, chosen, self._gradient)
            out[...] = self._gradient
        if not 0 < value < math.inf:
            self._raise_if_over()
        return value, out

    def jacobian(self, w: ArrayLike, rows: ArrayLike | None = None) -> tuple[Vector, NDArray[Any]]:
        """The `residuals` of some rows, or of all, and their float32 derivatives by the weights.

        It costs what a gradient over those rows does.
        """
        chosen = self._metering.all_rows if rows is None else self._rows_in_range(rows)
        cost = self._metering.fields["gradient_cost"]
        cost *= len(chosen) if self._problem.differentiable else self.n_rows
        return self._charged(w, cost, lambda: self._problem.jacobian(self._w, chosen), True)

    def recommend(self, w: ArrayLike) -> None:
        """Name `w` as the method's answer so far. It is free, and is heard after `BudgetSpent` too.

        Checkpoints then consider it in place of the latest point at which a gradient was taken.
        A method needs this if its answer lies elsewhere, or if it only takes losses on some rows.
        """
        self._require_shape(w)
        with self._lock:
            self._metering.note_iterate(np.asarray(w))
            self._metering.fields["recommended"] = 1

    def delegate(
        self, optimizer: Optimizer, rng: np.random.Generator, share: float, spread: float = 0.0
    ) -> None:
        """Run another optimizer, from the current solution.

        Args:
            optimizer: The other optimizer.
            rng: The generator that it draws from.
            share: Its share of the remaining budget.
            spread: Its `initial(n)` is that solution, then points this close to it, as a share of
                half the width of the bounds.
        """
        stage = Objective(self._metering, self._seed)
        stage._centre, stage._spread = self._centre, self._spread
        stage._low, stage._high = self._low, self._high
        if self._metering.fields["calls"]:
            stage._centre, stage._spread = self._current_solution(), spread
            if not self.confined:  # the box grows, on both sides alike, to hold that solution
                beyond = np.maximum(stage._centre - self._high, self._low - stage._centre)
                stage._low, stage._high = self._low - beyond.clip(0), self._high + beyond.clip(0)
        self._metering.run_share(lambda: optimizer.minimize(stage, rng), share)
        self._raise_if_over()

    def _current_solution(self) -> Vector:
        if self._metering.fields["iterates"] > 1:  # a gradient iterate, whose loss is unknown
            meter.loss(self.meter, self._metering.iterate.copy(), math.inf)
            self._raise_if_over()
        found = math.isfinite(self._metering.fields["best_loss"])
        return self._metering.best.astype(np.float64) if found else self.initial(1)[0]

    def _loss_on(self, w: ArrayLike, rows: NDArray[np.int64], cutoff: float) -> float:
        if self.full_batch:
            self._misused("this problem has a loss only on all rows, as objective.full_batch says")
        value = self._charged(w, len(rows), lambda: self._problem.loss_on(self._w, rows))
        return value if value <= cutoff else math.inf

    def _charged(
        self, w: ArrayLike, cost: float, compute: Callable[[], _Result], is_iterate: bool = False
    ) -> _Result:
        """Pay `cost` rows for work on `w` that is done from Python."""
        metering = self._metering
        with self._lock:
            self._take(w)
            if meter.admit(self.meter, self._w, float(cost), is_iterate):
                if is_iterate and not metering.fields["recommended"]:
                    metering.note_iterate(self._w)
                try:
                    return compute()
                except Exception as error:
                    metering.halt(error)  # it is the model's or the loss's, so the run fails
                finally:
                    metering.fields["busy"] = 0
        return self._refuse()

    def _take(self, w: Any) -> None:
        if type(w) is not np.ndarray or w.shape != self._w.shape:
            self._require_shape(w)
        self._w[...] = w
        self._metering.python_calls += 1

    def _require_shape(self, w: Any) -> None:
        if np.shape(w) != self._w.shape:
            self._misused(f"the weights must have shape ({self.dim},), not {np.shape(w)}")

    def _rows(self, rows: ArrayLike) -> NDArray[np.int64]:
        chosen = np.asarray(rows)
        if chosen.ndim != 1 or not chosen.size or chosen.dtype.kind not in "iu":
            self._misused("rows must be a non-empty list of row numbers")
        return chosen.astype(np.int64, copy=not chosen.flags.carray)

    def _rows_in_range(self, rows: ArrayLike) -> NDArray[np.int64]:
        chosen = self._rows(rows)
        if chosen.min() < 0 or chosen.max() >= self.n_rows:
            self._misused(f"rows must lie between 0 and {self.n_rows - 1}")
        return chosen

    def _misused(self, problem: str) -> NoReturn:
        self._raise_if_over()
        error = ValueError(f"The optimizer misused the objective: {problem}.")
        self._metering.halt(error)  # so that swallowing the error cannot hide it
        raise error

    def _raise_if_over(self) -> None:
        if self._metering.fields["state"] != meter.RUNNING:
            self._refuse()

    def _refuse(self) -> NoReturn:
        self._metering.refusals += 1
        if self._metering.refusals > _TOLERATED_REFUSALS:
            threading.Event().wait()  # it swallows even BudgetSpent: leave its thread asleep
        raise BudgetSpent

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("An objective cannot be copied or pickled: the copy would go unmetered.")
