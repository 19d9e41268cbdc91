"""Equal tuning: each method gets the same number of Optuna trials, and none sees the test block."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna

from harness.data.task import Block, Period, Task
from harness.errors import InputError
from harness.plugin.choice import Choice
from harness.plugin.fields import Range, SearchSpace, plain
from harness.records import Record
from harness.runs.identity import digest
from harness.runs.jobs import Job, JobMaker
from harness.runs.plan import Method, Plan
from harness.settings import FIRST_TUNING_SEED
from harness.sweep.checks import check
from harness.sweep.spaces import search_space
from harness.sweep.tasks import Tasks

WAVE = 4  # trials in flight for one method: fixed, so that the workers cannot change the search


class Blindfold:
    """The tasks as tuning sees them, which is without their test blocks."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._latest: tuple[str, Task] | None = None

    def of(self, method: Method) -> Task:
        key = self._tasks.key(method)
        if self._latest is None or self._latest[0] != key:
            self._latest = (key, without_test(self._tasks.of(method)))
        return self._latest[1]


def without_test(task: Task) -> Task:
    test = task.test
    block = Block(test.block.x[:0], test.block.y[:0], test.block.previous[:0])
    nothing = Period(block, test.time[:0], test.step[:0], test.observed[:0])
    return replace(task, test=nothing, rain=None, digest=digest(["tuning", task.digest]))


class Search:
    """One method's trials. Stored trials are replayed, so an interrupted search goes on."""

    def __init__(
        self, method: Method, task_of: Callable[[Method], Task], maker: JobMaker, plan: Plan
    ) -> None:
        self.method, self._task_of, self._maker, self._plan = method, task_of, maker, plan
        self._spaces = {
            f"{choice.kind}.{key}": space
            for choice in method.choices
            for key, space in self._spaces_of(choice).items()
        }
        self._defaults = method.method_settings(maker.registry)
        self._study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(
                n_startup_trials=2 * WAVE, seed=0, constant_liar=True
            )
        )
        self._distributions = {
            key: _distribution(space, self._is_whole(key)) for key, space in self._spaces.items()
        }
        self._open: list[tuple[optuna.Trial, dict[str, Any], str | None]] = []
        self._done: list[tuple[float, dict[str, Any], Record | None]] = []

    @property
    def is_tunable(self) -> bool:
        return bool(self._spaces)

    def ask(self, count: int) -> list[Job]:
        """The runs of the next `count` trials."""
        jobs, task = [], self._task_of(self.method)
        for _ in range(count):
            is_first = not (self._open or self._done)
            trial, values = self._default_trial() if is_first else self._next_trial()
            try:
                method = self._with(values)
                check(method, task, self._plan)
                (job,) = self._maker.jobs(method, task, [FIRST_TUNING_SEED])
            except InputError:  # a size or a combination that the plugin refuses: a lost trial
                self._open.append((trial, values, None))
            else:
                self._open.append((trial, values, job.run))
                jobs.append(job)
        return jobs

    def tell(self, records: dict[str, Record]) -> None:
        for trial, values, run in self._open:
            record = records[run] if run else None
            loss = self._loss_of(record) if record and record.status == "ok" else math.inf
            self._study.tell(trial, loss)
            self._done.append((loss, values, record))
        self._open.clear()

    def winner(self) -> tuple[Method, dict[str, Any]]:
        """The best trial's method (the earliest of equals), and what the search cost."""
        best_loss, values, _ = min(self._done, key=lambda trial: trial[0])
        records = [record for _, _, record in self._done if record]
        return self._with(values), {
            "trials": len(self._done),
            "evaluations": sum(record.evaluations for record in records),
            "seconds": sum(record.train_seconds for record in records),
            "chosen": sorted(self._spaces),
            "on": self._plan.sweep.tune_on,
            "default_loss": self._done[0][0],
            "best_loss": best_loss,
        }

    def _spaces_of(self, choice: Choice) -> Mapping[str, SearchSpace]:
        """A loss is never tuned. Nor is a model where that would change the optimizer's problem."""
        if choice.kind == "loss":
            return {}
        is_fixed = self._plan.sweep.tune_on == "train" or bool(self.method.listing.problem)
        if choice.kind == "model" and is_fixed:
            return choice.spaces
        return search_space(choice, self._maker.registry)

    def _loss_of(self, record: Record) -> float:
        block = self._plan.sweep.tune_on
        if not record.curve:  # the model fits itself
            return record.scores[f"{block}_mse_scaled"]
        return min(record.curve[f"{block}_loss"])

    def _default_trial(self) -> tuple[optuna.Trial, dict[str, Any]]:
        """The defaults, moved into any interval that the user gave."""
        moved = {
            f"{choice.kind}.{name}": self._within(f"{choice.kind}.{name}", space)
            for choice in self.method.choices
            for name, space in choice.spaces.items()
        }
        defaults = self._defaults | moved
        # Optuna learns the default's place in the space, where it has one.
        places = {key: _place(defaults.get(key), space) for key, space in self._spaces.items()}
        places = {key: place for key, place in places.items() if place is not None}
        self._study.enqueue_trial(places)
        return self._study.ask({key: self._distributions[key] for key in places}), moved

    def _within(self, key: str, space: Range) -> float:
        default = self._defaults.get(key)
        if default is None:
            default = (space.low + space.high) / 2
        value = min(max(default, space.low), space.high)
        return round(value) if self._is_whole(key) else value

    def _next_trial(self) -> tuple[optuna.Trial, dict[str, Any]]:
        trial, values = self._study.ask(self._distributions), {}
        for key, space in self._spaces.items():
            drawn = trial.params[key]
            values[key] = space[drawn] if isinstance(space, tuple) else drawn
            if isinstance(values[key], float):
                values[key] = float(f"{values[key]:.4g}")  # short enough to type again
        return trial, values

    def _with(self, values: dict[str, Any]) -> Method:
        changed: dict[str, Any] = {}
        for choice in self.method.choices:
            prefix = f"{choice.kind}."
            own = {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}
            changed[choice.kind] = choice.changed(own)
        return replace(self.method, **changed)

    def _is_whole(self, key: str) -> bool:
        kind, _, name = key.partition(".")
        space = self._spaces[key]
        hint = getattr(self.method, kind).hint(name, self._maker.registry)
        if hint is None and isinstance(space, Range):  # an entry of a mapping such as `options`
            return isinstance(space.low, int) and isinstance(space.high, int)
        return hint in (int, int | None)


def _distribution(space: SearchSpace, is_whole: bool) -> optuna.distributions.BaseDistribution:
    if isinstance(space, tuple):
        return optuna.distributions.CategoricalDistribution(range(len(space)))
    if is_whole:
        return optuna.distributions.IntDistribution(int(space.low), int(space.high), space.log)
    return optuna.distributions.FloatDistribution(space.low, space.high, space.log)


def _place(value: Any, space: SearchSpace) -> Any:
    if isinstance(space, tuple):
        return plain(space).index(value) if value in plain(space) else None
    return value if value is not None and space.low <= value <= space.high else None


@contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            category=optuna.exceptions.ExperimentalWarning, action="ignore"
        ):
            yield
    finally:
        optuna.logging.set_verbosity(before)
