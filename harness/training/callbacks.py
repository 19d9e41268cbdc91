"""Let compiled code call Python, as it must for checkpoints and for models without kernels."""

import ctypes
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_INT, _REAL, _SINGLE = ctypes.c_int64, ctypes.c_double, ctypes.c_float
_PAUSE = ctypes.CFUNCTYPE(_INT, _INT)
_LOSSES = ctypes.CFUNCTYPE(_INT, _INT, _INT, _INT, _REAL, _INT)
_GRADIENT = ctypes.CFUNCTYPE(_REAL, _INT, _INT, _INT, _INT, _SINGLE, _SINGLE, _INT)

Floats = NDArray[np.float32]


class _Thread(threading.local):
    on_error: Callable[[BaseException], None]


# An exception cannot pass through compiled code, so it goes to whoever made the call.
current = _Thread()


class Callback:
    def __init__(self, method: Callable[..., float], prototype: Any = _PAUSE) -> None:
        # Its owner holds the callback. A cycle would keep a finished run's rows in memory.
        reference: Any = weakref.WeakMethod(method)

        def guarded(context: int, *arguments: Any) -> float:
            try:
                return reference()(*arguments)
            except BaseException as error:
                current.on_error(error)
                return 0

        self._function = prototype(guarded)
        self.address = ctypes.c_void_p.from_buffer(self._function).value or 0


class PythonEvaluator:
    """The base of evaluators that are written in Python."""

    context, compiled, batch = 0, False, 1

    def __init__(self, dim: int) -> None:
        self._dim = dim
        self._callbacks = Callback(self._losses, _LOSSES), Callback(self._gradient, _GRADIENT)

    def losses(self, points: Floats) -> Any:
        raise NotImplementedError

    def gradient(self, w: Floats, rows: Any, scale: float, offset: float) -> tuple[float, Any]:
        """The rows' squared error, and their sum of (scale * error + offset) * d forecast / d w."""
        raise NotImplementedError

    def losses_address(self) -> int:
        return self._callbacks[0].address

    def gradient_address(self) -> int:
        return self._callbacks[1].address

    def _losses(self, points: int, count: int, cutoff: float, out: int) -> int:
        results = _view(out, _REAL, count)
        results[:] = np.inf
        results[:] = self.losses(_view(points, _SINGLE, count * self._dim).reshape(count, -1))
        return 0

    def _gradient(
        self, w: int, rows: int, count: int, scale: float, offset: float, out: int
    ) -> float:
        arguments = _view(w, _SINGLE, self._dim), _view(rows, _INT, count), scale, offset
        squared_error, _view(out, _SINGLE, self._dim)[:] = self.gradient(*arguments)
        return squared_error


def _view(address: int, kind: Any, count: int) -> NDArray[Any]:
    return np.frombuffer((kind * count).from_address(address), kind)
