"""A network's weights as one flat vector: their order, bounds and starting values."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError
from harness.plugin.contracts import CompiledNetwork, Network, Parameter, require_memory

_TRUNCATED_SPREAD = 0.87962566  # of a standard normal that is cut at two standard deviations

# Each gives a standard deviation from (fan_in, fan_out), and says whether the draw is normal.
INITIALIZERS: dict[str, tuple[Callable[[int, int], float], bool]] = {
    "zeros": (lambda fan_in, fan_out: 0.0, False),
    "uniform": (lambda fan_in, fan_out: math.sqrt(1 / (3 * fan_in)), False),  # torch's default
    "he_uniform": (lambda fan_in, fan_out: math.sqrt(2 / fan_in), False),
    "he_normal": (lambda fan_in, fan_out: math.sqrt(2 / fan_in), True),
    "xavier_uniform": (lambda fan_in, fan_out: math.sqrt(2 / (fan_in + fan_out)), False),
    "xavier_normal": (lambda fan_in, fan_out: math.sqrt(2 / (fan_in + fan_out)), True),
}
_BYTES_PER_WEIGHT = 256  # checkpoints, gradients and an optimizer's moments


class Layout:
    """The `Space` of a network on windows of `lags` steps and `features` inputs.

    `box` is a factor on every weight's bounds. Starting points are only clipped to them.
    """

    confined = False

    def __init__(self, network: Network, lags: int, features: int, box: float = 1.0) -> None:
        self.network, self.lags, self.features = network, lags, features
        self._declared = isinstance(network, CompiledNetwork)
        if isinstance(network, CompiledNetwork):
            self.parameters = network.parameters(lags, features)
            reaches = [_reach(parameter) for parameter in self.parameters]
        else:
            tensors = self._module_weights(seed=0)
            self.parameters = list(_parameters_of(tensors))
            reaches = [float(np.abs(tensor).max(initial=0)) for tensor in tensors.values()]
        self._sizes = [math.prod(parameter.shape) for parameter in self.parameters]
        self.dim = sum(self._sizes)
        if not self.dim:
            raise InputError("The model's module has no weights to train.")
        what = f"A network of {self.dim:,} weights"
        require_memory(self.dim * _BYTES_PER_WEIGHT, what, "Lower model.hidden or data.lags.")
        fan_ins = np.array([parameter.fan_in for parameter in self.parameters])
        half_widths = box * np.maximum(np.sqrt(6 / fan_ins), reaches)
        self.high = np.repeat(half_widths.astype(np.float32), self._sizes)
        self.low = -self.high

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The tensors' shapes as they lie in the flat vector."""
        return [p.shape[::-1] if len(p.shape) == 2 else p.shape for p in self.parameters]

    def draw(self, rng: np.random.Generator) -> NDArray[np.float32]:
        """Starting weights, from the network's own initializers."""
        return np.clip(self._unclipped_draw(rng), self.low, self.high)

    def draw_another(self, rng: np.random.Generator) -> NDArray[np.float32]:
        """A further member of a population, in which no weight may be the same for all."""
        w, constant = self.draw(rng), self._constant_weights
        if constant.any():  # scatter them as widely as torch's default would
            fan_ins = np.repeat([parameter.fan_in for parameter in self.parameters], self._sizes)
            w[constant] += rng.uniform(-1, 1, constant.sum()) / np.sqrt(fan_ins[constant])
        return np.clip(w, self.low, self.high)

    @cached_property
    def _constant_weights(self) -> NDArray[np.bool_]:
        first, second = (self._unclipped_draw(np.random.default_rng(seed)) for seed in (0, 1))
        return first == second

    def flatten(self, tensors: dict[str, NDArray[Any]]) -> NDArray[np.float32]:
        ordered = (tensors[parameter.name] for parameter in self.parameters)
        flat = [(tensor.T if tensor.ndim == 2 else tensor).ravel() for tensor in ordered]
        return np.concatenate(flat, dtype=np.float32)

    def unflatten(self, w: Any) -> dict[str, Any]:
        """Views of a NumPy or torch vector, named and shaped as in the module."""
        tensors, start = {}, 0
        for parameter, shape, size in zip(self.parameters, self.shapes, self._sizes, strict=True):
            tensor = w[start : start + size].reshape(shape)
            tensors[parameter.name] = tensor.T if len(shape) == 2 else tensor
            start += size
        return tensors

    def module(self, w: NDArray[np.float32] | None = None, seed: int = 0) -> Any:
        """The torch module, in evaluation mode, holding the weights `w` if they are given."""
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            module = self.network.module(self.lags, self.features).eval()
        tensors = {} if w is None else self.unflatten(torch.tensor(w))
        with torch.no_grad():
            for name, tensor in module.named_parameters():
                if name in tensors:
                    tensor.copy_(tensors[name])
                elif self._declared:
                    tensor.zero_()
        return module

    def _unclipped_draw(self, rng: np.random.Generator) -> NDArray[np.float32]:
        if self._declared:
            drawn = [_draw(parameter, rng) for parameter in self.parameters]
            return np.concatenate(drawn, dtype=np.float32)
        return self.flatten(self._module_weights(seed=int(rng.integers(2**63))))

    def _module_weights(self, seed: int) -> dict[str, NDArray[Any]]:
        named = self.module(seed=seed).named_parameters()
        return {name: tensor.detach().numpy() for name, tensor in named if tensor.requires_grad}


def _parameters_of(tensors: dict[str, NDArray[Any]]) -> Iterator[Parameter]:
    fan_in = 1
    for name, tensor in tensors.items():
        if tensor.ndim > 1:  # a bias keeps the fan-in of the matrix before it
            fan_in = math.prod(tensor.shape[1:])
        yield Parameter(name, tensor.shape, fan_in, init="")


def _reach(parameter: Parameter) -> float:
    """The largest magnitude that a parameter's initializer draws."""
    spread, is_normal = INITIALIZERS[parameter.init]
    factor = 2 / _TRUNCATED_SPREAD if is_normal else math.sqrt(3)
    return spread(parameter.fan_in, parameter.shape[0]) * factor


def _draw(parameter: Parameter, rng: np.random.Generator) -> NDArray[np.float64]:
    size = math.prod(parameter.shape)
    if not INITIALIZERS[parameter.init][1]:
        return _reach(parameter) * rng.uniform(-1, 1, size)
    values = rng.standard_normal(size)  # truncated as in Keras, which the first paper used
    while (outside := np.abs(values) > 2).any():
        values[outside] = rng.standard_normal(outside.sum())
    return _reach(parameter) * values / 2
