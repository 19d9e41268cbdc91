"""Forecast with a stored run, or with what a stored study recommends."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.new_data import NewData, NewSamples
from harness.data.preparation import Preparation
from harness.data.reading.table import match
from harness.data.recipe import Recipe
from harness.errors import InputError
from harness.plugin.choice import Choice
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import Network
from harness.plugin.fields import format_value, values_of
from harness.plugin.registry import PluginFile, Registry
from harness.records import Record
from harness.runs.ensemble import band_of, recommended_by_lead, series_of, with_band
from harness.runs.runner import forecast
from harness.runs.store import RunStore, read_record, read_weights
from harness.runs.study import Study
from harness.training.layout import Layout
from harness.training.threads import one_thread

if TYPE_CHECKING:
    import torch

STUDY_COLUMNS = ["issued", "lead", "time", "predicted", "low", "high"]
CHOICES = ("series", "target", "step", "known", "autoregressive", "lead")  # among a study's runs


@dataclass(frozen=True)
class Issued:
    """Forecasts from new data, with what `predict` says and draws beside them."""

    table: pd.DataFrame  # STUDY_COLUMNS, and `outside`: whether an input leaves its training range
    observed: pd.Series
    notes: list[str]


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
        name = record.recipe.model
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
        self._recipe = _with_ranges_and_units(record)
        self.weights = read_weights(folder, record)

    def predict(self, frame: pd.DataFrame, **options: Any) -> pd.Series:
        """Forecast the target, in its own unit, from every complete window of a series.

        Args:
            frame: The run's columns, with a time index or a time column.
            options: data.* settings that differ from the run's, such as fill="zero".

        Returns:
            The forecasts by the time forecast, which reaches `data.lead` steps past the last row.

        Raises:
            InputError: If the series is unlike that in training, or a gap prevents the newest
                forecast.
        """
        table = self.issue(NewData(frame, options)).table
        return table.set_index("time")["predicted"].rename(self.record.facts.target)

    def inputs(self, frame: pd.DataFrame, **options: Any) -> NDArray[np.float32]:
        """The scaled windows that `predict` feeds the model: (samples, lags, features)."""
        return NewData(frame, options).samples(self._recipe).period.block.x

    def outside(self, frame: pd.DataFrame, **options: Any) -> pd.Series:
        """For each forecast of `predict`, whether one of its inputs leaves the training range."""
        period = NewData(frame, options).samples(self._recipe).period
        return pd.Series(period.outside, pd.DatetimeIndex(period.time, name="time"), name="outside")

    def to_torch(self) -> "torch.nn.Module":
        """The trained network as a torch module, from `inputs` to scaled forecasts.

        In the target's unit, a forecast is recipe["offset"] + recipe["span"] * output.
        """
        if not isinstance(self._model, Network):
            raise InputError(f"'{self.record.model}' is no network, so it has no torch module.")
        from harness.runs.torch_module import ForecastModule

        recipe = self._recipe
        layout = Layout(self._model, *recipe.window)
        network = layout.module(layout.flatten(self.weights))
        own = Preparation.of(recipe)
        is_plain = own.transform == "none" and not (own.change or own.never_negative)
        if is_plain and own.output == [recipe.offset, recipe.span]:
            return network
        return ForecastModule(network, recipe).eval()

    def issue(self, data: NewData, other_seeds: Sequence["SavedRun"] = ()) -> Issued:
        """This run's forecasts, averaged with those of its method's `other_seeds`."""
        samples = data.samples(self._recipe)
        members, period = (self, *other_seeds), samples.period
        columns = {
            "issued": samples.issued,
            "lead": self._recipe.lead,
            "time": period.time,
            "predicted": sum(each._forecast(samples) for each in members) / len(members),
            "outside": period.outside,
        }
        return Issued(with_band(pd.DataFrame(columns), None), samples.observed, samples.notes)

    def _forecast(self, samples: NewSamples) -> NDArray[np.float64]:
        model = self._model
        if isinstance(model, Network | ConceptualModel):
            from harness.training.trained import NetworkForecast

            model = NetworkForecast(model)
        with one_thread():
            return samples.period.forecast(forecast(model, self.weights, samples.period.block))


class SavedStudy:
    """For each lead, the method that was best on validation, as the mean of its seeds.

    Attributes:
        members: For each lead, the runs whose forecasts are averaged.
    """

    def __init__(self, run_folders: Iterable[Path], registry: Registry) -> None:
        """Open runs that lie side by side, and are of one method at each lead."""
        folders = list(run_folders)
        self.members: dict[int, list[SavedRun]] = {}
        runs = [SavedRun(folder, registry) for folder in folders]
        for run in sorted(runs, key=lambda run: run.record.recipe.lead):
            self.members.setdefault(run.record.recipe.lead, []).append(run)
        store = RunStore(folders[0].parent)
        self._bands = {
            lead: band_of(store, [run.record for run in seeds])
            for lead, seeds in self.members.items()
        }

    @classmethod
    def recommended_in(
        cls, study: Study, registry: Registry, choice: Mapping[str, Any]
    ) -> "SavedStudy":
        """What a study recommends, among the runs that fit `choice`, whose keys are in CHOICES."""
        records = study.records()
        if not records:
            raise InputError(f"{study.folder} holds no finished run.")
        for key, wanted in choice.items():
            records = _narrowed(records, key, wanted)
        ensembles = recommended_by_lead(records).values()
        return cls(
            (study.runs.folder / each.run for seeds in ensembles for each in seeds), registry
        )

    def predict(self, frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """Forecast at every lead from every complete window of a series.

        Args:
            frame: The study's columns, with a time index or a time column.
            options: data.* settings that differ from the study's, such as fill="zero".

        Returns:
            The columns issued, lead, time, predicted, low and high, with the newest issue last.
            Low and high bound a 90% band.

        Raises:
            InputError: If the series is unlike that in training, or a gap prevents the newest
                forecast.
        """
        return self.issue(NewData(frame, options)).table[STUDY_COLUMNS]

    def issue(self, data: NewData) -> Issued:
        """As `predict`, with all that the command says and draws."""
        by_lead = {lead: run.issue(data, others) for lead, (run, *others) in self.members.items()}
        tables = [with_band(each.table, self._bands[lead]) for lead, each in by_lead.items()]
        table = pd.concat(tables).sort_values(["issued", "lead"], ignore_index=True)
        notes = list(dict.fromkeys(note for each in by_lead.values() for note in each.notes))
        if not all(self._bands.values()):
            notes.append("Runs of an earlier release have no band: repeat them with rerun=true.")
        return Issued(table, by_lead[max(by_lead)].observed, notes)


def load(
    run_folder: str | os.PathLike[str], plugins: Sequence[str] = (), **choice: Any
) -> SavedRun | SavedStudy:
    """Open a stored run or study, to forecast with it.

    Args:
        run_folder: <output>/<study>/runs/<run> for a run, or <output>/<study> for a study.
        plugins: The files that define its models, if any.
        choice: For a study of several series, which is meant: series, target, step, known or
            autoregressive. `lead` keeps only some leads.
    """
    folder = Path(run_folder).expanduser()
    registry = Registry(map(PluginFile.read, plugins))
    if wrong := set(choice) - set(CHOICES if (folder / "runs").is_dir() else ()):
        raise TypeError(f"load() got an unexpected keyword argument '{min(wrong)}'.")
    if (folder / "runs").is_dir():
        folder = folder.resolve()
        return SavedStudy.recommended_in(Study(folder.parent, folder.name), registry, choice)
    return SavedRun(folder, registry)


def _narrowed(records: list[Record], key: str, wanted: Any) -> list[Record]:
    """The runs for which one of CHOICES has the wanted value."""

    def value_of(record: Record) -> str:
        if key in ("lead", "autoregressive"):
            return format_value(record.recipe[key])
        return series_of(record)[key if key in ("series", "step") else f"data.{key}"]

    several = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
    asked = [format_value(sorted(several))] if key == "known" else map(format_value, several)
    values = list(dict.fromkeys(map(value_of, records)))
    kept = set()
    for name in asked:
        if (found := match(name, values)) is None:
            raise InputError(
                f"The study has no run with {key}={name}. It has: {', '.join(values)}."
            )
        kept.add(found)
    return [record for record in records if value_of(record) in kept]


def _with_ranges_and_units(record: Record) -> Recipe:
    """Format 1 stored neither, but it has the target's unit, and min-max scaling is the range."""
    recipe = record.recipe
    if record.format > 1:
        return recipe
    ranges = {}
    if record.settings["data.scaling"] == "minmax":
        ranges = {name: [low, low + span] for name, (low, span) in recipe.scaling.items()}
    return replace(recipe, ranges=ranges, units={recipe.target: record.facts.unit})
