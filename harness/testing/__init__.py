"""The conformance kit: what `python -m harness check` runs, as pytest cases too.

    @pytest.mark.parametrize("check", harness.testing.OPTIMIZER_CHECKS)
    def test_contract(check):
        check(MyOptimizer())

A check raises `CheckFailed`, which is an `AssertionError`, with the reason.
"""

from collections.abc import Callable, Sequence
from typing import Any

from harness.plugin.conceptual import ConceptualModel
from harness.testing.conceptual import CONCEPTUAL_CHECKS
from harness.testing.losses import LOSS_CHECKS
from harness.testing.models import MODEL_CHECKS
from harness.testing.optimizers import OPTIMIZER_CHECKS
from harness.testing.problems import CheckFailed

__all__ = [
    "CONCEPTUAL_CHECKS",
    "LOSS_CHECKS",
    "MODEL_CHECKS",
    "OPTIMIZER_CHECKS",
    "CheckFailed",
    "checks_for_model",
]


def checks_for_model(model: Any) -> Sequence[Callable[[Any], None]]:
    """The checks that suit this kind of model."""
    return CONCEPTUAL_CHECKS if isinstance(model, ConceptualModel) else MODEL_CHECKS
