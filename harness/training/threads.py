"""Hold libraries to one thread: on more they sum in another order, and results would differ."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """Applies to the libraries that are loaded by now."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()  # a slow scan, repeated only after an import
