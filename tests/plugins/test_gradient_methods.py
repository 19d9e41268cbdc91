"""Compiled steps beside torch.optim, real torch classes beside a plain torch loop, and lm."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from optimizer_support import build, flat

from harness.data.task import WayBack
from harness.plugin.choice import Choice
from harness.settings import Budget
from harness.sweep.spaces import search_space
from harness.testing.problems import Bowl, attempt, leaving_global_generators_alone
from harness.training.trained import Trained
from harness_plugins.optimizers.torch_methods import Adam

COMPILED = ["sgd", "gd", "asgd", "adagrad", "rmsprop", "adadelta", "rprop"]
COMPILED += ["adam", "adamw", "nadam", "adamax", "radam"]
VARIANTS = [
    ("sgd", {"momentum": 0.9}),
    ("sgd", {"momentum": 0.9, "nesterov": True}),
    ("asgd", {"lambd": 0.1, "alpha": 0.5}),
    ("adagrad", {"lr_decay": 0.1}),
    ("rmsprop", {"momentum": 0.5, "centered": True}),
    ("adam", {"betas": [0.5, 0.9], "eps": 1e-3, "amsgrad": True}),
    ("adamw", {"betas": [0.9, 0.5], "amsgrad": True}),
    ("nadam", {"momentum_decay": 0.1, "decay": 0.9, "decay_epochs": 2}),
    ("rprop", {"etas": [0.3, 1.5], "step_sizes": [0.002, 0.02], "decay": 0.1}),
    *((name, {"weight_decay": 0.1, "decay": 0.5}) for name in COMPILED if name != "rprop"),
]


@pytest.mark.parametrize(("name", "changes"), [*((name, {}) for name in COMPILED), *VARIANTS])
def test_compiled_steps_follow_torch_optim(fit, preset, name, changes):
    smooth = preset("model", "mlp", hidden=[5], activation="tanh")
    rows = 40 if name in ("gd", "rprop") else 10
    start = flat(fit(lambda objective, rng: None, model=smooth))
    # Rprop follows signs alone, so rounding parts the two once a gradient is near zero.
    for steps in (1, 2, 3, 10, 30 if name == "rprop" else 200):
        ours, real = (
            fit(
                build(name, batch_size=rows, compiled=flag, **changes),
                steps,
                smooth,
                gradient_cost=40 / rows,
            )
            for flag in (True, False)
        )
        assert (ours.details["engine"], real.details["engine"]) == ("compiled", "interpreted")
        assert np.abs(flat(real) - start).max() > 0
        np.testing.assert_allclose(flat(ours), flat(real), atol=1e-6 + 2e-7 * steps)


@pytest.mark.parametrize(
    ("name", "changes"), [("sgd", {}), ("sgd", {"compiled": False}), ("lm", {"mu": 1e4})]
)
def test_the_steps_do_not_depend_on_the_unit_of_the_loss(preset, make_block, name, changes):
    block, network = make_block(), preset("model", "mlp", hidden=[4])
    results = []
    for unit in (1, 1000):
        scaled = replace(block, observed=unit * block.y, way_back=WayBack(span=unit))
        trained = Trained(network, build(name, **changes), Budget(15), loss=preset("loss", "peak"))
        results.append(trained.fit(scaled, make_block(0), 0))
    losses = results[1].details["curve"]["train_loss"]
    assert losses[-1] < losses[0]
    assert flat(results[0]) == pytest.approx(flat(results[1]), abs=1e-5)


@pytest.mark.parametrize("confined", [False, True])
def test_the_default_rate_is_longer_on_a_conceptual_model(confined):
    bowl = Bowl([3.0])
    bowl.confined = confined
    first_step = np.diff(attempt(build("adam"), bowl, 6).trace[:, 0])[0]
    assert first_step == pytest.approx(0.1 if confined else 0.003, rel=1e-3)
    assert build("adam").used(1, 1, confined=confined)["lr"] == pytest.approx(first_step, rel=1e-3)


@dataclass(frozen=True)
class DecayingAdam(Adam):
    weight_decay: float = 0.5


@dataclass(frozen=True)
class DecoupledAdam(DecayingAdam):
    decoupled_weight_decay: bool = True


@pytest.mark.parametrize(
    ("subclass", "same", "engine"),
    [
        (DecayingAdam(), build("adam", weight_decay=0.5, compiled=False), "compiled"),
        (DecoupledAdam(), build("adamw", weight_decay=0.5), "interpreted"),
        (Adam(options={"weight_decay": 0.5}), DecayingAdam(), "interpreted"),
    ],
)
def test_no_setting_is_lost_on_the_way_to_a_compiled_step(fit, subclass, same, engine):
    result = fit(subclass, 30)
    assert result.details["engine"] == engine
    assert flat(result) == pytest.approx(flat(fit(same, 30)), abs=1e-5)
    assert np.abs(flat(result) - flat(fit(Adam(), 30))).max() > 1e-3


def test_the_rate_decays_by_epoch():
    """On (w - c)², a step of rate r shrinks the error by 1 - 2r."""
    optimizer = build("gd", lr=0.1, decay=0.5, decay_epochs=1)
    errors = attempt(optimizer, Bowl([0.0]), 12).trace[:, 0]
    assert errors[1:] / errors[:-1] == pytest.approx([0.8, 0.9, 0.95], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "changes"), [("rprop", {}), ("torch", {"class_path": "torch.optim.Rprop"})]
)
def test_decay_shortens_the_moves_of_rprop(name, changes):
    optimizer = build(name, lr=0.01, decay=0.5, decay_epochs=1, **changes)
    moves = np.diff(attempt(optimizer, Bowl([3.0]), 12).trace[:, 0])
    assert moves == pytest.approx([0.01, 0.012 / 2, 0.0144 / 4], abs=1e-6)


class Rebinding(torch.optim.Optimizer):
    """Gradient descent that replaces its tensors' memory."""

    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    def step(self):
        for p in self.param_groups[0]["params"]:
            p.data = p.data - self.defaults["lr"] * p.grad
            p.grad = None


class SharpnessAware(torch.optim.Optimizer):
    """It steps with the gradient from further uphill, and expects a first gradient to be there."""

    def __init__(self, params, base_optimizer, **settings):
        super().__init__(params, settings)
        self.base = base_optimizer(self.param_groups, **settings)

    def step(self, closure):
        saved = {p: p.data for p in self.param_groups[0]["params"]}
        for p in saved:
            p.data = p.data + 0.3 * p.grad.sign()
        closure()
        for p, data in saved.items():
            p.data = data
        self.base.step()


class Offset(Rebinding):
    """Like a schedule-free method, it holds its answer only in evaluation mode."""

    def train(self, shift=0.25):
        for p in self.param_groups[0]["params"]:
            p.data += shift

    def eval(self):
        self.train(-0.25)


class ClosureFirst(Rebinding):
    def step(self, closure=None):
        closure()
        super().step()


@pytest.mark.parametrize(
    ("kind", "options", "gradients"),
    [
        (torch.optim.Muon, {"weight_decay": 0}, 1),
        (torch.optim.Adafactor, {}, 1),
        (Rebinding, {}, 1),
        (ClosureFirst, {}, 1),
        (SharpnessAware, {"base_optimizer": "torch.optim.SGD", "momentum": 0.5}, 2),
        (Offset, {}, 1),
    ],
)
def test_a_torch_class_ends_where_a_plain_torch_loop_does(
    fit, preset, make_block, kind, options, gradients
):
    """All rows are equal, so that their order does not matter."""
    network, block, steps = preset("model", "mlp", hidden=[32], activation="tanh"), make_block(), 4
    block = type(block)(block.x[:1].repeat(40, 0), np.full(40, 9.0), block.previous)
    path = f"{kind.__module__}.{kind.__name__}"
    adapter = build("torch", class_path=path, lr=0.01, decay=1, batch_size=20, options=options)
    result = fit(adapter, steps * gradients, network, block, gradient_cost=2)

    module = network.module(*block.x.shape[1:])
    start = fit(lambda objective, rng: None, model=network, block=block).weights
    tensors = {name: torch.tensor(values) for name, values in start.items()}
    if kind is torch.optim.Muon:
        tensors = {name: torch.atleast_2d(values) for name, values in tensors.items()}
    params = [values.requires_grad_() for values in tensors.values()]
    settings = options | {"base_optimizer": torch.optim.SGD} if kind is SharpnessAware else options
    optimizer = kind(params, lr=0.01, **settings)

    def backward():
        optimizer.zero_grad()
        shaped = {name: values.reshape(start[name].shape) for name, values in tensors.items()}
        output = torch.func.functional_call(module, shaped, torch.tensor(block.x))
        ((output - 9) ** 2).mean().backward()

    getattr(optimizer, "train", list)()
    for _ in range(steps):
        backward()
        optimizer.step(*[backward] if kind in (SharpnessAware, ClosureFirst) else [])
    getattr(optimizer, "eval", list)()
    expected = np.concatenate([values.detach().ravel() for values in params])
    assert flat(result) == pytest.approx(expected, abs=1e-3 if kind is torch.optim.Muon else 1e-5)


class Noisy(Rebinding):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad += torch.randn_like(p)
        super().step()


def test_a_torch_class_that_adds_noise_is_seeded():
    optimizer = build("torch", class_path=f"{__name__}.Noisy", lr=0.1)
    with leaving_global_generators_alone():
        first, again = (attempt(optimizer, Bowl([0.3, 0.1]), 30).trace for _ in range(2))
    assert np.array_equal(first, again)


def test_lbfgs_returns_once_it_stalls():
    trial = attempt(build("lbfgs"), Bowl([0.3, -0.2, 0.9]), 3000)
    assert trial.reduction < 1e-10
    assert trial.outcome.stop == "returned" and trial.outcome.evaluations < 300


@pytest.mark.parametrize("rows", [2, 3, 700])
def test_levenberg_marquardt_takes_the_damped_gauss_newton_step(rows):
    bowl = Bowl([0.5, -0.2, 0.1])
    bowl.design, bowl.y = np.random.default_rng(0).normal(size=(rows, 3)), np.zeros(rows)
    trial = attempt(build("lm", mu=4.0), bowl, 300)
    start, step = trial.trace[0], trial.trace[2]
    curvature, slope = bowl.design.T @ bowl.design, bowl.design.T @ bowl.outputs(start)
    assert step == pytest.approx(
        start - np.linalg.solve(curvature + 4 * np.eye(3), slope), abs=1e-5
    )
    assert trial.reduction < 1e-10 and trial.outcome.stop == "returned"


@pytest.mark.parametrize(
    ("name", "searched"),
    [("adam", {"lr", "batch_size", "decay"}), ("gd", {"lr", "decay"}), ("rprop", {"lr", "decay"})],
)
def test_tuning_searches_the_decay_and_the_batch_size_where_there_is_one(registry, name, searched):
    assert search_space(Choice("optimizer", name, name), registry).keys() == searched
