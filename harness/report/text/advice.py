"""Which method to forecast with, and the command that does it."""

import shlex
from collections import defaultdict
from pathlib import Path

from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.comparisons import Comparison
from harness.report.stats.ensembles import Ensemble
from harness.report.text.forecast_verdict import named
from harness.report.text.wording import counted, listed
from harness.runs.ensemble import series_of
from harness.runs.study import Study
from harness.settings import SweepSettings


def recommendation(comparisons: list[Comparison]) -> str:
    """The method that is best on validation, for one task or for each of several."""
    chosen = [(each, each.ensemble) for each in comparisons if each.ensemble]
    if not chosen:
        if any(comparison.example.n_validation for comparison in comparisons):
            return "No method has a usable validation score, so none is recommended."
        return "No method is recommended, as there is no validation block to choose on."
    if len(chosen) == 1:
        ensemble = chosen[0][1]
        seeds = len(ensemble.members)
        mean = f", as the mean of its {seeds:,} seeds" if seeds > 1 else ""
        fold = " on the last fold" if ensemble.members[0].fold else ""
        return f"Forecast with {_in_full(ensemble)}{mean}: it has the best validation RMSE{fold}."
    tasks: dict[str, list[Comparison]] = defaultdict(list)
    for comparison, ensemble in chosen:
        tasks[_in_full(ensemble)].append(comparison)
    if len(tasks) == 1:
        return f"Forecast with {next(iter(tasks))}: it has the best validation RMSE on every task."
    if len({comparison.key._replace(lead=0) for comparison, _ in chosen}) == 1:
        uses = [
            f"{name} at lead{'s' if len(own) > 1 else ''} {listed(str(c.key.lead) for c in own)}"
            for name, own in tasks.items()
        ]
    else:
        by_count = sorted(tasks.items(), key=lambda item: -len(item[1]))
        uses = [f"{name} on {counted(len(own), 'task')}" for name, own in by_count]
    return f"Forecast with the method that has the best validation RMSE: {listed(uses)}."


def predict_command(study: Study, run: Record, everything: list[Record]) -> str:
    """Forecasts from the end of `run`'s own file. `everything` has a run of each task."""
    words = ["python", "-m", "harness", "predict", f"study={study.name}"]
    if study.output != Path(SweepSettings().output).resolve():
        words.append(f"output={study.output}")
    everything_forecast = [series_of(other) for other in everything]
    namesakes = [series for series in everything_forecast if series["series"] == run.data]
    if len(namesakes) < len(everything):
        words.append(f"series={run.data}")
    for key, value in series_of(run).items():
        if any(series[key] != value for series in namesakes):
            words.append(f"{key}={value}")
    if paths := run.settings.get("data.path"):
        words.append(f"data.path={paths[0] if len(paths) == 1 else format_value(paths)}")
    elif not run.settings.get("data.source"):  # a DataFrame
        words.append("data.path=new.csv")
    return shlex.join(words)


def _in_full(ensemble: Ensemble) -> str:
    method = ensemble.method
    return named(method) if method.is_baseline else method.name.full
