"""How every figure looks. Nothing here outlives the `with` block or touches pyplot."""

import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

INK, FAINT, GRID = "#1f2933", "#616e7c", "#e4e7eb"

# What Linux, Windows and macOS ship for Korean, then for Chinese and Japanese.
_EAST_ASIAN_FAMILIES = (
    *("Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans KR", "NanumGothic", "UnDotum"),
    *("Malgun Gothic", "Apple SD Gothic Neo", "AppleGothic", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Hiragino Sans", "WenQuanYi Zen Hei"),
)
_EAST_ASIAN_FILES = re.compile(
    r"NotoSans(CJK|KR).*(Regular|VF|wght)|NanumGothic\.|UnDotum\.|malgun\."
)

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "figure.titlesize": 10,
    "figure.dpi": 150,
    "savefig.bbox": "standard",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "date.converter": "concise",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), FAINT),
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this: text is never read as mathematics, and Korean is legible.

    Matplotlib labels logarithmic axes with mathematics, so give those to `label_log_axis`.
    """
    with (
        matplotlib.rc_context({**_STYLE, "font.family": ["DejaVu Sans", *_fallback_families()]}),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", "Glyph .* missing from")
        yield
    for warning in caught:
        if str(warning.message).startswith("Glyph "):
            _advise_on_fonts()
        else:
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )


def label_axis(axis: Axis, most: int) -> None:
    """A few round numbers."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))


def label_log_axis(axis: Axis, most: int = 7) -> None:
    """Plain numbers on a logarithmic axis whose limits are set."""
    low, high = sorted(axis.get_view_interval())
    if high / low < 6.5:
        label_axis(axis, most - 1)
    else:
        between = 3 * math.log10(high / low) < most
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if between else (1,), numticks=most + 1))
    axis.set_major_formatter(lambda x, _: _tick_text(x))
    axis.set_minor_locator(NullLocator())  # each tick costs a millisecond


def _tick_text(value: float) -> str:
    if 1e-3 <= value < 1e6:
        return f"{value:,g}"
    return re.sub(r"\.?0*e\+?(-?)0?", r"e\1", f"{value:.2e}")  # 1e-4, not 1.00e-04


@cache
def _fallback_families() -> list[str]:
    if not _known_fallbacks():
        # Matplotlib lists fonts once, and so misses those installed since.
        for path in font_manager.findSystemFonts():
            if _EAST_ASIAN_FILES.match(Path(path).name):
                with suppress(OSError, RuntimeError):
                    font_manager.fontManager.addfont(path)
    known = _known_fallbacks()
    return known[:1] if known and "CJK" in known[0] else known  # one Noto CJK covers all three


def _known_fallbacks() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _EAST_ASIAN_FAMILIES if family in installed]


@cache
def _advise_on_fonts() -> None:
    """One line of advice, in place of Matplotlib's warning for each character."""
    logging.getLogger("harness").warning(
        "Some characters appear as boxes in the figures, as no known font has them. For Korean, "
        "Chinese or Japanese, install Noto Sans CJK (Debian and Ubuntu: fonts-noto-cjk)."
    )
