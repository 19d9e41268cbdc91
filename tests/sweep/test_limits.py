"""Memory, cores, and the word on how long a sweep will take."""

import weakref

import pytest
from sweep_support import run_here

from harness import InputError
from harness.config.planner import Request
from harness.execution.cores import available_cores
from harness.sweep import tasks
from harness.sweep.duration import Estimate, expected_seconds


def test_a_sweep_holds_only_the_tasks_in_use(tmp_path, river, monkeypatch):
    leads = ("model=linear,svr", "data.lead=range(1,9)", "workers=1")
    expected = run_here(tmp_path / "kept", *leads, frame=river)
    prepared, most_alive, prepare = [], [], tasks.prepare

    def watched(*arguments):
        most_alive.append(sum(task() is not None for task in prepared))
        prepared.append(weakref.ref(task := prepare(*arguments)))
        return task

    monkeypatch.setattr(tasks, "KEPT_BYTES", 0)
    monkeypatch.setattr(tasks, "prepare", watched)
    table = run_here(tmp_path / "forgotten", *leads, frame=river)
    assert max(most_alive) <= 3  # the last run's, the current one's and the next one's
    assert table.test_mse.equals(expected.test_mse)


def test_a_file_that_changes_under_a_sweep_is_refused(tmp_path, river, monkeypatch):
    monkeypatch.setattr(tasks, "KEPT_BYTES", 0)
    river.to_csv(tmp_path / "flow.csv")
    plan = Request([f"data.path={tmp_path}/flow.csv", "data.lead=1,2"]).plan()
    kept = tasks.Tasks(plan.registry, None, lambda task: None)
    for method, _ in plan.methods:
        kept.of(method)
    river[:200].to_csv(tmp_path / "flow.csv")
    with pytest.raises(InputError, match="changed while the sweep"):
        kept.of(plan.methods[0][0])


def test_large_work_is_announced_before_it_starts():
    said = []
    Estimate(expected_seconds(20_000, 2000, 400, None), 1, said.append)
    Estimate(expected_seconds(10**9, 2000, 400, 30), 1, said.append)
    assert not said
    Estimate(1200, 2, said.append)
    assert "about 10 minutes" in said[0]


def test_slow_work_is_announced_once_its_pace_shows():
    said, now = [], [0.0]
    estimate = Estimate(10, 1, said.append, lambda: now[0])
    for now[0] in range(1, 200):
        estimate.advance(10 * now[0] / 310)
    assert len(said) == 1 and "about 5 minutes remain" in said[0]


@pytest.mark.parametrize(
    "progress",
    [
        [(1, 0.1), (13, 0.2), (17, 4), (21, 8)],  # a pause to compile
        [(1, 1), (5, 5), (9, 5.01), (13, 5.02), (17, 5.03)],  # runs that cost more than their size
    ],
)
def test_a_slow_stretch_raises_no_alarm(progress):
    said, now = [], [0.0]
    estimate = Estimate(10, 1, said.append, lambda: now[0])
    for now[0], done in progress:
        estimate.advance(done)
    assert not said


@pytest.mark.parametrize(("quota", "is_limited"), [("50000 100000", True), ("max 100000", False)])
def test_a_containers_quota_limits_the_cores(tmp_path, quota, is_limited):
    unlimited = available_cores(tmp_path)
    (tmp_path / "cpu.max").write_text(quota)
    assert available_cores(tmp_path) == (1 if is_limited else unlimited)
