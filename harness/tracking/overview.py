"""What MLflow is told about a study as a whole: its runs' labels, its views and its models."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping

from harness.metrics import METRICS
from harness.records import Record
from harness.report.figures.colours import method_colours
from harness.report.stats.criterion import Criterion
from harness.report.stats.methods import label_methods, label_runs
from harness.report.stats.tasks import StudyTasks, natural_order, task_key
from harness.runs.catalogue import Catalogue
from harness.runs.ensemble import recommended_by_series
from harness.runs.study import Study
from harness.tracking import tags
from harness.tracking.store import TrackedModel
from harness.tracking.study_run import MEMBERS, Overview, as_earlier, digest
from harness.tracking.tags import LONGEST_NAME, Tags, as_text, as_texts
from harness.tracking.views import saved_views

_USAGE = (
    "At each lead, the method that was best on validation, as the mean of its seeds. "
    "`predict` takes a DataFrame of the series, and returns "
    "`issued, lead, time, predicted, low, high`."
)


def overview_of(study: Study, catalogue: Catalogue, metric: str) -> Overview:
    """Label the runs as the report does, and choose the forecasts as `predict` does."""
    current, everything = catalogue.current, catalogue.current + catalogue.earlier_records
    labels = _labels(current)
    for group in catalogue.earlier:
        in_group = _labels(group.records + group.baselines)
        labels |= {record.run: as_earlier(in_group[record.run]) for record in group.records}
    views = {}
    if current:
        part = next(filter(lambda part: _has_block(current, part), ("test", "validation")), "train")
        criterion = Criterion(metric, part)
        for runs in _seeds_of_methods(current, labels):
            labels[criterion.ranked(runs)[len(runs) // 2].run][tags.MEDIAN] = "true"
        if METRICS[metric].best not in ("highest", "lowest"):  # MLflow cannot sort by a distance
            criterion = Criterion("nse", part)
        by_task = sorted(current, key=lambda record: natural_order(labels[record.run][tags.TASK]))
        views = saved_views(by_task, labels, f"{part}_{criterion.metric}", criterion.sign > 0)
    latest_first = sorted(everything, key=lambda record: -record.finished)
    return Overview(
        labels,
        views,
        _models(study, current, labels),
        min(record.finished - record.train_seconds for record in everything),
        latest_first[0].finished,
        [list(command) for command in dict.fromkeys(tuple(each.command) for each in latest_first)],
    )


def _labels(records: list[Record]) -> dict[str, Tags]:
    names, methods, tasks = (
        label_runs(records),
        label_methods(records),
        StudyTasks(records).labels(),
    )
    colours = method_colours(records)
    return {
        record.run: {
            tags.NAME: as_text(names[record.run], LONGEST_NAME),
            tags.METHOD: as_text(methods[record.run]),
            tags.TASK: as_text(tasks[task_key(record)]),
            tags.COLOUR: colours[record.run],
            tags.CURRENT: "true",
        }
        for record in records
    }


def _has_block(records: list[Record], part: str) -> bool:
    return any(getattr(record, f"n_{part}") for record in records)


def _seeds_of_methods(records: list[Record], labels: Mapping[str, Tags]) -> list[list[Record]]:
    """The runs of each method on each task, in the last of its folds."""
    folds: dict[tuple[str, str], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        named = labels[record.run]
        folds[named[tags.TASK], named[tags.METHOD]][record.fold or 0].append(record)
    return [by_fold[max(by_fold)] for by_fold in folds.values()]


def _models(study: Study, records: list[Record], labels: Mapping[str, Tags]) -> list[TrackedModel]:
    models = []
    for series, by_lead in recommended_by_series(records).items():
        members = [record for seeds in by_lead.values() for record in seeds]
        if any(map(study.runs.damaged_file, members)):
            continue
        versions = json.dumps([(each.run, each.finished, each.settings) for each in members])
        params = {"series": series, "target": members[0].facts.target}
        for lead, seeds in by_lead.items():
            params[f"lead_{lead}.method"] = labels[seeds[0].run][tags.METHOD]
            params[f"lead_{lead}.runs"] = str(len(seeds))
        name = "forecast-" + re.sub(r"\W+", "-", as_text(series, 100)).strip("-")
        marks = {MEMBERS: digest(versions.encode()), tags.CURRENT: "true", tags.DESCRIPTION: _USAGE}
        models.append(TrackedModel(name, [each.run for each in members], as_texts(params), marks))
    return models
