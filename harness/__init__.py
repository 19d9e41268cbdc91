"""At equal cost, which optimizer solves your problem best, and which method forecasts best?

Names that need numpy, pandas or numba load on first use, so that importing this is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, unknown
from harness.plugin.conceptual import (
    CompiledConceptualModel,
    ConceptualModel,
    Forcing,
    ParameterRange,
)
from harness.plugin.contracts import (
    BudgetSpent,
    CompiledNetwork,
    Fit,
    Forecaster,
    Loss,
    Network,
    Optimizer,
    Parameter,
    require_memory,
    require_population,
)
from harness.plugin.fields import Range, setting
from harness.plugin.hooks import hookimpl
from harness.plugin.losses import CompiledLoss, SquaredError
from harness.version import __version__

if TYPE_CHECKING:
    from harness.api import curves, run
    from harness.data.reading.read import read_table
    from harness.data.task import Block
    from harness.runs.saved import SavedRun, SavedStudy, load
    from harness.training.objective import Objective

_LAZY = {
    "Block": "harness.data.task",
    "Objective": "harness.training.objective",
    "SavedRun": "harness.runs.saved",
    "SavedStudy": "harness.runs.saved",
    "curves": "harness.api",
    "load": "harness.runs.saved",
    "read_table": "harness.data.reading.read",
    "run": "harness.api",
}

__all__ = [
    "Block",
    "BudgetSpent",
    "CompiledConceptualModel",
    "CompiledLoss",
    "CompiledNetwork",
    "ConceptualModel",
    "Fit",
    "Forcing",
    "Forecaster",
    "InputError",
    "Loss",
    "Network",
    "Objective",
    "Optimizer",
    "Parameter",
    "ParameterRange",
    "Range",
    "SavedRun",
    "SavedStudy",
    "SquaredError",
    "__version__",
    "curves",
    "hookimpl",
    "load",
    "read_table",
    "require_memory",
    "require_population",
    "run",
    "setting",
    "unknown",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name]), name)
