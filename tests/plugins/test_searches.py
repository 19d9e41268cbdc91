"""The compiled searches: their stated rates, and their results beside independent libraries."""

import numpy as np
import pytest
from optimizer_support import build
from scipy import stats

from harness.testing.problems import Bowl, attempt
from harness_plugins.optimizers import dds, harmony


def test_harmony_search_draws_at_its_stated_rates():
    """On a flat loss the memory never changes, so each value shows which rule made it."""
    optimizer = build("hs", hms=4, hmcr=0.8, par=0.25, bw=1e-4)
    trace = attempt(optimizer, Bowl(np.zeros(50), steepness=0), 404).trace
    gaps = np.abs(trace[4:, None] - trace[:4])
    nearest = gaps.min(axis=1)
    assert (nearest == 0).mean() == pytest.approx(0.8 * 0.75, abs=0.015)
    assert ((nearest > 0) & (nearest <= 1e-4)).mean() == pytest.approx(0.8 * 0.25, abs=0.015)
    assert (gaps == 0).mean(axis=(0, 2)) == pytest.approx([0.15] * 4, abs=0.01)
    assert stats.kstest(trace[4:][nearest > 1e-4], stats.uniform(-1, 2).cdf).pvalue > 0.001


def test_improved_harmony_search_adjusts_more_weights_by_less():
    optimizer = build(
        "ihs", hms=1, hmcr=1, adjusted_min=100, adjusted_max=900, bw_max=0.1, bw_min=0.001
    )
    trace = attempt(optimizer, Bowl(np.zeros(1000), steepness=0), 1000).trace
    for done in (0.1, 0.5, 0.9):
        moves = np.abs(trace[int(1000 * done)] - trace[0])
        assert (moves > 0).sum() == pytest.approx(100 + 800 * done, abs=50)
        assert moves.max() == pytest.approx(0.1 * 0.01**done, rel=0.05)


def test_self_adaptive_harmony_search_copies_the_best_at_its_rate():
    optimizer = build("sghs", hms=1, hmcr=1, bw_max=0.1, bw_min=0.01)
    trace = attempt(optimizer, Bowl(np.zeros(500), steepness=0), 400).trace
    moves = np.abs(trace[1:] - trace[0])
    assert (moves == 0).mean() == pytest.approx(0.9, abs=0.01)
    assert (moves[:5].max(), moves[200:].max()) == pytest.approx((0.1, 0.01), rel=0.05)


def test_dds_perturbs_fewer_weights_as_it_goes():
    trace = attempt(build("dds", starts=1, r=0.001), Bowl(np.zeros(2000), steepness=0), 1000).trace
    moves = np.diff(trace, axis=0)  # on a flat loss it accepts every step
    for step in (1, 10, 100, 500):
        expected = 1 - np.log(step) / np.log(1000)
        assert (moves[step - 1] != 0).mean() == pytest.approx(expected, abs=0.04)
    assert moves[0].std() == pytest.approx(0.001 * 2, rel=0.05)
    assert (moves != 0).any(axis=1).all()


@pytest.mark.parametrize("crossover", ["blx", "sbx"])
def test_crossovers_follow_their_published_distributions(crossover):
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


def test_rcga_mutates_at_its_rate_and_does_not_evaluate_elites_again():
    optimizer = build(
        "rcga", population=2, elites=1, crossover_rate=0, mutation_rate=0.15, sigma=0.01
    )
    first, second, child = attempt(optimizer, Bowl(np.zeros(5000), 0), 3).trace
    moves = min(child - first, child - second, key=np.count_nonzero)
    assert np.count_nonzero(moves) / 5000 == pytest.approx(0.15, abs=0.02)
    assert moves[moves != 0].std() == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("name", ["hs", "ihs", "sghs", "dds"])
def test_drawing_candidates_ahead_changes_no_step(name, monkeypatch):
    alone = attempt(build(name), Bowl([0.3, -0.5, 0.1, 0.7]), 500)
    for module in (dds, harmony):
        monkeypatch.setattr(module, "candidates_ahead", lambda objective: 16)
    ahead = attempt(build(name), Bowl([0.3, -0.5, 0.1, 0.7]), 500)
    assert len(ahead.trace) > len(alone.trace) == 500 == ahead.outcome.evaluations
    assert ahead.outcome.curve["train_loss"] == alone.outcome.curve["train_loss"]


def niapy_lshade(objective, rng):
    from niapy.algorithms.modified import LpsrSuccessHistoryAdaptiveDifferentialEvolution as Peer
    from niapy.problems import Problem
    from niapy.task import Task

    class Training(Problem):
        def _evaluate(self, x):
            return objective.loss(x)

    task = Task(Training(objective.dim, *objective.bounds), max_evals=objective.evaluations)
    Peer(population_size=30, seed=int(rng.integers(2**31))).run(task)


def cmaes_sepcma(objective, rng):
    from cmaes import SepCMA

    search = SepCMA(objective.initial(1)[0], 0.2, seed=int(rng.integers(2**31)))
    while True:
        points = np.array([search.ask() for _ in range(search.population_size)])
        search.tell(list(zip(points, objective.losses(points), strict=True)))


def pymoo_swarm(objective, rng):
    constricted = {"w": 0.7298, "c1": 1.496, "c2": 1.496, "initial_velocity": "zero"}
    options = {**constricted, "adaptive": False, "pertube_best": False}
    build("pso", pop_size=20, max_velocity_rate=0.1, options=options).minimize(objective, rng)


@pytest.mark.parametrize(
    ("name", "changes", "peer"),
    [
        (
            "lshade",
            {"population": 30, "p_best": 0.11, "archive_rate": 2.6},
            niapy_lshade,
        ),
        ("sepcma", {"sigma": 0.1, "population": 10}, cmaes_sepcma),
        ("swarm", {"population": 20, "max_speed": 0.1, "topology": "global"}, pymoo_swarm),
    ],
)
def test_the_final_loss_agrees_with_an_independent_implementation(name, changes, peer):
    """On an ellipsoid the digits gained measure the rate of convergence, which any slip changes."""
    bowl = Bowl(np.linspace(-0.4, 0.5, 10))
    bowl.design = np.diag(np.geomspace(1, 30, 10))
    reference = type("Peer", (), {"minimize": staticmethod(peer)})()
    ours, theirs = (
        np.mean([np.log10(attempt(each, bowl, 1500, seed).reduction) for seed in range(8)])
        for each in (build(name, **changes), reference)
    )
    assert ours < -3 and ours == pytest.approx(theirs, rel=0.15)


def test_the_constriction_is_the_published_one():
    assert build("swarm", phi=4.1).constriction == pytest.approx(0.72984, abs=1e-5)


def test_a_ring_converges_more_slowly_than_a_fully_informed_swarm():
    ring, informed = (
        attempt(build("swarm", topology=each), Bowl(np.full(10, 0.3)), 4000).reduction
        for each in ("ring", "global")
    )
    assert 10 * informed < ring < 0.01


@pytest.mark.parametrize(("restart", "stop"), [(True, "budget"), (False, "returned")])
def test_separable_cma_restarts_or_returns_once_converged(restart, stop):
    trial = attempt(build("sepcma", restart=restart), Bowl([0.3, -0.2]), 3000)
    assert trial.reduction < 1e-10 and trial.outcome.stop == stop
    assert (np.ptp(trial.trace[len(trial.trace) // 2 :]) > 1) == restart


@pytest.mark.parametrize("name", ["lshade", "swarm", "sepcma"])
def test_an_optimum_beyond_the_box_is_found_on_its_edge(name):
    trial = attempt(build(name), Bowl([2.0, -3.0, 0.5]), 4000)
    assert trial.outcome.weights == pytest.approx([1, -1, 0.5], abs=0.01)
