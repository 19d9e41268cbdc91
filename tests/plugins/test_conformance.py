"""Every bundled plugin passes the kit, and each check catches a plugin that is broken for it."""

import contextlib
import itertools
import math
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import harness
import harness_plugins
from harness.plugin.choice import Choice
from harness.testing import (
    LOSS_CHECKS,
    MODEL_CHECKS,
    OPTIMIZER_CHECKS,
    CheckFailed,
    checks_for_model,
)
from harness.testing.answers import check_answer_is_scored
from harness.testing.optimizers import check_off_centre
from harness_plugins.models.mlp import MLP


@pytest.mark.parametrize("check", OPTIMIZER_CHECKS)
@pytest.mark.parametrize("name", harness_plugins.harness_optimizers())
def test_bundled_optimizers(registry, name, check):
    check(Choice("optimizer", name, name).build(registry))


@pytest.mark.parametrize("name", harness_plugins.harness_models())
def test_bundled_models(preset, name):
    model = preset("model", name)
    for check in checks_for_model(model):
        check(model)


@pytest.mark.parametrize("check", LOSS_CHECKS)
@pytest.mark.parametrize("name", harness_plugins.harness_losses())
def test_bundled_losses(preset, name, check):
    check(preset("loss", name))


@dataclass
class FlawedWalk:
    flaw: str
    bounded = True

    def minimize(self, objective, rng):
        while self.flaw == "awkward_budgets":
            with contextlib.suppress(BaseException):
                objective.loss(np.zeros(objective.dim))
        rng = {"same_seed": np.random.default_rng(), "no_global_random_state": np.random}.get(
            self.flaw, rng
        )
        best = objective.initial(1)[0]
        lowest = objective.loss(best)
        for step in itertools.count():
            trial = best + 0.1 * rng.standard_normal(objective.dim)
            trial = trial * 0.5 if self.flaw == "off_centre" else trial
            trial = trial if self.flaw == "bounds" else np.clip(trial, *objective.bounds)
            loss = objective.loss(best if self.flaw == "improves" else trial)
            if self.flaw == "infinite_losses":
                math.ceil(loss)
            elif self.flaw == "flat_losses" and step == 0:
                lowest += 0 / (loss - lowest)
            elif self.flaw == "one_dimension":
                trial[1] += 0
            if loss < lowest:
                best, lowest = trial, loss


@pytest.mark.parametrize("check", [c for c in OPTIMIZER_CHECKS if c is not check_answer_is_scored])
def test_each_optimizer_check_catches_its_flaw(check):
    check(FlawedWalk("none"))
    with pytest.raises(CheckFailed):
        check(FlawedWalk(check.__name__.removeprefix("check_")))


def test_the_whale_algorithm_is_caught_being_drawn_to_zero(preset):
    pytest.importorskip("mealpy")
    whales = preset("optimizer", "mealpy", class_path="mealpy.swarm_based.WOA.OriginalWOA")
    with pytest.raises(CheckFailed, match="3,000 evaluations"):
        check_off_centre(whales)


@dataclass
class Descent:
    """Methods whose answer is `w`, and which take their gradients or losses elsewhere."""

    kind: str
    recommends: bool = False

    def minimize(self, objective, rng):
        w = objective.initial(1)[0]
        fast = w.copy()
        for step in itertools.count(1):
            rows, previous = rng.choice(objective.n_rows, 16, replace=False), w
            if self.kind == "sharpness-aware":
                slope = objective.loss_and_grad(w, rows)[1]
                uphill = w + 0.05 * slope / np.linalg.norm(slope)
                w = w - 0.02 * objective.loss_and_grad(uphill, rows)[1]
            elif self.kind == "schedule-free":
                fast = fast - 0.01 * objective.loss_and_grad(0.9 * w + 0.1 * fast, rows)[1]
                w = w + (fast - w) / step
            elif self.kind == "perturbed":
                w = w - 0.1 * objective.loss_and_grad(w + rng.normal(0, 0.2, w.size))[1]
            elif self.kind == "losses on rows":
                move = rng.normal(0, 0.05, w.size)
                losses = [objective.loss(w + sign * move, rows=rows) for sign in (1, -1)]
                w = w - 5 * (losses[0] - losses[1]) * move
            else:
                w = previous - 0.1 * objective.loss_and_grad(w, rows)[1]
            if self.recommends:
                objective.recommend(w)


@pytest.mark.parametrize(
    "kind", ["sharpness-aware", "schedule-free", "perturbed", "losses on rows"]
)
def test_a_method_that_needs_recommend_is_caught(kind):
    check_answer_is_scored(Descent("plain"))
    check_answer_is_scored(Descent(kind, recommends=True))
    with pytest.raises(CheckFailed, match=r"objective\.recommend"):
        check_answer_is_scored(Descent(kind))


@dataclass
class FlawedLoss:
    flaw: str
    rowwise = squared = True

    def value(self, observed, predicted):
        squares = np.mean((predicted - observed) ** 2)
        if self.flaw == "repeatable":
            predicted -= observed
        flawed = {"value": -squares, "rowwise": squares**0.5, "squared": 2 * squares}
        return flawed.get(self.flaw, squares)

    def slope(self, observed, predicted):
        return 2 * (predicted - observed) / (1 if self.flaw == "slope" else observed.size)


class BeyondFloat32(harness.SquaredError):
    @staticmethod
    def terms(error, weight):
        return (error * error + 1e7 - 1e7,)


@pytest.mark.parametrize("check", LOSS_CHECKS)
def test_each_loss_check_catches_its_flaw(check):
    flaw = check.__name__.removeprefix("check_")
    check(FlawedLoss("none"))
    with pytest.raises(CheckFailed):
        check(BeyondFloat32() if flaw == "compiled" else FlawedLoss(flaw))


class FlawedModule(torch.nn.Module):
    def __init__(self, flaw, inputs):
        super().__init__()
        self.flaw, self.first = flaw, torch.nn.Linear(inputs, 4)
        self.dropout, self.last = torch.nn.Dropout(), torch.nn.Linear(4, 1)

    def forward(self, x):
        hidden = self.dropout(self.first(x.flatten(1)).tanh())
        if self.flaw == "batched_equals_single":
            hidden = hidden - hidden.mean(0)
        elif self.flaw == "deterministic":
            hidden = torch.nn.functional.dropout(hidden)
        elif self.flaw == "gradient":
            hidden = hidden.detach()
        return self.last(hidden)


@dataclass
class FlawedNetwork:
    flaw: str

    def module(self, lags, features):
        return FlawedModule(self.flaw, lags * features)


class OtherKernels(MLP):
    def kernels(self, samples):
        return MLP(activation="tanh").kernels(samples)


@pytest.mark.parametrize("check", MODEL_CHECKS)
def test_each_model_check_catches_its_flaw(check):
    flaw = check.__name__.removeprefix("check_")
    check(FlawedNetwork("none"))
    with pytest.raises(CheckFailed):
        check(OtherKernels() if flaw == "kernels_match_module" else FlawedNetwork(flaw))
