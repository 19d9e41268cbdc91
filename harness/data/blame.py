"""Why steps gave no sample."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from harness.data.grid import DAY, Gridded, when
from harness.data.windows import Masks, Window
from harness.errors import InputError
from harness.plugin.fields import format_value


def dropped(window: Window, masks: Masks) -> dict[str, int]:
    """Steps without a sample, by cause. Each is counted once, and for the target first."""
    left = np.ones(len(masks[window.target]), bool)
    left[: window.history] = False
    causes = {"too early for a full window": int(np.sum(~left))}
    for name, mask in masks.items():
        causes[f"at gaps in '{name}'"] = int(np.sum(left & ~mask))
        left &= mask
    return {cause: count for cause, count in causes.items() if count}


def listed(causes: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in causes.items())


def no_samples(series: Gridded, window: Window, masks: Masks, block: str, at: slice) -> InputError:
    """The error for a block without samples, naming the column or gap that is to blame."""
    time = series.time[at]
    opening = f"No usable samples in the {block} block ({when(time[0])} to {when(time[-1])})"
    if at.stop <= window.history:
        means = f", data.means={format_value(window.means)}" if window.means else ""
        return InputError(
            f"{opening}: data.lags={window.lags}{means} and data.lead={window.lead} need "
            f"{window.history:,} steps before the first sample, and only {at.stop:,} are there. "
            "Lower them, or give a longer record."
        )
    name, cause = _worst(series, masks, at)
    mend = (
        "Move the blocks (split.test, split.validation, data.start, data.end)"
        if name == window.target
        else "Leave it out of data.inputs, fill it with data.fill, or move the split"
    )
    if window.lags > 1:
        mend += ", or lower data.lags"
    return InputError(f"{opening}: {cause}. {mend}.")


def no_forecasts(series: Gridded, window: Window, masks: Masks) -> InputError:
    needed = window.history - min(feature.end for feature in window.features) + 1
    cause = f"it has only {len(series.time):,}"
    if len(series.time) >= needed:
        cause = _worst(series, masks, slice(None))[1]
    return InputError(
        f"No usable samples in the new data: a forecast needs {needed:,} complete steps in a row, "
        f"and {cause}."
    )


def no_newest_forecast(series: Gridded, window: Window, newest: int, last: int) -> InputError:
    """The error for the step `newest` without a forecast, when the step `last` has one."""
    time = series.extended(window.back)
    opening = f"The newest forecast, for {when(time[newest])}, cannot be made"
    if newest >= len(series.time) and window.known:
        return InputError(
            f"{opening}: it needs {', '.join(window.known)} up to then, and the rows end on "
            f"{when(series.time[-1])}. Add future rows, with an empty {window.target}."
        )
    causes, columns = [], []
    for feature in window.features:
        stop = newest - feature.end + 1
        rows = np.arange(max(stop - window.lags, 0), stop)
        lacking = rows[np.isnan(feature.values(series.frame)[rows])]
        if len(lacking) and feature.column not in columns:
            what = f"on {when(time[lacking[-1]])}"
            if feature.mean_of > 1:
                what = f"at most of the {feature.mean_of} steps up to {when(time[lacking[-1]])}"
            causes.append(f"'{feature.column}' is missing {what}")
            columns.append(feature.column)
    mend = "Enter the value" if len(causes) == 1 else "Enter the values"
    if window.target not in columns:
        mend += ", or set data.fill=zero or data.fill=forward"
    message = f"{opening}: {' and '.join(causes)}. {mend}."
    if not window.known:
        end = _end_of(time[last - window.lead + 1], series)
        message += f" For the older forecasts alone, set data.end={end}."
    return InputError(message)


def _end_of(next_step: np.datetime64, series: Gridded) -> np.datetime64:
    """The value of data.end that keeps everything before this step."""
    is_within_days = 0 < series.step.seconds < DAY
    return next_step.astype("M8[s]" if is_within_days else "M8[D]") - 1


def _worst(series: Gridded, masks: Masks, at: slice) -> tuple[str, str]:
    """The column that allows the fewest samples, and its gaps in words."""
    name = min(masks, key=lambda name: masks[name][at].sum())
    absent = series.frame[name].isna().to_numpy()
    if not absent[at].any():  # the gap lies before the block
        at = slice(at.stop)
    missing, time = absent[at], series.time[at]
    cause = f"'{name}' is missing at {missing.sum():,} of {len(missing):,} steps of {series.step}"
    if missing.any():
        first, stop = max(gaps(missing), key=lambda gap: gap[1] - gap[0])
        cause += f", the longest gap being {when(time[first])} to {when(time[stop - 1])}"
    others = [f"'{n}'" for n in masks if n != name and series.frame[n].iloc[at].isna().any()]
    if others and masks[name][at].any():
        cause += f", and gaps in {', '.join(others)} take the rest"
    return name, cause


def gaps(missing: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The runs of missing steps, as rows of (first, one past the last)."""
    return np.flatnonzero(np.diff(np.pad(missing, 1))).reshape(-1, 2)
