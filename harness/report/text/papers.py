"""The two papers' own table layouts, for the runs of their experiments."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean, median

from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.comparisons import Comparison, Entry
from harness.report.stats.criterion import Criterion
from harness.report.text.tables import Row, Table
from harness.report.text.wording import baseline_name, capitalized, troubles, with_unit

_OPTIMIZERS = {
    "sgd": "SGD",
    "rmsprop": "RMSprop",
    "adagrad": "Adagrad",
    "adadelta": "AdaDelta",
    "adam": "Adam",
    "nadam": "Nadam",
    "rcga_paper": "RCGA (as published)",
    "rcga": "RCGA",
    "hs_paper": "HS (as published)",
    "hs": "HS",
}
_KERNELS = {"linear": "Linear", "poly": "Polynomial", "rbf": "RBF", "sigmoid": "Sigmoid"}
_MEDIANS = "Medians over seeds."


def paper_tables(comparison: Comparison) -> list[Table]:
    layouts: dict[str, Callable[[list[Entry], Comparison], Iterator[Table]]] = {
        "karst": _karst,
        "mlphs": _mlphs,
        "mlphs_fair": _mlphs,
        "timing": _timing,
    }
    methods = [entry for entry in comparison.entries if not entry.typical.is_baseline]
    # A resumed run keeps the experiment that first asked for it, so one mention is enough.
    asked = {run.experiment for entry in methods for run in entry.runs}
    chosen = dict.fromkeys(layout for name, layout in layouts.items() if name in asked)
    return [table for layout in chosen for table in layout(methods, comparison)]


def _karst(methods: list[Entry], comparison: Comparison) -> Iterator[Table]:
    for place, model in enumerate(("mlp", "lstm", "svr"), start=1):
        entries = [entry for entry in methods if entry.typical.model == model]
        if not entries:
            continue
        entries.sort(key=lambda e: (-sum(_hidden(e.typical)), _place(_structure(e), _KERNELS)))
        names = _distinct(entries, _structure) | _baselines(comparison)
        rows: list[Row] = [
            {"Structure": name}
            | {
                f"{stage} {metric.upper()}": Criterion(f"{metric}_scaled", part).median(entry.runs)
                for part, stage in (("train", "Training"), ("test", "Testing"))
                for metric in ("mse", "mae", "rmse")
            }
            for entry, name in names.items()
        ]
        title = f"Karst spring paper, Table {place} ({model.upper()})"
        note = f"Errors on scaled values. {_MEDIANS}{_trouble_note(names)}"
        yield Table(f"karst_table_{place}", title, comparison.title, rows, note)


def _mlphs(methods: list[Entry], comparison: Comparison) -> Iterator[Table]:
    entries = sorted((e for e in methods if e.typical.optimizer), key=_paper_order)
    names = _distinct(entries, _optimizer) | _baselines(comparison)

    def row(heading: str, value: Callable[[list[Record]], float]) -> Row:
        return {"Optimizer": heading} | {name: value(e.runs) for e, name in names.items()}

    run = comparison.example
    errors = [
        row(with_unit("RMSE", run), Criterion("rmse").median),
        row(with_unit("MAE", run), Criterion("mae").median),
        row("R² (variance ratio)", _variance_ratio),
    ]
    note = f"{_MEDIANS}{_trouble_note(names)}"
    ratio = " The paper's R² is a ratio of variances: 1 is ideal, and it can be larger."
    title = "Harmony search paper"
    yield Table("mlphs_table_2", f"{title}, Table 2", comparison.title, errors, note + ratio)
    peaks = [
        row(with_unit("Absolute peak error", run), Criterion("peak_error").median),
        row("Absolute peak timing (steps)", Criterion("peak_timing").median),
    ]
    yield Table("mlphs_peaks", f"{title}, errors at the peak", comparison.title, peaks, note)


def _timing(methods: list[Entry], comparison: Comparison) -> Iterator[Table]:
    timed = [entry for entry in methods if _hidden(entry.typical) and not entry.cut_short]
    timed.sort(key=lambda entry: (_paper_order(entry), _hidden(entry.typical)))
    single = [(e, _hidden(e.typical)[0]) for e in timed if len(_hidden(e.typical)) == 1]
    deep = [(e, len(_hidden(e.typical))) for e in timed if set(_hidden(e.typical)) == {3}]
    for place, heading, cells in ((3, "nodes", single), (4, "hidden layers", deep)):
        rows: dict[str, dict[str, str | float]] = {}
        for entry, size in cells:
            name = _optimizer(entry) + entry.name.optimizer.removeprefix(entry.typical.optimizer)
            seconds = [run.train_seconds for run in entry.runs if run.status != "failed"]
            row = rows.setdefault(name, {f"Number of {heading}": name})
            row[f"{size} (ms)"] = 1000 * fmean(seconds) if seconds else math.nan
        if rows:
            title = f"Harmony search paper, Table {place} (time by number of {heading})"
            note = "Mean training time over seeds, in milliseconds."
            yield Table(f"timing_table_{place}", title, comparison.title, [*rows.values()], note)


def _variance_ratio(runs: list[Record]) -> float:
    """The ratio itself, not its distance from 1. A run without one counts as the lowest."""
    ratios = map(Criterion("variance_ratio").score, runs)
    return median(ratio if math.isfinite(ratio) else -math.inf for ratio in ratios)


def _hidden(run: Record) -> list[int]:
    hidden = run.settings.get("model.hidden", [])
    return hidden if isinstance(hidden, list) else [hidden]


def _structure(entry: Entry) -> str:
    run = entry.typical
    if run.model == "svr":
        kernel = format_value(run.settings.get("model.kernel"))
        return _KERNELS.get(kernel, kernel)
    inputs = len(run.facts.inputs) + run.settings["data.autoregressive"]
    lags = run.settings["data.lags"] if run.model == "mlp" else 1  # an LSTM takes them in turn
    return "-".join(map(str, (inputs * lags, *_hidden(run), 1)))


def _optimizer(entry: Entry) -> str:
    return _OPTIMIZERS.get(entry.typical.optimizer, entry.typical.optimizer)


def _paper_order(entry: Entry) -> int:
    return _place(_optimizer(entry), _OPTIMIZERS)


def _place(name: str, names: dict[str, str]) -> int:
    return [*names.values(), name].index(name)


def _distinct(entries: list[Entry], name: Callable[[Entry], str]) -> dict[Entry, str]:
    """The paper's names, but our own where a wider sweep makes those ambiguous."""
    counts = Counter(map(name, entries))
    return {e: name(e) if counts[name(e)] == 1 and not e.cut_short else e.label for e in entries}


def _baselines(comparison: Comparison) -> dict[Entry, str]:
    return {entry: capitalized(baseline_name(entry.label)) for entry in comparison.baselines}


def _trouble_note(names: dict[Entry, str]) -> str:
    notes = [f"{name}: {text}" for entry, name in names.items() if (text := troubles(entry.runs))]
    return f" Runs that did not learn: {'; '.join(notes)}." if notes else ""
