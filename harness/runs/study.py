"""A study's folder: its runs, and the tables that are rebuilt from them."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.records import Record
from harness.runs.catalogue import Catalogue, request_key, sort_out
from harness.runs.files import replacing, write_csv, writing_in
from harness.runs.store import RECORD, RunStore
from harness.runs.tables import curves_table, results_table

_MOST_DAMAGE_LINES = 5


class Study:
    def __init__(self, output: Path, name: str) -> None:
        self.output, self.name, self.folder = output, name, output / name
        self.runs = RunStore(self.folder / "runs")
        self.trials = RunStore(self.folder / "tuning")
        self.results_path = self.folder / "results.csv"
        self.earlier_path = self.folder / "earlier.csv"
        self.curves_path = self.folder / "curves.csv"
        self.report_path = self.folder / "report.html"
        self.lock = FileLock(self.folder / ".lock")
        self._requests_path = self.folder / "current.json"

    def mark_current(self, records: Iterable[Record]) -> list[str]:
        """Declare these runs' series and code current. Returns a line on any damage mended."""
        with writing_in(self.folder), self.lock:
            requests, now = self._requests(), time.time()
            was_damaged = requests is None and bool(self.runs.names())
            requests = requests or {}
            for record in records:
                requests[request_key(record)] = [now, record.facts.version]
            with replacing(self._requests_path) as draft:
                draft.write_text(json.dumps(requests, indent=1), encoding="utf-8")
        if was_damaged:
            return [f"{self._requests_path} was missing or damaged, and is written anew."]
        return []

    def catalogue(self) -> Catalogue:
        """All stored runs, divided into current and earlier ones, with a line on any damage."""
        records, requests = list(self.runs.records()), self._requests()
        unreadable = set(self.runs.names()) - {record.run for record in records}
        damage = [
            f"{self.runs.folder / run / RECORD} is missing or damaged, so the run is left out. "
            "Repeat the command that made it."
            for run in sorted(unreadable)
            if (self.runs.folder / run).is_dir()
        ]
        if requests is None and records:
            damage.append(
                f"{self._requests_path} is missing or damaged, so the newest runs count as "
                "current. The next run or sweep writes it anew."
            )
        return replace(sort_out(records, requests or {}), damage=damage[-_MOST_DAMAGE_LINES:])

    def records(self) -> list[Record]:
        """The runs on the current version of their series and of the code."""
        return self.catalogue().current

    def write_tables(self) -> Catalogue:
        """Rebuild results.csv, earlier.csv and curves.csv from the run folders."""
        self.runs.remove_abandoned_drafts()
        self.trials.remove_abandoned_drafts()
        with writing_in(self.folder), self.lock:
            catalogue = self.catalogue()
            if catalogue.earlier:  # first, so that no run is ever in neither table
                write_csv(results_table(catalogue.earlier_records), self.earlier_path)
            write_csv(results_table(catalogue.current), self.results_path)
            if not catalogue.earlier:
                self.earlier_path.unlink(missing_ok=True)
            write_csv(curves_table(catalogue.current), self.curves_path)
        return catalogue

    def _requests(self) -> dict[str, Any] | None:
        try:
            requests = json.loads(self._requests_path.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None
        return requests if isinstance(requests, dict) else None
