"""A conceptual model as a problem: its parameters in a well-scaled box, and its simulated rows.

Optimizers search -1..1 in every direction, evenly on each parameter's own scale. Near its ends the
way to a physical value flattens, and beyond them it turns back (Hansen's boundary transformation
for CMA-ES). So a method that knows no bounds never meets an impossible value or a plateau, and an
optimum on a bound is a smooth minimum.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.compiled.batches import OUTPUTS, BatchEvaluator
from harness.compiled.elementary import log
from harness.compiled.jit import address_of, inline, kernel, routine
from harness.compiled.lanes import SETS, job_for, run_sets
from harness.compiled.linear import read, write
from harness.compiled.memory import (
    Struct,
    address,
    aligned,
    doubles,
    floats,
    record,
    start_of,
    structure,
)
from harness.compiled.tiles import LANES, at_least, sqrt
from harness.data.preparation import transformed
from harness.data.task import Block
from harness.errors import InputError
from harness.plugin.conceptual import (
    SCALES,
    CompiledConceptualModel,
    ConceptualModel,
    constants_of,
    flow_of,
    ranges_of,
)

_ROUNDED = 0.1  # of the way from the box's middle to an end: the last part, where the way flattens
_ON_BOUND = 0.005  # of a range, on its scale: a parameter this near an end is on that bound
_LINEAR, _LOG, _ASINH = range(len(SCALES))
_TO_SCALE = (float, math.log, math.asinh)
_NONE, _SQRT, _LOGARITHM = range(3)
_TRANSFORMS = {"none": _NONE, "sqrt": _SQRT, "log": _LOGARITHM}

# For each value that the model reads: its place in a point (-1 if it is fixed), its scale, and
# its ends, on that scale and as they are.
_AXIS = structure("place scale", "start stop low high")
_CONTEXT = structure(
    "job axes n_values values dim n_rows per_mm transform", "shift origin per_span"
)
_AXIS_BYTES = _AXIS.itemsize


class ParameterSpace:
    """The box of a model's free parameters. Its constants come from the training block."""

    confined = True

    def __init__(self, model: ConceptualModel, train: Block) -> None:
        self.model, self._ranges = model, ranges_of(model)
        self._constants = constants_of(model, train.forcing.weather)
        self._names = [*self._ranges, *self._constants]
        self._free = [name for name, each in self._ranges.items() if each.low < each.high]
        self.dim = max(len(self._free), 1)  # with every parameter fixed, one idle direction
        self.shapes = [(self.dim,)]
        self.low, self.high = -np.ones(self.dim, np.float32), np.ones(self.dim, np.float32)
        self._axes = np.array([self._axis(name) for name in self._names], _AXIS)

    def draw(self, rng: np.random.Generator) -> NDArray[np.float32]:
        return rng.uniform(self.low, self.high).astype(np.float32)

    def values(self, w: NDArray[Any]) -> dict[str, float]:
        """The physical parameters at a point, and the constants."""
        values = np.empty(len(self._names))
        _physical_of_point(self._axes.ctypes.data, np.ascontiguousarray(w, np.float32), values)
        return dict(zip(self._names, values.tolist(), strict=True))

    def unflatten(self, w: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
        return {name: np.array(value) for name, value in self.values(w).items()}

    def details(self, w: NDArray[Any]) -> dict[str, Any]:
        """The fields of a run's record that describe the parameters at a point."""
        values = self.values(w)
        shares = dict(zip(self._free, map(_share_of_range.py_func, w.tolist()), strict=False))
        return {
            "parameters": {name: values[name] for name in self._ranges},
            "parameter_units": {name: each.unit for name, each in self._ranges.items()},
            "at_bounds": [
                name for name, share in shares.items() if min(share, 1 - share) < _ON_BOUND
            ],
        }

    def evaluator(self, block: Block) -> Any:
        """The model's outputs for a block's rows, on the scale of its `y`."""
        if not isinstance(self.model, CompiledConceptualModel):
            return _PlainEvaluator(self, block)
        drive, way_back = block.forcing, block.way_back
        job = job_for(self.model.kernel(), len(self._names), drive.weather, drive.rows)
        per_mm = aligned(len(block))
        per_mm[:] = drive.per_mm
        context = Struct(
            _CONTEXT,
            job=job.address,
            axes=self._axes,
            n_values=len(self._names),
            values=np.empty((SETS, len(self._names))),
            dim=self.dim,
            n_rows=len(block),
            per_mm=per_mm,
            transform=_TRANSFORMS[way_back.transform],
            shift=way_back.shift,
            origin=way_back.origin,
            per_span=1 / way_back.span,
        )
        context.job = job  # type: ignore[attr-defined]  # an address does not keep it alive
        return BatchEvaluator(address_of(_outputs, OUTPUTS), context, len(block), SETS)

    def _axis(self, name: str) -> tuple[int, int, float, float, float, float]:
        if name not in self._free:
            value = self._constants[name] if name in self._constants else self._ranges[name].low
            return -1, _LINEAR, value, value, value, value
        low, high = self._ranges[name].low, self._ranges[name].high
        scale = SCALES.index(self._ranges[name].scale)
        return (
            self._free.index(name),
            scale,
            _TO_SCALE[scale](low),
            _TO_SCALE[scale](high),
            low,
            high,
        )


def simulated(model: ConceptualModel, weights: Mapping[str, Any], block: Block) -> NDArray[Any]:
    """A calibrated model's outputs for a block's rows, on the scale of its `y`."""
    if absent := [name for name in ranges_of(model) if name not in weights]:
        raise InputError(
            f"The model now has a parameter, {absent[0]}, that this run never calibrated: repeat "
            "the run."
        )
    drive, way_back = block.forcing, block.way_back
    parameters = {name: float(value) for name, value in weights.items()}
    flow = flow_of(model, parameters, drive.weather)[drive.rows] * drive.per_mm
    level = transformed(flow, way_back.transform, way_back.shift)
    return (level - way_back.origin) / way_back.span


class _PlainEvaluator:
    """Calls a model's own `simulate`, for one parameter set at a time."""

    compiled = False
    batch = 1

    def __init__(self, space: ParameterSpace, block: Block) -> None:
        self._space, self._block = space, block

    def outputs(self, points: NDArray[np.float32]) -> NDArray[np.float64]:
        space = self._space
        return np.array([simulated(space.model, space.values(w), self._block) for w in points])


@inline
def _share_of_range(w: float) -> float:
    """From any number to 0..1: linear in most of -1..1, flat at its ends, and mirrored beyond."""
    folded = 1 - abs((w + 1) % 4 - 2)
    rounded = max(abs(folded) - (1 - _ROUNDED), 0.0)
    distance = (abs(folded) - rounded * rounded / (2 * _ROUNDED)) / (1 - _ROUNDED / 2)
    return 0.5 + math.copysign(distance, folded) / 2


@routine
def _physical(axes: int, n_values: int, w: Any, out: Any) -> None:
    for index in range(n_values):
        axis = record(axes + index * _AXIS_BYTES, _AXIS)
        value = axis.start
        if axis.place >= 0:
            value += _share_of_range(np.float64(w[axis.place])) * (axis.stop - axis.start)
        if axis.scale != _LINEAR:
            value = math.exp(value) if axis.scale == _LOG else math.sinh(value)
        # Rounding must not cross a bound, and nor may a point that is no number.
        out[index] = min(value, axis.high) if value > axis.low else axis.low


@kernel
def _physical_of_point(axes: int, w: NDArray[np.float32], out: NDArray[np.float64]) -> None:
    _physical(axes, out.size, start_of(w), start_of(out))


def _outputs(context: int, points: Any, count: int, out: Any, stride: int) -> int:
    c = record(context, _CONTEXT)
    for first in range(0, count, SETS):
        sets = min(count - first, SETS)
        for at in range(sets):
            values = doubles(c.values) + at * c.n_values
            _physical(c.axes, c.n_values, points + (first + at) * c.dim, values)
        run_sets(c.job, c.values, sets, address(out + first * stride), stride)
        for at in range(first, first + sets):
            _to_scale_of_y(context, out + at * stride)
    return 0


@routine
def _to_scale_of_y(context: int, flows: Any) -> None:
    """In place. It is the end of `simulated`, on vectors."""
    c = record(context, _CONTEXT)
    per_mm, transform = floats(c.per_mm), c.transform
    shift, origin, per_span = np.float32(c.shift), np.float32(c.origin), np.float32(c.per_span)
    for row in range(0, c.n_rows, LANES):
        level = read(flows + row) * read(per_mm + row)
        if transform != _NONE:
            level = at_least(level, 0) + shift
            level = sqrt(level) if transform == _SQRT else log(level)
        write((level - origin) * per_span, flows + row)
