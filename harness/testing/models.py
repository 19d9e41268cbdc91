"""Checks that every model should pass. A docstring says what its check expects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.task import Block
from harness.plugin.contracts import CompiledNetwork, Network
from harness.runs.runner import forecast
from harness.settings import Budget
from harness.testing.problems import expect
from harness.training.layout import Layout
from harness.training.objective import Objective
from harness.training.trained import NetworkForecast, Trained

_ROWS, _LAGS, _FEATURES = 37, 3, 2


def check_batched_equals_single(model: Any) -> None:
    """A sample's forecast does not depend on the others in its batch."""
    predict = _fitted(model)
    single = [predict(_samples(slice(row, row + 1)))[0] for row in range(_ROWS)]
    gap = np.abs(predict(_samples()) - single).max()
    expect(gap < 1e-4, f"a forecast changes by {gap:.2g} when its sample comes alone")


def check_deterministic(model: Any) -> None:
    """Evaluation is deterministic: dropout is off, and a seed gives one model."""
    predict = _fitted(model)
    first, again, refitted = predict(_samples()), predict(_samples()), _fitted(model)(_samples())
    expect(np.array_equal(first, again), "two forecasts differ: draw only if self.training")
    expect(np.array_equal(first, refitted), "two models made with one seed differ")


def check_gradient(model: Any) -> None:
    """A network's gradient matches finite differences."""

    def compare(objective: Objective, rng: np.random.Generator) -> None:
        w = objective.initial(1)[0]
        gradient = objective.loss_and_grad(w)[1]
        size = np.linalg.norm(gradient)
        # Along the gradient, and along others, which find parts that it wrongly leaves at zero.
        for direction in (gradient, *rng.standard_normal((8, objective.dim))):
            unit = direction / (np.linalg.norm(direction) or 1)
            slopes = (
                (objective.loss(w + step * unit) - objective.loss(w - step * unit)) / (2 * step)
                for step in (1e-2, 1e-3)  # rounding spoils small steps, and kinks large ones
            )
            gap = min(abs(slope - gradient @ unit) for slope in slopes)
            expect(gap <= 0.02 * size + 1e-5, f"a slope is off by {gap:.2g}, against {size:.2g}")

    if isinstance(model, Network):
        Trained(model, _Probe(compare), Budget()).fit(_samples(), _samples(slice(0)), 0)


def check_kernels_match_module(model: Any) -> None:
    """A network's kernels, if it has any, compute what its torch module does."""
    if isinstance(model, CompiledNetwork):
        import torch

        layout = Layout(model, _LAGS, _FEATURES)
        module = layout.module(layout.draw(np.random.default_rng(0))).double()
        expected = module(torch.tensor(_samples().x).double()).detach().numpy().ravel()
        gap = np.abs(_fitted(model)(_samples()) - expected).max()
        expect(gap < 1e-4, f"the kernels' forecast is off by {gap:.2g}")


MODEL_CHECKS = [
    check_batched_equals_single,
    check_deterministic,
    check_gradient,
    check_kernels_match_module,
]


@dataclass(frozen=True)
class _Probe:
    minimize: Any


def _samples(rows: slice = slice(None)) -> Block:
    x = np.random.default_rng(1).random((_ROWS, _LAGS, _FEATURES), np.float32)[rows]
    previous = x[:, -1, 0].astype(np.float64)
    months = np.datetime64("2000-01-01") + np.timedelta64(30, "D") * np.arange(_ROWS)
    return Block(x, previous * x[:, 0, 1], previous, time=months[rows])


def _fitted(model: Any) -> Callable[[Block], Any]:
    if isinstance(model, Network):
        layout = Layout(model, _LAGS, _FEATURES)
        weights = layout.unflatten(layout.draw(np.random.default_rng(0)))
        model = NetworkForecast(model)
    else:
        weights = model.fit(_samples(), _samples(slice(8)), 0).weights
    return lambda samples: forecast(model, weights, samples)
