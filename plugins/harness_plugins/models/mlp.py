"""The multi-layer perceptron."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Parameter, setting
from harness_plugins.models.stack import BiasInit, Init, Stack


@dataclass(frozen=True)
class MLP(Stack):
    """A multi-layer perceptron on the flattened window, with a linear output."""

    activation: Literal["relu", "tanh", "sigmoid"] = setting(
        "relu", "The activation function of the hidden layers"
    )
    init: Init = setting("uniform", "How the first hidden layer's weights start")
    # With "uniform" throughout, the signal fades from layer to layer, and deep networks start dead.
    deep_init: Init = setting("xavier_uniform", "How the later hidden layers' weights start")
    output_init: Init = setting("uniform", "How the output's weights start")
    bias_init: BiasInit = setting("uniform", "How the biases start")

    def parameters(self, lags: int, features: int) -> list[Parameter]:
        tensors = []
        inits = (self.init, *[self.deep_init] * (len(self.hidden) - 1), self.output_init)
        for at, (fan_in, width) in enumerate(self._layers(lags * features)):
            place = 2 * at + 1  # in the module below
            tensors.append(Parameter(f"{place}.weight", (width, fan_in), fan_in, inits[at]))
            tensors.append(Parameter(f"{place}.bias", (width,), fan_in, self.bias_init))
        return tensors

    def module(self, lags: int, features: int) -> Any:
        from torch import nn

        activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}[self.activation]
        parts: list[nn.Module] = [nn.Flatten()]
        for fan_in, width in self._layers(lags * features):
            parts += [nn.Linear(fan_in, width), activation()]
        return nn.Sequential(*parts[:-1])

    def kernels(self, samples: harness.Block) -> Any:
        from harness_plugins.models.mlp_full_batch import with_full_batches
        from harness_plugins.models.mlp_kernels import bind

        _, lags, features = samples.x.shape
        kernels = bind(self.hidden, self.activation, samples)
        return with_full_batches(kernels, lags * features, self.hidden)

    def _layers(self, inputs: int) -> list[tuple[int, int]]:
        return list(zip((inputs, *self.hidden), (*self.hidden, 1), strict=True))
