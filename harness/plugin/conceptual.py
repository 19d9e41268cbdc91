"""What a conceptual model implements: the ranges of its parameters, and one `simulate`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from harness.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

DRIVERS = ("rain", "pet", "temperature")
SCALES = ("linear", "log", "asinh")


@dataclass(frozen=True)
class ParameterRange:
    """The values that a physical parameter may take, ends included.

    Attributes:
        low: The lowest value.
        high: The highest value. If it equals `low`, the parameter is fixed.
        unit: As results show it, such as "mm".
        scale: On which the search is even. "log" suits a capacity or a rate that spans orders of
            magnitude, and "asinh" a flux of either sign that does.
    """

    low: float
    high: float
    unit: str = ""
    scale: Literal["linear", "log", "asinh"] = "linear"

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise ValueError(f"A scale is one of {', '.join(SCALES)}, not {self.scale!r}.")
        if not -math.inf < self.low <= self.high < math.inf:
            raise ValueError(f"{self.low:g} to {self.high:g} is no finite, rising range.")
        if self.scale == "log" and self.low <= 0:
            raise ValueError(f"A range on a log scale starts above 0, not at {self.low:g}.")


@dataclass(frozen=True)
class Forcing:
    """The weather that drives a model: one value for each step from the start, with no gaps.

    Attributes:
        rain: Precipitation, snow included, in mm per step.
        pet: Potential evaporation, in mm per step. None unless the model needs it.
        temperature: The air's mean, in °C. None unless the model needs it.
        days: Each step's length in days, which varies for months.
    """

    rain: NDArray[np.float64]
    pet: NDArray[np.float64] | None = None
    temperature: NDArray[np.float64] | None = None
    days: NDArray[np.float64] | None = None

    def __post_init__(self) -> None:
        import numpy as np

        for name, given in vars(self).items():
            if given is not None:
                series = np.asarray(given, np.float64)
                object.__setattr__(self, name, series)
                if series.shape != (len(self),):
                    raise InputError(
                        f"rain has {len(self):,} steps, and {name} has {series.size:,}."
                    )
                if not (finite := np.isfinite(series)).all():
                    raise InputError(f"The forcing's {name} is missing at step {finite.argmin()}.")

    def __len__(self) -> int:
        return len(self.rain)

    def first(self, steps: int) -> Forcing:
        """The forcing of the first `steps` steps."""
        present = {name: series for name, series in vars(self).items() if series is not None}
        return replace(self, **{name: series[:steps] for name, series in present.items()})


@runtime_checkable
class ConceptualModel(Protocol):
    """A model with a few physical parameters, which runs through the record with its stores.

    It may also have:
        needs: Which of "rain", "pet" and "temperature" it reads. By default, the first two.
        any_step: True if it is right at any time step. By default it takes only daily data.
        constants: A method from the training period's `Forcing` to {name: number}, for what the
            model derives from the climate. These are stored, and join the parameters.
    """

    @property
    def ranges(self) -> Mapping[str, ParameterRange]:
        """Each parameter's range, by the name that results show."""

    def simulate(self, parameters: Mapping[str, float], forcing: Forcing) -> ArrayLike:
        """The flow at every step of `forcing`, in mm per step."""


@runtime_checkable
class CompiledConceptualModel(ConceptualModel, Protocol):
    """A conceptual model that can run one parameter set in each vector lane."""

    def kernel(self) -> Callable[[int], None]:
        """A plain function for numba to compile; see `harness.compiled.lanes`."""


def needs_of(model: Any) -> tuple[str, ...]:
    """The drivers that a model reads. Rain is always among them."""
    needs = tuple(getattr(model, "needs", DRIVERS[:2]))
    if strange := [name for name in needs if name not in DRIVERS]:
        raise InputError(
            f"{type(model).__name__}.needs holds {strange[0]!r}, but a model can be driven only "
            f"by {', '.join(DRIVERS)}."
        )
    return tuple(name for name in DRIVERS if name == "rain" or name in needs)


def ranges_of(model: Any) -> dict[str, ParameterRange]:
    """A model's ranges, or an `InputError` that says what is wrong with them."""
    ranges, owner = model.ranges, type(model).__name__
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError(f"{owner}.ranges must be a dict of at least one harness.ParameterRange.")
    for name, each in ranges.items():
        if not (isinstance(name, str) and name.isidentifier()):
            raise InputError(f"{owner}.ranges: name each parameter with one word, not {name!r}.")
        if not isinstance(each, ParameterRange):
            raise InputError(
                f"{owner}.ranges gives {name} as {each!r}: write harness.ParameterRange(low, high)."
            )
    return dict(ranges)


def flow_of(model: Any, parameters: Mapping[str, float], forcing: Forcing) -> NDArray[np.float64]:
    """What `simulate` gives, once its shape is checked."""
    import numpy as np

    flow = np.asarray(model.simulate(dict(parameters), forcing), np.float64)
    if flow.shape != (len(forcing),):
        raise InputError(
            f"{type(model).__name__}.simulate must return one flow for each of the "
            f"{len(forcing):,} steps, the warm-up included, and it returned shape {flow.shape}."
        )
    return flow


def constants_of(model: Any, forcing: Forcing) -> dict[str, float]:
    """What a model derives from the climate of `forcing`, if anything."""
    derived = model.constants(forcing) if hasattr(model, "constants") else {}
    return {name: float(value) for name, value in derived.items()}
