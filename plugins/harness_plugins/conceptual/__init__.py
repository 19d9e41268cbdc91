"""The bundled conceptual models."""

from typing import Any

from harness_plugins.conceptual.gr4j import GR4J
from harness_plugins.conceptual.hbv import HBV


def presets() -> dict[str, Any]:
    return {"gr4j": GR4J(), "hbv": HBV()}
