"""A table becomes a simulation: the weather that drives a conceptual model, and its scored rows."""

from harness.data.forcing.sources import Drive, Sources
from harness.data.forcing.task import simulation_period, simulation_task

__all__ = ["Drive", "Sources", "simulation_period", "simulation_task"]
