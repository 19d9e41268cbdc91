"""All that it takes to cut a run's samples from new data. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import Any

from harness.data.facts import Keyed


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
    scaling: dict[str, list[float]]  # each column's offset and span
    offset: float  # a forecast is offset + span * the output of SavedRun.to_torch()
    span: float
    reading: dict[str, Any]  # the data.* settings that say how the file was read
    model: str = ""  # the plugin's name
    window: list[int] = field(default_factory=list)  # a sample's lags and features
    forcing: dict[str, Any] = field(default_factory=dict)  # how a conceptual model was driven
