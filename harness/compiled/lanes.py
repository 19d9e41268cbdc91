"""Run a conceptual model for many parameter sets at once, one in each vector lane.

A day depends on the day before, so one run cannot be vectorised along time. A model's kernel is a
plain function of a job's address. It reads its parameters as tiles with `parameter`, loops over
the steps, and hands each step's flow to `put_flow`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from harness.compiled.jit import address_of, inline, kernel, routine
from harness.compiled.linear import read, write_first
from harness.compiled.memory import (
    Struct,
    aligned,
    caller,
    doubles,
    floats,
    integers,
    record,
    structure,
)
from harness.compiled.tiles import LANES, load, store, transposed, zeros
from harness.plugin.conceptual import DRIVERS, Forcing

# A step waits for the one before it, and a second vector of sets runs during that wait.
SETS = 2 * LANES
SCRATCH_ROWS = 256  # of SETS floats, for a kernel's own use

_KERNEL = types.void(types.int64)
_call_kernel = caller(_KERNEL)
# `wanted` marks the steps whose flow is kept, and `kept` counts those so far. They wait in
# `pending`, a row for each step, until there are enough to be turned into a row for each set.
_JOB = structure(
    "kernel steps rain pet temperature wanted n_parameters parameters scratch "
    "sets pending kept out stride"
)


def job_for(
    model_kernel: Callable[[int], None], n_parameters: int, forcing: Forcing, rows: NDArray[Any]
) -> Struct:
    """Bind a kernel to its forcing. `rows` are the steps whose flow is wanted, in order."""
    steps = len(forcing)
    drivers = {name: np.zeros(steps, np.float32) for name in DRIVERS}
    for name, values in drivers.items():
        if getattr(forcing, name) is not None:
            values[:] = getattr(forcing, name)
    wanted = np.zeros(steps, np.int64)
    wanted[rows] = 1
    return Struct(
        _JOB,
        kernel=address_of(model_kernel, _KERNEL),
        steps=steps,
        wanted=wanted,
        n_parameters=n_parameters,
        parameters=aligned(n_parameters * SETS),
        scratch=aligned(SCRATCH_ROWS * SETS),
        pending=aligned(LANES * SETS),
        **drivers,
    )


@routine
def run_sets(job: int, values: Any, sets: int, out: Any, stride: int) -> None:
    """Simulate at most SETS rows of float64 `values`. Set s's flows go to `out + s * stride`."""
    j = record(job, _JOB)
    for index in range(j.n_parameters):
        for lane in range(SETS):  # spare lanes repeat the last set, so that they stay finite
            value = doubles(values)[min(lane, sets - 1) * j.n_parameters + index]
            floats(j.parameters)[index * SETS + lane] = value
    j.sets, j.kept, j.out, j.stride = sets, 0, out, stride
    _call_kernel(j.kernel, (job,))
    if j.kept % LANES:
        _flush(job, j.kept % LANES)


def simulate_one(
    model_kernel: Callable[[int], None],
    names: Sequence[str],
    parameters: Mapping[str, float],
    forcing: Forcing,
) -> NDArray[np.float64]:
    """A compiled model's `simulate`. `names` are the parameters in its kernel's order."""
    job = job_for(model_kernel, len(names), forcing, np.arange(len(forcing)))
    values = np.array([parameters[name] for name in names], np.float64)
    flow = np.empty(len(forcing), np.float32)
    _run_one(job.address, values.ctypes.data, flow.ctypes.data)
    return flow.astype(np.float64)


@kernel
def _run_one(job: int, values: int, out: int) -> None:
    run_sets(job, values, 1, out, 0)


@inline
def fits_one_vector(job: int) -> bool:
    """If so, a kernel runs on tiles like zeros(1, 1), and otherwise like zeros(1, 2)."""
    return record(job, _JOB).sets <= LANES


@inline
def steps_of(job: int) -> int:
    return record(job, _JOB).steps


@inline
def weather(job: int, step: int) -> Any:
    """A step's rain, potential evaporation and temperature."""
    j = record(job, _JOB)
    return floats(j.rain)[step], floats(j.pet)[step], floats(j.temperature)[step]


@inline
def parameter(like: Any, job: int, index: int) -> Any:
    """Every set's value of one parameter. The constants follow those of `ranges`."""
    return load(like, floats(record(job, _JOB).parameters) + index * SETS, 0, None, None)


@inline
def scratch_row(job: int, row: int) -> Any:
    """A pointer to room for one tile."""
    return floats(record(job, _JOB).scratch) + row * SETS


@inline
def put_flow(job: int, step: int, flow: Any) -> None:
    """Report a step's flow, in mm."""
    j = record(job, _JOB)
    if integers(j.wanted)[step]:
        store(flow, floats(j.pending) + (j.kept & LANES - 1) * SETS, 0, None, None)
        j.kept += 1
        if j.kept & LANES - 1 == 0:
            _flush(job, LANES)


@routine
def _flush(job: int, count: int) -> None:
    """Move the last `count` steps' flows to their sets' rows."""
    j = record(job, _JOB)
    for first in range(0, j.sets, LANES):
        square = floats(j.pending) + first
        by_step = load(zeros(LANES, 1), square, SETS, None, None)
        store(transposed(by_step), square, SETS, None, None)
        # Row by row, because a store that is masked out is slow on memory that was never used.
        for lane in range(min(LANES, j.sets - first)):
            target = floats(j.out) + ((first + lane) * j.stride + j.kept - count)
            write_first(read(square + lane * SETS), target, count)
