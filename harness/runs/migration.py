"""Read run.json of any released format as today's `Record`. The files are never rewritten."""

from typing import Any

from harness.data.facts import Facts
from harness.data.recipe import Recipe
from harness.records import Record

_FORMAT_1_CURVE = {"train_mse_scaled": "train_loss", "validation_mse_scaled": "validation_loss"}


def record_from(stored: dict[str, Any]) -> Record:
    """The record that the parsed content of a run.json stands for."""
    if stored["format"] == 1:
        stored = _from_format_1(stored)
    typed: dict[str, Any] = {
        "facts": Facts(**stored["facts"]),
        "recipe": Recipe(**stored["recipe"]),
    }
    return Record(**stored | typed)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    curve = {_FORMAT_1_CURVE.get(name, name): values for name, values in stored["curve"].items()}
    migrated = stored | {"curve": curve}
    if stored["optimizer"]:
        migrated["loss"] = "mse"
    if curve:
        migrated["final_train_loss"] = min(curve["train_loss"])
    return migrated
