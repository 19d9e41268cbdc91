"""What a run or a sweep shows: one progress bar, then a table, the verdict and the files."""

import math
import shlex
import statistics
from collections import Counter
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.table import Table

from harness.records import Record
from harness.report.stats.methods import label_methods
from harness.runs.plan import Plan
from harness.sweep.sweep import Observer, Summary

_MOST_ROWS, _MOST_NOTES = 40, 8
_SCORES = {
    "val NSE": "validation_nse",
    "test NSE": "test_nse",
    "KGE": "test_kge",
    "RMSE": "test_rmse",
}


class ProgressBar(Observer):
    def __init__(self, console: Console) -> None:
        self._console, self._stage, self._task = console, "", TaskID(0)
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


def show_summary(summary: Summary, plan: Plan, console: Console) -> None:
    labels = label_methods(summary.runs)
    tasks: dict[tuple[str, str], dict[str, list[Record]]] = {}
    for record in summary.runs:
        methods = tasks.setdefault((record.data, record.data_digest), {})
        methods.setdefault(labels[record.run], []).append(record)
    for methods in tasks.values():
        _show_task(methods, console)
    for line in _notes(summary, labels):
        console.print(line, style="yellow")
    if summary.reused:
        console.print(
            f"Already finished, and reused: {summary.reused:,} (rerun=true repeats them)."
        )
    if summary.verdict:
        console.print("\nVerdict", style="bold")
        console.print(*summary.verdict, sep="\n")
    _show_files(summary, plan, console)


def _show_task(methods: dict[str, list[Record]], console: Console) -> None:
    first = next(iter(methods.values()))[0]
    facts, several = first.facts, any(len(runs) > 1 for runs in methods.values())
    kind, unit = " (synthetic)" * facts.synthetic, f" in {facts.unit}" * bool(facts.unit)
    console.print(
        f"\n{first.data}{kind}: {facts.target}{unit}, lead {first.settings['data.lead']}, lags "
        f"{first.settings['data.lags']}; {first.n_train:,} samples train, {first.n_validation:,} "
        f"validate, {first.n_test:,} test" + "; medians over seeds" * several,
        style="bold",
    )
    scores = {
        title: key for title, key in _SCORES.items() if first.n_validation or "val" not in key
    }
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("method", no_wrap=True)
    for title in (*scores, "evals", "seconds", "status"):
        table.add_column(title, justify="left" if title == "status" else "right", no_wrap=True)
    ranked = sorted(methods.items(), key=lambda item: -_median(item[1], "test_nse"))
    for place, (label, runs) in enumerate(ranked):
        if place < _MOST_ROWS or runs[0].is_baseline:
            cells = (_number(_median(runs, key)) for key in scores.values())
            spent = statistics.median(run.evaluations for run in runs)
            seconds = statistics.median(run.train_seconds for run in runs)
            cost = f"{spent:,.0f}" if runs[0].optimizer else "", f"{seconds:.3f}"
            table.add_row(label, *cells, *cost, _statuses(runs), style="dim" * runs[0].is_baseline)
    # At its natural width, even where that is wider than the terminal: nothing is cut off.
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table)
    if len(ranked) > _MOST_ROWS:
        console.print(f"These are the best of {len(ranked):,} methods; results.csv has them all.")
    if not first.settings["data.autoregressive"]:
        console.print("Persistence knows the target's past, which the models do not.")


def _median(runs: list[Record], key: str) -> float:
    """A run without a score counts as the worst."""
    worst = math.inf if key.endswith("rmse") else -math.inf
    values = (run.scores.get(key, math.nan) for run in runs)
    return statistics.median(worst if math.isnan(value) else value for value in values)


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "-"
    return f"{value:.4f}" if 1e-3 <= abs(value) < 100 else f"{value:.4g}"


def _statuses(runs: list[Record]) -> str:
    counts = Counter(run.status for run in runs).most_common()
    return ", ".join(f"{count} {name}" if len(runs) > 1 else name for name, count in counts)


def _notes(summary: Summary, labels: dict[str, str]) -> list[str]:
    notes: dict[tuple[str, str], str] = {}
    for run in summary.failures + summary.runs:
        label, record = (
            labels.get(run.run, run.run),
            summary.study.runs.folder / run.run / "run.json",
        )
        if run.status == "failed":
            notes.setdefault((label, "failed"), f"{label} failed. {run.note} (see {record})")
        elif run.status != "ok":
            notes.setdefault((label, run.status), f"{label} is {run.status}. {run.note}")
        if run.stop == "seconds":
            notes[label, run.stop] = f"{label} was cut short by budget.seconds."
        elif run.stop == "returned":
            notes[label, run.stop] = f"{label} returned before its budget was spent."
    lines = list(notes.values())
    return lines[:_MOST_NOTES] + ["results.csv has more such notes."] * (len(lines) > _MOST_NOTES)


def _show_files(summary: Summary, plan: Plan, console: Console) -> None:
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
    output = [] if plan.sweep.output == "outputs" else [f"output={plan.sweep.output}"]
    command = shlex.join(["python", "-m", "harness", "ui", f"study={study.name}", *output])
    console.print(f"MLflow   {summary.tracking}\n         {command}")
