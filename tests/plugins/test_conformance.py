"""Every bundled plugin passes the kit, and each check catches a plugin that is broken for it."""

import contextlib
import itertools
import math
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import harness_plugins
from harness.plugin.choice import Choice
from harness.testing import MODEL_CHECKS, OPTIMIZER_CHECKS, CheckFailed
from harness_plugins.models.mlp import MLP


@pytest.mark.parametrize("check", OPTIMIZER_CHECKS)
@pytest.mark.parametrize("name", harness_plugins.harness_optimizers())
def test_bundled_optimizers(registry, name, check):
    check(Choice("optimizer", name, name).build(registry))


@pytest.mark.parametrize("check", MODEL_CHECKS)
@pytest.mark.parametrize("name", harness_plugins.harness_models())
def test_bundled_models(preset, name, check):
    check(preset("model", name))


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


@pytest.mark.parametrize("check", OPTIMIZER_CHECKS)
def test_each_optimizer_check_catches_its_flaw(check):
    check(FlawedWalk("none"))
    with pytest.raises(CheckFailed):
        check(FlawedWalk(check.__name__.removeprefix("check_")))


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
