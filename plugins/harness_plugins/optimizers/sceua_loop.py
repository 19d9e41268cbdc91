"""The compiled loop of shuffled complex evolution.

A step of a complex tries a reflection, then a contraction, then a random point, until one is kept.
Each complex has one candidate in every batch, at whichever of those stages it has reached.
"""

import math
from typing import Any

import numpy as np

from harness.compiled import Stream, inline, kernel, losses, progress, routine, running, uniform

_REFLECT, _CONTRACT, _MUTATE = range(3)


@kernel
def evolve(
    meter: int, points: Any, box: Any, sizes: Any, ending: Any, tolerance: float, stream: Stream
) -> None:
    """Search until the budget ends.

    Args:
        meter: The objective's.
        points: The first population.
        box: Each weight's lowest and highest value.
        sizes: The members of a complex, those of a subcomplex, and the steps between shuffles.
        ending: The fewest complexes, and the share of the budget that a complex needs to finish.
        tolerance: The spread below which the search starts afresh.
        stream: The random numbers.
    """
    (low, high), members, (fewest, share_of_each) = box, sizes[0], ending
    scores, ranked = np.empty(len(points)), np.empty(len(points), np.int64)
    for at in range(len(points)):
        ranked[at] = at
    complexes = len(points) // members
    losses(meter, points, scores)
    while running(meter):
        _sort(ranked, scores, 0, 1)
        # Dropping the worst points lets a population that straddles two optima settle in time.
        if complexes > fewest and complexes * share_of_each > 1 - progress(meter):
            complexes = max(fewest, int((1 - progress(meter)) / share_of_each))
            ranked = ranked[: complexes * members]
        _evolve_complexes(meter, (points, scores, ranked, complexes), box, sizes, stream)
        # Our addition: the paper ends here, and the harness spends every method's whole budget.
        if _spread(points, ranked, box) < tolerance:
            for at in range(len(ranked)):
                ranked[at] = at
                for axis in range(low.size):
                    points[at, axis] = low[axis] + uniform(stream) * (high[axis] - low[axis])
            losses(meter, points[: len(ranked)], scores[: len(ranked)])


@routine
def _sort(ranked: Any, scores: Any, first: int, stride: int) -> None:
    """Order every `stride`-th entry of `ranked`, best first. They are nearly in order already."""
    for at in range(first + stride, len(ranked), stride):
        point, place = ranked[at], at
        while place > first and scores[ranked[place - stride]] > scores[point]:
            ranked[place] = ranked[place - stride]
            place -= stride
        ranked[place] = point


@routine
def _evolve_complexes(meter: int, population: Any, box: Any, sizes: Any, stream: Stream) -> None:
    """Between two shuffles. Complex k holds the points ranked k, k + complexes, and so on."""
    (points, scores, ranked, complexes), (members, subcomplex, steps) = population, sizes
    dim = points.shape[1]
    candidates, centroids = np.empty((complexes, dim), np.float32), np.empty((complexes, dim))
    results, chosen = np.empty(complexes), np.empty(members, np.bool_)
    stage, worst = np.empty(complexes, np.int64), np.empty(complexes, np.int64)
    steps_left, active = np.empty(complexes, np.int64), np.empty(complexes, np.int64)
    for k in range(complexes):
        stage[k], steps_left[k] = _REFLECT, steps
    while running(meter):
        count = 0
        for k in range(complexes):
            if steps_left[k]:
                if stage[k] == _REFLECT:
                    _choose_subcomplex(chosen, subcomplex, stream)
                    worst[k] = _worst_and_centroid(population, k, chosen, centroids[k])
                if not _propose(candidates[count], stage[k], points[worst[k]], centroids[k], box):
                    _random_within_complex(candidates[count], population, k, stream)
                active[count] = k
                count += 1
        if not count:
            return
        losses(meter, candidates[:count], results[:count])
        for at in range(count):
            k = active[at]
            if results[at] < scores[worst[k]] or stage[k] == _MUTATE:
                for axis in range(dim):
                    points[worst[k], axis] = candidates[at, axis]
                scores[worst[k]] = results[at]
                _sort(ranked, scores, k, complexes)
                stage[k] = _REFLECT
                steps_left[k] -= 1
            else:
                stage[k] += 1


@inline
def _choose_subcomplex(chosen: Any, size: int, stream: Stream) -> None:
    """Mark `size` ranks of a complex. The chance of a rank falls linearly from the best's."""
    members = len(chosen)
    for rank in range(members):
        chosen[rank] = False
    while size:
        # The inverse of the distribution that gives rank i the weight members - i.
        root = math.sqrt((members + 0.5) ** 2 - members * (members + 1) * uniform(stream))
        rank = min(int(members + 0.5 - root), members - 1)
        if not chosen[rank]:
            chosen[rank] = True
            size -= 1


@inline
def _worst_and_centroid(population: Any, k: int, chosen: Any, centroid: Any) -> int:
    """The subcomplex's worst point. The mean of its others goes to `centroid`."""
    points, _, ranked, complexes = population
    worst, others = -1, 0
    for axis in range(len(centroid)):
        centroid[axis] = 0
    for rank in range(len(chosen) - 1, -1, -1):
        point = ranked[k + rank * complexes]
        if chosen[rank] and worst < 0:
            worst = point
        elif chosen[rank]:
            others += 1
            for axis in range(len(centroid)):
                centroid[axis] += points[point, axis]
    for axis in range(len(centroid)):
        centroid[axis] /= others
    return worst


@inline
def _propose(candidate: Any, stage: int, worst: Any, centroid: Any, box: Any) -> bool:
    """Reflect or contract. False if a random point is due, as it is in place of one outside."""
    if stage == _MUTATE:
        return False
    (low, high), reach, inside = box, 1.0 if stage == _REFLECT else -0.5, True
    for axis in range(len(candidate)):
        candidate[axis] = centroid[axis] + reach * (centroid[axis] - worst[axis])
        inside &= low[axis] <= candidate[axis] <= high[axis]
    return inside


@inline
def _extent(points: Any, chosen: Any, first: int, stride: int, axis: int) -> Any:
    """The lowest and highest value on one axis, among every `stride`-th of the chosen points."""
    lowest = highest = points[chosen[first], axis]
    for at in range(first + stride, len(chosen), stride):
        value = points[chosen[at], axis]
        lowest, highest = min(lowest, value), max(highest, value)
    return lowest, highest


@inline
def _random_within_complex(candidate: Any, population: Any, k: int, stream: Stream) -> None:
    """A uniform point in the smallest box that holds complex k."""
    points, _, ranked, complexes = population
    for axis in range(len(candidate)):
        lowest, highest = _extent(points, ranked, k, complexes, axis)
        candidate[axis] = lowest + uniform(stream) * (highest - lowest)


@inline
def _spread(points: Any, ranked: Any, box: Any) -> float:
    """The geometric mean of the population's ranges, each as a share of the box's."""
    (low, high), total = box, 0.0
    for axis in range(low.size):
        lowest, highest = _extent(points, ranked, 0, 1, axis)
        if high[axis] > low[axis]:
            total += math.log((highest - lowest) / (high[axis] - low[axis]))
    return math.exp(total / low.size)
