"""Stores that belong to others, are damaged, have moved, or were written in format 1."""

import gzip
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sweep_support import LOOPBACK, assert_mirrored, client_of, free_port, mlflow_runs
from tracking_support import (
    add_users_work,
    assert_users_work_is_there,
    files_of,
    save,
    track,
    tracked,
)

from harness.runs.study import Study
from harness.tracking import Tracker
from harness.tracking.database import open_database
from harness.tracking.location import sqlite_uri


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "output", "default")
    save(study)
    return study


def execute(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def foreign_store(folder):
    """An empty store as MLflow makes it, without the seconds that this takes."""
    open_database(folder / "mlflow.db").close()
    execute(folder / "mlflow.db", "UPDATE experiments SET artifact_location = '/mlruns/0'")
    return folder


def teams_run(store, experiment, artifacts, tmp_path):
    client = client_of(store)
    run = client.create_run(client.create_experiment(experiment, artifacts.as_uri()))
    add_users_work(store, run.info.run_id, tmp_path)
    return client.get_run(run.info.run_id)


@pytest.mark.parametrize("whose", ["named", "found in the output folder", "the harness's"])
def test_other_peoples_experiments_and_runs_are_never_changed(study, tmp_path, monkeypatch, whose):
    store = study.output
    if whose == "named":
        store = foreign_store(tmp_path / "that")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(store / "mlflow.db"))
    elif whose == "the harness's":
        open_database(store / "mlflow.db").close()
    else:
        foreign_store(store)
    if whose != "the harness's":
        monkeypatch.setattr("harness.tracking.writer.SqliteStore", None)
    client, artifacts = client_of(store), tmp_path / "team" / "mlflow-artifacts"
    runs = [teams_run(store, name, artifacts, tmp_path) for name in ("team", study.name)]
    tracked(study)
    for run in runs:
        assert client.get_run(run.info.run_id).to_dictionary() == run.to_dictionary()
        assert client.get_experiment(run.info.experiment_id).artifact_location == artifacts.as_uri()
        assert_users_work_is_there(store, run.info.run_id)
    assert len(client.search_runs([runs[1].info.experiment_id])) == 3


def test_somebody_elses_deleted_experiment_is_not_restored(study, tmp_path, monkeypatch):
    store = foreign_store(tmp_path / "that")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(store / "mlflow.db"))
    experiment = teams_run(store, study.name, tmp_path / "team", tmp_path).info.experiment_id
    client_of(store).delete_experiment(experiment)
    assert "another study=" in track(study).problem
    assert client_of(store).get_experiment(experiment).lifecycle_stage == "deleted"


def workspaces_of_runs(database):
    query = "SELECT DISTINCT workspace FROM runs JOIN experiments USING (experiment_id)"
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def add_namesake(database, workspace):
    execute(
        database,
        f"INSERT INTO workspaces (name) VALUES ('{workspace}');"
        "INSERT INTO experiments (name, lifecycle_stage, artifact_location, workspace) VALUES "
        f"('default', 'active', '{(database.parent / workspace).as_uri()}', '{workspace}')",
    )


@pytest.mark.slow
def test_runs_land_in_the_workspace_that_is_named(study, tmp_path, monkeypatch):
    database = foreign_store(tmp_path / "that") / "mlflow.db"
    add_namesake(database, "alpha")
    execute(database, "INSERT INTO workspaces (name) VALUES ('beta')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(database))
    monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
    monkeypatch.setenv("MLFLOW_WORKSPACE", "beta")
    with Tracker(study) as tracker:
        assert tracker.finish() is None
    assert workspaces_of_runs(database) == [("beta",)]


def test_direct_sql_keeps_to_the_default_workspace(study, monkeypatch):
    monkeypatch.setenv("MLFLOW_WORKSPACE", "of-some-server")
    open_database(database := study.output / "mlflow.db").close()
    add_namesake(database, "alpha")
    tracked(study)
    assert workspaces_of_runs(database) == [("default",)]


def test_direct_sql_leaves_an_untested_schema_alone(tmp_path):
    open_database(tmp_path / "a" / "mlflow.db").close()
    database = (tmp_path / "a").rename(tmp_path / "b") / "mlflow.db"
    execute(database, "UPDATE alembic_version SET version_num = 'future'")
    before = database.read_bytes()
    assert open_database(database) is None
    assert database.read_bytes() == before


def overwrite_a_page_of_metrics(content, database):
    with closing(sqlite3.connect(database)) as connection:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = connection.execute(query, ["metrics"]).fetchone()
    return content[: (page - 1) * size] + b"\xff" * size + content[page * size :]


DAMAGE = {
    "halved": lambda content, _: content[: len(content) // 2],
    "cut in its header": lambda content, _: content[:40],
    "a few bytes short": lambda content, _: content[:-100],
    "another kind of file": lambda *_: b"not a database, but somebody's file" * 9,
    "a page overwritten": overwrite_a_page_of_metrics,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_database_is_named_kept_and_rebuilt(study, damage):
    tracked(study)
    database = study.output / "mlflow.db"
    (study.output / "mlflow.damaged-1.db").write_text("from an earlier mishap")
    database.write_bytes(damaged := damage(database.read_bytes(), database))
    save(study, seed=1)
    (note,) = tracked(study).notes
    assert str(database) in note and "mlflow.damaged-2.db" in note
    assert (study.output / "mlflow.damaged-2.db").read_bytes() == damaged
    assert_mirrored(study.output)
    assert not tracked(study).notes


def test_ui_finds_damage_that_no_write_would_meet(study):
    tracked(study)
    database = study.output / "mlflow.db"
    database.write_bytes(overwrite_a_page_of_metrics(database.read_bytes(), database))
    assert "damaged" in tracked(study, thorough=True).notes[0]


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_database_is_rebuilt_with_the_report_and_a_users_files(study, lose):
    study.report_path.write_text("verdict")
    parent = tracked(study).study_run_id
    (study.output / "mlflow-artifacts" / parent / "artifacts" / "mine.txt").write_text("mine")
    lose(study.output / "mlflow.db")
    receipt = tracked(study)
    assert "mlflow.db was missing" in receipt.notes[0]
    assert {"report.html", "mine.txt"} <= files_of(study.output, receipt.study_run_id)
    assert_mirrored(study.output)


def test_two_output_folders_share_no_run_id(study, tmp_path):
    save(twin := Study(tmp_path / "twin", study.name))
    assert tracked(twin).study_run_id != tracked(study).study_run_id


def test_lost_artifacts_are_attached_again(study):
    tracked(study)
    shutil.rmtree(study.output / "mlflow-artifacts")
    tracked(study)
    assert "run.json" in files_of(study.output, mlflow_runs(study.output)[0][0].info.run_id)


def test_a_damaged_store_that_a_user_names_is_left_alone(study, tmp_path, monkeypatch):
    (database := tmp_path / "that.db").write_text("not a database, but somebody's file" * 9)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(database))
    assert "not a database" in track(study).problem
    assert "somebody" in database.read_text()


def test_a_refused_file_store_gets_mlflows_whole_remedy(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "file:./mlruns")
    assert "`MLFLOW_ALLOW_FILE_STORE=true` to opt out of this exception" in track(study).problem


def test_an_unreachable_server_is_one_line_without_the_password(study, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{LOOPBACK}:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    problem = track(study).problem
    assert "refused" in problem and "secret" not in problem and "\n" not in problem


def leave_the_artifacts_behind(old, new):
    shutil.copytree(old, new, ignore=shutil.ignore_patterns("mlflow-artifacts"))


@pytest.mark.parametrize("move", [shutil.copytree, shutil.move, leave_the_artifacts_behind])
def test_a_moved_or_copied_folder_keeps_its_artifacts(tmp_path, move):
    odd = "100%25 #강우" + ("" if sys.platform == "win32" else "?")
    old, new = tmp_path / f"old {odd}", tmp_path / f"new {odd}"
    save(Study(old, "default"))
    tracked(Study(old, "default"))
    run_id = mlflow_runs(old)[0][0].info.run_id
    add_users_work(old, run_id, tmp_path)
    move(old, new)
    before = {path: path.stat().st_mtime_ns for path in old.rglob("*")}
    save(Study(new, "default"), seed=1)
    tracked(Study(new, "default"))
    assert {path: path.stat().st_mtime_ns for path in old.rglob("*")} == before
    shutil.rmtree(old, ignore_errors=True)
    assert_users_work_is_there(new, run_id)
    for run in assert_mirrored(new)[0]:
        assert "run.json" in files_of(new, run.info.run_id)
    for model in client_of(new).search_logged_models(["1"]):
        assert client_of(new).list_logged_model_artifacts(model.model_id)


@pytest.mark.parametrize("named", [False, True])
def test_a_database_of_format_1_opens_whole_with_a_users_work(tmp_path, monkeypatch, named):
    study, here = Study(tmp_path, "default"), Path(__file__).parent
    shutil.copytree(here.parent / "runs" / "format_1", study.folder)
    open_database(tmp_path / "mlflow.db").close()
    rows = gzip.decompress((here / "format_1_rows.sql.gz").read_bytes()).decode()
    execute(tmp_path / "mlflow.db", rows.replace("file:///former", tmp_path.as_uri()))
    if named:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(tmp_path / "mlflow.db"))
    client, (runs, (sweep,)) = client_of(tmp_path), mlflow_runs(tmp_path)
    edited = next(run.info.run_id for run in runs if run.data.tags["model"] == "gru")
    for run_id in (edited, sweep.info.run_id):
        add_users_work(tmp_path, run_id, tmp_path)
    client.update_run(edited, name="my favourite")

    assert tracked(study).study_run_id == sweep.info.run_id
    for run_id in (edited, sweep.info.run_id):
        assert_users_work_is_there(tmp_path, run_id)
    now, _ = assert_mirrored(tmp_path)
    assert {run.info.run_id for run in now} == {run.info.run_id for run in runs}
    former_names = {run.info.run_name for run in runs}
    for run in now:
        record = study.runs.find(run.data.tags["run"])
        assert run.data.tags["current"] == "true" and run.info.run_name not in former_names
        assert (run.info.run_name == "my favourite") == (run.info.run_id == edited)
        assert run.data.metrics["test_peak_error"] == record.scores["test_peak_error"]
        assert ("curve_train_loss" in run.data.metrics) == bool(record.curve)
