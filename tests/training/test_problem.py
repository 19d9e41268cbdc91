"""A model that has only outputs, in a box that is not symmetric."""

from types import SimpleNamespace

import numpy as np
import pytest

import harness
from harness import compiled
from harness.data.task import Block
from harness.settings import Budget
from harness.training.problem import Problem
from harness.training.target import Target
from harness.training.training import Training

TIME = np.linspace(0, 3, 50)


class Recession:
    """a * exp(-b t), as a space and an evaluator that counts its calls."""

    dim, shapes, confined, compiled, batch = 2, ((2,),), True, False, 8
    low, high = np.float32([1, 0.1]), np.float32([5, 2])

    def __init__(self):
        self.batches = []

    def draw(self, rng):
        return rng.uniform(self.low, self.high).astype(np.float32)

    def outputs(self, points):
        self.batches.append(len(points))
        return points[:, :1] * np.exp(-points[:, 1:] * TIME)


class NoSlope:
    def value(self, observed, predicted):
        return np.mean((predicted - observed) ** 2)


def train(minimize, evaluations=1000, loss=None, model=None):
    model, y = model or Recession(), 3 * np.exp(-0.7 * TIME)
    problem = Problem(model, model, Target(loss or harness.SquaredError(), Block(None, y, y)))
    return Training(problem, None, Budget(evaluations), 0).run(SimpleNamespace(minimize=minimize))


@pytest.mark.parametrize("loss", [harness.SquaredError(), NoSlope()])
def test_finite_differences_are_right_and_cost_their_passes(loss):
    def compare(objective, rng):
        decay = np.exp(-1.5 * TIME)
        errors, slopes = 2 * decay - 3 * np.exp(-0.7 * TIME), np.c_[decay, -2 * TIME * decay]
        assert objective.full_batch and objective.preferred_batch == 8
        value, gradient = objective.loss_and_grad([2, 1.5], rows=[0])
        assert value == pytest.approx(np.mean(errors**2))
        np.testing.assert_allclose(gradient, 2 * errors @ slopes / 50, rtol=5e-3)
        residuals, jacobian = objective.jacobian([2, 1.5], rows=[9, 4])
        np.testing.assert_allclose(residuals, errors[[9, 4]], rtol=1e-6)
        np.testing.assert_allclose(jacobian, slopes[[9, 4]], rtol=5e-3)

    assert train(compare, loss=loss).evaluations == 2 * (2 + 1)


def test_checkpoints_fall_inside_a_batch_without_splitting_it():
    model = Recession()
    result = train(lambda objective, rng: objective.losses(objective.initial(99)), 20, model=model)
    assert [size for size in model.batches if size > 1] == [8, 8, 4]
    assert result.curve["evaluations"][:5] == [0, 1, 2, 3, 4]


def test_candidates_after_the_first_that_passes_are_neither_charged_nor_kept():
    def minimize(objective, rng):
        points, out = np.float32([[1, 2], [2.5, 0.7], [3, 0.7]]), np.zeros(3)
        assert compiled.losses_until(objective.meter, points, 0.1, out) == 2
        assert np.isinf(out).tolist() == [True, False, True]

    result = train(minimize)
    assert (result.evaluations, result.weights[0]) == (2, 2.5)


def test_each_candidate_may_have_its_own_cutoff():
    def minimize(objective, rng):
        points, out = np.float32([[1, 2], [2.5, 0.7]]), np.zeros(2)
        compiled.losses_below(objective.meter, points, np.array([9.0, 0.0]), out)
        assert np.isinf(out).tolist() == [False, True]

    assert train(minimize).weights[0] == 2.5


def test_a_second_stage_starts_within_the_bounds():
    seen = []

    def staged(objective, rng):
        objective.loss([1.01, 1.99])
        note = SimpleNamespace(minimize=lambda stage, rng: seen.extend(stage.initial(200)))
        objective.delegate(note, rng, share=1, spread=0.5)

    train(staged)
    np.testing.assert_allclose(np.min(seen, axis=0), [1, 1.99 - 0.475], atol=0.02)
    np.testing.assert_allclose(np.max(seen, axis=0), [1.01 + 1, 2], atol=0.02)
