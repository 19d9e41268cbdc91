"""Any MLflow store, through MLflow's own client. It changes only runs that the harness made."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModelOutput,
    LoggedModelStatus,
    Metric,
    Param,
    Run,
    RunTag,
    ViewType,
)
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.db import utils as database_utils

from harness.errors import InputError
from harness.tracking import tags
from harness.tracking.location import Location
from harness.tracking.model import write_model
from harness.tracking.run_content import is_result
from harness.tracking.store import (
    DATASET_CONTEXT,
    EXPERIMENT_KIND,
    LoggedRun,
    TrackedModel,
    TrackedRun,
    logged_at,
)
from harness.tracking.tags import TagChanges, Tags


class ClientStore:
    def __init__(self, location: Location, study: str) -> None:
        database_utils.MAX_RETRY_COUNT = 2  # or MLflow tries a broken database for minutes
        self._client = client = MlflowClient(location.uri)
        self._run_tags: dict[str, Tags] = {}
        if (experiment := client.get_experiment_by_name(study)) is None:
            artifacts = None if location.has_workspaces else location.artifact_root
            try:
                client.create_experiment(study, artifacts, dict([EXPERIMENT_KIND]))
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another command was quicker
                    raise
            experiment = client.get_experiment_by_name(study)
        assert experiment
        self.experiment_id = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":  # it would block its name
            self._restore_experiment(study)

    def logged(self) -> dict[str, LoggedRun]:
        runs = self._by_key(f"tags.`{tags.KEY}` != ''")
        self._run_tags = {run.info.run_id: run.data.tags for run in runs.values()}
        return {key: _as_logged(run) for key, run in runs.items()}

    def write(self, runs: list[TrackedRun]) -> None:
        for run in runs:
            stored = self._by_key(f"tags.`{tags.KEY}` LIKE '{tags.like(run.key)}'").get(run.key)
            if stored is None:
                self._create(run)
            elif not _as_logged(stored).mirrors(run.version):
                self._update(run, stored)

    def run_tags(self, run_id: str) -> Tags:
        return self._run_tags[run_id]

    def change_run_tags(self, changes: Mapping[str, TagChanges]) -> None:
        for run_id, of_run in changes.items():
            for key in (key for key, value in of_run.items() if value is None):
                self._client.delete_tag(run_id, key)
            kept = [RunTag(key, value) for key, value in of_run.items() if value is not None]
            self._client.log_batch(run_id, tags=kept, synchronous=True)

    def experiment_tags(self) -> Tags:
        return self._client.get_experiment(self.experiment_id).tags

    def change_experiment_tags(self, changes: TagChanges) -> None:
        for key, value in changes.items():
            if value is None:
                self._client.delete_experiment_tag(self.experiment_id, key)
            else:
                self._client.set_experiment_tag(self.experiment_id, key, value)

    def models(self, run_id: str) -> dict[str, Tags]:
        return {
            model.model_id: model.tags
            for model in _pages(partial(self._client.search_logged_models, [self.experiment_id]))
            if model.source_run_id == run_id and model.status == LoggedModelStatus.READY
        }

    def add_model(self, model: TrackedModel, run_id: str, runs_folder: Path) -> str:
        client = self._client
        model_id = client.create_logged_model(
            self.experiment_id, model.name, run_id, model.tags, model.params
        ).model_id
        with tempfile.TemporaryDirectory() as folder:
            write_model(Path(folder), model, model_id, run_id, runs_folder)
            client.log_model_artifacts(model_id, folder)
        client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
        client.finalize_logged_model(model_id, "READY")
        return model_id

    def set_model_tag(self, model_id: str, key: str, value: str) -> None:
        self._client.set_logged_model_tags(model_id, {key: value})

    def close(self) -> None:
        pass

    def _restore_experiment(self, study: str) -> None:
        """MLflow restores all its runs with it, so they must all be the harness's."""
        made_here = {tags.KEY in run.data.tags for run in self._search("")}
        if made_here != {True}:
            raise InputError(
                f"its experiment '{study}' is deleted, and is not the harness's alone. "
                "Restore it in MLflow, or name another study="
            )
        self._client.restore_experiment(self.experiment_id)

    def _create(self, run: TrackedRun) -> None:
        created = self._client.create_run(self.experiment_id, run.start, dict(run.tag_changes({})))
        self._fill(run, created, _points(run.metrics, run.end))
        self._client.set_terminated(created.info.run_id, run.status, run.end)

    def _update(self, run: TrackedRun, stored: Run) -> None:
        run_id, stored_tags = stored.info.run_id, stored.data.tags
        if stored.info.lifecycle_stage == "deleted":
            self._client.restore_run(run_id)
        # No point can be removed. Of two at one step, MLflow shows the one with the later time.
        later = max(run.end, logged_at(stored_tags) + 1)
        self._fill(run, stored, _points(self._changed_metrics(run, stored), later))
        if dropped := run.dropped_files(stored_tags):
            artifacts = get_artifact_repository(stored.info.artifact_uri, self._client.tracking_uri)
            for name in dropped:
                artifacts.delete_artifacts(name)
        self.change_run_tags({run_id: run.tag_changes(stored_tags)})
        self._client.set_terminated(run_id, run.status, run.end)  # last, so it marks a whole run

    def _fill(self, run: TrackedRun, stored: Run, metrics: list[Metric]) -> None:
        client, run_id = self._client, stored.info.run_id
        params = [Param(*pair) for pair in run.params.items() if pair[0] not in stored.data.params]
        client.log_batch(run_id, metrics, params, synchronous=True)
        if run.dataset:
            context = [InputTag(*DATASET_CONTEXT)]
            client.log_inputs(run_id, [DatasetInput(Dataset(*run.dataset), context)])
        for file in run.files:
            client.log_artifact(run_id, str(file))

    def _changed_metrics(self, run: TrackedRun, stored: Run) -> dict[str, dict[int, float]]:
        def history(key: str) -> list[Metric]:
            points = self._client.get_metric_history(stored.info.run_id, key)
            return sorted(points, key=lambda point: point.timestamp)

        changed = {}
        for key, values in run.metrics.items():
            if key not in stored.data.metrics:
                known = {}
            elif list(values) == [0]:
                known = {0: stored.data.metrics[key]}
            else:
                known = {point.step: point.value for point in history(key)}
            changed[key] = {step: new for step, new in values.items() if known.get(step) != new}
        for key in filter(is_result, stored.data.metrics.keys() - run.metrics.keys()):
            if [(point.step, point.timestamp) for point in history(key)] == [
                (0, logged_at(stored.data.tags))
            ]:
                changed[key] = {0: math.nan}  # a score that is now empty
        return changed

    def _by_key(self, condition: str) -> dict[str, Run]:
        """Of several runs with one key, the first made among those that are not deleted."""
        runs = sorted(
            self._search(condition),
            key=lambda run: (run.info.lifecycle_stage == "active", -run.info.start_time),
        )
        return {run.data.tags[tags.KEY]: run for run in runs}

    def _search(self, condition: str) -> Iterator[Run]:
        return _pages(
            partial(self._client.search_runs, [self.experiment_id], condition, ViewType.ALL)
        )


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        if not (token := page.token):
            return


def _points(metrics: Mapping[str, dict[int, float]], timestamp: int) -> list[Metric]:
    return [
        Metric(key, value, timestamp, step)
        for key, values in metrics.items()
        for step, value in values.items()
    ]


def _as_logged(run: Run) -> LoggedRun:
    whole = run.info.lifecycle_stage == "active" and run.info.status in ("FINISHED", "FAILED")
    return LoggedRun(run.info.run_id, run.data.tags, whole)
