"""A Python process that runs functions for its parent, and ends when the parent does.

multiprocessing's workers re-import `__main__`, and both they and loky's outlive a killed parent
and print a traceback on Ctrl-C. This one is a plain subprocess that answers over its two pipes.
"""

import faulthandler
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, TypeVar

T = TypeVar("T")

# This line comes before each answer. Whatever else the child writes is its crash report.
_MARK = b"\0answer\n"
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    f"from {__name__} import _serve; _serve()"
)
_BACKGROUND_NICENESS = 7
_answers: IO[bytes]  # in the child


class ChildDiedError(Exception):
    def __init__(self, code: int, last_words: str) -> None:
        names = {-number: number.name for number in signal.Signals}
        super().__init__(names.get(code, f"exit status {code}"))
        self.last_words = last_words


class Child:
    """Takes one call at a time. `close` may come from any thread, and ends a call under way.

    Args:
        environment: Variables that it gets beside this process's.
        background: It only assists, so it prints nothing, and yields the cores to training.
    """

    def __init__(self, environment: Mapping[str, str], background: bool = False) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps([str(path) for path in sys.path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if background else None,
            env={**os.environ, **environment},
            process_group=0,  # out of reach of the terminal's Ctrl-C
        )
        if background and hasattr(os, "setpriority"):
            with suppress(OSError):
                own = os.getpriority(os.PRIO_PROCESS, 0)
                os.setpriority(os.PRIO_PROCESS, self._process.pid, own + _BACKGROUND_NICENESS)
        assert self._process.stdin and self._process.stdout
        self._calls, self._answers = self._process.stdin, self._process.stdout
        self._calling = threading.RLock()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self, function: Callable[..., T], *arguments: Any, listen: Callable[[Any], None] = print
    ) -> T:
        """What `function` returns or raises there. `listen` hears what it passes to `tell`."""
        request, stray = pickle.dumps(pickle.dumps((function, arguments))), b""
        with self._calling:
            kind, value = "", None
            with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):  # a cut pipe
                self._calls.write(request)
                self._calls.flush()
                for line in self._answers:
                    if not line.endswith(_MARK):
                        stray += line
                        continue
                    kind, value = pickle.load(self._answers)
                    if kind != "told":
                        break
                    listen(value)
        if kind == "returned":
            return value  # type: ignore[return-value]
        if kind == "raised":
            raise value  # type: ignore[misc]
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # for its own exit status
        self.close()
        raise ChildDiedError(self._process.returncode, stray.decode(errors="replace"))

    def close(self) -> None:
        if self.alive:
            _kill(self._process.pid)
        self._process.wait()
        with self._calling:
            self._answers.close()
            with suppress(OSError):
                self._calls.close()


def in_thread(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Call a function in a thread that, unlike a ThreadPoolExecutor's, never delays the exit."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def tell(news: Any) -> None:
    """In the child: pass a value to the caller's `listen`."""
    _answer("told", news)


def _answer(kind: str, value: Any) -> None:
    message = _MARK + pickle.dumps((kind, value))
    try:
        _answers.write(message)
        _answers.flush()
    except OSError:
        _kill(os.getpid())


def _serve() -> None:
    global _answers
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes move aside, so that a plugin's print or input cannot reach them.
    calls, _answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable(_answers)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    in_thread(_receive, calls, requests)
    while True:
        try:
            function, arguments = pickle.loads(requests.get())
            _answer("returned", function(*arguments))
        except Exception as error:
            _answer("raised", error)


def _receive(calls: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(calls))
    finally:  # the pipe closes when the parent ends, however it ends
        _kill(os.getpid())


def _kill(child: int) -> None:
    """End a child at once, with any processes that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(child, signal.SIGTERM)
        else:
            os.killpg(child, signal.SIGKILL)
