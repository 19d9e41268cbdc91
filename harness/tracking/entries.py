"""What MLflow is told about a run or a sweep, already within MLflow's limits."""

import hashlib
import json
import math
import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from harness.plugin.fields import format_value
from harness.records import Record

KEY_TAG, STAMP_TAG, PARENT_TAG = "harness.key", "harness.finished", "mlflow.parentRunId"
DATASET_CONTEXT = ("mlflow.data.context", "training")
# Tells MLflow that the experiment trains models, and is not about language models.
EXPERIMENT_KIND = ("mlflow.experimentKind", "custom_model_development")
_LONGEST_NAME, _LONGEST_VALUE = 250, 5000


@dataclass(frozen=True)
class Entry:
    """One MLflow run. Its key says which it is, and its stamp which repetition of it."""

    key: str
    stamp: str
    name: str
    start: int  # milliseconds since 1970
    end: int
    tags: dict[str, str]
    status: str = "FINISHED"
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)  # values by step, in order
    dataset: tuple[str, str, str, str] | None = None  # name, digest, source type, source
    files: list[Path] = field(default_factory=list)


class Store(Protocol):
    """One MLflow experiment."""

    experiment_id: str

    def logged(self) -> dict[str, tuple[str, str]]:
        """The run id and stamp of each key that is there exactly once, and whole."""

    def write(self, entries: list[Entry]) -> list[str]:
        """Make each entry the only run with its key; returns their run ids."""

    def conclude(self, run_id: str, report: Path | None) -> None:
        """Set a sweep's end to now, and attach its report."""

    def close(self) -> None: ...


def now() -> int:
    return round(time.time() * 1000)


def stamp_of(record: Record) -> str:
    return repr(record.finished)


def sweep_key(command: list[str]) -> str:
    return "sweep-" + hashlib.sha256(json.dumps(command).encode()).hexdigest()[:16]


def sweep_entry(name: str, command: list[str], start: int) -> Entry:
    """A sweep's parent run. It is FINISHED from the start, so no kill can leave it RUNNING."""
    key, name = sweep_key(command), _text(name, _LONGEST_NAME)
    tags = {"kind": "sweep", **_identity(key, "sweep", name, command)}
    return Entry(key, "sweep", name, start, start, _texts(tags))


def run_entry(record: Record, folder: Path, parent: str | None) -> Entry:
    method = "+".join(filter(None, (record.model, record.optimizer)))
    seed = "" if record.seed is None else f" seed {record.seed}"
    name, stamp = _text(f"{method}{seed} ({record.data})", _LONGEST_NAME), stamp_of(record)
    choices = {"data": record.data, "model": record.model, "optimizer": record.optimizer}
    choices["seed"] = "" if record.seed is None else str(record.seed)
    tags = {
        **choices,
        **_identity(record.run, stamp, name, record.command),
        "kind": "baseline" if record.is_baseline else "run",
        "run": record.run,
        "method": method,
        "status": record.status,
        "stop": record.stop,
        "engine": record.engine,
        "experiment": record.experiment,
        "data_digest": record.data_digest,
        "code_digest": record.code_digest,
        "mlflow.note.content": record.note,
        PARENT_TAG: parent or "",
        **{f"version.{library}": version for library, version in record.versions.items()},
    }
    tuning = {f"tuning.{key}": value for key, value in record.tuning.items()}
    source = json.dumps({"uri": _text(record.settings.get("data.path") or record.data)})
    end = round(record.finished * 1000)
    return Entry(
        key=record.run,
        stamp=stamp,
        name=name,
        start=end - round(record.train_seconds * 1000),
        end=end,
        tags=_texts(tags),
        status="FAILED" if record.status == "failed" else "FINISHED",
        params=_texts({**choices, **record.settings, **tuning}),
        metrics=_metrics(record),
        dataset=(_text(record.data, _LONGEST_NAME), record.data_digest[:32], "local", source),
        files=sorted(path for path in folder.glob("[!.]*") if path.is_file()),
    )


def _identity(key: str, stamp: str, name: str, command: list[str]) -> dict[str, str]:
    return {
        KEY_TAG: key,
        STAMP_TAG: stamp,
        "command": shlex.join(command),
        "mlflow.runName": name,
        "mlflow.source.name": "harness",
        "mlflow.source.type": "LOCAL",
    }


def _metrics(record: Record) -> dict[str, dict[int, float]]:
    counts = ("evaluations", "train_seconds", "n_weights", "n_train", "n_validation", "n_test")
    single = {**record.scores, **{name: getattr(record, name) for name in counts}}
    metrics = {_key(name): {0: _number(value)} for name, value in single.items()}
    steps = [round(spent) for spent in record.curve.get("evaluations", ())]
    for name, values in record.curve.items():
        if name != "evaluations" and values:
            metrics[_key(f"curve_{name}")] = dict(zip(steps, map(_number, values), strict=True))
    return metrics


def _number(value: float) -> float:
    # MLflow would turn infinity into 1.8e308, which looks like a score and flattens every chart.
    return float(value) if math.isfinite(value) else math.nan


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {_key(key): _text(value) for key, value in values.items() if value != ""}


def _key(name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", name)[:_LONGEST_NAME]


def _text(value: Any, longest: int = _LONGEST_VALUE) -> str:
    text = (
        format_value(value).encode(errors="replace").decode()
    )  # a file's name may be no valid text
    return text if len(text) <= longest else text[: longest - 3] + "..."
