"""SCE-UA on three standard test functions, whose minima are known."""

from dataclasses import dataclass

import numpy as np
import pytest

from harness import Forcing, ParameterRange
from harness.compiled import kernel
from harness.data.forcing import Drive
from harness.data.task import Block
from harness.settings import Budget
from harness.training.trained import Trained
from harness_plugins.optimizers.sceua import SCEUA
from harness_plugins.optimizers.sceua_loop import _choose_subcomplex


def goldstein_price(x, y):
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return first * (30 + (2 * x - 3 * y) ** 2 * second) - 3


def rosenbrock(x, y):
    return 100 * (y - x**2) ** 2 + (1 - x) ** 2


def rastrigin(x, y):
    return 2 + x**2 + y**2 - np.cos(18 * x) - np.cos(18 * y)


@dataclass(frozen=True)
class Landscape:
    """A function as a model of one step, whose squared error is the function's value."""

    function: object
    reach: float
    visited: list

    @property
    def ranges(self):
        return dict.fromkeys("xy", ParameterRange(-self.reach, self.reach))

    def simulate(self, parameters, forcing):
        self.visited.append(list(parameters.values()))
        return np.sqrt([max(self.function(**parameters), 0)])


def search(function, reach, optimizer, evaluations, seed=0):
    zero, model = np.zeros(1), Landscape(function, reach, [])
    block = Block(zero[:, None, None], zero, zero, forcing=Drive(Forcing(zero), [0], zero + 1))
    nothing = Block(zero[:0, None, None], zero[:0], zero[:0])
    details = Trained(model, optimizer, Budget(evaluations)).fit(block, nothing, seed).details
    return details, np.array(model.visited)


@pytest.mark.parametrize(
    ("function", "reach", "minimum"),
    [(goldstein_price, 2, [0, -1]), (rosenbrock, 5, [1, 1]), (rastrigin, 1, [0, 0])],
)
def test_it_finds_the_global_minimum(function, reach, minimum):
    for seed in range(3):
        details, _ = search(function, reach, SCEUA(), 2000, seed)
        assert list(details["parameters"].values()) == pytest.approx(minimum, abs=0.02)
        assert details["evaluations"] == 2000


def test_a_converged_search_starts_afresh_unless_told_not_to():
    def late_spread(tolerance):
        optimizer = SCEUA(complexes=2, tolerance=tolerance)
        return search(lambda x, y: x * x + y * y, 1, optimizer, 1500)[1][700:].std()

    assert late_spread(0) < 1e-3 < 0.05 < late_spread(1e-3)


@kernel
def _count_choices(counts, stream):
    chosen = np.empty(counts.size, np.bool_)
    for _ in range(30_000):
        _choose_subcomplex(chosen, 1, stream)
        for rank in range(counts.size):
            counts[rank] += chosen[rank]


def test_ranks_are_chosen_with_the_papers_triangular_probabilities():
    counts = np.zeros(5)
    _count_choices(counts, np.zeros(1, np.uint64))
    np.testing.assert_allclose(counts / 30_000, np.array([5, 4, 3, 2, 1]) / 15, atol=0.01)


def test_default_sizes_are_duans_and_the_complexes_follow_the_budget():
    assert SCEUA().used(4, 20_000) == {"complexes": 32, "members": 9, "subcomplex": 5, "steps": 9}
    assert SCEUA().used(14, 500) == {"complexes": 2, "members": 29, "subcomplex": 15, "steps": 29}
    assert SCEUA(members=3).used(14, 500)["subcomplex"] == 3
