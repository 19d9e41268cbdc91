"""All that it takes to cut a run's samples from new data. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import Any

from harness.data.facts import Keyed


def _unprepared() -> dict[str, Any]:
    return {"transform": "none", "change": False, "season": False, "means": []}


@dataclass(frozen=True)
class Recipe(Keyed):
    """Its values are plain JSON. A field that format 1 lacks defaults to what format 1 did."""

    target: str
    inputs: list[str]
    lags: int
    lead: int
    autoregressive: bool
    step: dict[str, int]  # seconds and months
    resample: bool
    sum: list[str]
    fill: dict[str, str]
    fill_limit: int
    suspect: str
    plausible: dict[str, list[float]]
    scaling: dict[str, list[float]]  # each feature's offset and span; the target's is transformed
    offset: float  # a forecast is offset + span * the output of SavedRun.to_torch()
    span: float
    reading: dict[str, Any]  # the data.* settings that say how the file was read
    # What data.lags, transform, change, season, means and scaling came to.
    preparation: dict[str, Any] = field(default_factory=_unprepared)
    known: list[str] = field(default_factory=list)  # the inputs that run up to the time forecast
    own_record: list[str] = field(default_factory=list)  # the inputs that restate the target
    shift: float = 0.0  # added to the target before its transform
    never_negative: bool = False
    output: list[float] = field(default_factory=list)  # offset and span of a block's `y`
    ranges: dict[str, list[float]] = field(default_factory=dict)  # each column's, in training
    units: dict[str, str] = field(default_factory=dict)  # of the columns that stated one
    conventions: dict[str, str] = field(default_factory=dict)  # the date order and decimal mark
    model: str = ""  # the plugin's name
    window: list[int] = field(default_factory=list)  # a sample's lags and features
    forcing: dict[str, Any] = field(default_factory=dict)  # how a conceptual model was driven
