"""The tables of every report: the leaderboard, the tests behind the verdict, and mean ranks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from harness.plugin.fields import format_value
from harness.report.stats.across import Overall
from harness.report.stats.bootstrap import median_interval
from harness.report.stats.comparisons import Comparison, Entry
from harness.report.stats.criterion import Criterion, quantiles
from harness.report.stats.duels import Standing
from harness.report.text.tables import Row, Table
from harness.report.text.wording import capitalized, troubles


def task_tables(standing: Standing) -> list[Table]:
    tables = [_leaderboard(standing.comparison), _tests(standing), _tuning(standing.comparison)]
    return [table for table in tables if table.rows]


def overall_tables(overall: Overall) -> list[Table]:
    ranks: list[Row] = [
        {"Method": label, "Mean rank": rank} for label, rank in overall.mean_ranks.items()
    ]
    note = "Each series counts once, by each method's median over seeds."
    if not math.isnan(overall.friedman_p):
        note += f" Friedman's test, without the baselines: p = {overall.friedman_p:.3g}."
    duels = overall.among + [duel for duels in overall.against.values() for duel in duels]
    pairs: list[Row] = [
        {
            "Method": duel.first,
            "Against": duel.second,
            "Series ahead": duel.ahead,
            "Series": overall.series,
            "p (Holm)": duel.p,
            "Outcome": duel.outcome,
        }
        for duel in duels
    ]
    tables = [Table("ranks", "Mean ranks", overall.title, ranks, note)]
    if pairs and overall.series > 1:
        tables.append(Table("tests", "Wilcoxon tests", overall.title, pairs))
    return tables


def _leaderboard(comparison: Comparison) -> Table:
    criterion = comparison.criterion
    others = [Criterion(name) for name in ("nse", "rmse", "kge") if name != criterion.metric][-2:]
    if comparison.example.n_validation:
        others.append(criterion.on("validation"))

    seeded = any(len(entry.runs) > 1 for entry in comparison.entries)

    def scores(entry: Entry, *criteria: Criterion) -> Row:
        return {
            capitalized(one.label_with_unit(entry.typical)): one.median(entry.runs)
            for one in criteria
        }

    def span(low: str, high: str, merits: ArrayLike, entry: Entry) -> Row:
        if not seeded:
            return {}
        ends = np.sort(criterion.sign * np.asarray(merits)) if len(entry.runs) > 1 else [np.nan] * 2
        return dict(zip((low, high), map(_finite, ends), strict=True))

    rows: list[Row] = [
        {
            "Method": entry.label,
            "Runs": len(entry.runs),
            **scores(entry, criterion),
            **span(
                "Lower quartile", "Upper quartile", quantiles(entry.merits, [0.25, 0.75]), entry
            ),
            **span("95% low", "95% high", median_interval(entry.merits), entry),
            **scores(entry, *others),
            "Seconds": float(np.median([run.train_seconds for run in entry.runs])),
            "Notes": _notes(entry),
        }
        for entry in comparison.entries
    ]
    note = "Medians over seeds, with constant, diverged and failed runs ranked last."
    if seeded:
        note += f" The quartiles and the median's bootstrap interval are of the {criterion.label}."
    return Table("leaderboard", "Leaderboard", comparison.title, rows, note)


def _notes(entry: Entry) -> str:
    early = sum(run.stop == "returned" for run in entry.runs)
    notes = (troubles(entry.runs), f"{early} returned early" if early else "", entry.engine)
    return ", ".join(filter(None, notes))


def _tests(standing: Standing) -> Table:
    comparison = standing.comparison
    leading = standing.of_leader
    baselines = [duel for duels in standing.against.values() for duel in duels]
    rows: list[Row] = [
        {
            "Method": duel.first.label,
            "Against": duel.second.label,
            "Advantage": _finite(duel.first.median_merit - duel.second.median_merit),
            "95% low": _finite(duel.low),
            "95% high": _finite(duel.high),
            "p (Holm)": duel.p,
            "Chance of beating": duel.superiority,
            "Outcome": duel.outcome,
        }
        for duel in leading + baselines + standing.among[len(leading) :]
    ]
    note = (
        f"The advantage is in median {comparison.criterion.label_with_unit(comparison.example)}, "
        "and its interval is over the test period. The p-value and the chance are over seeds."
    )
    return Table("tests", "Tests", comparison.title, rows, note)


def _finite(value: float) -> float:
    """A failure has no size, nor has an advantage over one."""
    return value if abs(value) < 1e250 else math.nan


def _tuning(comparison: Comparison) -> Table:
    rows: list[Row] = [
        {
            "Method": entry.label,
            **{key.title(): tuning.get(key, 0) for key in ("trials", "evaluations", "seconds")},
            "Chosen": ", ".join(
                f"{key}={_rounded(entry.typical.settings.get(key))}"
                for key in tuning.get("chosen", ())
            ),
        }
        for entry in comparison.entries
        if (tuning := entry.typical.tuning)
    ]
    return Table("tuning", "Tuning and its cost", comparison.title, rows)


def _rounded(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else format_value(value)
