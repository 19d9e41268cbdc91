"""Every setting that belongs to no plugin. Imports nothing heavy, so that --help stays quick."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.errors import InputError
from harness.plugin.fields import setting

FIRST_TUNING_SEED = 2**31


@dataclass(frozen=True)
class DataSettings:
    """Which series to forecast, how to read it, and how to cut it into samples."""

    source: Literal["fulda", "karst_synthetic", "urban_synthetic"] | None = setting(
        None, "A bundled series, in place of a file"
    )
    path: tuple[str, ...] = setting((), "A file, or a [list] of files to join on time")
    target: str | None = setting(None, "The column to forecast; default: the first measured one")
    inputs: tuple[str, ...] | None = setting(None, "Input columns; default: every measured one")
    time: tuple[str, ...] = setting((), "The time column or columns; default: found")
    lags: int = setting(1, "Steps of history in each sample", minimum=1)
    lead: int = setting(1, "Steps ahead; 0 uses same-step inputs", minimum=0)
    autoregressive: bool = setting(True, "Whether the target's past is an input")
    scaling: Literal["minmax", "standard"] = setting("minmax", "Fitted on training rows only")
    date_format: str | None = setting(None, "dayfirst, monthfirst, or a pattern such as %d/%m/%Y")
    encoding: str = setting("utf-8-sig", "Of a text file, such as cp1252, cp949 or utf-16")
    decimal: Literal["point", "comma"] | None = setting(None, "The decimal mark; default: found")
    sheet: str | None = setting(None, "A workbook's sheet; default: the first with a time series")
    missing: tuple[float | str, ...] = setting(
        (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0),
        "Numbers that stand for a missing value; words always do",
    )
    repeated: Literal["stop", "first", "last", "mean"] = setting(
        "stop", "What to do when rows of one time disagree"
    )
    start: str | None = setting(None, "The first date to use")
    end: str | None = setting(None, "The last date to use; 2010 means the end of 2010")
    suspect: Literal["stop", "drop", "keep"] = setting(
        "stop", "What to do with isolated values far beyond the rest"
    )
    fill: dict[str, str] | Literal["zero", "forward"] | None = setting(
        None, "Fill gaps in the inputs: zero, forward, or by column as {rain:zero,temp:forward}"
    )
    fill_limit: int = setting(3, "The most steps that a value is carried forward", minimum=1)
    resample: str | None = setting(None, "A longer step to average to: 1h, 1d, 1month, ...")
    sum: tuple[str, ...] = setting((), "Columns that resampling adds up, such as rain")


@dataclass(frozen=True)
class SplitSettings:
    """Chronological blocks: each a fraction of the time grid, or the date on which it starts."""

    test: float | str = setting(0.2, "The test block: a fraction, or its first date")
    validation: float | str = setting(0.15, "The validation block, likewise; 0 for none")


@dataclass(frozen=True)
class Budget:
    """What one run may spend. An evaluation is one forward pass over all training rows."""

    evaluations: int = setting(20_000, "Passes over the training rows", minimum=1, maximum=10**12)
    seconds: float | None = setting(None, "An optional cap on training time", above=0)
    gradient_cost: float = setting(3.0, "Evaluations charged for a full gradient", above=0)


@dataclass(frozen=True)
class RunSettings:
    seed: int = setting(0, "The first seed", minimum=0, below=FIRST_TUNING_SEED - 10**6)
    device: Literal["cpu", "cuda"] = setting("cpu", "Where networks are evaluated")


@dataclass(frozen=True)
class SweepSettings:
    """Settings of the whole command, which cannot be swept."""

    seeds: int = setting(1, "How many seeds each method runs", minimum=1, maximum=100_000)
    study: str = setting("default", "The results folder's and the MLflow experiment's name")
    output: str = setting("outputs", "The folder that holds the studies and mlflow.db")
    rerun: bool = setting(False, "Repeat finished runs")
    workers: int | None = setting(None, "Processes; default: all cores", minimum=1, maximum=1024)
    cluster: str | None = setting(None, "A Dask scheduler's address, tcp://host:port")
    tune: int = setting(0, "Tuning trials for each method", minimum=0, maximum=10_000)
    metric: str = setting("nse", "The test metric that the verdict rests on")
    plugins: tuple[str, ...] = setting((), "Python files with more optimizers or models")

    def __post_init__(self) -> None:
        if not self.study.strip(". ") or set(self.study) & set('/\\:*?"<>|'):
            raise InputError(
                f"study='{self.study}' cannot name a folder: leave out / \\ : * ? \" < > and |."
            )

        if self.cluster and not re.fullmatch(r"(\w+://)?[^/\s]+:\d{1,5}", self.cluster):
            raise InputError(f"cluster={self.cluster} is no address: write it as tcp://host:port.")

    @property
    def output_folder(self) -> Path:
        return Path(self.output).expanduser().resolve()
