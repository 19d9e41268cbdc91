"""The bundled plugins. They use the same public interface as any other."""

from typing import Any

import harness
from harness_plugins import conceptual, losses, optimizers
from harness_plugins.models import baselines
from harness_plugins.models.mlp import MLP
from harness_plugins.models.recurrent import GRU, LSTM
from harness_plugins.models.svr import SVR


@harness.hookimpl
def harness_optimizers() -> dict[str, Any]:
    return optimizers.presets()


@harness.hookimpl
def harness_models() -> dict[str, Any]:
    return {
        "mlp": MLP(),
        "mlp_5x10": MLP(hidden=(10,) * 5),
        "lstm": LSTM(),
        "gru": GRU(),
        "svr": SVR(),
        **conceptual.presets(),
        **baselines.presets(),
    }


@harness.hookimpl
def harness_losses() -> dict[str, Any]:
    return losses.presets()
