import gc
import weakref
from itertools import product

import numpy as np
import pytest
from optimizer_support import SkewedBowl, build, flat

import harness
import harness_plugins
from harness.testing.problems import Bowl, attempt

NAMES = list(harness_plugins.harness_optimizers())


@pytest.mark.parametrize(
    ("name", "model"),
    [*((name, "mlp") for name in NAMES), *product(["hs", "adam", "muon", "lm"], ["lstm", "gru"])],
)
def test_every_optimizer_trains_within_budget_and_repeatably(fit, preset, name, model):
    network = preset("model", model, hidden=[2])
    first, again = (fit(build(name), 131, network) for _ in range(2))
    losses = first.details["curve"]["train_loss"]
    assert 0 < first.details["evaluations"] <= 131
    assert losses[-1] < losses[0]
    assert np.array_equal(flat(first), flat(again))


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("_paper")])
def test_every_optimizer_starts_from_the_same_weights(fit, name):
    start = fit(lambda objective, rng: None).details["curve"]["train_loss"][0]
    assert fit(build(name), 10).details["curve"]["train_loss"][0] == start


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("_paper")])
def test_every_default_solves_a_small_problem_in_a_box_away_from_zero(name):
    optimizer, bowl = build(name), SkewedBowl()
    trial = attempt(optimizer, bowl, 1500)
    assert trial.reduction < 0.3
    if getattr(optimizer, "bounded", False):
        assert np.all((bowl.low <= trial.trace) & (trial.trace <= bowl.high))


@pytest.mark.parametrize("name", ["hs", "ihs", "sghs", "rcga", "dds", "lshade", "swarm", "sepcma"])
def test_a_search_takes_the_same_steps_wherever_its_box_lies(name):
    centred, moved = Bowl([0.25, -0.5]), Bowl([-3.75, -4.5])
    moved.low, moved.high = moved.low - 4, moved.high - 4
    here, there = (attempt(build(name), bowl, 50).trace for bowl in (centred, moved))
    assert there + 4 == pytest.approx(here, abs=1e-4)


@pytest.mark.parametrize("name", ["hs", "dds", "rcga", "lshade", "sepcma", "cmaes", "adam"])
def test_the_values_said_to_be_used_give_the_same_run(fit, name):
    default = fit(build(name), 200)
    used = build(name).used(default.details["n_weights"], 40)
    numbers = {key: value for key, value in used.items() if not isinstance(value, str)}
    assert numbers and np.array_equal(flat(fit(build(name, **numbers), 200)), flat(default))


def test_a_hybrid_splits_the_budget_and_hands_on_its_solution():
    hybrid = build("hs_adam", share=0.25, **{"first.hms": 3, "second.lr": 1e-4})
    bowl = Bowl([0.3, -0.3])
    trace = attempt(hybrid, bowl, 400).trace
    alone = attempt(build("hs", hms=3), Bowl([0.3, -0.3]), 100).trace
    assert np.array_equal(trace[:100], alone)
    assert np.array_equal(trace[100], alone[(bowl.outputs(alone) ** 2).sum(axis=1).argmin()])
    assert len(trace) == 100 + 300 // 3


@pytest.mark.parametrize(
    ("name", "changes", "dim", "message"),
    [
        ("lm", {}, 20_000, "GiB"),
        ("nelder_mead", {}, 20_000, "GiB"),
        ("cmaes", {"diagonal": False}, 20_000, "diagonal=true"),
        ("rcga", {"population": 10**6}, 1000, "optimizer.population"),
        ("pso", {"options": {"adaptiv": False}}, 5, "did you mean 'adaptive'"),
        ("adam", {"options": {"forech": False}}, 5, "did you mean 'foreach'"),
        ("torch", {"class_path": "torch.optim.Adom"}, 5, "Cannot import"),
        ("pymoo", {"class_path": "torch.optim.Adam"}, 5, "no subclass"),
        ("lshade", {"population": 10**6}, 1000, "optimizer.population"),
        ("es", {"pop_size": 10**4}, 1000, "optimizer.pop_size"),
        ("mealpy", {"options": {"popsize": 9}}, 5, "did you mean 'pop_size'"),
        ("mealpy", {"pop_size": 2}, 5, "refuses its settings"),
    ],
)
def test_what_cannot_work_is_refused_beforehand(name, changes, dim, message):
    with pytest.raises(harness.InputError, match=message):
        build(name, **changes).check(dim)


def test_a_finished_run_frees_its_rows_without_the_garbage_collector(fit, make_block):
    block = make_block()
    rows = weakref.ref(block.x.base if block.x.base is not None else block.x)
    fit(build("hs"))  # compiling leaves cycles of its own
    gc.disable()
    try:
        fit(build("hs"), block=block)
        del block
        assert rows() is None
    finally:
        gc.enable()
