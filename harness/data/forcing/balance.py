"""Stop at a water balance that no basin has: it means a wrong area, unit or column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.forcing.sources import Sources
from harness.data.forcing.units import DAYS_IN_YEAR
from harness.errors import InputError
from harness.plugin.conceptual import Forcing

# Gauges miss snow, and groundwater crosses divides, so the limits leave room beyond the physics.
_MOST_OF_RAIN = 1.25  # flow as a share of rain
_LEAST_OF_RAIN = 0.001
_LEAST_OF_SURPLUS = 0.25  # flow as a share of the rain that even potential evaporation leaves
_SEASONAL_SLACK = 10  # on those three, if some month of the year has no observed flow
_RAIN_RANGE, _PET_RANGE = (80, 13_000), (80, 4_500)  # mm a year, where rivers run
_USUAL_RUNOFF = 0.4  # as a share of rain, for a guess at the area


@dataclass(frozen=True)
class Balance:
    """The training period's means, in mm a year."""

    rain: float
    pet: float | None
    flow: float
    whole_year: bool  # whether flow was observed in all twelve months

    @classmethod
    def of(
        cls, weather: Forcing, flow: NDArray[np.float64], time: NDArray[np.datetime64]
    ) -> "Balance":
        """From the training steps' weather, their flow in mm with NaN at gaps, and their times."""
        assert weather.days is not None
        years, observed = weather.days / DAYS_IN_YEAR, ~np.isnan(flow)
        return cls(
            rain=float(weather.rain.sum() / years.sum()),
            pet=None if weather.pet is None else float(weather.pet.sum() / years.sum()),
            flow=float(flow[observed].sum() / years[observed].sum()),
            whole_year=pd.DatetimeIndex(time[observed]).month.nunique() == 12,
        )

    def __str__(self) -> str:
        pet = "" if self.pet is None else f", potential evaporation {_depth(self.pet)}"
        return f"rain {_depth(self.rain)}{pet} and flow {_depth(self.flow)} mm a year"

    def check(
        self, sources: Sources, target: str, unit: str, stated: bool, area: float | None
    ) -> None:
        """Raise an `InputError` that names the likely cause, if the balance is impossible.

        Args:
            sources: The columns of the forcing.
            target: The flow's column.
            unit: The unit that it was taken to be in.
            stated: Whether the file says so.
            area: data.area, if the flow was divided by it.
        """
        slack = 1 if self.whole_year else _SEASONAL_SLACK
        surplus = 0 if self.pet is None else self.rain - self.pet
        least = max(_LEAST_OF_RAIN * self.rain, _LEAST_OF_SURPLUS * surplus) / slack
        usual_pet = _PET_RANGE[0] / slack <= (self.pet or 0) <= _PET_RANGE[1] * slack
        if "pet" in sources.columns and not usual_pet:
            raise self._error("no climate has that evaporation", _misread(sources, "pet"))
        if least <= self.flow <= _MOST_OF_RAIN * slack * self.rain:
            return
        fault = (
            "more water leaves than falls" if self.flow > least else "most of the water vanishes"
        )
        if not _RAIN_RANGE[0] <= self.rain <= _RAIN_RANGE[1]:
            raise self._error(fault, _misread(sources, "rain"))
        if self.flow <= 0:
            raise self._error(fault, f"'{target}' is probably no flow: choose another data.target.")
        taken = f"'{target}' states no unit, so it was taken as {unit}"
        other_unit = f"put its unit in its name, as in '{target} (l/s)' or '{target} (cfs)'"
        if area is not None:
            fitting = area * self.flow / (_USUAL_RUNOFF * self.rain)
            cause = (
                f"data.area={area:,.10g} is probably wrong: it is in km², and a usual runoff would "
                f"need roughly {float(f'{fitting:.1g}'):,.10g}."
            )
            if not stated:
                cause += f" Or the unit is: {taken}. Otherwise, {other_unit}."
        elif stated:
            cause = f"'{target}' is probably not in {unit}. Or else {_misread(sources, 'rain')}"
        else:
            cause = f"{taken}. If it is in m³/s, give data.area in km². Otherwise, {other_unit}."
        raise self._error(fault, cause)

    def _error(self, fault: str, cause: str) -> InputError:
        return InputError(
            f"The water balance is impossible: {fault}. The training period has {self}. {cause}"
        )


def _misread(sources: Sources, driver: str) -> str:
    name = sources.columns[driver][0]
    return (
        f"'{name}' is probably in another unit, or the wrong column: put its unit in its name, as "
        f"in '{name} (in)' or '{name} (mm/month)', or set data.{driver}."
    )


def _depth(mm: float) -> str:
    return f"{mm:,.0f}" if abs(mm) >= 10 else f"{mm:.2g}"
