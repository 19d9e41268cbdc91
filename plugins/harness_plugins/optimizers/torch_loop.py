"""Drive a real torch optimizer over shuffled mini-batches."""

import inspect
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

import harness
from harness.compiled import shuffle, stream_from
from harness_plugins.optimizers.class_path import (
    check_options,
    constructor_arguments,
    import_class,
)
from harness_plugins.optimizers.foreign import seeding_stray_draws


class Weights:
    """An optimizer's tensors, and the flat vector that the objective takes.

    The two share no memory, because optimizers rebind `p.data` and `p.grad` and keep the old ones.

    Args:
        objective: Gives the start and the gradients.
        per_layer: Make one tensor for each of the module's, shaped as there; else one in all.
        matrices: Give every tensor two dimensions. A bias becomes one row.
    """

    def __init__(self, objective: harness.Objective, per_layer: bool, matrices: bool) -> None:
        self._objective = objective
        self._flat = objective.initial(1)[0].astype(np.float32)
        self._slopes = np.zeros_like(self._flat)
        shapes = objective.shapes if per_layer else [self._flat.shape]
        self._values = _views(self._flat, shapes, matrices)
        self._gradients = _views(self._slopes, shapes, matrices)
        self.tensors = [torch.from_numpy(view.copy()).requires_grad_() for view in self._values]
        self._latest: tuple[bytes, float] = (b"", math.inf)  # a point, and its loss
        self._rows: Any = None
        self.lowest_loss = math.inf

    def flat(self) -> Any:
        """The tensors' current values, in a vector that the next call overwrites."""
        for view, tensor in zip(self._values, self.tensors, strict=True):
            view[...] = tensor.detach().numpy()
        return self._flat

    def assign(self, w: Any) -> None:
        self._flat[:] = w
        for view, tensor in zip(self._values, self.tensors, strict=True):
            tensor.detach().numpy()[...] = view

    def backward(self, rows: Any) -> None:
        """Give each tensor its gradient on a new batch."""
        self._rows, self._latest = rows, (b"", math.inf)
        self._differentiate()

    def closure(self) -> torch.Tensor:
        """`backward` on the same batch. It is free unless the weights have moved."""
        return torch.tensor(self._differentiate(), dtype=torch.float64)

    def _differentiate(self) -> float:
        objective, w = self._objective, self.flat()
        if (point := w.tobytes()) != self._latest[0]:
            loss, _ = objective.loss_and_grad(w, self._rows, out=self._slopes)
            if objective.loss_scale != 1:
                self._slopes /= objective.loss_scale
            self._latest = point, loss / objective.loss_scale
            self.lowest_loss = min(self.lowest_loss, loss)
        for view, tensor in zip(self._gradients, self.tensors, strict=True):
            tensor.grad = torch.from_numpy(view.copy())
        return self._latest[1]


class SharedWeights(Weights):
    """One tensor that is the flat vector itself. torch's own classes only ever step in place."""

    def __init__(self, objective: harness.Objective) -> None:
        super().__init__(objective, per_layer=False, matrices=False)
        self.tensors = [torch.from_numpy(self._flat).requires_grad_()]
        self.tensors[0].grad = torch.from_numpy(self._slopes)

    def backward(self, rows: Any) -> None:
        self._objective.loss_and_grad(self._flat, rows, out=self._slopes)
        if self._objective.loss_scale != 1:
            self._slopes /= self._objective.loss_scale


def _is_torchs_own(kind: type) -> bool:
    return kind.__module__.startswith("torch.")


def _views(flat: Any, shapes: Sequence[tuple[int, ...]], matrices: bool) -> list[Any]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    views = []
    for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True):
        if len(shape) == 2:
            views.append(part.reshape(shape).T)  # the flat vector holds it transposed
        elif matrices:
            views.append(part.reshape(shape[0] if len(shape) > 2 else 1, -1))
        else:
            views.append(part.reshape(shape))
    return views


def optimizer_class(path: str) -> Any:
    return import_class(path, torch.optim.Optimizer)


def build(kind: Any, tensors: list[Any], arguments: dict[str, Any]) -> Any:
    """An optimizer of class `kind`. One that wraps another, as SAM does, gets that by its path."""
    arguments, passed_on = dict(arguments), set()
    for name, value in arguments.items():
        if name.endswith("optimizer") and isinstance(value, str):
            arguments[name] = optimizer_class(value)
            passed_on |= constructor_arguments(arguments[name])
    check_options(kind, arguments.keys() - {"lr"}, passed_on)
    try:
        return kind(tensors, **arguments)
    except (TypeError, ValueError, RuntimeError, AssertionError) as error:
        raise harness.InputError(f"{kind.__name__} refuses its settings: {error}") from error


def check_arguments(path: str, arguments: dict[str, Any]) -> None:
    build(optimizer_class(path), [torch.zeros((2, 2), requires_grad=True)], arguments)


def drive(
    objective: harness.Objective,
    rng: Any,
    path: str,
    arguments: dict[str, Any],
    *,
    per_layer: bool,
    batch_size: int,
    decay: float,
    decay_epochs: float | None,
) -> None:
    """Spend the budget on the torch class at `path`, built with `arguments`.

    `per_layer` is as for `Weights`, and the other settings are as for `descent.descend`.
    """
    kind = optimizer_class(path)
    if _is_torchs_own(kind) and not per_layer and kind is not torch.optim.LBFGS:
        weights: Weights = SharedWeights(objective)
    else:
        weights = Weights(objective, per_layer, matrices=issubclass(kind, torch.optim.Muon))
    with _seeding_noise(rng.spawn(1)[0]):
        stepper = _Stepper(objective, build(kind, weights.tensors, arguments), weights)
        for epoch, batches in enumerate(_epochs(objective.n_rows, batch_size, rng)):
            if decay != 1:
                stepper.slow_down(
                    decay ** (epoch / decay_epochs if decay_epochs else objective.progress)
                )
            for rows in batches:
                stepper.step(rows)
            if stepper.is_stalled:
                return


@contextmanager
def _seeding_noise(rng: Any) -> Iterator[None]:
    """A class that adds noise to its steps draws it from the global generators."""
    with seeding_stray_draws(rng), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def _epochs(n_rows: int, batch_size: int, rng: Any) -> Iterator[list[Any]]:
    order, stream = np.arange(n_rows), stream_from(rng)
    batches = np.split(order, range(batch_size, n_rows, batch_size))
    while len(batches) == 1:
        yield [None]
    while True:
        shuffle(order, stream)
        yield batches


class _Stepper:
    """Takes one optimizer's steps, in the way that its class expects."""

    def __init__(self, objective: harness.Objective, optimizer: Any, weights: Weights) -> None:
        self._objective, self._optimizer, self._weights = objective, optimizer, weights
        self._rates = [group.get("lr") for group in optimizer.param_groups]
        self._ignores_rate = isinstance(optimizer, torch.optim.Rprop) or None in self._rates
        self._move_factor, self._idle_steps = 1.0, 0
        self._is_torchs_own = _is_torchs_own(type(optimizer))
        closure = inspect.signature(optimizer.step).parameters.get("closure")
        self._takes_closure = closure is not None and (
            closure.default is closure.empty or not self._is_torchs_own
        )
        self._has_modes = hasattr(optimizer, "train") and hasattr(optimizer, "eval")
        if self._has_modes:
            optimizer.train()
        self._recommend()

    @property
    def is_stalled(self) -> bool:
        return self._idle_steps > 1

    def slow_down(self, factor: float) -> None:
        """Scale the first rate by `factor`, or every move if the class has no rate to read."""
        if self._ignores_rate:
            self._move_factor = factor
        else:
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * factor

    def step(self, rows: Any) -> None:
        weights, lowest_loss = self._weights, self._weights.lowest_loss
        before = weights.flat().copy() if self._move_factor != 1 else None
        weights.backward(rows)
        if self._takes_closure:
            self._optimizer.step(weights.closure)
        elif self._is_torchs_own:
            with torch.inference_mode():  # a tenth faster, on tensors this small
                self._optimizer.step()
        else:
            self._optimizer.step()
        if before is not None:
            weights.assign(before + self._move_factor * (weights.flat() - before))
        self._recommend()
        if rows is None and isinstance(self._optimizer, torch.optim.LBFGS):
            self._restart_unless(improved=weights.lowest_loss < lowest_loss)

    def _recommend(self) -> None:
        """Where gradients are taken away from the answer, tell the objective the answer."""
        if self._has_modes:  # schedule-free methods hold it only in evaluation mode
            training_point = self._weights.flat().copy()
            self._optimizer.eval()
            self._objective.recommend(self._weights.flat())
            self._optimizer.train()
            self._weights.assign(training_point)  # without the rounding of the way there and back
        elif self._takes_closure:
            self._objective.recommend(self._weights.flat())

    def _restart_unless(self, improved: bool) -> None:
        """L-BFGS repeats a failed line search for ever. It gets one more try, with no history."""
        self._idle_steps = 0 if improved else self._idle_steps + 1
        if not improved:
            self._optimizer.state.clear()
