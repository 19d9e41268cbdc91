"""What an optimizer sees: the training loss, behind a meter."""

import math
import threading
from collections.abc import Callable
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.compiled import meter
from harness.compiled.memory import Struct, aligned
from harness.plugin.contracts import BudgetSpent, Evaluator, Optimizer
from harness.settings import Budget
from harness.training.callbacks import Callback
from harness.training.clock import Clock

Vector = NDArray[np.float64]
_ALL_ROWS = np.empty(0, np.int64)
_TOLERATED_REFUSALS = 10_000
_START_STREAM, OPTIMIZER_STREAM = 0, 1


class Space(Protocol):
    """Where the weights lie and start: a network's `Layout`, or a test function's."""

    dim: int
    bound: NDArray[np.float32]

    @property
    def shapes(self) -> list[tuple[int, ...]]: ...

    def draw(self, rng: np.random.Generator) -> NDArray[np.float32]: ...


class Objective:
    """The mean squared error on the scaled training rows, as a function of one weight vector.

    Every call is charged to the budget. A call that does not fit raises `BudgetSpent`, as does
    every later one. Arguments are copied, and results are the caller's to keep. Arithmetic is in
    float32, and a NaN loss comes back as infinity.

    Attributes:
        dim: The number of weights.
        n_rows: The number of training rows.
        shapes: The tensors that make up the vector, in order; matrices are inputs x outputs.
        compiled: Whether the loss runs on compiled kernels.
        meter: The handle for the functions of `harness.compiled`, in a compiled loop.
    """

    def __init__(self, metering: "Metering", space: Space, seed: int) -> None:
        self.dim, self.n_rows, self.shapes = space.dim, metering.n_rows, space.shapes
        self.compiled, self.meter = metering.evaluator.compiled, metering.address
        self._metering, self._space, self._seed = metering, space, seed
        self._bound = space.bound.astype(np.float64)
        self._centre: Vector | None = None
        self._spread = 0.0
        self._w, self._gradient = aligned(self.dim), aligned(self.dim)
        self._lock = threading.Lock()

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """The lowest and highest value of each weight, for methods that search a box."""
        return -self._bound, self._bound.copy()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        fields = self._metering.fields
        return float((fields["spent"] - fields["origin"]) / (fields["limit"] - fields["origin"]))

    @property
    def evaluations(self) -> float:
        """The whole budget, for methods whose schedule depends on it."""
        return float(self._metering.fields["limit"] - self._metering.fields["origin"]) / self.n_rows

    def initial(self, n: int) -> NDArray[np.float64]:
        """`n` starting points within the bounds, the same for every optimizer at one seed."""
        rng = np.random.default_rng([self._seed, _START_STREAM])
        points = np.empty((n, self.dim))
        for place in range(n):
            if self._centre is None:
                points[place] = self._space.draw(rng)
            else:
                offset = self._spread * self._bound * rng.uniform(-1, 1, self.dim) if place else 0
                points[place] = np.clip(self._centre + offset, *self.bounds).astype(np.float32)
        return points

    def loss(self, w: ArrayLike, cutoff: float = math.inf) -> float:
        """Costs one evaluation. A loss above `cutoff` comes back as infinity, and sooner."""
        with self._lock:
            self._take(w)
            value = meter.loss(self.meter, self._w, float(cutoff))
        if not 0 < value < math.inf or not self.compiled:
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

    def loss_and_grad(
        self, w: ArrayLike, rows: ArrayLike | None = None, out: NDArray[Any] | None = None
    ) -> tuple[float, Vector]:
        """Over the given rows, or all. Costs `gradient_cost * len(rows) / n_rows`.

        The gradient is written to `out`, if that is given.
        """
        chosen = _ALL_ROWS if rows is None else self._rows(rows)
        out = np.empty(self.dim) if out is None else out
        with self._lock:
            self._take(w)
            value = meter.gradient_at_iterate(self.meter, self._w, chosen, self._gradient)
            out[...] = self._gradient
        if not 0 < value < math.inf or not self.compiled:
            self._raise_if_over()
        return value, out

    def jacobian(self, w: ArrayLike, rows: ArrayLike | None = None) -> tuple[Vector, NDArray[Any]]:
        """Each row's error (forecast - target), and its float32 derivatives by the weights.

        Costs `(gradient_cost + dim / 2) * len(rows) / n_rows`: a backward pass for each row, and
        the `dim / 2` forward passes' worth of arithmetic that it takes to form J'J from them.
        """
        chosen = self._metering.all_rows if rows is None else self._rows(rows)
        slopes = np.empty((len(chosen), self.dim), np.float32)
        with self._lock:
            self._take(w)
            meter.jacobian(self.meter, self._w, chosen, slopes)
            self._raise_if_over()
            return self._metering.errors(self._w, chosen), slopes

    def delegate(
        self, optimizer: Optimizer, rng: np.random.Generator, share: float, spread: float = 0.0
    ) -> None:
        """Run another optimizer on a share of the remaining budget, from the current solution.

        Its `initial(n)` is that solution, then points within `spread` times the bounds of it.
        """
        stage = Objective(self._metering, self._space, self._seed)
        stage._centre, stage._spread, stage._bound = self._centre, self._spread, self._bound
        if self._metering.fields["calls"]:
            stage._centre, stage._spread = self._current_solution(), spread
            stage._bound = np.maximum(self._bound, np.abs(stage._centre))
        self._metering.run_share(lambda: optimizer.minimize(stage, rng), share)
        self._raise_if_over()

    def _current_solution(self) -> Vector:
        if self._metering.fields["iterates"] > 1:  # a gradient iterate, whose loss is unknown
            meter.loss(self.meter, self._metering.iterate.copy(), math.inf)
            self._raise_if_over()
        found = math.isfinite(self._metering.fields["best_loss"])
        return self._metering.best.astype(np.float64) if found else self.initial(1)[0]

    def _take(self, w: Any) -> None:
        if (w.shape if type(w) is np.ndarray else np.shape(w)) != self._w.shape:
            self._misused(f"the weights must have shape ({self.dim},), not {np.shape(w)}")
        self._w[...] = w
        self._metering.python_calls += 1

    def _rows(self, rows: ArrayLike) -> NDArray[np.int64]:
        chosen = np.asarray(rows)
        if chosen.ndim != 1 or not chosen.size or chosen.dtype.kind not in "iu":
            self._misused("rows must be a non-empty list of row numbers")
        return chosen.astype(np.int64, copy=not chosen.flags.carray)

    def _misused(self, problem: str) -> NoReturn:
        self._raise_if_over()
        error = ValueError(f"The optimizer misused the objective: {problem}.")
        self._metering.halt(error)  # so that swallowing the error cannot hide it
        raise error

    def _raise_if_over(self) -> None:
        if self._metering.fields["state"] != meter.RUNNING:
            self._metering.refusals += 1
            if self._metering.refusals > _TOLERATED_REFUSALS:
                threading.Event().wait()  # it swallows even BudgetSpent: leave its thread asleep
            raise BudgetSpent

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("An objective cannot be copied or pickled: the copy would go unmetered.")


class Metering(Struct):
    """The core's side of the meter. `pause` is called between evaluations; see `next_pause`."""

    def __init__(
        self,
        evaluator: Evaluator,
        y: Vector,
        dim: int,
        budget: Budget,
        pause: Callable[[], int],
        clock: Clock,
    ) -> None:
        self.evaluator, self.n_rows, self._y = evaluator, len(y), y
        self.all_rows, self.best, self.iterate = np.arange(len(y)), aligned(dim), aligned(dim)
        self.python_calls = self.refusals = 0
        self.error: BaseException | None = None
        self._pause, self._clock = Callback(pause), clock
        super().__init__(
            meter.METER,
            context=evaluator.context,
            losses=evaluator.losses_address(),
            gradient=evaluator.gradient_address(),
            batch=evaluator.batch,
            pause=self._pause.address,
            dim=dim,
            n_rows=self.n_rows,
            all_rows=self.all_rows,
            best=self.best,
            iterate=self.iterate,
            limit=budget.evaluations * self.n_rows,
            gradient_cost=budget.gradient_cost,
            best_loss=math.inf,
        )

    @property
    def evaluations(self) -> float:
        return float(self.fields["spent"]) / self.n_rows

    def halt(self, error: BaseException | None = None) -> None:
        self.error = self.error or error
        self.fields["state"] = meter.HALTED

    def errors(self, w: NDArray[np.float32], rows: NDArray[np.int64]) -> Vector:
        first = int(rows.min())
        return self.evaluator.predict(w, first, int(rows.max()) + 1)[rows - first] - self._y[rows]

    def run_share(self, run: Callable[[], object], share: float) -> None:
        fields = self.fields
        origin, limit, spent = (float(fields[name]) for name in ("origin", "limit", "spent"))
        allowed = math.floor(min(share, 1) * (limit - spent))
        if allowed <= 0 or fields["state"] != meter.RUNNING:
            return
        fields["origin"], fields["limit"] = spent, spent + allowed
        self._clock.stop()  # until the next call, so that this optimizer's imports are free too
        fields["next_pause"] = 0
        try:
            run()
        except BaseException:
            if fields["state"] == meter.RUNNING:  # else it is BudgetSpent, or a wrapping of it
                raise
        finally:
            fields["origin"], fields["limit"] = origin, limit
        if fields["state"] == meter.SPENT and share < 1:
            fields["state"] = meter.RUNNING
