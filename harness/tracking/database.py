"""Creating MLflow's SQLite file safely, and keeping it true to where its folder now is."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from importlib.util import cache_from_source
from pathlib import Path

from filelock import FileLock

from harness.runs.study import replacing
from harness.tracking.location import ARTIFACTS, sqlite_uri


def open_database(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    # MLflow's own creation survives neither a second process nor a kill, so it happens elsewhere.
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists() or not path.stat().st_size:
            with replacing(path) as draft:
                _write_empty(draft)
    connection = sqlite3.connect(path, timeout=60, isolation_level="IMMEDIATE")
    try:
        _relocate(connection, path.with_name(ARTIFACTS))
    except BaseException:
        connection.close()
        raise
    return connection


def _write_empty(path: Path) -> None:
    """MLflow takes seconds to build its tables, so a copy is kept beside the bytecode."""
    cached = Path(cache_from_source(__file__)).with_name(f"mlflow-{version('mlflow')}.empty")
    with suppress(FileNotFoundError):
        shutil.copyfile(cached, path)
        return
    from mlflow import MlflowClient

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = Path(scratch, "mlflow.db")
        MlflowClient(sqlite_uri(built)).search_experiments()
        with closing(sqlite3.connect(built)) as connection, connection:
            # The Default experiment would point at ./mlruns; like this, it moves with the rest.
            connection.execute("UPDATE experiments SET artifact_location = ?", [f"/{ARTIFACTS}"])
        shutil.copyfile(built, path)
    with suppress(OSError), replacing(cached) as draft:  # an installation may be read-only
        cached.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, draft)


def _relocate(connection: sqlite3.Connection, artifacts: Path) -> None:
    """MLflow stores absolute paths. Point those that we made at the folder beside this file."""
    for table, column, tail in (
        ("experiments", "artifact_location", "''"),
        ("runs", "artifact_uri", "'/' || run_uuid || '/artifacts'"),
    ):
        with connection:
            connection.execute(
                f"UPDATE {table} SET {column} = :root || {tail} "
                f"WHERE {column} != :root || {tail} AND {column} LIKE :ours || {tail}",
                {"root": artifacts.as_uri(), "ours": f"%/{ARTIFACTS}"},
            )
