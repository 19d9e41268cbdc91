"""What it takes to run another library's search repeatably, and to leave no trace of it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

WORST_LOSS = 1e30  # stands for infinity, which these libraries' arithmetic turns into NaN


@contextmanager
def replacing(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give a module's or a class's attribute another value for a while."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def seeding_stray_draws(rng: np.random.Generator) -> Iterator[None]:
    """Some operators ignore their algorithm's seed: they use a global generator, or make a new one.

    For the length of the run, all of those follow from `rng`. The global ones are then put back.
    """
    default_rng, numpy_state, state = (
        np.random.default_rng,
        np.random.get_state(),
        random.getstate(),
    )

    def seeded_rng(seed: Any = None) -> np.random.Generator:
        return default_rng(rng.integers(2**63) if seed is None else seed)

    np.random.seed(rng.integers(2**32))
    random.seed(int(rng.integers(2**63)))
    try:
        with replacing(np.random, "default_rng", seeded_rng):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(state)
