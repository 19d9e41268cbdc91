"""Brings MLflow level with a study's run folders. It lives in the tracker's child process."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from filelock import FileLock

from harness.errors import InputError
from harness.runs.study import Study
from harness.tracking import database
from harness.tracking.location import ARTIFACTS, Location
from harness.tracking.run_content import files_in, tracked_run
from harness.tracking.sqlite_store import SqliteStore
from harness.tracking.store import LoggedRun, Store, TrackedRun, version_tags
from harness.tracking.study_run import Overview, StudyRun

_BATCH = 100
_SECONDS_BEFORE_RETRY = 30
_LONGEST_REASON = 2000  # MLflow's messages end with their remedy; a proxy's may be a whole page


@dataclass
class Receipt:
    """How the logging went."""

    experiment_id: str = ""
    study_run_id: str = ""
    problem: str = ""  # why MLflow is not level with the folders
    notes: list[str] = field(default_factory=list)  # on what was repaired


class Writer:
    def __init__(self, location: Location, study: str, thorough: bool) -> None:
        self._location, self._study = location, Study(location.output, study)
        self._thorough = thorough
        # A second command must not log the same run, or an older repetition of it.
        self._lock = FileLock(self._study.folder / ".mlflow.lock")
        self._store: Store | None = None
        self._logged: dict[str, LoggedRun] = {}
        self._checked: dict[str, tuple[int, int]] = {}  # when each run's folder had last changed
        self._overview: Overview | None = None
        self._study_run: StudyRun | None = None  # once the overview is in the store
        self._receipt, self._failed_at = Receipt(), -math.inf

    def log(self, runs: list[str] | None = None) -> None:
        """Log these runs, or else all that are missing."""
        self._attempt(lambda store: self._log(store, runs or self._study.runs.names()))

    def compare(self, overview: Overview) -> None:
        self._overview, self._study_run = overview, None
        self._attempt(self._publish)

    def finish(self) -> Receipt:
        self._attempt(self._finish)
        self._close()
        return self._receipt

    def _attempt(self, step: Callable[[Store], None], repair: bool = True) -> None:
        """Note a failure, and then pause for a while, so that a dead server holds nothing up."""
        if time.monotonic() - self._failed_at < _SECONDS_BEFORE_RETRY:
            return
        try:
            step(self._store or self._open())
            self._receipt.problem = ""
        except Exception as error:
            self._close()
            if repair and database.is_damage(error) and self._set_aside(error):
                self._attempt(step, repair=False)
            else:
                self._receipt.problem = self._location.hide_password(_reason(error))
                self._failed_at = time.monotonic()

    def _open(self) -> Store:
        path = self._location.database
        was_lost = path and database.is_missing(path) and path.with_name(ARTIFACTS).exists()
        if was_lost and not self._receipt.notes:
            self._receipt.notes.append(
                f"{path} was missing or empty, so it was rebuilt from the runs."
            )
        store = self._store = open_store(self._location, self._study.name, self._thorough)
        self._logged, self._checked, self._study_run = store.logged(), {}, None
        self._receipt.experiment_id = store.experiment_id
        return store

    def _close(self) -> None:
        if self._store:
            with suppress(Exception):
                self._store.close()
        self._store = None

    def _set_aside(self, error: Exception) -> bool:
        """Whether the database is the harness's to replace, and is now out of the way."""
        if not (path := self._location.database):
            return False
        try:
            kept = database.set_aside(path)
        except Exception:
            return False
        if kept:
            self._receipt.notes.append(
                f"{path} was damaged ({_reason(error)}), so it was rebuilt from the runs. "
                f"The damaged file is kept as {kept.name}, as notes and tags may be recovered."
            )
        return True

    def _log(self, store: Store, runs: Iterable[str]) -> None:
        changed = (run for run in runs if self._changed_at(run) != self._checked.get(run))
        while batch := list(islice(changed, _BATCH)):
            with self._lock:
                times = {run: self._changed_at(run) for run in batch}
                store.write(list(filter(None, map(self._if_missing, batch))))
            self._checked.update(times)

    def _changed_at(self, run: str) -> tuple[int, int]:
        """It differs once the run has been saved again, or a picture has been added."""
        try:
            folder = (self._study.runs.folder / run).stat().st_mtime_ns
        except OSError:
            folder = 0
        return folder, self._study.runs.written_at(run)

    def _if_missing(self, run: str) -> TrackedRun | None:
        if (record := self._study.runs.find(run)) is None:
            return None
        try:
            files = files_in(self._study.runs.folder / run)
        except FileNotFoundError:  # another command is just replacing it, and will log it
            return None
        version = version_tags(record.finished, files, record.settings)
        if run in self._logged and self._logged[run].mirrors(version):
            return None
        return tracked_run(record, files)

    def _publish(self, store: Store) -> None:
        self._log(store, self._study.runs.names())
        if self._overview and not self._study_run:
            shared = bool(self._location.named)
            study_run = StudyRun(store, self._study, self._overview, shared)
            with self._lock:
                self._receipt.study_run_id = study_run.publish()
            self._study_run = study_run

    def _finish(self, store: Store) -> None:
        self._publish(store)
        if self._study_run:
            with self._lock:
                self._study_run.attach_files()


def open_store(location: Location, study: str, thorough: bool = False) -> Store:
    """Direct SQL for the harness's own mlflow.db, and MLflow's client for anything else."""
    if (path := location.database) and (connection := database.open_database(path, thorough)):
        if not location.has_workspaces:
            return SqliteStore(connection, path, study)
        connection.close()
    from harness.tracking.client_store import ClientStore

    return ClientStore(location, study)


def _reason(error: BaseException) -> str:
    """The message of the error's root, which is the readable one."""
    while not isinstance(error, InputError) and (deeper := error.__cause__ or error.__context__):
        error = deeper
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(reason.split())[:_LONGEST_REASON]


# What the tracker calls in its child process.
_writer: Writer


def begin(*arguments: Any) -> None:
    global _writer
    _writer = Writer(*arguments)
    _writer.log()


def log(runs: list[str]) -> None:
    _writer.log(runs)


def compare(overview: Overview) -> None:
    _writer.compare(overview)


def finish() -> Receipt:
    return _writer.finish()
