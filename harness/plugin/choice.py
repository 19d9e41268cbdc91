"""A plugin as a run uses it: its name, and what was changed from its preset."""

import copy
import dataclasses
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.plugin.contracts import Optimizer
from harness.plugin.fields import Range, fields_of, hints_of, updated, values_of
from harness.plugin.registry import Plugin, Registry


@dataclass(frozen=True)
class Choice:
    """A field typed `Optimizer | str` names a stage, whose settings are `field.setting`."""

    kind: str  # "model", "optimizer" or "loss"
    name: str  # the plugin's
    label: str  # the same, a YAML file's that builds on it, or the class's behind a class_path
    changes: Mapping[str, Any] = field(default_factory=dict)
    spaces: Mapping[str, Range] = field(default_factory=dict)  # the user's own, for tuning

    def build(self, registry: Registry) -> Any:
        """A fresh copy each time, so that no state carries over from one run to the next."""
        own, stages = copy.deepcopy(self._own(registry)), self.stages(registry)
        built = {name: stage.build(registry) for name, stage in stages.items()}
        return dataclasses.replace(own, **built) if built else own

    def settings(self, registry: Registry, prefix: str = "") -> dict[str, Any]:
        """Every setting's value, stages included, by dotted key."""
        prefix = prefix or f"{self.kind}."
        values = {
            prefix + key: value for key, value in values_of(self._own(registry, prefix)).items()
        }
        for name, stage in self.stages(registry).items():
            values |= stage.settings(registry, f"{prefix}{name}.")
        return values

    def changed(self, changes: Mapping[str, Any]) -> "Choice":
        return dataclasses.replace(self, changes={**self.changes, **changes})

    def narrowed(self, registry: Registry) -> "Choice":
        """Without the changes to settings that this plugin does not have."""
        fields, stages = fields_of(self._preset(registry)), self.stages(registry)
        kept = {
            key: value
            for key, value in self.changes.items()
            if key in fields or self._is_entry(registry, key)
        }
        for name, stage in stages.items():
            kept |= {f"{name}.{key}": v for key, v in stage.narrowed(registry).changes.items()}
        return dataclasses.replace(self, changes=kept)

    def stages(self, registry: Registry) -> dict[str, "Choice"]:
        preset, stages = self._preset(registry), {}
        for name in fields_of(preset):
            if Optimizer in typing.get_args(hints_of(preset).get(name)):
                chosen, start = str(self.changes.get(name, getattr(preset, name))), f"{name}."
                inner = {
                    k.removeprefix(start): v for k, v in self.changes.items() if k.startswith(start)
                }
                stages[name] = Choice("optimizer", chosen, chosen, inner)
        return stages

    def parts(self, registry: Registry) -> list["Choice"]:
        """This choice, then its stages."""
        return [
            self,
            *(p for stage in self.stages(registry).values() for p in stage.parts(registry)),
        ]

    def plugin(self, registry: Registry) -> Plugin:
        return registry.get(self.kind, self.name)

    def hint(self, key: str, registry: Registry) -> Any:
        """The type of a setting, which may be a stage's; None for an entry of a mapping."""
        name, _, rest = key.partition(".")
        if stage := rest and self.stages(registry).get(name):
            return stage.hint(rest, registry)
        return None if rest else hints_of(self._preset(registry)).get(name)

    def class_path(self, registry: Registry) -> str | None:
        """The library class that an adapter stands for, if this plugin is one."""
        preset = self._preset(registry)
        if "class_path" not in fields_of(preset):
            return None
        return self.changes.get("class_path", preset.class_path)

    def _preset(self, registry: Registry) -> Any:
        return self.plugin(registry).preset

    def _is_entry(self, registry: Registry, key: str) -> bool:
        """Whether a key such as options.x sets one entry of a mapping."""
        return isinstance(getattr(self._preset(registry), key.partition(".")[0], None), dict)

    def _own(self, registry: Registry, prefix: str = "") -> Any:
        stages = tuple(f"{name}." for name in self.stages(registry))
        own = {key: value for key, value in self.changes.items() if not key.startswith(stages)}
        return updated(self._preset(registry), own, prefix or f"{self.kind}.")
