"""The report as one HTML file, which holds its script, its data and its tables' files."""

import base64
import gzip
import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from harness.records import EarlierRuns
from harness.report.figures.charts import Figure
from harness.report.figures.colours import Looks
from harness.report.findings import Findings, Section
from harness.report.stats.across import AcrossProblems
from harness.report.stats.comparisons import Comparison
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.swept import SweptSetting
from harness.report.text.tables import ResultTable
from harness.report.text.wording import counted
from harness.runs.files import replacing

_WEB = Path(__file__).with_name("web")
_QUESTIONS = {
    "optimizes": "Which optimizes better?",
    "forecasts": "Which forecasts better?",
    "earlier": "Earlier runs",
}
_MOST_OPEN = 6  # sections of one kind; of more, all start folded
_MOST_ROWS = 200  # of a table; its files hold all
# An A4 page inside its margins, a digit's width and a cell's padding in ems, and a size in pixels.
_PAPER, _DIGIT, _PADDING, _PRINT_FONT = 700, 0.62, 0.8, 10.5
_WRAPPED = 14  # characters to which a column of words can shrink


@dataclass(frozen=True, eq=False)
class Part:
    """A section with what was made for it."""

    section: Section
    looks: Looks
    figures: list[Figure]
    table_files: dict[str, list[Path]]  # by the table's name


def write_page(
    path: Path,
    name: str,
    findings: Findings,
    earlier: Sequence[EarlierRuns],
    parts: list[Part],
    bundle: str,
) -> None:
    """Write the page. `bundle` is the charting library's script."""
    environment = _environment()
    pieces: Any = environment.get_template("pieces.html").module
    lead = _first_screen(parts)
    keys = {part: f"section-{number}" for number, part in enumerate(parts, start=1)}
    alike = Counter((part.section.question, _kind(part.section)) for part in parts)
    questions: dict[str, list[dict[str, Any]]] = {}
    for part, key in keys.items():
        section, kind = part.section, _kind(part.section)
        are_few = section.question != "earlier" and alike[section.question, kind] <= _MOST_OPEN
        entry: dict[str, Any] = {"key": key, "section": section, "is_open": are_few or part is lead}
        entry["kind"] = kind if alike[section.question, kind] > 1 else ""
        body = pieces.body(part, key, part.figures[1:] if part is lead else part.figures)
        data = _data(part)
        if entry["is_open"]:  # plain, since printing would not wait for it to be unpacked
            entry |= {"body": body, "data": data | {"files": _packed(data["files"])}}
        else:
            entry["packed"] = _packed(data | {"body": body})
        questions.setdefault(_QUESTIONS[section.question], []).append(entry)

    scripts = [bundle, *((_WEB / file).read_text("utf-8") for file in ("figures.js", "page.js"))]
    page = environment.get_template("page.html").render(
        name=name,
        findings=findings,
        earlier=earlier,
        lead=lead,
        lead_key=keys[lead] if lead else "",
        questions=questions,
        style=(_WEB / "page.css").read_text("utf-8"),
        scripts=scripts,
        allowed=" ".join(map(_permission, scripts)),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


def _first_screen(parts: list[Part]) -> Part | None:
    """The part whose first figure goes under the answer."""
    drawn = [part for part in parts if part.figures and part.section.question != "earlier"]
    if not drawn:
        return None
    first = drawn[0].section.subject
    if isinstance(first, AcrossProblems) and first.ranking.series == 1:
        # A sweep on one series is about its swept setting, more than about ranks.
        return next((p for p in drawn if isinstance(p.section.subject, SweptSetting)), drawn[0])
    return drawn[0]


def _kind(section: Section) -> str:
    """What a section is one of; empty for an overview."""
    match section.subject:
        case Comparison():
            return "task"
        case ProblemRuns():
            return "problem"
        case AcrossProblems(kind=name) if name:
            return "class of problem"
    return ""


def _data(part: Part) -> dict[str, Any]:
    """What the script needs: the charts, their rows, and the text of the tables' files."""
    charts = {figure.name: figure.spec(part.section.title) for figure in part.figures}
    datasets = {name: rows for c in charts.values() for name, rows in c.pop("datasets").items()}
    files = {
        path.name: path.read_text("utf-8") for paths in part.table_files.values() for path in paths
    }
    return {"charts": charts, "datasets": datasets, "files": files}


def _packed(data: dict[str, Any]) -> str:
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _permission(script: str) -> str:
    """The Content-Security-Policy's source that lets exactly this script run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _print_font(table: ResultTable) -> float:
    """The size in pixels at which every column fits across the paper."""
    ems = 0.0
    for place, (heading, numeric) in enumerate(table.columns.items()):
        longest = max((len(row[place]) for row in table.cells[:_MOST_ROWS]), default=0)
        word = max(map(len, heading.split()), default=0)
        ems += _DIGIT * max(word, longest if numeric else min(longest, _WRAPPED)) + _PADDING
    return round(min(_PRINT_FONT, _PAPER / max(ems, 1)), 1)


def _sort_key(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, int | float) and math.isfinite(value) else ""


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"print_font": _print_font, "sort_key": _sort_key, "counted": counted}
    environment.globals["most_rows"] = _MOST_ROWS
    return environment
