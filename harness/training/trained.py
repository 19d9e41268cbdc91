"""A network with an optimizer and a budget: one more Forecaster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from harness.compiled.evaluator import KernelEvaluator
from harness.data.task import Block
from harness.plugin.contracts import CompiledNetwork, Evaluator, Fit, Network, Optimizer
from harness.settings import Budget
from harness.training.clock import announcing_compilation
from harness.training.layout import Layout
from harness.training.training import Training

# In multiply-adds. Below these, threads cost more than they save: to wake, and to compile for.
_THREADED_PASS, _THREADED_RUN = 4e6, 2e11


def evaluator_for(
    layout: Layout, samples: Block, device: str = "cpu", threads: int = 1
) -> Evaluator:
    if isinstance(layout.network, CompiledNetwork) and device == "cpu":
        return KernelEvaluator(layout.network.kernels(samples), len(samples), layout.dim, threads)
    from harness.training.torch_evaluator import TorchEvaluator

    return TorchEvaluator(layout, samples, device)


@dataclass(frozen=True)
class NetworkForecast:
    network: Network

    def predict(self, weights: dict[str, NDArray[Any]], samples: Block) -> NDArray[Any]:
        """Always on the CPU, so that a stored run gives its forecasts again on any machine."""
        layout = Layout(self.network, *samples.x.shape[1:])
        with announcing_compilation():
            return evaluator_for(layout, samples).predict(layout.flatten(weights))


@dataclass(frozen=True)
class Trained(NetworkForecast):
    optimizer: Optimizer
    budget: Budget
    device: str = "cpu"
    threads: int = 1
    progress: Callable[[float], None] | None = None
    loss: Any = None  # the mean squared error, if none is given

    def fit(self, train: Block, validation: Block, seed: int) -> Fit:
        layout = Layout(self.network, *train.x.shape[1:])
        one_pass = len(train) * layout.dim
        is_long = one_pass > _THREADED_PASS and one_pass * self.budget.evaluations > _THREADED_RUN
        with announcing_compilation():
            rows = (
                evaluator_for(layout, train, self.device, self.threads if is_long else 1),
                train.y,
            )
            held_out = None
            if len(validation):
                held_out = evaluator_for(layout, validation, self.device), validation.y
            training = Training(layout, rows, held_out, self.budget, seed)
            details = vars(training.run(self.optimizer, self.progress))
        return Fit(layout.unflatten(details.pop("weights")), {**details, "n_weights": layout.dim})
