"""Measure the default preparation, as docs/forecasting.md reports it.

    python benchmarks/forecasts.py basins
    python benchmarks/forecasts.py plain 'data.path=series/*.csv' data.lead=1,3 seeds=3

`basins` runs `optimizer=adam seeds=5` on six French basins, and scores on their test blocks what
`predict study=` issues. Never choose a default by it.

`plain` sets the default preparation beside the plain one, on validation blocks alone. The defaults
were chosen this way. Both commands take further settings, as on the command line.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from harness.config.planner import Request
from harness.data.camels_fr import basin
from harness.plugin.fields import format_value
from harness.runs.jobs import JobMaker
from harness.runs.runner import execute
from harness.sweep.tasks import Tasks
from harness.sweep.tuning import without_test

BASINS = {
    "Bruche": "A273011002",
    "Seine": "H010002001",
    "Odet": "J421191001",
    "Ire": "V123521001",
    "Durance": "X031001001",
    "Esteron": "Y643401001",
}
PLAIN = (
    *("data.lags=1", "data.transform=none", "data.change=false"),
    *("data.season=false", "data.means=[]", "data.scaling=minmax"),
)


def basins(overrides):
    rows = {}
    with tempfile.TemporaryDirectory() as output:
        for name, station in BASINS.items():
            data = ("data=camels_fr", f"data.station={station}", "data.lead=1,3")
            harness.run(*data, "optimizer=adam", "seeds=5", f"output={output}", *overrides)
            study = harness.load(Path(output, "default"), series=station)
            frame = basin(station).parts[0]
            # A gap at the very end would leave no newest forecast.
            forecasts = study.predict(frame.loc[: frame["flow"].last_valid_index()])
            for lead, (run, *_) in study.members.items():
                tested = (forecasts["lead"] == lead) & (
                    forecasts["time"] >= run.record.facts.test_start
                )
                rows[lead, name] = {"model": run.record.model} | scores(forecasts[tested], frame)
    table = pd.DataFrame.from_dict(rows, "index").sort_index()
    print(table.round(3), table.groupby(level=0).mean(numeric_only=True).round(3), sep="\n\n")


def scores(forecasts, frame):
    """RMSE and low-flow MAE as shares of persistence's, and the band's coverage."""
    table = forecasts.assign(
        observed=frame["flow"].reindex(forecasts["time"]).to_numpy(),
        last=frame["flow"].reindex(forecasts["issued"]).to_numpy(),
    ).dropna()
    errors = table[["predicted", "last"]].sub(table["observed"], axis=0)
    rmse = (errors**2).mean() ** 0.5
    low_mae = errors[table["observed"] <= table["observed"].quantile(0.25)].abs().mean()
    inside = table["observed"].between(table["low"], table["high"])
    return {
        "rmse": rmse["predicted"] / rmse["last"],
        "low_flow_mae": low_mae["predicted"] / low_mae["last"],
        "coverage": inside.mean(),
        "top_coverage": inside[table["predicted"] >= table["predicted"].quantile(0.9)].mean(),
    }


def plain(overrides):
    former, default = validation_errors([*overrides, *PLAIN]), validation_errors(overrides)
    for (series, lead), (error, preparation) in default.items():
        chosen = " ".join(f"{key}={format_value(value)}" for key, value in preparation.items())
        print(f"{series:<32} lead {lead:<3} {error / former[series, lead][0]:.3f}  {chosen}")


def validation_errors(overrides):
    """For each series and lead: Adam's mean validation RMSE over the seeds, and the preparation."""
    plan = Request(["optimizer=adam", *overrides]).plan()
    maker, tasks = JobMaker(plan.registry, plan.files), Tasks(plan.registry, None, lambda _: None)
    errors, preparations = defaultdict(list), {}
    for method, seeds in plan.methods:
        if method.optimizer:
            task = without_test(tasks.of(method))
            key = task.name, task.recipe.lead
            preparations[key] = task.recipe.preparation
            for job in maker.jobs(method, task, seeds):
                errors[key].append(execute(job, task).record.scores["validation_rmse"])
    return {key: (np.mean(errors[key]), preparations[key]) for key in errors}


if __name__ == "__main__":
    commands = {"basins": basins, "plain": plain}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
