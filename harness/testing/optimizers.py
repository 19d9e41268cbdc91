"""Checks that every optimizer should pass. A docstring says what its check expects."""

import math

import numpy as np

from harness.plugin.contracts import Optimizer
from harness.testing.answers import check_answer_is_scored
from harness.testing.problems import (
    Bowl,
    CheckFailed,
    attempt,
    expect,
    leaving_global_generators_alone,
)
from harness.training.problem import Floats

_SHIFTED = np.array([0.5, -0.4, 0.3, -0.6])
_SOLVED = 1e-3  # of the first loss


def check_same_seed(optimizer: Optimizer) -> None:
    """The same seed gives the same trace."""
    for seed in (0, 1):
        first, again = (attempt(optimizer, Bowl(_SHIFTED), 250, seed).trace for _ in range(2))
        same = np.array_equal(first, again, equal_nan=True)
        expect(same, "two runs differ: draw only from rng, and keep no state between runs")


def check_no_global_random_state(optimizer: Optimizer) -> None:
    """It leaves the global random generators alone."""
    attempt(optimizer, Bowl(_SHIFTED), 5)  # so that the libraries it imports are loaded
    with leaving_global_generators_alone():
        attempt(optimizer, Bowl(_SHIFTED), 250)


def check_awkward_budgets(optimizer: Optimizer) -> None:
    """It stops cleanly on awkward budgets."""
    for evaluations in (1, 2, 7, 53, 121):
        trial = attempt(optimizer, Bowl(_SHIFTED), evaluations)
        is_clean = trial.refusals <= 100 and not trial.left_behind
        expect(is_clean, "it went on after the budget was spent: let BudgetSpent pass")


def check_infinite_losses(optimizer: Optimizer) -> None:
    """It survives losses that are all infinite."""
    attempt(optimizer, Bowl(_SHIFTED, floor=math.inf), 250)


def check_flat_losses(optimizer: Optimizer) -> None:
    """It survives a flat loss."""
    attempt(optimizer, Bowl(_SHIFTED, steepness=0, floor=1), 250)


def check_one_dimension(optimizer: Optimizer) -> None:
    """It works on a single weight."""
    attempt(optimizer, Bowl([0.5]), 250)


def check_bounds(optimizer: Optimizer) -> None:
    """If it says `bounded = True`, it stays within the bounds."""
    if getattr(optimizer, "bounded", False):
        reach = np.abs(attempt(optimizer, Bowl(6 * _SHIFTED), 500).trace).max(initial=0)
        expect(reach <= 1 + 1e-6, f"it evaluated a weight of {reach:.4g}, outside ±1")


def check_improves(optimizer: Optimizer) -> None:
    """It at least halves the loss on a shifted quadratic."""
    reduction = attempt(optimizer, Bowl(_SHIFTED), 3000).reduction
    expect(reduction < 0.5, f"after 3,000 evaluations the loss is {reduction:.3g} of the first")


def check_off_centre(optimizer: Optimizer) -> None:
    """It does about as well off-centre as centred, so it is not just drawn to zero."""
    shifted = np.tile(_SHIFTED, 3)
    # A pull towards zero shows early in some methods, and in others, such as whales, only late.
    for bowl, evaluations, factor in ((Bowl, 400, 100), (_NearStart, 3000, 1000)):
        for seed in range(3):  # one seed without the gap clears the method
            off_centre = attempt(optimizer, bowl(shifted), evaluations, seed).reduction
            if off_centre < _SOLVED:
                return  # and it will be as good later
            centred = attempt(optimizer, bowl(0 * shifted), evaluations, seed).reduction
            if off_centre <= factor * centred:
                break
        else:
            raise CheckFailed(
                f"after {evaluations:,} evaluations it leaves {centred:.2g} of the loss when "
                f"centred, but {off_centre:.2g} off-centre"
            )


class _NearStart(Bowl):
    """Starting points lie around the minimum, so that a shift makes the way no longer."""

    def draw(self, rng: np.random.Generator) -> Floats:
        return (self.centre + rng.uniform(-0.4, 0.4, self.dim)).astype(np.float32)


OPTIMIZER_CHECKS = [
    check_same_seed,
    check_no_global_random_state,
    check_awkward_budgets,
    check_infinite_losses,
    check_flat_losses,
    check_one_dimension,
    check_bounds,
    check_improves,
    check_off_centre,
    check_answer_is_scored,
]
