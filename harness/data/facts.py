"""What is stored about a task's series, for people and for deciding what may be compared."""

from dataclasses import dataclass, field
from typing import Any


class Keyed:
    """Lets a stored record's fields be read by their keys in run.json, as `facts["target"]`."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]


@dataclass(frozen=True)
class Facts(Keyed):
    target: str
    unit: str  # empty if it is unknown
    inputs: list[str]
    rain: str | None  # the column that hydrographs draw
    step: str  # in words
    start: str
    validation_start: str | None
    test_start: str | None
    end: str
    synthetic: bool
    credit: str
    series: str  # a digest of the target's record, as cut by data.start and data.end
    version: str = ""  # a digest of the whole table, as it was read
    sketch: list[int] = field(default_factory=list)  # of that record; see harness.data.sketch
    flood: float | None = None  # the event scores' thresholds, in the target's unit
    drought: float | None = None

    def same_series(self, other: "Facts") -> bool:
        """Whether both come from one gauge's record: two cuts, steps or versions of it."""
        if self.series == other.series:
            return True
        if not (self.sketch and other.sketch):
            return False
        # Each sketch holds the smallest hashes of its record, so both are complete up to here.
        reach = min(self.sketch[-1], other.sketch[-1])
        own, others = ({mark for mark in f.sketch if mark <= reach} for f in (self, other))
        return 2 * len(own & others) > min(len(own), len(others))
