"""One process, local workers and a real Dask cluster give the same scores."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from pandas.testing import assert_frame_equal
from sweep_support import (
    LOOPBACK,
    SMALL,
    TROUBLEMAKERS,
    all_ended,
    arrivals,
    children,
    eventually,
    finish,
    free_port,
    is_listening,
    results,
    run_here,
    running,
    sweeping,
)

import harness
from harness.errors import InputError
from harness.execution import cluster

# The plugin's path is relative, and the cluster runs in another folder: it cannot read the file.
GRID = (*SMALL, "plugins=[troublemakers.py]", "optimizer=walk,hs,rcga,crash", "seeds=3")
BOUND = ("--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard")

pytestmark = pytest.mark.slow


@pytest.fixture
def dask(tmp_path):
    """A scheduler's address, a function that starts a worker, and the scheduler."""
    pytest.importorskip("distributed")
    port, away = free_port(), tmp_path / "elsewhere"
    address = f"tcp://{LOOPBACK}:{port}"
    away.mkdir()
    with ExitStack() as stack:

        def start(*arguments, **env):
            command = running("dask", *arguments, env=env, cwd=away, stdout=subprocess.DEVNULL)
            return stack.enter_context(command)

        def start_worker(**env):
            single = ("--nthreads", 1, "--no-nanny", "--local-directory", away)
            return start("worker", address, *BOUND, *single, **env)

        scheduler = start("scheduler", *BOUND, "--port", port)
        eventually(lambda: is_listening(port))
        yield address, start_worker, scheduler


def test_scores_are_the_same_everywhere_even_if_a_dask_worker_is_killed(
    tmp_path, dask, monkeypatch
):
    address, start_worker, _ = dask
    shutil.copy(TROUBLEMAKERS, tmp_path)
    monkeypatch.chdir(tmp_path)
    with sweeping(tmp_path / "dask", *GRID, f"cluster={address}") as process:
        assert any("Waiting for a worker" in line for line in process.stdout)
        doomed = start_worker(WALK_GATE=str(tmp_path))
        eventually(lambda: arrivals(tmp_path))  # it holds the only copy of the data, and a run
        family = children(doomed)
        survivor = start_worker()
        doomed.kill()
        finish(process, status=1)
    assert survivor.poll() is None  # although `crash` ran on it
    eventually(lambda: all_ended(family))

    table = results(tmp_path / "dask")
    assert set(table[table.status == "failed"].optimizer) == {"crash"}
    for workers in (1, 2):
        output = tmp_path / f"workers{workers}"
        run_here(output, *GRID, f"workers={workers}")
        assert_frame_equal(results(output), table, check_exact=True)


def test_two_dask_workers_share_a_sweep_and_drop_it_when_it_dies(tmp_path, dask):
    address, start_worker, _ = dask
    workers = [start_worker(WALK_GATE=str(tmp_path)) for _ in range(2)]
    grid = (*SMALL, f"plugins=[{TROUBLEMAKERS}]", "optimizer=walk", "seeds=6")
    with sweeping(tmp_path, *grid, f"cluster={address}") as process:
        eventually(lambda: len(arrivals(tmp_path)) == 2)
        busy = [psutil.Process(pid) for pid in arrivals(tmp_path)]
        assert {member.ppid() for member in busy} == {worker.pid for worker in workers}
        process.kill()
    eventually(lambda: all_ended(busy))


def test_a_scheduler_that_dies_is_one_message(tmp_path, dask):
    address, start_worker, scheduler = dask
    start_worker(WALK_GATE=str(tmp_path))
    walk = (*SMALL, f"plugins=[{TROUBLEMAKERS}]", "optimizer=walk")
    with sweeping(tmp_path, *walk, f"cluster={address}") as process:
        eventually(lambda: arrivals(tmp_path))
        scheduler.kill()
        said = finish(process, status=2)
    assert "Finished runs are kept" in said and "Traceback" not in said


def test_an_absent_scheduler_is_an_input_error(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    for address in (f"tcp://{LOOPBACK}:{free_port()}", f"pigeon://{LOOPBACK}:1"):
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            harness.run(f"output={tmp_path}", f"cluster={address}")


def test_a_missing_extra_is_an_input_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="needs Dask"):
        harness.run(f"output={tmp_path}", f"cluster=tcp://{LOOPBACK}:{free_port()}")
