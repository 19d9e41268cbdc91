"""The settings that all gradient methods share, and the choice between a real torch.optim class
(torch_loop.py) and its compiled twin (gradient_rules.py)."""

from __future__ import annotations

import inspect
import math
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar, NamedTuple

import harness
from harness import Range, setting

BATCHES_PER_EPOCH, SMALLEST_DEFAULT_BATCH = 32, 16
_DESCENT_SETTINGS = {"lr", "weight_decay"}  # which a compiled rule need not know about


class Rates(NamedTuple):
    """A method's learning rates where `lr` is null.

    A conceptual model's few parameters start anywhere in their box, and a step costs a run of the
    model for each of them, so they need far longer steps than a network's weights.
    """

    network: float
    conceptual: float


@dataclass(frozen=True)
class TorchAdapter:
    """A subclass's own fields are the keyword arguments of its torch class."""

    batch_size: int | None = setting(
        None,
        f"The number of rows in a step, or 0 for all; by default rows / {BATCHES_PER_EPOCH}, "
        f"and at least {SMALLEST_DEFAULT_BATCH}",
        minimum=0,
        tune=Range(8, 1024, log=True),
    )
    decay: float = setting(
        1.0,
        "The factor by which the learning rate falls over decay_epochs",
        above=0,
        maximum=1,
        tune=Range(0.003, 1, log=True),
    )
    decay_epochs: float | None = setting(
        None, "The number of epochs that the decay takes; by default the whole run", above=0
    )
    options: dict[str, Any] = setting({}, "Further arguments for the torch class")

    torch_class: ClassVar[str]
    rates: ClassVar[Rates | None] = None
    # The flat vector is one tensor, which is the fastest, unless the method needs the layers.
    per_layer: ClassVar[bool] = False
    needs_gradient = True

    @property
    def path(self) -> str:
        return getattr(self, "class_path", None) or f"torch.optim.{self.torch_class}"

    def used(
        self, dim: int, n_rows: int, full_batch: bool = False, confined: bool = False
    ) -> dict[str, Any]:
        used: dict[str, Any] = {"batch_size": self.rows_per_step(n_rows, full_batch)}
        if lr := self.arguments(confined).get("lr"):
            used["lr"] = lr
        return used

    def check(self, dim: int) -> None:
        if self.options or hasattr(self, "class_path"):
            from harness_plugins.optimizers.torch_loop import check_arguments

            check_arguments(self.path, self.arguments())

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers.torch_loop import drive

        arguments, schedule = self.arguments(objective.confined), self._schedule(objective)
        drive(objective, rng, self.path, arguments, per_layer=self.per_layer, **schedule)

    def rows_per_step(self, n_rows: int, full_batch: bool = False) -> int:
        if full_batch:
            return n_rows
        if self.batch_size is None:
            return min(n_rows, max(SMALLEST_DEFAULT_BATCH, math.ceil(n_rows / BATCHES_PER_EPOCH)))
        return min(n_rows, self.batch_size or n_rows)

    def arguments(self, confined: bool = False) -> dict[str, Any]:
        """The keyword arguments for the torch class; if `confined`, for a conceptual model."""
        ours = {field.name for field in fields(TorchAdapter)} | {"compiled", "class_path"}
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in ours}
        if self.rates and own["lr"] is None:
            own["lr"] = self.rates.conceptual if confined else self.rates.network
        return {**{name: value for name, value in own.items() if value is not None}, **self.options}

    def _schedule(self, objective: harness.Objective) -> dict[str, Any]:
        rows = self.rows_per_step(objective.n_rows, objective.full_batch)
        return {"batch_size": rows, "decay": self.decay, "decay_epochs": self.decay_epochs}


@dataclass(frozen=True)
class CompiledAdapter(TorchAdapter):
    """A method that also has a compiled rule, which is used only if it takes every setting."""

    compiled: bool = setting(True, "Whether to use the compiled step, and not torch's own class")

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers import gradient_rules
        from harness_plugins.optimizers.descent import descend

        rule = getattr(gradient_rules, self.path.removeprefix("torch.optim.").lower(), None)
        if rule is None or self.options or not self.compiled:
            return super().minimize(objective, rng)
        arguments = self.arguments(objective.confined)
        _run, *names = inspect.signature(rule).parameters
        if not {"lr", *names} <= arguments.keys() <= {*_DESCENT_SETTINGS, *names}:
            return super().minimize(objective, rng)
        constants = {name: arguments.pop(name) for name in names}
        schedule = self._schedule(objective)
        return descend(objective, rng, partial(rule, **constants), **arguments, **schedule)
