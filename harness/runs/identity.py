"""Digests of the code that computes a run, so that changed code is never served an old result."""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from harness.plugin.choice import Choice
from harness.plugin.registry import BUNDLED, Plugin, Registry
from harness.plugin.source import is_installed, neighbours, source_digest, summarize

CORE = "core"  # the key of the harness's own code, its bundled plugins included

_PACKAGE = Path(__file__).parents[1]
# The reader is left out because the samples that it gives are hashed themselves.
_COMPUTING = (
    "compiled/*.py",
    "data/*.py",
    "data/forcing/*.py",
    "metrics/formulas.py",
    "plugin/conceptual.py",
    "plugin/losses.py",
    "runs/runner.py",
    "training/*.py",
)
_ONLY_TELLING = ("data/blame.py", "data/new_data.py", "training/pairing.py")  # no stored figure
_LIBRARIES = (BUNDLED, "numpy", "numba", "pandas", "scipy", "torch", "pymoo", "scikit-learn")


def digest(value: Any) -> str:
    """Sixteen hexadecimal digits that stand for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(code: dict[str, str]) -> str:
    """One digest for all of `Code.of`. It holds no path, so a file may move."""
    return digest(sorted(set(code.values())))


class Code:
    """The code behind a registry's plugins. A user's files are read once for each instance."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._digests: dict[str, str] = {}
        self._libraries: dict[str, set[str]] = {}

    def of(self, choices: Iterable[Choice]) -> dict[str, str]:
        """A digest for each thing that may change on its own: the core, a plugin, a class."""
        code = {CORE: _core_digest(self._registry.get("model", "persistence").package)}
        for part in self._parts(choices):
            plugin = part.plugin(self._registry)
            if plugin.origin != BUNDLED:
                own = self._plugin_digest(plugin)
                code |= {f"the {part.kind} {part.name}": own, plugin.origin: own}
            if path := part.class_path(self._registry):
                code[path] = self._class_digest(path)
        return code

    def versions(self, choices: Iterable[Choice]) -> dict[str, str]:
        """Of Python, of the harness's libraries, and of those that these plugins import."""
        imported: set[str] = set()
        for owner in self.of(choices):
            imported |= self._libraries.get(owner, set())
        names = [*_LIBRARIES]
        for module in sorted(imported - sys.stdlib_module_names - {"harness"}):
            names += _distributions().get(module, ())
        python = ".".join(map(str, sys.version_info[:3]))
        return {"python": python} | {name: v for name in names if (v := _version(name))}

    def _parts(self, choices: Iterable[Choice]) -> list[Choice]:
        return [part for choice in choices for part in choice.parts(self._registry)]

    def _plugin_digest(self, plugin: Plugin) -> str:
        if plugin.origin not in self._digests:
            if plugin.file:  # as it was read, which is what runs
                path = Path(inspect.getfile(plugin.module))
                sources = [plugin.file.source]
                files = neighbours(path, plugin.file.source)
            else:
                sources, files = [], _with_neighbours(_files_in(plugin.package))
            self._note(plugin.origin, sources + [file.read_bytes() for file in files])
        return self._digests[plugin.origin]

    def _class_digest(self, path: str) -> str:
        """Of the files that define the class and its ancestors."""
        if path not in self._digests:
            files = set()
            with suppress(Exception):  # the plugin itself says what is wrong with the path
                for ancestor in resolve_name(path).__mro__:
                    with suppress(TypeError):  # built in
                        files.add(Path(inspect.getfile(ancestor)).resolve())
            self._note(path, [file.read_bytes() for file in _with_neighbours(files)])
            self._libraries[path].add(path.replace(":", ".").partition(".")[0])
        return self._digests[path]

    def _note(self, owner: str, sources: list[bytes]) -> None:
        summaries = [summarize(source) for source in sources]
        self._digests[owner] = digest(sorted(summary.digest for summary in summaries))
        self._libraries[owner] = {name for summary in summaries for name in summary.imports}


@cache
def _core_digest(bundled: Path) -> str:
    files = {file for pattern in _COMPUTING for file in _PACKAGE.glob(pattern)}
    files -= {_PACKAGE / name for name in _ONLY_TELLING}
    return digest(sorted(map(source_digest, files | _files_in(bundled))))


def _files_in(package: Path) -> set[Path]:
    return set(package.rglob("*.py")) if package.is_dir() else {package}


def _with_neighbours(files: set[Path]) -> set[Path]:
    """A library's own imports are covered by its version, which is recorded."""
    own = [file for file in files if not is_installed(file) and file.suffix == ".py"]
    return files.union(*map(neighbours, own))


_distributions = cache(metadata.packages_distributions)


@cache
def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
