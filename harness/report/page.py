"""A study's report. It is rebuilt only if its runs, its metric or this package have changed."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.errors import InputError
from harness.records import EarlierRuns, Record
from harness.runs.study import Study, replacing


@dataclass(frozen=True)
class Report:
    path: Path
    verdict: list[str]


def write_report(
    study: Study, records: list[Record], metric: str = "nse", earlier: Sequence[EarlierRuns] = ()
) -> Report:
    """Write report.html, figures/ and tables/ in the study's folder."""
    if not records:
        raise InputError(f"Study '{study.name}' has no runs to report on in {study.output}.")
    path, manifest = study.folder / "report.html", study.folder / ".report.json"
    fingerprint = _fingerprint(study, records, metric)
    # Not the study's lock, which another sweep must be able to take meanwhile.
    with FileLock(study.folder / ".report.lock"):
        old = _read(manifest)
        old_files = {study.folder / name for name in old.get("files", ())}
        if old.get("fingerprint") == fingerprint and all(map(Path.exists, {path, *old_files})):
            return Report(path, old["verdict"])

        from harness.report.build import build_report  # SciPy and Matplotlib take over a second

        _write(manifest, {"files": old.get("files", [])})  # a kill from here on must not be reused
        verdict, files = build_report(study, records, metric, path)
        for stale in old_files - set(files):  # only our own: users keep files here too
            if stale.parent in (study.folder / "figures", study.folder / "tables"):
                stale.unlink(missing_ok=True)
        names = [file.relative_to(study.folder).as_posix() for file in files]
        _write(manifest, {"fingerprint": fingerprint, "verdict": verdict, "files": names})
    return Report(path, verdict)


def _fingerprint(study: Study, records: list[Record], metric: str) -> str:
    runs = sorted(f"{run.run} {run.finished} {run.status} {run.train_seconds}" for run in records)
    digest = hashlib.sha256(json.dumps([study.name, metric, runs]).encode())
    for source in sorted(
        [*Path(__file__).parent.rglob("*.py"), Path(__file__).with_name("page.html")]
    ):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _read(manifest: Path) -> dict[str, Any]:
    try:
        return json.loads(manifest.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _write(manifest: Path, content: dict[str, Any]) -> None:
    with replacing(manifest) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")
