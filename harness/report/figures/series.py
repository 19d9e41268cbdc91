"""A file's columns as they were read, for `inspect`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.report.figures.charts import Figure
from harness.report.figures.colours import HUES, WARNING, Look
from harness.report.figures.timeline import Timeline

_SHADES = ("#fdf0d5", "#dff3ea")
_SUSPECT, _SUSPECT_LOOK = "suspect value", Look(WARNING, symbol="triangle")


def draw_series(
    path: Path,
    title: str,
    columns: Mapping[str, pd.Series],
    blocks: Mapping[str, tuple[Any, Any]] | None = None,
    suspects: Mapping[str, Sequence[Any]] | None = None,
) -> None:
    """Write a picture with one panel for each column.

    Args:
        path: The PNG file to write.
        title: The picture's heading.
        columns: Each panel's heading, and its values by time. NaN is a gap.
        blocks: Periods to shade, such as "test", with their first and last times.
        suspects: For a panel's heading, the times to mark.
    """
    blocks, suspects = blocks or {}, suspects or {}
    looks = {
        name: Look(_SHADES[(place - len(blocks)) % len(_SHADES)], symbol="area")
        for place, name in enumerate(blocks)
    }
    columns = {heading: column for heading, column in columns.items() if len(column)}
    panels = []
    for heading, column in columns.items():
        ordered = column.sort_index()
        timeline = Timeline(ordered.index, points=1600)
        rows = [timeline.shade(name, looks[name], *ends) for name, ends in blocks.items()]
        rows.append(timeline.line("", Look(HUES[0]), ordered.to_numpy(dtype=float), width=1))
        if times := sorted(suspects.get(heading, ())):
            looks[_SUSPECT] = _SUSPECT_LOOK
            marked = Timeline(pd.DatetimeIndex(times))
            rows.append(marked.marks(np.ones(len(times)), _SUSPECT, _SUSPECT_LOOK))
        panels.append(timeline.panel(rows, "", height=100, title=heading))
    ends = [end for column in columns.values() for end in column.index.sort_values()[[0, -1]]]
    caption = f"From {min(ends):%Y-%m-%d} to {max(ends):%Y-%m-%d}." if ends else ""
    Figure("series", title, caption, panels, looks).save(path)
