"""Carry out a plan: prepare, check, tune, run what is missing, then write the study's files."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.task import Task
from harness.errors import InputError
from harness.execution import Executor
from harness.plugin.choice import Choice
from harness.records import BASELINES, Record, RunResult
from harness.report.figures import export
from harness.runs.catalogue import Catalogue
from harness.runs.jobs import Job, JobMaker
from harness.runs.plan import Method, Plan
from harness.runs.runner import execute
from harness.runs.store import DamagedRunError, RunStore
from harness.runs.study import Study
from harness.sweep.checks import check
from harness.sweep.duration import Estimate, expected_seconds
from harness.sweep.observer import Observer, Progress, Summary
from harness.sweep.tasks import Tasks
from harness.tracking import Tracker

_QUICKLY_TABULATED = 2000  # runs; for more, results.csv would hold up a Ctrl-C
_MOST_TASKS_DESCRIBED = 4
_MOST_DAMAGE_LINES = 5

Tuned = dict[int, tuple[Method, dict[str, Any]]]  # by place in the plan: the winner, and its cost


class Sweep:
    def __init__(self, plan: Plan, observer: Observer, frame: pd.DataFrame | None = None) -> None:
        self._plan, self._observer = plan, observer
        self._maker = JobMaker(plan.registry, plan.files, plan.command)
        self._study = Study(plan.sweep.output_folder, plan.sweep.study)
        self._summary = Summary(self._study, notes=list(plan.notes))
        self._tasks = Tasks(plan.registry, frame, self._describe)
        self._places: dict[str, list[int]] = {}  # in the plan, of each task's methods
        for place, (method, _) in enumerate(plan.methods):
            self._places.setdefault(self._tasks.key(method), []).append(place)
        self._said: dict[str, set[str]] = {}  # for each series that was described
        self._seconds: dict[int, float] = {}  # that one run should take, by place in the plan
        self._damaged: list[Path] = []
        self._has_new_runs = False

    def run(self) -> Summary:
        plan, summary = self._plan, self._summary
        self._check_all()
        if not plan.is_sweep:
            export.warm_up()
        with Tracker(self._study, note=self._observer.note) as tracker:
            try:
                jobs = self._train(tracker)
            except KeyboardInterrupt:
                if self._has_new_runs:  # which the report would lack
                    self._study.report_path.unlink(missing_ok=True)
                if 0 < len(self._study.runs.names()) <= _QUICKLY_TABULATED:
                    self._study.write_tables()
                raise
            catalogue = self._study.write_tables()
            asked = {job.run for job in jobs}
            summary.everything = catalogue.current
            summary.runs = [record for record in catalogue.current if record.run in asked]
            summary.notes += catalogue.notes
            self._observer.scored(summary)
            tracker.compare(catalogue, plan.sweep.metric)
            if not plan.is_sweep:
                self._draw(jobs[-1].run)
            if plan.is_sweep or self._study.report_path.exists():
                self._report(catalogue)
            self._observer.progress("Logging to MLflow", 0, 0)
            summary.tracking_problem = tracker.finish()
            summary.tracking = str(tracker.location)
        return summary

    def _check_all(self) -> None:
        refusals: dict[str, InputError] = {}
        for place in self._in_task_order():
            method = self._plan.methods[place][0]
            try:
                self._seconds[place] = self._check(method)
            except InputError as refusal:
                if not self._plan.any_model:
                    raise
                refusals.setdefault(method.model.label, refusal)
                self._places[self._tasks.key(method)].remove(place)
        self._places = {key: places for key, places in self._places.items() if places}
        if not self._places:
            raise next(iter(refusals.values()))
        self._summary.notes += [f"Skipped model={name}: {why}" for name, why in refusals.items()]
        if (untold := len(self._said) - _MOST_TASKS_DESCRIBED) > 0:
            self._observer.note(
                f"Notes on {untold:,} more series are left out; `inspect` shows each one's."
            )

    def _check(self, method: Method) -> float:
        """Raise `InputError` if the method cannot run; return how long a run should take."""
        task, budget = self._tasks.of(method), method.budget
        dim = check(method, task, self._plan)
        evaluations, cap = (budget.evaluations, budget.seconds) if budget else (0, None)
        return expected_seconds(evaluations, len(task.train.block), dim, cap)

    def _in_task_order(self) -> list[int]:
        return [place for places in self._places.values() for place in places]

    def _describe(self, task: Task) -> None:
        if task.facts.credit and self._plan.methods[0][0].listing.suite:
            return  # a bundled series in a list of problems leaves the user nothing to check
        said = self._said.setdefault(task.name, set())
        if list(self._said).index(task.name) < _MOST_TASKS_DESCRIBED:
            for line in task.notes:
                if line not in said:
                    self._observer.note(f"{task.name}: {line}")
            said.update(task.notes)

    def _train(self, tracker: Tracker) -> list[Job]:
        """Run what is missing, and return all that the command asked for, baselines first."""
        settings, summary, store = self._plan.sweep, self._summary, self._study.runs
        with Executor(settings.workers, settings.cluster, self._observer.note) as executor:
            tuned = self._tune(executor) if settings.tune else {}
            baselines, places = self._jobs(tuned)
            own = [job for job, _ in places.values()]
            summary.notes += self._study.mark_current(job.record for job in baselines + own)
            for job in self._missing(baselines, store):
                task = self._tasks.of(job.method)
                self._announce(_save(store, execute(job, task), task), tracker)
            done_already = {job.run for job in baselines}
            asked = [job for job in own if job.run not in done_already]
            missing = self._missing(asked, store)
            summary.reused = len(asked) - len(missing)
            seconds = {job.run: self._seconds[places[job.run][1]] for job in missing}
            show = self._progress("Training", seconds, executor)
            for record in self._complete(missing, self._tasks.of, store, executor, show):
                if record.status == "failed":
                    summary.failures.append(record)
                self._announce(record, tracker)
        for path in self._damaged[:_MOST_DAMAGE_LINES]:
            summary.notes.append(f"{path} was missing or damaged, so its run was repeated.")
        return baselines + own

    def _announce(self, record: Record, tracker: Tracker) -> None:
        self._has_new_runs = True
        tracker.log(record)

    def _tune(self, executor: Executor) -> Tuned:
        from harness.sweep.tuning import WAVE, Blindfold, Search, quiet_optuna

        plan, store, blind = self._plan, self._study.trials, Blindfold(self._tasks)
        with quiet_optuna():
            everyone = {
                place: Search(plan.methods[place][0], blind.of, self._maker, plan)
                for place in self._in_task_order()
            }
            searches = {place: search for place, search in everyone.items() if search.is_tunable}
            seconds = {
                f"{place} {trial}": self._seconds[place]
                for place in searches
                for trial in range(plan.sweep.tune)
            }
            show = self._progress("Tuning", seconds, executor)
            for first in range(0, plan.sweep.tune, WAVE):
                count = min(WAVE, plan.sweep.tune - first)
                jobs = [job for search in searches.values() for job in search.ask(count)]
                missing = self._missing(jobs, store)
                show.skip(count * len(searches) - len(missing))
                for _ in self._complete(missing, blind.of, store, executor, show):
                    pass
                records = {job.run: store.find(job.run) or job.record for job in jobs}
                for search in searches.values():
                    search.tell(records)
        return {place: search.winner() for place, search in searches.items()}

    def _jobs(self, tuned: Tuned) -> tuple[list[Job], dict[str, tuple[Job, int]]]:
        """The baselines, and by its name each other run with its place in the plan."""
        baselines: list[Job] = []
        own: dict[str, tuple[Job, int]] = {}
        for places in self._places.values():
            first = self._plan.methods[places[0]][0]
            task = self._tasks.of(first)
            for name in BASELINES:
                if self._applies(name, task):
                    baseline = first.as_baseline(Choice("model", name, name))
                    baselines += self._maker.jobs(baseline, task, [None])
            for place in places:
                planned, seeds = self._plan.methods[place]
                method, tuning = tuned.get(place, (planned, None))
                for job in self._maker.jobs(method, task, seeds, tuning):
                    own.setdefault(job.run, (job, place))
        return baselines, own

    def _applies(self, baseline: str, task: Task) -> bool:
        plugin = self._plan.registry.plugins["model"].get(baseline)
        applies = getattr(plugin and plugin.preset, "applies", None)
        return applies(task.train.block) if applies else plugin is not None

    def _missing(self, jobs: list[Job], store: RunStore) -> list[Job]:
        """What is still to run, each once and in the same order."""
        missing = []
        for job in {job.run: job for job in jobs}.values():
            stored = store.find(job.run)
            if stored is None and (store.folder / job.run).exists():
                self._damaged.append(store.folder / job.run / "run.json")
            elif stored and (path := store.damaged_file(stored)):
                self._damaged.append(path)
            elif stored and stored.status != "failed" and not self._plan.sweep.rerun:
                store.restate(stored, job.record)
                continue
            missing.append(job)
        return missing

    def _progress(self, stage: str, seconds: dict[str, float], executor: Executor) -> Progress:
        cores = min(executor.cores, max(1, len(seconds)))
        estimate = Estimate(sum(seconds.values()), cores, self._observer.note)
        return Progress(stage, seconds, estimate, self._observer)

    def _complete(
        self,
        jobs: list[Job],
        task_of: Callable[[Method], Task],
        store: RunStore,
        executor: Executor,
        show: Progress,
    ) -> Iterator[Record]:
        if jobs:
            show(0)
        work: Iterable[tuple[Job, Task]] = ((job, task_of(job.method)) for job in jobs)
        for job, task, result in executor.run(work, len(jobs), show):
            show.finish(job.run)
            yield _save(store, result, task)

    def _draw(self, run: str) -> None:
        """A run that an earlier sweep made has no pictures yet."""
        record = self._study.runs.find(run)
        if record is None or record.status == "failed":
            return
        if not (self._study.runs.folder / run / "hydrograph.png").exists():
            from harness.report.figures.single import draw_run

            draw_run(self._study, record)

    def _report(self, catalogue: Catalogue) -> None:
        from harness.report.page import write_report

        export.warm_up()
        self._observer.progress("Writing the report", 0, 0)
        try:
            report = write_report(
                self._study, catalogue.current, self._plan.sweep.metric, catalogue.earlier
            )
        except DamagedRunError as damage:  # of another command's run, so this one has not failed
            self._study.report_path.unlink(missing_ok=True)
            self._observer.note(f"There is no report, because {damage}")
            return
        self._summary.report = report.path
        if self._plan.is_sweep:
            self._summary.verdict = report.verdict


def _save(store: RunStore, result: RunResult, task: Task) -> Record:
    """A failed repeat leaves the earlier result in place."""
    earlier = store.find(result.record.run) if result.record.status == "failed" else None
    if earlier is None or earlier.status == "failed":
        store.save(result, task)
    return result.record
