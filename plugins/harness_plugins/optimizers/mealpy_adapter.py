"""Run a mealpy optimizer against the objective. The meter ends it, since mealpy would overshoot."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from mealpy import FloatVar, Optimizer, Problem
from mealpy.utils.target import Target

import harness
from harness_plugins.optimizers.class_path import check_options, import_class
from harness_plugins.optimizers.foreign import WORST_LOSS, seeding_stray_draws

_MOST_EPOCHS = 100_000  # that mealpy accepts
_REHEARSED_EPOCHS = 5


class _Training(Problem):
    """A box and a loss. The first solutions that it generates are the given `starts`."""

    n_objs = 1  # else mealpy spends an evaluation to find out

    def __init__(self, losses: Callable[[Any], Any], bounds: tuple[Any, Any], starts: Any) -> None:
        super().__init__(FloatVar(*bounds), minmax="min", log_to=None)
        self._losses, self._starts, self.evaluations = losses, list(starts[::-1]), 0

    def generate_solution(self, encoded: bool = True) -> Any:
        solution = self._starts.pop() if self._starts else self.bounds[0].generate()
        return solution if encoded else [solution]

    def correct_solution(self, x: Any) -> Any:
        return np.clip(x, self.lb, self.ub)

    def obj_func(self, x: Any) -> float:
        return float(self.losses([x])[0])

    def losses(self, points: Any) -> Any:
        self.evaluations += len(points)
        inside = np.clip(np.reshape(points, (-1, self.n_dims)), self.lb, self.ub)
        return np.minimum(self._losses(inside), WORST_LOSS)


def build(path: str, arguments: dict[str, Any], epochs: int = _MOST_EPOCHS) -> Optimizer:
    """The class at `path`, set to run for `epochs` unless `arguments` gives its own.

    Some classes want more epochs than a small budget has. They get as few more as they accept.
    """
    kind = import_class(path, Optimizer)
    check_options(kind, arguments.keys() - {"pop_size"})
    while True:
        try:
            return kind(**{"epoch": min(epochs, _MOST_EPOCHS), **arguments})
        except (TypeError, ValueError) as error:
            if epochs >= _MOST_EPOCHS:
                raise harness.InputError(f"{path} refuses its settings: {error}") from error
            epochs *= 2


def drive(
    objective: harness.Objective,
    rng: np.random.Generator,
    path: str,
    arguments: dict[str, Any],
    mode: str,
) -> None:
    """Spend the budget on the class at `path`, built with `arguments`, in mealpy's `mode`."""
    with seeding_stray_draws(rng):
        epochs = _epochs_in_budget(build(path, arguments), objective, mode)
        optimizer = build(path, arguments, epochs)
        starts = objective.initial(optimizer.pop_size or 1)
        problem = _Training(_starting_with(starts[0], objective), objective.bounds, starts)
        _solve(optimizer, problem, mode, seed=int(rng.integers(2**31)))


def _starting_with(start: Any, objective: harness.Objective) -> Callable[[Any], Any]:
    """`objective.losses`, for the few classes too that draw their own first population."""

    def losses(points: Any) -> Any:
        if not objective.progress and not np.array_equal(points[0], start):
            objective.loss(start)
        return objective.losses(points)

    return losses


def _epochs_in_budget(optimizer: Optimizer, objective: harness.Objective, mode: str) -> int:
    """Schedules run over the epochs, and an epoch takes from one to many evaluations per member.

    So a few epochs are rehearsed on a sum of squares, which tells nothing about the problem.
    """
    low, high = objective.bounds
    problem = _Training(lambda points: np.sum((points - low) ** 2, axis=1), (low, high), [])
    counts = []
    evolve = optimizer.evolve

    def counting_evolve(epoch: int) -> None:
        counts.append(problem.evaluations)
        evolve(epoch)

    optimizer.evolve = counting_evolve
    _solve(optimizer, problem, mode, seed=0, termination={"max_epoch": _REHEARSED_EPOCHS})
    per_epoch = max(1, (problem.evaluations - counts[0]) / len(counts))
    return max(2, math.ceil((objective.evaluations - counts[0]) / per_epoch))


def _solve(optimizer: Optimizer, problem: _Training, mode: str, **options: Any) -> None:
    def score_together(agents: list[Any]) -> list[Any]:
        if agents:
            losses = problem.losses([agent.solution for agent in agents])
            for agent, loss in zip(agents, losses, strict=True):
                agent.target = Target(loss)
        optimizer.nfe_counter += len(agents)
        return agents

    def forget_old_agents(*_: Any) -> None:
        history = optimizer.history
        for name in ("global_best", "current_best", "global_worst", "current_worst"):
            del getattr(history, f"list_{name}")[:-2]

    if mode == "swarm":
        optimizer.update_target_for_population = score_together
    # mealpy's own history would hold four solutions for each epoch, for charts that nobody draws.
    optimizer.track_optimize_step = forget_old_agents
    optimizer.track_optimize_process = lambda: None
    optimizer.solve(problem, mode=mode, **options)
