"""Any of mealpy's metaheuristics. mealpy_adapter.py drives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Range, setting

_BYTES_PER_WEIGHT = 48  # mealpy holds about six float64 copies of a population


@dataclass(frozen=True)
class AnyMealpy:
    """Any mealpy optimizer, by its class path. It needs `pip install --no-deps mealpy`."""

    class_path: str = setting(
        "mealpy.swarm_based.GWO.OriginalGWO", "The class, as package.module.Class"
    )
    pop_size: int | None = setting(
        None,
        "The number of members; by default the class's own",
        minimum=1,
        tune=Range(10, 100, log=True),
    )
    mode: Literal["single", "swarm"] = setting(
        "single", "Whether mealpy scores each member as it moves, or a whole generation at once"
    )
    options: dict[str, Any] = setting({}, "Further arguments for the mealpy class")

    bounded = True

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"pop_size": self._members()}

    def check(self, dim: int) -> None:
        harness.require_population(self._members(), dim, "pop_size", _BYTES_PER_WEIGHT)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        _adapter().drive(objective, rng, self.class_path, self._arguments(), self.mode)

    def _arguments(self) -> dict[str, Any]:
        return {"pop_size": self.pop_size, **self.options} if self.pop_size else self.options

    def _members(self) -> int:
        return _adapter().build(self.class_path, self._arguments()).pop_size or 1


def _adapter() -> Any:
    try:
        import mealpy  # noqa: F401
    except ImportError as error:
        raise harness.InputError(
            f"optimizer=mealpy cannot import mealpy: {error}. Run: pip install --no-deps mealpy. "
            "Without --no-deps, pip would replace NumPy with one that is too old."
        ) from error
    from harness_plugins.optimizers import mealpy_adapter

    return mealpy_adapter
