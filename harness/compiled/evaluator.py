"""Evaluate a model on its compiled kernels, on one thread or several, with the same result.

Rows are cut into segments that depend on their number alone, and the segments' sums are added in
a fixed order.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numba import get_num_threads, prange, types
from numpy.typing import NDArray

from harness.compiled.jit import address_of, inline, kernel, routine
from harness.compiled.linear import padded, read, read_first, write_first
from harness.compiled.memory import (
    FLOATS,
    INTEGERS,
    Struct,
    address,
    aligned,
    caller,
    doubles,
    floats,
    integers,
    record,
    start_of,
    structure,
)
from harness.compiled.meter import GRADIENT, LOSSES
from harness.compiled.tiles import LANES

_INT, _REAL, _SINGLE = types.int64, types.float64, types.float32
_SQUARED_ERROR = _REAL(_INT, FLOATS, FLOATS, _INT, _INT, _REAL, FLOATS)
_ROW_GRADIENT = _REAL(_INT, FLOATS, FLOATS, INTEGERS, _INT, _SINGLE, _SINGLE, FLOATS)
_call_squared_error, _call_row_gradient = caller(_SQUARED_ERROR), caller(_ROW_GRADIENT)


@dataclass(frozen=True)
class Kernels:
    """A model bound to its rows: two plain functions, which the evaluator compiles.

    squared_error(context, scratch, w, first, last, limit, forecasts) sums over rows first..last,
    where `first` is a multiple of 64. It may return infinity once past `limit`, and it writes each
    row's forecast unless that pointer is null.

    gradient(context, scratch, w, rows, count, scale, offset, out) is the meter's GRADIENT.
    """

    context: Struct
    scratch: int  # floats that one thread needs
    squared_error: Callable[..., float]
    gradient: Callable[..., float]


_SEGMENTS, _SEGMENT_ROWS, _PARTS, _PART_ROWS = 32, 4096, 8, 1024
_PLAN = structure(
    "context squared_error gradient scratch scratch_size dim n_rows segment_rows segments threads "
    "sums gradients"
)


class KernelEvaluator:
    compiled = True
    batch = 1

    def __init__(self, kernels: Kernels, n_rows: int, dim: int, threads: int = 1) -> None:
        segment_rows = max(_SEGMENT_ROWS, 64 * math.ceil(n_rows / _SEGMENTS / 64))
        segments = math.ceil(n_rows / segment_rows)
        if threads > 1:
            threads = min(threads, segments, get_num_threads())
        scratch_size = padded.py_func(kernels.scratch) + 64  # threads share no cache line
        self._kernels, self._n_rows, self._threaded = kernels, n_rows, threads > 1
        self._plan = Struct(
            _PLAN,
            context=kernels.context.address,
            squared_error=address_of(kernels.squared_error, _SQUARED_ERROR),
            scratch=aligned(threads * scratch_size),
            scratch_size=scratch_size,
            dim=dim,
            n_rows=n_rows,
            segment_rows=segment_rows,
            segments=segments,
            threads=threads,
            sums=np.zeros(_SEGMENTS),
            gradients=aligned(_PARTS * padded.py_func(dim)),
        )
        self.context = self._plan.address

    def losses_address(self) -> int:
        return address_of(_threaded_losses if self._threaded else _losses, LOSSES)

    def gradient_address(self) -> int:
        self._plan.fields["gradient"] = address_of(self._kernels.gradient, _ROW_GRADIENT)
        return address_of(_threaded_gradient if self._threaded else _gradient, GRADIENT)

    def predict(self, w: NDArray[np.float32], first: int = 0, last: int | None = None) -> Any:
        out = np.empty(self._n_rows, np.float32)
        last = self._n_rows if last is None else last
        _predict(self.context, w, first - first % 64, last, out)
        return out[first:last]


@kernel
def _predict(plan: int, w: Any, first: int, last: int, out: Any) -> None:
    p = record(plan, _PLAN)
    arguments = (p.context, floats(p.scratch), start_of(w), first, last, math.inf, start_of(out))
    _call_squared_error(p.squared_error, arguments)


@inline
def _total(p: Any, count: int) -> float:
    total = 0.0
    for at in range(count):
        total += doubles(p.sums)[at]
    return total


@inline
def _start_sum(p: Any, cutoff: float) -> float:
    """Returns the limit on the squared error, with a margin so that rounding never decides."""
    for segment in range(p.segments):
        doubles(p.sums)[segment] = 0.0
    return cutoff * p.n_rows * (1 + 1e-9)


@routine
def _sum_segments(plan: int, thread: int, w: int, limit: float) -> None:
    p = record(plan, _PLAN)
    scratch = floats(p.scratch) + thread * p.scratch_size
    for segment in range(thread, p.segments, p.threads):
        first = segment * p.segment_rows
        last = min(first + p.segment_rows, p.n_rows)
        left = limit - _total(p, p.segments)
        if not left >= 0:
            return
        arguments = (p.context, scratch, floats(w), first, last, left, floats(0))
        doubles(p.sums)[segment] = _call_squared_error(p.squared_error, arguments)


@inline
def _parts(count: int) -> int:
    return max(1, min(_PARTS, count // _PART_ROWS))


@routine
def _sum_parts(plan: int, thread: int, threads: int, job: Any) -> None:
    """The first part's gradient goes to `out`, and the others' beside it."""
    w, rows, count, scale, offset, out = job
    p, parts = record(plan, _PLAN), _parts(count)
    scratch = floats(p.scratch) + thread * p.scratch_size
    for part in range(thread, parts, threads):
        first, last = count * part // parts, count * (part + 1) // parts
        target = floats(p.gradients) + part * padded(p.dim) if part else floats(out)
        chosen = integers(rows) + first
        arguments = (p.context, scratch, floats(w), chosen, last - first, scale, offset, target)
        doubles(p.sums)[part] = _call_row_gradient(p.gradient, arguments)


@inline
def _join_parts(p: Any, count: int, out: Any) -> float:
    for part in range(1, _parts(count)):
        addend = floats(p.gradients) + part * padded(p.dim)
        for at in range(0, p.dim, LANES):
            write_first(read_first(out + at, p.dim - at) + read(addend + at), out + at, p.dim - at)
    return _total(p, _parts(count))


def _losses(plan: int, points: Any, count: int, cutoff: float, out: Any) -> int:
    p = record(plan, _PLAN)
    _sum_segments(plan, 0, address(points), _start_sum(p, cutoff))
    out[0] = _total(p, p.segments) / p.n_rows
    return 0


def _gradient(
    plan: int, w: Any, rows: Any, count: int, scale: float, offset: float, out: Any
) -> float:
    _sum_parts(plan, 0, 1, (address(w), address(rows), count, scale, offset, address(out)))
    return _join_parts(record(plan, _PLAN), count, out)


# The threaded twins are separate, because numba takes seconds to compile a parallel loop.


@partial(routine, parallel=True)
def _sum_segments_on_threads(plan: int, threads: int, w: int, limit: float) -> None:
    for thread in prange(threads):
        _sum_segments(plan, np.int64(thread), w, limit)


@partial(routine, parallel=True)
def _sum_parts_on_threads(plan: int, threads: int, job: Any) -> None:
    for thread in prange(threads):
        _sum_parts(plan, np.int64(thread), threads, job)


def _threaded_losses(plan: int, points: Any, count: int, cutoff: float, out: Any) -> int:
    p = record(plan, _PLAN)
    _sum_segments_on_threads(plan, p.threads, address(points), _start_sum(p, cutoff))
    out[0] = _total(p, p.segments) / p.n_rows
    return 0


def _threaded_gradient(
    plan: int, w: Any, rows: Any, count: int, scale: float, offset: float, out: Any
) -> float:
    p = record(plan, _PLAN)
    job = (address(w), address(rows), count, scale, offset, address(out))
    if _parts(count) > 1:
        _sum_parts_on_threads(plan, p.threads, job)
    else:
        _sum_parts(plan, 0, 1, job)
    return _join_parts(p, count, out)
