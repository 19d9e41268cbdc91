"""A study's report. It is rebuilt only if its runs, its metric or this package have changed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.errors import InputError
from harness.records import EarlierRuns, Record
from harness.report.figures import export
from harness.runs.files import replacing, writing_in
from harness.runs.identity import digest
from harness.runs.study import Study

_SOURCES = (".py", ".html", ".css", ".js")


@dataclass(frozen=True)
class Report:
    path: Path
    verdict: list[str]


def write_report(
    study: Study,
    records: list[Record],
    metric: str = "nse",
    earlier: Sequence[EarlierRuns] = (),
    *,
    all_figures: bool = False,
) -> Report:
    """Write report.html, figures/ and tables/ in the study's folder.

    If that fails, no report on other runs than these stays in place.

    Args:
        study: Where the runs are stored.
        records: The study's current runs.
        metric: The score that ranks the forecasts.
        earlier: Runs on earlier versions of the data or the code, which get sections of their own.
        all_figures: Write every section's figures as files, not only the first tasks'.
    """
    if not records:
        raise InputError(f"Study '{study.name}' has no runs to report on in {study.output}.")
    path, manifest = study.report_path, study.folder / ".report.json"
    runs = digest([_runs(records), [[e.reason, e.commands, _runs(e.records)] for e in earlier]])
    asked = digest([study.name, metric, _source()])
    # Not the study's lock, which another sweep must be able to take meanwhile.
    with writing_in(study.folder), FileLock(study.folder / ".report.lock"):
        old = _read(manifest)
        charts = old.get("charts", {})
        old_files = {study.folder / name: charts.get(name, "") for name in old.get("files", ())}
        is_current = old.get("runs") == runs
        is_enough = old.get("asked") == asked and old.get("all_figures", False) >= all_figures
        if is_current and is_enough and all(map(Path.exists, {path, *old_files})):
            return Report(path, old["verdict"])

        export.warm_up()
        from harness.report.build import build_report  # SciPy and Altair take most of a second

        if not is_current:
            path.unlink(missing_ok=True)
        # A kill from here on must leave nothing that is reused.
        _write(manifest, {"files": old.get("files", []), "runs": old.get("runs")})
        try:
            built = build_report(
                study, records, metric, earlier, all_figures=all_figures, saved=old_files
            )
        except BaseException:
            if not path.exists():
                _remove(study, old_files)
            raise
        _remove(study, old_files.keys() - built.files.keys())
        names = {file.relative_to(study.folder).as_posix(): d for file, d in built.files.items()}
        charts = {name: drawn for name, drawn in names.items() if drawn}
        about = {"runs": runs, "asked": asked, "all_figures": all_figures}
        _write(manifest, about | {"verdict": built.verdict, "files": list(names), "charts": charts})
    return Report(path, built.verdict)


def _remove(study: Study, files: Iterable[Path]) -> None:
    """Only files that a report wrote: users keep their own in these folders too."""
    for file in files:
        if file.parent in (study.folder / "figures", study.folder / "tables"):
            file.unlink(missing_ok=True)


def _runs(records: list[Record]) -> list[str]:
    """A run's name covers its settings, but not the name of its series or problem."""
    return sorted(
        f"{run.run} {run.finished} {run.status} {run.train_seconds} {run.data} {run.problem} "
        f"{run.facts.flood} {run.facts.drought}"
        for run in records
    )


def _source() -> list[str]:
    files = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in _SOURCES)
    return [path.read_text(encoding="utf-8") for path in files]


def _read(manifest: Path) -> dict[str, Any]:
    try:
        return json.loads(manifest.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _write(manifest: Path, content: dict[str, Any]) -> None:
    with replacing(manifest) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")
