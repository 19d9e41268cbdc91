"""The search box and starting points that the compiled searches share."""

from __future__ import annotations

from typing import Any, NamedTuple

import harness

BOUND = "Search, and start uniformly, within ±bound; by default, the objective's bounds and start"
_MOST_AHEAD = 16


class Box(NamedTuple):
    """For each weight, in float32: its lowest and highest value, and half the distance between."""

    low: Any
    high: Any
    radius: Any


def start_in_box(
    objective: harness.Objective, rng: Any, members: int, bound: float | None = None
) -> tuple[Any, Box]:
    """Where a search starts, and where it may go.

    Args:
        objective: Gives the starting points and the bounds.
        rng: Draws the starting points if `bound` is given.
        members: The number of starting points.
        bound: If given, the box is ±bound for every weight, and the points are uniform in it.

    Returns:
        The float32 starting points, one in each row, and the box.
    """
    import numpy as np

    if bound is None:
        points, (low, high) = objective.initial(members), objective.bounds
    else:
        points = rng.uniform(-bound, bound, (members, objective.dim))
        low, high = np.full(objective.dim, -bound), np.full(objective.dim, bound)
    box = Box(*(side.astype(np.float32) for side in (low, high, (high - low) / 2)))
    return points.astype(np.float32), box


def candidates_ahead(objective: harness.Objective) -> int:
    """How many candidates a one-at-a-time search should draw before it asks for a loss.

    A rejected candidate changes nothing, so the next ones can be drawn beforehand, and a model that
    runs one per vector lane scores them all in the time of one. After an accepted candidate, the
    rest are dropped unseen, so the search takes the same steps either way.
    """
    return min(objective.preferred_batch, _MOST_AHEAD) if objective.compiled else 1
