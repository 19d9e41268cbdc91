"""Which of a study's runs are current, and which ran on an earlier version of the series or code.

The current version is the one that a command asked for last. So going back to an earlier file or
commit brings its runs back.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from harness.data.facts import Facts
from harness.records import EarlierRuns, Record
from harness.runs.identity import CORE
from harness.runs.migration import retired_in_format_1

# What makes a run an earlier one: for each reason in words, the version that it ran on.
Reasons = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Catalogue:
    current: list[Record]
    earlier: list[EarlierRuns] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)  # one line for each file that cannot be read

    @property
    def earlier_records(self) -> list[Record]:
        return [record for group in self.earlier for record in group.records]

    @property
    def notes(self) -> list[str]:
        """What the user should be told about the study, a line each."""
        if not self.earlier:
            return self.damage
        count = len(self.earlier_records)
        reasons = dict.fromkeys(group.reason for group in self.earlier)
        commands = dict.fromkeys(command for group in self.earlier for command in group.commands)
        runs, them = ("1 run is", "it") if count == 1 else (f"{count:,} runs are", "them")
        line = (
            f"{runs} in earlier.csv, having run on {' or on '.join(reasons)}. "
            f"To bring {them} up to date: {' && '.join(commands)}"
        )
        return [line, *self.damage]


def request_key(record: Record) -> str:
    """Under this key, current.json says when a command last asked for such a run."""
    return f"asked {record.data_digest} {record.code_digest}"


def sort_out(records: list[Record], requests: Mapping[str, Any]) -> Catalogue:
    """Divide stored runs into current and earlier ones.

    Args:
        records: Every run in the study.
        requests: The content of current.json: for each `request_key`, the time of the last request
            and the version of the series then.
    """
    records = _labelled_apart(records)
    asked = {r.run: requests.get(request_key(r), (r.finished, r.facts.version)) for r in records}
    newest_code: dict[str, str] = {}
    last_asked: dict[str, float] = {}  # for each series
    version_asked: dict[tuple[str, str], float] = {}
    for record in sorted(records, key=lambda record: (record.format, asked[record.run][0])):
        newest_code |= record.code
        moment, version = asked[record.run]
        last_asked[_series_key(record)] = version_asked[_series_key(record), version] = moment
    retired = retired_in_format_1([record for record in records if record.format == 1], requests)

    groups: dict[Reasons, list[Record]] = defaultdict(list)
    for record in sorted(records, key=_table_order):
        reasons = {
            _code_in_words(owner): digest
            for owner, digest in record.code.items()
            if newest_code[owner] != digest
        }
        series, version = _series_key(record), asked[record.run][1]
        if version_asked[series, version] < last_asked[series]:
            reasons[f"an earlier version of {record.data}"] = version
        if record.run in retired:
            reasons["an earlier version of the series or the code"] = retired[record.run]
        groups[tuple(reasons.items())].append(record)
    current = groups.pop((), [])
    return Catalogue(current, [_earlier(runs, why, current) for why, runs in groups.items()])


def _earlier(records: list[Record], reasons: Reasons, current: list[Record]) -> EarlierRuns:
    # A plugin's name and its file change together, and one of them says enough.
    first_words = {version: words for words, version in reversed(reasons)}
    tasks = {(record.data_digest, record.code.get(CORE)) for record in records}
    return EarlierRuns(
        records,
        " and ".join(reversed(first_words.values())),
        _commands(records),
        [r for r in current if r.is_baseline and (r.data_digest, r.code.get(CORE)) in tasks],
    )


def _commands(records: list[Record]) -> list[str]:
    """Baselines come along with any method, so their own commands are needed only alone."""
    methods = [record for record in records if not record.is_baseline] or records
    return list(dict.fromkeys(record.repeat for record in methods))


def _code_in_words(owner: str) -> str:
    return "an earlier version of " + ("the harness" if owner == CORE else owner)


def _series_key(record: Record) -> str:
    """Runs that share this key read one series in one way, though perhaps in several versions."""
    reading = {key: value for key, value in record.recipe.reading.items() if key != "suspect"}
    return json.dumps([record.data, record.facts.target, reading, record.format], sort_keys=True)


def _labelled_apart(records: list[Record]) -> list[Record]:
    """Number the different series that share a name, as two DataFrames do, by their first use."""
    known: dict[str, list[list[Facts]]] = defaultdict(list)  # the versions of each name's series
    labelled = []
    for record in sorted(records, key=lambda record: record.finished):
        facts, namesakes = record.facts, known[_series_key(record)]
        number = _place_among(namesakes, facts) + 1 if facts.sketch else 1
        labelled.append(replace(record, data=f"{record.data} #{number}") if number > 1 else record)
    return labelled


def _place_among(series: list[list[Facts]], facts: Facts) -> int:
    for place, versions in enumerate(series):
        if any(facts.version == other.version for other in versions):
            return place
    for place, versions in enumerate(series):
        if any(map(facts.same_series, versions)):
            versions.append(facts)
            return place
    series.append([facts])
    return len(series) - 1


def _table_order(record: Record) -> tuple[Any, ...]:
    method = (record.is_baseline, record.model, record.optimizer, record.loss)
    return (record.data, record.data_digest, *method, repr(record.settings), record.seed or 0)
