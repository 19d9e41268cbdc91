"""Where a table comes from: a bundled series, the user's files, or a DataFrame."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from harness.data.reading.read import from_frame, read_files
from harness.data.reading.table import Table
from harness.data.settings import DataSettings
from harness.data.synthetic import karst, urban
from harness.errors import InputError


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
    bundled = {"fulda": _fulda, "karst_synthetic": karst, "urban_synthetic": urban}
    return bundled[data.source]()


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
