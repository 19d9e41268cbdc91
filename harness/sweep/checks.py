"""Refuse what cannot run, before anything is written."""

from typing import Any

from harness.data.task import Task
from harness.errors import InputError
from harness.plugin.conceptual import ConceptualModel, ranges_of
from harness.runs.plan import Method, Plan
from harness.training.layout import Layout
from harness.training.target import fitted_loss


def check(method: Method, task: Task, plan: Plan) -> int:
    """Let the method's plugins refuse the task's size.

    Returns:
        The number of parameters that its optimizer searches; 0 if that is unknown or none.
    """
    if plan.sweep.tune and plan.sweep.tune_on == "validation" and not len(task.validation.block):
        raise InputError(
            "Tuning is scored on the validation block: set split.validation=0.15, or tune_on=train."
        )
    model = method.model.build(plan.registry)
    if hasattr(model, "check"):
        model.check(*task.train.block.x.shape)
    if hasattr(model, "applies") and not model.applies(task.train.block):
        model.fit(task.train.block, task.validation.block, 0)  # which refuses, and says why
    if not (method.optimizer and (dim := _dimension(model, task))):
        return 0
    if method.loss:
        fitted_loss(method.loss.build(plan.registry), task.train.block)
    for part in method.optimizer.parts(plan.registry):
        if check_size := getattr(part.build(plan.registry), "check", None):
            check_size(dim)
    if method.device == "cuda" and not plan.sweep.cluster:
        _require_gpu()
    return dim


def _dimension(model: Any, task: Task) -> int:
    if isinstance(model, ConceptualModel):
        return max(1, sum(each.low < each.high for each in ranges_of(model).values()))
    try:
        return Layout(model, *task.train.block.x.shape[1:]).dim
    except InputError:
        raise
    except Exception:  # a broken module fails its own runs, with a traceback
        return 0


def _require_gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        raise InputError(
            f"device=cuda, but torch {torch.__version__} finds no GPU. Install a CUDA build of "
            "torch and the NVIDIA driver, or use device=cpu."
        )
