"""The harness's own mlflow.db: creating it, telling it from others, and keeping it usable."""

import os
import shutil
import sqlite3
import tempfile
import uuid
from contextlib import closing, suppress
from importlib.metadata import version
from importlib.util import cache_from_source
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from harness.runs.files import replacing
from harness.tracking.location import ARTIFACTS, sqlite_uri

# The schemas on which the tests have held direct SQL equal to MLflow's client.
TESTED_REVISIONS = ("a8f7c2d654e9",)
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_SECONDS_TO_WAIT_FOR_A_WRITER = 60
_CACHE_KIBIBYTES = 65536  # a batch of runs changes pages all over the metrics' index


class DamagedDatabaseError(sqlite3.DatabaseError):
    """Damage that SQLite does not raise an error for by itself."""


def open_database(path: Path, thorough: bool = False) -> sqlite3.Connection | None:
    """Connect to the harness's database, and create it if it is missing.

    Args:
        path: The file.
        thorough: Read every page in search of damage.

    Returns:
        None if the file is somebody else's, or its schema is not a tested one.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # MLflow's own creation survives neither a second process nor a kill, so it happens elsewhere.
    with _lock(path):
        if is_missing(path):
            with replacing(path) as draft:
                _write_empty(draft)
    connection = sqlite3.connect(
        path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level="IMMEDIATE"
    )
    try:
        _check(connection, path, thorough)
        if _is_tested(connection) and (root := _artifact_root(connection)):
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIBIBYTES}")
            _relocate(connection, root, path.with_name(ARTIFACTS))
            return connection
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def id_salt(path: Path) -> str:
    """What sets this database's run ids apart from another output folder's.

    MLflow's client remembers a run's artifact folder by its id alone. The salt lies among the
    artifacts, so a rebuilt database finds them again. Format 1 had none.
    """
    artifacts = path.with_name(ARTIFACTS)
    salt = artifacts / ".salt"
    with _lock(path):
        if not artifacts.exists():
            artifacts.mkdir()
            salt.write_text(uuid.uuid4().hex, encoding="ascii")
        return salt.read_text(encoding="ascii") if salt.exists() else ""


def is_missing(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
    damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return damaged or isinstance(error, DamagedDatabaseError)


def set_aside(path: Path) -> Path | None:
    """Rename a damaged database, so that it can still be recovered. Returns its new path.

    Returns None if the file is sound, as when another command has just replaced it.
    """
    with _lock(path):
        try:
            with closing(sqlite3.connect(path, _SECONDS_TO_WAIT_FOR_A_WRITER)) as connection:
                _check(connection, path, thorough=True)
            return None
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        names = (path.with_name(f"{path.stem}.damaged-{number}.db") for number in count(1))
        kept = next(name for name in names if not name.exists())
        for suffix in ("-journal", "-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
        return kept


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.name}.lock"))


def _check(connection: sqlite3.Connection, path: Path, thorough: bool) -> None:
    (page_size,) = connection.execute("PRAGMA page_size").fetchone()
    connection.execute("SELECT count(*) FROM sqlite_master")
    # SQLite notices missing pages, but reads the lost end of the last one as zeros.
    if path.stat().st_size % page_size:
        raise DamagedDatabaseError("the file is cut short")
    if thorough and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise DamagedDatabaseError("some of its pages are damaged")


def _is_tested(connection: sqlite3.Connection) -> bool:
    execute = connection.execute
    if not execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return False
    revisions = execute("SELECT version_num FROM alembic_version").fetchall()
    return len(revisions) == 1 and revisions[0][0] in TESTED_REVISIONS


def _artifact_root(connection: sqlite3.Connection) -> str | None:
    """Where the artifacts lay when the file was last used; None if the harness did not make it.

    The harness points the Default experiment at its artifact folder itself. MLflow always appends
    the experiment's number.
    """
    ours = connection.execute(
        "SELECT artifact_location FROM experiments "
        "WHERE experiment_id = 0 AND artifact_location LIKE ?",
        [f"%/{ARTIFACTS}"],
    ).fetchone()
    return ours[0] if ours else None


def _write_empty(path: Path) -> None:
    """MLflow takes seconds to build its tables, so a copy is kept beside the bytecode."""
    cached = Path(cache_from_source(__file__)).with_name(f"mlflow-{version('mlflow')}.empty")
    with suppress(FileNotFoundError):
        shutil.copyfile(cached, path)
        return
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = Path(scratch, "mlflow.db")
        SqlAlchemyStore(sqlite_uri(built), "mlruns")
        with closing(sqlite3.connect(built)) as connection, connection:
            if _is_tested(connection):
                connection.execute(
                    "UPDATE experiments SET artifact_location = ?", [f"/{ARTIFACTS}"]
                )
        shutil.copyfile(built, path)
    with suppress(OSError), replacing(cached) as draft:  # an installation may be read-only
        cached.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, draft)


def _relocate(connection: sqlite3.Connection, old_root: str, artifacts: Path) -> None:
    """MLflow stores absolute paths. After a move or a copy, they follow the artifact folder."""
    if old_root == artifacts.as_uri():
        return
    roots = {"old": old_root, "new": artifacts.as_uri()}
    with connection:
        for table, column in _PATH_COLUMNS:
            inside = f"substr({column} || '/', 1, length(:old) + 1) = :old || '/'"
            moved = f":new || substr({column}, length(:old) + 1)"
            if table in ("runs", "logged_models"):
                query = f"SELECT {column}, {moved} FROM {table} WHERE {inside}"
                for old, new in connection.execute(query, roots).fetchall():
                    _copy_if_left_behind(_local_path(old), _local_path(new))
            connection.execute(f"UPDATE {table} SET {column} = {moved} WHERE {inside}", roots)


def _copy_if_left_behind(old: Path, new: Path) -> None:
    if os.path.isdir(old) and not new.exists():  # noqa: PTH112 - False where it may not look
        shutil.copytree(old, new)


def _local_path(uri: str) -> Path:
    from urllib.request import url2pathname  # slow to import, and rarely needed

    return Path(url2pathname(urlsplit(uri).path))
