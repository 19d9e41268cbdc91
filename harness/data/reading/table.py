"""What was read, before it is put on a time grid."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import pandas as pd

from harness.data.reading.units import name_and_unit, same_unit, standard, unit_in
from harness.data.reading.zones import FileClock
from harness.errors import InputError, unknown

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Columns of numbers on a time index, with what their source says about them."""

    name: str
    # Float columns on a sorted, unique index of whole seconds. Files with different columns stay
    # apart, since their steps may differ until they are resampled.
    parts: tuple[pd.DataFrame, ...]
    utc: bool = False  # the source had time zones; the index holds UTC without saying so
    units: dict[str, str] = field(default_factory=dict)  # those stated apart from the names
    words: tuple[str, ...] = ()  # columns that hold text and no number
    notes: tuple[str, ...] = ()
    target: str | None = None  # a bundled series' own
    credit: str = ""
    synthetic: bool = False
    # How the source writes what could be read in two ways, as {"date_format": "dayfirst"}.
    conventions: dict[str, str] = field(default_factory=dict)
    clocks: dict[str, FileClock] = field(default_factory=dict)  # of each column with zones
    unknown_zone: str = ""  # an abbreviation such as CST; the index holds the file's own clock
    picked_by: tuple[str, ...] = ()  # the keys of data.where that it has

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

    def unit(self, column: str) -> str:
        """A column's unit, from the header or from its name; empty if neither states one."""
        return self.units.get(column) or unit_in(column)

    def counterpart(self, name: str, unit: str = "") -> str | None:
        """The column that continues one of another table, if there is one.

        Args:
            name: The other table's name for it.
            unit: Its unit there; by default, the one in `name`.

        Raises:
            InputError: The column is here, but in another unit.
        """
        unit = unit or unit_in(name)
        found = match(name, self.columns)
        candidates = [found] if found else [c for c in self.columns if _bare(c) == _bare(name)]
        fitting = [column for column in candidates if same_unit(unit, self.unit(column))]
        if candidates and not fitting:
            raise InputError(
                f"'{candidates[0]}' of {self.name} is in {self.unit(candidates[0])}, but the run "
                f"was trained on '{name}' in {unit}. Convert the column to {unit}."
            )
        return fitting[0] if len(fitting) == 1 else None

    def only(self, names: Mapping[str, str]) -> "Table":
        """The table with just the columns that are keys of `names`, renamed to its values."""

        def renamed(by_column: dict[str, T]) -> dict[str, T]:
            return {names[name]: fact for name, fact in by_column.items() if name in names}

        parts = [part[[name for name in part if name in names]] for part in self.parts]
        return replace(
            self,
            parts=tuple(part.rename(columns=names) for part in parts if len(part.columns)),
            units=renamed(self.units),
            clocks=renamed(self.clocks),
        )


def match(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name; failing that, the only one that differs in case, spaces or unit."""
    columns = list(columns)
    if name in columns:
        return name
    for simplify in (_folded, lambda column: _folded(name_and_unit(column)[0])):
        found = [column for column in columns if simplify(column) == _folded(name)]
        if len(found) == 1:
            return found[0]
    return None


def unknown_column(name: str, columns: list[str], key: str) -> InputError:
    """The error for a setting `key` that names none of the columns."""
    if any("\ufffd" in column for column in columns) and not name.isascii():
        return InputError(
            f"{key}: no column '{name}' was found, and some column names could not be decoded. Set "
            "data.encoding to the file's: cp949 (Korean), cp1252 (Western), cp932, gbk, ..."
        )
    return unknown(f"{key} column", name, columns)


def _bare(name: str) -> str:
    """A name without its unit. Other words in brackets, as in 'Q (upstream)', stay."""
    stem, unit = name_and_unit(name)
    return _folded(stem if standard(unit) or "/" in unit else name)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
