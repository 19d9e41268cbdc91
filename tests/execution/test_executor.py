"""Where the executor puts runs, and what it holds on to."""

import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from sweep_support import PATIENCE, SMALL

from harness.execution import Executor, executor, local
from harness.runs import runner

JOB = SimpleNamespace(trusted=True)

pytestmark = pytest.mark.slow


@pytest.fixture
def workers(monkeypatch):
    """The workers started on a pretend machine of four cores. A result is (place, threads)."""
    started = []

    class Worker(local.ThisProcess):
        child = SimpleNamespace(alive=True)

        def __init__(self):
            super().__init__()
            started.append(self)

        def run(self, job, task, threads):
            return "worker", threads

    monkeypatch.setattr(local, "Worker", Worker)
    monkeypatch.setattr(executor, "available_cores", lambda: 4)
    monkeypatch.setattr(runner, "execute", lambda job, task, progress, threads: ("here", threads))
    monkeypatch.setattr(executor, "_SECONDS_TO_JUDGE", PATIENCE)
    return started


def outcomes(pool, count, job=JOB):
    return {result for _, _, result in pool.run([(job, None)] * count, count, lambda done: None)}


@pytest.mark.parametrize(
    ("allowed", "count", "trusted", "expected"),
    [
        (None, 20, True, ("here", 1)),
        (1, 20, True, ("here", 1)),
        (2, 20, True, ("worker", 1)),
        (1, 20, False, ("worker", 1)),
        (None, 1, True, ("here", 4)),
        (2, 1, False, ("worker", 2)),
    ],
)
def test_where_runs_go(workers, allowed, count, trusted, expected):
    with Executor(allowed) as pool:
        for _ in range(3):  # as in tuning's waves
            assert outcomes(pool, count, SimpleNamespace(trusted=trusted)) == {expected}
    assert len(workers) <= (allowed or 0)


def test_workers_join_while_a_long_first_run_is_still_going(workers, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(executor, "_SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr(runner, "execute", lambda *_: released.wait(PATIENCE) and ("here", 1))
    places = []
    with Executor() as pool:
        for _, _, (place, _) in pool.run([(JOB, None)] * 9, 9, lambda done: None):
            places.append(place)
            released.set()
    assert places[0] == "worker" and places.count("here") == 1


def test_work_is_read_only_a_little_ahead(workers):
    work = iter([(JOB, None)] * 500)
    with Executor(2) as pool:
        for finished, _ in enumerate(pool.run(work, 500, lambda done: None)):
            assert 500 - work.__length_hint__() <= finished + 3


def test_a_script_needs_no_main_guard_and_keeps_its_state(tmp_path):
    (tmp_path / "script.py").write_text(
        "import logging, os, sys, harness\n"
        "print('started')\n"
        "before = dict(os.environ), logging.root.handlers[:]\n"
        f"table = harness.run('optimizer=hs', 'seeds=2', 'workers=2', *{SMALL})\n"
        "assert (dict(os.environ), logging.root.handlers) == before\n"
        "assert 'mlflow' not in sys.modules\n"
        "print(*table.status)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.stdout, done.stderr) == ("started\nok ok ok ok ok\n", "")
