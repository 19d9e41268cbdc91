"""Put the report together: judge, draw, tabulate, and fill the page."""

import base64
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from harness.records import Record
from harness.report.figures import forecasts, progress, rankings
from harness.report.figures.canvas import Canvas
from harness.report.figures.palette import MOST_DRAWN, Palette
from harness.report.figures.style import styled
from harness.report.stats.across import judge_across
from harness.report.stats.comparisons import Comparison, compare
from harness.report.stats.criterion import Criterion
from harness.report.stats.duels import judge
from harness.report.text import listings, prose
from harness.report.text.papers import paper_tables
from harness.report.text.tables import Table
from harness.report.text.verdict import study_verdict, task_verdict
from harness.report.text.wording import counted, troubles
from harness.runs.study import Study, replacing

MOST_ILLUSTRATED = 6  # comparisons; the figures of each take a second or two
_FIGURES = {
    "spread": "Spread over seeds",
    "heat_map": "Optimizer by architecture",
    "convergence": "Convergence",
    "targets": "Cost of reaching the baselines",
    "hydrograph": "Hydrograph of the leading methods' median runs",
    "scatter": "Forecast against observed",
    "ranks": "Ranks across tasks",
}


@dataclass(frozen=True)
class Picture:
    title: str
    stem: str
    png: str  # base64
    inches: float


@dataclass
class Section:
    title: str
    prefix: str  # of its files' names
    tables: list[Table]
    verdict: list[str] = field(default_factory=list)
    colours: Mapping[str, str] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    note: str = ""
    paragraph: str = ""


def build_report(
    study: Study, records: list[Record], metric: str, path: Path
) -> tuple[list[str], list[Path]]:
    """Write the page at `path` and the files beside it; return the verdict and those files."""
    comparisons = compare(records, Criterion(metric))
    standings = [judge(comparison, study.runs.predictions) for comparison in comparisons]
    overalls = judge_across(comparisons)
    verdict, palette = study_verdict(standings, overalls), Palette(comparisons)
    for folder in ("figures", "tables"):
        (study.folder / folder).mkdir(exist_ok=True)
    sections: list[Section] = []
    files: list[Path] = []

    def add(section: Section, canvases: Mapping[str, Canvas | None]) -> None:
        sections.append(section)
        for table in section.tables:
            files.extend(table.save(study.folder / "tables", section.prefix))
        for name, canvas in canvases.items():
            if canvas:
                stem = section.prefix + name
                png, pdf = (study.folder / "figures" / f"{stem}.{kind}" for kind in ("png", "pdf"))
                files.extend(map(canvas.save, (png, pdf)))
                encoded = base64.b64encode(png.read_bytes()).decode()
                inches = canvas.figure.get_figwidth()
                section.pictures.append(Picture(_FIGURES[name], stem, encoded, inches))

    with styled():
        for place, overall in enumerate(overalls):
            prefix = f"across-{place + 1}-" if len(overalls) > 1 else "across-"
            section = Section(f"Across {overall.title}", prefix, listings.overall_tables(overall))
            section.colours = {label: palette[label].colour for label in overall.mean_ranks}
            add(section, {"ranks": rankings.draw_ranks(overall, palette)})
        for place, standing in enumerate(standings):
            comparison, several = standing.comparison, len(standings) > 1
            section = Section(
                comparison.title,
                f"{place + 1}-{_file_name(comparison.task)}-" if several else "",
                paper_tables(comparison) + listings.task_tables(standing),
                task_verdict(standing) if several else [],
                {entry.label: palette[entry].colour for entry in comparison.entries},
                note=_figure_note(comparison, place),
                paragraph=prose.methods_paragraph(standing),
            )
            add(section, _draw(study, comparison, palette) if place < MOST_ILLUSTRATED else {})

    with replacing(path) as draft:
        draft.write_text(_render(study, records, verdict, sections), encoding="utf-8")
    return verdict, files


def _draw(study: Study, comparison: Comparison, palette: Palette) -> dict[str, Canvas | None]:
    shown = forecasts.showcase(comparison, palette, study.runs.predictions)
    return {
        "spread": rankings.draw_spread(comparison, palette),
        "heat_map": rankings.draw_heat_map(comparison),
        "convergence": progress.draw_convergence(comparison, palette),
        "targets": progress.draw_targets(comparison, palette),
        "hydrograph": forecasts.draw_flows(shown) if shown else None,
        "scatter": forecasts.draw_scatter(shown) if shown else None,
    }


def _figure_note(comparison: Comparison, place: int) -> str:
    if place >= MOST_ILLUSTRATED:
        return (
            f"Only a study's first {MOST_ILLUSTRATED} comparisons are drawn. "
            "For this one's figures, run it in a study of its own."
        )
    many = len(comparison.entries) - len(comparison.baselines) > MOST_DRAWN
    return f"The figures show the best {MOST_DRAWN} methods; the tables have all." if many else ""


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")[:40] or "task"


def _render(
    study: Study, records: list[Record], verdict: list[str], sections: list[Section]
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tasks = len({record.data_digest for record in records})
    summary = (counted(len(records), "run"), counted(tasks, "task"), troubles(records))
    return environment.get_template("page.html").render(
        name=study.name,
        summary=" · ".join(filter(None, summary)),
        verdict=verdict,
        sections=sections,
        problems=Counter(
            (run.data, " + ".join(filter(None, (run.model, run.optimizer))), run.status, run.note)
            for run in records
            if run.status != "ok"
        ),
        settings=prose.shared_settings(records),
        commands=prose.commands(records),
    )
