"""Small problems with known answers, behind the same meter as a real network."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.task import Block
from harness.plugin.contracts import Optimizer
from harness.plugin.losses import SquaredError
from harness.settings import Budget
from harness.training.problem import Floats, Problem, Rows
from harness.training.target import Target
from harness.training.training import Training, TrainingResult


class CheckFailed(AssertionError):
    """A plugin breaks its contract."""


def expect(condition: Any, problem: str) -> None:
    if not condition:
        raise CheckFailed(problem)


class Bowl:
    """The loss steepness * mean((w - centre)²) + floor, on a box of ±1.

    It is a least-squares problem with one row per weight, so it has a Jacobian too. It is its own
    `Space` and `Evaluator`.
    """

    batch, compiled, confined = 64, False, False

    def __init__(self, centre: Any, steepness: float = 1.0, floor: float = 0.0) -> None:
        self.dim = len(centre)
        self.low, self.high = np.full(self.dim, -1, np.float32), np.ones(self.dim, np.float32)
        self.shapes: list[tuple[int, ...]] = [(self.dim,)]
        self.design = steepness**0.5 * np.eye(self.dim)  # each row's d output / d w
        self.y = np.zeros(self.dim)
        self.centre, self._offset = np.asarray(centre), floor**0.5

    def draw(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(self.low, self.high).astype(np.float32)

    def outputs(self, points: Floats) -> Any:
        return (points - self.centre) @ self.design.T + self._offset

    def outputs_at(self, w: Floats, rows: Rows) -> Any:
        return self.outputs(w)[rows]

    def pull_back(self, w: Floats, rows: Rows, cotangent: Callable[[Any], Any]) -> Any:
        return cotangent(self.outputs_at(w, rows)) @ self.design[rows]

    def jacobian(self, w: Floats, rows: Rows) -> tuple[Any, Floats]:
        return self.outputs_at(w, rows), self.design[rows].astype(np.float32)


class TracedProblem(Problem):
    """A bowl's problem, which keeps every point that an optimizer pays for."""

    def __init__(self, bowl: Bowl) -> None:
        block = Block(np.empty((len(bowl.y), 0, 0), np.float32), bowl.y, bowl.y)
        super().__init__(bowl, bowl, Target(SquaredError(), block))
        self.trace: list[Floats] = []
        self.batches: list[Rows] = []  # the rows of each gradient, and of each loss on some rows

    def losses(self, points: Floats, cutoff: float = np.inf) -> Any:
        self.trace.extend(points.copy())
        squares = np.mean((self.evaluator.outputs(points) - self.target.observed) ** 2, axis=1)
        return np.where(np.isfinite(squares), squares, np.inf)

    def loss_on(self, w: Floats, rows: Rows) -> float:
        self.trace.append(w.copy())
        self.batches.append(rows.copy())
        return super().loss_on(w, rows)

    def residuals(self, w: Floats) -> Any:
        self.trace.append(w.copy())
        return super().residuals(w)

    def gradient(self, w: Floats, rows: Rows) -> Any:
        self.trace.append(w.copy())
        self.batches.append(rows.copy())
        return super().gradient(w, rows)

    def jacobian(self, w: Floats, rows: Rows) -> Any:
        self.trace.append(w.copy())
        return super().jacobian(w, rows)


@dataclass(frozen=True)
class Attempt:
    """How an optimizer fared on a bowl."""

    outcome: TrainingResult
    trace: Floats  # every point that was evaluated, in order
    refusals: int  # calls after the run had ended
    left_behind: bool
    batches: list[Rows]  # as in TracedProblem

    @property
    def reduction(self) -> float:
        """The last loss, as a share of the first."""
        losses = self.outcome.curve["train_loss"]
        return losses[-1] / losses[0]


def attempt(optimizer: Optimizer, bowl: Bowl, evaluations: int, seed: int = 0) -> Attempt:
    """Run an optimizer on a bowl. Whatever it raises becomes a failed check."""
    problem = TracedProblem(bowl)
    training = Training(problem, None, Budget(evaluations), seed)
    try:
        result = training.run(optimizer)
    except Exception as error:
        raise CheckFailed(f"it raised {type(error).__name__}: {error}") from error
    ending = training.refusals, training.left_behind, problem.batches
    return Attempt(result, np.array(problem.trace), *ending)


@contextmanager
def leaving_global_generators_alone() -> Iterator[None]:
    before = _global_generators()
    yield
    for name, state in _global_generators().items():
        expect(before.get(name, state) == state, f"it used the global generator of {name}")


def _global_generators() -> dict[str, Any]:
    states: dict[str, Any] = {"random": random.getstate(), "numpy": repr(np.random.get_state())}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().tolist()
    return states
