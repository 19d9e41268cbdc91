"""The bundled losses."""

from typing import Any

from harness_plugins.losses.kling_gupta import KGE
from harness_plugins.losses.rowwise import MAE, MSE, Peak


def presets() -> dict[str, Any]:
    return {"mse": MSE(), "mae": MAE(), "kge": KGE(), "peak": Peak()}
