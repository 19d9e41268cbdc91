"""A table, and its CSV, Markdown and LaTeX forms, in all of which users' text stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path

from harness.report.text.wording import decimals_for, numbers
from harness.runs.files import as_text, replacing

Row = Mapping[str, str | float]
_DECIMALS = {"Seconds": 3, "p (Holm)": 4, "Mean rank": 2, "Area": 3, "Chance of beating": 2}

_MOST_CHARACTERS_OF_NAMES = 36
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # or the row above would take them as its options
    | {
        "×": r"\texttimes{}",
        "²": r"\textsuperscript{2}",
        "³": r"\textsuperscript{3}",
        "µ": r"\textmu{}",
    }
)


@dataclass(frozen=True)
class ResultTable:
    name: str  # the files' stem
    title: str
    scope: str  # the data and the budget; empty for a table that is meant for programs
    rows: Sequence[Row]
    note: str = ""
    detail: bool = False  # whether a reader can do without it at first
    decimals: Mapping[str, int | None] = field(default_factory=dict)  # by column; else by size
    csv_only: Sequence[str] = ()  # columns for which a page has no room
    alike: Sequence[str] = ()  # columns of one quantity, which share the format of the first
    by_row: bool = False  # whether it is a row's numbers that are alike, and share a format

    @property
    def caption(self) -> str:
        return f"{self.title}: {self.scope}"

    @cached_property
    def columns(self) -> dict[str, bool]:
        """Each column's heading, and whether it holds numbers."""
        kinds = {name: not isinstance(cell, str) for row in self.rows for name, cell in row.items()}
        return {name: kind for name, kind in kinds.items() if name not in self.csv_only}

    @cached_property
    def cells(self) -> list[list[str]]:
        grid = [[row.get(name, "") for name in self.columns] for row in self.rows]
        if self.by_row:
            return [_texts(row, None) for row in grid]
        columns = dict(zip(self.columns, zip(*grid, strict=True), strict=True))
        decimals = {**_DECIMALS, **self.decimals}
        if self.alike:
            shared = decimals.get(first := self.alike[0]) or decimals_for(columns[first])
            decimals |= dict.fromkeys(self.alike, shared)
        texts = [_texts(column, decimals.get(name)) for name, column in columns.items()]
        return [list(row) for row in zip(*texts, strict=True)]

    def csv(self) -> str:
        """Every column at full precision. A CSV file has no caption, so the scope is a column."""
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        scope = {"Scope": self.scope} if self.scope else {}
        writer.writerow(map(as_text, [*names, *scope]))
        for row in self.rows:
            cells = [*(row.get(name, "") for name in names), *scope.values()]
            writer.writerow(as_text(cell) if cell == cell else "" for cell in cells)
        return text.getvalue()

    def markdown(self) -> str:
        heading, *body = (map(_markdown, line) for line in (self.columns, *self.cells))
        rule = ["---:" if numeric else "---" for numeric in self.columns.values()]
        lines = [f"| {' | '.join(line)} |" for line in (heading, rule, *body)]
        parts = (f"**{_markdown(self.caption)}**", "\n".join(lines), _markdown(self.note))
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        lines = [list(map(_stacked, self.columns)), *([*map(_latex, row)] for row in self.cells)]
        heading, *body = (" & ".join(line) + r" \\" for line in lines)
        alignment = "".join("r" if numeric else "l" for numeric in self.columns.values())
        tabular = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *body]
        tabular += [r"\bottomrule", r"\end{tabular}%"]
        parts = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(f'{self.caption}. {self.note}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *tabular,
            "}",
            r"\end{table}",
        ]
        return "\n".join(parts) + "\n"

    def save(self, folder: Path, prefix: str) -> list[Path]:
        """Write the table's files in `folder`, with `prefix` before their names; returns them."""
        texts = {"csv": self.csv()}
        if self.scope:
            texts |= {"md": self.markdown(), "tex": self.latex()}
        paths = [folder / f"{prefix}{self.name}.{suffix}" for suffix in texts]
        for path, text in zip(paths, texts.values(), strict=True):
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")
        return paths


def _texts(cells: Sequence[str | float], decimals: int | None) -> list[str]:
    written = iter(numbers([cell for cell in cells if not isinstance(cell, str)], decimals))
    return [cell if isinstance(cell, str) else next(written) for cell in cells]


def beaten(labels: Sequence[str], wins: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Whom each row of a leaderboard beats: by name if they are few, else as "ranks 3–9"."""
    ranks = {label: rank for rank, label in enumerate(labels, start=1)}
    losers: dict[str, list[int]] = {label: [] for label in labels}
    for winner, loser in wins:
        losers[winner].append(ranks[loser])
    return {label: _rows_named(sorted(places), labels) for label, places in losers.items()}


def _rows_named(places: list[int], labels: Sequence[str]) -> str:
    names = ", ".join(labels[place - 1] for place in places)
    if len(names) <= _MOST_CHARACTERS_OF_NAMES or len(places) == 1:
        return names
    spans = [[*span] for _, span in groupby(enumerate(places), key=lambda pair: pair[1] - pair[0])]
    ends = [dict.fromkeys((span[0][1], span[-1][1])) for span in spans]
    return "ranks " + ", ".join("–".join(map(str, pair)) for pair in ends)


def _markdown(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$~])", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _stacked(heading: str) -> str:
    """A heading on short lines, so that the table fits the page without much shrinking."""
    lines = textwrap.wrap(heading, 10, break_long_words=False)
    return r"\shortstack{" + r"\\".join(map(_latex, lines)) + "}"


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
