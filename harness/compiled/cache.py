"""The disk cache of compiled functions.

numba watches only a function's own file, although the constants and routines that it takes from
other files are compiled into it. So each entry is named after everything that the function reads.
"""

import enum
import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

# These teach numba new types and operators, which no function reads by name.
_EXTENSIONS = ("tiles.py", "memory.py", "elementary.py")
_CONSTANTS = (int, float, complex, str, bytes, enum.Enum, np.generic, np.dtype, types.Type)


class DiskCache(NullCache):
    """Opens on first use, when the function's module is complete. With no folder that it can
    write to, it stores nothing, and the function is compiled in every process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @property
    def cache_path(self) -> str | None:
        return self._files.cache_path

    @cached_property
    def _files(self) -> Any:
        self._function.__qualname__ += f"_{fingerprint(self._function)}"
        try:
            return FunctionCache(self._function)
        except RuntimeError:  # numba found no folder
            return NullCache()

    def load_overload(self, signature: Any, context: Any) -> Any:
        is_bundled = self._function.__module__.startswith(("harness.", "harness_plugins."))
        if not is_bundled or isinstance(self._files, NullCache):
            return self._files.load_overload(signature, context)
        # numba would first import all that it can compile, SciPy included. The bundled kernels
        # need only its memory manager.
        rtsys.initialize(context)
        return self._files._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # such as a full disk
            self._files.save_overload(signature, compiled)


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest of a function's code, and of the functions and constants that it reads."""
    parts = [_file_digest(Path(__file__).with_name(name)) for name in _EXTENSIONS]
    parts += _describe_function(function, set())
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _describe_function(function: Any, seen: set[Any]) -> Iterator[str]:
    yield function.__name__
    if function in seen:
        return
    seen.add(function)
    names: list[str] = []
    yield from _describe_code(function.__code__, function.__doc__, names)
    read = [function.__globals__[name] for name in names if name in function.__globals__]
    read += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (*read, function.__defaults__):
        yield from _describe(value, names, seen)


def _describe_code(code: CodeType, docstring: str | None, names: list[str]) -> Iterator[str]:
    """It adds to `names` the globals and attributes that the code mentions."""
    names += code.co_names
    yield f"{code.co_code.hex()} {code.co_names}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _describe_code(constant, docstring, names)
        elif isinstance(constant, frozenset):
            yield repr(sorted(map(repr, constant)))
        elif constant is not docstring:
            yield repr(constant)


def _describe(value: Any, names: list[str], seen: set[Any]) -> Iterator[str]:
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield repr(getattr(value, "_fields", len(value)))
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, ModuleType | type):
        yield value.__name__
        if (value, *names) not in seen:
            seen.add((value, *names))
            for name in names:
                if name in vars(value):
                    yield from _describe(vars(value)[name], names, seen)
    elif hasattr(value, "py_func"):  # a compiled function
        yield from _describe_function(value.py_func, seen)
    elif isinstance(inner := inspect.unwrap(value), FunctionType):  # an intrinsic or an overload
        yield f"{inner.__name__} {_file_digest(Path(inner.__code__.co_filename))}"
        if not inner.__module__.startswith(("harness.", "numba", "numpy")):
            yield from _describe_function(inner, seen)
    else:
        yield getattr(value, "__name__", type(value).__name__)


@cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
