import contextlib
import copy
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import compiled
from harness.training import training
from harness.training.layout import Layout


def walk(objective, rng):
    best = objective.initial(1)[0]
    lowest = objective.loss(best)
    while True:
        trial = best + 0.05 * rng.standard_normal(objective.dim)
        if (loss := objective.loss(trial)) < lowest:
            best, lowest = trial, loss


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    budget=st.integers(1, 30),
    cost=st.sampled_from([1, 2.5, 3]),
    calls=st.lists(
        st.tuples(st.sampled_from("lpgjrs"), st.integers(1, 40)), min_size=1, max_size=6
    ),
)
def test_any_mix_of_calls_is_charged_as_by_hand_and_never_overspends(fit, budget, cost, calls):
    paid = [0.0]

    def mixed(objective, rng):
        w = objective.initial(1)[0]
        for kind, k in calls * 1000:
            if kind == "p":  # as many of a population as fit are evaluated
                paid[0] += 40 * min(k, (40 * budget - paid[0]) // 40)
                objective.losses(np.tile(w, (k, 1)))
            elif kind == "l":
                objective.loss(w, cutoff=0)
                paid[0] += 40
            elif kind == "r":
                objective.recommend(w)
                objective.residuals(w)
                paid[0] += 40
            elif kind == "s":
                objective.loss(w, rows=range(k))
                paid[0] += k
            elif kind == "g":
                objective.loss_and_grad(w, range(k))
                paid[0] += cost * k
            else:
                objective.jacobian(w, range(k))
                paid[0] += cost * k

    spent = fit(mixed, budget, gradient_cost=cost).details["evaluations"]
    assert spent == paid[0] / 40 <= budget


def test_calls_after_the_end_raise_again_and_are_free(fit):
    refusals = []

    def stubborn(objective, rng):
        w = objective.initial(1)[0]
        objective.losses([w] * 9)
        for call in (objective.loss_and_grad, objective.loss, objective.loss_and_grad):
            with pytest.raises(harness.BudgetSpent):
                call(w)
            refusals.append(objective.progress)

    details = fit(stubborn, 10).details
    assert refusals == [0.9] * 3
    assert (details["evaluations"], details["stop"]) == (9, "budget")
    assert not issubclass(harness.BudgetSpent, Exception)


def test_starting_points_depend_on_the_seed_alone(fit):
    seen = []

    def note(objective, rng):
        rng.random(len(seen))
        seen.append(objective.initial(len(seen) + 1))
        low, high = objective.bounds
        assert ((low <= seen[-1]) & (seen[-1] <= high)).all()

    for seed in (0, 0, 0, 1):
        fit(note, seed=seed)
    assert np.array_equal(seen[0][0], seen[1][0])
    assert np.array_equal(seen[1], seen[2][:2])
    assert not np.array_equal(seen[0][0], seen[3][0])


def test_a_cutoff_changes_no_loss_below_it(fit, make_block):
    def compare(objective, rng):
        for w in objective.initial(5):
            exact = objective.loss(w)
            assert objective.loss(w, cutoff=exact) == exact
            assert objective.loss(w, cutoff=0.999 * exact) == np.inf

    assert fit(compare, block=make_block(9000)).details["evaluations"] == 15


def test_the_result_is_the_checkpoint_with_the_lowest_validation_loss(fit, preset, make_block):
    model, few = preset("model", "mlp"), make_block(6)
    result = fit(preset("optimizer", "adam", lr=0.02), 20_000, model, few, validation=200)
    curve = result.details["curve"]
    assert 40 <= len(curve["evaluations"]) <= 52
    assert curve["evaluations"][0] == 0 and curve["evaluations"][-1] > 19_996
    assert result.details["selected"] == np.argmin(curve["validation_loss"]) < 40
    layout, held_out = Layout(model, 2, 3), make_block(200, seed=1)
    import torch

    forecast = layout.module(layout.flatten(result.weights))(torch.tensor(held_out.x))
    error = np.mean((forecast.detach().numpy().ravel() - held_out.y) ** 2)
    assert error == pytest.approx(min(curve["validation_loss"]), rel=1e-4)


def test_without_validation_the_result_is_the_best_point_seen(fit):
    losses = []

    def sample(objective, rng):
        for w in objective.initial(200):
            losses.append(objective.loss(w))

    details = fit(sample, 100).details
    assert details["selected"] == len(details["curve"]["seconds"]) - 1
    assert details["curve"]["train_loss"][-1] == min(losses)


def test_changing_arrays_afterwards_or_submitting_nan_changes_no_result(fit):
    def vandal(objective, rng):
        w = objective.initial(1)[0]
        objective.loss(w)
        w[:] = np.nan
        objective.bounds[1][:] = 0
        while True:
            assert objective.loss(w) == np.inf

    clean = fit(lambda objective, rng: objective.loss(objective.initial(1)[0]))
    np.testing.assert_equal(fit(vandal).weights, clean.weights)


def test_returning_at_once_keeps_the_starting_weights_and_says_so(fit):
    details = fit(lambda objective, rng: None).details
    assert (details["stop"], details["evaluations"]) == ("returned", 0)
    assert np.isfinite(details["curve"]["train_loss"]).all()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda o: o.loss(np.zeros(o.dim + 1)),
        lambda o: o.loss(0.0),
        lambda o: o.losses(np.zeros(o.dim)),
        lambda o: o.loss_and_grad(np.zeros(o.dim), []),
        lambda o: o.loss_and_grad(np.zeros(o.dim), [o.n_rows]),
        lambda o: o.loss_and_grad(np.zeros(o.dim), [-1]),
    ],
)
def test_a_wrong_shape_fails_the_run_even_if_the_error_is_swallowed(fit, misuse):
    def careless(objective, rng):
        while True:
            with contextlib.suppress(Exception):
                misuse(objective)

    with pytest.raises(ValueError, match=r"misused|wrong size"):
        fit(careless)


def test_swallowing_even_the_end_of_the_budget_cannot_hang_or_overspend(fit):
    def deaf(objective, rng):
        while True:
            with contextlib.suppress(BaseException):
                walk(objective, rng)

    assert fit(deaf, 30).details["evaluations"] == 30


def test_an_optimizer_that_never_asks_fails(fit, monkeypatch):
    monkeypatch.setattr(training, "STALL_SECONDS", 0.2)

    def idle(objective, rng):
        while True:
            time.sleep(0.01)

    with pytest.raises(TimeoutError, match="asked for no evaluation"):
        fit(idle)


def test_sys_exit_fails_only_the_run(fit):
    with pytest.raises(RuntimeError, match="SystemExit"):
        fit(lambda objective, rng: sys.exit(0))


def test_the_objective_refuses_to_be_copied(fit):
    with pytest.raises(TypeError, match="unmetered"):
        fit(lambda objective, rng: copy.deepcopy(objective))


@pytest.mark.parametrize("name", ["hs", "pso"])
def test_a_cap_on_seconds_ends_the_run_and_marks_it(fit, preset, name):
    details = fit(preset("optimizer", name), 10**11, seconds=0.05).details
    assert details["stop"] == "seconds" and 0 < details["evaluations"] < 10**11


@compiled.kernel
def outsiders_loop(meter, w, stream):
    lowest = compiled.loss(meter, w, np.inf)
    while compiled.running(meter):
        at = compiled.below(stream, w.size)
        before = w[at]
        w[at] += 0.1 * compiled.normal(stream)
        loss = compiled.loss(meter, w, lowest)
        if loss < lowest:
            lowest = loss
        else:
            w[at] = before


@pytest.mark.parametrize("engine", ["compiled", "interpreted"])
def test_an_outsiders_compiled_loop_is_metered_on_any_model(fit, preset, engine):
    def minimize(objective, rng):
        w = objective.initial(1)[0].astype(np.float32)
        outsiders_loop(objective.meter, w, compiled.stream_from(rng))

    model = preset("model", "gru", hidden=[3])
    details = fit(minimize, 333, model if engine == "compiled" else Module(model.module)).details
    losses = details["curve"]["train_loss"]
    assert (details["evaluations"], details["engine"]) == (333, engine)
    assert losses[-1] < losses[0] / 2


def test_an_error_in_a_later_stage_fails_the_run(fit):
    def staged(objective, rng):
        objective.delegate(SimpleNamespace(minimize=walk), rng, share=0.5)
        objective.delegate(SimpleNamespace(minimize=lambda *_: 1 / 0), rng, share=1)

    with pytest.raises(ZeroDivisionError):
        fit(staged)


def test_a_library_may_wrap_the_end_of_the_budget_in_its_own_error(fit):
    def wrapping(objective, rng):
        try:
            walk(objective, rng)
        except BaseException as error:
            raise RuntimeError("callback failed") from error

    def staged(objective, rng):
        objective.delegate(SimpleNamespace(minimize=wrapping), rng, share=0.5)
        wrapping(objective, rng)

    assert fit(staged, 100).details["evaluations"] == 100


def test_a_recommendation_replaces_the_gradient_iterate_even_after_the_budget(fit, preset):
    model = preset("model", "mlp", hidden=[4])
    layout = Layout(model, 2, 3)
    good = layout.flatten(fit(preset("optimizer", "adam"), 600, model).weights)

    def wandering(objective, rng):
        try:
            while True:
                objective.loss_and_grad(objective.initial(1)[0], [0, 1])
        finally:
            objective.recommend(good)

    @compiled.kernel
    def compiled_wandering(meter, w, answer, rows):
        compiled.recommend(meter, answer)
        slopes = w.copy()
        while compiled.running(meter):
            compiled.gradient(meter, w, rows, slopes)

    def in_a_loop(objective, rng):
        start = objective.initial(1)[0].astype(np.float32)
        compiled_wandering(objective.meter, start, good, np.arange(2))

    for minimize in (wandering, in_a_loop):
        assert np.array_equal(layout.flatten(fit(minimize, 9, model).weights), good)


@compiled.kernel
def counting_loop(meter, w, rows):
    """It holds the number of its steps in the first weight."""
    slopes = w.copy()
    w[0] = 0
    while compiled.running(meter):
        compiled.gradient(meter, w, rows, slopes)
        w[0] += 1


def test_a_cap_on_seconds_keeps_a_compiled_loops_latest_iterate(fit):
    def minimize(objective, rng):
        counting_loop(objective.meter, objective.initial(1)[0].astype(np.float32), np.arange(20))

    result = fit(minimize, 10**11, seconds=0.02, gradient_cost=2)
    assert result.details["stop"] == "seconds"
    assert result.weights["1.weight"][0, 0] == result.details["evaluations"] > 0


class Module:
    """A network from a function that makes its torch module."""

    def __init__(self, make):
        self.module = make


@pytest.mark.parametrize("call", ["loss", "loss_and_grad", "residuals"])
def test_a_models_error_on_the_optimizers_own_thread_fails_the_run(fit, call):
    import torch

    class Brittle(torch.nn.Linear):
        def forward(self, x):
            if self.bias.item() == 5:
                raise KeyError("brittle")
            return super().forward(x.flatten(1))

    def threaded(objective, rng):
        objective.loss(objective.initial(1)[0])
        with ThreadPoolExecutor(1) as pool:
            pool.submit(getattr(objective, call), np.full(objective.dim, 5))

    with pytest.raises(KeyError, match="brittle"):
        fit(threaded, model=Module(lambda lags, features: Brittle(lags * features, 1)))


def test_constant_initial_parameters_still_give_a_varied_population(fit):
    import torch

    def constant(lags, features):
        line = torch.nn.Linear(lags * features, 1)
        torch.nn.init.constant_(line.weight, 0.25), torch.nn.init.zeros_(line.bias)
        return torch.nn.Sequential(torch.nn.Flatten(), line)

    seen = []
    fit(lambda objective, rng: seen.extend(objective.initial(6)), model=Module(constant))
    assert seen[0].tolist() == [0.25] * 6 + [0]
    assert all(len(set(weight)) == 6 for weight in np.transpose(seen))


def test_the_box_widens_the_bounds_and_leaves_the_start_alone(fit):
    seen = []
    for box in (1, 4):
        fit(lambda objective, rng: seen.append((objective.bounds, objective.initial(3))), box=box)
    np.testing.assert_allclose(seen[1][0], 4 * np.array(seen[0][0]))
    np.testing.assert_equal(seen[1][1], seen[0][1])
