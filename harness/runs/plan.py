"""What a command asks for, as plain frozen objects."""

from dataclasses import dataclass
from typing import Any

from harness.data.settings import DataSettings, SplitSettings
from harness.plugin.choice import Choice
from harness.plugin.fields import values_of
from harness.plugin.registry import PluginFile, Registry
from harness.settings import Budget, SweepSettings

Seeds = list[int | None]  # None for a model that draws no random numbers


@dataclass(frozen=True)
class Listing:
    """Where a method's problem stands in an experiment's list of problems, if it has one."""

    suite: str = ""
    problem: str = ""
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    """All that defines a run but its seed."""

    data: DataSettings
    split: SplitSettings
    model: Choice
    optimizer: Choice | None = None
    budget: Budget | None = None  # only with an optimizer
    device: str = "cpu"
    data_label: str = ""  # the name of the user's YAML, if one describes the data
    experiment: str = ""
    loss: Choice | None = None  # only with an optimizer
    listing: Listing = Listing()
    task_model: Choice | None = None  # for a baseline: the model whose samples it gets

    @property
    def choices(self) -> list[Choice]:
        return [choice for choice in (self.model, self.optimizer, self.loss) if choice]

    def as_baseline(self, model: Choice) -> "Method":
        """A model that fits itself, on this method's task."""
        return Method(
            self.data,
            self.split,
            model,
            data_label=self.data_label,
            experiment=self.experiment,
            listing=Listing(self.listing.suite),
            task_model=self.model,
        )

    def task_settings(self) -> dict[str, Any]:
        return _dotted("data", self.data) | _dotted("split", self.split)

    def method_settings(self, registry: Registry) -> dict[str, Any]:
        settings = self.model.settings(registry)
        if self.optimizer:
            settings |= self.optimizer.settings(registry) | _dotted("budget", self.budget)
            settings["device"] = self.device
        if self.loss:
            settings |= self.loss.settings(registry)
        return settings


@dataclass(frozen=True)
class Plan:
    methods: list[tuple[Method, Seeds]]
    sweep: SweepSettings
    registry: Registry
    files: tuple[PluginFile, ...]
    command: list[str]
    notes: tuple[str, ...] = ()  # on what was skipped, or implied
    any_model: bool = False  # the models came from a glob, so those that the series rules out go

    @property
    def is_sweep(self) -> bool:
        return self.sweep.tune > 0 or sum(len(seeds) for _, seeds in self.methods) > 1


def _dotted(section: str, settings: Any) -> dict[str, Any]:
    return {f"{section}.{key}": value for key, value in values_of(settings).items()}
