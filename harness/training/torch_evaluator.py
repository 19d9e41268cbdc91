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
    """The module's parameters are views of one buffer, so that a point is loaded in one copy."""

    compiled = False

    def __init__(self, layout: Layout, samples: Block, device: str = "cpu") -> None:
        self._layout, self._device, self._on_cpu = layout, device, device == "cpu"
        self._module = layout.module().to(device).requires_grad_(False)
        self._x = torch.tensor(samples.x, device=device)
        named = dict(self._module.named_parameters())
        self._parameters = tuple(named[each.name].requires_grad_() for each in layout.parameters)
        # The buffer holds each matrix as the module does, and a point holds it transposed.
        places = layout.unflatten(np.arange(layout.dim)).values()
        self._to_buffer = np.concatenate([each.ravel() for each in places])
        self._to_point = np.argsort(self._to_buffer)
        self._staged = np.zeros(layout.dim, np.float32)
        self._buffer = self._tensor(self._staged)  # on the CPU, the same memory
        pieces = self._buffer.split([each.numel() for each in self._parameters])
        for parameter, piece in zip(self._parameters, pieces, strict=True):
            parameter.data = piece.view(parameter.shape)
        units = sum(each.shape[0] for each in layout.parameters if each.shape)
        per_row = layout.lags * (layout.features + units)
        self._piece = max(1, _ACTIVATIONS[device] // per_row)
        self._group = _GROUP_ACTIVATIONS[device] // (per_row * max(1, len(samples)))
        # vmap has no rule for torch's fused recurrent layers.
        self._can_vmap = not any(isinstance(m, torch.nn.RNNBase) for m in self._module.modules())
        self._pieces = self._x.split(self._piece)
        self.batch = max(1, min(_LARGEST_BATCH, _OUTPUTS_HELD // max(1, len(samples))))

    def outputs(self, points: Floats) -> Any:
        smallest = _SMALLEST_GROUP if self._on_cpu else 2
        with torch.no_grad(), self._exact():
            if self._can_vmap and min(len(points), self._group) >= smallest:
                together = vmap(self._functional, in_dims=(0, None))
                try:
                    groups = self._tensor(points).split(self._group)
                    return self._array(torch.cat([together(group, self._x) for group in groups]))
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
            return self._forward_all(self._rows(rows).split(self._piece))

    def pull_back(self, w: Floats, rows: Rows, cotangent: Callable[[Any], Any]) -> Any:
        # cuDNN's recurrent layers give no gradient in evaluation mode.
        with torch.enable_grad(), self._exact(cudnn=False):
            if len(rows) <= self._piece:
                self._load(w)
                outputs = self._forward(self._rows(rows))
                return self._backward(outputs, cotangent(self._array(outputs)))
            slopes, total = cotangent(self.outputs_at(w, rows)), np.zeros(len(w))
            for first in range(0, len(rows), self._piece):
                piece = slice(first, first + self._piece)
                outputs = self._forward(self._rows(rows[piece]))
                total += self._backward(outputs, slopes[piece])
            return total

    def jacobian(self, w: Floats, rows: Rows) -> tuple[Any, Floats]:
        outputs, slopes = np.empty(len(rows), np.float32), np.empty((len(rows), len(w)), np.float32)
        x = self._rows(rows).unsqueeze(1)
        with torch.enable_grad(), self._exact(cudnn=False):
            if self._can_vmap:
                one_row = grad_and_value(lambda flat, row: self._functional(flat, row)[0])
                all_rows = vmap(one_row, in_dims=(None, 0), chunk_size=self._piece)
                try:
                    found = all_rows(self._tensor(w), x)
                    slopes[:], outputs[:] = (self._array(each) for each in found)
                    return outputs, slopes
                except RuntimeError:
                    self._can_vmap = False
            self._load(w)
            for at, row in enumerate(x):
                output = self._forward(row)
                outputs[at], slopes[at] = output.item(), self._backward(output, np.ones(1))
        return outputs, slopes

    def _load(self, w: Floats) -> None:
        w.take(self._to_buffer, out=self._staged, mode="clip")  # that mode needs no buffer
        if not self._on_cpu:
            self._buffer.copy_(torch.from_numpy(self._staged))

    def _forward(self, x: torch.Tensor) -> torch.Tensor:
        return _one_per_sample(self._module(x), len(x))

    def _forward_all(self, pieces: Any) -> Any:
        outputs = [self._forward(x) for x in pieces]
        return self._array(torch.cat(outputs) if len(outputs) > 1 else outputs[0])

    def _functional(self, w: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        outputs = functional_call(self._module, self._layout.unflatten(w), (x,))
        return _one_per_sample(outputs, len(x))

    def _backward(self, outputs: torch.Tensor, cotangent: Any) -> Any:
        d_output = self._tensor(np.asarray(cotangent, np.float32))
        slopes = torch.autograd.grad(outputs, self._parameters, d_output, allow_unused=True)
        flat = [
            np.zeros(parameter.numel(), np.float32) if slope is None else self._array(slope).ravel()
            for parameter, slope in zip(self._parameters, slopes, strict=True)
        ]
        return np.concatenate(flat).take(self._to_point)

    def _rows(self, rows: Rows) -> torch.Tensor:
        return self._x.index_select(0, self._tensor(rows))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(values)
        return tensor if self._on_cpu else tensor.to(self._device)

    def _array(self, tensor: torch.Tensor) -> Any:
        return tensor.numpy(force=tensor.requires_grad or not self._on_cpu)

    def _exact(self, cudnn: bool = True) -> Any:
        """Full float32 and repeatable results on a GPU."""
        if self._on_cpu:
            return nullcontext()
        return torch.backends.cudnn.flags(enabled=cudnn, deterministic=True, allow_tf32=False)


def _one_per_sample(outputs: torch.Tensor, samples: int) -> torch.Tensor:
    if outputs.numel() != samples:
        raise ValueError(f"The module gave shape {tuple(outputs.shape)} for {samples} samples.")
    return outputs if outputs.ndim == 1 else outputs.reshape(samples)
