"""The fast path to the harness's own mlflow.db: many runs to a transaction, and no MLflow import.

Its plain twin is `ClientStore`, which serves all other stores. The tests hold the two equal.
"""

import hashlib
import math
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.tracking import tags
from harness.tracking.database import id_salt
from harness.tracking.location import ARTIFACTS
from harness.tracking.model import write_model
from harness.tracking.run_content import is_result
from harness.tracking.store import (
    DATASET_CONTEXT,
    EXPERIMENT_KIND,
    LoggedRun,
    TrackedModel,
    TrackedRun,
    logged_at,
    now,
)
from harness.tracking.tags import TagChanges, Tags

_METRIC = "key, value, is_nan, step, timestamp, run_uuid"
_COLUMNS = {
    "experiments": "name, artifact_location, lifecycle_stage, creation_time, last_update_time",
    "experiment_tags": "key, value, experiment_id",
    "runs": "run_uuid, artifact_uri, experiment_id, user_id, source_type",
    "params": "key, value, run_uuid",
    "tags": "key, value, run_uuid",
    "metrics": _METRIC,
    "latest_metrics": _METRIC,
    "datasets": "dataset_uuid, experiment_id, name, digest, dataset_source_type, dataset_source",
    "inputs": "input_uuid, source_type, source_id, destination_type, destination_id",
    "input_tags": "input_uuid, name, value",
    "logged_models": "model_id, experiment_id, name, artifact_location, creation_timestamp_ms, "
    "last_updated_timestamp_ms, status, lifecycle_stage, source_run_id",
    "logged_model_params": "param_key, param_value, model_id, experiment_id",
    "logged_model_tags": "tag_key, tag_value, model_id, experiment_id",
}
_MODEL_IS_READY = 2  # MLflow's LoggedModelStatus


class SqliteStore:
    def __init__(self, connection: sqlite3.Connection, path: Path, study: str) -> None:
        artifacts = self._artifacts = path.with_name(ARTIFACTS)
        self._connection, self._salted_name = connection, study + id_salt(path)
        self._execute = connection.execute
        self._run_ids: dict[str, str] = {}
        with connection:
            self._insert("experiments", [(study, artifacts.as_uri(), "active", now(), now())])
            (number,) = self._execute(
                "SELECT experiment_id FROM experiments WHERE workspace = 'default' AND name = ?",
                [study],
            ).fetchone()
            self._insert("experiment_tags", [(*EXPERIMENT_KIND, number)])
            # A deleted experiment would block its name. Writing its runs restores them.
            self._execute(
                "UPDATE experiments SET lifecycle_stage = 'active' "
                "WHERE experiment_id = ? AND lifecycle_stage != 'active'",
                [number],
            )
        self.experiment_id = str(number)

    def logged(self) -> dict[str, LoggedRun]:
        rows = self._execute(
            "SELECT run_uuid, lifecycle_stage, key, value FROM runs JOIN tags USING (run_uuid) "
            f"WHERE experiment_id = ? AND key IN ({_marks(len(tags.INDEXED))}) "
            "ORDER BY runs.rowid DESC",  # so that a run wins over a later copy of its tags
            [self.experiment_id, *tags.INDEXED],
        )
        folders = {folder.name for folder in self._artifacts.glob("*")}
        runs: dict[str, LoggedRun] = {}
        for run_id, stage, key, value in rows:
            if run_id not in runs:
                runs[run_id] = LoggedRun(run_id, {}, stage == "active" and run_id in folders)
            runs[run_id].tags[key] = value
        logged = {run.tags[tags.KEY]: run for run in runs.values() if tags.KEY in run.tags}
        self._run_ids = {key: run.run_id for key, run in logged.items()}
        return logged

    def write(self, runs: list[TrackedRun]) -> None:
        with self._connection:
            for run in runs:
                self._write(run)

    def run_tags(self, run_id: str) -> Tags:
        return dict(self._execute("SELECT key, value FROM tags WHERE run_uuid = ?", [run_id]))

    def change_run_tags(self, changes: Mapping[str, TagChanges]) -> None:
        with self._connection:
            for run_id, of_run in changes.items():
                self._change_run_tags(run_id, of_run)

    def experiment_tags(self) -> Tags:
        query = "SELECT key, value FROM experiment_tags WHERE experiment_id = ?"
        return dict(self._execute(query, [self.experiment_id]))

    def change_experiment_tags(self, changes: TagChanges) -> None:
        with self._connection:
            self._change("experiment_tags", "experiment_id", self.experiment_id, changes)

    def models(self, run_id: str) -> dict[str, Tags]:
        rows = self._execute(
            "SELECT model_id, tag_key, tag_value FROM logged_models "
            "JOIN logged_model_tags USING (model_id) "
            "WHERE source_run_id = ? AND lifecycle_stage = 'active'",
            [run_id],
        )
        models: dict[str, Tags] = {}
        for model_id, key, value in rows:
            models.setdefault(model_id, {})[key] = value
        return {each: found for each, found in models.items() if self._model_folder(each).exists()}

    def add_model(self, model: TrackedModel, run_id: str, runs_folder: Path) -> str:
        model_id = f"m-{uuid.uuid4().hex}"
        folder, owner = self._model_folder(model_id), (model_id, self.experiment_id)
        write_model(folder, model, model_id, run_id, runs_folder)
        state = (now(), now(), _MODEL_IS_READY, "active", run_id)
        with self._connection:
            self._insert("logged_models", [(*owner, model.name, folder.as_uri(), *state)])
            self._insert("logged_model_params", [(*pair, *owner) for pair in model.params.items()])
            self._insert("logged_model_tags", [(*pair, *owner) for pair in model.tags.items()])
            self._insert(
                "inputs", [(_id(model_id), "RUN_OUTPUT", run_id, "MODEL_OUTPUT", model_id)]
            )
        return model_id

    def set_model_tag(self, model_id: str, key: str, value: str) -> None:
        with self._connection:
            self._insert(
                "logged_model_tags", [(key, value, model_id, self.experiment_id)], "REPLACE"
            )

    def close(self) -> None:
        self._connection.close()

    def _write(self, run: TrackedRun) -> None:
        run_id = self._run_ids.get(run.key) or self._new_run_id(run.key)
        stored, folder = self.run_tags(run_id), self._artifacts / run_id / "artifacts"
        _attach(folder, run.files, run.dropped_files(stored))
        self._insert("runs", [(run_id, folder.as_uri(), self.experiment_id, "unknown", "UNKNOWN")])
        self._execute(
            "UPDATE runs SET status = ?, start_time = ?, end_time = ?, "
            "lifecycle_stage = 'active', deleted_time = NULL WHERE run_uuid = ?",
            [run.status, run.start, run.end, run_id],
        )
        self._insert("params", [(*pair, run_id) for pair in run.params.items()], "REPLACE")
        self._change_run_tags(run_id, run.tag_changes(stored))
        points = [
            (key, 0.0, 1, step, run.end, run_id)
            if math.isnan(value)
            else (key, value, 0, step, run.end, run_id)
            for key, values in run.metrics.items()
            for step, value in values.items()
        ]
        if not stored:
            self._insert("metrics", points)
            self._insert("latest_metrics", {point[0]: point for point in points}.values())
        elif points:
            self._remove_metrics(run_id, run, logged_at(stored))
            self._insert("metrics", points)
            self._renew_latest_metrics(run_id)
        if run.dataset:
            self._link_dataset(run_id, run.dataset)

    def _new_run_id(self, key: str) -> str:
        """An id that follows from the key allows no duplicate, and survives a rebuilt database."""
        run_id = _id(self._salted_name, key)
        query = "SELECT 1 FROM runs WHERE run_uuid = ? AND experiment_id != ?"
        if self._execute(query, [run_id, self.experiment_id]).fetchone():  # it has been renamed
            return _id(self._salted_name, key, self.experiment_id)
        return run_id

    def _change_run_tags(self, run_id: str, changes: TagChanges) -> None:
        self._change("tags", "run_uuid", run_id, changes)
        if name := changes.get(tags.NAME):
            self._execute("UPDATE runs SET name = ? WHERE run_uuid = ?", [name, run_id])

    def _change(self, table: str, owner_column: str, owner: str, changes: TagChanges) -> None:
        kept = [(key, value, owner) for key, value in changes.items() if value is not None]
        self._insert(table, kept, "REPLACE")
        self._connection.executemany(
            f"DELETE FROM {table} WHERE key = ? AND {owner_column} = ?",
            [(key, owner) for key, value in changes.items() if value is None],
        )

    def _remove_metrics(self, run_id: str, run: TrackedRun, timestamp: int) -> None:
        """Remove the harness's points, which all bear one time, and leave a user's."""
        keys = self._execute("SELECT key FROM latest_metrics WHERE run_uuid = ?", [run_id])
        self._connection.executemany(
            "DELETE FROM metrics WHERE run_uuid = ? AND key = ? AND timestamp = ?",
            [(run_id, key, timestamp) for (key,) in keys if key in run.metrics or is_result(key)],
        )

    def _renew_latest_metrics(self, run_id: str) -> None:
        """MLflow's latest point is the one with the highest step, then time, then value."""
        self._execute("DELETE FROM latest_metrics WHERE run_uuid = ?", [run_id])
        self._execute(
            f"INSERT OR IGNORE INTO latest_metrics ({_METRIC}) SELECT {_METRIC} FROM metrics "
            "WHERE run_uuid = ? ORDER BY key DESC, step DESC, timestamp DESC, value DESC",
            [run_id],
        )

    def _link_dataset(self, run_id: str, dataset: tuple[str, ...]) -> None:
        identity = (self.experiment_id, *dataset[:2])
        self._insert("datasets", [(_id(*identity), self.experiment_id, *dataset)])
        (dataset_id,) = self._execute(
            "SELECT dataset_uuid FROM datasets WHERE (experiment_id, name, digest) = (?, ?, ?)",
            identity,
        ).fetchone()
        self._insert("inputs", [(run_id, "DATASET", dataset_id, "RUN", run_id)])
        self._insert("input_tags", [(run_id, *DATASET_CONTEXT)])

    def _insert(
        self, table: str, rows: Iterable[tuple[Any, ...]], if_present: str = "IGNORE"
    ) -> None:
        columns = _COLUMNS[table]
        self._connection.executemany(
            f"INSERT OR {if_present} INTO {table} ({columns}) "
            f"VALUES ({_marks(columns.count(',') + 1)})",
            rows,
        )

    def _model_folder(self, model_id: str) -> Path:
        return self._artifacts / "models" / model_id / "artifacts"


def _attach(folder: Path, files: list[Path], dropped: set[str]) -> None:
    """Hard links take no space, and `mlflow gc` cannot delete a run's record through them."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in dropped | {file.name for file in files}:
        (folder / name).unlink(missing_ok=True)
    for file in files:
        try:
            os.link(file, folder / file.name)
        except OSError:
            shutil.copyfile(file, folder / file.name)


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _id(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
