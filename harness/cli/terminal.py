"""What a run or a sweep shows: one progress bar, then the scores, the verdict and the files."""

import shlex
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from harness.cli.scores import show_tables
from harness.report.stats.methods import name_methods
from harness.report.text.wording import counted, listed
from harness.runs.plan import Plan
from harness.runs.store import RECORD
from harness.settings import SweepSettings
from harness.sweep.observer import Observer, Summary

_MOST_NOTES = 6


class ProgressBar(Observer):
    """Shows how far a sweep is, and prints its scores as soon as the runs are done."""

    def __init__(self, console: Console, plan: Plan) -> None:
        self._console, self._plan, self._stage, self._task = console, plan, "", TaskID(0)
        columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[count]}")
        self._bar = Progress(
            *columns,
            TimeRemainingColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def note(self, line: str) -> None:
        self._console.print(line)

    def progress(self, stage: str, done: float, total: int) -> None:
        if stage != self._stage:
            if self._stage:
                self._bar.remove_task(self._task)
            self._stage, self._task = (
                stage,
                self._bar.add_task(stage, total=total or None, count=""),
            )
        count = f"{int(done):,}/{total:,}" if total > 1 else f"{done:.0%}" if total else ""
        self._bar.update(self._task, completed=done, count=count)

    def scored(self, summary: Summary) -> None:
        show_scores(summary, self._plan, self._console)


def show_scores(summary: Summary, plan: Plan, console: Console) -> None:
    """The command's own runs, and what went amiss among them."""
    # A sweep's labels are the report's, which leave out what all the study's methods share.
    names = name_methods(summary.everything if plan.is_sweep else summary.runs)
    labels = {run: name.label for run, name in names.items()}
    show_tables(summary.runs, labels, plan.sweep.metric, console)
    for line in _notes_on_runs(summary, labels) + summary.notes:
        console.print(line, style="yellow")
    if summary.reused:
        console.print(
            f"Already finished, and reused: {summary.reused:,} (rerun=true repeats them)."
        )


def show_verdict(summary: Summary, console: Console) -> None:
    if summary.verdict:
        console.print("\nVerdict", style="bold")
        console.print(*summary.verdict, sep="\n")


def show_files(summary: Summary, plan: Plan, console: Console) -> None:
    study = summary.study
    console.print(f"\nResults  {study.results_path}")
    if summary.report:
        console.print(f"Report   {summary.report}")
        console.print(f"Tables   {study.folder / 'tables'}")
    for run in () if plan.is_sweep else summary.runs:
        if run.model == plan.methods[0][0].model.label:
            console.print(f"Run      {study.runs.folder / run.run}")
    if summary.tracking_problem:
        console.print(summary.tracking_problem, style="yellow")
        return
    words = ["python", "-m", "harness", "ui", f"study={study.name}"]
    if plan.sweep.output != SweepSettings().output:
        words.append(f"output={plan.sweep.output}")
    console.print(f"MLflow   {summary.tracking}\n         {shlex.join(words)}")


def _notes_on_runs(summary: Summary, labels: dict[str, str]) -> list[str]:
    """One line for each method and kind of trouble, failures first."""
    notes: dict[tuple[str, str], str] = {}
    stopped: dict[str, dict[str, None]] = {"seconds": {}, "returned": {}}
    for run in summary.failures + summary.runs:
        label = labels.get(run.run, run.run)
        if run.suite and run.optimizer:
            label = run.optimizer
        if run.status == "failed":
            record = summary.study.runs.folder / run.run / RECORD
            notes.setdefault((label, run.status), f"{label} failed. {run.note} (see {record})")
        elif run.status != "ok" and not run.suite:  # a suite's table counts these
            notes.setdefault((label, run.status), f"{label} is {run.status}. {run.note}")
        if run.stop in stopped:
            stopped[run.stop][label] = None
    lines = list(notes.values())[:_MOST_NOTES]
    if untold := len(notes) - len(lines):
        lines.append(f"results.csv has {counted(untold, 'more such note')}.")
    if stopped["seconds"]:
        lines.append(f"Cut short by budget.seconds: {listed(stopped['seconds'])}.")
    if stopped["returned"]:
        lines.append(f"Returned before the budget was spent: {listed(stopped['returned'])}.")
    return lines
