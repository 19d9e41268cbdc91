"""Put the report together: analyse the runs, draw, save the files, and fill the page."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.records import EarlierRuns, Record
from harness.report.document import Part, write_page
from harness.report.figures import gallery
from harness.report.figures.charts import Figure, save_chart
from harness.report.figures.colours import Palette
from harness.report.figures.export import script_bundle
from harness.report.figures.forecasts import detail_for
from harness.report.findings import Section, analyse
from harness.report.stats.comparisons import Comparison
from harness.report.stats.problems import ProblemRuns
from harness.runs.study import Study

MOST_SAVED = 6  # tasks, and as many problems, whose figures become files; each takes a second


@dataclass(frozen=True)
class Built:
    verdict: list[str]
    files: dict[Path, str]  # all beside the page; a figure's with the digest of its chart


def build_report(
    study: Study,
    records: list[Record],
    metric: str,
    earlier: Sequence[EarlierRuns],
    *,
    all_figures: bool,
    saved: Mapping[Path, str],
) -> Built:
    """Write the page and the files beside it. Figures that `saved` shows to be there are kept."""
    findings = analyse(study, records, metric, earlier)
    palette = Palette(records, findings.labels)
    tasks = sum(isinstance(section.subject, Comparison) for section in findings.sections)
    detail = detail_for(tasks)
    figure_folder, table_folder = study.folder / "figures", study.folder / "tables"
    for folder in (figure_folder, table_folder):
        folder.mkdir(exist_ok=True)
    files = {path: "" for table in findings.tables for path in table.save(table_folder, "")}
    prefixes = _figure_prefixes(findings.sections, all_figures)

    # The helper process renders, while this one goes on to the next section.
    with ThreadPoolExecutor(1) as queue:
        bundle, exports, parts = queue.submit(script_bundle), [], []

        def export(figure: Figure, stem: str, scope: str) -> None:
            spec = figure.spec(scope)
            digest = hashlib.sha256(json.dumps(spec).encode()).hexdigest()[:16]
            paths = [figure_folder / f"{stem}.{kind}" for kind in ("png", "pdf")]
            files.update(dict.fromkeys(paths, digest))
            if not all(saved.get(path) == digest and path.exists() for path in paths):
                exports.append(queue.submit(save_chart, spec, paths))

        try:
            for section, prefix in zip(findings.sections, prefixes, strict=True):
                looks = palette.looks(gallery.labels_of(section.subject))
                figures = gallery.draw(section.subject, looks, study.runs.predictions, detail)
                if prefix is not None:
                    for figure in figures:
                        export(figure, prefix + figure.name, section.title)
                tables = {t.name: t.save(table_folder, section.prefix) for t in section.tables}
                files.update((path, "") for paths in tables.values() for path in paths)
                parts.append(Part(section, looks, figures, tables))
            write_page(study.report_path, study.name, findings, earlier, parts, bundle.result())
            for finished in exports:
                finished.result()
        except BaseException:
            queue.shutdown(cancel_futures=True)
            for path in [study.report_path, *files]:  # half a report would mislead
                path.unlink(missing_ok=True)
            raise
    return Built(findings.verdict, files)


def _figure_prefixes(sections: list[Section], all_figures: bool) -> list[str | None]:
    """How each section's figure files are named; None where it has none."""
    totals = Counter(type(s.subject) for s in sections if s.question != "earlier")
    seen = Counter[type]()
    prefixes: list[str | None] = []
    for section in sections:
        kind = type(section.subject)
        if section.question == "earlier":
            prefixes.append(section.prefix if all_figures else None)
            continue
        seen[kind] += 1
        if kind in (Comparison, ProblemRuns) and seen[kind] > MOST_SAVED and not all_figures:
            prefixes.append(None)
        else:
            prefixes.append("" if kind is ProblemRuns and totals[kind] == 1 else section.prefix)
    return prefixes
