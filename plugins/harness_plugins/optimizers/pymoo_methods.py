"""pymoo's single-objective algorithms. pymoo_adapter.py drives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import harness
from harness import Range, setting
from harness_plugins.optimizers.sepcma import default_population

_SOO = "pymoo.algorithms.soo.nonconvex"
_BYTES_PER_WEIGHT = 96  # pymoo holds about a dozen float64 copies of a population
_FULL_COVARIANCE = 100  # the most weights for which CMA-ES learns one by default


def _members(default: int, minimum: int = 2) -> int:
    space = Range(max(minimum, 5), 100, log=True)
    return setting(default, "The number of members", minimum=minimum, tune=space)


@dataclass(frozen=True)
class PymooMethod:
    options: dict[str, Any] = setting({}, "Further arguments for the pymoo class")

    algorithm: ClassVar[str]
    bounded = True

    def arguments(self, dim: int) -> dict[str, Any]:
        """For the class; by default, the subclass's own fields."""
        own = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in own.items() if name not in ("options", "class_path")}

    def check(self, dim: int) -> None:
        from harness_plugins.optimizers.pymoo_adapter import largest_population

        algorithm = self._build(dim)
        name = type(algorithm).__name__
        if name == "NelderMead":
            hint = "Use a smaller network, or another optimizer."
            harness.require_memory(40 * dim**2, f"A simplex of {dim:,} weights", hint)
        if name == "CMAES" and not algorithm.options.get("CMA_diagonal"):
            hint = "Use optimizer=sepcma, or optimizer=cmaes with optimizer.diagonal=true."
            harness.require_memory(48 * dim**2, f"A full covariance of {dim:,} weights", hint)
        key = "pop_size" if hasattr(self, "pop_size") else "options.pop_size"
        harness.require_population(largest_population(algorithm), dim, key, _BYTES_PER_WEIGHT)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers.pymoo_adapter import drive

        drive(self._build(objective.dim), objective, rng)

    def _build(self, dim: int) -> Any:
        from harness_plugins.optimizers.pymoo_adapter import build

        path = getattr(self, "class_path", None) or f"{_SOO}.{self.algorithm}"
        return build(path, self.arguments(dim), self.options)


@dataclass(frozen=True)
class GA(PymooMethod):
    """pymoo's genetic algorithm, with SBX and polynomial mutation."""

    pop_size: int = _members(20)
    eta: float = setting(
        20.0, "The distribution index of the mutation", above=0, tune=Range(5, 200, log=True)
    )
    algorithm = "ga.GA"

    def arguments(self, dim: int) -> dict[str, Any]:
        from pymoo.operators.mutation.pm import PM

        # Real-valued children are hardly ever equal, and looking for them is slow.
        return {
            "pop_size": self.pop_size,
            "mutation": PM(eta=self.eta),
            "eliminate_duplicates": False,
        }


@dataclass(frozen=True)
class DE(PymooMethod):
    """pymoo's differential evolution."""

    pop_size: int = _members(20, minimum=6)
    variant: str = setting("DE/best/1/bin", "The variant, as DE/selection/differences/crossover")
    F: float = setting(0.5, "The weight of a difference", above=0, tune=Range(0.2, 0.9))
    CR: float = setting(
        0.3, "The crossover rate", minimum=0, maximum=1, tune=Range(0.02, 0.9, log=True)
    )
    algorithm = "de.DE"


@dataclass(frozen=True)
class PSO(PymooMethod):
    """pymoo's adaptive particle swarm."""

    pop_size: int = _members(25, minimum=3)
    max_velocity_rate: float = setting(
        0.02, "The longest step, as a share of the range", above=0, tune=Range(0.003, 0.3, log=True)
    )
    algorithm = "pso.PSO"


@dataclass(frozen=True)
class CMAES(PymooMethod):
    """CMA-ES (Hansen), through pymoo."""

    pop_size: int | None = setting(
        None, "The number of candidates in a generation; by default 4 + 3 ln(weights)", minimum=3
    )
    sigma: float = setting(
        0.02, "The first step, as a share of the range", above=0, tune=Range(0.003, 0.3, log=True)
    )
    diagonal: bool | None = setting(
        None, f"Whether to adapt only variances; by default above {_FULL_COVARIANCE} weights"
    )
    algorithm = "cmaes.CMAES"

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {
            "pop_size": self.pop_size or default_population(dim),
            "diagonal": self._diagonal(dim),
        }

    def arguments(self, dim: int) -> dict[str, Any]:
        return {"pop_size": self.pop_size, "sigma": self.sigma, "CMA_diagonal": self._diagonal(dim)}

    def _diagonal(self, dim: int) -> bool:
        return dim > _FULL_COVARIANCE if self.diagonal is None else self.diagonal


@dataclass(frozen=True)
class ES(PymooMethod):
    """pymoo's evolution strategy, with seven children for each member."""

    pop_size: int = _members(10)
    phi: float = setting(1.0, "How fast step sizes adapt", above=0, tune=Range(0.3, 4, log=True))
    algorithm = "es.ES"


@dataclass(frozen=True)
class G3PCX(PymooMethod):
    """pymoo's generalized generation gap with parent-centric crossover."""

    pop_size: int = _members(100, minimum=4)
    algorithm = "g3pcx.G3PCX"


@dataclass(frozen=True)
class NelderMead(PymooMethod):
    """pymoo's Nelder-Mead simplex, which holds dim + 1 points."""

    init_simplex_scale: float = setting(
        0.05, "The first edges, as a share of the range", above=0, tune=Range(0.01, 0.5, log=True)
    )
    algorithm = "nelder.NelderMead"


@dataclass(frozen=True)
class PatternSearch(PymooMethod):
    """pymoo's Hooke and Jeeves pattern search."""

    init_delta: float = setting(
        0.05, "The first step, as a share of the range", above=0, tune=Range(0.005, 0.5, log=True)
    )
    algorithm = "pattern.PatternSearch"


@dataclass(frozen=True)
class AnyPymoo(PymooMethod):
    """Any single-objective pymoo algorithm, by its class path, with its own defaults."""

    class_path: str = setting(f"{_SOO}.ga.GA", "The class, as package.module.Class")


def presets() -> dict[str, Any]:
    return {
        "ga": GA(),
        "de": DE(),
        "pso": PSO(),
        "cmaes": CMAES(),
        "es": ES(),
        "g3pcx": G3PCX(),
        "nelder_mead": NelderMead(),
        "pattern_search": PatternSearch(),
        "pymoo": AnyPymoo(),
    }
