"""The tables on which method forecasts better."""

import math
from dataclasses import replace

from harness.metrics import METRICS
from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.comparisons import Comparison, Gain, MethodRuns
from harness.report.stats.criterion import Criterion
from harness.report.stats.duels import Standing
from harness.report.stats.methods import searched_settings
from harness.report.stats.ranking import Ranking
from harness.report.stats.significance import median_interval
from harness.report.text.tables import ResultTable, Row, beaten
from harness.report.text.wording import capitalized, number, troubles
from harness.runs.band import COVERAGE

_OTHER_SCORES = {
    "kge": "KGE",
    "log_nse": "Log NSE",
    "flood_csi": "Flood CSI",
    "flood_hit_rate": "Flood hit rate",
    "flood_false_alarm_ratio": "Flood false alarms",
    "drought_csi": "Drought CSI",
    "drought_hit_rate": "Drought hit rate",
    "drought_false_alarm_ratio": "Drought false alarms",
}
_LARGEST_LEAD = 1e250  # beyond it, a lead is over a failure, and has no size


def comparison_tables(standing: Standing) -> list[ResultTable]:
    comparison = standing.comparison
    tables = [_leaderboard(standing), _periods(comparison), _tuning(comparison)]
    if not comparison.suite:
        tables += [_other_scores(comparison), _ensemble(comparison), _tests(standing)]
    return [table for table in tables if table.rows]


def ranks_table(ranking: Ranking, scope: str, noun: str) -> ResultTable:
    """Mean ranks across tasks or problems, which `noun` names."""
    beats = beaten(list(ranking.mean_ranks), ranking.wins)
    rows: list[Row] = [
        {
            "Method": label,
            "Rank": place,
            "Mean rank": rank,
            f"{noun.title()}s": ranking.entered[label],
            "Best on": ranking.firsts[label],
            "Beats": beats[label],
        }
        for place, (label, rank) in enumerate(ranking.mean_ranks.items(), start=1)
    ]
    note = f"By {ranking.measure}. The {noun}s on one series count once."
    if ranking.baselines:
        note += " A baseline is best where no method is ahead of it."
    if not math.isnan(ranking.friedman_p):
        note += f" Friedman's test that the methods rank alike gives p = {ranking.friedman_p:.2g}."
    return ResultTable("ranks", "Mean ranks", scope, rows, note)


def series_tests_tables(ranking: Ranking, scope: str) -> list[ResultTable]:
    rows: list[Row] = [
        {
            "Method": duel.first,
            "Against": duel.second,
            "Series ahead": duel.ahead,
            "Series behind": duel.behind,
            "Series": duel.series,
            "p (Holm)": duel.p,
            "Outcome": duel.ruling,
        }
        for duel in ranking.duels
    ]
    if not rows or ranking.series == 1:
        return []
    return [ResultTable("tests", "Wilcoxon tests", scope, rows, detail=True)]


def run_notes(runs: list[Record], engine: str) -> str:
    early = sum(run.stop == "returned" for run in runs)
    return ", ".join(
        filter(None, (troubles(runs), f"{early} returned early" if early else "", engine))
    )


def _leaderboard(standing: Standing) -> ResultTable:
    comparison = standing.comparison
    criterion, example, methods = comparison.criterion, comparison.example, comparison.methods
    usual = [replace(criterion, metric=name) for name in ("nse", "rmse", "kge")]
    others = [other for other in usual if other != criterion][-2:]
    if example.n_validation and criterion.part == "test":
        others.append(criterion.on("validation"))
    is_seeded = any(len(method.seeds) > 1 for method in methods)
    samples_differ = len({method.seeds[0].n_test for method in methods}) > 1
    wins = [(d.first.label, d.second.label) for d in standing.duels if d.ruling == "better"]
    wins += [(d.second.label, d.first.label) for d in standing.duels if d.ruling == "worse"]
    beats = beaten([method.label for method in methods], wins)

    def heading(one: Criterion) -> str:
        return capitalized(one.label_with_unit(example))

    rows: list[Row] = []
    for place, method in enumerate(methods, start=1):
        row: dict[str, str | float] = {"Method": method.label, "Rank": place}
        row["Runs"] = len(method.runs)
        if samples_differ:
            row["Samples"] = method.seeds[0].n_test
        row[heading(criterion)] = method.median
        if is_seeded:
            ends = criterion.values_of(median_interval(method.merits))[:: criterion.sign].tolist()
            row["Lower quartile"], row["Upper quartile"] = method.quartiles
            row["95% low"], row["95% high"] = ends
        row |= {heading(other): other.median(method.seeds) for other in others}
        row["Seconds"] = method.median_seconds
        if wins:
            row["Beats"] = beats[method.label]
        rows.append(row | {"Notes": run_notes(method.runs, method.engine)})
    note = "Medians over seeds, with constant, diverged and failed runs ranked last."
    if comparison.folds:
        note += " Test scores are of all the periods together; the others are means over folds."
    if samples_differ:
        note += " Scores are on each method's own samples; ranks, on those that each pair shares."
    if wins:
        note += " One method beats another if the seeds and the test period both confirm its lead."
    return ResultTable(
        "leaderboard",
        "Leaderboard",
        comparison.title,
        rows,
        note,
        decimals={heading(each): METRICS[each.metric].decimals for each in (criterion, *others)},
        csv_only=["95% low", "95% high", *(heading(o) for o in others if o.metric == "kge")],
        alike=(heading(criterion), "Lower quartile", "Upper quartile"),
    )


def _periods(comparison: Comparison) -> ResultTable:
    starts = {run.fold: run.facts.test_start for m in comparison.methods for run in m.typical_runs}
    rows: list[Row] = []
    for method in comparison.methods if len(comparison.folds) > 1 else ():
        medians = method.fold_medians
        own = {f"From {starts[k]}": medians.get(k, math.nan) for k in comparison.folds}
        rows.append({"Method": method.label, **own, "Pooled": method.median})
    label = comparison.criterion.label_with_unit(comparison.example)
    note = f"Median {label}. Each period is forecast by a fit to its own past."
    title, alike = (
        "Score in each test period",
        ("Pooled", *(f"From {day}" for day in starts.values())),
    )
    decimals = {"Pooled": METRICS[comparison.criterion.metric].decimals}
    return ResultTable(
        "periods", title, comparison.title, rows, note, decimals=decimals, alike=alike
    )


def _other_scores(comparison: Comparison) -> ResultTable:
    columns = {
        heading: [
            replace(comparison.criterion, metric=name).median(m.seeds) for m in comparison.methods
        ]
        for name, heading in _OTHER_SCORES.items()
    }
    defined = {name: own for name, own in columns.items() if any(map(math.isfinite, own))}
    rows: list[Row] = [
        {"Method": method.label} | {name: own[place] for name, own in defined.items()}
        for place, method in enumerate(comparison.methods if defined else ())
    ]
    facts, note = comparison.example.facts, f"Medians on the {comparison.criterion.part} block."
    if facts.flood is not None and facts.drought is not None:
        flood, drought = (f"{number(x)} {facts.unit}".strip() for x in (facts.flood, facts.drought))
        note += f" A flood is above {flood}, and a drought at or below {drought}"
        note += " in the last fold." if comparison.folds else "."
        note += " False alarms are a share of all alarms."
        for kind in ("flood", "drought"):
            if _OTHER_SCORES[f"{kind}_csi"] not in defined:
                note += f" The block has no {kind}."
    title, decimals = "Low flows, floods and droughts", dict.fromkeys(defined, 3)
    return ResultTable("scores", title, comparison.title, rows, note, decimals=decimals)


def _ensemble(comparison: Comparison) -> ResultTable:
    rows: list[Row] = []
    shares = ("Inside the band (%)", "Of the highest tenth (%)")
    if (ensemble := comparison.ensemble) and ensemble.scores:
        row: dict[str, str | float] = {"Forecast": ensemble.label}
        for name in ("nse", "rmse", "skill"):
            heading = capitalized(Criterion(name).label_with_unit(comparison.example))
            row[heading] = ensemble.scores[name]
        row[shares[0]], row[shares[1]] = 100 * ensemble.coverage, 100 * ensemble.high_coverage
        rows.append(row)
    note = (
        f"This is what the predict command issues. Its band is meant to hold {COVERAGE:.0%} of the "
        "observations, also where the forecasts are highest."
    )
    title, decimals = "The recommended forecast", dict.fromkeys(shares, 1)
    return ResultTable("ensemble", title, comparison.title, rows, note, decimals=decimals)


def _tests(standing: Standing) -> ResultTable:
    comparison, n_leading = standing.comparison, len(standing.of_leader)
    baselines = [duel for duels in standing.against.values() for duel in duels]
    rows: list[Row] = [
        {
            "Method": duel.first.label,
            "Against": duel.second.label,
            "Samples": duel.n_samples,
            "Advantage": _sized(duel.lead),
            "95% low": _sized(duel.low),
            "95% high": _sized(duel.high),
            "p (Holm)": duel.p,
            "Chance of beating": duel.superiority,
            "Outcome": duel.ruling,
        }
        for duel in standing.among[:n_leading] + baselines + standing.among[n_leading:]
    ]
    note = (
        f"The advantage is in median {comparison.criterion.label_with_unit(comparison.example)} on "
        "the samples that the two share, and its interval is over the test period. The p-value "
        "and the chance are over seeds."
    )
    alike = ("Advantage", "95% low", "95% high")
    return ResultTable("tests", "Tests", comparison.title, rows, note, detail=True, alike=alike)


def _sized(lead: float) -> float:
    return lead if abs(lead) < _LARGEST_LEAD else math.nan


def _tuning(comparison: Comparison) -> ResultTable:
    rows = [
        _tuning_row(method, run)
        for method in comparison.methods
        for run in method.typical_runs
        if run.tuning
    ]
    note = (
        f"The gain is how far the search lowered the {comparison.tuning_measure} below that of the "
        "default settings. A method that gains much is sensitive to its settings."
    )
    title, decimals = "Tuning: its gain and its cost", {"Gain (%)": 1, "Evaluations": 0}
    return ResultTable("tuning", title, comparison.title, rows, note, decimals=decimals)


def _tuning_row(method: MethodRuns, run: Record) -> Row:
    tuning = run.tuning
    before, after = (tuning.get(key, math.nan) for key in ("default_loss", "best_loss"))
    chosen = (f"{key}={_typed(run.settings.get(key))}" for key in searched_settings(run))
    return {
        "Method": method.label,
        **({"Fold": run.fold} if run.fold else {}),
        "Default loss": before,
        "Best loss": after,
        "Gain (%)": 100 * Gain(method.label, before, after).share,
        **{key.title(): tuning.get(key, 0) for key in ("trials", "evaluations", "seconds")},
        "Chosen": ", ".join(chosen),
    }


def _typed(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else format_value(value)
