"""Compiled routines that the population methods share."""

from typing import Any

from harness.compiled import routine


@routine
def rank(scores: Any, order: Any, count: int) -> None:
    """Fill the first `count` places of `order` with the members' numbers, best first.

    This is Shell's sort, because numba takes seconds to compile `np.argsort`.
    """
    for member in range(count):
        order[member] = member
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for last in range(gap, count):
            member, place = order[last], last
            while place >= gap and scores[order[place - gap]] > scores[member]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = member
