"""Where each driver of a model comes from, and the weather that follows from a series."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data.blame import gaps
from harness.data.forcing import units
from harness.data.forcing.evaporation import oudin
from harness.data.forcing.names import MEANING, forcing_columns
from harness.data.forcing.units import Conversion
from harness.data.grid import DAY, Gridded, Step, infer_step, when
from harness.data.reading.table import Table
from harness.data.reading.units import name_and_unit
from harness.data.settings import DataSettings
from harness.errors import InputError
from harness.plugin.conceptual import Forcing

_COLDEST, _HOTTEST = -90, 60  # °C; no air on Earth has been beyond these
_TRACE = 0.01  # mm; gridded rain can be below zero by rounding


@dataclass(frozen=True)
class Drive:
    """A block's `forcing`: what it takes to simulate the block's rows.

    Attributes:
        weather: From the start of the record to the block's last row.
        rows: The step of each of the block's rows.
        per_mm: For each row, a flow of one mm in that step, in the target's unit.
    """

    weather: Forcing
    rows: NDArray[np.int64]
    per_mm: NDArray[np.float64]


@dataclass(frozen=True)
class Sources:
    """The columns that drive a model. A run stores this, so that new data drives it alike."""

    columns: dict[str, list[str]]  # for each driver; two temperatures are averaged
    conversions: dict[str, Conversion]  # for each of those columns
    latitude: float | None  # set if evaporation comes from Oudin's formula

    @classmethod
    def find(
        cls, table: Table, data: DataSettings, needs: tuple[str, ...], target: str
    ) -> "Sources":
        """Settle the columns of the drivers in `needs`, by the settings or else by their names."""
        columns = {driver: forcing_columns(table, data, driver, target) for driver in needs}
        latitude = None
        if "pet" in needs and not columns["pet"]:
            del columns["pet"]
            columns["temperature"] = forcing_columns(table, data, "temperature", target)
            latitude = data.latitude
            if columns["rain"] and (latitude is None or not columns["temperature"]):
                raise _no_evaporation(table, columns["temperature"])
        conversions = {}
        for driver, names in columns.items():
            if not names:
                raise InputError(
                    f"The model needs {MEANING[driver]}, and no column of {table.name} is named "
                    f"like that. Set data.{driver} to one of: {', '.join(table.columns)}."
                )
            for name in names:
                if name in conversions:
                    raise InputError(f"'{name}' cannot be two of rain, pet and temperature.")
                if driver == "temperature":
                    conversions[name] = units.of_temperature(name, units.stated(table, name))
                else:
                    as_read = step_as_read(table, name)
                    conversions[name] = units.of_depth(name, units.stated(table, name), as_read)
        return cls(columns, conversions, latitude)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Sources":
        """The reverse of `stored`."""
        conversions = {name: Conversion(**each) for name, each in stored["conversions"].items()}
        return cls(stored["columns"], conversions, stored["latitude"])

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def totals(self) -> tuple[str, ...]:
        """The columns that hold a depth in a step, which resampling must add up."""
        depths = [*self.columns["rain"], *self.columns.get("pet", [])]
        return tuple(name for name in depths if not self.conversions[name].is_rate)

    def weather(self, series: Gridded) -> Forcing:
        """The forcing at every step of a series, in mm and °C. Its arrays are read-only."""
        days = units.days_in_steps(series.time, series.step)
        drivers = {}
        for driver, names in self.columns.items():
            values = []
            for name in names:
                _require_complete(series, name, driver)
                values.append(self.conversions[name].apply(series.frame[name].to_numpy(), days))
                _require_possible(series, name, driver, values[-1])
            drivers[driver] = np.mean(values, axis=0)
        if self.latitude is not None:
            middle = _middles(series, days)
            drivers["pet"] = days * oudin(drivers["temperature"], middle, self.latitude)
        for driver in drivers.keys() - {"temperature"}:  # dew is no evaporation
            drivers[driver] = np.maximum(drivers[driver], 0)
        for array in (days, *drivers.values()):
            array.flags.writeable = False
        return Forcing(**drivers, days=days)

    def __str__(self) -> str:
        parts = []
        for driver, names in self.columns.items():
            quoted = " and ".join(f"'{name}'" for name in names)
            source = f"the mean of {quoted}" if len(names) > 1 else quoted
            parts.append(f"{MEANING[driver]} from {source}")
        if self.latitude is not None:
            hemisphere = "N" if self.latitude >= 0 else "S"
            parts.append(f"evaporation by Oudin's formula at {abs(self.latitude):g}° {hemisphere}")
        return ", ".join(parts)


def step_as_read(table: Table, column: str) -> Step:
    """A column's time step before any resampling."""
    return infer_step(next(part for part in table.parts if column in part).index.to_numpy())


def _middles(series: Gridded, days: NDArray[np.float64]) -> NDArray[np.datetime64]:
    """A time within each step's middle day. A month may be stamped with any of its days."""
    starts = series.time.astype("M8[M]").astype("M8[s]") if series.step.months else series.time
    return starts + (days // 2 * DAY).astype("m8[s]")


def _no_evaporation(table: Table, temperature: list[str]) -> InputError:
    mend = "give data.latitude, in degrees north"
    if not temperature:
        mend = "give data.temperature and data.latitude"
    return InputError(
        f"The model needs potential evaporation, and no column of {table.name} is named like "
        f"that. Name one with data.pet or, to compute it from temperature by Oudin's formula, "
        f"{mend}. The columns are: {', '.join(table.columns)}."
    )


def _require_complete(series: Gridded, name: str, driver: str) -> None:
    missing = series.frame[name].isna().to_numpy()
    if not missing.any():
        return
    runs, time = gaps(missing), series.time
    longest = int(np.diff(runs).max())
    if runs[0][0] == 0 and runs[0][1] < len(time):
        mend = f"Start after it, with data.start={str(time[runs[0][1]]).removesuffix('T00:00:00')}"
    elif driver == "rain":
        mend = f'To count them as dry, set "data.fill={{{_key(name)}:zero}}"'
    else:
        mend = (
            f'To carry the last value on, set "data.fill={{{_key(name)}:forward}}" '
            f"and raise data.fill_limit, if need be: the longest gap left has {longest:,} steps"
        )
    raise InputError(
        f"A conceptual model needs its forcing at every step, and '{name}' is missing at "
        f"{missing.sum():,} of {len(time):,}, first on {when(time[runs[0][0]])}. {mend}, or choose "
        "a period without gaps with data.start and data.end."
    )


def _key(name: str) -> str:
    """A column's name as a key on the command line, which takes no unit in brackets."""
    return name if name.isidentifier() else name_and_unit(name)[0]


def _require_possible(series: Gridded, name: str, driver: str, values: NDArray[np.float64]) -> None:
    if driver == "temperature":
        wrong = (values < _COLDEST) | (values > _HOTTEST)
        mend = f"If it is not in °C, put its unit in its name, as in '{name} (K)' or '{name} (°F)'"
    elif driver == "rain":
        wrong, mend = values < -_TRACE, "Correct it"
    else:
        # A little dew is usual, but neither a missing-value code nor a flux that counts downwards.
        wrong = (values < 0) if values.sum() < 0 else (values < -values.max())
        mend = "Evaporation must count as positive"
    if wrong.any():
        first = int(wrong.argmax())
        raise InputError(
            f"'{name}' is {series.frame[name].iloc[first]:g} on {when(series.time[first])}, which "
            f"no {MEANING[driver]} can be. {mend}. If that number stands for a gap, name it in "
            "data.missing."
        )
