"""A stored run's samples from new data, which must be what the run was trained on."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data import blame
from harness.data import series as steps
from harness.data.columns import rain_among
from harness.data.grid import Gridded, Step, on_grid, when
from harness.data.preparation import Preparation
from harness.data.reading.numbers import looks_like_code
from harness.data.reading.read import READING
from harness.data.reading.table import Table, unknown_column
from harness.data.reading.vocabulary import quantity
from harness.data.recipe import Recipe
from harness.data.settings import DataSettings
from harness.data.sources import load_table
from harness.data.suspects import FACTOR, Suspect, find_suspects, listed, stop_at, without
from harness.data.task import Period
from harness.data.windows import Window, all_of
from harness.errors import InputError, unknown
from harness.plugin.fields import updated

# The data.* settings that may differ from training. All others are fixed by the run.
OPTIONS = (
    *READING,
    *("path", "start", "end", "suspect", "fill", "fill_limit", "resample", "sum", "warmup"),
)
FEWEST_FOREIGN_ROWS = 30  # a column that is out of range for so long is not the one in training


@dataclass(frozen=True)
class NewSamples:
    period: Period  # its times reach past the last row, and are in UTC if the data has zones
    issued: pd.DatetimeIndex  # `lead` steps before each of them
    observed: pd.Series  # the target on the new data's grid
    notes: list[str]


class NewData:
    """A DataFrame, files or a bundled series, which is read once for any number of runs.

    Args:
        frame: The series, or None if `options` has its path.
        options: The data.* settings in `OPTIONS` that differ from the run's own.
        bundled: The source and station to use when there is neither a frame nor a path.
    """

    def __init__(
        self,
        frame: pd.DataFrame | None,
        options: Mapping[str, Any],
        bundled: Mapping[str, Any] | None = None,
    ) -> None:
        for name in options:
            if name not in OPTIONS:
                raise unknown("option", name, OPTIONS)
        self._frame, self._options, self._bundled = frame, options, bundled or {}
        self._tables: dict[str, Table] = {}

    def samples(self, recipe: Recipe) -> NewSamples:
        """Every complete window, cut and scaled as in training.

        Raises:
            InputError: If the data is unlike that in training, or the newest window has a gap.
        """
        stored = {**recipe.reading, "suspect": recipe.suspect, "fill_limit": recipe.fill_limit}
        data = updated(DataSettings(), {**stored, **self._bundled, **self._options}, "data.")
        key = repr((data, recipe.conventions))
        if key not in self._tables:
            self._tables[key] = load_table(data, self._frame, recipe.conventions)
        preparation = Preparation.of(recipe)
        window = preparation.window
        series, notes = self._series(self._tables[key], data, recipe, window)
        if self._options.get("suspect") != "keep":
            _refuse_foreign_columns(series.frame[window.columns], recipe)
        if window.target not in series.frame:
            series = replace(series, frame=series.frame.assign(**{window.target: np.nan}))

        time = series.extended(window.back)
        if recipe.forcing:
            from harness.data.forcing import simulation_period

            period = simulation_period(recipe, series, data.warmup)
            if first := period.step[0]:
                notes.append(f"The first {first:,} steps are the warm-up, and are left out.")
        else:
            at = _complete_steps(series, window, len(time))
            period = preparation.cut(series.frame, time, at)
            if window.known and window.lead and not np.isnan(period.observed[-1]):
                notes.append(_no_future_note(series, window))
        issued = pd.DatetimeIndex(time[period.step - window.lead])
        return NewSamples(period, issued, series.frame[window.target], notes)

    def _series(
        self, table: Table, data: DataSettings, recipe: Recipe, window: Window
    ) -> tuple[Gridded, list[str]]:
        """The run's columns on its grid, under their names in training, and what was done."""
        names, step = _counterparts(table, recipe, window), Step(**recipe.step)
        resample = _resampling(data, recipe)
        fill, summed, notes = dict(recipe.fill), recipe.sum, []
        if "fill" in self._options:
            target = next((name for name in names if names[name] == window.target), "")
            asked = steps.fill_methods(table, data, target)
            fill = fill if data.fill else {}
            fill |= {names[name]: how for name, how in asked.items() if name in names}
        if recipe.forcing:  # a conceptual model's depths are always added up
            from harness.data.forcing import Sources

            summed = list(Sources.of(recipe.forcing["sources"]).totals) if resample else []
        elif "sum" in self._options:
            if data.sum and not resample:
                raise InputError("data.sum names what resampling adds up: give data.resample too.")
            summed = [names.get(table.column(name, "data.sum"), name) for name in data.sum]
        elif resample and not recipe.resample and (rain := rain_among(recipe.inputs)):
            notes.append(f"'{rain}' was averaged. If it is a total per step, add data.sum={rain}.")

        table, parts = table.only(names), []
        for rows in steps.within_period(table, data):
            part = steps.regular(rows, resample) if len(rows) > 1 else on_grid(rows, step)
            if part.step != step and not resample:
                raise InputError(
                    f"The run was trained on steps of {step}, but {table.name} has steps of "
                    f"{part.step}. Give it data at that step, or finer data with data.resample."
                )
            parts.append(_cleaned(part, data, recipe, fill, notes))
        series = steps.combined(parts, resample, summed, table.clocks)
        if resample and len(series.time) > 1 and _is_unfinished(series, parts, table, data):
            notes.append(f"The step that begins on {when(series.time[-1])} is not yet complete.")
            series = replace(series, frame=series.frame.iloc[:-1])
        return series, notes


def _counterparts(table: Table, recipe: Recipe, window: Window) -> dict[str, str]:
    """For each column that the run uses, from its name in the table to its name in training."""
    names = {}
    for name in window.columns:
        if (found := table.counterpart(name, recipe.units.get(name, ""))) is None:
            raise InputError(
                f"The run needs the columns {', '.join(window.columns)}, and {table.name} lacks "
                f"numbers for '{name}'. {unknown_column(name, table.columns, 'input')}"
            )
        names[found] = name
    with suppress(InputError):  # where the target is no input, it is only drawn
        if found := table.counterpart(window.target, recipe.units.get(window.target, "")):
            names.setdefault(found, window.target)
    return names


def _resampling(data: DataSettings, recipe: Recipe) -> Step | None:
    step = Step(**recipe.step)
    if data.resample and Step.parse(data.resample) != step:
        raise InputError(
            f"The run was trained on steps of {step}, so data.resample={data.resample} does not "
            "suit it. Resample to that step."
        )
    return step if data.resample or recipe.resample else None


def _cleaned(
    part: Gridded, data: DataSettings, recipe: Recipe, fill: Mapping[str, str], notes: list[str]
) -> Gridded:
    """One file with its suspect values dealt with and its gaps filled. Adds to `notes`."""
    suspects = find_suspects(part.frame, recipe.plausible) + _negative_codes(part.frame, recipe)
    suspects = list(dict.fromkeys(suspects))
    stop_at(suspects, data.suspect)
    if suspects:
        verb = "Dropped" if data.suspect == "drop" else "Kept"
        notes.append(f"{verb} suspect values: {listed(suspects)}.")
    if data.suspect == "drop":
        part = replace(part, frame=without(part.frame, suspects))
    full = steps.filled(part, fill, data.fill_limit)
    added = full.frame.count() - part.frame.count()
    if added.any():
        counts = ", ".join(f"{count:,} in '{name}'" for name, count in added.items() if count)
        notes.append(f"Filled missing values: {counts}.")
    return full


def _negative_codes(frame: pd.DataFrame, recipe: Recipe) -> list[Suspect]:
    """Values such as -888 where training had none below zero. A short file cannot show them up."""
    found = []
    for name in frame.columns.intersection(list(recipe.ranges)):
        if recipe.ranges[name][0] >= 0:
            negative = frame[name][frame[name] <= -1]
            found += [
                Suspect(name, time, float(value))
                for time, value in zip(negative.index.to_numpy(), negative, strict=True)
                if quantity(name) in ("flow", "rain") or (value <= -99 and looks_like_code(value))
            ]
    return found


def _is_unfinished(series: Gridded, parts: list[Gridded], table: Table, data: DataSettings) -> bool:
    """Whether the rows end within the last resampled step, as today's hours do."""
    if series.frame.iloc[-1].notna().all():
        return False
    resampled = replace(data, resample=str(series.step))
    ends = [
        steps.stamps(part.frame, table, resampled)[-1] + (part.extended(1)[-1] - part.time[-1])
        for part in parts
    ]
    return bool(min(ends) < series.extended(1)[-1])


def _refuse_foreign_columns(frame: pd.DataFrame, recipe: Recipe) -> None:
    ranges = recipe.ranges or recipe.plausible
    for name in frame.columns.intersection(list(ranges)):
        values, (low, high) = frame[name].dropna(), ranges[name]
        if len(values) < FEWEST_FOREIGN_ROWS:
            continue
        if values.min() > high or values.max() < low or values.median() > FACTOR * high > 0:
            raise InputError(
                f"'{name}' lies outside its training range: it runs from {values.min():g} to "
                f"{values.max():g} over {len(values):,} rows, against {low:g} to {high:g}. It is "
                "probably in another unit, or from another gauge. Convert it, or set "
                "data.suspect=keep if the values are real."
            )


def _complete_steps(series: Gridded, window: Window, n_steps: int) -> np.ndarray:
    """The steps that can be forecast, of which the newest must be one."""
    masks = window.complete(series.frame, n_steps)
    usable = all_of(masks)
    if not usable.any():
        raise blame.no_forecasts(series, window, masks)
    if not usable[newest := _newest_step(series.frame, window)]:
        raise blame.no_newest_forecast(series, window, newest, np.flatnonzero(usable)[-1])
    window.check_size(int(usable.sum()))
    return np.flatnonzero(usable)


def _newest_step(frame: pd.DataFrame, window: Window) -> int:
    """The step of the forecast that this data was given for."""
    last = len(frame) - 1
    if not (window.known and window.lead):
        return last + window.lead
    # The last rows may be future ones, so the present is where the observations end.
    observed = [name for name in window.columns if name not in window.known]
    if not observed:
        return last
    columns = [window.target] if window.autoregressive else observed
    now = int(np.flatnonzero(frame[columns].notna().any(axis=1))[-1])
    return last if now == last else now + window.lead


def _no_future_note(series: Gridded, window: Window) -> str:
    return (
        f"No forecast reaches past the last observation, on {when(series.time[-1])}. For that, add "
        f"rows with the expected {', '.join(window.known)} and an empty {window.target}."
    )
