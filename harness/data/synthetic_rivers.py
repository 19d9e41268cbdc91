"""Seeded daily rivers. No value in them was measured.

The basin is a probability-distributed soil store (Moore, 2007) under a degree-day snowpack, with a
quick and a slow path to the gauge. That is neither GR4J nor HBV, so neither can fit it exactly.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.reading.table import Table
from harness.data.synthetic import linear_reservoir, synthetic_table

_DAYS_IN_YEAR = 365.25
_SPIN_UP_DAYS = 730  # simulated, and left out

Series = NDArray[np.float64]


def river(number: int) -> Table:
    """2001 to 2010 by day. Each number gives another climate, basin and run of weather."""
    rng = np.random.default_rng([2001, number])
    time = pd.date_range("2001-01-01", "2010-12-31", unit="s")
    rain, temperature, pet = _weather(np.arange(-_SPIN_UP_DAYS, len(time)), rng)
    runoff = _runoff(_rain_and_melt(rain, temperature, rng), pet, rng)
    runoff = np.concatenate([[0], runoff[:-1]])  # it takes a day to reach the channel
    quick_share = rng.uniform(0.35, 0.8)
    quick = linear_reservoir(linear_reservoir(runoff, rng.uniform(1.2, 2.5)), rng.uniform(1.5, 4))
    slow = linear_reservoir(runoff, rng.uniform(25, 90), full=True)
    gauging_error = np.exp(linear_reservoir(rng.normal(0, 0.12, len(rain)), 4))
    columns = {
        "flow": ((quick_share * quick + (1 - quick_share) * slow) * gauging_error).round(3),
        "rain": (rain * rng.gamma(16, 1 / 16, len(rain))).round(1),  # a gauge is not the basin
        "temperature": temperature.round(1),
        "pet": pet.round(1),
    }
    frame = pd.DataFrame(columns).iloc[_SPIN_UP_DAYS:].set_axis(time)
    units = {"flow": "mm/day", "rain": "mm", "temperature": "°C", "pet": "mm"}
    return synthetic_table(f"river_synthetic_{number}", frame, "flow", units)


def _weather(days: NDArray[np.int64], rng: np.random.Generator) -> tuple[Series, Series, Series]:
    """Rain in wet spells, which are likelier in winter; temperature; potential evaporation."""
    summer = -np.cos(2 * np.pi * (days - 15) / _DAYS_IN_YEAR)
    wetness = linear_reservoir(rng.standard_normal(len(days)), 2) - rng.uniform(0, 0.25) * summer
    rain = np.where(wetness > 0, rng.gamma(0.8, rng.uniform(6, 11), len(days)), 0)
    spells = linear_reservoir(rng.normal(0, 8, len(days)), 4)
    temperature = rng.uniform(7, 14) + rng.uniform(6, 9) * summer + spells
    pet = np.maximum(temperature + 5, 0) * (0.1 + 0.055 * summer)
    return rain, temperature, pet


def _rain_and_melt(rain: Series, temperature: Series, rng: np.random.Generator) -> Series:
    melt_per_degree, snowpack, water = rng.uniform(2, 4), 0.0, np.zeros_like(rain)
    for day, (fallen, degrees) in enumerate(zip(rain.tolist(), temperature.tolist(), strict=True)):
        if degrees < 0:
            snowpack += fallen
        else:
            melt = min(snowpack, melt_per_degree * degrees)
            snowpack, water[day] = snowpack - melt, fallen + melt
    return water


def _runoff(water: Series, pet: Series, rng: np.random.Generator) -> Series:
    """What falls on the saturated share of the basin, which grows as the soil fills."""
    capacity, shape = rng.uniform(120, 400), rng.uniform(0.25, 0.8)
    soil, runoff = capacity / 2, np.empty_like(water)
    for day, (arriving, demand) in enumerate(zip(water.tolist(), pet.tolist(), strict=True)):
        soaking = min(arriving * (1 - soil / capacity) ** shape, capacity - soil)
        runoff[day] = arriving - soaking
        soil = min(soil + soaking, capacity) * (1 - demand / capacity)
    return runoff
