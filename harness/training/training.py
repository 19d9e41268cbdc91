"""Run one optimizer against one objective: checkpoints, selection, and limits on time."""

import ctypes
import math
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from harness.compiled import meter
from harness.plugin.contracts import BudgetSpent, Evaluator, Optimizer
from harness.records import Stop
from harness.settings import Budget
from harness.training import callbacks
from harness.training.clock import Clock
from harness.training.objective import OPTIMIZER_STREAM, Metering, Objective, Space
from harness.training.threads import one_thread

CHECKPOINTS = 50
STALL_SECONDS = 120.0  # an optimizer that asks for nothing this long has failed
_GRACE_SECONDS = 1.0  # and one that outlives its budget this long is left behind
_POLL_SECONDS = 0.1

Weights = NDArray[np.float32]
Rows = tuple[Evaluator, NDArray[np.float64]]  # an evaluator, and its rows' targets


@dataclass
class Outcome:
    weights: Weights
    selected: int = 0
    curve: dict[str, list[float]] = field(default_factory=dict)
    evaluations: float = 0.0
    train_seconds: float = 0.0
    stop: Stop = "budget"
    engine: str = "interpreted"


class Training:
    def __init__(
        self, space: Space, train: Rows, validation: Rows | None, budget: Budget, seed: int
    ) -> None:
        self._train, self._validation, self._budget, self._seed = train, validation, budget, seed
        self._clock = Clock()
        self._metering = Metering(*train, space.dim, budget, self._pause, self._clock)
        self._objective = Objective(self._metering, space, seed)
        self._outcome = Outcome(self._metering.iterate.copy())
        self._due = [0, *np.unique(np.geomspace(1, budget.evaluations, CHECKPOINTS).round())[:-1]]
        self._thread_limits, self._modules_seen = ExitStack(), 0
        self.left_behind = False  # whether the optimizer outlived its run
        self._lowest = math.inf
        self._scored_iterate = (0, math.inf)

    @property
    def refusals(self) -> int:
        return self._metering.refusals

    def run(self, optimizer: Optimizer, progress: Callable[[float], None] | None = None) -> Outcome:
        """The optimizer gets a thread of its own, so that it can be stopped whatever it does."""
        thread = threading.Thread(target=self._minimize, args=(optimizer,), daemon=True)
        with self._clock.skipping_compilation():
            try:
                thread.start()
                self._supervise(thread, progress)
            except BaseException:
                self._metering.halt()
                thread.join(_GRACE_SECONDS)
                raise
        return self._finish()

    def _minimize(self, optimizer: Optimizer) -> None:
        callbacks.current.on_error = self._metering.halt
        rng = np.random.default_rng([self._seed, OPTIMIZER_STREAM])
        try:
            with self._thread_limits, np.errstate(all="ignore"):  # overflow shows as `diverged`
                optimizer.minimize(self._objective, rng)
        except BudgetSpent:
            pass
        except BaseException as error:
            # A library may wrap BudgetSpent in an error of its own: the run is over all the same.
            if self._metering.fields["state"] == meter.RUNNING:
                self._metering.halt(error)
        finally:
            self._clock.stop()

    def _supervise(
        self, thread: threading.Thread, progress: Callable[[float], None] | None
    ) -> None:
        fields, cap = self._metering.fields, self._budget.seconds or math.inf
        calls, active = -1, monotonic()
        while True:
            thread.join(min(_POLL_SECONDS, max(cap - self._clock.seconds, 0.001)))
            if not thread.is_alive():
                return
            if progress:
                spent = self._metering.evaluations / self._budget.evaluations
                progress(min(1.0, max(spent, self._clock.seconds / cap)))
            if fields["calls"] != calls or fields["busy"] or self._clock.compiling:
                calls, active = fields["calls"], monotonic()
            idle = monotonic() - active
            over = fields["state"] != meter.RUNNING
            if not over and self._clock.seconds >= cap:
                self._outcome.stop, active = "seconds", monotonic()
                self._metering.halt()
            elif not over and idle > STALL_SECONDS:
                problem = f"The optimizer asked for no evaluation in {STALL_SECONDS:g} s."
                self._metering.halt(TimeoutError(problem))
            elif over and idle > _GRACE_SECONDS:
                self._metering.halt()
                self.left_behind = True
                _interrupt(thread)
                return

    def _pause(self) -> int:
        """The clock first starts here, at the first evaluation, which leaves imports out."""
        self._clock.stop()
        fields = self._metering.fields
        fields["busy"] = 1
        if len(sys.modules) != self._modules_seen:  # the optimizer may have loaded a library
            self._modules_seen = len(sys.modules)
            self._thread_limits.enter_context(one_thread())
        if self._due and self._metering.evaluations >= self._due[0]:
            self._checkpoint()
            self._due = [due for due in self._due if due > self._metering.evaluations]
        fields["next_pause"] = self._due[0] * self._metering.n_rows if self._due else math.inf
        fields["busy"] = 0
        self._clock.start()
        return 0

    def _checkpoint(self) -> None:
        weights, loss = self._current_solution()
        point = {
            "evaluations": self._metering.evaluations,
            "seconds": self._clock.seconds,
            "train_loss": loss,
        }
        if self._validation:
            point["validation_loss"] = _mean_squared_error(self._validation, weights)
        outcome = self._outcome
        for name, value in point.items():
            outcome.curve.setdefault(name, []).append(value)
        taken, score = len(outcome.curve["seconds"]), point.get("validation_loss")
        if score is None or taken == 1 or score < self._lowest:
            outcome.weights, outcome.selected = weights.copy(), taken - 1
            self._lowest = math.inf if score is None else score

    def _current_solution(self) -> tuple[Weights, float]:
        metering = self._metering
        iterates, best_loss = metering.fields["iterates"], float(metering.fields["best_loss"])
        if self._scored_iterate[0] != iterates:
            self._scored_iterate = (iterates, _mean_squared_error(self._train, metering.iterate))
        if best_loss < self._scored_iterate[1]:
            return metering.best, best_loss
        return metering.iterate, self._scored_iterate[1]

    def _finish(self) -> Outcome:
        metering, outcome = self._metering, self._outcome
        self._clock.stop()
        state = metering.fields["state"]
        metering.halt()
        if isinstance(metering.error, Exception):
            raise metering.error
        if metering.error:  # such as SystemExit, which must not end the sweep
            raise RuntimeError(f"The optimizer raised {metering.error!r}.") from metering.error
        if state == meter.MISUSED:
            raise ValueError("The optimizer passed an array of the wrong size, or no such row.")
        if state == meter.RUNNING and self._budget.evaluations - metering.evaluations >= 1:
            outcome.stop = "returned"
        if not metering.fields["iterates"]:  # it never submitted a point
            metering.iterate[:], metering.fields["iterates"] = self._objective.initial(1)[0], 1
        self._checkpoint()
        outcome.evaluations, outcome.train_seconds = metering.evaluations, self._clock.seconds
        if metering.evaluator.compiled and 100 * metering.python_calls < metering.fields["calls"]:
            outcome.engine = "compiled"
        return outcome


def _mean_squared_error(rows: Rows, w: Weights) -> float:
    evaluator, y = rows
    with np.errstate(all="ignore"):
        value = float(np.mean((evaluator.predict(w) - y) ** 2))
    return value if math.isfinite(value) else math.inf


def _interrupt(thread: threading.Thread) -> None:
    """Raise BudgetSpent in a thread that spins without calling the objective."""
    identity = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(BudgetSpent))
