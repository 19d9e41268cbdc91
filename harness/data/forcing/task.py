"""The task of a conceptual model: for calibration, and again for new data."""

import hashlib
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.forcing import units
from harness.data.forcing.balance import Balance
from harness.data.forcing.names import driver_named
from harness.data.forcing.sources import Drive, Sources, step_as_read
from harness.data.forcing.units import Conversion
from harness.data.grid import DAY, Gridded, Step, when
from harness.data.implied import implied
from harness.data.preparation import Preparation
from harness.data.prepare import task_from
from harness.data.reading.table import Table
from harness.data.reading.vocabulary import quantity
from harness.data.recipe import Recipe
from harness.data.settings import DataSettings, SplitSettings
from harness.data.sources import load_table
from harness.data.split import Split, moment
from harness.data.survey import survey
from harness.data.task import Period, Task
from harness.data.windows import Window
from harness.errors import InputError
from harness.plugin.conceptual import Forcing, needs_of

_DAILY = Step(seconds=DAY)


@dataclass(frozen=True)
class _AfterWarmUp(Window):
    """Every observed step after the warm-up is scored, whatever came the step before."""

    first: int = 0

    def scorable(self, frame: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
        observed = frame[self.target].notna().to_numpy()
        return {self.target: observed & (np.arange(len(frame)) >= self.first)}


def simulation_task(
    model: Any, data: DataSettings, split: SplitSettings, frame: pd.DataFrame | None = None
) -> Task:
    """Read a series, or take `frame`, and set it up for a conceptual model.

    Each block's `forcing` is a `Drive`, which holds weather and never a flow. The task depends on
    the model only through its `needs` and `any_step`.
    """
    data, table = implied(data), load_table(data, frame)
    target = _target(table, data, split)
    step = Step.parse(data.resample) if data.resample else step_as_read(table, target)
    _require_step(model, step, table.name)
    sources = Sources.find(table, data, needs_of(model), target)
    stated_unit = units.stated(table, target)
    unit = units.flow_unit(target, stated_unit, data.area)
    flow, totals = _flow_and_totals(table, data, sources, target, unit)
    inputs = tuple(sources.conversions)
    guessed = not (data.target or table.target)
    data, table = replace(data, inputs=inputs, sum=totals), replace(table, target=target)

    found = survey(table, data, split, simulated=True)
    series = replace(found.series, frame=found.series.frame.iloc[: found.split.end])
    first = warmup_steps(data.warmup, series.time)
    window = _AfterWarmUp(target, inputs, lags=1, lead=0, autoregressive=False, first=first)
    _require_scored_rows(series, window, found.split, data.warmup)
    task = task_from(table, replace(found, window=window), data)
    weather = sources.weather(series)

    observed, training = series.frame[target].to_numpy(), slice(found.split.validation)
    in_mm = flow.apply(observed, units.days_in_steps(series.time, series.step))
    balance = Balance.of(weather.first(training.stop), in_mm[training], series.time[training])
    area = data.area if units.is_volume(unit) else None
    balance.check(sources, target, unit, bool(stated_unit), area)

    stored = {"sources": sources.stored(), "flow": asdict(flow), "area": area}
    seconds = int((series.time[first] - series.time[0]) / np.timedelta64(1, "s"))
    warmup = f"{seconds // DAY}d" if seconds % DAY == 0 else f"{seconds // 60}min"
    reading = {**task.recipe.reading, "warmup": warmup}
    recipe = replace(task.recipe, forcing=stored, reading=reading)
    train, validation, test = (
        _period(recipe, series, weather, period.step)
        for period in (task.train, task.validation, task.test)
    )
    over = "" if area is None else f" over {area:,g} km²"
    notes = [
        f"Simulating '{target}' in {unit}{over}, with {sources}.",
        f"Scores start on {when(series.time[first])}, after the warm-up. Training has {balance}.",
    ]
    if guessed:
        notes[0] += " The target is a guess: data.target chooses another."
    if skipped := int(np.isnan(observed[first:]).sum()):
        notes.append(f"Skipped {skipped:,} steps at which '{target}' is missing.")
    return replace(
        task,
        train=train,
        validation=validation,
        test=test,
        rain=series.frame[sources.columns["rain"][0]].to_numpy()[test.step],
        digest=_digest(task.digest, weather, flow),
        facts=replace(task.facts, rain=sources.columns["rain"][0]),
        recipe=recipe,
        notes=(*table.notes, *found.notes, *notes),
    )


def simulation_period(recipe: Recipe, series: Gridded, warmup: str) -> Period:
    """Every step of new data after its warm-up, driven as a stored run was.

    Args:
        recipe: The run's.
        series: At the run's time step, with its columns by their names in training. The target's
            column may be absent or empty.
        warmup: A value of data.warmup. The run's own is `recipe.reading["warmup"]`.
    """
    if recipe.target not in series.frame:
        series = replace(series, frame=series.frame.assign(**{recipe.target: np.nan}))
    time = series.time
    first = warmup_steps(warmup, time)
    if first >= len(time):
        raise InputError(
            f"The new data runs from {when(time[0])} to {when(time[-1])}, all within the warm-up "
            f"of {warmup} in which the model's stores settle. Start the file earlier, or accept "
            "less settled flows with a shorter data.warmup, such as data.warmup=0."
        )
    weather = Sources.of(recipe.forcing["sources"]).weather(series)
    return _period(recipe, series, weather, np.arange(first, len(time)))


def warmup_steps(warmup: str, time: NDArray[np.datetime64]) -> int:
    """How many of these steps lie within data.warmup, a span or the first scored date."""
    text = warmup.strip()
    if re.fullmatch(r"0+(\.0*)?\s*[a-z]*", text):
        return 0
    end: np.datetime64
    try:
        if text[-1:].isalpha() and not re.match(r"\d{4}-", text):
            span = Step.parse(text)
            months = min(span.months, 12 * 1000)  # further than any record, and within a calendar
            later = pd.Timestamp(time[0]) + pd.DateOffset(months=months)
            end = np.datetime64(later, "s") + np.timedelta64(span.seconds, "s")
        else:
            end = moment(text, "data.warmup")
    except InputError:
        raise InputError(
            f"data.warmup={warmup} is neither a span, such as 365d, 18months or 2y, nor the first "
            "scored date, such as 2000-01-01."
        ) from None
    return int(np.searchsorted(time, end))


def _target(table: Table, data: DataSettings, split: SplitSettings) -> str:
    """The given target, or the usual guess among the columns that could be a flow."""
    if name := data.target or table.target:
        return table.column(name, "data.target")
    flows = [name for name in table.columns if quantity(name, table.unit(name)) == "flow"]
    possible = flows or [name for name in table.columns if not driver_named(name)]
    if not possible:
        raise InputError(
            f"Every column of {table.name} is named like weather, and calibration needs a flow. "
            f"Set data.target to one of: {', '.join(table.columns)}."
        )
    alone = replace(data, inputs=(), autoregressive=True, sum=(), fill=None)
    narrowed = table.only({name: name for name in possible})
    return survey(narrowed, alone, split, simulated=True).window.target


def _flow_and_totals(
    table: Table, data: DataSettings, sources: Sources, target: str, unit: str
) -> tuple[Conversion, tuple[str, ...]]:
    """The target's way to mm in a step, and the columns that resampling adds up."""
    as_read = step_as_read(table, target)
    flow = units.of_flow(target, unit, data.area, as_read)
    if not data.resample:
        return flow, data.sum
    if target not in [table.column(name, "data.sum") for name in data.sum]:
        if not flow.is_rate and Step.parse(data.resample) != as_read:  # a mean of depths is a rate
            flow = Conversion(flow.factor / units.mean_days(as_read), is_rate=True)
        return flow, sources.totals
    if flow.is_rate:
        raise InputError(f"data.sum names '{target}', but a flow in {unit} cannot be added up.")
    return flow, (*sources.totals, target)


def _require_step(model: Any, step: Step, name: str) -> None:
    if step == _DAILY or getattr(model, "any_step", False):
        return
    mend = "It cannot be run on longer steps: give daily data, or choose another model."
    if step.seconds and DAY % step.seconds == 0:
        mend = "Set data.resample=1d, which adds up the rain and averages the flow."
    raise InputError(
        f"{type(model).__name__} is a daily model, and {name} has steps of {step}. {mend}"
    )


def _require_scored_rows(series: Gridded, window: _AfterWarmUp, split: Split, warmup: str) -> None:
    time = series.time
    if window.first >= split.validation:
        raise InputError(
            f"data.warmup={warmup} leaves nothing to calibrate on: the training block runs from "
            f"{when(time[0])} to {when(time[split.validation - 1])}. Shorten the warm-up, or give "
            "a longer record."
        )
    scored = window.scorable(series.frame)[window.target]
    for name, block in split.blocks.items():
        if block.stop > block.start and not scored[block].any():
            raise InputError(
                f"'{window.target}' is missing throughout the scored part of the {name} block, "
                f"{when(time[max(block.start, window.first)])} to {when(time[block.stop - 1])}. "
                "Move the blocks with split.test, split.validation, data.start or data.end."
            )


def _period(recipe: Recipe, series: Gridded, weather: Forcing, rows: NDArray[np.int64]) -> Period:
    # Persistence, which the skill score refers to, holds the last observation through a gap.
    target = series.frame[recipe.target]
    held = series.frame.assign(**{recipe.target: target.ffill()})
    period = Preparation.of(recipe).cut(held, series.time, rows)
    observed = target.to_numpy()[rows]
    last_known = np.where(np.isnan(period.persistence), observed, period.persistence)
    previous = np.where(np.isnan(period.block.previous), period.block.y, period.block.previous)
    days = units.days_in_steps(series.time[rows], series.step)
    per_mm = 1 / Conversion(**recipe.forcing["flow"]).apply(1.0, days)
    drive = Drive(weather.first(rows[-1] + 1 if len(rows) else 0), rows, per_mm)
    block = replace(period.block, previous=previous, observed=observed, forcing=drive)
    return replace(period, block=block, observed=observed, last_known=last_known)


def _digest(of_samples: str, weather: Forcing, flow: Conversion) -> str:
    """The samples leave out the warm-up's weather, Oudin's evaporation and the area."""
    digest = hashlib.sha256(f"{of_samples} {flow}".encode())
    for series in vars(weather).values():
        digest.update(b"none" if series is None else series.tobytes())
    return digest.hexdigest()[:16]
