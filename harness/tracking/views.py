"""MLflow's saved views of a study: the runs, best first, and charts by method for each task."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from harness.records import Record
from harness.runs.tables import varying_settings
from harness.tracking import tags
from harness.tracking.run_content import CURVE_PREFIX
from harness.tracking.store import milliseconds
from harness.tracking.tags import Tags

VIEW_PREFIX = "mlflow.sharedViewState."
RUNS_VIEW, CHARTS_VIEW = "harness-runs", "harness-charts"
_MOST_CHART_VIEWS = 24  # MLflow stops users from saving views of their own at 40
_MOST_SETTINGS = 12
_LOSSES = ("train_loss", "validation_loss")
_LETTERS_OF_METHOD = 20  # the name beside it has the rest
_PIXELS_PER_LETTER, _PADDING, _WIDEST = 7.0, 30, 340


def saved_views(
    records: list[Record], labels: Mapping[str, Tags], score: str, highest_first: bool
) -> Tags:
    """The experiment tags that hold the views.

    Args:
        records: The current runs, with their tasks in the order in which they are to be listed.
        labels: Each run's name, method and task.
        score: The metric that orders the runs, such as "test_nse".
        highest_first: Whether more of it is better.
    """
    part = score.partition("_")[0]
    scores = list(dict.fromkeys([score, f"{part}_nse", f"{part}_rmse", f"{part}_kge"]))
    shared = {
        "orderByKey": _column("metrics", score),
        "orderByAsc": not highest_first,
        **_table(records, labels, scores),
        **_charts(records, scores),
    }
    views = {RUNS_VIEW: ("Runs, best first", {"searchFilter": f"tags.{tags.CURRENT} = 'true'"})}
    tasks = list(dict.fromkeys(labels[record.run][tags.TASK] for record in records))
    for place, task in enumerate(tasks[:_MOST_CHART_VIEWS], 1):
        name, condition = "Charts by method", f"tags.{tags.MEDIAN} = 'true'"
        if len(tasks) > 1:
            name = f"Charts: {tags.as_text(task, tags.LONGEST_NAME)}"
            condition += f" and tags.{tags.TASK} LIKE '{tags.like(task)}'"
        state = {"searchFilter": condition, "runsHiddenMode": "SHOW_ALL"}
        views[CHARTS_VIEW if place == 1 else f"{CHARTS_VIEW}-{place}"] = (name, state)
    latest = milliseconds(max(record.finished for record in records))
    return {
        VIEW_PREFIX + key: json.dumps(
            # MLflow's menu lists the newest view first.
            {"name": name, "createdAt": latest - place, "state": json.dumps(shared | state)}
        )
        for place, (key, (name, state)) in enumerate(views.items())
    }


def state_of(view: str) -> dict[str, Any]:
    """A view's columns, filter and charts. Empty if a user has saved it anew, in MLflow's form."""
    try:
        return json.loads(json.loads(view)["state"])
    except (ValueError, KeyError, TypeError):
        return {}


def _table(records: list[Record], labels: Mapping[str, Tags], scores: list[str]) -> dict[str, Any]:
    """The columns, each wide enough for its heading and its text."""
    letters: dict[str, int] = {}

    def add(group: str, key: str, texts: Iterable[str] = ("0.123456",)) -> None:
        letters[_column(group, tags.as_key(key))] = max(map(len, (key, *texts)))

    def labelled(tag: str) -> set[str]:
        return {labels[record.run][tag] for record in records}

    add("attributes", "Run Name", [f"O {name}" for name in labelled(tags.NAME)])  # and its dot
    add("tags", tags.METHOD, [label[:_LETTERS_OF_METHOD] for label in labelled(tags.METHOD)])
    if len(labelled(tags.TASK)) > 1:
        add("tags", tags.TASK, labelled(tags.TASK))
    add("metrics", scores[0], [f"{scores[0]} ↓"])
    for key in scores[1:]:
        add("metrics", key)
    for key in varying_settings(records)[:_MOST_SETTINGS]:
        add("params", key, {tags.as_text(record.settings.get(key)) for record in records})
    parameters = dict.fromkeys(name for record in records for name in record.parameters)
    for key in (*parameters, "validation_nse", "final_train_loss", "train_seconds"):
        add("metrics", key)
    widths = {
        column: min(_WIDEST, round(_PADDING + _PIXELS_PER_LETTER * count))
        for column, count in letters.items()
    }
    return {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}


def _charts(records: list[Record], scores: list[str]) -> dict[str, Any]:
    """MLflow titles a chart with its metric alone, so the sections' names say the rest."""
    sections = {"Scores": [{"type": "BAR", "metricKey": key} for key in scores[:3]]}
    curves = [name for name in _LOSSES if any(record.curve.get(name) for record in records)]
    if curves:
        sections["Loss against evaluations"] = [_convergence(name) for name in curves]
        sections["Loss against seconds"] = [_convergence(name, "seconds") for name in curves]
    shown = [
        {"uuid": name, "name": name, "display": True, "isReordered": True, "columns": len(charts)}
        for name, charts in sections.items()
    ]
    # MLflow adds a chart of every other metric to this section, so it starts folded.
    others = {"uuid": "others", "name": "Model metrics", "display": False, "isReordered": False}
    return {
        "compareRunCharts": [
            {"uuid": f"{name} {chart['metricKey']}", "metricSectionId": name, **chart}
            for name, charts in sections.items()
            for chart in charts
        ],
        "compareRunSections": [*shown, others],
        "isAccordionReordered": True,
    }


def _convergence(curve: str, against: str = "") -> dict[str, Any]:
    """A curve on log axes, against another curve or else against its steps, the evaluations."""
    return {
        "type": "LINE",
        "metricKey": CURVE_PREFIX + curve,
        "scaleType": "log",
        "xAxisScaleType": "log",
        "xAxisKey": "metric" if against else "step",
        "selectedXAxisMetricKey": CURVE_PREFIX + against if against else "",
        "useGlobalXaxisKey": False,
        "lineSmoothness": 0,
        "displayPoints": False,
    }


def _column(group: str, key: str) -> str:
    return f"{group}.`{key}`"
