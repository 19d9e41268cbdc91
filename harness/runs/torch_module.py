"""A trained network with its way back, as one torch module."""

import torch

from harness.data.preparation import Preparation
from harness.data.recipe import Recipe


class ForecastModule(torch.nn.Module):
    """Maps scaled windows to (forecast - offset) / span, with the recipe's offset and span.

    Attributes:
        network: The trained network alone. Its output is what was learnt, which may be the change
            of a square root.
    """

    def __init__(self, network: torch.nn.Module, recipe: Recipe) -> None:
        super().__init__()
        preparation = Preparation.of(recipe)
        self.network = network
        self.transform, self.shift = preparation.transform, preparation.shift
        self.change, self.never_negative = preparation.change, preparation.never_negative
        self.output_offset, self.output_span = preparation.output
        self.past_offset, self.past_span = preparation.scaling[recipe.target]
        self.offset, self.span = recipe.offset, recipe.span

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """This is `WayBack.forecast`, with the last known value taken from the window."""
        level = self.output_offset + self.output_span * self.network(x)
        if self.change:
            level = level + (self.past_offset + self.past_span * x[:, -1, -1]).reshape(level.shape)
        if self.transform == "sqrt":
            level = level.clamp(min=0) ** 2 - self.shift
        elif self.transform == "log":
            level = level.exp() - self.shift
        if self.never_negative:
            level = level.clamp(min=0)
        return (level - self.offset) / self.span
