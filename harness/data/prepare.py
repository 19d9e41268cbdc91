"""From settings to scaled samples: for training, and again for new data."""

import hashlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data import blame
from harness.data import series as steps
from harness.data.columns import rain_among
from harness.data.facts import Facts
from harness.data.grid import Gridded, Step, on_grid, when
from harness.data.reading.read import READING
from harness.data.reading.table import Table, match, unit_in, unknown_column
from harness.data.recipe import Recipe
from harness.data.settings import DataSettings, SplitSettings
from harness.data.sketch import sketch_of
from harness.data.sources import load_table
from harness.data.survey import Survey, survey
from harness.data.suspects import Suspect, find_suspects, listed, without
from harness.data.task import Block, Period, Task
from harness.data.windows import Window, all_of
from harness.errors import InputError
from harness.plugin.fields import plain, updated


def prepare(data: DataSettings, split: SplitSettings, frame: pd.DataFrame | None = None) -> Task:
    """Read a series, or take `frame`, and window, split and scale it."""
    table = load_table(data, frame)
    return task_from(table, survey(table, data, split), data)


def task_from(table: Table, found: Survey, data: DataSettings) -> Task:
    series, window, split = found.series, found.window, found.split
    frame, time = series.frame, series.time
    _stop_at(found.suspects, data.suspect)
    masks = window.scorable(frame)
    usable = all_of(masks)
    window.check_size(int(usable.sum()))
    blocks = {
        "training": slice(0, split.validation),
        "validation": slice(split.validation, split.test),
        "test": slice(split.test, len(frame)),
    }
    for name, block in blocks.items():
        if block.stop > block.start and not usable[block].any():
            raise blame.no_samples(series, window, masks, name, block)

    scaling = _scaling(frame.iloc[: split.validation], window, data.scaling)
    target = frame[window.target].to_numpy()
    positions = [block.start + np.flatnonzero(usable[block]) for block in blocks.values()]
    periods = [
        Period(
            replace(window.cut(frame, at, scaling), observed=target[at], time=time[at]),
            time[at],
            at,
            target[at],
        )
        for at in positions
    ]
    others = [name for name in (*window.inputs, *frame.columns) if name != window.target]
    rain = rain_among(others)
    offset, span = scaling[window.target]
    whole = next(part[window.target] for part in table.parts if window.target in part).dropna()
    facts: dict[str, Any] = {
        "target": window.target,
        "unit": table.units.get(window.target) or unit_in(window.target),
        "inputs": list(window.inputs),
        "rain": rain,
        "step": str(series.step),
        "start": when(time[0]),
        "validation_start": when(time[split.validation]) if len(positions[1]) else None,
        "test_start": when(time[split.test]),
        "end": when(time[-1]),
        "synthetic": table.synthetic,
        "credit": table.credit,
        "series": _digest(time[~np.isnan(target)], target[~np.isnan(target)]),
        "version": _digest(whole.index.to_numpy(), whole.to_numpy()),
        "sketch": sketch_of(whole),
    }
    recipe = {
        **asdict(window),
        "step": asdict(series.step),
        "resample": bool(data.resample),
        "sum": found.summed,
        "fill": found.fill,
        "fill_limit": data.fill_limit,
        "suspect": data.suspect,
        "plausible": found.ranges,
        "scaling": scaling,
        "offset": offset,
        "span": span,
        "reading": {name: getattr(data, name) for name in (*READING, "suspect")},
    }
    arrays = [
        a
        for p in periods
        for a in (p.block.x, p.block.y, p.block.previous, p.time, p.step, p.observed)
    ]
    return Task(
        table.name,
        periods[0],
        periods[1],
        periods[2],
        offset,
        span,
        rain=frame[rain].to_numpy()[positions[2]] if rain else None,
        digest=_digest(*arrays, time[[split.validation, split.test]], np.array([offset, span])),
        facts=Facts(**facts),
        recipe=Recipe(**plain(recipe)),
        notes=(*table.notes, *found.notes, *_dropped_note(window, masks, table.synthetic)),
    )


def forecast_samples(
    recipe: Recipe, source: pd.DataFrame | DataSettings
) -> tuple[Block, pd.DatetimeIndex]:
    """Every complete window in new data, cut and scaled as in training, and the times forecast.

    These reach `lead` steps past the last row. They are in UTC if the data has zones.
    """
    if isinstance(source, DataSettings):
        data, table = source, load_table(source)
    else:
        data = updated(DataSettings(), recipe["reading"])
        table = load_table(data, source)
    window = Window(
        recipe["target"],
        tuple(recipe["inputs"]),
        recipe["lags"],
        recipe["lead"],
        recipe["autoregressive"],
    )
    series = _as_in_training(_renamed(table, window), data, recipe)
    if window.target not in series.frame:
        series.frame[window.target] = np.nan
    time = series.extended(window.back)
    masks = window.known(series.frame, len(time))
    at = np.flatnonzero(all_of(masks))
    if not len(at):
        raise blame.no_forecasts(series, window, masks)
    window.check_size(len(at))
    return window.cut(series.frame, at, recipe["scaling"]), pd.DatetimeIndex(time[at], name="time")


def _renamed(table: Table, window: Window) -> Table:
    """Only the columns that a run uses, spelt as they were in training."""
    names = {}
    for name in (*window.inputs, window.target):
        if (found := match(name, table.columns)) is not None:
            names[found] = name
        elif name in window.features:
            raise InputError(
                f"The run needs the columns {', '.join(window.features)}, and {table.name} lacks "
                f"numbers for '{name}'. {unknown_column(name, table.columns, 'input')}"
            )
    parts = [part[part.columns.intersection(list(names))] for part in table.parts]
    return replace(table, parts=tuple(p.rename(columns=names) for p in parts if len(p.columns)))


def _as_in_training(table: Table, data: DataSettings, recipe: Recipe) -> Gridded:
    step = Step(**recipe["step"])
    resample = step if recipe["resample"] else None
    # "stop" is also the default, so it cannot overrule what the run was trained with.
    suspect = recipe["suspect"] if data.suspect == "stop" else data.suspect
    parts = []
    for rows in steps.within_period(table, data):
        part = (
            steps.regular(rows, resample, recipe["sum"]) if len(rows) > 1 else on_grid(rows, step)
        )
        if part.step != step and not resample:
            raise InputError(
                f"The run was trained on steps of {step}, but {table.name} has steps of "
                f"{part.step}. Give it data at the step it was trained on."
            )
        suspects = find_suspects(part.frame, recipe["plausible"])
        _stop_at(suspects, suspect)
        if suspect == "drop":
            part = replace(part, frame=without(part.frame, suspects))
        parts.append(steps.filled(part, recipe["fill"], recipe["fill_limit"]))
    return steps.combined(parts, resample, recipe["sum"])


def _stop_at(suspects: list[Suspect], choice: str) -> None:
    if suspects and choice == "stop":
        raise InputError(
            f"Isolated values lie far beyond the rest of their column: {listed(suspects)}. Set "
            "data.suspect=drop to treat them as missing, or data.suspect=keep if they are real."
        )


def _scaling(training: pd.DataFrame, window: Window, method: str) -> dict[str, list[float]]:
    """Each column's offset and span."""
    scaling = {}
    for name in (*window.inputs, window.target):
        values = training[name].dropna().to_numpy()
        low, high = float(values.min()), float(values.max())
        if low == high and name == window.target:
            raise InputError(
                f"'{name}' is {low:g} throughout the training block, so there is nothing to learn. "
                "Choose another data.target, or another period."
            )
        if low == high or method == "minmax":
            scaling[name] = [low, high - low or 1.0]
        else:
            scaling[name] = [float(values.mean()), float(values.std())]
    return scaling


def _dropped_note(window: Window, masks: blame.Masks, synthetic: bool) -> list[str]:
    causes = blame.dropped(window, masks)
    if synthetic or not any(cause.startswith("at gaps") for cause in causes):
        return []
    lost, steps = sum(causes.values()), len(masks[window.target])
    return [
        f"{lost:,} of {steps:,} steps ({lost / steps:.0%}) give no sample: {blame.listed(causes)}."
    ]


def _digest(*arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]
