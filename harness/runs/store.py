"""Run folders, which are the record that all else derives from."""

from __future__ import annotations

import json
import shutil
import sys
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from harness.errors import InputError
from harness.records import FORMAT, Record, RunResult
from harness.runs.files import replacing, writing_in
from harness.runs.migration import record_from

# pandas and pyarrow load where they are used: the MLflow writer reads studies and needs neither.
if TYPE_CHECKING:
    import pandas as pd

    from harness.data.task import Period, Task

RECORD, WEIGHTS = "run.json", "weights.npz"
PREDICTIONS, VALIDATION = "predictions.csv", "validation.csv"
_ABANDONED_AFTER_SECONDS = 3600


class DamagedRunError(InputError):
    """A run folder that cannot be read. A sweep treats the run as not yet done."""


class RunStore:
    """A folder of runs. Each appears whole or not at all, so a kill at any moment is safe."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / ".lock")

    def find(self, run: str) -> Record | None:
        """The run's record, or None if it has no readable one."""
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

    def damaged_file(self, record: Record) -> Path | None:
        """The first of a run's files that is missing, or is not as long as it was written."""
        for name, size in record.files.items():
            if _size_of(path := self.folder / record.run / name) != size:
                return path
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
            with writing_in(self.folder):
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

    def restate(self, stored: Record, asked: Record) -> None:
        """Give a reused run the settings under which it was asked for last.

        They gave the same samples, but say how `predict` reads and fills a new file.
        """
        described = {name: getattr(asked, name) for name in ("settings", "facts", "recipe")}
        if any(getattr(stored, name) != value for name, value in described.items()):
            text = json.dumps(vars(stored) | described, default=vars)
            path = self.folder / stored.run / RECORD
            with writing_in(self.folder), self._lock, replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")

    def remove_abandoned_drafts(self) -> None:
        """A kill can leave a draft. A young one may be another command's, and stays."""
        for draft in self.folder.glob(".draft-*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(draft)

    def predictions(self, run: str, block: str = "test") -> pd.DataFrame:
        """The test or the validation block: time, observed and predicted.

        From format 2 on it has persistence too, and `outside`, which marks the samples whose inputs
        leave their training range. The test block has rain, if the series does.

        Raises:
            DamagedRunError: If the file is missing or cut short.
        """
        import pyarrow as pa
        import pyarrow.csv

        record = read_record(self.folder / run)
        path = self.folder / run / (PREDICTIONS if block == "test" else VALIDATION)
        numbers = dict.fromkeys(("observed", "predicted", "rain", "persistence"), pa.float64())
        options = pyarrow.csv.ConvertOptions(column_types={"time": pa.timestamp("s"), **numbers})
        try:
            table = pyarrow.csv.read_csv(path, convert_options=options)
        except (OSError, pa.ArrowInvalid) as error:
            raise _damage(path, record) from error
        rows = record.n_test if block == "test" else record.n_validation
        if len(table) != rows or record.files.get(path.name) not in (None, _size_of(path)):
            raise _damage(path, record)
        return table.to_pandas()


def read_record(folder: Path) -> Record:
    """The record in a run's folder, in today's format whichever it was stored in."""
    try:
        stored = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if stored["format"] <= FORMAT:
            return record_from(stored, folder / PREDICTIONS)
    except (OSError, ValueError, KeyError, TypeError) as error:
        if folder.is_dir() and folder.parent.name == "runs":
            raise DamagedRunError(
                f"{folder / RECORD} is missing or damaged. Repeat the command that made the run."
            ) from error
        raise DamagedRunError(
            f"{folder} holds no readable {RECORD}. Name a folder inside <output>/<study>/runs/."
        ) from error
    raise InputError(f"{folder} was stored by a newer release: upgrade optimizer-harness.")


def read_weights(folder: Path, record: Record) -> dict[str, Any]:
    """A run's fitted arrays, of which persistence has none."""
    path = folder / WEIGHTS
    is_expected = WEIGHTS in record.files if record.files else record.model != "persistence"
    if not (is_expected or path.exists()):
        return {}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise _damage(path, record) from error


def _damage(path: Path, record: Record) -> DamagedRunError:
    return DamagedRunError(f"{path} is missing or damaged. To repair it, run: {record.repeat}")


def _size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _write_run(folder: Path, result: RunResult, task: Task) -> None:
    if result.predicted is not None:
        _write_forecasts(folder / PREDICTIONS, task.test, result.predicted, task.rain)
    if result.validation_predicted is not None:
        _write_forecasts(folder / VALIDATION, task.validation, result.validation_predicted)
    if result.weights:
        np.savez(folder / WEIGHTS, allow_pickle=False, **result.weights)
    files = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
    stored = vars(result.record) | {"files": files}
    (folder / RECORD).write_text(json.dumps(stored, default=vars), encoding="utf-8")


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


def _compact(record: Record, seen: dict[str, Any]) -> Record:
    """Share what runs have in common, which is most of a record's memory."""

    def shared(value: Any) -> Any:
        return seen.setdefault(repr(value), value)

    common = ("settings", "facts", "recipe", "versions", "command", "code", "used", "classes")
    curve = {
        sys.intern(name): shared(values) if name == "evaluations" else values
        for name, values in record.curve.items()
    }
    scores = {sys.intern(name): value for name, value in record.scores.items()}
    parts = {name: shared(getattr(record, name)) for name in common}
    return replace(record, curve=curve, scores=scores, **parts)
