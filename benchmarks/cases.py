"""A benchmark case on synthetic rows, and its time through the product's own training path."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from harness.data.task import Block
from harness.plugin.fields import updated
from harness.plugin.registry import Registry
from harness.settings import Budget
from harness.training.layout import Layout
from harness.training.trained import Trained

REGISTRY = Registry()


@cache
def samples(rows, lags, features):
    x = np.random.default_rng(0).random((rows, lags, features), np.float32)
    y = x[:, -1, :3].mean(axis=1, dtype=np.float64) ** 2
    return Block(x, y, y)


@dataclass(frozen=True)
class Probe:
    minimize: object


@dataclass(frozen=True)
class Case:
    optimizer: str
    features: int
    hidden: tuple
    rows: int
    length: int  # evaluations or, with a batch size, epochs
    batch: int | None = None
    model: str = "mlp"
    lags: int = 1
    activation: str = "relu"

    def __str__(self):
        same = len(self.hidden) > 1 and len(set(self.hidden)) == 1
        layers = f"{self.hidden[0]}x{len(self.hidden)}" if same else "-".join(map(str, self.hidden))
        kind = "" if self.model == "mlp" else f"{self.model.upper()} "
        parts = [
            self.optimizer,
            f"{kind}{self.features}-{layers}-1",
            self.activation != "relu" and self.activation,
            self.lags > 1 and f"{self.lags} lags",
            f"{self.rows:,} rows",
            self.batch and f"batch {self.batch:,}",
            f"{self.length:,} {'epochs' if self.batch else 'evaluations'}",
        ]
        return ", ".join(filter(None, parts))

    @cached_property
    def network(self):
        own = {"activation": self.activation} if self.model == "mlp" else {}
        return updated(REGISTRY.get("model", self.model).preset, {"hidden": self.hidden, **own})

    @cached_property
    def method(self):
        preset = REGISTRY.get("optimizer", self.optimizer).preset
        return replace(preset, batch_size=self.batch, decay=1.0) if self.batch else preset

    @cached_property
    def layout(self):
        return Layout(self.network, self.lags, self.features)

    @property
    def samples(self):
        return samples(self.rows, self.lags, self.features)

    def fit(self, optimizer=None, length=None, threads=1, seed=0):
        """The run's details. At a gradient cost of 1, an evaluation is an epoch."""
        budget = Budget(length or self.length, gradient_cost=1)
        trained = Trained(self.network, optimizer or self.method, budget, threads=threads)
        return trained.fit(self.samples, samples(0, self.lags, self.features), seed).details

    def seconds(self, optimizer=None, threads=1, repeats=3):
        return min(self.fit(optimizer, threads=threads)["train_seconds"] for _ in range(repeats))
