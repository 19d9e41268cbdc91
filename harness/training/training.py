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
from harness.plugin.contracts import BudgetSpent, Optimizer
from harness.records import Stop
from harness.settings import Budget
from harness.training.clock import Clock
from harness.training.metering import Metering
from harness.training.objective import OPTIMIZER_STREAM, Objective
from harness.training.problem import Problem
from harness.training.threads import one_thread

CHECKPOINTS = 50
STALL_SECONDS = 120.0  # an optimizer that asks for nothing this long has failed
_GRACE_SECONDS = 1.0  # and one that outlives its budget this long is left behind
_POLL_SECONDS = 0.1

Weights = NDArray[np.float32]


@dataclass
class TrainingResult:
    """The selected weights, and the fields of the run's record that training decides."""

    weights: Weights
    selected: int = 0
    curve: dict[str, list[float]] = field(default_factory=dict)
    evaluations: float = 0.0
    train_seconds: float = 0.0
    stop: Stop = "budget"
    engine: str = "interpreted"


class Training:
    """One run on the problem `train`. Checkpoints are selected on `validation`, if there is one."""

    def __init__(
        self, train: Problem, validation: Problem | None, budget: Budget, seed: int
    ) -> None:
        self._train, self._validation, self._budget, self._seed = train, validation, budget, seed
        self._clock = Clock()
        self._metering = Metering(train, budget, self._pause, self._clock)
        self._objective = Objective(self._metering, seed)
        self._result = TrainingResult(self._metering.iterate.copy())
        self._due = [0, *np.unique(np.geomspace(1, budget.evaluations, CHECKPOINTS).round())[:-1]]
        self._thread_limits, self._modules_seen = ExitStack(), 0
        self.left_behind = False  # whether the optimizer outlived its run
        self._lowest = math.inf
        self._scored_iterate = (0, math.inf)
        self._validated: tuple[bytes, float] = (b"", math.inf)

    @property
    def refusals(self) -> int:
        return self._metering.refusals

    def run(
        self, optimizer: Optimizer, progress: Callable[[float], None] | None = None
    ) -> TrainingResult:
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
                # The next call then pauses, which notes a gradient loop's iterate, and halts.
                self._result.stop, fields["next_pause"] = "seconds", 0
                if idle > _GRACE_SECONDS:
                    self._metering.halt()
                    active = monotonic()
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
        if self._result.stop == "seconds":
            self._metering.halt()
            return 0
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
            if self._validated[0] != weights.tobytes():
                self._validated = (weights.tobytes(), self._validation.value(weights))
            point["validation_loss"] = self._validated[1]
        result = self._result
        for name, value in point.items():
            result.curve.setdefault(name, []).append(value)
        # Until a validation loss is finite, the latest checkpoint stands. KGE has none on a
        # validation block that is dry throughout.
        score = point.get("validation_loss", math.inf)
        if score < self._lowest or self._lowest == math.inf:
            result.weights, result.selected = weights.copy(), len(result.curve["seconds"]) - 1
            self._lowest = score

    def _current_solution(self) -> tuple[Weights, float]:
        metering = self._metering
        iterates, best_loss = metering.fields["iterates"], float(metering.fields["best_loss"])
        if self._scored_iterate[0] != iterates:
            self._scored_iterate = (iterates, self._train.value(metering.iterate))
        if best_loss < self._scored_iterate[1]:
            return metering.best, best_loss
        return metering.iterate, self._scored_iterate[1]

    def _finish(self) -> TrainingResult:
        metering, result = self._metering, self._result
        self._clock.stop()
        state = metering.fields["state"]
        metering.halt()
        if isinstance(metering.error, Exception):
            raise metering.error
        if metering.error:  # such as SystemExit, which must not end the sweep
            raise RuntimeError(f"The optimizer raised {metering.error!r}.") from metering.error
        if state == meter.MISUSED:
            raise ValueError("The optimizer passed an array of the wrong size, or no such row.")
        if state == meter.SPENT:
            result.stop = "budget"
        elif state == meter.RUNNING and self._budget.evaluations - metering.evaluations >= 1:
            result.stop = "returned"
        if not metering.fields["iterates"]:  # it never submitted a point
            metering.note_iterate(self._objective.initial(1)[0])
        self._checkpoint()
        result.evaluations, result.train_seconds = metering.evaluations, self._clock.seconds
        if self._train.compiled and 100 * metering.python_calls < metering.fields["calls"]:
            result.engine = "compiled"
        return result


def _interrupt(thread: threading.Thread) -> None:
    """Raise BudgetSpent in a thread that spins without calling the objective."""
    identity = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(BudgetSpent))
