"""Evaluate a network on its compiled kernels, on one thread or several, with the same result.

Rows are cut into segments that depend on their number alone, and the segments' sums are added in
a fixed order.
"""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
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
from harness.compiled.scorer import BLOCK, COTANGENT, JOB, SCORER, add_rows, loss_from
from harness.compiled.tiles import LANES
from harness.plugin.losses import MOST_TERMS

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]

_INT = types.int64
_FORWARD = _INT(_INT, FLOATS, FLOATS, _INT, _INT, FLOATS)
_BACKWARD = _INT(_INT, FLOATS, FLOATS, INTEGERS, _INT, _INT, FLOATS)
_call_forward, _call_backward, _call_losses = caller(_FORWARD), caller(_BACKWARD), caller(LOSSES)


@dataclass(frozen=True)
class Kernels:
    """A network bound to its rows: two plain functions, which the evaluator compiles.

    Attributes:
        context: What the functions need, such as the rows. They get its address.
        scratch: How many floats of working memory one thread needs.
        forward: `forward(context, scratch, w, first, last, out)` writes the outputs of the rows
            from `first`, a multiple of 64, up to `last`. It may fill `out` to a multiple of 64.
        gradient: `gradient(context, scratch, w, rows, count, job, out)` computes the outputs of the
            given rows, in as many pieces as it likes, and passes each piece to `to_cotangents` with
            `job`. It then writes to `out` the sum of cotangent * d output / d w, unless `out` is
            null. Both functions return 0.
    """

    context: Struct
    scratch: int
    forward: Callable[..., int]
    gradient: Callable[..., int]


CUTOFF_MARGIN = 1e-9  # so that rounding never decides whether a sum stops early
_SEGMENTS, _SEGMENT_ROWS = 32, 4096  # a loss has at most that many, of at least that many rows
_PARTS, _PART_ROWS = 8, 1024  # likewise for a gradient
_PIECE = 8 * BLOCK  # rows whose outputs are held at once
_SUMS = 8  # doubles for each segment's sums: a cache line
_JOB_BYTES = JOB.itemsize
_PLAN = structure(
    "context forward backward losses exchange scratch scratch_size dim n_rows segment_rows "
    "segments threads sums jobs gradients"
)

# Each driver is compiled for one thread or for several, since parallel loops take seconds.
_sum_all_segments = _sum_all_parts = None


class KernelEvaluator:
    """An evaluator of `n_rows` rows and `dim` weights on a network's kernels."""

    compiled = True
    batch = 1

    def __init__(self, kernels: Kernels, n_rows: int, dim: int, threads: int = 1) -> None:
        segment_rows = max(_SEGMENT_ROWS, BLOCK * math.ceil(n_rows / _SEGMENTS / BLOCK))
        segments = math.ceil(n_rows / segment_rows)
        if threads > 1:
            threads = min(threads, segments, get_num_threads())
        # Each thread has its outputs, then the kernels' memory, then a gap to the next thread's.
        scratch_size = _PIECE + padded.py_func(kernels.scratch) + BLOCK
        self._kernels = kernels
        self._n_rows, self._dim, self._threaded = n_rows, dim, threads > 1
        forward = address_of(kernels.forward, _FORWARD)
        self._plan = Struct(
            _PLAN,
            context=kernels.context.address,
            forward=forward,
            scratch=aligned(threads * scratch_size),
            scratch_size=scratch_size,
            dim=dim,
            n_rows=n_rows,
            segment_rows=segment_rows,
            segments=segments,
            threads=threads,
            sums=aligned(2 * _SUMS * (_SEGMENTS + 1)).view(np.float64),
            jobs=aligned(_PARTS * _JOB_BYTES // 4),
            gradients=aligned(_PARTS * padded.py_func(dim)),
        )
        self.context = self._plan.address
        call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 7)(forward)
        self._forward = partial(call, kernels.context.address, int(self._plan.fields["scratch"]))

    def outputs(self, points: Floats) -> Floats:
        return np.array([self.outputs_between(w, 0, self._n_rows) for w in points])

    def outputs_between(self, w: Floats, first: int, last: int) -> Floats:
        """The outputs of a range of rows, of which the first is a multiple of BLOCK."""
        w, out = np.ascontiguousarray(w, np.float32), np.empty(last - first + BLOCK, np.float32)
        self._forward(w.ctypes.data, first, last, out.ctypes.data)
        return out[: last - first]

    def outputs_at(self, w: Floats, rows: Rows) -> Floats:
        values = np.zeros(len(rows), np.float32)
        _pull_back(self._exchanging, w, rows, values, values[:0])
        return values

    def pull_back(self, w: Floats, rows: Rows, cotangent: Callable[[Floats], Any]) -> Floats:
        is_most = 2 * len(rows) > self._n_rows  # the forward kernel is then the faster
        outputs = self.outputs(w[None])[0][rows] if is_most else self.outputs_at(w, rows)
        out = np.empty(self._dim, np.float32)
        _pull_back(self._exchanging, w, rows, np.array(cotangent(outputs), np.float32), out)
        return out

    def jacobian(self, w: Floats, rows: Rows) -> tuple[Floats, Floats]:
        values, out = np.ones(len(rows), np.float32), np.empty((len(rows), self._dim), np.float32)
        _jacobian(self._exchanging, w, rows, values, out)
        return values, out

    def losses_address(self) -> int:
        summing = _sum_segments_on_threads if self._threaded else _sum_segments_alone
        return address_of(_losses, LOSSES, _sum_all_segments=summing)

    def gradient_address(self) -> int:
        self._link_backward()
        self._plan.fields["losses"] = self.losses_address()
        summing = _sum_parts_on_threads if self._threaded else _sum_parts_alone
        return address_of(_gradient, GRADIENT, _sum_all_parts=summing)

    def _link_backward(self) -> None:
        self._plan.fields["backward"] = address_of(self._kernels.gradient, _BACKWARD)

    @cached_property
    def _exchanging(self) -> int:
        """The plan's address, once it is ready for cotangents that come from Python."""
        self._link_backward()
        self._plan.fields["exchange"] = address_of(_exchange, COTANGENT)
        return self.context


@routine
def _sum_segments(context: int, scorer: int, thread: int, w: int, limit: float) -> None:
    """Sum the terms of one thread's segments, for as long as the first stays within `limit`."""
    plan = record(context, _PLAN)
    outputs = floats(plan.scratch) + thread * plan.scratch_size
    piece = BLOCK if limit < math.inf else _PIECE
    for segment in range(thread, plan.segments, plan.threads):
        sums, left = doubles(plan.sums) + segment * _SUMS, limit
        for other in range(plan.segments if limit < math.inf else 0):
            left -= doubles(plan.sums)[other * _SUMS]
        row = segment * plan.segment_rows
        last = min(row + plan.segment_rows, plan.n_rows)
        while row < last:
            if not sums[0] <= left:
                sums[0] = math.inf
                return
            end = min(row + piece, last)
            arguments = (plan.context, outputs + _PIECE, floats(w), row, end, outputs)
            _call_forward(plan.forward, arguments)
            add_rows(scorer, outputs, row, end - row, sums)
            row = end


@inline
def _sum_segments_alone(context: int, scorer: int, threads: int, w: int, limit: float) -> None:
    _sum_segments(context, scorer, np.int64(0), w, limit)


@partial(routine, parallel=True)
def _sum_segments_on_threads(context: int, scorer: int, threads: int, w: int, limit: float) -> None:
    for thread in prange(threads):
        _sum_segments(context, scorer, np.int64(thread), w, limit)


def _losses(context: int, scorer: int, points: Any, count: int, cutoff: float, out: Any) -> int:
    plan, limit = record(context, _PLAN), math.inf
    if record(scorer, SCORER).rowwise:
        limit = cutoff * plan.n_rows * (1 + CUTOFF_MARGIN)
    sums = doubles(plan.sums)
    for segment in range(plan.segments):
        for term in range(MOST_TERMS):
            sums[segment * _SUMS + term] = 0.0
    _sum_all_segments(context, scorer, plan.threads, address(points), limit)  # type: ignore[misc]
    for segment in range(1, plan.segments):
        for term in range(MOST_TERMS):
            sums[term] += sums[segment * _SUMS + term]
    out[0] = loss_from(scorer, sums)
    return 0


@inline
def _parts(count: int) -> int:
    return max(1, min(_PARTS, count // _PART_ROWS))


@inline
def _part_start(count: int, part: int, parts: int) -> int:
    """At a whole block, so that a kernel can read a full batch as it lies in memory."""
    return count if part == parts else count * part // parts // BLOCK * BLOCK


@inline
def _job(plan: Any, part: int) -> Any:
    return record(plan.jobs + part * _JOB_BYTES, JOB)


@routine
def _sum_parts(context: int, thread: int, threads: int, task: Any) -> None:
    """The first part's gradient goes to `out`, and the others' beside it."""
    w, rows, count, out = task
    plan, parts = record(context, _PLAN), _parts(count)
    scratch = floats(plan.scratch) + thread * plan.scratch_size
    for part in range(thread, parts, threads):
        first, last = _part_start(count, part, parts), _part_start(count, part + 1, parts)
        target = floats(plan.gradients) + part * padded(plan.dim) if part else floats(out)
        job, chosen = plan.jobs + part * _JOB_BYTES, integers(rows) + first
        arguments = (plan.context, scratch, floats(w), chosen, last - first, job, target)
        _call_backward(plan.backward, arguments)


@inline
def _sum_parts_alone(context: int, threads: int, task: Any) -> None:
    _sum_parts(context, np.int64(0), np.int64(1), task)


@partial(routine, parallel=True)
def _sum_parts_in_parallel(context: int, threads: int, task: Any) -> None:
    for thread in prange(threads):
        _sum_parts(context, np.int64(thread), threads, task)


@inline
def _sum_parts_on_threads(context: int, threads: int, task: Any) -> None:
    if _parts(task[2]) > 1:
        _sum_parts_in_parallel(context, threads, task)
    else:
        _sum_parts_alone(context, threads, task)


def _gradient(context: int, scorer: int, w: Any, rows: Any, count: int, out: Any) -> float:
    plan, bound, parts = record(context, _PLAN), record(scorer, SCORER), _parts(count)
    whole = doubles(plan.sums) + _SEGMENTS * _SUMS
    if bound.rowwise:
        bound.by_first = 1 / count
    else:  # each row's slope depends on all the others
        _call_losses(plan.losses, (context, scorer, w, 1, math.inf, whole))
    total, task = 0.0, (address(w), address(rows), count, address(out))
    for rescuing in range(2):  # once more if every forecast lies on the floor: see `Target`
        for part in range(parts):
            job = _job(plan, part)
            job.function, job.scorer, job.rescuing = bound.pull, scorer, rescuing
            job.live, job.total = 0, 0.0
        _sum_all_parts(context, plan.threads, task)  # type: ignore[misc]
        total, live = 0.0, 0
        for part in range(parts):
            total += _job(plan, part).total
            live += _job(plan, part).live
        if live:
            break
    for part in range(1, parts):
        addend = floats(plan.gradients) + part * padded(plan.dim)
        for at in range(0, plan.dim, LANES):
            left = plan.dim - at
            write_first(read_first(out + at, left) + read(addend + at), out + at, left)
    return total / count if bound.rowwise else whole[0]


def _exchange(job: int, rows: Any, count: int, values: Any) -> int:
    """Hand the kernel the cotangents that Python gave, and keep its outputs in their place."""
    work = record(job, JOB)
    given = floats(work.given) + work.position
    for at in range(count):
        values[at], given[at] = given[at], values[at]
    work.position += count
    return 0


@inline
def _backward(plan: Any, w: Any, rows: Any, count: int, given: Any, out: Any) -> None:
    job = _job(plan, 0)
    job.function, job.given, job.position = plan.exchange, address(given), 0
    arguments = (plan.context, floats(plan.scratch), w, rows, count, plan.jobs, out)
    _call_backward(plan.backward, arguments)


@kernel
def _pull_back(context: int, w: Floats, rows: Rows, values: Floats, out: Floats) -> None:
    """`values` holds the cotangents, and then the outputs. With an empty `out`, only those."""
    target = start_of(out) if out.size else floats(0)
    plan = record(context, _PLAN)
    _backward(plan, start_of(w), start_of(rows), rows.size, start_of(values), target)


@kernel
def _jacobian(context: int, w: Floats, rows: Rows, values: Floats, out: Floats) -> None:
    plan = record(context, _PLAN)
    for at in range(rows.size):
        target = start_of(out) + at * plan.dim
        _backward(plan, start_of(w), start_of(rows) + at, 1, start_of(values) + at, target)
