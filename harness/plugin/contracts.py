"""What a plugin implements. Its settings are the fields of a frozen dataclass.

Any plugin may also have `check`, which raises `InputError` before the sweep for a size that it
cannot handle: `check(dim)` on an optimizer, `check(n_rows, lags, features)` on a model.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from harness.errors import InputError
from harness.plugin.conceptual import ConceptualModel

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

    from harness.compiled import Kernels
    from harness.data.task import Block

    Arrays = dict[str, NDArray[Any]]

MEMORY_LIMIT = 2 * 2**30


class BudgetSpent(BaseException):
    """Ends an optimizer's run. It is no `Exception`, so that libraries let it through."""


@runtime_checkable
class Optimizer(Protocol):
    def minimize(self, objective: Any, rng: np.random.Generator) -> object:
        """Search until `objective`, a `harness.Objective`, ends the run. It keeps the result."""


@runtime_checkable
class Network(Protocol):
    """A model that an optimizer trains."""

    def module(self, lags: int, features: int) -> torch.nn.Module:
        """Maps (samples, lags, features) to one forecast per sample."""


@runtime_checkable
class Loss(Protocol):
    """What training lowers. It may also have:

    - `slope(observed, predicted)`: the derivative of `value` by each forecast.
    - `rowwise = True`: it is a mean of terms, one for each row, that are never negative.
    - `prepared = True`: it sees the target as the model learns it, and not in its own unit.
    - `squared = True`: it is the mean of the squared errors, times `weights(observed)` if any.
    - `fitted(observed)`: the loss to use once the training observations are known.
    """

    def value(self, observed: NDArray[Any], predicted: NDArray[Any]) -> float:
        """The loss of a vector of forecasts. Lower is better."""


def needs_optimizer(model: Any) -> bool:
    """Whether an optimizer fits this model, which otherwise fits itself."""
    return isinstance(model, Network | ConceptualModel)


@dataclass(frozen=True)
class Parameter:
    """One of a module's tensors. In the flat weight vector, a matrix lies transposed."""

    name: str  # as in module.named_parameters()
    shape: tuple[int, ...]  # as in the module
    fan_in: int
    init: str  # a key of harness.training.layout.INITIALIZERS


@runtime_checkable
class CompiledNetwork(Network, Protocol):
    """A network that can be trained without torch."""

    def parameters(self, lags: int, features: int) -> list[Parameter]:
        """In the order of the flat vector. A tensor that is left out stays zero."""

    def kernels(self, samples: Block) -> Kernels: ...


@dataclass(frozen=True)
class Fit:
    """What fitting gave. `details` are fields of the run's record, such as train_seconds."""

    weights: Arrays
    details: dict[str, Any] = field(default_factory=dict)


@runtime_checkable
class Forecaster(Protocol):
    """A model that fits itself. With `deterministic = True` it runs once, not once per seed."""

    def fit(self, train: Block, validation: Block, seed: int) -> Fit: ...

    def predict(self, weights: Arrays, samples: Block) -> NDArray[Any]:
        """One scaled forecast per sample. Their `y` is hidden."""


def require_memory(n_bytes: float, description: str, hint: str) -> None:
    """Refuse work that needs more than 2 GiB, with an `InputError`.

    Args:
        n_bytes: The memory that the work needs.
        description: The work, as the subject of a sentence: "A network of 5,000 weights".
        hint: A sentence that says what to change.
    """
    if n_bytes > MEMORY_LIMIT:
        raise InputError(
            f"{description} needs about {n_bytes / 2**30:,.1f} GiB, and the limit is "
            f"{MEMORY_LIMIT // 2**30} GiB. {hint}"
        )


def require_population(members: int, dim: int, setting: str, bytes_each: int = 16) -> None:
    """Refuse a population that needs too much memory, as `require_memory` does.

    Args:
        members: The size of the population.
        dim: The number of weights of each member.
        setting: The optimizer's setting that the user should lower.
        bytes_each: The memory for one weight of one member, with all its copies.
    """
    description = f"A population of {members:,} with {dim:,} weights each"
    hint = f"Lower optimizer.{setting}, or use a smaller network."
    require_memory(members * dim * bytes_each, description, hint)
