"""The command line's work, from Python."""

import os
import warnings
from pathlib import Path

import pandas as pd

from harness.config.planner import Request
from harness.errors import InputError
from harness.runs.study import Study
from harness.runs.tables import curves_table, results_table
from harness.sweep.observer import Observer
from harness.sweep.sweep import Sweep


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
    for line in filter(None, (*summary.notes, summary.tracking_problem)):
        warnings.warn(line, stacklevel=2)
    return results_table(summary.everything)


def curves(
    study: str | os.PathLike[str], output: str | os.PathLike[str] = "outputs"
) -> pd.DataFrame:
    """Every current run's progress in long form, as in the study's curves.csv.

    Args:
        study: The study's name, or its folder.
        output: The folder that holds the studies, if `study` is a name.

    Returns:
        One row for each checkpoint, with the columns run, problem, optimizer, seed, evaluations,
        seconds, train_loss (the best so far) and validation_loss.

    Raises:
        InputError: If there is no such study.
    """
    places = [Path(output, study).expanduser(), Path(study).expanduser()]
    for folder in places:
        if (folder / "runs").is_dir():
            table = curves_table(Study(folder.parent, folder.name).records())
            return table.astype(dict.fromkeys(("run", "problem", "optimizer"), str))
    raise InputError(f"There is no study in {places[0]}. Give its folder, or its name and output.")
