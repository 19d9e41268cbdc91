"""Digests of the code that computes a run, so that changed code is never served an old result."""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.plugin.registry import Plugin

_CORE = Path(__file__).parents[1]
_NOT_COMPUTING = {"cli", "config", "execution", "report", "testing", "tracking"}
_LIBRARIES = (
    "optimizer-harness",
    "numpy",
    "numba",
    "pandas",
    "scipy",
    "torch",
    "pymoo",
    "scikit-learn",
)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(plugins: Iterable[Plugin]) -> str:
    modules = {m for p in plugins for m in (p.module, inspect.getmodule(type(p.preset))) if m}
    return digest([_core_digest(), sorted({_module_digest(module) for module in modules})])


@cache
def versions() -> dict[str, str]:
    found = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name in _LIBRARIES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found


@cache
def _core_digest() -> str:
    files = _CORE.rglob("*.py")
    return _files_digest(f for f in files if f.relative_to(_CORE).parts[0] not in _NOT_COMPUTING)


@cache
def _module_digest(module: ModuleType) -> str:
    """Of a plugin's whole package; or of its file as it was read, and of the modules beside it."""
    if own := getattr(module, "__source_digest__", None):
        return digest([own, _files_digest(_imported_neighbours(module, set()))])
    return _files_digest(_files_of(_outermost(module.__name__)))


def _outermost(name: str) -> Any:
    return sys.modules.get(name.partition(".")[0])


def _files_of(module: ModuleType) -> set[Path]:
    in_package = {
        f for folder in getattr(module, "__path__", ()) for f in Path(folder).rglob("*.py")
    }
    return in_package or {Path(inspect.getfile(module))}


def _imported_neighbours(module: ModuleType, found: set[Path]) -> set[Path]:
    folder = Path(inspect.getfile(module)).parent
    for value in list(vars(module).values()):
        name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        owner = _outermost(str(name))
        if owner in (None, module) or not getattr(owner, "__file__", None):
            continue
        file = Path(owner.__file__).resolve()
        if file.parent == folder and file not in found:
            found.add(file)
            _imported_neighbours(owner, found)
        elif file.name == "__init__.py" and file.parent.parent == folder and file.parent != _CORE:
            found |= _files_of(owner)
    return found


def _files_digest(files: Iterable[Path]) -> str:
    sources = (file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return digest(sorted(hashlib.sha256(source).hexdigest() for source in sources))
