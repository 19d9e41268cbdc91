"""A model with an optimizer, a loss and a budget: one more Forecaster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from harness.compiled.evaluator import KernelEvaluator
from harness.data.task import Block
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import CompiledNetwork, Fit, Loss, Optimizer
from harness.plugin.losses import SquaredError
from harness.settings import Budget
from harness.training.clock import announcing_compilation
from harness.training.layout import Layout
from harness.training.problem import Evaluator, Problem
from harness.training.target import Target, fitted_loss
from harness.training.training import Training

# In multiply-adds. Below these, threads cost more than they save: to wake, and to compile for.
_THREADED_PASS, _THREADED_RUN = 4e6, 2e11


def evaluator_for(
    layout: Layout, samples: Block, device: str = "cpu", threads: int = 1
) -> Evaluator:
    """A network's arithmetic on some samples: its kernels if it has any, or else its module."""
    if isinstance(layout.network, CompiledNetwork) and device == "cpu":
        return KernelEvaluator(layout.network.kernels(samples), len(samples), layout.dim, threads)
    from harness.training.torch_evaluator import TorchEvaluator

    return TorchEvaluator(layout, samples, device)


@dataclass(frozen=True)
class NetworkForecast:
    """The forecasts of a network or a conceptual model, from what an optimizer found for it."""

    model: Any

    def predict(self, weights: dict[str, NDArray[Any]], samples: Block) -> NDArray[Any]:
        """Always on the CPU, so that a stored run gives its forecasts again on any machine."""
        with announcing_compilation():
            if isinstance(self.model, ConceptualModel):
                from harness.training.conceptual import simulated

                return simulated(self.model, weights, samples)
            layout = Layout(self.model, *samples.x.shape[1:])
            return evaluator_for(layout, samples).outputs(layout.flatten(weights)[None])[0]


@dataclass(frozen=True)
class Trained(NetworkForecast):
    optimizer: Optimizer
    budget: Budget
    device: str = "cpu"
    threads: int = 1
    progress: Callable[[float], None] | None = None
    loss: Loss | None = None  # the mean squared error, if none is given

    def fit(self, train: Block, validation: Block, seed: int) -> Fit:
        loss = fitted_loss(self.loss or SquaredError(), train)
        with announcing_compilation():
            space = self._space(train)
            one_pass = len(train) * space.dim
            is_long = one_pass * self.budget.evaluations > _THREADED_RUN
            threads = self.threads if is_long and one_pass > _THREADED_PASS else 1
            problem = Problem(space, self._evaluator(space, train, threads), Target(loss, train))
            held_out = None
            if len(validation):
                evaluator = self._evaluator(space, validation, 1)
                held_out = Problem(space, evaluator, Target(loss, validation))
            result = Training(problem, held_out, self.budget, seed).run(
                self.optimizer, self.progress
            )
        details = {name: value for name, value in vars(result).items() if name != "weights"}
        details |= {"n_weights": space.dim, "final_train_loss": min(result.curve["train_loss"])}
        if not isinstance(space, Layout):
            details |= space.details(result.weights)
        return Fit(space.unflatten(result.weights), details)

    def _space(self, train: Block) -> Any:
        if isinstance(self.model, ConceptualModel):
            from harness.training.conceptual import ParameterSpace

            return ParameterSpace(self.model, train)
        _, lags, features = train.x.shape
        return Layout(self.model, lags, features, self.budget.box)

    def _evaluator(self, space: Any, samples: Block, threads: int) -> Evaluator:
        if isinstance(space, Layout):
            return evaluator_for(space, samples, self.device, threads)
        return space.evaluator(samples)
