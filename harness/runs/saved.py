"""Forecast with a stored run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.data.prepare import forecast_samples
from harness.data.settings import DataSettings
from harness.errors import InputError
from harness.plugin.choice import Choice
from harness.plugin.contracts import Network
from harness.plugin.fields import updated, values_of
from harness.plugin.registry import PluginFile, Registry
from harness.runs.runner import forecast
from harness.runs.study import WEIGHTS, read_record
from harness.training.layout import Layout
from harness.training.threads import one_thread

if TYPE_CHECKING:
    import torch


class SavedRun:
    """A finished run's model, with the recipe that turns a series into its inputs.

    Attributes:
        record: All that run.json holds: settings, scores, curve and so on.
        weights: The fitted arrays; for a network, by the names of its torch parameters.
    """

    def __init__(self, folder: Path, registry: Registry) -> None:
        record = self.record = read_record(folder)
        if record.status == "failed":
            raise InputError(f"The run {record.run} failed, so it has no model: {record.note}")
        name = record.recipe["model"]
        if name not in registry.plugins["model"]:
            raise InputError(
                f"This run's model, '{name}', comes from a plugin that is not loaded. "
                "Install its package, or name its file in plugins=[...]."
            )
        stored = {
            key: record.settings[f"model.{key}"]
            for key, preset in values_of(registry.get("model", name).preset).items()
            if record.settings.get(f"model.{key}", preset) != preset
        }
        self._model = Choice("model", name, record.model, stored).build(registry)
        self.weights: dict[str, Any] = {}
        if (folder / WEIGHTS).exists():
            with np.load(folder / WEIGHTS, allow_pickle=False) as arrays:
                self.weights = dict(arrays)

    @property
    def reading(self) -> DataSettings:
        """How the run's own file was read."""
        return updated(DataSettings(), self.record.recipe["reading"], "data.")

    def predict(self, frame: pd.DataFrame | DataSettings) -> pd.Series:
        """Forecast the target, in its own unit, from every complete window of a series.

        The index holds the times forecast, which reach `data.lead` steps past the last row.
        """
        recipe = self.record.recipe
        samples, times = forecast_samples(recipe, frame)
        model = self._model
        if isinstance(model, Network):
            from harness.training.trained import NetworkForecast

            model = NetworkForecast(model)
        with one_thread():
            values = samples.way_back.forecast(forecast(model, self.weights, samples))
        return pd.Series(values, times.rename("time"), name=self.record.facts.target)

    def inputs(self, frame: pd.DataFrame) -> np.ndarray:
        """The scaled windows that `predict` feeds the model: (samples, lags, features)."""
        return forecast_samples(self.record.recipe, frame)[0].x

    def to_torch(self) -> "torch.nn.Module":
        """The trained network as a plain module, from `inputs` to scaled forecasts.

        In the target's unit, a forecast is recipe["offset"] + recipe["span"] * output.
        """
        if not isinstance(self._model, Network):
            raise InputError(f"'{self.record.model}' is no network, so it has no torch module.")
        layout = Layout(self._model, *self.record.recipe["window"])
        return layout.module(layout.flatten(self.weights))


def load(run_folder: str | os.PathLike[str], plugins: Sequence[str] = ()) -> SavedRun:
    """Open <output>/<study>/runs/<run>. `plugins` names the file that defines its model, if any."""
    return SavedRun(Path(run_folder).expanduser(), Registry(map(PluginFile.read, plugins)))
