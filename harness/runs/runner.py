"""One run: fit a forecaster on the training block, then score it."""

import re
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from harness.data.task import Block, Period, Task
from harness.errors import InputError
from harness.metrics import score
from harness.plugin.contracts import Forecaster
from harness.plugin.registry import BUNDLED, PluginFile, Registry
from harness.records import BASELINES, Record, RunResult, Status
from harness.runs.identity import code_digest, digest, versions
from harness.runs.plan import Method
from harness.training.threads import one_thread


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides the task."""

    method: Method
    files: tuple[PluginFile, ...]
    trusted: bool  # only bundled plugins are involved
    record: Record  # what is known before the run

    @property
    def run(self) -> str:
        return self.record.run


Work = list[tuple[Job, Task]]


@dataclass(frozen=True)
class JobMaker:
    registry: Registry
    files: tuple[PluginFile, ...] = ()
    command: list[str] = field(default_factory=list)

    def jobs(
        self,
        method: Method,
        task: Task,
        seeds: list[int | None],
        tuning: dict[str, Any] | None = None,
    ) -> Iterator[Job]:
        plugins = _plugins(method, self.registry)
        trusted = all(plugin.origin == BUNDLED for plugin in plugins)
        settings, code = method.method_settings(self.registry), code_digest(plugins)
        data = method.data_label or task.name
        data_digest = digest([task.digest, task.facts.target, task.facts.inputs])
        optimizer = method.optimizer.label if method.optimizer else ""
        # The samples stand for the data's settings: a moved or re-saved file is the same data.
        tuned = tuning and [tuning["trials"], tuning["chosen"]]
        identity = [data, data_digest, method.model.label, optimizer, settings, code, tuned]
        identity.append(method.loss.label if method.loss else "")
        window = list(task.train.block.x.shape[1:])
        recipe = replace(task.recipe, model=method.model.name, window=window)
        resolved = method.task_settings() | settings  # both shared by all the seeds' records
        for seed in seeds:
            words = [data[:40], method.model.label, optimizer, "" if seed is None else f"s{seed}"]
            name = re.sub(r"[^\w-]+", "_", "-".join(filter(None, words)))
            record = Record(
                run=f"{name}-{digest([*identity, seed])[:10]}",
                data=data,
                model=method.model.label,
                optimizer=optimizer,
                seed=seed,
                settings=resolved,
                data_digest=data_digest,
                code_digest=code,
                facts=task.facts,
                recipe=recipe,
                n_train=len(task.train.block),
                n_validation=len(task.validation.block),
                n_test=len(task.test.block),
                tuning=tuning or {},
                experiment=method.experiment,
                command=self.command,
                loss=method.loss.label if method.loss else "",
            )
            yield Job(method, () if trusted else self.files, trusted, record)


def execute(
    job: Job, task: Task, progress: Callable[[float], None] | None = None, threads: int = 1
) -> RunResult:
    """A run that raises is recorded as failed. Only an error from `progress` passes through."""
    interruptions: list[BaseException] = []

    def report(fraction: float) -> None:
        try:
            if progress:
                progress(fraction)
        except BaseException as error:
            interruptions.append(error)
            raise

    try:
        forecaster = _forecaster(job, report, threads)
        with one_thread():
            return _fit_and_score(forecaster, job.record, task)
    except (Exception, SystemExit) as error:
        if interruptions:
            raise
        note = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return failure(job, task, note, traceback.format_exc())


def failure(job: Job, task: Task, note: str, traceback: str = "") -> RunResult:
    line = " ".join(note.split())[:300]
    return RunResult(_finished(job.record, status="failed", note=line, traceback=traceback))


def baseline_scores(task: Task) -> dict[str, dict[str, float]]:
    scores = {}
    for name in BASELINES[:2]:
        model = _registry(()).get("model", name).preset
        fit = model.fit(task.train.block, task.validation.block, 0)
        scores[name] = _scores(_forecasts(model, fit.weights, task), task)
    return scores


def forecast(model: Any, weights: dict[str, Any], samples: Block) -> Any:
    """Scaled forecasts. The model is not shown the answers."""
    hidden = replace(samples, y=np.full(len(samples), np.nan), observed=None)
    with np.errstate(all="ignore"):
        return np.asarray(model.predict(weights, hidden), np.float64).reshape(len(samples))


@cache
def _registry(files: tuple[PluginFile, ...]) -> Registry:
    return Registry(files)


def _plugins(method: Method, registry: Registry) -> list[Any]:
    return [part.plugin(registry) for each in method.choices for part in each.parts(registry)]


def _forecaster(job: Job, progress: Callable[[float], None], threads: int) -> Forecaster:
    method, registry = job.method, _registry(job.files)
    if code_digest(_plugins(method, registry)) != job.record.code_digest:
        raise InputError(
            "The worker's code differs from the command's. Install the same harness and plugins "
            "on every machine, and restart Python after editing an installed package."
        )
    model = method.model.build(registry)
    if not (method.optimizer and method.budget):
        return model
    from harness.training.trained import Trained

    optimizer = method.optimizer.build(registry)
    loss = method.loss.build(registry) if method.loss else None
    return Trained(model, optimizer, method.budget, method.device, threads, progress, loss)


def _fit_and_score(forecaster: Forecaster, record: Record, task: Task) -> RunResult:
    started = time.perf_counter()
    fit = forecaster.fit(_locked(task.train), _locked(task.validation), record.seed or 0)
    details = {"train_seconds": time.perf_counter() - started, **fit.details}
    weights = {name: np.array(values, order="C") for name, values in fit.weights.items()}
    if any(values.dtype.hasobject for values in weights.values()):
        raise TypeError("Fit.weights must hold arrays of numbers, since no pickles are stored.")
    forecasts = _forecasts(forecaster, weights, task)
    scores = _scores(forecasts, task)
    status, note = _status(forecasts, scores, task, bool(record.optimizer))
    finished = _finished(record, status=status, note=note, scores=scores, **details)
    return RunResult(finished, weights, forecasts.get("test"), forecasts.get("validation"))


def _locked(period: Period) -> Block:
    """Read-only views, because later runs share these arrays."""
    arrays = vars(period.block).items()
    views: dict[str, Any] = {name: a.view() for name, a in arrays if isinstance(a, np.ndarray)}
    for view in views.values():
        view.flags.writeable = False
    return replace(period.block, **views)


def _periods(task: Task) -> dict[str, Period]:
    periods = {"train": task.train, "validation": task.validation, "test": task.test}
    return {name: period for name, period in periods.items() if len(period.block)}


def _forecasts(model: Forecaster, weights: dict[str, Any], task: Task) -> dict[str, Any]:
    return {
        name: period.block.way_back.forecast(forecast(model, weights, _locked(period)))
        for name, period in _periods(task).items()
    }


def _scores(forecasts: dict[str, Any], task: Task) -> dict[str, float]:
    scores: dict[str, float] = {}
    for name, period in _periods(task).items():
        own = score(period.observed, forecasts[name], period.persistence, period.step, task.span)
        scores |= {f"{name}_{metric}": value for metric, value in own.items()}
    return scores


def _status(
    forecasts: dict[str, Any], scores: dict[str, float], task: Task, is_network: bool
) -> tuple[Status, str]:
    if not all(np.isfinite(values).all() for values in forecasts.values()):
        return "diverged", "The forecast is not finite: the weights have overflowed."
    if forecasts["train"].std() < 1e-6 * task.train.observed.std():
        why = (
            "its units are dead or saturated, as happens with wide bounds, large steps or very "
            "narrow layers"
            if is_network
            else "the fit gave them no weight"
        )
        return (
            "constant",
            f"It forecasts {forecasts['train'].mean():.4g} whatever the inputs: {why}.",
        )
    if scores["train_nse"] < -100:
        return "diverged", f"Its training NSE is {scores['train_nse']:.3g}, which is below -100."
    return "ok", ""


def _finished(record: Record, **outcome: Any) -> Record:
    return replace(record, versions=versions(), finished=time.time(), **outcome)
