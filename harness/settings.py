"""The settings of a run and of a sweep. Imports nothing heavy, so that --help stays quick."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.errors import InputError
from harness.plugin.fields import setting

FIRST_TUNING_SEED = 2**31


@dataclass(frozen=True)
class Budget:
    """What one run may spend. An evaluation is one forward pass over all training rows."""

    evaluations: int = setting(
        20_000, "The passes over the training rows that a run may make", minimum=1, maximum=10**12
    )
    seconds: float | None = setting(
        None, "An optional cap on a run's training time, in seconds", above=0
    )
    gradient_cost: float = setting(3.0, "The evaluations charged for a full gradient", above=0)
    box: float = setting(1.0, "A factor on the bounds of every network weight", above=0)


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
    rerun: bool = setting(False, "Whether to repeat finished runs")
    workers: int | None = setting(
        None,
        "How many processes run at once; by default, one for each core",
        minimum=1,
        maximum=1024,
    )
    cluster: str | None = setting(None, "A Dask scheduler's address, tcp://host:port")
    tune: int = setting(0, "How many tuning trials each method gets", minimum=0, maximum=10_000)
    tune_on: Literal["validation", "train"] = setting(
        "validation", "The block whose loss tuning lowers"
    )
    metric: str = setting("nse", "The test metric that the verdict rests on")
    plugins: tuple[str, ...] = setting((), "Python files with more optimizers, models or losses")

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
