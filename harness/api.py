"""The command line's work, from Python."""

import warnings

import pandas as pd

from harness.config.planner import Request
from harness.runs.study import results_table
from harness.sweep.sweep import Observer, Sweep


def run(*overrides: str, frame: pd.DataFrame | None = None) -> pd.DataFrame:
    """Do what `python -m harness *overrides` does, and return the study's results table.

    Args:
        overrides: As on the command line, such as "optimizer=hs,adam" or "seeds=10".
        frame: A series in place of a file: a time index or column, and numeric columns.

    Returns:
        One row for each run in the study, baselines included, as in results.csv. A run that
        failed is a row with that status, not an exception.

    Raises:
        InputError: For a setting or a series that cannot be used.
    """
    if not all(isinstance(override, str) for override in overrides):
        raise TypeError('Pass each override as a string of its own: run("seeds=3", frame=frame).')
    request = Request(overrides)
    for problem in request.registry.problems:
        warnings.warn(problem, stacklevel=2)
    summary = Sweep(request.plan(has_frame=frame is not None), Observer(), frame).run()
    if summary.tracking_problem:
        warnings.warn(summary.tracking_problem, stacklevel=2)
    return results_table(summary.everything)
