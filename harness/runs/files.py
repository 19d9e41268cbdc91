"""Write files so that a reader sees the old one or the new one, and never half of either."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table so that a spreadsheet shows users' text, and never runs it as a formula."""
    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(include=["object", "string"]):
        safe[name] = safe[name].map(as_text)
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8")


def as_text(value: Any) -> Any:
    """A cell's value, with an apostrophe before what a spreadsheet would take for a formula."""
    formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if formula else value


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` in one step if the writing succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into one message."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"Cannot write in {folder}: {reason}. Finished runs are kept. Make room or lift what "
            "blocks it, then repeat the command; or name another folder with output=."
        ) from error
