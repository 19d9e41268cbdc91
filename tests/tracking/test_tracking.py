"""The tracker, on made-up run folders. MLflow's own client judges what it wrote."""

import math
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from simulated import RECIPE, Basin
from sweep_support import (
    LOOPBACK,
    assert_mirrored,
    client_of,
    eventually,
    free_port,
    is_listening,
    mlflow_runs,
    running,
)

from harness.records import Record, RunResult
from harness.runs.study import Study
from harness.tracking import Tracker
from harness.tracking.database import open_database
from harness.tracking.sqlite_store import has_known_tables

COMMAND = ["optimizer=hs", "seeds=3"]


@pytest.fixture(autouse=True)
def _default_store(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    open_database(folder / "mlflow.db").close()
    options = ["--host", LOOPBACK, "--port", port, "--workers", 1]
    options += ["--backend-store-uri", "sqlite:///mlflow.db"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    with running("mlflow", "server", *options, env=quiet, cwd=folder, stdout=subprocess.DEVNULL):
        eventually(lambda: is_listening(port))
        yield f"http://{LOOPBACK}:{port}"


@pytest.fixture(params=["local", "server"])
def place(request, tmp_path, monkeypatch):
    """A fresh study, and its store."""
    store = tmp_path
    if request.param == "server":
        store = request.getfixturevalue("server")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    return Study(tmp_path, tmp_path.name), store


def save(study, seed=0, **changes):
    record = Record(
        run=f"l'eau 강-mlp-hs-{seed}",
        data="l'eau 강",
        model="mlp",
        optimizer="hs",
        seed=seed,
        settings={"model.hidden": [32], "data.target": "Q (m3/s)", "data.inputs": ["x" * 9000]},
        data_digest="d" * 64,
        code_digest="c" * 64,
        facts=Basin().facts,
        recipe=RECIPE,
        n_train=9,
        n_validation=0,
        n_test=3,
        status="ok",
        scores={"test_nse": 0.5, "test_mse": math.inf, "Q (m3/s)": 1.0},
        curve={"evaluations": [0, 0.2, 3, 100], "train_loss": [4, 3, 2, 1]},
        command=COMMAND,
        versions={"numpy": "2.0"},
        finished=1.7e9,
    )
    record = replace(record, **changes)
    study.runs.save(RunResult(record, {"w": np.ones(3)}), None)
    return record


def track(study, *records, report=None, command=COMMAND):
    with Tracker(study, "a sweep", command) as tracker:
        for record in records:
            tracker.log(record)
        return tracker.finish(report)


def described(store, run):
    client, run_id = client_of(store), run.info.run_id
    (used,) = client.get_run(run_id).inputs.dataset_inputs
    return {
        "info": (run.info.run_name, run.info.status, run.info.start_time, run.info.end_time),
        "params": run.data.params,
        "tags": {key: value for key, value in run.data.tags.items() if "parent" not in key},
        "metrics": {key: str(value) for key, value in run.data.metrics.items()},
        "curve": sorted(
            (point.step, point.value)
            for point in client.get_metric_history(run_id, "curve_train_loss")
        ),
        "dataset": (
            used.dataset.name,
            used.dataset.digest,
            used.dataset.source,
            used.tags[0].value,
        ),
        "files": sorted((file.path, file.file_size) for file in client.list_artifacts(run_id)),
    }


def test_the_fast_path_stores_what_mlflows_client_does(tmp_path, server, monkeypatch):
    study = Study(tmp_path, "twins")
    assert track(study, save(study)) is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    assert track(study) is None
    ours, theirs = (described(at, mlflow_runs(at, "twins")[0][0]) for at in (tmp_path, server))
    assert ours == theirs
    assert ours["info"][:2] == ("mlp+hs seed 0 (l'eau 강)", "FINISHED")
    assert ours["params"]["model.hidden"] == "[32]"
    assert ours["tags"]["version.numpy"] == "2.0"
    assert (ours["metrics"]["test_nse"], ours["metrics"]["test_mse"]) == ("0.5", "nan")
    assert ours["curve"] == [(0, 3), (3, 2), (100, 1)]
    assert [name for name, _ in ours["files"]] == ["run.json", "weights.npz"]


def test_the_fast_path_steps_aside_for_unknown_tables(tmp_path):
    with closing(open_database(tmp_path / "mlflow.db")) as connection:
        assert has_known_tables(connection)
        connection.execute("ALTER TABLE params ADD COLUMN optional TEXT")
        assert has_known_tables(connection)
        connection.execute("ALTER TABLE params ADD COLUMN required TEXT NOT NULL")
        assert not has_known_tables(connection)


def test_later_databases_are_made_without_mlflow(tmp_path, monkeypatch):
    open_database(tmp_path / "first.db").close()
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with closing(open_database(tmp_path / "second.db")) as connection:
        assert has_known_tables(connection)


def test_repeats_add_nothing_and_a_repeated_run_replaces_the_old(place):
    study, store = place
    report = study.output / "report.html"
    report.write_text("verdict")
    save(study, seed=1)  # never announced, as after a kill
    assert track(study, save(study, status="failed", note="It raised.")) is None
    runs, _ = mlflow_runs(store, study.name)
    assert sorted(run.info.status for run in runs) == ["FAILED", "FINISHED"]

    assert track(study, save(study, finished=1.8e9), report=report) is None
    assert track(study, command=[*COMMAND, "workers=2"]) is None
    runs, (parent,) = mlflow_runs(store, study.name)
    assert [run.info.status for run in (*runs, parent)] == ["FINISHED"] * 3
    assert {run.data.tags["mlflow.parentRunId"] for run in runs} == {parent.info.run_id}
    assert [file.path for file in client_of(store).list_artifacts(parent.info.run_id)] == [
        "report.html"
    ]


def test_a_deleted_experiment_or_run_comes_back(place):
    study, store = place
    track(study, save(study))
    client, (run,) = client_of(store), mlflow_runs(store, study.name)[0]
    client.delete_run(run.info.run_id)
    assert track(study) is None
    assert len(mlflow_runs(store, study.name)[0]) == 1
    client.delete_experiment(run.info.experiment_id)
    assert track(study) is None
    assert [len(found) for found in mlflow_runs(store, study.name)] == [1, 1]


def test_a_run_left_half_logged_on_a_server_is_logged_again(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    study = Study(tmp_path, "default")
    track(study, save(study))
    (run,), _ = mlflow_runs(server)
    client_of(server).update_run(run.info.run_id, "RUNNING")
    assert track(study) is None
    assert_mirrored(tmp_path, server)
    assert not (tmp_path / "mlflow.db").exists()


def test_more_runs_than_one_page_are_all_known(tmp_path):
    from harness.tracking.client_store import ClientStore
    from harness.tracking.location import locate

    study = Study(tmp_path, "default")
    assert track(study, *(save(study, seed, curve={}) for seed in range(1010))) is None
    assert len(ClientStore(locate(tmp_path), "default").logged()) == 1011


@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_a_moved_or_copied_folder_keeps_its_artifacts(tmp_path, move):
    odd = "100%25 #강우" + ("" if sys.platform == "win32" else "?")
    old, new = tmp_path / f"old {odd}", tmp_path / f"new {odd}"
    track(Study(old, "default"), save(Study(old, "default")))
    move(old, new)
    before = {path: path.stat().st_mtime_ns for path in old.rglob("*")}
    assert track(Study(new, "default"), save(Study(new, "default"), seed=1)) is None
    assert {path: path.stat().st_mtime_ns for path in old.rglob("*")} == before
    shutil.rmtree(old, ignore_errors=True)
    runs, _ = assert_mirrored(new)
    for run in runs:
        copy = client_of(new).download_artifacts(run.info.run_id, "run.json", str(tmp_path))
        original = new / "default" / "runs" / run.data.tags["run"] / "run.json"
        assert Path(copy).read_bytes() == original.read_bytes()
    assert not old.exists()


def test_an_unreachable_server_is_one_line_without_the_password(tmp_path, monkeypatch):
    address = f"{LOOPBACK}:{free_port()}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{address}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    study = Study(tmp_path, "default")
    problem = track(study, save(study))
    assert address in problem and "refused" in problem
    assert "secret" not in problem and "\n" not in problem
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert track(study) is None
    assert_mirrored(tmp_path)


def test_a_damaged_database_is_reported_and_left_alone(tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database, but somebody's file" * 9)
    study = Study(tmp_path, "default")
    assert "not a database" in track(study, save(study))
    assert "somebody" in (tmp_path / "mlflow.db").read_text()


def test_an_sqlite_file_named_by_the_environment_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared/mlflow.db")
    study = Study(tmp_path / "output", "default")
    assert track(study, save(study)) is None
    assert_mirrored(study.output, tmp_path / "shared")
    with closing(sqlite3.connect(tmp_path / "shared" / "mlflow.db")) as connection:
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
