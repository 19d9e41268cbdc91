"""From a column's own unit to millimetres in a step, or to degrees Celsius."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.data.grid import DAY, Step
from harness.data.reading.table import Table
from harness.data.reading.units import standard
from harness.data.reading.vocabulary import quantity, words
from harness.errors import InputError

DAYS_IN_YEAR = 365.25
_DAYS_IN_MONTH = DAYS_IN_YEAR / 12
_CUBIC_FOOT, _US_GALLON = 0.028316846592, 0.003785411784  # m³
_CUBIC_METRES_PER_MM_KM2 = 1000

_MM = {"": 1, "mm": 1, "cm": 10, "m": 1000, "in": 25.4}
_MM_A_DAY = {"mm/day": 1, "mm/h": 24, "mm/month": 1 / _DAYS_IN_MONTH, "in/day": 25.4, "mm/s": DAY}
# Spellings of a depth of water that the reader has no use for.
_OTHER_SPELLINGS = {
    "mm": r"(kg|l)(/m2|m-2)",
    "mm/day": r"mm/(jour|d[ií]a|tag|dag)|kg(/m2/|m-2)d(ay)?(-1)?",
    "mm/s": r"mm(/s|s-1)|kg(/m2/s|m-2s-1)",
}
_CUBIC_METRES_A_DAY = {
    "m³/s": DAY,
    "ft³/s": DAY * _CUBIC_FOOT,
    "l/s": DAY / 1000,
    "m³/h": 24,
    "m³/day": 1,
    "ML/day": 1000,
    "mgd": 1e6 * _US_GALLON,
}
_CELSIUS = {"": (1, 0), "°C": (1, 0), "K": (1, -273.15), "°F": (5 / 9, -32 * 5 / 9)}
_FLOW_IN_MM = re.compile(r"mm[dj]?$", re.IGNORECASE)  # as airGR's Qmm and Qmmd


@dataclass(frozen=True)
class Conversion:
    """A value becomes `offset + factor * value`, times the step's days if it is a rate."""

    factor: float = 1.0
    offset: float = 0.0
    is_rate: bool = False

    def apply(
        self, values: NDArray[np.float64] | float, days: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return self.offset + self.factor * values * (days if self.is_rate else np.ones(len(days)))


def stated(table: Table, column: str) -> str:
    """A column's unit in its usual spelling. Mere words, as in 'Rain (north gauge)', are none."""
    unit = table.unit(column)
    compact = re.sub(r"[\s^*·.]", "", unicodedata.normalize("NFKC", unit).casefold())
    for usual, spellings in _OTHER_SPELLINGS.items():
        if re.fullmatch(spellings, compact):
            return usual
    if standard(unit) or re.search(r"[/\d°%]", unit):
        return standard(unit) or unit
    return unit if any(len(word) > 1 and standard(word) for word in words(unit).split()) else ""


def of_depth(column: str, unit: str, as_read: Step) -> Conversion:
    """For rain or evaporation that was read at some step. With no unit, it is mm in a step."""
    known = _known(unit, as_read)
    if known in _MM:
        return Conversion(_MM[known])
    if known in _MM_A_DAY:
        return Conversion(_MM_A_DAY[known], is_rate=True)
    raise InputError(
        f"'{column}' is in {unit}, and a conceptual model needs a depth of water, such as mm, "
        "mm/day or in. Convert or rename it, or choose another with data.rain or data.pet."
    )


def of_temperature(column: str, unit: str) -> Conversion:
    """With no unit, it is taken as °C."""
    if unit not in _CELSIUS:
        raise InputError(
            f"'{column}' is in {unit}, and a conceptual model needs °C, °F or K. Convert it, or "
            "choose another column with data.temperature."
        )
    return Conversion(*_CELSIUS[unit])


def flow_unit(column: str, unit: str, area: float | None) -> str:
    """The target's unit. If none is stated, data.area implies m³/s, and its absence mm."""
    if unit:
        return unit
    return "mm" if area is None or _FLOW_IN_MM.search(column) else "m³/s"


def of_flow(column: str, unit: str, area: float | None, as_read: Step) -> Conversion:
    """For the target, from the unit that `flow_unit` gave and the basin's area in km²."""
    known = _known(unit, as_read)
    is_level = quantity(column) == "level" or known in ("m", "cm", "ft")
    if is_level or not (known in _MM or known in _MM_A_DAY or is_volume(known)):
        what = "a water level" if is_level else f"in {unit}"
        raise InputError(
            f"The target, '{column}', is {what}, but a conceptual model simulates a flow, in a "
            "unit such as m³/s, l/s, cfs or mm/day. Choose another data.target or another model, "
            "or name the column like 'flow (m3/s)'."
        )
    if not is_volume(known):
        return of_depth(column, unit, as_read)
    if area is None:
        raise InputError(
            f"'{column}' is in {unit}, and the model works in mm over the basin: give the basin's "
            "area in km², as in data.area=250."
        )
    return Conversion(_CUBIC_METRES_A_DAY[known] / (area * _CUBIC_METRES_PER_MM_KM2), is_rate=True)


def mean_days(step: Step) -> float:
    return step.months * _DAYS_IN_MONTH + step.seconds / DAY


def days_in_steps(time: NDArray[np.datetime64], step: Step) -> NDArray[np.float64]:
    """Each step's length in days."""
    if not step.months:
        return np.full(len(time), step.seconds / DAY)
    first = time.astype("M8[M]")
    return ((first + step.months).astype("M8[D]") - first.astype("M8[D]")).astype(np.float64)


def _known(unit: str, as_read: Step) -> str:
    """In a monthly series, mm/month is each month's own depth."""
    return "mm" if unit == "mm/month" and as_read == Step(months=1) else unit


def is_volume(unit: str) -> bool:
    """Whether a flow in this unit, as `flow_unit` spells it, takes the basin's area."""
    return unit in _CUBIC_METRES_A_DAY
