"""The adapters to pymoo and mealpy."""

import contextlib
import logging
import sys

import numpy as np
import pytest
from optimizer_support import build

import harness
from harness.testing.problems import Bowl, attempt, leaving_global_generators_alone
from harness_plugins.optimizers import pymoo_adapter

SOO = "pymoo.algorithms.soo.nonconvex"


@pytest.mark.parametrize(
    "path",
    ["sres.SRES", "isres.ISRES", "nrbo.NRBO", "pso_ep.EPPSO", "random_search.RandomSearch",
     "ga_niching.NicheGA", "brkga.BRKGA", "direct.DIRECT", "cmaes.CMAES", "g3pcx.G3PCX"],
)  # fmt: skip
def test_other_pymoo_algorithms_run_by_class_path(path):
    optimizer = build("pymoo", class_path=f"{SOO}.{path}")
    optimizer.check(3)
    first, again = (attempt(optimizer, Bowl([0.3, -0.5, 0.1]), 1300) for _ in range(2))
    assert np.array_equal(first.trace, again.trace)
    assert len(first.trace) <= 1300 and first.reduction < 0.5


@pytest.mark.parametrize("name", ["ga", "de", "pso", "es", "g3pcx", "nelder_mead"])
def test_the_shortcuts_leave_pymoo_searching_the_same_points(name, monkeypatch):
    quick = attempt(build(name), Bowl([0.3, -0.5, 0.1]), 300).trace
    monkeypatch.setattr(pymoo_adapter, "shortcuts", contextlib.nullcontext)
    assert quick == pytest.approx(attempt(build(name), Bowl([0.3, -0.5, 0.1]), 300).trace)


def test_the_first_simplex_has_the_edges_asked_for():
    trace = attempt(build("nelder_mead", init_simplex_scale=0.2), Bowl([0.3, -0.5]), 22).trace
    assert np.abs(trace[-1] - trace[-2]) == pytest.approx([0.4, 0.4])


@pytest.mark.parametrize("mode", ["single", "swarm"])
@pytest.mark.parametrize("path", ["GWO.OriginalGWO", "SHADE.L_SHADE", "PSS.OriginalPSS"])
def test_mealpy_is_seeded_starts_with_the_others_and_leaves_no_trace(
    path, mode, tmp_path, monkeypatch, capfd
):
    """L_SHADE draws from the global generator, and PSS makes its own population and generator."""
    monkeypatch.chdir(tmp_path)
    optimizer = build("mealpy", class_path=f"mealpy.{path}", pop_size=10, mode=mode)
    bowl, handlers = Bowl([0.3, -0.5, 0.1]), list(logging.root.handlers)
    with leaving_global_generators_alone():
        first, again, other = (attempt(optimizer, bowl, 205, seed) for seed in (0, 0, 1))
    assert np.array_equal(first.trace, again.trace) and not np.array_equal(first.trace, other.trace)
    assert np.array_equal(first.trace[0], attempt(build("hs"), bowl, 1).trace[0])
    assert first.outcome.evaluations == 205 and first.reduction < 0.1
    assert (list(tmp_path.iterdir()), logging.root.handlers) == ([], handlers)
    assert "mealpy" not in "".join(capfd.readouterr())


@pytest.mark.parametrize(("path", "epochs"), [("GWO.OriginalGWO", 40), ("TLO.OriginalTLO", 20)])
def test_a_mealpy_schedule_ends_with_the_budget(path, epochs, monkeypatch):
    """An epoch of TLO has two phases, and scores each member in both."""
    from mealpy import Optimizer

    solve, planned = Optimizer.solve, []

    def noting_solve(self, *arguments, **options):
        planned.append(self.epoch)
        return solve(self, *arguments, **options)

    monkeypatch.setattr(Optimizer, "solve", noting_solve)
    attempt(build("mealpy", class_path=f"mealpy.{path}", pop_size=10), Bowl([0.3, 0.1]), 410)
    assert planned[-1] == epochs


def test_without_mealpy_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mealpy", None)
    with pytest.raises(harness.InputError, match="pip install --no-deps mealpy"):
        build("mealpy").check(5)
