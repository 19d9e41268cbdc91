"""Read run.json of any released format as today's `Record`. The files are never rewritten."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.facts import Facts
from harness.data.recipe import Recipe
from harness.metrics.format_1 import recomputed_test_scores, renamed_scores
from harness.records import Record
from harness.runs.identity import CORE

_FORMAT_1_CURVE = {"train_mse_scaled": "train_loss", "validation_mse_scaled": "validation_loss"}


def record_from(stored: dict[str, Any], predictions: Path) -> Record:
    """The record that a parsed run.json stands for. `predictions` is its run's test block."""
    if stored["format"] == 1:
        stored = _from_format_1(stored, predictions)
    typed: dict[str, Any] = {
        "facts": Facts(**stored["facts"]),
        "recipe": Recipe(**stored["recipe"]),
    }
    return Record(**stored | typed)


def _from_format_1(stored: dict[str, Any], predictions: Path) -> dict[str, Any]:
    curve = {_FORMAT_1_CURVE.get(name, name): values for name, values in stored["curve"].items()}
    migrated = stored | {"curve": curve, "code": {CORE: "format 1"}}
    if stored["optimizer"]:
        migrated["loss"] = "mse"
    if curve:
        migrated["final_train_loss"] = min(curve["train_loss"])
    migrated["scores"] = renamed_scores(stored["scores"])
    with suppress(OSError, ValueError, KeyError):  # a failed run has no forecasts to score again
        migrated["scores"] |= _test_scores(stored, predictions)
    return migrated


def _test_scores(stored: dict[str, Any], predictions: Path) -> dict[str, float]:
    columns = [("time", "datetime64[s]"), ("observed", "f8"), ("predicted", "f8")]
    rows = predictions.read_text(encoding="utf-8").splitlines()[1:]
    if len(rows) != stored["n_test"]:
        raise ValueError("cut short")
    block = np.loadtxt(rows, columns, delimiter=",", usecols=(0, 1, 2), ndmin=1)
    time, observed, predicted = (block[name] for name, _ in columns)
    step, span = stored["recipe"]["step"], stored["recipe"]["span"]
    return recomputed_test_scores(stored["scores"], time, observed, predicted, step, span)


def retired_in_format_1(records: list[Record], marks: Mapping[str, Any]) -> dict[str, str]:
    """The format-1 runs that format 1 itself kept out of results.csv, each with its version.

    Args:
        records: The study's format-1 runs.
        marks: current.json, in which format 1 named the current digest of each task and method.
    """
    current: dict[str, Any] = {}
    for record in sorted(records, key=lambda record: record.finished):
        cut = {k: v for k, v in record.settings.items() if k.startswith(("data", "split"))}
        current[f"data {record.data} {json.dumps(cut, sort_keys=True)}"] = record.data_digest
        current[_format_1_code_key(record)] = record.code_digest
    current |= {key: digest for key, digest in marks.items() if key in current}
    digests = set(current.values())
    return {
        record.run: f"{record.facts.series} {record.code_digest}"
        for record in records
        if record.data_digest not in digests
        or current[_format_1_code_key(record)] != record.code_digest
    }


def _format_1_code_key(record: Record) -> str:
    return f"code {record.data_digest} {record.model} {record.optimizer}"
