"""Figures laid out in inches. A layout engine would draw each of them twice."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from harness.runs.files import replacing

_LINE = 0.19  # inches for a line of the title


class Canvas:
    """A titled figure whose panels are placed from the top left corner, below the title."""

    def __init__(self, title: str, width: float, height: float) -> None:
        pieces = text_width([title], size=10) / (width - 0.6)
        lines = textwrap.wrap(title, max(1, int(len(title) / max(pieces, 1))))
        self._top = 0.14 + _LINE * len(lines)
        self._width, self._height = width, height + self._top
        self.figure = Figure(figsize=(self._width, self._height))
        corner = (0.1 / width, 1 - 0.1 / self._height)
        self.figure.text(*corner, "\n".join(lines), size=10, va="top")

    def panel(self, left: float, top: float, width: float, height: float) -> Axes:
        x, y = self._fraction(left, top + height)
        return self.figure.add_axes((x, y, width / self._width, height / self._height))

    def legend(self, left: float, top: float, lines: dict[str, Any], columns: int = 1) -> None:
        self.figure.legend(
            list(lines.values()),
            list(lines),
            loc="upper left",
            bbox_to_anchor=self._fraction(left, top),
            ncols=columns,
            borderaxespad=0,
            borderpad=0,
            handlelength=2.6,
        )

    def save(self, path: Path) -> Path:
        # Without a date, the same runs give the same bytes.
        metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
        with replacing(path) as draft:
            self.figure.savefig(draft, metadata=metadata, dpi="figure", bbox_inches=None)
        return path

    def _fraction(self, left: float, top: float) -> tuple[float, float]:
        return left / self._width, 1 - (top + self._top) / self._height


def text_width(texts: Iterable[str], size: float = 9) -> float:
    """The widest text's width in inches."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(text, font, ismath=False)[0] for text in texts), default=0) / 72


def fitted(text: str, width: int) -> str:
    """An axis label in at most two lines."""
    return "\n".join(textwrap.wrap(text, width, max_lines=2, placeholder="…"))
