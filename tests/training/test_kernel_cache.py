"""A cached kernel is reused while, and only while, it would compile to the same code."""

import importlib
import sys

import pytest
from numba.core import caching

LOOP = """
import neighbour
from neighbour import OFFSET

from harness import compiled


@compiled.kernel
def shifted(x):
    return neighbour.RATE * x + OFFSET + LATER


LATER = 0.5
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import the kernel afresh, beside a neighbour with the given text."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "cached_loop.py").write_text(LOOP)

    def load(neighbour):
        (tmp_path / "neighbour.py").write_text(neighbour)
        importlib.invalidate_caches()
        for name in ("cached_loop", "neighbour"):
            sys.modules.pop(name, None)
        return importlib.import_module("cached_loop").shifted

    return load


def test_a_neighbours_constants_count_and_its_comments_do_not(load):
    assert load("RATE, OFFSET = 2, 1")(10.0) == 21.5
    assert load("RATE, OFFSET = 3, 1")(10.0) == 31.5
    assert load("RATE, OFFSET = 3, 2")(10.0) == 32.5
    kernel = load("RATE, OFFSET = 3, 2  # a comment")
    assert kernel(10.0) == 32.5
    assert sum(kernel.stats.cache_hits.values()) == 1


def test_without_a_writable_folder_kernels_are_compiled_uncached(load, monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    for _ in range(2):
        kernel = load("RATE, OFFSET = 2, 1")
        assert kernel(10.0) == 21.5
        assert not kernel.stats.cache_hits
