"""The hydrograph of `predict`: the recent past, and the newest forecast with its band."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.facts import Facts
from harness.report.figures.charts import Figure
from harness.report.figures.colours import FAINT, HUES, OBSERVED, WARNING, Look
from harness.report.figures.timeline import (
    BAND,
    BAND_LOOK,
    OUTSIDE,
    OUTSIDE_LOOK,
    Timeline,
    quantity_of,
)
from harness.report.text.wording import number

_STEPS_SHOWN = 60
_LOOKS = {
    "observed": OBSERVED,
    "earlier forecasts": Look(HUES[5]),
    "forecast": Look(HUES[0]),
    BAND: BAND_LOOK,
    "time of issue": Look(FAINT, (3, 3)),
    "flood threshold": Look(WARNING, (7, 3)),
    OUTSIDE: OUTSIDE_LOOK,
}


def draw_forecast(forecasts: pd.DataFrame, observed: pd.Series, facts: Facts, path: Path) -> None:
    """Write the forecast hydrograph as a PNG file.

    Args:
        forecasts: issued, lead, time, predicted, low, high and outside, for every issue and lead.
        observed: The target by time. NaN is a gap.
        facts: Of the series that the models learnt from.
        path: The file to write.
    """
    issued, shortest = forecasts["issued"].max(), forecasts["lead"].min()
    newest = forecasts[forecasts["issued"] == issued].sort_values("time")
    steps = max(_STEPS_SHOWN, 4 * int(forecasts["lead"].max()))
    past = observed[: newest["time"].max()].iloc[-steps:]
    earlier = forecasts[(forecasts["lead"] == shortest) & (forecasts["issued"] < issued)]
    earlier = earlier.set_index("time").reindex(past.index)

    behind, ahead = Timeline(past.index), _fan(newest, issued, observed.get(issued, np.nan))
    fan, due = Timeline(ahead["time"], unbroken=True), Timeline(newest["time"])
    rows = [fan.rule("time of issue", _LOOKS["time of issue"], issued)]
    for label, values in (("observed", past), ("earlier forecasts", earlier["predicted"])):
        if values.notna().any():
            width = 1.8 if label == "observed" else 1.2
            rows.append(behind.line(label, _LOOKS[label], values.to_numpy(dtype=float), width))
    if newest["low"].notna().any():
        band = fan.band if len(ahead) > 1 else fan.bars
        rows.append(band(BAND, BAND_LOOK, ahead["low"].to_numpy(), ahead["high"].to_numpy()))
    rows.append(fan.line("forecast", _LOOKS["forecast"], ahead["predicted"].to_numpy(), 2.2))
    rows.append(due.dots("forecast", _LOOKS["forecast"], newest["predicted"].to_numpy()))
    for timeline, table in ((behind, earlier), (due, newest)):
        if (outside := table["outside"].eq(True)).any():
            rows.append(timeline.marks(outside))
    values = pd.concat([past, newest["predicted"], newest["high"]])
    if facts.flood is not None and facts.flood <= 1.25 * values.max() - 0.25 * values.min():
        rows.append(fan.level("flood threshold", _LOOKS["flood threshold"], facts.flood))

    looks = {
        label: look for label, look in _LOOKS.items() if any(r["method"] == label for r in rows)
    }
    target = f"synthetic {facts.target}" if facts.synthetic else facts.target
    title = f"Forecast of {target}, issued {issued:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    first = newest.iloc[0]
    caption = f"At lead {first['lead']}: {number(first['predicted'])}"
    if np.isfinite(first["low"]):
        caption += f", with a band from {number(first['low'])} to {number(first['high'])}"
    caption += "."
    if "earlier forecasts" in looks:
        caption += f" The earlier forecasts are at lead {shortest}."
    panel = fan.panel(rows, quantity_of(facts), height=320)
    Figure("forecast", title, caption, [panel], looks).save(path)


def _fan(newest: pd.DataFrame, issued: pd.Timestamp, last: float) -> pd.DataFrame:
    """The newest forecasts, led by the observation that they start from, if there is one."""
    if np.isnan(last) or newest["time"].min() <= issued:
        return newest
    start = {"time": [issued], "predicted": last, "low": last, "high": last}
    return pd.concat([pd.DataFrame(start), newest])
