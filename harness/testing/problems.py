"""Small problems with known answers, behind the same meter as a real network."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.plugin.contracts import Optimizer
from harness.settings import Budget
from harness.training.callbacks import Floats, PythonEvaluator
from harness.training.training import Outcome, Training


class CheckFailed(AssertionError):
    """A plugin breaks its contract."""


def expect(condition: Any, problem: str) -> None:
    if not condition:
        raise CheckFailed(problem)


class Bowl(PythonEvaluator):
    """The loss steepness * mean((w - centre)²) + floor, on a box of ±1, with a trace of its calls.

    It is a least-squares problem with one row per weight, so it has a Jacobian too.
    """

    batch = 64

    def __init__(self, centre: Any, steepness: float = 1.0, floor: float = 0.0) -> None:
        self.dim = len(centre)
        super().__init__(self.dim)
        self.bound = np.ones(self.dim, np.float32)
        self.shapes: list[tuple[int, ...]] = [(self.dim,)]
        self.trace: list[Floats] = []
        self._centre, self._slope, self._offset = np.asarray(centre), steepness**0.5, floor**0.5

    def draw(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, self.dim).astype(np.float32)

    def predict(self, w: Floats, first: int = 0, last: int | None = None) -> Any:
        return (self._slope * (w - self._centre) + self._offset)[..., first:last]

    def losses(self, points: Floats) -> Any:
        self.trace.extend(points.copy())
        return np.mean(self.predict(points) ** 2, axis=1)

    def gradient(self, w: Floats, rows: Any, scale: float, offset: float) -> tuple[float, Any]:
        self.trace.append(w.copy())
        errors = self.predict(w)[rows]
        slopes = np.bincount(rows, (scale * errors + offset) * self._slope, self.dim)
        return float(errors @ errors), slopes


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    trace: Floats  # every point that was evaluated, in order
    refusals: int  # calls after the run had ended
    left_behind: bool

    @property
    def reduction(self) -> float:
        """The last loss, as a share of the first."""
        losses = self.outcome.curve["train_loss"]
        return losses[-1] / losses[0]


def attempt(optimizer: Optimizer, bowl: Bowl, evaluations: int, seed: int = 0) -> Trial:
    training = Training(bowl, (bowl, np.zeros(bowl.dim)), None, Budget(evaluations), seed)
    try:
        outcome = training.run(optimizer)
    except Exception as error:
        raise CheckFailed(f"it raised {type(error).__name__}: {error}") from error
    return Trial(outcome, np.array(bowl.trace), training.refusals, training.left_behind)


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
