"""What the writer asks of an MLflow store, and the things that it hands over."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from harness.tracking import tags
from harness.tracking.tags import TagChanges, Tags

DATASET_CONTEXT = ("mlflow.data.context", "training")
# Tells MLflow that the experiment trains models, and is not about language models.
EXPERIMENT_KIND = ("mlflow.experimentKind", "custom_model_development")


@dataclass(frozen=True)
class TrackedRun:
    """One MLflow run: a run folder's mirror, or the study's own run."""

    key: str  # says which run it is
    version: Tags  # says which repetition of it, and with which files
    start: int  # milliseconds since 1970
    end: int
    tags: Tags
    labels: Tags  # a new run's name and the like, until the whole study is known
    status: str = "FINISHED"
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)  # values by step, in order
    dataset: tuple[str, str, str, str] | None = None  # name, digest, source type, source
    files: list[Path] = field(default_factory=list)

    def tag_changes(self, stored: Tags) -> TagChanges:
        """What brings the stored tags up to date. A run that is not stored yet has none."""
        changes = tags.changes(stored, self.tags, tags.CONTENT_LEDGER)
        if not stored:
            changes |= tags.changes(stored, self.labels, tags.LABEL_LEDGER)
        return {**changes, tags.KEY: self.key, **self.version}

    def dropped_files(self, stored: Tags) -> set[str]:
        """The files that an earlier repetition had, and this one has not."""
        attached = json.loads(stored.get(tags.FILES, "[]"))
        return {Path(name).name for name in attached} - {file.name for file in self.files}


@dataclass(frozen=True)
class LoggedRun:
    """A run that the harness made, as a store has it."""

    run_id: str
    tags: Tags  # at least those in `tags.INDEXED`
    whole: bool  # False if it was deleted, left half logged, or has lost its files

    def mirrors(self, version: Tags) -> bool:
        return self.whole and version.items() <= self.tags.items()


@dataclass(frozen=True)
class TrackedModel:
    """The forecast that a study recommends for one series."""

    name: str
    runs: list[str]  # whose forecasts it averages, lead by lead
    params: dict[str, str]
    tags: Tags


class Store(Protocol):
    """One MLflow experiment."""

    experiment_id: str

    def logged(self) -> dict[str, LoggedRun]:
        """The runs that the harness made, by their keys."""

    def write(self, runs: list[TrackedRun]) -> None:
        """Create each run, or bring it up to date in place and keep what a user added."""

    def run_tags(self, run_id: str) -> Tags:
        """All tags of a run that `logged` has listed."""

    def change_run_tags(self, changes: Mapping[str, TagChanges]) -> None:
        """Apply the changes of each run id."""

    def experiment_tags(self) -> Tags: ...

    def change_experiment_tags(self, changes: TagChanges) -> None: ...

    def models(self, run_id: str) -> dict[str, Tags]:
        """The tags of each whole model that the run has logged, by model id."""

    def add_model(self, model: TrackedModel, run_id: str, runs_folder: Path) -> str:
        """Log a model as an output of the run, with copies from `runs_folder`. Returns its id."""

    def set_model_tag(self, model_id: str, key: str, value: str) -> None: ...

    def close(self) -> None: ...


def version_tags(finished: float, files: list[Path], settings: object = None) -> Tags:
    """A reused run keeps its time, but may be given new settings for reading its series."""
    return {
        tags.FINISHED: repr(finished),
        tags.FILES: json.dumps([file.name for file in files]),
        tags.SETTINGS: tags.checksum(ascii(settings)),
    }


def logged_at(stored: Tags) -> int:
    """The time that a stored run's own metrics bear, which is when its repetition ended."""
    return milliseconds(float(stored.get(tags.FINISHED, 0)))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def now() -> int:
    return milliseconds(time.time())
