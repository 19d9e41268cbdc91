"""What is known about one run. `Record` is stored as run.json."""

import math
import shlex
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.data.facts import Facts
from harness.data.recipe import Recipe

FORMAT = 2
BASELINES = ("persistence", "linear", "climatology")

Status = Literal["ok", "constant", "diverged", "failed"]
Stop = Literal["budget", "returned", "seconds", ""]


@dataclass(frozen=True)
class Record:
    run: str  # the folder's name: readable, then a hash of settings, data and code
    data: str
    model: str
    optimizer: str  # empty for models that have none
    seed: int | None  # None for models that draw no random numbers
    # Resolved, with dotted keys: data.*, split.*, model.*, and for trained networks
    # optimizer.*, loss.*, budget.* and device.
    settings: dict[str, Any]
    data_digest: str  # equal for runs on the very same samples and split
    code_digest: str
    facts: Facts
    recipe: Recipe
    n_train: int
    n_validation: int
    n_test: int
    status: Status = "failed"
    note: str = ""  # one line on why the status is not ok
    traceback: str = ""
    stop: Stop = ""  # what ended training: the budget, the optimizer itself, or budget.seconds
    engine: Literal["compiled", "interpreted", ""] = ""  # of the optimizer's loop and the loss
    n_weights: int = 0
    evaluations: float = 0.0
    train_seconds: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)  # train_nse, test_rmse, ...
    # Lists with one entry per checkpoint: evaluations, seconds, and the current solution's
    # train_loss and, with a validation block, validation_loss.
    curve: dict[str, list[float]] = field(default_factory=dict)
    selected: int | None = None  # the checkpoint that became the result
    # Empty, or: trials, evaluations, seconds, chosen (the dotted keys that were searched), on
    # (the block whose loss was lowered), and that loss as default_loss and best_loss.
    tuning: dict[str, Any] = field(default_factory=dict)
    experiment: str = ""
    command: list[str] = field(default_factory=list)  # the arguments that asked for this run
    versions: dict[str, str] = field(default_factory=dict)
    finished: float = 0.0  # seconds since 1970; differs when a run is repeated
    loss: str = ""  # the loss's name; empty for models that have no optimizer
    final_train_loss: float = math.nan  # the lowest on the curve
    parameters: dict[str, float] = field(default_factory=dict)  # a conceptual model's, physical
    parameter_units: dict[str, str] = field(default_factory=dict)
    at_bounds: list[str] = field(default_factory=list)  # the parameters that ended on a bound
    used: dict[str, Any] = field(default_factory=dict)  # what null and auto settings came to
    code: dict[str, str] = field(default_factory=dict)  # digests of the core and of each plugin
    suite: str = ""  # the name and version of the list that the problem comes from, if any
    problem: str = ""  # its name in that list
    classes: list[str] = field(default_factory=list)  # the kinds of problem that it counts among
    files: dict[str, int] = field(default_factory=dict, compare=False)  # their sizes, once stored
    format: int = FORMAT

    @property
    def repeat(self) -> str:
        """The command that made this run, as the user would type it again."""
        words = [word for word in self.command if word != "rerun=true"]
        if self.settings.get("data.path") or self.settings.get("data.source"):
            return shlex.join(["python", "-m", "harness", *words])
        return f"harness.run({''.join(f'{word!r}, ' for word in words)}frame=frame)"

    @property
    def fold(self) -> int | None:
        """Which of the rolling test periods, from 1; None with a single split."""
        return self.settings.get("split.fold")

    @property
    def is_baseline(self) -> bool:
        return self.model in BASELINES


@dataclass(frozen=True)
class RunResult:
    """A record, with the arrays that are stored beside it. A failed run has none."""

    record: Record
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    predicted: NDArray[np.float64] | None = None  # on the test block, in the target's unit
    validation_predicted: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class EarlierRuns:
    """Runs on one earlier version of a series or of the code. They meet no current run."""

    records: list[Record]
    reason: str  # completes "They ran on ...", as in "an earlier version of flow"
    commands: list[str]  # that bring them up to date
    baselines: list[Record] = field(default_factory=list)  # current ones, on the same samples
