"""What GR4J and HBV share: ranges that the user may change, and a `simulate` on their kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import harness
from harness import Forcing, ParameterRange, setting

Limits = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class KernelModel:
    bounds: dict[str, Any] = setting(
        {}, "Other ranges for some parameters, as in {name:[low,high]}; one number fixes it"
    )

    def __post_init__(self) -> None:
        self.ranges  # noqa: B018, so that a wrong model.bounds is refused before any run

    def usual_ranges(self) -> dict[str, ParameterRange]:
        """In the order in which the kernel reads them."""
        raise NotImplementedError

    def limits(self) -> Limits:
        """The values, ends included, between which each parameter's equations hold."""
        raise NotImplementedError

    def kernel(self) -> Callable[[int], None]:
        raise NotImplementedError

    def constants(self, forcing: Forcing) -> dict[str, float]:
        return {}

    @property
    def ranges(self) -> dict[str, ParameterRange]:
        ranges = self.usual_ranges()
        for name, given in self.bounds.items():
            if name not in ranges:
                raise harness.unknown("parameter in model.bounds", str(name), ranges)
            ends = list(given) if isinstance(given, list | tuple) else [given, given]
            numbers = all(type(end) in (int, float) and math.isfinite(end) for end in ends)
            if len(ends) != 2 or not numbers or ends[0] > ends[1]:
                raise harness.InputError(
                    f"model.bounds gives {name} as {given}: write one number, or [low,high]."
                )
            for end in ends:
                self._require_valid(name, end)
            scale = ranges[name].scale
            if scale == "log" and ends[0] <= 0:
                scale = "linear"
            ranges[name] = replace(ranges[name], low=ends[0], high=ends[1], scale=scale)
        return ranges

    def simulate(self, parameters: Mapping[str, float], forcing: Forcing) -> Any:
        """The flow on every day of `forcing`, in mm.

        Args:
            parameters: A value for each name in `ranges`, in its physical unit. A constant that
                is left out is derived from `forcing`.
            forcing: Daily values of what the model `needs`.
        """
        from harness.compiled import simulate_one

        if absent := [name for name in self.needs if getattr(forcing, name) is None]:
            raise harness.InputError(f"The model needs {absent[0]}, and the forcing has none.")
        if absent := [name for name in self.ranges if name not in parameters]:
            raise harness.InputError(f"The parameters lack {', '.join(absent)}.")
        for name in self.ranges:
            self._require_valid(name, parameters[name])
        constants = self.constants(forcing)
        names = [*self.ranges, *constants]
        return simulate_one(self.kernel(), names, {**constants, **parameters}, forcing)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("rain", "pet", "temperature")

    def _require_valid(self, name: str, value: float) -> None:
        lowest, highest = self.limits()[name]
        if not lowest <= value <= highest:
            raise harness.InputError(
                f"The parameter {name} must lie between {lowest:g} and {highest:g}, and {value:g} "
                "does not."
            )
