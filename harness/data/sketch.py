"""A few numbers that recognise a record after it was extended, cut or corrected in places.

This is a bottom-k sketch (Cohen and Kaplan, 2007) of the record's pairs of time and value.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SKETCH_SIZE = 64


def sketch_of(record: pd.Series) -> list[int]:
    """The smallest hashes of a record's readings, in rising order."""
    readings = record.dropna().astype(np.float32)  # so that saving with fewer digits is harmless
    # Two dry rivers share their zeros, so only readings that differ from the last one count.
    changes = readings[readings.diff() != 0]
    seconds = changes.index.to_numpy().astype("datetime64[s]").astype(np.int64)
    pairs = seconds << 32 ^ changes.to_numpy().view(np.uint32)
    marks = pd.util.hash_array(pairs) >> np.uint64(16)  # short enough to be exact in any JSON
    return np.sort(marks)[:SKETCH_SIZE].tolist()


def version_of(parts: Iterable[pd.DataFrame]) -> str:
    """A digest of every reading in a table, which tells two versions of one record apart."""
    arrays = []
    for part in parts:
        arrays += [part.index.to_numpy(), *(part[name].to_numpy() for name in part)]
    return array_digest(*arrays)


def array_digest(*arrays: NDArray[Any]) -> str:
    """Sixteen hexadecimal digits that stand for the arrays' shapes and values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]
