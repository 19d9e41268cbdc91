"""One look for each method, in every figure and on the page."""

from dataclasses import dataclass
from typing import Any

from matplotlib.colors import to_hex, to_rgb

from harness.report.stats.comparisons import Comparison, Entry

# Okabe and Ito's colours, with Tol's indigo and wine for the yellow and black that lines lack.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
# No more hues stay apart for colour-blind readers: later rounds change shade, dash and marker.
_ROUNDS = ((0.0, "-", "o"), (-0.15, "--", "s"), (0.15, "-.", "^"), (-0.28, (0, (7, 1)), "D"))


@dataclass(frozen=True)
class Look:
    colour: str
    dash: Any = "-"
    marker: str = "o"

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dash}


_BASELINES = {"persistence": Look("#7b8794", ":", "X"), "linear": Look("#3e4c59", "--", "P")}
_BASELINES["climatology"] = Look("#9467bd", "-.", "*")
MOST_DRAWN = len(COLOURS) * len(_ROUNDS)


class Palette:
    def __init__(self, comparisons: list[Comparison]) -> None:
        self._looks: dict[str, Look] = {}
        self._count = 0
        for comparison in comparisons:
            for entry in comparison.entries:
                if entry.name.label not in self._looks:
                    self._looks[entry.name.label] = self._next(entry)

    def __getitem__(self, method: Entry | str) -> Look:
        return self._looks[method if isinstance(method, str) else method.name.label]

    def _next(self, entry: Entry) -> Look:
        if entry.typical.is_baseline:
            return _BASELINES[entry.typical.model]
        turn, index = divmod(self._count % MOST_DRAWN, len(COLOURS))
        self._count += 1
        shade, dash, marker = _ROUNDS[turn]
        red, green, blue = (c + shade * (1 - c if shade > 0 else c) for c in to_rgb(COLOURS[index]))
        return Look(to_hex((red, green, blue)), dash, marker)
