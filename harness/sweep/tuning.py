"""Equal tuning: each method gets the same number of Optuna trials, scored on validation only."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna

from harness.data.task import Block, Period, Task
from harness.errors import InputError
from harness.plugin.choice import Choice
from harness.plugin.fields import Range, SearchSpace, fields_of, hints_of, plain
from harness.plugin.registry import Registry
from harness.records import Record
from harness.runs.identity import digest
from harness.runs.plan import Method
from harness.runs.runner import JobMaker, Work
from harness.settings import FIRST_TUNING_SEED

WAVE = 4  # trials in flight for one method: fixed, so that the workers cannot change the search


def search_space(choice: Choice, registry: Registry) -> dict[str, SearchSpace]:
    """The declared spaces, less what the user or a preset has set, by key below the plugin."""
    preset = choice.plugin(registry).preset
    fields = fields_of(preset)
    spaces = {name: field.metadata.get("tune") for name, field in fields.items()}
    if not any("tune" in field.metadata for field in fields.values()):
        spaces = {name: _assumed_space(getattr(preset, name)) for name in fields}
    free = {
        name: space
        for name, space in spaces.items()
        if space and name not in choice.changes and getattr(preset, name) == fields[name].default
    }
    for stage, inner in choice.stages(registry).items():
        free |= {f"{stage}.{key}": space for key, space in search_space(inner, registry).items()}
    return free


def _assumed_space(default: Any) -> SearchSpace | None:
    """For a plugin with plain fields: a tenth to ten times each positive float."""
    is_scale = isinstance(default, float) and default > 0
    return Range(default / 10, default * 10, log=True) if is_scale else None


def without_test(task: Task) -> Task:
    """The task as tuning sees it."""
    test = task.test
    block = Block(test.block.x[:0], test.block.y[:0], test.block.previous[:0])
    nothing = Period(block, test.time[:0], test.step[:0], test.observed[:0])
    return replace(task, test=nothing, rain=None, digest=digest(["tuning", task.digest]))


class Search:
    """One method's trials. Stored trials are replayed, so an interrupted search goes on."""

    def __init__(self, method: Method, task: Task, maker: JobMaker) -> None:
        self.method, self._task, self._maker = method, task, maker
        self._spaces = {
            f"{choice.kind}.{key}": space
            for choice in method.choices
            for key, space in search_space(choice, maker.registry).items()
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

    def ask(self, count: int, check: Callable[[Method], None]) -> Work:
        work = []
        for _ in range(count):
            is_first = not (self._open or self._done)
            trial, values = self._default_trial() if is_first else self._next_trial()
            try:
                method = self._with(values)
                check(method)
                (job,) = self._maker.jobs(method, self._task, [FIRST_TUNING_SEED])
            except InputError:  # a size or a combination that the plugin refuses: a lost trial
                self._open.append((trial, values, None))
            else:
                self._open.append((trial, values, job.run))
                work.append((job, self._task))
        return work

    def tell(self, records: dict[str, Record]) -> None:
        for trial, values, run in self._open:
            record = records[run] if run else None
            is_sound = record is not None and record.status == "ok"
            loss = record.scores["validation_mse_scaled"] if record and is_sound else math.inf
            self._study.tell(trial, loss)
            self._done.append((loss, values, record))
        self._open.clear()

    def winner(self) -> tuple[Method, dict[str, Any]]:
        """The best trial's method (the earliest of equals), and what the search cost."""
        _, values, _ = min(self._done, key=lambda trial: trial[0])
        records = [record for _, _, record in self._done if record]
        return self._with(values), {
            "trials": len(self._done),
            "evaluations": sum(record.evaluations for record in records),
            "seconds": sum(record.train_seconds for record in records),
            "chosen": sorted(self._spaces),
        }

    def _default_trial(self) -> tuple[optuna.Trial, dict[str, Any]]:
        """Optuna learns the default's place in the space, where it has one."""
        places = {key: _place(self._defaults[key], space) for key, space in self._spaces.items()}
        places = {key: place for key, place in places.items() if place is not None}
        self._study.enqueue_trial(places)
        return self._study.ask({key: self._distributions[key] for key in places}), {}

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
        kind, *stages, name = key.split(".")
        choice = getattr(self.method, kind)
        for stage in stages:
            choice = choice.stages(self._maker.registry)[stage]
        return hints_of(choice.plugin(self._maker.registry).preset)[name] in (int, int | None)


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
        yield
    finally:
        optuna.logging.set_verbosity(before)
