"""Potential evaporation from temperature and latitude."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SOLAR_CONSTANT = 0.0820 * 24 * 60  # MJ/m² a day
_LATENT_HEAT = 2.45  # MJ to evaporate a millimetre of water from a square metre


def oudin(
    temperature: NDArray[np.float64], time: NDArray[np.datetime64], latitude: float
) -> NDArray[np.float64]:
    """In mm a day, by Oudin et al. (2005), from the air's mean in °C and degrees north."""
    radiation = extraterrestrial_radiation(pd.DatetimeIndex(time).day_of_year.to_numpy(), latitude)
    return radiation / _LATENT_HEAT * np.maximum(temperature + 5, 0) / 100


def extraterrestrial_radiation(day: NDArray[np.int64], latitude: float) -> NDArray[np.float64]:
    """In MJ/m² on a day of the year, by equations 21 to 25 of FAO-56 (Allen et al., 1998)."""
    season, phi = 2 * np.pi * day / 365, np.radians(latitude)
    nearness = 1 + 0.033 * np.cos(season)
    declination = 0.409 * np.sin(season - 1.39)
    sunset = np.arccos(np.clip(-np.tan(phi) * np.tan(declination), -1, 1))  # also in polar nights
    sines, cosines = np.sin(phi) * np.sin(declination), np.cos(phi) * np.cos(declination)
    return _SOLAR_CONSTANT / np.pi * nearness * (sunset * sines + cosines * np.sin(sunset))
