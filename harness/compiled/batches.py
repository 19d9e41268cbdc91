"""Evaluate a model that computes many candidates at once, such as one in each vector lane."""

import ctypes
import math
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from harness.compiled.jit import address_of
from harness.compiled.memory import (
    FLOATS,
    Struct,
    aligned,
    caller,
    doubles,
    floats,
    record,
    structure,
)
from harness.compiled.meter import LOSSES
from harness.compiled.scorer import BLOCK, add_rows, loss_from
from harness.plugin.losses import MOST_TERMS

_INT = types.int64
OUTPUTS = _INT(_INT, FLOATS, _INT, FLOATS, _INT)  # context, points, count, out, stride
_call_outputs = caller(OUTPUTS)
_PLAN = structure("context function n_rows stride outputs sums")


class BatchEvaluator:
    """An evaluator with outputs alone, whose gradients the core takes by finite differences.

    Args:
        address: Of a C function with the signature OUTPUTS. For `count` points, it writes the
            outputs of point i on all rows from `out + i * stride`, and may fill that whole stride.
        context: The function's first argument.
        n_rows: The number of rows.
        batch: The most points that the function takes at once.
    """

    compiled = True

    def __init__(self, address: int, context: Struct, n_rows: int, batch: int) -> None:
        # An odd number of blocks, so that the candidates' rows fall into different cache sets.
        stride = BLOCK * (math.ceil(n_rows / BLOCK) | 1)
        self.batch, self._model, self._n_rows = batch, context, n_rows
        self._outputs = aligned(batch * stride).reshape(batch, stride)
        self._function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(address)
        self._plan = Struct(
            _PLAN,
            context=context.address,
            function=address,
            n_rows=n_rows,
            stride=stride,
            outputs=self._outputs,
            sums=np.zeros(MOST_TERMS),
        )
        self.context = self._plan.address

    def outputs(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        results = np.empty((len(points), self._n_rows), np.float32)
        out, stride = self._outputs.ctypes.data, self._outputs.shape[1]
        for first in range(0, len(points), self.batch):
            group = np.ascontiguousarray(points[first : first + self.batch], np.float32)
            self._function(self._model.address, group.ctypes.data, len(group), out, stride)
            results[first : first + len(group)] = self._outputs[: len(group), : self._n_rows]
        return results

    def losses_address(self) -> int:
        return address_of(_losses, LOSSES)


def _losses(context: int, scorer: int, points: Any, count: int, cutoff: float, out: Any) -> int:
    plan = record(context, _PLAN)
    outputs, sums = floats(plan.outputs), doubles(plan.sums)
    _call_outputs(plan.function, (plan.context, points, count, outputs, plan.stride))
    for candidate in range(count):
        for term in range(MOST_TERMS):
            sums[term] = 0.0
        add_rows(scorer, outputs + candidate * plan.stride, 0, plan.n_rows, sums)
        out[candidate] = loss_from(scorer, sums)
    return 0
