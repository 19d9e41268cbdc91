"""Helpers for the tests of the bundled optimizers."""

import numpy as np

from harness.plugin.choice import Choice
from harness.plugin.registry import Registry
from harness.testing.problems import Bowl

_REGISTRY = Registry()


def build(name, **changes):
    return Choice("optimizer", name, name, changes).build(_REGISTRY)


def flat(result):
    return np.concatenate([values.ravel() for values in result.weights.values()])


class SkewedBowl(Bowl):
    """Four parameters, in ranges of different widths that are not centred on zero."""

    def __init__(self):
        super().__init__([0.8, -2.3, 3.4, 0.1])
        self.low, self.high = np.float32([0, -3, 3, -0.5]), np.float32([1, -1, 5, 2])
