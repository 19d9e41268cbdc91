"""A table, and its CSV, Markdown and LaTeX forms, in all of which users' text stays text."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from harness.report.text.wording import number
from harness.runs.study import replacing, write_csv

Row = Mapping[str, str | float]

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # or the row above would take them as its options
    | {"²": r"\textsuperscript{2}", "³": r"\textsuperscript{3}", "µ": r"\textmu{}"}
)


@dataclass(frozen=True)
class Table:
    name: str  # the files' stem
    title: str
    scope: str  # the data and the budget
    rows: Sequence[Row]
    note: str = ""

    @property
    def caption(self) -> str:
        return f"{self.title}: {self.scope}"

    @cached_property
    def columns(self) -> dict[str, bool]:
        """Each column's heading, and whether it holds numbers."""
        return {name: not isinstance(cell, str) for row in self.rows for name, cell in row.items()}

    @cached_property
    def cells(self) -> list[list[str]]:
        return [[_text(row.get(name, "")) for name in self.columns] for row in self.rows]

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
        csv, markdown, latex = (folder / f"{prefix}{self.name}.{x}" for x in ("csv", "md", "tex"))
        # A CSV file has no caption to say "synthetic" or "unequal cost".
        write_csv(pd.DataFrame([{**row, "Scope": self.scope} for row in self.rows]), csv)
        for path, text in ((markdown, self.markdown()), (latex, self.latex())):
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")
        return [csv, markdown, latex]


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else number(cell)


def _markdown(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$~])", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _stacked(heading: str) -> str:
    """A heading on short lines, so that the table fits the page without much shrinking."""
    lines = textwrap.wrap(heading, 10, break_long_words=False)
    return r"\shortstack{" + r"\\".join(map(_latex, lines)) + "}"


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
