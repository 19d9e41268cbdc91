"""What the sweep tests share: real commands and servers, and a view of MLflow."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import psutil

import harness
from harness.records import BASELINES
from harness.sweep.sweep import Sweep
from harness.tracking.location import sqlite_uri

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # these tests read MLflow themselves
PATIENCE = 180
LOOPBACK = "127.0.0.1"
TROUBLEMAKERS = Path(__file__).with_name("troublemakers.py")
SMALL = ("budget.evaluations=200", "model.hidden=[4]")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def running(*arguments, env=None, **options):
    """`python -m ...` in a process group of its own. It and its children end with the block."""
    inherited = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        env={**inherited, "COLUMNS": "500", **(env or {})},
        text=True,
        process_group=0,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options},
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in (*children(process), process):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


def children(process):
    return psutil.Process(process.pid).children(recursive=True)


def all_ended(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def sweeping(output, *overrides, **options):
    return running("harness", f"output={output}", *overrides, **options)


def finish(process, status=0):
    said, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, said
    return said


def sweep(output, *overrides, status=0, **options):
    with sweeping(output, *overrides, **options) as process:
        return finish(process, status)


def run_here(output, *overrides, frame=None):
    """`harness.run` without its figures, which take longer than these sweeps."""
    with (
        patch.object(Sweep, "_report"),
        patch("harness.report.figures.single.draw_run"),
        patch("harness.report.figures.export.warm_up"),
    ):
        return harness.run(f"output={output}", *overrides, frame=frame)


def saved(output):
    """The trained runs on disk, each with the time at which it was written."""
    folders = (output / "default" / "runs").glob("[!.]*/weights.npz")
    return {
        path.parent.name: path.stat().st_mtime_ns
        for path in folders
        if not any(name in path.parent.name for name in BASELINES)
    }


def results(output):
    """results.csv, but for the times."""
    return pd.read_csv(output / "default" / "results.csv").drop(columns="train_seconds")


def client_of(store):
    from mlflow import MlflowClient

    return MlflowClient(store if isinstance(store, str) else sqlite_uri(store / "mlflow.db"))


def mlflow_runs(store, study="default"):
    """The study's runs and its sweeps' parents, from an output folder or a server's address."""
    client = client_of(store)
    experiment = client.get_experiment_by_name(study).experiment_id
    found = client.search_runs([experiment], max_results=50_000)
    parents = [run for run in found if run.data.tags["kind"] == "sweep"]
    return [run for run in found if run.data.tags["kind"] != "sweep"], parents


def assert_mirrored(output, store=None):
    """MLflow holds each run folder once, FINISHED, and nothing else but finished parents."""
    runs, parents = mlflow_runs(store or output)
    folders = sorted(path.name for path in (output / "default" / "runs").glob("[!.]*"))
    assert sorted(run.data.tags["run"] for run in runs) == folders
    assert {run.info.status for run in runs + parents} == {"FINISHED"}
    return runs, parents


def arrivals(gate):
    """The processes in which a run of `walk` has reached the gate."""
    return [int(path.stem) for path in gate.glob("*.arrived")]
