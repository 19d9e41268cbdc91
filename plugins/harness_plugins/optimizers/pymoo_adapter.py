"""Run a pymoo algorithm step by step against the objective.

pymoo's own `minimize` would overshoot the budget, and search a copy of the problem.
"""

import warnings
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex import nelder
from pymoo.core.algorithm import Algorithm
from pymoo.core.initialization import Initialization
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.sampling import Sampling
from pymoo.core.termination import NoTermination
from pymoo.core.variable import get

import harness
from harness_plugins.optimizers.class_path import check_options, import_class
from harness_plugins.optimizers.foreign import WORST_LOSS, seeding_stray_draws
from harness_plugins.optimizers.pymoo_shortcuts import shortcuts


class _Training(Problem):
    def __init__(self, objective: harness.Objective) -> None:
        low, high = objective.bounds
        super().__init__(n_var=objective.dim, n_obj=1, xl=low, xu=high)
        self._objective = objective

    def _evaluate(self, x: Any, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        out["F"] = np.minimum(self._objective.losses(x), WORST_LOSS)


class _SharedStart(Sampling):
    def __init__(self, objective: harness.Objective) -> None:
        super().__init__()
        self._objective = objective

    def _do(self, problem: Problem, n_samples: int, *args: Any, **kwargs: Any) -> Any:
        return self._objective.initial(n_samples)


class NelderMead(nelder.NelderMead):
    """pymoo 0.6's own class ignores `init_simplex_scale`."""

    def _initialize_simplex(self) -> Population:
        corners = nelder.initialize_simplex(self.problem, self.x0.X, self.init_simplex_scale)
        return Population.merge(self.x0, Population.new(X=corners))


def largest_population(algorithm: Algorithm) -> int:
    """pymoo holds some sizes as plain numbers, and others as variables that it can tune."""
    return max(get(getattr(algorithm, name, None)) or 1 for name in ("pop_size", "n_offsprings"))


def build(path: str, arguments: dict[str, Any], options: dict[str, Any]) -> Algorithm:
    """The class at `path`, with our `arguments` and the user's `options`, which are checked."""
    kind = import_class(path, Algorithm)
    if kind is nelder.NelderMead:
        kind = NelderMead
    passed_on: Any = ()  # names that a class hands to another, and so does not list
    if kind.__name__ == "CMAES":
        import cma

        passed_on = cma.CMAOptions().keys()
    elif kind.__name__ == "DE":
        passed_on = ("F", "CR", "jitter", "prob_mut")
    check_options(kind, options, passed_on)
    try:
        return kind(**{**arguments, **options})
    except Exception as error:  # pymoo raises the base class
        raise harness.InputError(f"{path} refuses its settings: {error}") from error


def drive(algorithm: Algorithm, objective: harness.Objective, rng: np.random.Generator) -> None:
    if isinstance(getattr(algorithm, "initialization", None), Initialization):
        algorithm.initialization.sampling = _SharedStart(objective)
    else:
        objective.loss(objective.initial(1)[0])
    with seeding_stray_draws(rng), shortcuts(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"cma\.")  # remarks on its own internals
        seed = int(rng.integers(1, 2**31))
        algorithm.setup(_Training(objective), termination=NoTermination(), seed=seed)
        if type(algorithm).__name__ == "CMAES":  # faster than NumPy's global generator
            algorithm.options.update(seed=np.nan, randn=lambda *shape: rng.standard_normal(shape))
        while algorithm.has_next():
            algorithm.next()
