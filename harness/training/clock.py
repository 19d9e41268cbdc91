"""The training clock, which stands still for checkpoints and for compilation."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from numba.core import event


class Clock(event.Listener):
    """A stopwatch that numba stops while it compiles on the thread that started it."""

    def __init__(self) -> None:
        self._reading: tuple[float, float | None] = (0.0, None)  # one value, for other threads
        self._compiling, self._resume, self._owner = 0, False, 0

    @property
    def seconds(self) -> float:
        banked, since = self._reading
        return banked if since is None else banked + perf_counter() - since

    def start(self) -> None:
        self._reading, self._owner = (self.seconds, perf_counter()), threading.get_ident()

    def stop(self) -> None:
        self._reading = (self.seconds, None)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Treat the work within as compilation."""
        self.on_start(None)
        try:
            yield
        finally:
            self.on_end(None)

    @property
    def compiling(self) -> bool:
        return self._compiling > 0

    @contextmanager
    def skipping_compilation(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):  # also held to load the cache
            yield

    def on_start(self, _: Any) -> None:
        if not self._compiling:
            self._resume = self._reading[1] is not None and self._owner == threading.get_ident()
            if self._resume:
                self.stop()
        self._compiling += 1

    def on_end(self, _: Any) -> None:
        self._compiling = max(0, self._compiling - 1)
        if not self._compiling and self._resume:
            self._resume = False
            self.start()


class _CompilationNotice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        module = getattr(started.data["dispatcher"].py_func, "__module__", None) or ""
        if not self.given and module.startswith("harness"):
            self.given = True
            print("Compiling kernels for this processor; later runs reuse them.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _CompilationNotice()


def announcing_compilation() -> Any:
    """A context in which the first kernel that is not cached yet prints one line."""
    return event.install_listener("numba:compile", _NOTICE)
