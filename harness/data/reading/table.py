"""What was read, before it is put on a time grid."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from harness.errors import InputError, unknown


@dataclass(frozen=True)
class Table:
    name: str
    # Float columns on a sorted, unique index of whole seconds. Files with different columns stay
    # apart, since their steps may differ until they are resampled.
    parts: tuple[pd.DataFrame, ...]
    utc: bool = False  # the source had time zones; the index holds UTC without saying so
    units: dict[str, str] = field(default_factory=dict)
    words: tuple[str, ...] = ()  # columns that hold text and no number
    notes: tuple[str, ...] = ()
    target: str | None = None  # a bundled series' own
    credit: str = ""
    synthetic: bool = False

    @property
    def columns(self) -> list[str]:
        return [name for part in self.parts for name in part.columns]

    def column(self, name: str, key: str) -> str:
        """The numeric column that the user means by `name` in the setting `key`."""
        if (found := match(name, self.columns)) is not None:
            return found
        if match(name, self.words) is not None:
            raise InputError(f"{key}: column '{name}' of {self.name} holds text and no numbers.")
        raise unknown_column(name, self.columns, key)


def match(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name; failing that, the only one that differs in case, spaces or unit."""
    columns = list(columns)
    for simplify in (str, _folded, lambda text: _folded(_UNIT.sub("", text))):
        wanted = name if simplify is str else _folded(name)
        found = [column for column in columns if simplify(column) == wanted]
        if len(found) == 1:
            return found[0]
    return None


def unknown_column(name: str, columns: list[str], key: str) -> InputError:
    if any("\ufffd" in column for column in columns) and not name.isascii():
        return InputError(
            f"{key}: no column '{name}' was found, and some column names could not be decoded. Set "
            "data.encoding to the file's: cp949 (Korean), cp1252 (Western), cp932, gbk, ..."
        )
    return unknown(f"{key} column", name, columns)


def unit_in(name: str) -> str:
    """The unit in a name such as 'Q (m3/s)', or nothing."""
    found = _UNIT.search(name)
    return found[1].strip() if found else ""


_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
