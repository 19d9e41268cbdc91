"""Which models, optimizers and losses can work together. It imports nothing heavy."""

from collections.abc import Iterator
from typing import Any

from harness.errors import InputError
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import Optimizer


def mismatch(model: Any, optimizer: Any, loss: Any) -> str:
    """Why an optimizer cannot train a model on a loss, as a sentence; empty if it can.

    An optimizer says `needs_gradient = True` or `needs_squared_errors = True`, and may have
    `check_problem(loss, model)`, which returns such a sentence or raises `InputError`.
    """
    reasons = (_mismatch_of_stage(model, stage, loss) for stage in _stages(optimizer))
    return next(filter(None, reasons), "")


def _stages(optimizer: Any) -> Iterator[Any]:
    """The optimizer, and all those that it holds as settings."""
    yield optimizer
    for value in getattr(optimizer, "__dict__", {}).values():
        if isinstance(value, Optimizer) and not isinstance(value, type):
            yield from _stages(value)


def _mismatch_of_stage(model: Any, optimizer: Any, loss: Any) -> str:
    name, loss_name = type(optimizer).__name__, type(loss).__name__
    needs_squares = getattr(optimizer, "needs_squared_errors", False)
    if needs_squares and not getattr(loss, "squared", False):
        return (
            f"{name} minimizes only squared errors, which {loss_name} is not. "
            "Use loss=mse or loss=peak, or another optimizer."
        )
    # Neither a Jacobian nor a conceptual model's finite differences need the loss's slope.
    has_gradient = hasattr(loss, "slope") or needs_squares or isinstance(model, ConceptualModel)
    if getattr(optimizer, "needs_gradient", False) and not has_gradient:
        return (
            f"{name} needs a gradient, but {loss_name} has no slope method. "
            "Add one, or use an optimizer that needs no gradient, such as hs."
        )
    if not hasattr(optimizer, "check_problem"):
        return ""
    try:
        return optimizer.check_problem(loss, model) or ""
    except InputError as error:
        return str(error)
