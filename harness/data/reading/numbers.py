"""Cells as numbers, with either decimal mark; words and codes become missing values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.data.reading.raw import RawTable
from harness.errors import InputError

UNIT = (
    r"(?:[cmk]?m|ft|feet|in|inch(?:es)?|met(?:er|re)s?|cfs|cms|cumecs?|mgd|[mk]?l|[hk]?pa|mbar|%"
    r"|percent|(?:°|º|deg\.? ?|\ufffd)[cf]|℃|celsius|w|mj|[mµu]g|[µu]s|ntu|cf|m ?a\.?s\.?l\.?)"
    r"(?:\^?[23²³\ufffd])?(?:(?:/| per )[\w^²³]+|[ .·][a-z]+\^?[-⁻][\d¹²])*"
)
_NUMBER = re.compile(
    r"""(?:'|=")?(?P<sign>[-+−–]?)\s?"""
    r"(?P<digits>\d{1,3}(?:[\s'\u2019]\d{3})+(?:[.,]\d*)?|[.,]?\d[\d.,]*)"
    rf"""(?P<exponent>[ed][-+]?\d+)?"?(?:\s*{UNIT})?\*?(?:\s+#.*)?""",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # spreadsheets' ways to write negatives
_CODE = re.compile(
    r"-?(99+|777+|888+)(\.[789]+)?|-(9|77|88)(\.[789]+)?|-?3276[78]|65535|.*e\+[23]\d"
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_OTHER = {".": ",", ",": "."}
_MARKS = {".": "point", ",": "comma"}
_GROUPED = {m: re.compile(rf"[1-9]\d{{0,2}}(\{m}\d{{3}})+(\{_OTHER[m]}\d*)?") for m in _OTHER}

MOST_UNDECODED = 10  # numbers in a column; more would leave it without its largest values

# What a cell shows about a mark: (".", "decimal"), (",", "groups") or, for 1,234, (",", "either").
Use = tuple[str, str]


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    missing: Counter[str]  # the words and codes that were read as missing
    is_text: bool  # there are words, and not one number
    bracketed: bool  # (1.5) was read as -1.5, though some agencies mean an estimate by it
    marks: dict[str, str]  # what its points and commas are, as {"comma": "decimal"}


def is_number(cell: str) -> bool:
    return _parse(cell) is not None


def looks_like_code(value: float) -> bool:
    """Whether a number is of the kind that stands for a gap, as -99, 999.9 and 8888 are."""
    return bool(_CODE.fullmatch(f"{value:.7g}"))


def to_numbers(
    raw: RawTable, codes: Sequence[float | str], decimal: str | None, fallback: Mapping[str, str]
) -> dict[str, Numbers]:
    """Columns of text or numbers as floats.

    Args:
        raw: The columns, in time order.
        codes: The numbers that stand for a gap.
        decimal: "point" or "comma", if the user has said which is the decimal mark.
        fallback: An earlier table's `marks`, for cells that nothing in this one settles.
    """
    texts = [column for column in raw.cells.values() if pa.types.is_string(column.type)]
    commas = decimal == "comma" or fallback.get("point") == "groups"
    commas = commas or any(_has_decimal_comma(column) for column in texts)
    plain = {name: _cast(column, commas) for name, column in raw.cells.items()}
    spelt = {name: _Spelt(raw.cells[name]) for name in plain if plain[name] is None}
    numeric_codes = [float(parsed[0]) for code in codes if (parsed := _parse(str(code)))]
    numbers = {}
    for name, values in plain.items():
        missing: Counter[str] = Counter()
        marks = {}
        if values is None:
            marks = _marks(name, spelt, raw, decimal, fallback)
            groups = {mark for mark in _MARKS if marks.get(_MARKS[mark]) == "groups"}
            values, missing = spelt[name].values(groups), spelt[name].words()
        is_text = bool(missing) and bool(np.isnan(values).all())
        _check_decoded(name, missing, len(values))
        values = _without_codes(values, numeric_codes, missing)
        bracketed = name in spelt and spelt[name].bracketed
        numbers[name] = Numbers(values, missing, is_text, bracketed, marks)
    return numbers


def _without_codes(
    values: NDArray[np.float64], codes: list[float], missing: Counter[str]
) -> NDArray[np.float64]:
    """Make the codes and infinities NaN, and count them in `missing`."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for code in (*codes, np.inf, -np.inf):
        if not low - 1 <= code <= high + 1 and not np.isclose([low, high], code).any():
            continue
        # The tolerance is for codes that were once stored in single precision.
        if count := int((coded := np.isclose(values, code, rtol=1e-7, atol=0)).sum()):
            missing[f"{code:.10g}"] += count
            values = np.where(coded, np.nan, values)
    return values


def _check_decoded(name: str, words: Counter[str], n_rows: int) -> None:
    undecoded = [word for word in words if "\ufffd" in word and is_number(_undamaged(word))]
    count = sum(words[word] for word in undecoded)
    if count > max(MOST_UNDECODED, n_rows / 100):
        raise InputError(
            f"{count:,} numbers in '{name}', such as {undecoded[0]}, hold a character that could "
            "not be decoded. Set data.encoding to the file's, such as cp1252."
        )


def _undamaged(word: str) -> str:
    return word.strip("'").replace("\ufffd", "")


class _Spelt:
    """A column that needs more than a cast. Each distinct cell is parsed once."""

    def __init__(self, column: pa.StringArray) -> None:
        encoded = column.dictionary_encode()
        self.cells, self.index = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        self.parsed = [_parse(cell) for cell in self.cells]
        self.bracketed = any(cell[:1] == "(" and is_number(cell) for cell in self.cells)
        self.first: dict[Use, int] = {}  # the row in which each use first shows
        rows = np.unique(self.index, return_index=True)[1].tolist()
        for parsed, row in zip(self.parsed, rows, strict=True):
            for use in parsed[1] if parsed else ():
                self.first.setdefault(use, row)

    def shows(self, mark: str, use: str, by_row: float = np.inf) -> bool:
        return self.first.get((mark, use), np.nan) <= by_row

    def values(self, groups: set[str]) -> NDArray[np.float64]:
        def value(text: str, uses: tuple[Use, ...]) -> float:
            grouped = any((mark, "either") in uses for mark in groups)
            return float(text.replace(".", "") if grouped else text)

        return np.array([value(*parsed) if parsed else np.nan for parsed in self.parsed])[
            self.index
        ]

    def words(self) -> Counter[str]:
        counts = zip(self.cells, self.parsed, np.bincount(self.index).tolist(), strict=True)
        return Counter({f"'{cell[:20]}'": n for cell, parsed, n in counts if cell and not parsed})


def _marks(
    name: str,
    spelt: Mapping[str, _Spelt],
    raw: RawTable,
    decimal: str | None,
    fallback: Mapping[str, str],
) -> dict[str, str]:
    """Whether a column's points, and its commas, are "decimal" or "groups", where it has any."""
    column = spelt[name]
    marks: dict[str, str] = {}
    for mark, called in _MARKS.items():
        shown = [use for use in ("decimal", "groups") if column.shows(mark, use)]
        if (row := column.first.get((mark, "either"))) is None:
            marks |= {called: shown[0]} if len(shown) == 1 else {}
        elif decimal:
            marks[called] = "decimal" if called == decimal else "groups"
        else:
            table, semicolons = list(spelt.values()), raw.delimiter == ";"
            marks[called] = _decide(mark, row, column, table, semicolons, fallback.get(called))
            if not marks[called]:
                raise InputError(
                    f"{raw.place(row)}: '{raw.cells[name][row]}' in column '{name}' could have a "
                    "decimal mark or a thousands separator. Set data.decimal=point or "
                    "data.decimal=comma."
                )
    return marks


def _decide(
    mark: str, row: int, column: _Spelt, table: list[_Spelt], semicolons: bool, before: str | None
) -> str:
    """Whether the mark in a cell such as 1,234 is "decimal" or "groups"; nothing if unclear.

    `before` is what it was in an earlier table, and holds unless a cell here shows otherwise.
    """
    if before:
        opposite = "groups" if before == "decimal" else "decimal"
        if not any(
            each.shows(mark, opposite) or each.shows(_OTHER[mark], before) for each in table
        ):
            return before

    def evidence(by_row: float) -> str:
        for scope in ([column], table):
            uses = {u for u in ("decimal", "groups") for c in scope if c.shows(mark, u, by_row)}
            if uses:
                return uses.pop() if len(uses) == 1 else ""
        if not any(other.shows(_OTHER[mark], "decimal", by_row) for other in table):
            return "decimal" if mark == "." or semicolons else ""
        return "" if column.shows(_OTHER[mark], "decimal", by_row) else "groups"

    # Later rows, which may be in the test block, can confirm a reading or cast doubt on it. They
    # can never turn one reading into the other.
    early, whole = evidence(row), evidence(np.inf)
    if "groups" not in (early, whole):
        return whole
    backed = column.shows(mark, "groups") or column.shows("", "hundreds")
    return "groups" if early == whole and backed else ""


def _parse(cell: str) -> tuple[str, tuple[Use, ...]] | None:
    """A cell as Python spells numbers, and what it shows about the marks; None for a word."""
    if not cell.isascii():
        cell = cell.translate(_FULL_WIDTH)
    if negative := _BOOKKEEPING.fullmatch(cell):
        cell = "-" + (negative[1] or negative[2])
    if not (found := _NUMBER.fullmatch(cell)):
        return None
    digits = re.sub(r"[^\d.,]", "", found["digits"])
    marks = [character for character in digits if character in _OTHER]
    uses: tuple[Use, ...]
    if not marks:
        uses = (("", "hundreds"),) if len(digits) == 3 else ()
    elif len(marks) == 1:
        either = _GROUPED[marks[0]].fullmatch(digits)
        uses = () if found["exponent"] else ((marks[0], "either" if either else "decimal"),)
    elif _GROUPED[marks[0]].fullmatch(digits):
        digits = digits.replace(marks[0], "")
        uses = ((marks[0], "groups"), (_OTHER[marks[0]], "decimal"))
    else:
        return None
    sign = "" if found["sign"] in "+" else "-"
    return f"{sign}{digits.replace(',', '.')}e{(found['exponent'] or 'e0')[1:]}", uses


def _has_decimal_comma(column: pa.StringArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, r"\d,\d")).as_py())


def _cast(column: pa.Array, commas: bool) -> NDArray[np.float64] | None:
    """The fast path, for a column of plain numbers and empty cells."""
    if pa.types.is_string(column.type):
        if commas:
            return None
        column = pc.if_else(pc.equal(column, ""), None, column)
    try:
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
