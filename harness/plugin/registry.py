"""Find the plugins: installed packages through their entry points, then the user's files."""

import hashlib
import importlib.util
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from harness.errors import InputError, unknown
from harness.plugin import hooks
from harness.plugin.conceptual import ConceptualModel
from harness.plugin.contracts import Forecaster, Loss, Network, Optimizer
from harness.plugin.fields import fields_of, hints_of

BUNDLED = "optimizer-harness"
_CONTRACTS = {
    "optimizer": ((Optimizer,), "minimize(objective, rng)"),
    "model": (
        (Network, Forecaster, ConceptualModel),
        "module(lags, features), ranges and simulate, or else fit and predict",
    ),
    "loss": ((Loss,), "value(observed, predicted)"),
}
_HOOKS = {"optimizer": "harness_optimizers", "model": "harness_models", "loss": "harness_losses"}


@dataclass(frozen=True)
class PluginFile:
    """A plugin's source, which travels with each job so that workers need no copy of the file."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: str) -> "PluginFile":
        try:
            file = Path(path).expanduser().resolve()
            return cls(str(file), file.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read the plugin file {path}: {error.strerror}.") from error


@dataclass(frozen=True)
class Plugin:
    preset: Any
    origin: str  # a distribution's name, or a file's path
    module: ModuleType
    file: PluginFile | None = None  # unless it is installed

    @property
    def package(self) -> Path:
        """The folder of the package that holds its hooks, or else its module's file."""
        outermost = sys.modules[self.module.__name__.partition(".")[0]]
        return Path(getattr(outermost, "__path__", [outermost.__file__])[0]).resolve()


class Registry:
    def __init__(self, files: Iterable[PluginFile] = ()) -> None:
        self.plugins: dict[str, dict[str, Plugin]] = {kind: {} for kind in _CONTRACTS}
        self.problems: list[str] = []  # one line for each plugin that could not be loaded
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        for entry in entry_points(group=hooks.PROJECT):
            self._add(entry.dist.name if entry.dist else entry.name, entry.load)
        for file in dict.fromkeys(files):
            self._add(file.path, partial(_import_file, file), file)

    def get(self, kind: str, name: str) -> Plugin:
        if name not in self.plugins[kind]:
            raise unknown(kind, name, self.plugins[kind])
        return self.plugins[kind][name]

    def _add(
        self, origin: str, load: Callable[[], ModuleType], file: PluginFile | None = None
    ) -> None:
        try:
            module = load()
            offered = self._offered_by(module)
        except (Exception, SystemExit) as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            self.problems.append(f"Skipped the plugin {origin}: {reason}")
            return
        for kind, name, preset in offered:
            if name in self.plugins[kind]:
                raise InputError(
                    f"The {kind} '{name}' comes from both {self.plugins[kind][name].origin} and "
                    f"{origin}. Rename it in one of them, or remove one."
                )
            self.plugins[kind][name] = Plugin(preset, origin, module, file)

    def _offered_by(self, module: ModuleType) -> list[tuple[str, str, Any]]:
        self._manager.register(module)  # one at a time, so that a fault has one owner
        try:
            self._manager.check_pending()
            offered = [
                (kind, name, preset)
                for kind in _CONTRACTS
                for presets in getattr(self._manager.hook, _HOOKS[kind])()
                for name, preset in presets.items()
            ]
        finally:
            self._manager.unregister(module)
        if not offered:
            raise TypeError(f"it has none of {', '.join(_HOOKS.values())} under @harness.hookimpl")
        for each in offered:
            _require_contract(*each)
        return offered


def _require_contract(kind: str, name: str, preset: Any) -> None:
    protocols, methods = _CONTRACTS[kind]
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise TypeError(f"the name '{name}' may hold only letters, digits, _ and -")
    if isinstance(preset, type):
        raise TypeError(f"'{name}' is a class: register an instance, {preset.__name__}()")
    if not isinstance(preset, protocols):
        raise TypeError(f"the {kind} '{name}' needs the method {methods}")
    if fields_of(preset):
        hints_of(preset)  # an annotation that cannot be resolved fails here, not in a sweep


@cache
def _import_file(file: PluginFile) -> ModuleType:
    digest = hashlib.sha256(file.source).hexdigest()[:16]
    name = f"harness_plugin_{digest}"
    path = Path(file.path)
    if not (path.is_file() and path.read_bytes() == file.source):
        path = Path(_scratch().name, f"{name}.py")  # numba and tracebacks need a file
        path.write_bytes(file.source)
    module = ModuleType(name)
    module.__file__, module.__spec__ = str(path), importlib.util.spec_from_file_location(name, path)
    if str(path.parent) not in sys.path:  # last, so that its neighbours shadow no library
        sys.path.append(str(path.parent))
    sys.modules[name] = module  # dataclasses look their module up
    exec(compile(file.source, path, "exec"), vars(module))
    return module


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="harness-plugins-")
