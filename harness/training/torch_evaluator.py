"""Evaluate any torch module, on the CPU or a GPU, in bounded memory."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch.func import functional_call, grad_and_value, vmap

from harness.data.task import Block
from harness.training.layout import Layout
from harness.training.problem import Floats, Rows

# Activations held at once, in floats. On the CPU, pieces that stay in cache are the faster.
_ACTIVATIONS = {"cpu": 2**22, "cuda": 2**27}
# On the CPU, `vmap` gains only while a candidate's own arithmetic is less than torch's overhead.
# It takes groups of at least that many candidates, whose activations fit in that many floats.
_SMALLEST_GROUP, _GROUP_ACTIVATIONS = 8, {"cpu": 2**20, "cuda": 2**27}
_LARGEST_BATCH, _OUTPUTS_HELD = 1024, 2**22


class TorchEvaluator:
    """The module's parameters are filled in place, which spares each call `functional_call`."""

    compiled = False

    def __init__(self, layout: Layout, samples: Block, device: str = "cpu") -> None:
        self._layout, self._device = layout, device
        self._module = layout.module().to(device).requires_grad_(False)
        self._x = torch.tensor(samples.x, device=device)
        named = dict(self._module.named_parameters())
        self._parameters = [named[each.name].requires_grad_() for each in layout.parameters]
        self._flat, self._slopes = torch.zeros(2, layout.dim, device=device)
        self._sources = list(layout.unflatten(self._flat).values())
        self._slope_views = list(layout.unflatten(self._slopes).values())
        self._is_recurrent = any(isinstance(m, torch.nn.RNNBase) for m in self._module.modules())
        units = sum(each.shape[0] for each in layout.parameters if each.shape)
        per_row = layout.lags * (layout.features + units)
        self._piece = max(1, _ACTIVATIONS[device] // per_row)
        self._group = _GROUP_ACTIVATIONS[device] // (per_row * max(1, len(samples)))
        self._can_vmap = not self._is_recurrent  # it has no rule for torch's fused layers
        self._pieces = self._x.split(self._piece)
        self.batch = max(1, min(_LARGEST_BATCH, _OUTPUTS_HELD // max(1, len(samples))))

    def outputs(self, points: Floats) -> Any:
        smallest = 2 if self._device == "cuda" else _SMALLEST_GROUP
        with torch.no_grad(), self._exact():
            if self._can_vmap and min(len(points), self._group) >= smallest:
                together = vmap(self._functional, in_dims=(0, None))
                try:
                    groups = self._tensor(points).split(self._group)
                    return torch.cat([together(group, self._x) for group in groups]).cpu().numpy()
                except RuntimeError:  # the plain way raises again, if vmap was not the cause
                    self._can_vmap = False
            out = np.empty((len(points), len(self._x)), np.float32)
            for w, row in zip(points, out, strict=True):
                self._load(w)
                row[:] = self._forward_all(self._pieces)
            return out

    def outputs_at(self, w: Floats, rows: Rows) -> Any:
        with torch.no_grad(), self._exact():
            self._load(w)
            return self._forward_all(self._x[self._tensor(rows)].split(self._piece))

    def pull_back(self, w: Floats, rows: Rows, cotangent: Callable[[Any], Any]) -> Any:
        # cuDNN's recurrent layers give no gradient in evaluation mode.
        with torch.enable_grad(), self._exact(cudnn=False):
            if len(rows) <= self._piece:
                self._load(w)
                outputs = self._forward(self._x.index_select(0, self._tensor(rows)))
                return self._backward(outputs, cotangent(outputs.detach().cpu().numpy()))
            slopes, total = cotangent(self.outputs_at(w, rows)), np.zeros(len(w))
            for first in range(0, len(rows), self._piece):
                piece = slice(first, first + self._piece)
                outputs = self._forward(self._x[self._tensor(rows[piece])])
                total += self._backward(outputs, slopes[piece])
            return total

    def jacobian(self, w: Floats, rows: Rows) -> tuple[Any, Floats]:
        outputs, slopes = np.empty(len(rows), np.float32), np.empty((len(rows), len(w)), np.float32)
        x = self._x[self._tensor(rows)].unsqueeze(1)
        with torch.enable_grad(), self._exact(cudnn=False):
            if self._can_vmap:
                one_row = grad_and_value(lambda flat, row: self._functional(flat, row)[0])
                all_rows = vmap(one_row, in_dims=(None, 0), chunk_size=self._piece)
                try:
                    found = all_rows(self._tensor(w), x)
                    slopes[:], outputs[:] = (each.detach().cpu().numpy() for each in found)
                    return outputs, slopes
                except RuntimeError:
                    self._can_vmap = False
            self._load(w)
            for at, row in enumerate(x):
                output = self._forward(row)
                outputs[at], slopes[at] = output.item(), self._backward(output, np.ones(1))
        return outputs, slopes

    def _load(self, w: Floats) -> None:
        self._flat.copy_(torch.from_numpy(w))
        with torch.no_grad():
            torch._foreach_copy_(self._parameters, self._sources)

    def _forward(self, x: torch.Tensor) -> torch.Tensor:
        return _one_per_sample(self._module(x), len(x))

    def _forward_all(self, pieces: Any) -> Any:
        outputs = [self._forward(x) for x in pieces]
        return (torch.cat(outputs) if len(outputs) > 1 else outputs[0]).cpu().numpy()

    def _functional(self, w: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        outputs = functional_call(self._module, self._layout.unflatten(w), (x,))
        return _one_per_sample(outputs, len(x))

    def _backward(self, outputs: torch.Tensor, cotangent: Any) -> Any:
        d_output = torch.from_numpy(np.asarray(cotangent, np.float32)).to(self._device)
        slopes = torch.autograd.grad(outputs, self._parameters, d_output, materialize_grads=True)
        torch._foreach_copy_(self._slope_views, slopes)
        return self._slopes.cpu().numpy().copy()

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)

    def _exact(self, cudnn: bool = True) -> Any:
        """Full float32 and repeatable results on a GPU."""
        if self._device == "cpu":
            return nullcontext()
        return torch.backends.cudnn.flags(enabled=cudnn, deterministic=True, allow_tf32=False)


def _one_per_sample(outputs: torch.Tensor, samples: int) -> torch.Tensor:
    if outputs.numel() != samples:
        raise ValueError(f"The module gave shape {tuple(outputs.shape)} for {samples} samples.")
    return outputs.reshape(samples)
