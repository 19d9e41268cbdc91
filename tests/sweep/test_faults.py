"""The real command, killed, interrupted, starved of disk and run twice at once."""

import os
import random
import signal
import socket
import sys
import time

import psutil
import pytest
from pandas.testing import assert_frame_equal
from sweep_support import (
    LOOPBACK,
    PATIENCE,
    SMALL,
    TROUBLEMAKERS,
    all_ended,
    arrivals,
    assert_mirrored,
    children,
    eventually,
    finish,
    free_port,
    mlflow_runs,
    results,
    run_here,
    saved,
    sweep,
    sweeping,
)

from harness.runs.study import Study

GRID = (*SMALL, "optimizer=hs", "seeds=150", "workers=2")
WALKS = (*SMALL, f"plugins=[{TROUBLEMAKERS}]")
pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    output = tmp_path_factory.mktemp("undisturbed")
    run_here(output, *GRID)
    return results(output)


def kill_when(process, condition):
    eventually(lambda: condition() or process.poll() is not None)
    assert process.poll() is None, process.stdout.read()
    family = children(process)
    process.kill()
    eventually(lambda: all_ended(family))


def test_a_sweep_killed_again_and_again_ends_as_if_undisturbed(tmp_path, undisturbed):
    output, scratch = tmp_path / "output", tmp_path / "scratch"
    scratch.mkdir()
    # For an MLflow release that it has not met, the command has no empty database to copy.
    (release := tmp_path / "mlflow-3.99.dist-info").mkdir()
    (release / "METADATA").write_text("Metadata-Version: 2.1\nName: mlflow\nVersion: 3.99\n")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    fresh = {"TMPDIR": str(scratch), "PYTHONPATH": path}
    with sweeping(output, *GRID, env=fresh) as process:
        kill_when(process, lambda: any(db.stat().st_size for db in scratch.glob("*/mlflow.db")))
    assert not (output / "mlflow.db").exists()

    for runs in sorted(random.Random(4).sample(range(1, 120), 3)):
        with sweeping(output, *GRID, "rerun=true") as process:
            started = time.time_ns()

            def enough(runs=runs, started=started):
                return sum(written > started for written in saved(output).values()) >= runs

            kill_when(process, enough)
    sweep(output, *GRID)
    assert_frame_equal(results(output), undisturbed)
    assert len(assert_mirrored(output)[1]) == 1


def test_two_commands_at_once_on_a_fresh_folder(tmp_path, undisturbed):
    with sweeping(tmp_path, *GRID) as first, sweeping(tmp_path, *GRID) as second:
        said = finish(first) + finish(second)
    assert "Could not" not in said
    assert_frame_equal(results(tmp_path), undisturbed)
    assert len(assert_mirrored(tmp_path)[1]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits a running process")
def test_a_full_disk_is_one_message_and_loses_nothing(tmp_path, undisturbed):
    with sweeping(tmp_path, *GRID) as process:
        eventually(lambda: saved(tmp_path))
        for member in (psutil.Process(process.pid), *children(process)):
            member.rlimit(psutil.RLIMIT_FSIZE, (100, 100))  # writes now fail midway
        said = finish(process, status=2)
    assert "Finished runs are kept" in said and "Traceback" not in said
    kept = saved(tmp_path)
    run_here(tmp_path, *GRID)
    assert kept.items() <= saved(tmp_path).items()
    assert_frame_equal(results(tmp_path), undisturbed)
    assert_mirrored(tmp_path)


def test_runs_that_raise_or_kill_their_worker_blame_no_other(tmp_path):
    run_here(tmp_path, *WALKS, "optimizer=crash,walk,raise,exit,hs", "workers=2")
    runs = {record.optimizer: record for record in Study(tmp_path, "default").records()}
    assert {name for name in runs if runs[name].status == "failed"} == {"crash", "raise", "exit"}
    assert len(runs) == 6  # the baselines share the empty name
    assert "a planned failure" in runs["raise"].traceback
    assert "troublemakers.py" in runs["crash"].traceback
    assert "exit status 3" in runs["exit"].note
    failed = [run for run in mlflow_runs(tmp_path)[0] if run.info.status == "FAILED"]
    assert len(failed) == 3


@posix
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_long_runs_and_keeps_what_is_done(tmp_path, workers):
    grid = ("optimizer=hs", "budget.evaluations=200,1e11,2e11", f"workers={workers}")
    report = tmp_path / "default" / "report.html"
    report.parent.mkdir()
    report.write_text("of an earlier sweep")
    with sweeping(tmp_path, *grid) as process:
        eventually(lambda: saved(tmp_path))
        family = children(process)
        os.killpg(process.pid, signal.SIGINT)
        said, _ = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in said
    eventually(lambda: all_ended(family))
    assert [record.status for record in Study(tmp_path, "default").records()].count("failed") == 0
    assert len(saved(tmp_path)) == 1 and not report.exists()


@posix
def test_a_hung_tracking_server_does_not_hold_up_ctrl_c(tmp_path):
    with socket.create_server((LOOPBACK, 0)) as silent:
        address = f"http://{LOOPBACK}:{silent.getsockname()[1]}"
        hung = {"MLFLOW_TRACKING_URI": address, "MLFLOW_HTTP_REQUEST_TIMEOUT": "9999"}
        silent.settimeout(PATIENCE)
        with sweeping(tmp_path, *SMALL, "optimizer=hs", env=hung) as process, silent.accept()[0]:
            eventually((tmp_path / "default" / "results.csv").exists)
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in finish(process, status=130)
    assert list(results(tmp_path).status) == ["ok"] * 4


def test_busy_workers_end_with_a_killed_parent(tmp_path):
    grid = (*WALKS, "optimizer=walk", "seeds=2", "workers=2")
    with sweeping(tmp_path, *grid, env={"WALK_GATE": str(tmp_path)}) as process:
        kill_when(process, lambda: len(arrivals(tmp_path)) == 2)


def test_an_unreachable_tracking_server_loses_no_run(tmp_path):
    address = f"http://{LOOPBACK}:{free_port()}"
    away = {"MLFLOW_TRACKING_URI": address, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    said = sweep(tmp_path, *SMALL, "optimizer=hs", env=away)
    assert f"Could not log to MLflow at {address}" in said and "Traceback" not in said
    assert list(results(tmp_path).status) == ["ok"] * 4
