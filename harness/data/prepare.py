"""From settings to scaled samples in three blocks."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data import blame
from harness.data.choosing import choose
from harness.data.columns import rain_among
from harness.data.facts import Facts
from harness.data.grid import Gridded, when
from harness.data.preparation import Preparation
from harness.data.reading.read import READING
from harness.data.reading.table import Table
from harness.data.recipe import Recipe
from harness.data.settings import DataSettings, SplitSettings
from harness.data.sketch import array_digest, sketch_of, version_of
from harness.data.sources import load_table
from harness.data.split import Split
from harness.data.survey import Survey, survey
from harness.data.suspects import stop_at
from harness.data.task import Task
from harness.data.windows import MAX_SAMPLE_VALUES, Masks, Window, all_of
from harness.errors import InputError
from harness.plugin.fields import format_value, plain

DROUGHT_QUANTILE, FLOOD_QUANTILE = 0.1, 0.95  # of the training rows


def prepare(data: DataSettings, split: SplitSettings, frame: pd.DataFrame | None = None) -> Task:
    """Read a series, or take `frame`, and window, split and scale it."""
    table = load_table(data, frame)
    return task_from(table, survey(table, data, split), data)


def task_from(table: Table, found: Survey, data: DataSettings) -> Task:
    """The task for a table, once its survey has settled the series, the columns and the split."""
    stop_at(found.suspects, data.suspect)
    split = found.split
    series = replace(found.series, frame=found.series.frame.iloc[: split.end])
    frame, time = series.frame, series.time
    window = _with_known(found.window, table, data, len(frame))
    _positions(series, window, split)  # so that a lack of samples is explained before `auto` looks
    preparation = choose(frame.iloc[: split.test], split.validation, window, data)
    masks, positions = _positions(series, preparation.window, split)
    train, validation, test = periods = [preparation.cut(frame, time, at) for at in positions]

    # Whatever the preparation, so that scaled scores mean the same for all methods.
    offset, highest = preparation.ranges[window.target]
    span = highest - offset
    facts = _facts(table, found, window, data)
    recipe = {
        **preparation.stored(),
        "step": asdict(series.step),
        "resample": bool(data.resample),
        "sum": found.summed,
        "fill": found.fill,
        "fill_limit": data.fill_limit,
        "suspect": data.suspect,
        "plausible": found.ranges,
        "offset": offset,
        "span": span,
        "units": {name: unit for name in preparation.ranges if (unit := table.unit(name))},
        "conventions": table.conventions,
        "reading": {name: getattr(data, name) for name in (*READING, "suspect")},
    }
    arrays: list[NDArray[Any]] = []
    for period in periods:
        block = period.block
        arrays += [block.x, block.y, block.previous, period.time, period.step, period.observed]
    arrays += [np.array([split.validation_start, split.test_start]), np.array([offset, span])]
    if data.flood is not None or data.drought is not None:  # they change the stored scores
        arrays.append(np.array([facts.flood, facts.drought]))
    notes = _choice_note(preparation, data, split)
    notes += _dropped_note(preparation.window, masks, table)
    return Task(
        table.name,
        train,
        validation,
        test,
        offset,
        span,
        rain=frame[facts.rain].to_numpy()[test.step] if facts.rain else None,
        digest=array_digest(*arrays),
        facts=facts,
        recipe=Recipe(**plain(recipe)),
        notes=(*table.notes, *found.notes, *notes),
    )


def _with_known(window: Window, table: Table, data: DataSettings, n_steps: int) -> Window:
    """The window with data.known, and with the running means if the user gave them."""
    known = tuple(dict.fromkeys(table.column(name, "data.known") for name in data.known))
    for name in known:
        if name == window.target or name in window.own_record:
            what = "the target" if name == window.target else "the target in another form"
            raise InputError(
                f"data.known names '{name}', which is {what}: that would give away the answer."
            )
    if n_steps * window.lead * len(known) > MAX_SAMPLE_VALUES:
        raise InputError(
            f"data.known adds {window.lead * len(known):,} values to each of {n_steps:,} samples, "
            f"which is past the limit of {MAX_SAMPLE_VALUES:,}. Lower data.lead, or lengthen the "
            "step with data.resample."
        )
    inputs = tuple(dict.fromkeys((*window.inputs, *known)))
    means = () if isinstance(data.means, str) else tuple(sorted(set(data.means)))
    return replace(window, inputs=inputs, known=known, means=means)


def _positions(
    series: Gridded, window: Window, split: Split
) -> tuple[Masks, list[NDArray[np.int64]]]:
    """What each column allows, and the steps that give a sample in each of the three blocks."""
    masks = window.scorable(series.frame)
    usable = all_of(masks)
    window.check_size(int(usable.sum()))
    for name, block in split.blocks.items():
        if block.stop > block.start and not usable[block].any():
            raise blame.no_samples(series, window, masks, name, block)
    return masks, [block.start + np.flatnonzero(usable[block]) for block in split.blocks.values()]


def _facts(table: Table, found: Survey, window: Window, data: DataSettings) -> Facts:
    frame, time, split = found.series.frame, found.series.time, found.split
    target = frame[window.target].to_numpy()
    present = ~np.isnan(target)
    whole = next(part[window.target] for part in table.parts if window.target in part).dropna()
    drought, flood = np.nanquantile(target[: split.validation], [DROUGHT_QUANTILE, FLOOD_QUANTILE])
    return Facts(
        target=window.target,
        unit=table.unit(window.target),
        inputs=list(window.inputs),
        rain=rain_among([name for name in (*window.inputs, *frame) if name != window.target]),
        step=str(found.series.step),
        start=when(time[0]),
        validation_start=when(split.validation_start) if split.validation < split.test else None,
        test_start=when(split.test_start) if split.test < split.end else None,
        end=when(time[split.end - 1]),
        synthetic=table.synthetic,
        credit=table.credit,
        series=array_digest(time[present], target[present]),
        version=version_of(table.parts),
        sketch=sketch_of(whole),
        flood=float(flood) if data.flood is None else data.flood,
        drought=float(drought) if data.drought is None else data.drought,
    )


def _choice_note(preparation: Preparation, data: DataSettings, split: Split) -> list[str]:
    chosen = [
        f"data.{name}={format_value(value)}"
        for name, value in preparation.stored()["preparation"].items()
        if getattr(data, name) == "auto"
    ]
    if not chosen:
        return []
    fold = f" in fold {split.fold}" if split.fold else ""
    return [f"Chosen for lead {data.lead}{fold}, without the test block: {' '.join(chosen)}."]


def _dropped_note(window: Window, masks: Masks, table: Table) -> list[str]:
    causes = blame.dropped(window, masks)
    if table.synthetic or not any(cause.startswith("at gaps") for cause in causes):
        return []
    lost, steps = sum(causes.values()), len(masks[window.target])
    return [
        f"{lost:,} of {steps:,} steps ({lost / steps:.0%}) give no sample: {blame.listed(causes)}."
    ]
