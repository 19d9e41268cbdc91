"""Stored runs as tables: one row for each run, or for each checkpoint."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.metrics import METRICS
from harness.plugin.fields import format_value
from harness.records import Record
from harness.runs.problems import problem_key

if TYPE_CHECKING:
    import pandas as pd

_LEADING = ("run", "data", "model", "optimizer", "seed", "status", "evaluations", "train_seconds")
_COUNTS = ("n_train", "n_validation", "n_test")
_SCORES = tuple(f"{part}_{name}" for part in ("train", "validation", "test") for name in METRICS)


def results_table(records: list[Record]) -> pd.DataFrame:
    """One row for each run, as in results.csv."""
    import pandas as pd

    def column(name: str) -> list[Any]:
        return [getattr(record, name) for record in records]

    columns: dict[str, Any] = {name: column(name) for name in _LEADING + _COUNTS}
    columns["seed"] = pd.array(columns["seed"], dtype="Int64")
    for name in _SCORES:
        columns[name] = [record.scores.get(name, math.nan) for record in records]
    columns["loss"] = column("loss")
    columns["fold"] = pd.array(column("fold"), dtype="Int64")
    columns["final_train_loss"] = column("final_train_loss")
    columns["problem"] = _problem_keys(records)
    for key in varying_settings(records):
        if key != "split.fold":
            columns[key] = [_cell(record.settings.get(key)) for record in records]
    if any(record.tuning for record in records):
        columns["tune"] = [record.tuning.get("trials", 0) for record in records]
    last = {name: column(name) for name in ("stop", "engine", "n_weights", "note")}
    parameters = dict.fromkeys(name for record in records for name in record.parameters)
    for name in parameters:
        heading = f"parameter.{name}" if name in columns or name in last else name
        columns[heading] = [record.parameters.get(name, math.nan) for record in records]
    if parameters:
        columns["at_bounds"] = [" ".join(record.at_bounds) for record in records]
    return pd.DataFrame(columns | last)


def curves_table(records: list[Record]) -> pd.DataFrame:
    """One row for each checkpoint, as in curves.csv. `train_loss` is the best so far."""
    import pandas as pd

    runs = [record for record in records if record.curve]
    lengths = [len(run.curve["evaluations"]) for run in runs]
    owner = np.repeat(np.arange(len(runs)), lengths)

    def joined(curves: Iterable[Iterable[float]]) -> Any:
        return np.fromiter(chain.from_iterable(curves), np.float64, len(owner))

    unvalidated = ([math.nan] * length for length in lengths)
    return pd.DataFrame(
        {
            "run": pd.Categorical([run.run for run in runs])[owner],
            "problem": pd.Categorical(_problem_keys(runs))[owner],
            "optimizer": pd.Categorical(_optimizer_labels(runs))[owner],
            "seed": np.array([run.seed for run in runs], np.int64)[owner],
            "evaluations": joined(run.curve["evaluations"] for run in runs),
            "seconds": joined(run.curve["seconds"] for run in runs),
            "train_loss": joined(np.fmin.accumulate(run.curve["train_loss"]) for run in runs),
            "validation_loss": joined(
                run.curve.get("validation_loss", empty)
                for run, empty in zip(runs, unvalidated, strict=True)
            ),
        }
    )


def varying_settings(records: Iterable[Record]) -> list[str]:
    """The settings that take more than one value among the runs of a plugin, or of the study."""
    seen: dict[tuple[str, str], set[str]] = {}
    for record in _one_seed_each(records):
        owners = {"model": record.model, "optimizer": record.optimizer, "loss": record.loss}
        for key, value in record.settings.items():
            owner = owners.get(key.partition(".")[0], "")
            seen.setdefault((key, owner), set()).add(format_value(value))
    return sorted({key for (key, _), values in seen.items() if len(values) > 1})


def _one_seed_each(records: Iterable[Record]) -> Iterable[Record]:
    """The seeds of a method share one settings object, as a store reads them."""
    return {(id(r.settings), r.model, r.optimizer, r.loss): r for r in records}.values()


def _problem_keys(records: list[Record]) -> list[str]:
    return [problem_key(record) for record in records]


def _optimizer_labels(runs: list[Record]) -> list[str]:
    """The optimizer's name, with whatever sets it apart from its namesakes in the study."""

    def own_settings(run: Record) -> dict[str, str]:
        searched = run.tuning.get("chosen", ())
        return {
            key.removeprefix("optimizer."): format_value(value)
            for key, value in run.settings.items()
            if key.startswith("optimizer.") and key not in searched
        }

    settings = [own_settings(run) for run in runs]
    values: dict[tuple[str, str], set[str]] = {}
    for run, own in zip(runs, settings, strict=True):
        for name, value in own.items():
            values.setdefault((run.optimizer, name), set()).add(value)
    labels = []
    for run, own in zip(runs, settings, strict=True):
        details = [f"{n}={v}" for n, v in own.items() if len(values[run.optimizer, n]) > 1]
        if any(key.startswith("optimizer.") for key in run.tuning.get("chosen", ())):
            details.append("tuned")
        labels.append(f"{run.optimizer} ({', '.join(details)})" if details else run.optimizer)
    return labels


def _cell(value: Any) -> Any:
    return format_value(value) if isinstance(value, list | dict) else value
