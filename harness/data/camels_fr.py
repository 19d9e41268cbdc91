"""Nineteen French basins from CAMELS-FR, as the R package airGRdatasets 0.2.3 publishes them.

Each file is fetched once, from a fixed commit, and checked against its SHA-256.
"""

import os
import warnings
from functools import cache
from pathlib import Path

import pandas as pd
import platformdirs

from harness.data.reading.table import Table
from harness.errors import InputError, unknown

ADDRESS = (
    "https://raw.githubusercontent.com/cran/airGRdatasets/"
    "ca3ea35172e3f3c080163e110a12103e04cde3cb/data/"
)
CREDIT = (
    "CAMELS-FR (Delaigue et al. 2024, https://doi.org/10.57745/WH7FJR), through airGRdatasets "
    "0.2.3 (Delaigue, Brigode and Thirel 2025, https://doi.org/10.32614/CRAN.package.airGRdatasets)"
    "; provided by INRAE, Météo-France and SCHAPI under CC BY 4.0"
)
CHECKSUMS = dict(map(str.split, Path(__file__).with_suffix(".sha256").read_text().splitlines()))

# The files' flow in l/s is left out: it is the target again.
_COLUMNS = {"Qmmd": "flow", "Ptot": "rain", "Temp": "temperature", "Evap": "pet"}
_UNITS = {"flow": "mm/day", "rain": "mm", "temperature": "°C", "pet": "mm"}
_TIMEOUT_SECONDS = 20


def basin(station: str | None) -> Table:
    """One basin's daily flow, rain, temperature and potential evaporation, 1999 to 2018."""
    stations = [name.removesuffix(".rda") for name in CHECKSUMS]
    if not station:
        raise InputError(f"data=camels_fr needs data.station, one of: {', '.join(stations)}.")
    if (code := station.upper()) not in stations:
        raise unknown("data.station", station, stations)
    frame = _read(_fetched(f"{code}.rda"), code).copy()
    return Table(code, (frame,), units=_UNITS, target="flow", credit=CREDIT)


def cache_folder() -> Path:
    named = os.environ.get("HARNESS_DATA")
    default = platformdirs.user_cache_path("optimizer-harness") / "camels_fr"
    return Path(named).expanduser() if named else default


def _fetched(name: str) -> Path:
    import pooch

    path = cache_folder() / name
    if path.is_file() and pooch.file_hash(path) == CHECKSUMS[name]:
        return path  # the folder may be read-only
    try:
        download = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(ADDRESS + name, CHECKSUMS[name], name, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        state = "does not match its checksum" if path.is_file() else "is missing"
        raise InputError(
            f"{path} {state}, and {_why(error)}. Download {ADDRESS}{name} on any machine and put "
            "it there, as for each other station that you need; or set HARNESS_DATA to a folder "
            "that holds these files."
        ) from error
    return path


def _why(error: Exception) -> str:
    if type(error) is ValueError:
        return "the download did not have the expected checksum"
    if getattr(error, "filename", None):
        return "its folder cannot be written to"
    return "it could not be downloaded"


@cache
def _read(path: Path, code: str) -> pd.DataFrame:
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # R's dates stay plain seconds
        series = rdata.read_rda(path)[code]["TS"]
    time = pd.DatetimeIndex(series["Date"].to_numpy("int64").astype("datetime64[s]"))
    frame = pd.DataFrame({new: series[old].to_numpy(float) for old, new in _COLUMNS.items()}, time)
    return frame.where(frame.notna())  # R's NA is a signalling NaN, of which arithmetic warns
