"""The bundled conceptual models."""

from typing import Any


def presets() -> dict[str, Any]:
    return {}
