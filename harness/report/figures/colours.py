"""One look for each method: in every figure, on the page and in MLflow. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from harness.records import Record
from harness.report.stats.methods import label_methods
from harness.report.stats.tasks import natural_order

INK, FAINT, GRID, RAIN, WARNING = "#1f2933", "#616e7c", "#e4e7eb", "#8fb4d6", "#c81e1e"
# Okabe and Ito's colours for colour-blind readers, then four of Paul Tol's.
HUES = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#44aa99"),
)
SOLID = ()  # not (1, 0): the PNG renderer would stroke each pixel of a line by itself


@dataclass(frozen=True)
class Look:
    colour: str
    dash: tuple[float, ...] = SOLID  # the lengths of strokes and gaps, in pixels
    symbol: Literal["line", "area", "dot", "triangle"] = "line"  # in legends


Looks = Mapping[str, Look]  # by label
OBSERVED = Look("#000000")
_BASELINES = {
    "persistence": Look("#9aa5b1", (1.5, 3.5)),
    "linear": Look("#8c5a2b", (6, 3)),
    "climatology": Look("#9467bd", (6, 2, 2, 2)),
}
# Methods that share a hue differ in dash, and in how much white (or, below zero, black) they hold.
_SHADES = ((0.0, SOLID), (0.35, (8, 2)), (-0.3, (3, 2)), (-0.5, (9, 2, 2, 2)), (0.6, (12, 3)))
_CLEAR_SHADES = 3  # that can be told apart at a glance


class Palette:
    """Looks by label. They follow the labels' order and not the scores, so reruns keep them."""

    def __init__(self, records: Iterable[Record], labels: dict[str, str]) -> None:
        """`labels` gives each run's method's label."""
        self._looks: dict[str, Look] = {}
        family_of = {}
        for record in records:
            if record.is_baseline:
                self._looks[labels[record.run]] = _BASELINES[record.model]
            else:
                family_of[labels[record.run]] = record.optimizer or record.model
        families = defaultdict(list)
        for label in sorted(family_of, key=natural_order):
            families[family_of[label]].append(label)
        largest = max(map(len, families.values()), default=0)
        if not 1 < len(families) <= len(HUES) or largest > _CLEAR_SHADES:
            self._looks |= looks_in_turn(family_of)
            return
        # The hue names the optimizer, and the shade its model or settings.
        for hue, family in enumerate(sorted(families, key=natural_order)):
            for shade, label in enumerate(families[family]):
                self._looks[label] = _look(hue, shade)

    def __getitem__(self, label: str) -> Look:
        return self._looks[label]

    def looks(self, labels: Iterable[str]) -> dict[str, Look]:
        """The looks of labels that meet in one section: the study's own, if it knows them all."""
        wanted = list(labels)
        known = {label: self._looks[label] for label in wanted if label in self._looks}
        if len(known) == len(wanted):
            return known
        baselines = {label: look for label, look in known.items() if look in _BASELINES.values()}
        looks = baselines | looks_in_turn(set(wanted) - set(baselines))
        return {label: looks[label] for label in wanted}


def method_colours(records: Iterable[Record]) -> dict[str, str]:
    """Each run's colour, as "#0072b2". Pass all of a study's runs to get the report's colours."""
    runs = list(records)
    labels = label_methods(runs)
    palette = Palette(runs, labels)
    return {run: palette[label].colour for run, label in labels.items()}


def looks_of(looks: Looks, labels: Iterable[str]) -> dict[str, Look]:
    return {label: looks[label] for label in labels}


def looks_in_turn(labels: Iterable[str]) -> dict[str, Look]:
    ordered = sorted(labels, key=natural_order)
    return {label: _look(place, place // len(HUES)) for place, label in enumerate(ordered)}


def _look(hue: int, shade: int) -> Look:
    white, dash = _SHADES[shade % len(_SHADES)]
    channels = bytes.fromhex(HUES[hue % len(HUES)][1:])
    mixed = (round(value + white * (255 - value if white > 0 else value)) for value in channels)
    return Look(f"#{bytes(mixed).hex()}", dash)
