"""The core's side of the meter, and the calls that compiled code makes back into Python."""

import ctypes
import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.compiled import meter
from harness.compiled.memory import Struct, aligned
from harness.settings import Budget
from harness.training.clock import Clock
from harness.training.problem import Problem

_INT, _REAL, _SINGLE = ctypes.c_int64, ctypes.c_double, ctypes.c_float
_PLAIN = ctypes.CFUNCTYPE(_INT)
_LOSSES = ctypes.CFUNCTYPE(_INT, _INT, _INT, _INT, _INT, _REAL, _INT)
_GRADIENT = ctypes.CFUNCTYPE(_REAL, _INT, _INT, _INT, _INT, _INT, _INT)


class Metering(Struct):
    """The meter of one run. `pause` is called between evaluations; see `next_pause`."""

    def __init__(
        self, problem: Problem, budget: Budget, pause: Callable[[], int], clock: Clock
    ) -> None:
        self.problem, self.n_rows, self._clock = problem, problem.n_rows, clock
        self._dim = dim = problem.space.dim
        self.all_rows, self.best, self.iterate = np.arange(self.n_rows), aligned(dim), aligned(dim)
        self.python_calls = self.refusals = 0
        self.error: BaseException | None = None
        self._callbacks: list[Any] = []
        if problem.compiled:
            functions = problem.compiled_losses()
        else:
            functions = {"losses": self._callback(self._losses, _LOSSES)}
        super().__init__(
            meter.METER,
            **functions,
            batch=problem.evaluator.batch,
            full_batch=problem.full_batch,
            pause=self._callback(pause, _PLAIN),
            link=self._callback(self._link_gradient, _PLAIN),
            dim=dim,
            n_rows=self.n_rows,
            all_rows=self.all_rows,
            best=self.best,
            iterate=self.iterate,
            limit=budget.evaluations * self.n_rows,
            gradient_cost=problem.gradient_price(budget.gradient_cost),
            best_loss=math.inf,
        )

    @property
    def evaluations(self) -> float:
        return float(self.fields["spent"]) / self.n_rows

    def halt(self, error: BaseException | None = None) -> None:
        """End the run. With an error it fails, whatever the optimizer does next."""
        self.error = self.error or error
        self.fields["state"] = meter.HALTED

    def note_iterate(self, w: NDArray[Any]) -> None:
        self.iterate[...] = w
        self.fields["iterates"] += 1

    def note_loss(self, w: NDArray[Any], value: float) -> None:
        if value < self.fields["best_loss"]:
            self.best[...], self.fields["best_loss"] = w, value

    def run_share(self, run: Callable[[], object], share: float) -> None:
        """Call `run` with the limit lowered to a share of what is left."""
        fields = self.fields
        origin, limit, spent = (float(fields[name]) for name in ("origin", "limit", "spent"))
        allowed = math.floor(min(share, 1) * (limit - spent))
        if allowed <= 0 or fields["state"] != meter.RUNNING:
            return
        fields["origin"], fields["limit"], fields["recommended"] = spent, spent + allowed, 0
        self._clock.stop()  # until the next call, so that this optimizer's imports are free too
        fields["next_pause"] = 0
        try:
            run()
        except BaseException:
            if fields["state"] == meter.RUNNING:  # else it is BudgetSpent, or a wrapping of it
                raise
        finally:
            fields["origin"], fields["limit"], fields["recommended"] = origin, limit, 0
        if fields["state"] == meter.SPENT and share < 1:
            fields["state"] = meter.RUNNING

    def _callback(self, method: Callable[..., float], prototype: Any) -> int:
        """The address of a method. An exception cannot pass through compiled code: it halts."""
        # A cycle of references would keep a finished run's rows in memory.
        target: Any = weakref.WeakMethod(method)
        halt: Any = weakref.WeakMethod(self.halt)

        def guarded(*arguments: Any) -> float:
            try:
                return target()(*arguments)
            except BaseException as error:
                halt()(error)
                return 0

        self._callbacks.append(prototype(guarded))
        return ctypes.c_void_p.from_buffer(self._callbacks[-1]).value or 0

    def _link_gradient(self) -> int:
        self.problem.require_slope()
        with self._clock.paused():
            compiled = self.problem.compiled_gradient()
        self.fields["gradient"] = compiled or self._callback(self._gradient, _GRADIENT)
        return 0

    def _losses(self, _: int, __: int, points: int, count: int, cutoff: float, out: int) -> int:
        results = _view(out, _REAL, count)
        results[:] = np.inf  # in case the model or the loss raises
        batch = _view(points, _SINGLE, count * self._dim).reshape(count, -1)
        results[:] = self.problem.losses(batch, cutoff)
        return 0

    def _gradient(self, _: int, __: int, w: int, rows: int, count: int, out: int) -> float:
        point, chosen = _view(w, _SINGLE, self._dim), _view(rows, _INT, count)
        value, _view(out, _SINGLE, self._dim)[:] = self.problem.gradient(point, chosen)
        return value


def _view(address: int, kind: Any, count: int) -> NDArray[Any]:
    return np.frombuffer((kind * count).from_address(address), kind)
