"""Like with like: a study's runs, sorted into groups that may be compared."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.records import Record
from harness.report.stats.criterion import Criterion, quantiles
from harness.report.stats.methods import Name, label_tasks, name_methods

BudgetKey = tuple[tuple[str, Any], ...]


@dataclass(frozen=True, eq=False)
class Entry:
    """One method's runs on one task, the best first."""

    name: Name
    runs: list[Record]
    merits: NDArray[np.float64]
    median_merit: float
    cut_short: bool  # by budget.seconds; such runs are shown apart, and never tested

    @property
    def label(self) -> str:
        return f"{self.name.label} [cut short]" if self.cut_short else self.name.label

    @property
    def typical(self) -> Record:
        """The median run."""
        return self.runs[(len(self.runs) - 1) // 2]

    @property
    def engine(self) -> str:
        return " or ".join(sorted({run.engine for run in self.runs} - {""}))

    @property
    def seeds(self) -> int | None:
        return None if self.typical.seed is None else len(self.runs)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every method on one task at one budget, the best first."""

    task: str
    budget: BudgetKey  # empty when no method has one
    budget_words: str
    criterion: Criterion
    entries: list[Entry]

    @property
    def example(self) -> Record:
        """Any run: all have the same facts."""
        return self.entries[0].typical

    @property
    def runs(self) -> list[Record]:
        return [run for entry in self.entries for run in entry.runs]

    @property
    def contenders(self) -> list[Entry]:
        return [e for e in self.entries if not e.typical.is_baseline and not e.cut_short]

    @property
    def baselines(self) -> list[Entry]:
        found = [entry for entry in self.entries if entry.typical.is_baseline]
        return sorted(found, key=lambda entry: entry.typical.model != "persistence")

    @property
    def unequal_cost(self) -> bool:
        return counts_epochs(self.budget)

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.task, self.budget_words)))


def compare(records: list[Record], criterion: Criterion) -> list[Comparison]:
    """One comparison for each task and budget. Methods that have no budget join every one."""
    names, tasks = name_methods(records, ignore=("budget.",)), label_tasks(records)
    groups: dict[str, dict[BudgetKey, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        groups[record.data_digest][_budget_of(record)].append(record)
    costs = {record.settings.get("budget.gradient_cost") for record in records} - {None, 1}

    comparisons = []
    for digest, by_budget in groups.items():
        free = by_budget.pop((), [])
        for budget in sorted(by_budget, key=lambda key: [value for _, value in key]) or [()]:
            entries = _entries(by_budget[budget] + free, names, criterion)
            words = _budget_words(budget, name_cost=len(costs) > 1)
            comparisons.append(Comparison(tasks[digest], budget, words, criterion, entries))
    return comparisons


def counts_epochs(budget: BudgetKey) -> bool:
    """Whether a gradient is charged as a forward pass, as in the papers' protocols."""
    return dict(budget).get("gradient_cost") == 1


def _entries(records: list[Record], names: dict[str, Name], criterion: Criterion) -> list[Entry]:
    # Keyed by seed: two spellings of one split give the same run twice, which is no new evidence.
    groups: dict[tuple[Name, bool], dict[int | None, Record]] = defaultdict(dict)
    for record in records:
        groups[names[record.run], record.stop == "seconds"][record.seed] = record
    entries = []
    for (name, cut_short), by_seed in groups.items():
        runs = criterion.ranked(list(by_seed.values()))
        merits = criterion.merits(runs)
        entries.append(Entry(name, runs, merits, float(quantiles(merits, 0.5)), cut_short))
    return sorted(entries, key=lambda e: (e.cut_short, -e.median_merit, np.isinf(e.merits).mean()))


def _budget_of(record: Record) -> BudgetKey:
    return tuple(
        (key.removeprefix("budget."), value)
        for key, value in sorted(record.settings.items())
        if key.startswith("budget.") and value is not None
    )


def _budget_words(budget: BudgetKey, *, name_cost: bool) -> str:
    settings, words = dict(budget), []
    if "evaluations" in settings:
        words.append(f"{settings['evaluations']:,} evaluations")
    if "seconds" in settings:
        words.append(f"at most {settings['seconds']:g} s")
    if counts_epochs(budget):
        words.append("unequal cost")
    elif name_cost and "gradient_cost" in settings:
        words.append(f"gradient cost {settings['gradient_cost']:g}")
    return ", ".join(words)
