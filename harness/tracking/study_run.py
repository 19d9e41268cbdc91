"""The study's own MLflow run: the parent of all others, which holds the report and the models."""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass

from harness.runs.study import Study
from harness.tracking import tags
from harness.tracking.run_content import SOURCE_TAGS
from harness.tracking.store import (
    LoggedRun,
    Store,
    TrackedModel,
    TrackedRun,
    milliseconds,
    version_tags,
)
from harness.tracking.tags import LONGEST_NAME, Tags, as_text, as_texts

MEMBERS = "harness.members"  # a model's tag: a digest of the runs in it
_EARLIER_COLOUR = "#cbd2d9"
_VIEW_LEDGER = "mlflow.harness.views"
_DESCRIPTION = (
    "The study's current comparison. Its report and its table of results are under Artifacts, "
    "and the forecast that it recommends is among its logged models."
)


@dataclass(frozen=True)
class Overview:
    """What MLflow is told about a study as a whole."""

    labels: dict[str, Tags]  # by run
    views: Tags  # tags of the experiment
    models: list[TrackedModel]
    started: float  # seconds since 1970, as is the next
    finished: float
    commands: list[list[str]]  # that made the runs, the latest first


class StudyRun:
    """Brings a store level with an overview. The caller holds the study's lock."""

    def __init__(self, store: Store, study: Study, overview: Overview, shared: bool) -> None:
        """In a `shared` store, studies in other folders may log to the same experiment."""
        self._store, self._study, self._overview = store, study, overview
        self._origin = digest(os.fsencode(study.folder)) if shared else "here"
        self._key = f"study-{self._origin}"

    def publish(self) -> str:
        """Nest and label the runs, and log the views and the models. Returns the parent's id."""
        store, logged = self._store, self._store.logged()
        sweeps = [_format_1_sweep_key(command) for command in self._overview.commands]
        sweeps = [key for key in sweeps if key in logged]
        if self._key not in logged and sweeps:
            # The latest sweep's run becomes the study's, so that a user's notes on it stay in view.
            adopted = {tags.KEY: self._key, **version_tags(0, [self._study.report_path])}
            store.change_run_tags({logged[sweeps[0]].run_id: adopted})
            logged = store.logged()
        if self._key not in logged or not logged[self._key].whole:
            self.attach_files()
            logged = store.logged()
        parent = logged[self._key].run_id
        self._label(logged, parent, set(sweeps))
        views = tags.changes(store.experiment_tags(), self._overview.views, _VIEW_LEDGER)
        store.change_experiment_tags(views)
        self._log_models(parent)
        return parent

    def attach_files(self) -> None:
        """Make the study's run hold the report and the tables as they now are on disk."""
        overview, study = self._overview, self._study
        paths = (study.earlier_path, study.report_path, study.results_path)
        files = [path for path in paths if path.is_file()]
        finished = max([overview.finished, *(file.stat().st_mtime for file in files)])
        content = {
            "kind": "sweep",
            "command": shlex.join(overview.commands[0]),
            tags.DESCRIPTION: _DESCRIPTION,
        }
        run = TrackedRun(
            key=self._key,
            version=version_tags(finished, files),
            end=milliseconds(finished),
            start=milliseconds(overview.started),
            tags=SOURCE_TAGS | as_texts(content),
            labels=self._own_labels(),
            files=files,
        )
        self._store.write([run])

    def _own_labels(self) -> Tags:
        return {tags.NAME: as_text(f"Report and forecast: {self._study.name}", LONGEST_NAME)}

    def _label(self, logged: dict[str, LoggedRun], parent: str, former_sweeps: set[str]) -> None:
        changes = {}
        for key, run in logged.items():
            if not run.whole:
                continue
            if key == self._key:
                wanted = self._own_labels()
            elif key in self._overview.labels:
                wanted = self._overview.labels[key] | {
                    tags.PARENT: parent,
                    tags.ORIGIN: self._origin,
                }
            elif run.tags.get(tags.CURRENT) != "false" and (
                key in former_sweeps or self._has_lost_its_folder(key, run)
            ):
                wanted = as_earlier(self._store.run_tags(run.run_id))
            else:
                continue
            if run.tags.get(tags.LABEL_LEDGER) != tags.ledger_of(wanted):
                stored = self._store.run_tags(run.run_id)
                changes[run.run_id] = tags.changes(stored, wanted, tags.LABEL_LEDGER)
                if key.startswith("sweep-"):
                    changes[run.run_id]["kind"] = "earlier sweep"
        self._store.change_run_tags(changes)

    def _has_lost_its_folder(self, key: str, run: LoggedRun) -> bool:
        from_here = self._origin in ("here", run.tags.get(tags.ORIGIN))
        return from_here and not self._study.runs.find(key)

    def _log_models(self, parent: str) -> None:
        """A logged model never changes, as it may be registered. A new choice is a new model."""
        wanted = {model.tags[MEMBERS]: model for model in self._overview.models}
        for model_id, stored in self._store.models(parent).items():
            was_current = MEMBERS in stored and stored.get(tags.CURRENT) == "true"
            if was_current and not wanted.pop(stored[MEMBERS], None):
                self._store.set_model_tag(model_id, tags.CURRENT, "false")
        for model in wanted.values():
            self._store.add_model(model, parent, self._study.runs.folder)


def as_earlier(labels: Tags) -> Tags:
    """The labels of a run that no longer belongs to the current comparison."""
    mark = " (earlier)"
    name = as_text(labels.get(tags.NAME, ""), LONGEST_NAME - len(mark)).removesuffix(mark) + mark
    kept = {key: labels[key] for key in (tags.METHOD, tags.TASK, tags.PARENT) if key in labels}
    return kept | {tags.NAME: name, tags.COLOUR: _EARLIER_COLOUR, tags.CURRENT: "false"}


def _format_1_sweep_key(command: list[str]) -> str:
    """Format 1 had one parent run for each command."""
    return "sweep-" + digest(json.dumps(command).encode())


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
