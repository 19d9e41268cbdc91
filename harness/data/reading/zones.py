"""Time zones: what their abbreviations mean, and the clock that a file's stamps were read from."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

HOURS_EAST = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **{"CET": 1, "MEZ": 1, "WEST": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "IDT": 3},
    **{"SAST": 2, "AWST": 8, "KST": 9, "JST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10},
    **{"AEDT": 11, "CHST": 10, "NZST": 12, "NZDT": 13},
    **{"ADT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6},
    **{"PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "HDT": -9},
}
USGS = "USGS"
# CST is Chicago or Shanghai, BST Britain or Bangladesh, IST India, Ireland or Israel, and so on.
# Each is settled only by its other season's name in the same file, or by a USGS file.
AMBIGUOUS = {
    "CST": {"CDT": -6, USGS: -6},
    "AST": {"ADT": -4, USGS: -4},
    "BST": {"GMT": 1},
    "IST": {"GMT": 1, "IDT": 2},
    "SST": {USGS: -11},
    "GST": {USGS: 10},
}


def offset_of(zone: str, beside: Collection[str]) -> int | None:
    """Seconds east of UTC, given the other abbreviations in the file; None if that is unsure."""
    if found := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        return int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))
    meanings = [hours for other, hours in AMBIGUOUS.get(zone, {}).items() if other in beside]
    hours = meanings[0] if meanings else HOURS_EAST.get(zone)
    return None if hours is None else round(3600 * hours)


def is_zone(cell: str) -> bool:
    return cell.upper() in HOURS_EAST or cell.upper() in AMBIGUOUS


@dataclass(frozen=True)
class FileClock:
    """A file's offsets from UTC, each in force from a time in UTC until the next."""

    since: tuple[int, ...]  # seconds since 1970
    offsets: tuple[int, ...]  # seconds

    @classmethod
    def of(cls, utc: NDArray[np.int64], offsets: NDArray[np.int32]) -> "FileClock":
        """From the sorted stamps of a file's rows, and the offset of each."""
        changes = np.concatenate([[0], 1 + np.flatnonzero(np.diff(offsets))])
        return cls(tuple(utc[changes].tolist()), tuple(offsets[changes].tolist()))

    def with_rows_of(self, other: "FileClock") -> "FileClock":
        """The clock of a record that another file continues."""
        changes = sorted(zip(self.since + other.since, self.offsets + other.offsets, strict=True))
        return FileClock(*zip(*changes, strict=True))

    def local(self, utc: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
        return utc + self._offset(utc, np.array(self.since))

    def utc(self, local: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
        return local - self._offset(local, np.add(self.since, self.offsets))

    def _offset(
        self, time: NDArray[np.datetime64], since: NDArray[np.int64]
    ) -> NDArray[np.timedelta64]:
        period = np.searchsorted(since[1:], time.astype("M8[s]").astype(np.int64), side="right")
        return np.array(self.offsets, "m8[s]")[period]
