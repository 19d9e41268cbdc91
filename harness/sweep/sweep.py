"""Carry out a plan: prepare, check, tune, run what is missing, then write the study's files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.prepare import prepare
from harness.data.task import Task
from harness.errors import InputError
from harness.execution import Executor
from harness.plugin.choice import Choice
from harness.records import BASELINES, Record, RunResult
from harness.runs.plan import Method, Plan
from harness.runs.runner import Job, JobMaker, Work, execute
from harness.runs.study import RunStore, Study
from harness.tracking import Tracker
from harness.training.layout import Layout

_QUICKLY_TABULATED = 2000  # runs; for more, results.csv would hold up a Ctrl-C


class Observer:
    """Is told how a sweep goes. This one ignores it."""

    def note(self, line: str) -> None:
        pass

    def progress(self, stage: str, done: float, total: int) -> None:
        pass


@dataclass
class Summary:
    study: Study
    runs: list[Record] = field(default_factory=list)  # this command's, with their baselines
    everything: list[Record] = field(default_factory=list)  # the rows of results.csv
    reused: int = 0
    failures: list[Record] = field(default_factory=list)
    verdict: list[str] = field(default_factory=list)
    report: Path | None = None
    tracking: str = ""  # where MLflow's store is
    tracking_problem: str | None = None


class Sweep:
    def __init__(self, plan: Plan, observer: Observer, frame: pd.DataFrame | None = None) -> None:
        self._plan, self._observer, self._frame = plan, observer, frame
        self._maker = JobMaker(plan.registry, plan.files, plan.command)
        self._study = Study(plan.sweep.output_folder, plan.sweep.study)
        self._summary = Summary(self._study)
        self._tasks: dict[str, Task] = {}

    def run(self) -> Summary:
        plan, summary = self._plan, self._summary
        for method, _ in plan.methods:
            self._check(method)
        with Tracker(self._study, _sweep_name(plan), plan.command, plan.is_sweep) as tracker:
            try:
                baselines, work = self._train(tracker)
            except KeyboardInterrupt:
                if 0 < len(self._study.runs.names()) <= _QUICKLY_TABULATED:
                    self._study.write_results()
                raise
            summary.everything = self._study.write_results()
            asked = {job.run for job, _ in baselines + work}
            summary.runs = [record for record in summary.everything if record.run in asked]
            if plan.is_sweep:
                self._report()
            elif record := self._study.runs.find(work[0][0].run):
                self._draw(record)  # a run that an earlier sweep made has no pictures yet
            self._observer.progress("Logging to MLflow", 0, 0)
            summary.tracking_problem = tracker.finish(summary.report)
            summary.tracking = str(tracker.location)
        return summary

    def _train(self, tracker: Tracker) -> tuple[Work, Work]:
        settings = self._plan.sweep
        with Executor(settings.workers, settings.cluster, self._observer.note) as executor:
            baselines, work = self._work(self._tune(executor) if settings.tune else {})
            self._study.mark_current(job.record for job, _ in baselines + work)
            self._run_missing(baselines, work, executor, tracker)
        return baselines, work

    def _task(self, method: Method) -> Task:
        key = repr((method.data, method.split))
        if key not in self._tasks:
            task = self._tasks[key] = prepare(method.data, method.split, self._frame)
            for line in task.notes:
                self._observer.note(f"{task.name}: {line}")
        return self._tasks[key]

    def _check(self, method: Method) -> None:
        task, registry = self._task(method), self._plan.registry
        if self._plan.sweep.tune and not len(task.validation.block):
            raise InputError("Tuning is scored on the validation block: set split.validation=0.15.")
        model = method.model.build(registry)
        if hasattr(model, "check"):
            model.check(*task.train.block.x.shape)
        if not method.optimizer:
            return
        try:
            dim = Layout(model, *task.train.block.x.shape[1:]).dim
        except InputError:
            raise
        except Exception:  # a broken module fails its own runs, with a traceback
            return
        for part in method.optimizer.parts(registry):
            if check := getattr(part.build(registry), "check", None):
                check(dim)
        if method.device == "cuda" and not self._plan.sweep.cluster:
            _require_gpu()

    def _tune(self, executor: Executor) -> dict[int, tuple[Method, dict[str, Any]]]:
        """Each tunable method's winner and cost, by its place in the plan."""
        from harness.sweep.tuning import WAVE, Search, quiet_optuna, without_test

        trials, store = self._plan.sweep.tune, self._study.trials
        blind = {id(task): without_test(task) for task in self._tasks.values()}
        with quiet_optuna():
            searches = {
                place: search
                for place, (method, _) in enumerate(self._plan.methods)
                if (search := Search(method, blind[id(self._task(method))], self._maker)).is_tunable
            }
            for first in range(0, trials, WAVE):
                count = min(WAVE, trials - first)
                work = [each for s in searches.values() for each in s.ask(count, self._check)]
                span = ("Tuning", first * len(searches), trials * len(searches))
                for _ in self._complete(self._missing(work, store), store, executor, *span):
                    pass
                records = {job.run: store.find(job.run) or job.record for job, _ in work}
                for search in searches.values():
                    search.tell(records)
        return {place: search.winner() for place, search in searches.items()}

    def _work(self, chosen: dict[int, tuple[Method, dict[str, Any]]]) -> tuple[Work, Work]:
        baselines: Work = []
        work: Work = []
        seen: set[int] = set()
        for place, (planned, seeds) in enumerate(self._plan.methods):
            (method, tuning), task = chosen.get(place, (planned, None)), self._task(planned)
            work += [(job, task) for job in self._maker.jobs(method, task, seeds, tuning)]
            for name in () if id(task) in seen else BASELINES[:2]:
                baseline = Method(
                    method.data, method.split, Choice("model", name, name),
                    data_label=method.data_label, experiment=method.experiment,
                )  # fmt: skip
                baselines += [(job, task) for job in self._maker.jobs(baseline, task, [None])]
            seen.add(id(task))
        return baselines, work

    def _run_missing(
        self, baselines: Work, work: Work, executor: Executor, tracker: Tracker
    ) -> None:
        store, summary = self._study.runs, self._summary
        for job, task in self._missing(baselines, store):
            tracker.log(self._save(store, execute(job, task), task))
        asked = {job.run for job, _ in work} - {job.run for job, _ in baselines}
        missing = self._missing([each for each in work if each[0].run in asked], store)
        summary.reused = len(asked) - len(missing)
        for record in self._complete(missing, store, executor, "Training", 0, len(missing)):
            if record.status == "failed":
                summary.failures.append(record)
            elif not self._plan.is_sweep:
                self._draw(record)
            tracker.log(record)

    def _draw(self, record: Record) -> None:
        if not (self._study.runs.folder / record.run / "hydrograph.png").exists():
            from harness.report.figures.single import draw_run

            draw_run(self._study, record)

    def _missing(self, work: Work, store: RunStore) -> Work:
        """What is still to run, each once, grouped by task."""
        by_task: dict[int, dict[str, tuple[Job, Task]]] = {}
        taken: set[str] = set()
        for job, task in work:
            stored = None if self._plan.sweep.rerun else store.find(job.run)
            if job.run not in taken and (stored is None or stored.status == "failed"):
                by_task.setdefault(id(task), {})[job.run] = (job, task)
                taken.add(job.run)
        return [each for group in by_task.values() for each in group.values()]

    def _complete(
        self, work: Work, store: RunStore, executor: Executor, stage: str, done: int, total: int
    ) -> Iterable[Record]:
        def show(in_flight: float) -> None:
            self._observer.progress(stage, done + in_flight, total)

        if work:
            show(0)
        for _, task, result in executor.run(work, len(work), show):
            done += 1
            yield self._save(store, result, task)

    def _save(self, store: RunStore, result: RunResult, task: Task) -> Record:
        """A failed repeat leaves the earlier result in place."""
        earlier = store.find(result.record.run) if result.record.status == "failed" else None
        if earlier is None or earlier.status == "failed":
            store.save(result, task)
        return result.record

    def _report(self) -> None:
        from harness.report.page import write_report

        self._observer.progress("Writing the report", 0, 0)
        report = write_report(self._study, self._summary.everything, self._plan.sweep.metric)
        self._summary.report, self._summary.verdict = report.path, report.verdict


def _sweep_name(plan: Plan) -> str:
    shown = [
        word for word in plan.command if not word.startswith(("output=", "study=", "workers="))
    ]
    return f"sweep {' '.join(shown)}"[:200]


def _require_gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        raise InputError(
            f"device=cuda, but torch {torch.__version__} finds no GPU. Install a CUDA build of "
            "torch and the NVIDIA driver, or use device=cpu."
        )
