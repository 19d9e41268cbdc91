"""One run: fit a forecaster on the training block, then score it."""

import inspect
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from harness.data.task import Block, Period, Task
from harness.errors import InputError
from harness.metrics import score
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import Forecaster
from harness.plugin.fields import plain
from harness.plugin.registry import PluginFile, Registry
from harness.records import Record, RunResult, Status
from harness.runs.identity import Code, code_digest
from harness.runs.jobs import Job
from harness.training.threads import one_thread

_CONSTANT_SPREAD = 1e-6  # of the observations' standard deviation
_DEAD_UNITS = (
    "its units are dead or saturated, as happens with wide bounds, large steps or very narrow "
    "layers"
)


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
            return _fit_and_score(forecaster, job, task)
    except (Exception, SystemExit) as error:
        if interruptions:
            raise
        note = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return failure(job, task, note, traceback.format_exc())


def failure(job: Job, task: Task, note: str, traceback: str = "") -> RunResult:
    line = " ".join(note.split())[:300]
    return RunResult(_finished(job, status="failed", note=line, traceback=traceback))


def baseline_scores(task: Task) -> dict[str, dict[str, float]]:
    """The scores of persistence and linear regression, with nothing stored."""
    scores = {}
    for name in ("persistence", "linear"):
        model = _registry(()).get("model", name).preset
        fit = model.fit(task.train.block, task.validation.block, 0)
        scores[name] = _scores(_forecasts(_outputs(model, fit.weights, task), task), task)
    return scores


def forecast(model: Any, weights: dict[str, Any], samples: Block) -> Any:
    """Scaled forecasts. The model is not shown the answers."""
    hidden = replace(samples, y=np.full(len(samples), np.nan), observed=None)
    with np.errstate(all="ignore"):
        return np.asarray(model.predict(weights, hidden), np.float64).reshape(len(samples))


@cache
def _registry(files: tuple[PluginFile, ...]) -> Registry:
    return Registry(files)


@cache
def _code(files: tuple[PluginFile, ...]) -> Code:
    return Code(_registry(files))


def _forecaster(job: Job, progress: Callable[[float], None], threads: int) -> Forecaster:
    method, registry = job.method, _registry(job.files)
    if code_digest(_code(job.files).of(method.choices)) != job.record.code_digest:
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


def _fit_and_score(forecaster: Forecaster, job: Job, task: Task) -> RunResult:
    record, started = job.record, time.perf_counter()
    fit = forecaster.fit(_locked(task.train), _locked(task.validation), record.seed or 0)
    details = {"train_seconds": time.perf_counter() - started, **fit.details}
    weights = {name: np.array(values, order="C") for name, values in fit.weights.items()}
    if any(values.dtype.hasobject for values in weights.values()):
        raise TypeError("Fit.weights must hold arrays of numbers, since no pickles are stored.")
    outputs = _outputs(forecaster, weights, task)
    forecasts = _forecasts(outputs, task)
    scores = _scores(forecasts, task)
    status, note = _status(outputs["train"], forecasts, scores, task, record)
    details["used"] = _used(job, task, details.get("n_weights", 0)) | details.get("used", {})
    finished = _finished(job, status=status, note=note, scores=scores, **details)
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


def _outputs(model: Forecaster, weights: dict[str, Any], task: Task) -> dict[str, Any]:
    return {name: forecast(model, weights, _locked(each)) for name, each in _periods(task).items()}


def _forecasts(outputs: dict[str, Any], task: Task) -> dict[str, Any]:
    return {name: period.forecast(outputs[name]) for name, period in _periods(task).items()}


def _scores(forecasts: dict[str, Any], task: Task) -> dict[str, float]:
    scores: dict[str, float] = {}
    for name, period in _periods(task).items():
        own = score(
            period.observed,
            forecasts[name],
            period.persistence,
            period.step,
            task.span,
            flood=task.facts.flood,
            drought=task.facts.drought,
        )
        scores |= {f"{name}_{metric}": value for metric, value in own.items()}
    return scores


def _status(
    train_outputs: Any,
    forecasts: dict[str, Any],
    scores: dict[str, float],
    task: Task,
    record: Record,
) -> tuple[Status, str]:
    if not all(np.isfinite(values).all() for values in forecasts.values()):
        return "diverged", "The forecast is not finite: the weights have overflowed."
    is_network = bool(record.optimizer) and not task.recipe.forcing
    why = _DEAD_UNITS if is_network else "the fit gave them no weight"
    train = task.train
    if record.model != "climatology" and _is_flat(forecasts["train"], train.observed):
        level = forecasts["train"].mean()
        return "constant", f"It forecasts {level:.4g} whatever the inputs: {why}."
    if is_network and _is_flat(train_outputs, train.block.y):
        return "constant", f"It forecasts the same change whatever the inputs: {why}."
    if scores["train_nse"] < -100:
        return "diverged", f"Its training NSE is {scores['train_nse']:.3g}, which is below -100."
    return "ok", ""


def _is_flat(values: Any, learnt: Any) -> bool:
    return bool(values.std() < _CONSTANT_SPREAD * learnt.std())


def _used(job: Job, task: Task, dim: int) -> dict[str, Any]:
    """What the settings that were left null or auto came to, by dotted key."""
    used = {f"data.{name}": value for name, value in task.recipe.preparation.items()}
    method, registry = job.method, _registry(job.files)
    confined = isinstance(method.model.plugin(registry).preset, ConceptualModel)
    rowwise = method.loss and getattr(method.loss.build(registry), "rowwise", False)
    problem = {
        "dim": dim,
        "n_rows": job.record.n_train,
        "evaluations": method.budget and method.budget.evaluations,
        "confined": confined,
        "full_batch": confined or not rowwise,
    }
    waiting = [(f"{choice.kind}.", choice) for choice in job.method.choices]
    while waiting:
        prefix, choice = waiting.pop()
        if resolve := getattr(choice.build(registry), "used", None):
            wanted = inspect.signature(resolve).parameters  # as with hooks, it names what it needs
            own = resolve(**{name: problem[name] for name in wanted})
            used |= {prefix + name: plain(value) for name, value in own.items()}
        waiting += [(f"{prefix}{name}.", stage) for name, stage in choice.stages(registry).items()]
    return used


def _finished(job: Job, **outcome: Any) -> Record:
    versions = _code(job.files).versions(job.method.choices)
    return replace(job.record, versions=versions, finished=time.time(), **outcome)
