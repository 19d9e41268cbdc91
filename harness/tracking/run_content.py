"""What MLflow is told about one run, from its record alone."""

import json
import math
import os
import shlex
from pathlib import Path

from harness.records import Record
from harness.tracking import tags
from harness.tracking.store import TrackedRun, milliseconds, version_tags
from harness.tracking.tags import LONGEST_NAME, Tags, as_key, as_text, as_texts

SOURCE_TAGS = {"mlflow.source.name": "harness", "mlflow.source.type": "LOCAL"}
CURVE_PREFIX = "curve_"
_FIGURES = (
    "final_train_loss",
    "evaluations",
    "train_seconds",
    "n_weights",
    "n_train",
    "n_validation",
    "n_test",
)
_LONGEST_DATASET_DIGEST = 32


def tracked_run(record: Record, files: list[Path]) -> TrackedRun:
    choices = as_texts(
        {
            "data": record.data,
            "model": record.model,
            "optimizer": record.optimizer,
            "loss": record.loss,
            "seed": "" if record.seed is None else record.seed,
            "fold": record.fold or "",
        }
    )
    source = json.dumps({"uri": as_text(record.settings.get("data.path") or record.data)})
    digest = record.data_digest[:_LONGEST_DATASET_DIGEST]
    return TrackedRun(
        key=record.run,
        version=version_tags(record.finished, files, record.settings),
        end=milliseconds(record.finished),
        start=milliseconds(record.finished) - milliseconds(record.train_seconds),
        tags=choices | _tags(record),
        labels=_first_labels(record),
        status="FAILED" if record.status == "failed" else "FINISHED",
        params=choices | _params(record),
        metrics=_metrics(record),
        dataset=(as_text(record.data, LONGEST_NAME), digest, "local", source),
        files=files,
    )


def files_in(folder: Path) -> list[Path]:
    with os.scandir(folder) as found:
        names = [file.name for file in found if file.is_file() and not file.name.startswith(".")]
    return [folder / name for name in sorted(names)]


def is_result(metric: str) -> bool:
    """Whether the harness logs metrics of this name, or once did."""
    return metric in _FIGURES or metric.startswith(("train_", "validation_", "test_", CURVE_PREFIX))


def _tags(record: Record) -> Tags:
    return SOURCE_TAGS | as_texts(
        {
            "kind": "baseline" if record.is_baseline else "run",
            "run": record.run,
            "command": shlex.join(record.command),
            "status": record.status,
            "stop": record.stop,
            "engine": record.engine,
            "experiment": record.experiment,
            "suite": record.suite,
            "problem": record.problem,
            "at_bounds": ", ".join(record.at_bounds),
            "data_digest": record.data_digest,
            "code_digest": record.code_digest,
            tags.DESCRIPTION: record.note,
            **{f"unit.{name}": unit for name, unit in record.parameter_units.items()},
            **{f"version.{library}": version for library, version in record.versions.items()},
        }
    )


def _first_labels(record: Record) -> Tags:
    method = " + ".join(filter(None, (record.model, record.optimizer)))
    name = method if record.seed is None else f"{method}, seed {record.seed}"
    return {tags.NAME: as_text(name, LONGEST_NAME), tags.METHOD: method, tags.CURRENT: "true"}


def _params(record: Record) -> Tags:
    settings = record.settings | record.used
    if record.status == "failed":
        # MLflow's client cannot change a parameter, so these wait until a repetition resolves them.
        settings = {key: value for key, value in settings.items() if value not in (None, "auto")}
    return as_texts(settings | {f"tuning.{key}": value for key, value in record.tuning.items()})


def _metrics(record: Record) -> dict[str, dict[int, float]]:
    single = record.parameters | record.scores | {name: getattr(record, name) for name in _FIGURES}
    # An empty score is left out. MLflow would turn infinity into 1.8e308, which looks like a score.
    metrics = {
        as_key(key): {0: float(value)} for key, value in single.items() if math.isfinite(value)
    }
    steps = [round(spent) for spent in record.curve.get("evaluations", ())]
    for name, values in record.curve.items():
        if name != "evaluations" and values:
            points = [float(value) if math.isfinite(value) else math.nan for value in values]
            metrics[as_key(CURVE_PREFIX + name)] = dict(zip(steps, points, strict=True))
    return metrics
