"""Each fast path against its plain twin: the torch module, in float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import harness
from harness.settings import Budget
from harness.training import trained
from harness.training.layout import Layout
from harness.training.problem import Problem
from harness.training.target import Target
from harness.training.torch_evaluator import TorchEvaluator
from harness.training.training import Training


def reference(layout, w, block, rows):
    module = layout.module(w.astype(np.float32)).double()
    errors = module(torch.tensor(block.x[rows]).double()).ravel() - torch.tensor(block.y[rows])
    loss = errors.square().mean()
    loss.backward()
    slopes = layout.flatten({name: p.grad.numpy() for name, p in module.named_parameters()})
    return loss.item(), slopes, errors.detach().numpy()


def comparison(layout, block):
    def compare(objective, rng):
        points = 2 * objective.initial(3)
        expected = [reference(layout, w, block, slice(None))[0] for w in points]
        assert objective.losses(points) == pytest.approx(expected, rel=2e-5, abs=1e-8)
        for rows in (np.arange(len(block)), rng.integers(len(block), size=rng.integers(1, 70))):
            loss, slopes, errors = reference(layout, points[0], block, rows)
            close = {"abs": 2e-5 * np.abs(slopes).max() + 1e-9}
            value, gradient = objective.loss_and_grad(points[0], rows)
            assert value == pytest.approx(loss, rel=2e-5, abs=1e-8)
            np.testing.assert_allclose(gradient, slopes, atol=close["abs"])
            found, jacobian = objective.jacobian(points[0], rows)
            np.testing.assert_allclose(found, errors, atol=1e-5)
            np.testing.assert_allclose(2 * errors @ jacobian / len(rows), slopes, atol=close["abs"])

    return compare


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", ["mlp", "lstm", "gru"])
def test_kernels_match_torch_on_random_shapes(fit, preset, make_block, name, seed):
    rng = np.random.default_rng(seed)
    widths = rng.choice([1, 2, 3, 7, 10, 16, 17, 33, 64, 70], rng.integers(1, 4)).tolist()
    own = {"activation": ("relu", "tanh", "sigmoid")[seed % 3]} if name == "mlp" else {}
    model = preset("model", name, hidden=widths, **own)
    block = make_block(rng.choice([1, 15, 64, 65, 200]), rng.integers(1, 5), rng.integers(1, 20))
    layout = Layout(model, *block.x.shape[1:])
    assert fit(comparison(layout, block), 10**9, model, block).details["evaluations"] > 3


@pytest.mark.parametrize(
    ("rows", "features", "width", "activation"),
    [(256, 1, 32, "relu"), (301, 10, 7, "tanh"), (2500, 3, 1, "sigmoid"), (4100, 40, 5, "relu")],
)
def test_a_full_batch_of_a_small_network_matches(
    fit, preset, make_block, rows, features, width, activation
):
    model = preset("model", "mlp", hidden=[width], activation=activation)
    block = make_block(rows, 1, features)
    layout = Layout(model, 1, features)

    def compare(objective, rng):
        comparison(layout, block)(objective, rng)
        w, swapped = objective.initial(1)[0], np.arange(rows)
        swapped[5] = 6  # it starts and ends like a run of consecutive rows, and is none
        for chosen in (swapped, np.arange(64, rows - 3), np.arange(1, rows)):
            slopes = reference(layout, w, block, chosen)[1]
            found = objective.loss_and_grad(w, chosen)[1]
            np.testing.assert_allclose(found, slopes, atol=2e-5 * np.abs(slopes).max())

    assert fit(compare, 10**9, model, block).details["evaluations"] > 3


@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_a_wide_layer_matches_on_a_few_rows(fit, preset, make_block, name):
    model, block = preset("model", name, hidden=[150]), make_block(3)
    assert (
        fit(comparison(Layout(model, 2, 3), block), 10**9, model, block).details["evaluations"] > 3
    )


@pytest.mark.parametrize("memory", [0.0, 6.0])
@pytest.mark.parametrize("hidden", [[20], [7, 18, 3]])
@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_a_long_window_matches_whether_or_not_its_gradient_fades(
    fit, preset, make_block, name, hidden, memory
):
    model, block = preset("model", name, hidden=hidden), make_block(19, 200, 2)
    layout = Layout(model, 200, 2)

    def compare(objective, rng):
        w = objective.initial(1)[0]
        for at, width in enumerate(hidden):  # the second gate is the one that keeps the state
            layout.unflatten(w)[f"layers.{at}.bias_ih_l0"][width : 2 * width] += memory
        slopes = reference(layout, w, block, slice(None))[1]
        gradient = objective.loss_and_grad(w)[1]
        np.testing.assert_allclose(gradient, slopes, atol=2e-4 * np.abs(slopes).max())

    assert fit(compare, model=model, block=block).details["evaluations"] == 3


@pytest.mark.parametrize("name", ["mlp", "lstm", "gru"])
@pytest.mark.parametrize("activations", [2**22, 500])
def test_the_batched_torch_path_matches_too(preset, make_block, monkeypatch, name, activations):
    """This is the code that device=cuda runs, here on the CPU, whole and in small pieces."""
    monkeypatch.setitem(sys.modules[TorchEvaluator.__module__]._ACTIVATIONS, "cpu", activations)
    block = make_block(23)
    layout = Layout(preset("model", name, hidden=[5, 3]), 2, 3)
    evaluator = TorchEvaluator(layout, block)
    points = np.array([layout.draw(np.random.default_rng(seed)) for seed in range(9)])
    expected = [reference(layout, w, block, slice(None))[0] for w in points]
    problem = Problem(layout, evaluator, Target(harness.SquaredError(), block))
    assert problem.losses(points) == pytest.approx(expected, rel=1e-5)
    probe = type("Probe", (), {"minimize": staticmethod(comparison(layout, block))})()
    Training(problem, None, Budget(10**9), 0).run(probe)


def test_a_broken_candidate_leaves_no_trace_in_the_next(fit, preset):
    def compare(objective, rng):
        w = objective.initial(1)[0]
        before = objective.loss(w), objective.loss_and_grad(w)
        for bad in (np.nan, np.inf, 1e30):
            objective.loss_and_grad(w * bad)
            objective.loss(w * bad)
            np.testing.assert_equal((objective.loss(w), objective.loss_and_grad(w)), before)

    for name in ("mlp", "lstm", "gru"):
        assert fit(compare, model=preset("model", name, hidden=[5, 18])).details["evaluations"] > 20


@pytest.mark.parametrize("name", ["hs", "gd"])
def test_two_threads_give_the_same_weights_as_one(fit, preset, make_block, monkeypatch, name):
    monkeypatch.setattr(trained, "_THREADED_PASS", 0)
    monkeypatch.setattr(trained, "_THREADED_RUN", 0)
    block, optimizer = make_block(20_000), preset("optimizer", name)
    one, two = (fit(optimizer, 300, block=block, threads=count) for count in (1, 2))
    np.testing.assert_equal(one.weights, two.weights)
    assert one.details["curve"]["train_loss"] == two.details["curve"]["train_loss"]


def test_large_blocks_are_summed_over_all_their_segments(fit, preset, make_block):
    block, model = make_block(9001), preset("model", "mlp", hidden=[4])
    assert (
        fit(comparison(Layout(model, 2, 3), block), 10**9, model, block).details["evaluations"] > 3
    )


def test_kernels_built_for_a_plain_processor_match_too():
    """Four lanes and no masked loads: the far end from AVX-512."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "random_shapes and mlp"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("init", "deviation"),
    [
        ("he_normal", (2 / 200) ** 0.5),
        ("he_uniform", (2 / 200) ** 0.5),
        ("xavier_normal", (2 / 500) ** 0.5),
        ("xavier_uniform", (2 / 500) ** 0.5),
        ("uniform", (1 / 600) ** 0.5),
    ],
)
def test_initializers_have_their_published_spread(preset, init, deviation):
    layout = Layout(preset("model", "mlp", hidden=[300], init=init, bias_init="zeros"), 1, 200)
    weights = layout.unflatten(layout.draw(np.random.default_rng(0)))
    assert weights["1.weight"].std() == pytest.approx(deviation, rel=0.02)
    assert not weights["1.bias"].any()
