"""The numba decorators that every kernel uses, so that options and caching are set once."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba.core.ccallback import CFunc

from harness.compiled.cache import DiskCache

# Division by zero gives infinity. Multiply-adds may fuse, but nothing is reordered.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = DiskCache(function)
    return dispatcher


def routine(function: Callable[..., Any], parallel: bool = False) -> Any:
    """Compile a function that only other compiled code calls. `parallel` enables `prange`."""
    return numba.njit(parallel=parallel, **_INNER)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A routine that is merged into its caller, which keeps tiles in registers."""
    return numba.njit(forceinline=True, **_INNER)(function)


def spliced(function: Callable[..., Any]) -> Any:
    """A function whose text is put in its caller's, and that is never compiled on its own.

    numba optimizes a routine again in every function that leads to it. So this saves seconds for
    a function on the way to a large routine.
    """
    return numba.njit(inline="always", **_INNER)(function)


def address_of(function: Callable[..., Any], signature: Any, **names: Any) -> int:
    """Compile a plain function as a C function, or load it from disk.

    Args:
        function: The function.
        signature: Its numba signature, such as `types.int64(FLOATS, types.int64)`.
        **names: Globals of the function to replace, which specialises one driver for many uses.
            A plain function among them is inlined.

    Returns:
        The address at which `caller(signature)` calls it.
    """
    return _compile(function, signature, **names).address


@cache  # an address is good only while its function lives
def _compile(function: Any, signature: Any, **names: Any) -> Any:
    replaced = {
        name: inline(value) if isinstance(value, FunctionType) else value
        for name, value in names.items()
    }
    copy = FunctionType(
        function.__code__,
        function.__globals__ | replaced,
        argdefs=function.__defaults__,
        closure=function.__closure__,
    )
    copy.__doc__ = function.__doc__
    compiled: Any = CFunc(
        copy, (signature.args, signature.return_type), {}, {"forceinline": True, **_OPTIONS}
    )
    compiled._cache = DiskCache(copy)
    compiled.compile()
    return compiled
