"""A study's folder: one folder per run, which is the record that all else derives from."""

from __future__ import annotations

import json
import math
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from harness.errors import InputError
from harness.metrics import METRICS
from harness.plugin.fields import format_value
from harness.records import FORMAT, Record, RunResult
from harness.runs.migration import record_from

# pandas and pyarrow load where they are used: the MLflow writer reads studies and needs neither.
if TYPE_CHECKING:
    import pandas as pd

    from harness.data.task import Period, Task

RECORD, PREDICTIONS, WEIGHTS = "run.json", "predictions.csv", "weights.npz"
VALIDATION = "validation.csv"
_LEADING = ("run", "data", "model", "optimizer", "seed", "status", "evaluations", "train_seconds")
_COUNTS = ("n_train", "n_validation", "n_test")
_SCORES = tuple(f"{part}_{name}" for part in ("train", "validation", "test") for name in METRICS)


class RunStore:
    """Run folders. Each appears whole or not at all, so a kill at any moment is safe."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / ".lock")

    def find(self, run: str) -> Record | None:
        final, replaced = self.folder / run, self.folder / f".replaced-{run}"
        with suppress(DamagedRunError):
            return read_record(final)
        if not (replaced.exists() or final.exists()):
            return None
        # This may be the moment between the two renames of `save`, or a kill fell there.
        with suppress(DamagedRunError, OSError), self._lock:
            if not final.exists():
                replaced.rename(final)
            return read_record(final)
        return None

    def names(self) -> list[str]:
        names = {path.name.removeprefix(".replaced-") for path in self.folder.glob("*")}
        return sorted(name for name in names if name[0] != ".")

    def records(self) -> Iterator[Record]:
        seen: dict[str, Any] = {}
        return (_compact(record, seen) for record in map(self.find, self.names()) if record)

    def written_at(self, run: str) -> int:
        """A number that changes when the run is saved again; cheaper than reading it."""
        try:
            return (self.folder / run / RECORD).stat().st_mtime_ns
        except OSError:
            return 0

    def save(self, result: RunResult, task: Task) -> None:
        run = result.record.run
        draft = self.folder / f".draft-{uuid.uuid4().hex}"
        final, replaced = self.folder / run, self.folder / f".replaced-{run}"
        try:
            with _writing(self.folder):
                draft.mkdir(parents=True)
                _write_run(draft, result, task)
                with self._lock:
                    if final.exists():
                        shutil.rmtree(replaced, ignore_errors=True)
                        final.rename(replaced)
                    draft.rename(final)
                    shutil.rmtree(replaced, ignore_errors=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove_abandoned_drafts(self) -> None:
        """A kill can leave a draft. A young one may be another command's, and stays."""
        for draft in self.folder.glob(".draft-*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > 3600:
                    shutil.rmtree(draft)

    def predictions(self, run: str, block: str = "test") -> pd.DataFrame:
        """The test or the validation block: time, observed and predicted.

        From format 2 on it has persistence too, and `outside`, which marks the samples whose inputs
        leave their training range. The test block has rain, if the series does.
        """
        import pyarrow as pa
        import pyarrow.csv

        numbers = dict.fromkeys(("observed", "predicted", "rain", "persistence"), pa.float64())
        options = pyarrow.csv.ConvertOptions(column_types={"time": pa.timestamp("s"), **numbers})
        path = self.folder / run / (PREDICTIONS if block == "test" else VALIDATION)
        return pyarrow.csv.read_csv(path, convert_options=options).to_pandas()


class Study:
    def __init__(self, output: Path, name: str) -> None:
        self.output, self.name, self.folder = output, name, output / name
        self.runs = RunStore(self.folder / "runs")
        self.trials = RunStore(self.folder / "tuning")
        self.results_path = self.folder / "results.csv"
        self.lock = FileLock(self.folder / ".lock")
        self._current_path = self.folder / "current.json"

    def mark_current(self, records: Iterable[Record]) -> None:
        """Declare these runs' data and code current, which retires runs on other versions."""
        with _writing(self.folder), self.lock:
            current = self._current()
            for record in records:
                current.update(_versions(record))
            with replacing(self._current_path) as draft:
                draft.write_text(json.dumps(current, indent=1), encoding="utf-8")

    def records(self) -> list[Record]:
        """The runs on current data and code. Retired ones stay on disk, but are never pooled."""
        stored = list(self.runs.records())
        current: dict[str, str] = {}
        for record in sorted(stored, key=lambda record: record.finished):
            current.update(_versions(record))
        current.update(self._current())
        # The same samples may be current under other settings, as when a file has been copied.
        digests = set(current.values())
        kept = [
            record
            for record in stored
            if record.data_digest in digests and current[_code_key(record)] == record.code_digest
        ]
        return sorted(kept, key=_table_order)

    def write_results(self) -> list[Record]:
        """Rebuild results.csv from the run folders; returns the runs in it."""
        self.runs.remove_abandoned_drafts()
        self.trials.remove_abandoned_drafts()
        with _writing(self.folder), self.lock:
            records = self.records()
            write_csv(results_table(records), self.results_path)
        return records

    def _current(self) -> dict[str, str]:
        try:
            return json.loads(self._current_path.read_text(encoding="utf-8"))
        except (FileNotFoundError, json.JSONDecodeError):
            return {}  # then the newest runs count as current


class DamagedRunError(InputError):
    """A run folder that cannot be read. A sweep treats the run as not yet done."""


def read_record(folder: Path) -> Record:
    try:
        stored = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if stored["format"] <= FORMAT:
            return record_from(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRunError(
            f"{folder} holds no readable {RECORD}. Name a folder inside <output>/<study>/runs/."
        ) from error
    raise InputError(f"{folder} was stored by a newer release: upgrade optimizer-harness.")


def varying_settings(records: Iterable[Record]) -> list[str]:
    """The settings that take more than one value among the runs of a plugin, or of the study."""
    seen: dict[tuple[str, str], set[str]] = {}
    for record in records:
        owners = {"model": record.model, "optimizer": record.optimizer}
        for key, value in record.settings.items():
            seen.setdefault((key, owners.get(key.partition(".")[0], "")), set()).add(
                format_value(value)
            )
    return sorted({key for (key, _), values in seen.items() if len(values) > 1})


def results_table(records: list[Record]) -> pd.DataFrame:
    """One row per run, as in results.csv."""
    import pandas as pd

    columns: dict[str, Any] = {
        name: [getattr(record, name) for record in records] for name in _LEADING + _COUNTS
    }
    columns["seed"] = pd.array(columns["seed"], dtype="Int64")
    for name in _SCORES:
        columns[name] = [record.scores.get(name, math.nan) for record in records]
    for key in varying_settings(records):
        columns[key] = [_cell(record.settings.get(key)) for record in records]
    if any(record.tuning for record in records):
        columns["tune"] = [record.tuning.get("trials", 0) for record in records]
    for name in ("stop", "engine", "n_weights", "note"):
        columns[name] = [getattr(record, name) for record in records]
    return pd.DataFrame(columns)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table so that a spreadsheet shows users' text, and never runs it as a formula."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(include=["object", "string"]):
        safe[name] = safe[name].map(_as_text)
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` in one step if the writing succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"Cannot write in {folder}: {reason}. Finished runs are kept. Make room or lift what "
            "blocks it, then repeat the command; or name another folder with output=."
        ) from error


def _write_forecasts(path: Path, period: Period, predicted: Any, rain: Any = None) -> None:
    import pyarrow as pa
    import pyarrow.csv

    columns = {
        "time": period.time.astype("datetime64[s]"),
        "observed": period.observed,
        "predicted": predicted,
        "rain": rain,
        "persistence": period.persistence,
        "outside": period.outside,
    }
    present = {name: values for name, values in columns.items() if values is not None}
    pyarrow.csv.write_csv(pa.table(present), path)


def _write_run(folder: Path, result: RunResult, task: Task) -> None:
    if result.predicted is not None:
        _write_forecasts(folder / PREDICTIONS, task.test, result.predicted, task.rain)
    if result.validation_predicted is not None:
        _write_forecasts(folder / VALIDATION, task.validation, result.validation_predicted)
    if result.weights:
        np.savez(folder / WEIGHTS, allow_pickle=False, **result.weights)
    (folder / RECORD).write_text(json.dumps(vars(result.record), default=vars), encoding="utf-8")


def _compact(record: Record, seen: dict[str, Any]) -> Record:
    """Share what runs have in common, which is most of a record's memory."""

    def shared(value: Any) -> Any:
        return seen.setdefault(repr(value), value)

    common = ("settings", "facts", "recipe", "versions", "command", "data_digest", "code_digest")
    curve = {
        sys.intern(name): shared(values) if name == "evaluations" else values
        for name, values in record.curve.items()
    }
    scores = {sys.intern(name): value for name, value in record.scores.items()}
    parts = {name: shared(getattr(record, name)) for name in common}
    return replace(record, curve=curve, scores=scores, **parts)


def _versions(record: Record) -> Mapping[str, str]:
    """What must not change under a run's feet: its data, and its method's code."""
    cut = {
        key: value for key, value in record.settings.items() if key.startswith(("data", "split"))
    }
    return {
        f"data {record.data} {json.dumps(cut, sort_keys=True)}": record.data_digest,
        _code_key(record): record.code_digest,
    }


def _code_key(record: Record) -> str:
    return f"code {record.data_digest} {record.model} {record.optimizer}"


def _table_order(record: Record) -> tuple[Any, ...]:
    method = (record.is_baseline, record.model, record.optimizer, format_value(record.settings))
    return (record.data, record.data_digest, *method, record.seed or 0)


def _cell(value: Any) -> Any:
    return format_value(value) if isinstance(value, list | dict) else value


def _as_text(value: Any) -> Any:
    formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if formula else value
