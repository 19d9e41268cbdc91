"""The settings of a series and its split. Imports nothing heavy, so that --help stays quick."""

from dataclasses import dataclass
from typing import Any, Literal

from harness.plugin.fields import setting


@dataclass(frozen=True)
class DataSettings:
    """Which series to forecast, how to read it, and how to cut it into samples."""

    source: str | None = setting(None, "A bundled series, in place of a file")
    station: str | None = setting(None, "Which of the source's series, such as a basin's code")
    path: tuple[str, ...] = setting((), "A file, or a [list] of files to join on time")
    target: str | None = setting(
        None, "The column to forecast; default: the only flow or level, or the first measured one"
    )
    inputs: tuple[str, ...] | None = setting(None, "The input columns; default: every measured one")
    time: tuple[str, ...] = setting((), "The time column or columns; default: found")
    lags: Literal["auto"] | int = setting(
        "auto", "The steps of history in each sample, or auto", minimum=1
    )
    lead: int = setting(1, "How many steps ahead to forecast; 0 uses same-step inputs", minimum=0)
    autoregressive: bool = setting(True, "Whether the target's past is an input")
    known: tuple[str, ...] = setting((), "The inputs that are known up to the time being forecast")
    transform: Literal["auto", "none", "sqrt", "log"] = setting(
        "auto", "The scale on which the target and its own past are learnt"
    )
    change: Literal["auto"] | bool = setting(
        "auto", "Whether to learn the change from the last known value: auto, true or false"
    )
    season: Literal["auto"] | bool = setting(
        "auto", "Whether the time of year is an input: auto, true or false"
    )
    means: Literal["auto"] | tuple[int, ...] = setting(
        "auto", "The steps over which the inputs get running means: auto, or a [list]", minimum=2
    )
    scaling: Literal["auto", "minmax", "standard"] = setting(
        "auto", "How each feature is scaled, by figures from the training rows"
    )
    where: dict[str, Any] = setting({}, "Picks rows of a stacked table, as in {PARAM:1}")
    date_format: str | None = setting(
        None, "How dates are written: dayfirst, monthfirst, or a pattern such as %d/%m/%Y"
    )
    water_year: str | None = setting(
        None,
        "How a water year is numbered: to_sep by the September that ends it, from_oct by the "
        "October that starts it; default: found",
    )
    encoding: str = setting("utf-8-sig", "A text file's encoding, such as cp1252, cp949 or utf-16")
    decimal: Literal["point", "comma"] | None = setting(None, "The decimal mark; default: found")
    sheet: str | None = setting(None, "A workbook's sheet; default: the first with a time series")
    missing: tuple[float | str, ...] = setting(
        (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0),
        "The numbers that stand for a missing value; words always do",
    )
    repeated: Literal["stop", "first", "last", "mean"] = setting(
        "stop", "What to do when rows of one time disagree"
    )
    start: str | None = setting(None, "The first date to use")
    end: str | None = setting(None, "The last date to use; 2010 means the end of 2010")
    suspect: Literal["stop", "drop", "keep"] = setting(
        "stop", "What to do with values far outside the rest of their column"
    )
    fill: dict[str, str] | Literal["zero", "forward"] | None = setting(
        None, "Fill gaps in the inputs: zero, forward, or by column as {rain:zero,temp:forward}"
    )
    fill_limit: int = setting(3, "The most steps that a value is carried forward", minimum=1)
    resample: str | None = setting(None, "A longer step to average to: 1h, 1d, 1month, ...")
    sum: tuple[str, ...] = setting((), "The columns that resampling adds up, such as rain")
    flood: float | None = setting(
        None, "The flood threshold in the target's unit; default: the 95% quantile of training"
    )
    drought: float | None = setting(
        None, "The drought threshold in the target's unit; default: the 10% quantile of training"
    )
    rain: str | None = setting(None, "A conceptual model's rain column, in mm; default: found")
    pet: str | None = setting(
        None, "A conceptual model's evaporation column, in mm; default: found"
    )
    temperature: str | None = setting(
        None, "A conceptual model's temperature column, in °C; default: found"
    )
    area: float | None = setting(None, "The basin's area in km², for a flow in m³/s", above=0)
    latitude: float | None = setting(
        None, "The latitude in degrees north, for Oudin's evaporation", minimum=-90, maximum=90
    )
    warmup: str = setting(
        "365d", "The unscored start of a simulation: a span, or the first scored date"
    )

    @property
    def fewest_lags(self) -> int:
        """The lags that were given, or the fewest that `auto` may choose."""
        return 1 if self.lags == "auto" else self.lags


@dataclass(frozen=True)
class SplitSettings:
    """Chronological blocks: each a fraction of the time grid, or the date on which it starts."""

    test: float | str = setting(0.2, "The test block: a fraction, its first date, or 0 for none")
    validation: float | str = setting(
        0.15, "The validation block: a fraction, its first date, or 0 for none"
    )
    folds: int | None = setting(
        None, "How many test periods divide the last half of the record", minimum=1, maximum=100
    )
    fold: int | None = setting(None, "Run only this one of the folds, from 1", minimum=1)
