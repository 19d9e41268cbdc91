"""Evaluate any torch module, on the CPU or a GPU, in bounded memory."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.func import functional_call, vmap

from harness.data.task import Block
from harness.training.callbacks import Floats, PythonEvaluator
from harness.training.layout import Layout

# Activations held at once, in floats. On the CPU, pieces that stay in cache are the faster.
_ACTIVATIONS = {"cpu": 2**22, "cuda": 2**27}


class TorchEvaluator(PythonEvaluator):
    batch = 1024

    def __init__(self, layout: Layout, samples: Block, device: str = "cpu") -> None:
        super().__init__(layout.dim)
        self._layout, self._device = layout, device
        self._module = layout.module().to(device).requires_grad_(False)
        self._x = torch.tensor(samples.x, device=device)
        self._y = torch.tensor(samples.y, dtype=torch.float32, device=device)
        per_row = layout.lags * (
            layout.features + sum(p.shape[0] for p in layout.parameters if p.shape)
        )
        self._rows = max(1, _ACTIVATIONS[device] // per_row)

    def predict(self, w: Floats, first: int = 0, last: int | None = None) -> Any:
        weights, pieces = self._tensor(w), self._x[first:last].split(self._rows)
        with self._exact():
            return torch.cat([self._forecast(weights, x) for x in pieces]).cpu().numpy()

    def losses(self, points: Floats) -> Any:
        population = self._tensor(points)
        totals = torch.zeros(len(points), dtype=torch.float64, device=self._device)
        with self._exact():
            for x, y in zip(self._x.split(self._rows), self._y.split(self._rows), strict=True):
                groups = population.split(self._rows // len(x))
                errors = ((self._forecasts(group, x) - y).square() for group in groups)
                totals += torch.cat([each.sum(1, dtype=torch.float64) for each in errors])
        return (totals / len(self._y)).cpu().numpy()

    def gradient(self, w: Floats, rows: Any, scale: float, offset: float) -> tuple[float, Any]:
        weights = self._tensor(w).requires_grad_()
        total: Any = 0.0
        # cuDNN's recurrent layers give no gradient in evaluation mode.
        with torch.enable_grad(), self._exact(cudnn=False):
            for chosen in self._tensor(rows).split(self._rows):
                forecast = self._forecast(weights, self._x[chosen])
                error = forecast.detach() - self._y[chosen]
                forecast.backward(scale * error + offset)
                total += error.square().sum(dtype=torch.float64)
        return float(total), weights.grad.cpu().numpy()  # type: ignore[union-attr]

    def _forecast(self, w: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        forecast = functional_call(self._module, self._layout.unflatten(w), (x,))
        if forecast.numel() != len(x):
            raise ValueError(f"The module gave shape {tuple(forecast.shape)} for {len(x)} samples.")
        return forecast.reshape(len(x))

    def _forecasts(self, population: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        if len(population) > 1 and self._can_batch:
            return vmap(self._forecast, in_dims=(0, None))(population, x)
        return torch.stack([self._forecast(w, x) for w in population])

    @cached_property
    def _can_batch(self) -> bool:
        if any(isinstance(part, torch.nn.RNNBase) for part in self._module.modules()):
            return False  # vmap has no rule for torch's fused recurrent layers
        try:
            two = torch.zeros(2, self._layout.dim, device=self._device)
            vmap(self._forecast, in_dims=(0, None))(two, self._x[:2])
        except RuntimeError:
            return False
        return True

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)

    def _exact(self, cudnn: bool = True) -> Any:
        """Full float32 and repeatable results on a GPU."""
        if self._device == "cpu":
            return nullcontext()
        return torch.backends.cudnn.flags(enabled=cudnn, deterministic=True, allow_tf32=False)
