"""Unit hydrographs on tiles, which spread one day's water over the days that follow.

They live in the job's scratch rows: first the inflows of the last LONGEST days, as a ring, and
then each hydrograph's ordinates, from its `first_row`.
"""

from typing import Any

from harness.compiled import inline, load, scratch_row, store, sum_of

LONGEST = 64  # days; a power of two
# A kernel computes its inflows this many days before it routes them. The processor then works on
# both halves of the model at once, since neither waits for the other.
LEAD = 4


@inline
def forget_inflows(zero: Any, job: int) -> None:
    for row in range(LONGEST):
        store(zero, scratch_row(job, row), 0, None, None)


@inline
def put_ordinate(job: int, first_row: int, lag: int, ordinate: Any) -> int:
    """Store the share that arrives `lag` days late. Returns 1 if any set has such a share."""
    store(ordinate, scratch_row(job, first_row + lag), 0, None, None)
    return int(sum_of(ordinate) != 0)


@inline
def put_inflow(job: int, day: int, inflow: Any) -> None:
    store(inflow, scratch_row(job, day & LONGEST - 1), 0, None, None)


@inline
def outflow(zero: Any, job: int, first_row: int, length: int, day: int) -> Any:
    """Today's outflow."""
    total = zero
    for lag in range(length):
        ordinate = load(zero, scratch_row(job, first_row + lag), 0, None, None)
        total += ordinate * load(zero, scratch_row(job, day - lag & LONGEST - 1), 0, None, None)
    return total
