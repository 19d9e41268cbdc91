"""The forecast that a study recommends: the best method on validation, as the mean of its seeds."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.errors import InputError
from harness.plugin.fields import format_value
from harness.records import Record
from harness.runs.band import Band

# Choosing among records needs no pandas, and the MLflow writer does nothing else.
if TYPE_CHECKING:
    import pandas as pd

    from harness.runs.store import RunStore

Ensembles = dict[int, list[Record]]  # for each lead, the seeds of one method


def recommended(records: Iterable[Record]) -> list[Record]:
    """The seeds of the method with the lowest mean validation RMSE, among one task's runs.

    Only runs on the latest validation block compete, which is the last fold's. Baselines do too.
    The list is empty if no run ended well with a validation block.
    """
    usable = [record for record in records if _competes(record)]
    if not usable:
        return []
    latest = max(map(_validation_block, usable))
    methods = _grouped((each for each in usable if _validation_block(each) == latest), _method)
    return min(
        methods.values(), key=lambda seeds: fmean(each.scores["validation_rmse"] for each in seeds)
    )


def recommended_by_series(records: Iterable[Record]) -> dict[str, Ensembles]:
    """What a study recommends at each lead, for each of its series.

    A series is labelled by its name, and by the settings that tell it from others of that name.
    """
    found = {}
    for runs in _grouped(records, lambda record: repr(series_of(record))).values():
        by_lead = _grouped(runs, lambda record: record.recipe.lead)
        best = {lead: seeds for lead in sorted(by_lead) if (seeds := recommended(by_lead[lead]))}
        if best:
            found[repr(series_of(runs[0]))] = series_of(runs[0]), best
    variants = {(each["series"], *entry) for each, _ in found.values() for entry in each.items()}
    n_values = Counter((name, key) for name, key, _ in variants)
    labelled = {}
    for series, best in found.values():
        name = series["series"]
        telling = [f"{key}={value}" for key, value in series.items() if n_values[name, key] > 1]
        labelled[" ".join([name, *telling])] = best
    return labelled


def recommended_by_lead(records: Iterable[Record]) -> Ensembles:
    """What a study of one series recommends at each lead.

    Raises:
        InputError: If it has several series, or nothing to recommend.
    """
    by_series = recommended_by_series(records)
    if not by_series:
        raise InputError(
            "No run of this study ended well with a validation block, so none can be chosen. Run "
            "it with split.validation above 0, or name one run with predict run=."
        )
    if len(by_series) > 1:
        choices = "; ".join(f"series={label}" for label in list(by_series)[:20])
        more = f"; and {len(by_series) - 20:,} more" if len(by_series) > 20 else ""
        raise InputError(f"The study has several series. Which is meant? Add one: {choices}{more}.")
    return next(iter(by_series.values()))


def series_of(record: Record) -> dict[str, str]:
    """What a run forecasts, apart from its lead, by the keys with which `predict` picks it."""
    return {
        "series": record.data,
        "data.target": record.facts.target,
        "step": record.facts.step.replace(" ", ""),
        "data.known": format_value(sorted(record.recipe.known)),
    }


def band_of(store: RunStore, members: Sequence[Record]) -> Band | None:
    """The band for the mean of these seeds; None if their validation forecasts were not stored."""
    first = members[0]
    if first.format < 2 or not first.n_validation:
        return None
    errors = _mean_forecast(store, members, "validation")
    floor = 0.0 if first.recipe.never_negative else -math.inf
    return Band.fit(errors["predicted"].to_numpy(), errors["observed"].to_numpy(), floor)


def with_band(forecasts: pd.DataFrame, band: Band | None) -> pd.DataFrame:
    """The table with `low` and `high` around its `predicted`; they are empty without a band."""
    low, high = band.around(forecasts["predicted"].to_numpy()) if band else (np.nan, np.nan)
    return forecasts.assign(low=low, high=high)


def ensemble_forecast(store: RunStore, members: Sequence[Record]) -> pd.DataFrame:
    """The test block as `predict` would have issued it: time, observed, predicted, low and high.

    Args:
        store: Where the runs are stored.
        members: The seeds of one method on one fold.
    """
    return with_band(_mean_forecast(store, members, "test"), band_of(store, members))


def _mean_forecast(store: RunStore, members: Sequence[Record], block: str) -> pd.DataFrame:
    first = store.predictions(members[0].run, block)[["time", "observed", "predicted"]]
    others = sum(store.predictions(each.run, block)["predicted"] for each in members[1:])
    return first.assign(predicted=(first["predicted"] + others) / len(members))


def _competes(record: Record) -> bool:
    if record.model == "persistence" and not record.recipe.autoregressive:
        return False  # it knows the target's past, which this task withholds
    return record.status == "ok" and math.isfinite(record.scores.get("validation_rmse", math.nan))


def _validation_block(record: Record) -> tuple[str, str]:
    """Its end and its start, as dates that sort."""
    facts = record.facts
    return facts.test_start or facts.end, facts.validation_start or ""


def _method(record: Record) -> Hashable:
    own = {
        key: value
        for key, value in record.settings.items()
        if not key.startswith(("data.", "split."))  # the samples' digest stands for these
    }
    labels = (record.model, record.optimizer, record.loss)
    return record.data_digest, record.code_digest, *labels, repr(own), bool(record.tuning)


def _grouped(records: Iterable[Record], key: Callable[[Record], Any]) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups
