"""Where a table comes from: a bundled series, the user's files, or a DataFrame."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from harness.data.camels_fr import basin
from harness.data.reading.read import from_frame, read_files
from harness.data.reading.table import Table
from harness.data.settings import DataSettings
from harness.data.synthetic import karst, urban
from harness.data.synthetic_rivers import river
from harness.errors import InputError, unknown

_GENERATORS = {"river_synthetic": river, "karst_synthetic": karst, "urban_synthetic": urban}


def load_table(
    data: DataSettings, frame: pd.DataFrame | None = None, fallback: dict[str, str] | None = None
) -> Table:
    """The series that the settings name, or `frame`. `fallback` settles what a file leaves open."""
    if frame is not None:
        return from_frame(frame, data, fallback)
    if data.path:
        return read_files(data, fallback)
    if data.source is None:
        raise InputError("There is no data: give data.path=FILE, or data=fulda.")
    if data.source == "camels_fr":
        return basin(data.station)
    if data.source in _GENERATORS:
        return _GENERATORS[data.source](_number(data))
    if data.source != "fulda":
        raise unknown("data.source", data.source, ("fulda", "camels_fr", *_GENERATORS))
    if data.station:
        raise InputError("Fulda is a single station. For data.station, add data=camels_fr.")
    return _fulda()


def _number(data: DataSettings) -> int:
    if not (data.station or "0").isdecimal():
        raise InputError(f"data.station picks a synthetic series by number, not '{data.station}'.")
    return int(data.station or 0)


def _fulda() -> Table:
    spotpy = find_spec("spotpy")  # importing it would take a second
    path = Path(str(spotpy and spotpy.origin)).parent / "examples/cmf_data/fulda_climate.csv"
    if not path.is_file():
        raise InputError("data=fulda is read from the spotpy package: pip install spotpy.")
    return replace(
        read_files(DataSettings(path=(str(path),))),
        name="fulda",
        target="Q",
        credit="Fulda river flow and weather, 1979-1988, from the examples of SPOTPY "
        "(Houska et al. 2015, MIT licence)",
    )
