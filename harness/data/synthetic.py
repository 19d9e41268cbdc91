"""Seeded series with the shapes of the two papers' data. No value in them was measured.

Each number gives another run of weather, and another set of gauges or pumps.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.reading.table import Table

STORM_YEARS = (2010, 2011, 2012, 2013, 2014, 2016, 2018, 2019)
_STORM_DAYS = ("06-12", "07-04", "07-27", "08-14", "08-30", "09-18")  # some in every block
_STORM_STEPS = 60
_TEN_MINUTES = 600


def karst(number: int = 0) -> Table:
    """1987-2018 by month: nine correlated monsoon gauges, and a spring with two reservoirs."""
    rng = np.random.default_rng(1987 + number)
    warm_up, months, gauges = 120, 384, 9
    normal_mm = np.array([5, 8, 17, 32, 43, 62, 132, 116, 72, 39, 17, 5])
    years = (warm_up + months) // 12
    wetness = np.repeat(rng.gamma(30, 1 / 30, years), 12) * rng.gamma(4, 1 / 4, 12 * years)
    regional = np.tile(normal_mm, years) * wetness
    local = rng.uniform(0.9, 1.08, gauges) * rng.gamma(16, 1 / 16, (12 * years, gauges))
    rain = np.round(regional[:, None] * local, 1)
    recharge = np.maximum(rain.mean(axis=1) - 15, 0)  # lighter rain evaporates
    conduits = linear_reservoir(recharge, 4, full=True)
    matrix = linear_reservoir(recharge, 40, full=True)
    # The water takes a month to reach the spring.
    discharge = np.roll(0.012 * conduits + 0.11 * matrix, 1) + rng.normal(0, 0.05, len(rain))
    columns = {"discharge": np.round(discharge, 2)}
    columns |= {f"rain_{gauge + 1}": rain[:, gauge] for gauge in range(gauges)}
    time = pd.date_range("1987-01-01", periods=months, freq="MS", unit="s")
    frame = pd.DataFrame(columns).iloc[warm_up:].set_axis(time)
    return synthetic_table(_name("karst", number), frame, "discharge", _units(frame))


def urban(number: int = 0) -> Table:
    """Ten-minute storms of eight years: rain, 11 pump stations, and the stream they pump into."""
    rng = np.random.default_rng(2010 + number)
    area_km2 = np.array([0.82, 1.5, 0.19, 2.49, 1.36, 0.47, 0.45, 0.24, 0.56, 0.46, 0.3])
    start_mm = rng.uniform(2, 7, len(area_km2))
    storms = []
    for day in (f"{year}-{day}" for year in STORM_YEARS for day in _STORM_DAYS):
        rain = _hyetograph(rng)
        inflow = 0.75 * rain[:, None] * rng.gamma(12, 1 / 12, (_STORM_STEPS, len(area_km2)))
        pumps = _pumped(inflow, start_mm) * area_km2 * 1000 / _TEN_MINUTES
        # The share that runs off the other 33 km² grows as the soil wets.
        excess = rain * (0.25 + 0.45 * np.tanh(np.cumsum(rain) / 60))
        direct = linear_reservoir(excess, 3) * 33 * 1000 / _TEN_MINUTES
        runoff = (2 + direct + linear_reservoir(pumps.sum(axis=1), 1.5)) * rng.lognormal(
            0, 0.03, len(rain)
        )
        start = pd.Timestamp(day) + pd.Timedelta(hours=int(rng.integers(-72, 72)))
        time = pd.date_range(start, periods=_STORM_STEPS, freq="10min", unit="s")
        names = ["runoff", "rain", *(f"pump_{pump + 1}" for pump in range(len(area_km2)))]
        storms.append(pd.DataFrame(np.column_stack([runoff, rain, pumps]).round(2), time, names))
    frame = pd.concat(storms)
    return synthetic_table(_name("urban", number), frame, "runoff", _units(frame))


def _hyetograph(rng: np.random.Generator) -> NDArray[np.float64]:
    """Millimetres per step, in a few bursts, as a gauge with a 0.5 mm bucket sees them."""
    step = np.arange(_STORM_STEPS)[:, None]
    centre, width = rng.uniform(8, 42, 3), rng.uniform(2, 6, 3)
    bursts = rng.gamma(3, 1.2, 3) * np.exp(-0.5 * ((step - centre) / width) ** 2)
    return np.round(2 * bursts.sum(axis=1) * rng.gamma(6, 1 / 6, _STORM_STEPS)) / 2


def _pumped(inflow: NDArray[np.float64], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Millimetres per step. Each multiple of `start` in store starts another of four pumps."""
    stored, pumped = np.zeros(len(start)), np.empty_like(inflow)
    for step, arriving in enumerate(inflow):
        stored += arriving
        pumped[step] = 1.5 * np.minimum(stored // start, 4)
        stored -= pumped[step]
    return pumped


def linear_reservoir(
    inflow: NDArray[np.float64], steps: float, full: bool = False
) -> NDArray[np.float64]:
    """The outflow of a linear reservoir that holds its water for `steps` on average."""
    outflow, level = np.empty_like(inflow), inflow.mean() if full else 0.0
    for step, arriving in enumerate(inflow):
        outflow[step] = level = level + (arriving - level) / steps
    return outflow


def _name(kind: str, number: int) -> str:
    return f"{kind}_synthetic_{number}" if number else f"{kind}_synthetic"


def _units(frame: pd.DataFrame) -> dict[str, str]:
    return {column: "mm" if "rain" in column else "m³/s" for column in frame.columns}


def synthetic_table(name: str, frame: pd.DataFrame, target: str, units: dict[str, str]) -> Table:
    return Table(
        name,
        (frame,),
        units=units,
        notes=("This series is synthetic: no value in it was measured.",),
        target=target,
        credit="Synthetic data from a seeded generator",
        synthetic=True,
    )
