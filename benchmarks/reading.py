"""CPU time and peak memory of reading a long record: python benchmarks/reading.py

The files are synthetic: 15-minute flow with gaps, at the length of a 20-year record and at ten
times that. Each is read and put on its grid in a fresh process. The result is a Markdown table.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.settings import DataSettings, SplitSettings
from harness.data.sources import load_table
from harness.data.survey import survey

ROWS = 723_840
FORMS = {  # the date pattern, the delimiter and the decimal mark
    "ISO dates": ("%Y-%m-%dT%H:%M:%SZ", ",", "."),
    "Day first, decimal commas": ("%d.%m.%Y %H:%M", ";", ","),
    "Quoted dates": ('"%Y-%m-%d %H:%M"', ",", "."),
}


def write(path: Path, rows: int, form: str) -> None:
    pattern, delimiter, decimal = FORMS[form]
    rng = np.random.default_rng(0)
    flow = pa.array(rng.lognormal(3, 0.8, rows).round(1), mask=rng.random(rows) < 0.02)
    values = pc.replace_substring(flow.cast(pa.string()), ".", decimal).fill_null("")
    stamps = pa.array(pd.date_range("1810-01-01", periods=rows, freq="15min", unit="s"))
    lines = pc.binary_join_element_wise(pc.strftime(stamps, pattern), values, delimiter)
    path.write_text("\n".join([f"time{delimiter}flow", *lines.to_pylist()]))


def measure(path: Path) -> tuple[float, float]:
    start = time.process_time()
    data = DataSettings(path=(str(path),))
    survey(load_table(data), data, SplitSettings())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


if __name__ == "__main__":
    print(f"| File | {ROWS:,} rows | {10 * ROWS:,} rows |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flow.csv")
        for form in FORMS:
            figures = []
            for rows in (ROWS, 10 * ROWS):
                apart(write, path, rows, form)
                seconds, megabytes = apart(measure, path)
                figures.append(f"{seconds:.1f} s, {megabytes:,.0f} MB")
            print(f"| {form} | {' | '.join(figures)} |")
