"""The terminal's tables of scores. They are printed first, so this imports nothing heavy."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from harness.metrics import METRICS
from harness.records import Record
from harness.report.stats.methods import BUDGETS_APART, knows_more, name_methods, without_repeats
from harness.report.stats.tasks import StudyTasks, TaskKey, task_key
from harness.report.text.wording import counted, numbers
from harness.runs.problems import problem_key

_MOST_TASKS_IN_FULL, _MOST_ROWS_IN_FULL = 4, 40
_MOST_METHODS, _MOST_TASKS, _MOST_FOLDS = 20, 12, 5  # rows, rows and columns
_UNLIMITED_WIDTH = 10_000

_Methods = dict[str, list[Record]]  # by label
_Columns = dict[str, Sequence[str]]


def show_tables(
    runs: list[Record], labels: Mapping[str, str], metric: str, console: Console
) -> None:
    """A table for each task if they are few, a row for each if not, and one table for a suite."""
    if any(run.suite for run in runs):
        _show_suite([run for run in runs if run.optimizer], console)
        return
    titles = StudyTasks(runs).labels()
    by_task: dict[TaskKey, list[Record]] = {key: [] for key in titles}
    for run in runs:
        by_task[task_key(run)].append(run)
    tasks: dict[TaskKey, _Methods] = {key: defaultdict(list) for key in titles}
    for key, own in by_task.items():
        for run in without_repeats(own, labels):
            tasks[key][labels[run.run]].append(run)
    n_rows = sum(map(len, tasks.values()))
    if len(tasks) > 1 and (len(tasks) > _MOST_TASKS_IN_FULL or n_rows > _MOST_ROWS_IN_FULL):
        _show_overview({titles[key]: methods for key, methods in tasks.items()}, metric, console)
    else:
        for key, methods in tasks.items():
            _show_task(titles[key], methods, metric, console)


def _show_task(title: str, methods: _Methods, metric: str, console: Console) -> None:
    runs = [run for own in methods.values() for run in own]
    example = max(runs, key=lambda run: (run.fold or 0, not run.is_baseline))
    console.print(f"\n{_heading(title, example, runs)}", style="bold")
    block = "test" if example.n_test else "validation"
    ranked = _best_first(methods, block, metric)
    shown = {
        label: methods[label]
        for place, label in enumerate(ranked)
        if place < _MOST_METHODS or methods[label][0].is_baseline
    }

    def column(block: str, name: str, fold: int | None = None) -> list[str]:
        chosen = [[run for run in own if fold in (None, run.fold)] for own in shown.values()]
        return numbers([_median(own, block, name) for own in chosen], METRICS[name].decimals)

    columns: _Columns = {"method": list(shown)}
    if example.n_validation and example.n_test:
        columns["val NSE"] = column("validation", "nse")
    folds = sorted({run.fold for run in runs if run.fold})
    if 1 < len(folds) <= _MOST_FOLDS:
        label = METRICS[metric].label
        columns |= {f"{label}, fold {fold}": column(block, metric, fold) for fold in folds}
    else:
        columns[f"{block.removesuffix('idation')} NSE"] = column(block, "nse")
        columns |= {METRICS[name].label: column(block, name) for name in ("kge", "rmse", metric)}
        columns.pop("NSE", None)
    spent = [median(run.evaluations for run in own) for own in shown.values()]
    columns["evals"] = [f"{count:,.0f}" if count else "" for count in spent]
    seconds = [median(run.train_seconds for run in own) for own in shown.values()]
    columns["seconds"] = numbers(seconds, decimals=3)
    columns["status"] = [_statuses(own) for own in shown.values()]
    _print(columns, ("method", "status"), console, [own[0].is_baseline for own in shown.values()])
    if len(shown) < len(methods):
        console.print(f"These are the best of {len(methods):,} methods; results.csv has them all.")
    if example.settings.get("data.known") and len(runs) - sum(r.is_baseline for r in runs) == 1:
        console.print("These scores assume perfect foresight of the inputs in data.known.")
    if len(fitted := [run for run in runs if run.parameters]) == 1:
        console.print(_parameters(fitted[0]))


def _heading(title: str, example: Record, runs: list[Record]) -> str:
    facts, lead = example.facts, f"lead {example.settings['data.lead']}"
    parts = [f"{facts.target} in {facts.unit}" if facts.unit else facts.target]
    if lead not in title:
        parts.append(lead)
    samples = f"{example.n_train:,} samples train, {example.n_validation:,} validate"
    samples += f", {example.n_test:,} test" + (f" in fold {example.fold}" if example.fold else "")
    heading = f"{title}: {', '.join(parts)}; {samples}"
    over = ["seeds"] if len({run.seed for run in runs} - {None}) > 1 else []
    if len({run.fold for run in runs}) > _MOST_FOLDS:
        over.append("folds")
    return f"{heading}; medians over {' and '.join(over)}" if over else heading


def _show_overview(tasks: dict[str, _Methods], metric: str, console: Console) -> None:
    has_test = all(run.n_test for methods in tasks.values() for run, *_ in methods.values())
    block = "test" if has_test else "validation"
    score = f"{block} {METRICS[metric].label}"
    console.print(f"\n{counted(len(tasks), 'task')}, by median {score}", style="bold")
    shown = list(tasks)[:_MOST_TASKS]
    columns: _Columns = {"task": shown}
    for kind, of_baselines in (("method", False), ("baseline", True)):
        labels, scores = [], []
        for methods in map(tasks.__getitem__, shown):
            own = {
                label: runs
                for label, runs in methods.items()
                if runs[0].is_baseline == of_baselines and not knows_more(runs[0])
            }
            labels.append(next(iter(_best_first(own, block, metric)), ""))
            scores.append(_median(own.get(labels[-1], []), block, metric))
        columns |= {
            f"best {kind}": labels,
            "its score" if of_baselines else score: numbers(scores, METRICS[metric].decimals),
        }
    _print(columns, ("task", "best method", "best baseline"), console)
    if len(shown) < len(tasks):
        console.print(f"results.csv and the report have the other {len(tasks) - len(shown):,}.")


def _show_suite(runs: list[Record], console: Console) -> None:
    losses: dict[str, _Methods] = defaultdict(lambda: defaultdict(list))
    optimizers: _Methods = defaultdict(list)
    names = name_methods(runs, ignore=BUDGETS_APART)
    for run in runs:
        losses[problem_key(run)][names[run.run].optimizer].append(run)
        optimizers[names[run.run].optimizer].append(run)
    entered, lowest = Counter[str](), Counter[str]()
    for problem in losses.values():
        medians = {
            label: median(
                math.inf if run.status == "failed" else run.final_train_loss for run in own
            )
            for label, own in problem.items()
        }
        entered.update(list(medians))
        lowest.update(label for label, loss in medians.items() if loss == min(medians.values()))
    suites = " and ".join(sorted({run.suite for run in runs} - {""}))
    synthetic = sum(next(iter(own.values()))[0].facts.synthetic for own in losses.values())
    heading = f"\n{suites}: {counted(len(losses), 'problem')}"
    console.print(f"{heading} ({synthetic:,} synthetic)" if synthetic else heading, style="bold")
    ranked = sorted(optimizers, key=lambda label: -lowest[label])[:_MOST_METHODS]
    seconds = [sum(run.train_seconds for run in optimizers[label]) for label in ranked]
    columns: _Columns = {
        "optimizer": ranked,
        "problems": numbers([entered[label] for label in ranked]),
        "lowest loss on": numbers([lowest[label] for label in ranked]),
        "seconds in all": numbers(seconds, decimals=1),
        "status": [_statuses(optimizers[label]) for label in ranked],
    }
    _print(columns, ("optimizer", "status"), console)


def _print(
    columns: _Columns, of_words: Iterable[str], console: Console, dim: Sequence[bool] = ()
) -> None:
    table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for title in columns:
        table.add_column(title, justify="left" if title in of_words else "right", no_wrap=True)
    for place, row in enumerate(zip(*columns.values(), strict=True)):
        table.add_row(*row, style="dim" if dim and dim[place] else None)
    # At its natural width, even where that is wider than the terminal: nothing is cut off.
    unlimited = console.options.update_width(_UNLIMITED_WIDTH)
    table.width = console.measure(table, options=unlimited).maximum
    console.print(table)


def _best_first(methods: _Methods, block: str, metric: str) -> list[str]:
    def merit(label: str) -> float:
        return median(_merit(run, block, metric) for run in methods[label])

    return sorted(methods, key=lambda label: -merit(label))


def _merit(run: Record, block: str, metric: str) -> float:
    """As in the report, a run that did not learn comes last."""
    merit = METRICS[metric].merit(run.scores.get(f"{block}_{metric}", math.nan))
    return merit if run.status == "ok" and math.isfinite(merit) else -math.inf


def _median(runs: list[Record], block: str, metric: str) -> float:
    """The middle run's score, or its distance from the ideal where there are several."""
    ranked = sorted(runs, key=lambda run: _merit(run, block, metric))
    scores = [run.scores.get(f"{block}_{metric}", math.nan) for run in ranked]
    if len(scores) < 2:
        return scores[0] if scores else math.nan
    middle = scores[(len(scores) - 1) // 2], scores[len(scores) // 2]
    return sum(map(METRICS[metric].value, middle)) / 2


def _statuses(runs: list[Record]) -> str:
    counts = Counter(run.status for run in runs).most_common()
    return ", ".join(f"{count:,} {name}" if len(runs) > 1 else name for name, count in counts)


def _parameters(run: Record) -> str:
    values = [
        f"{name} = {value:.4g} {run.parameter_units.get(name, '')}".strip()
        + (" (on a bound)" if name in run.at_bounds else "")
        for name, value in run.parameters.items()
    ]
    return f"Parameters: {', '.join(values)}"
