"""Brings MLflow level with a study's run folders. It lives in the tracker's child process."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.records import Record
from harness.runs.study import Study
from harness.tracking import entries
from harness.tracking.database import open_database
from harness.tracking.entries import Entry, Store
from harness.tracking.location import Location
from harness.tracking.sqlite_store import SqliteStore, has_known_tables

_BATCH = 100
_SECONDS_BEFORE_RETRY = 30


class Writer:
    def __init__(
        self, location: Location, output: Path, study: str, name: str | None, command: list[str]
    ) -> None:
        self._location, self._study = location, Study(output, study)
        self._name, self._command, self._start = name, command, entries.now()
        self._lock = FileLock(self._study.folder / ".mlflow.lock")
        self._store: Store | None = None
        self._logged: dict[str, tuple[str, str]] = {}
        self._checked: dict[str, int] = {}  # when each run was written, as last seen
        self._problem, self._failed_at = "", -math.inf

    def log(self, runs: list[str] | None) -> None:
        """Log these runs, or with None all that are missing. After a failure, pause for a while."""
        if time.monotonic() - self._failed_at < _SECONDS_BEFORE_RETRY:
            return
        try:
            if self._store is None:
                self._store = open_store(self._location, self._study.name)
                self._logged = self._store.logged()
            self._log(self._store, self._study.runs.names() if runs is None else runs)
            self._problem = ""
        except Exception as error:
            self._fail(error)

    def finish(self, report: Path | None) -> tuple[str, str]:
        """The experiment's id, and the reason if MLflow is not level with the folders."""
        self.log(None)
        if self._store is None:
            return "", self._problem
        experiment_id = self._store.experiment_id
        try:
            if parent := self._logged.get(entries.sweep_key(self._command)):
                self._store.conclude(parent[0], report)
            self._store.close()
        except Exception as error:
            self._fail(error)
        return experiment_id, self._problem

    def _log(self, store: Store, runs: Iterable[str]) -> None:
        folders = self._study.runs
        changed = (run for run in runs if folders.written_at(run) != self._checked.get(run))
        while batch := list(islice(changed, _BATCH)):
            # Under the lock, so that a second command cannot log the same run, or an older one.
            with self._lock:
                times = {run: folders.written_at(run) for run in batch}
                missing = filter(self._is_missing, filter(None, map(folders.find, batch)))
                self._write(store, [self._entry(store, record) for record in missing])
            self._checked.update(times)

    def _is_missing(self, record: Record) -> bool:
        return self._logged.get(record.run, ("", ""))[1] != entries.stamp_of(record)

    def _entry(self, store: Store, record: Record) -> Entry:
        # The parent comes with its first child, so a repeated command adds no empty one.
        key = entries.sweep_key(record.command)
        if key not in self._logged and self._name is not None and record.command == self._command:
            self._write(store, [entries.sweep_entry(self._name, self._command, self._start)])
        parent = self._logged[key][0] if key in self._logged else None
        return entries.run_entry(record, self._study.runs.folder / record.run, parent)

    def _write(self, store: Store, batch: list[Entry]) -> None:
        for entry, run_id in zip(batch, store.write(batch), strict=True):
            self._logged[entry.key] = run_id, entry.stamp

    def _fail(self, error: Exception) -> None:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:  # the root is the readable one
            cause = deeper
        reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        self._problem = self._location.hide_password(" ".join(reason.split()))[:300]
        self._failed_at = time.monotonic()
        if self._store:
            with suppress(Exception):
                self._store.close()
        self._store = None


def open_store(location: Location, study: str) -> Store:
    if location.database and location.artifacts:
        connection = open_database(location.database)
        if has_known_tables(connection):
            return SqliteStore(connection, location.artifacts, study)
        connection.close()
    from harness.tracking.client_store import ClientStore

    return ClientStore(location, study)


_writer: Writer


def begin(*arguments: Any) -> None:
    global _writer
    _writer = Writer(*arguments)
    _writer.log(None)


def log(runs: list[str]) -> None:
    _writer.log(runs)


def finish(report: Path | None) -> tuple[str, str]:
    return _writer.finish(report)
