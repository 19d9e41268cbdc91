import gc
import weakref

import numpy as np
import pytest
from scipy import stats

import harness
import harness_plugins
from harness.plugin.choice import Choice
from harness.testing.problems import Bowl, attempt

NAMES = list(harness_plugins.harness_optimizers())
PAPERS_SIX = ["sgd", "adagrad", "rmsprop", "adadelta", "adam", "nadam"]
SOO = "pymoo.algorithms.soo.nonconvex"


@pytest.fixture(scope="module")
def build(registry):
    return lambda name, **changes: Choice("optimizer", name, name, changes).build(registry)


def flat(result):
    return np.concatenate([values.ravel() for values in result.weights.values()])


@pytest.mark.parametrize("model", ["mlp", "lstm", "gru"])
@pytest.mark.parametrize("name", NAMES)
def test_every_optimizer_trains_every_network_within_budget_and_repeatably(
    fit, preset, build, name, model
):
    network = preset("model", model, hidden=[2])
    first, again = (fit(build(name), 131, network) for _ in range(2))
    losses = first.details["curve"]["train_loss"]
    assert 0 < first.details["evaluations"] <= 131
    assert losses[-1] < losses[0]
    assert np.array_equal(flat(first), flat(again))


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("_paper")])
def test_every_optimizer_starts_from_the_same_weights(fit, build, name):
    start = fit(lambda objective, rng: None).details["curve"]["train_loss"][0]
    assert fit(build(name), 10).details["curve"]["train_loss"][0] == start


@pytest.mark.parametrize("steps", [1, 2, 3, 10, 200])
@pytest.mark.parametrize(
    ("name", "changes"),
    [*((name, {}) for name in PAPERS_SIX), ("sgd", {"momentum": 0.9}), ("gd", {}),
     ("adam", {"betas": [0.5, 0.9], "eps": 1e-3, "decay": 0.5}),
     ("nadam", {"momentum_decay": 0.1, "decay": 0.9, "decay_epochs": 2})],
)  # fmt: skip
def test_compiled_steps_follow_torch_optim(fit, preset, build, name, changes, steps):
    smooth, rows = preset("model", "mlp", hidden=[5], activation="tanh"), 40 if name == "gd" else 10
    ours, real = (
        fit(
            build(name, batch_size=rows, compiled=flag, **changes),
            steps,
            smooth,
            gradient_cost=40 / rows,
        )
        for flag in (True, False)
    )
    start = flat(fit(lambda objective, rng: None, model=smooth))
    assert (ours.details["engine"], real.details["engine"]) == ("compiled", "interpreted")
    assert np.abs(flat(real) - start).max() > 0
    np.testing.assert_allclose(flat(ours), flat(real), atol=1e-6 + 2e-7 * steps)


@pytest.mark.parametrize(
    "changes", [{"amsgrad": True}, {"weight_decay": 0.1}, {"options": {"maximize": True}}]
)
def test_a_setting_that_the_compiled_step_lacks_selects_the_real_class(fit, build, changes):
    plain, changed = (fit(build("adam", betas=[0.9, 0.5], **each)) for each in ({}, changes))
    assert changed.details["engine"] == "interpreted"
    assert np.abs(flat(plain) - flat(changed)).max() > 1e-4


def test_the_rate_decays_by_epoch(build):
    """On (w - c)², a step of rate r shrinks the error by 1 - 2r."""
    optimizer = build("gd", lr=0.1, decay=0.5, decay_epochs=1)
    errors = attempt(optimizer, Bowl([0.0]), 12).trace[:, 0]
    assert errors[1:] / errors[:-1] == pytest.approx([0.8, 0.9, 0.95], rel=1e-5)


def test_harmony_search_draws_at_its_stated_rates(build):
    """On a flat loss the memory never changes, so each value shows which rule made it."""
    optimizer = build("hs", hms=4, hmcr=0.8, par=0.25, bw=1e-4)
    trace = attempt(optimizer, Bowl(np.zeros(50), steepness=0), 404).trace
    gaps = np.abs(trace[4:, None] - trace[:4])
    nearest = gaps.min(axis=1)
    assert (nearest == 0).mean() == pytest.approx(0.8 * 0.75, abs=0.015)
    assert ((nearest > 0) & (nearest <= 1e-4)).mean() == pytest.approx(0.8 * 0.25, abs=0.015)
    assert (gaps == 0).mean(axis=(0, 2)) == pytest.approx([0.15] * 4, abs=0.01)
    assert stats.kstest(trace[4:][nearest > 1e-4], stats.uniform(-1, 2).cdf).pvalue > 0.001


def test_improved_harmony_search_adjusts_more_weights_by_less(build):
    optimizer = build(
        "ihs", hms=1, hmcr=1, adjusted_min=100, adjusted_max=900, bw_max=0.1, bw_min=0.001
    )
    trace = attempt(optimizer, Bowl(np.zeros(1000), steepness=0), 1000).trace
    for done in (0.1, 0.5, 0.9):
        moves = np.abs(trace[int(1000 * done)] - trace[0])
        assert (moves > 0).sum() == pytest.approx(100 + 800 * done, abs=50)
        assert moves.max() == pytest.approx(0.1 * 0.01**done, rel=0.05)


def test_self_adaptive_harmony_search_copies_the_best_at_its_rate(build):
    optimizer = build("sghs", hms=1, hmcr=1, bw_max=0.1, bw_min=0.01)
    trace = attempt(optimizer, Bowl(np.zeros(500), steepness=0), 400).trace
    moves = np.abs(trace[1:] - trace[0])
    assert (moves == 0).mean() == pytest.approx(0.9, abs=0.01)
    assert (moves[:5].max(), moves[200:].max()) == pytest.approx((0.1, 0.01), rel=0.05)


def test_dds_perturbs_fewer_weights_as_it_goes(build):
    trace = attempt(build("dds", starts=1, r=0.001), Bowl(np.zeros(2000), steepness=0), 1000).trace
    moves = np.diff(trace, axis=0)  # on a flat loss it accepts every step
    for step in (1, 10, 100, 500):
        expected = 1 - np.log(step) / np.log(1000)
        assert (moves[step - 1] != 0).mean() == pytest.approx(expected, abs=0.04)
    assert moves[0].std() == pytest.approx(0.001 * 2, rel=0.05)
    assert (moves != 0).any(axis=1).all()


@pytest.mark.parametrize("crossover", ["blx", "sbx"])
def test_crossovers_follow_their_published_distributions(build, crossover):
    optimizer = build(
        "rcga",
        population=2,
        elites=0,
        tournament=1,
        crossover=crossover,
        crossover_rate=1,
        mutated=0,
    )
    for seed in range(20):
        mother, father, child, _ = attempt(optimizer, Bowl(np.zeros(4000), 0), 4, seed).trace
        if not (np.array_equal(child, mother) or np.array_equal(child, father)):
            break
    inner = (np.abs(mother) < 0.2) & (np.abs(father) < 0.2)  # where the bounds hardly clip
    beta = np.abs((2 * child - mother - father) / (father - mother))[inner]
    laws = {
        "blx": stats.uniform(0, 2).cdf,
        "sbx": lambda b: np.where(b < 1, b**3 / 2, 1 - b**-3.0 / 2),
    }
    assert stats.kstest(beta, laws[crossover]).pvalue > 0.001


def test_rcga_mutates_at_its_rate_and_does_not_evaluate_elites_again(build):
    optimizer = build(
        "rcga", population=2, elites=1, crossover_rate=0, mutation_rate=0.15, sigma=0.01
    )
    first, second, child = attempt(optimizer, Bowl(np.zeros(5000), 0), 3).trace
    moves = min(child - first, child - second, key=np.count_nonzero)
    assert np.count_nonzero(moves) / 5000 == pytest.approx(0.15, abs=0.02)
    assert moves[moves != 0].std() == pytest.approx(0.01, rel=0.1)


def test_levenberg_marquardt_takes_the_damped_gauss_newton_step(build):
    centre = np.array([0.5, -0.2])
    trial = attempt(build("lm", mu=4.0), Bowl(centre, steepness=4), 200)
    start, step = trial.trace[0], trial.trace[3]  # between them lie the Jacobian's two rows
    assert step == pytest.approx(start - 4 * (start - centre) / (4 + 4.0), abs=1e-6)
    assert trial.reduction < 1e-10 and trial.outcome.stop == "returned"


def test_a_hybrid_splits_the_budget_and_hands_on_its_solution(build):
    hybrid = build("hs_adam", share=0.25, **{"first.hms": 3, "second.lr": 1e-4})
    bowl = Bowl([0.3, -0.3])
    trace = attempt(hybrid, bowl, 400).trace
    alone = attempt(build("hs", hms=3), Bowl([0.3, -0.3]), 100).trace
    assert np.array_equal(trace[:100], alone)
    assert np.array_equal(trace[100], alone[bowl.losses(alone).argmin()])
    assert len(trace) == 100 + 300 // 3


@pytest.mark.parametrize(
    "path",
    ["sres.SRES", "isres.ISRES", "nrbo.NRBO", "pso_ep.EPPSO", "random_search.RandomSearch",
     "ga_niching.NicheGA", "brkga.BRKGA", "direct.DIRECT", "cmaes.CMAES"],
)  # fmt: skip
def test_other_pymoo_algorithms_run_by_class_path(build, path):
    optimizer = build("pymoo", class_path=f"{SOO}.{path}")
    first, again = (attempt(optimizer, Bowl([0.3, -0.5, 0.1]), 1300) for _ in range(2))
    assert np.array_equal(first.trace, again.trace)
    assert len(first.trace) <= 1300 and first.reduction < 0.5


def test_a_third_party_torch_optimizer_runs_by_class_path(fit, build, tmp_path, monkeypatch):
    (tmp_path / "sign_descent.py").write_text(
        "import torch\n"
        "class Sign(torch.optim.Optimizer):\n"
        "    def __init__(self, params, lr=1.0):\n"
        "        super().__init__(params, {'lr': lr})\n"
        "    def step(self, closure=None):\n"
        "        closure()\n"
        "        for p in self.param_groups[0]['params']:\n"
        "            p.data -= self.param_groups[0]['lr'] * p.grad.sign()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    trace = attempt(build("torch", class_path="sign_descent.Sign", lr=0.01), Bowl([3.0]), 9).trace
    assert np.diff(trace[:, 0]) == pytest.approx([0.01, 0.01], abs=1e-6)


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
    ],
)
def test_what_cannot_work_is_refused_beforehand(build, name, changes, dim, message):
    with pytest.raises(harness.InputError, match=message):
        build(name, **changes).check(dim)


def test_a_finished_run_frees_its_rows_without_the_garbage_collector(fit, build, make_block):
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
