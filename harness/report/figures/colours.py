"""One look for each method: in every figure, on the page and in MLflow. Imports nothing heavy."""

import colorsys
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from harness.records import Record
from harness.report.stats.methods import label_methods

INK, FAINT, GRID, RAIN, WARNING = "#1f2933", "#616e7c", "#e4e7eb", "#8fb4d6", "#c81e1e"
# Okabe and Ito's colours for colour-blind readers, then four of Paul Tol's.
HUES = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#44aa99"),
)
SOLID = (1, 0)


@dataclass(frozen=True)
class Look:
    colour: str
    dash: tuple[int, ...] = SOLID  # the lengths of strokes and gaps, in pixels
    symbol: Literal["line", "area", "triangle"] = "line"  # in legends


OBSERVED = Look("#000000")
_BASELINES = {
    "persistence": Look("#9aa5b1", (2, 2)),
    "linear": Look("#8c5a2b", (6, 3)),
    "climatology": Look("#9467bd", (6, 2, 2, 2)),
}
# Methods that share a hue differ in lightness and dash.
_SHADES = ((1.0, SOLID), (1.35, (7, 3)), (0.65, (3, 2)), (1.55, (9, 2, 2, 2)), (0.8, (12, 3)))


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
        if len(family_of) <= len(HUES) - 2 or len(families) == 1:
            self._looks |= looks_in_turn(family_of)
            return
        # Among many methods the hue names the optimizer, and the shade its model or settings.
        for hue, family in enumerate(sorted(families, key=natural_order)):
            for shade, label in enumerate(families[family]):
                self._looks[label] = _look(hue, shade + hue // len(HUES))

    def __getitem__(self, label: str) -> Look:
        return self._looks[label]

    def looks(self, labels: Iterable[str]) -> dict[str, Look]:
        """The looks of labels that meet in one figure: the study's own, if it knows them all."""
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


def looks_in_turn(labels: Iterable[str]) -> dict[str, Look]:
    ordered = sorted(labels, key=natural_order)
    return {label: _look(place, place // len(HUES)) for place, label in enumerate(ordered)}


def natural_order(text: str) -> list[tuple[str, int]]:
    """A sort key by which "10-32-1" comes before "10-128-1"."""
    return [(words, int(digits or -1)) for words, digits in re.findall(r"(\D*)(\d*)", text)]


def _look(hue: int, shade: int) -> Look:
    factor, dash = _SHADES[shade % len(_SHADES)]
    channels = [value / 255 for value in bytes.fromhex(HUES[hue % len(HUES)][1:])]
    angle, lightness, saturation = colorsys.rgb_to_hls(*channels)
    shaded = colorsys.hls_to_rgb(angle, min(0.78, lightness * factor), saturation)
    return Look("#" + bytes(round(255 * value) for value in shaded).hex(), dash)
