"""Recurrent networks over a window of data.lags steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import harness
from harness import Parameter, setting
from harness_plugins.models.stack import BiasInit, Init, Stack

_STATE_BYTES = 576  # for each unit and step: nine values, for sixteen rows at once


@dataclass(frozen=True)
class RecurrentStack(Stack):
    """Recurrent layers, and a linear output on the last step."""

    init: Init = setting("xavier_uniform", "How the weights start")
    bias_init: BiasInit = setting("uniform", "How the biases start")

    cell: ClassVar[str]  # the name of torch's layer
    gates: ClassVar[int]
    biases: ClassVar[tuple[str, ...]]

    def check(self, n_rows: int, lags: int, features: int) -> None:
        states = _STATE_BYTES * lags * sum(self.hidden)
        description = f"The {self.cell} over {lags:,} steps"
        harness.require_memory(states, description, "Lower data.lags or model.hidden.")

    def parameters(self, lags: int, features: int) -> list[Parameter]:
        """Tensors that cannot change the forecast are left out, so that no search wastes effort
        on them: an LSTM's second bias, and the recurrent matrix when the window is one step."""
        tensors, fan_in = [], features
        for at, width in enumerate(self.hidden):
            name, wide = f"layers.{at}", self.gates * width
            tensors.append(Parameter(f"{name}.weight_ih_l0", (wide, fan_in), fan_in, self.init))
            for bias in self.biases:
                tensors.append(Parameter(f"{name}.{bias}_l0", (wide,), fan_in, self.bias_init))
            if lags > 1:
                tensors.append(Parameter(f"{name}.weight_hh_l0", (wide, width), width, self.init))
            fan_in = width
        return [
            *tensors,
            Parameter("readout.weight", (1, fan_in), fan_in, self.init),
            Parameter("readout.bias", (1,), fan_in, self.bias_init),
        ]

    def module(self, lags: int, features: int) -> Any:
        from harness_plugins.models.recurrent_module import Recurrent

        return Recurrent(self.cell, features, self.hidden)

    def kernels(self, samples: harness.Block) -> Any:
        from harness_plugins.models.recurrent_kernels import bind

        return bind(self.gates, self.hidden, samples)


@dataclass(frozen=True)
class LSTM(RecurrentStack):
    """Stacked LSTM layers (Hochreiter and Schmidhuber, 1997) with a linear output."""

    cell, gates, biases = "LSTM", 4, ("bias_ih",)


@dataclass(frozen=True)
class GRU(RecurrentStack):
    """Stacked GRU layers (Cho et al., 2014) with a linear output."""

    cell, gates, biases = "GRU", 3, ("bias_ih", "bias_hh")
