"""The tags that the harness sets, and how they are told from those that a user set or edited.

A ledger is a hidden tag with a checksum of each tag as the harness last gave it. Only a tag that
still matches its checksum is ever changed or removed.
"""

import re
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from harness.plugin.fields import format_value

Tags = dict[str, str]
TagChanges = Mapping[str, str | None]  # None removes a tag

KEY, FINISHED = "harness.key", "harness.finished"
NAME, PARENT, COLOUR = "mlflow.runName", "mlflow.parentRunId", "mlflow.runColor"
DESCRIPTION = "mlflow.note.content"
METHOD, TASK, CURRENT, MEDIAN = "method", "task", "current", "median_seed"
# MLflow's pages hide the tags that start with "mlflow.".
FILES, SETTINGS, ORIGIN = "mlflow.harness.files", "mlflow.harness.settings", "mlflow.harness.origin"
CONTENT_LEDGER, LABEL_LEDGER = "mlflow.harness.content", "mlflow.harness.labels"
INDEXED = (KEY, FINISHED, FILES, SETTINGS, ORIGIN, LABEL_LEDGER, CURRENT)

LONGEST_NAME, _LONGEST_VALUE = 250, 5000


def changes(stored: Tags, wanted: Tags, ledger: str) -> dict[str, str | None]:
    """What turns the harness's tags of one ledger into `wanted`, and leaves a user's alone."""
    if ledger in stored:
        given = set(stored[ledger].split())
        ours = {key for key, value in stored.items() if checksum(key, value) in given}
    else:
        ours = _given_in_format_1(stored) & wanted.keys()
    result: dict[str, str | None] = dict.fromkeys(ours - wanted.keys())
    for key, value in {**wanted, ledger: ledger_of(wanted)}.items():
        is_users = key in stored and key not in ours and key != ledger
        if not is_users and stored.get(key) != value:
            result[key] = value
    return result


def ledger_of(wanted: Tags) -> str:
    return " ".join(checksum(key, value) for key, value in wanted.items())


def as_texts(values: Mapping[str, Any]) -> Tags:
    """Tags or parameters within MLflow's limits. Empty ones are left out."""
    return {as_key(key): as_text(value) for key, value in values.items() if value != ""}


@cache
def as_key(name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", name)[:LONGEST_NAME]


def as_text(value: Any, longest: int = _LONGEST_VALUE) -> str:
    # A file's name may hold bytes that are no valid text.
    text = value if isinstance(value, str) else format_value(value)
    text = text.encode(errors="replace").decode()
    return text if len(text) <= longest else text[: longest - 3] + "..."


def like(text: str) -> str:
    """A pattern for MLflow's LIKE that matches `text`, and in which no quote ends the string."""
    return re.sub(r"""['"`\\%]""", "_", text)


def checksum(*texts: str) -> str:
    return format(zlib.crc32("=".join(texts).encode()), "x")


def _given_in_format_1(stored: Tags) -> set[str]:
    """Format 1 kept no ledger. These are the tags that it gave, and that are now worded anew."""
    if KEY not in stored:
        return set()
    if stored[KEY].startswith("sweep-") or stored.get("kind") == "sweep":
        return {"command", NAME} if stored.get(NAME, "").startswith("sweep ") else {"command"}
    method = "+".join(filter(None, (stored.get("model"), stored.get("optimizer"))))
    seed = f" seed {stored['seed']}" if "seed" in stored else ""
    given = {METHOD: method, NAME: as_text(f"{method}{seed} ({stored.get('data')})", LONGEST_NAME)}
    return {PARENT} | {key for key, value in given.items() if stored.get(key) == value}
