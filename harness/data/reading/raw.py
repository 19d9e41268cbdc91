"""Named columns that are still as their source wrote them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


@dataclass(frozen=True)
class RawTable:
    """Columns of text, or of numbers where the source had types."""

    cells: dict[str, pa.Array]
    line: NDArray[np.int64]  # where each row is in its source
    headings: dict[str, str]  # each column's own, which may be empty or the same as another's
    units: dict[str, str] = field(default_factory=dict)
    delimiter: str = ""
    remarks: tuple[str, ...] = ()  # the lines before and after the rows

    def place(self, row: int) -> str:
        """A row as a message names it."""
        return f"{'line' if self.delimiter else 'row'} {self.line[row]}"

    def take(self, rows: NDArray[np.intp]) -> "RawTable":
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, line=self.line[rows])

    def without(self, names: list[str]) -> "RawTable":
        return replace(self, cells={n: cells for n, cells in self.cells.items() if n not in names})


def text_of(column: pa.Array) -> pa.StringArray:
    """Any column as text, with whole numbers written without a point."""
    if pa.types.is_floating(column.type):  # Arrow would write 202001011200 with an exponent
        whole = pc.all(pc.equal(column, pc.floor(column))).as_py()
        column = column.cast(pa.int64(), safe=False) if whole else column
    text = column.cast(pa.string()).fill_null("")
    if pc.any(pc.ends_with(text[:10], ".0")).as_py():
        return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    return text


def distinct(column: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """A column's different cells, in order of appearance, and which of them each row holds."""
    encoded = text_of(column).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def floats_of(column: pa.Array) -> NDArray[np.float64]:
    """A column's plain numbers, and NaN for the rest: enough to tell what a column is."""
    text = pc.replace_substring(text_of(column), ",", ".")
    plain = pc.match_substring_regex(text, r"^-?\d+(\.\d*)?(e[-+]?\d+)?$")
    return pc.if_else(plain, text, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
