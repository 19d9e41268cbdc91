"""Studies on synthetic series, as format 1 stores them. They must always open.

format_1/ has one run of each model. format_1_sweep/ was written by commit 4798d1b: a tuned sweep,
its results.csv, and two runs on a shorter record that the sweep retired.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sweep_support import run_here

import harness
from harness.report.page import write_report
from harness.runs.study import Study


def copied(fixture, output):
    shutil.copytree(Path(__file__).with_name(fixture), output / "old")
    return Study(output, "old")


@pytest.mark.parametrize("fixture", ["format_1", "format_1_sweep"])
def test_its_runs_are_listed_reported_and_forecast_as_they_did(tmp_path, fixture):
    study = copied(fixture, tmp_path)
    catalogue, frame = study.write_tables(), harness.read_table(study.folder / "synthetic.csv")
    assert len(catalogue.current) == 6
    assert write_report(study, catalogue.current, "nse", catalogue.earlier).verdict
    for record in catalogue.current:
        stored = study.runs.predictions(record.run).set_index("time").predicted
        forecast = harness.load(study.runs.folder / record.run).predict(frame)
        np.testing.assert_allclose(forecast[stored.index], stored, rtol=1e-4)


def test_the_table_keeps_every_figure_and_gains_the_error_at_the_peak(tmp_path):
    study = copied("format_1_sweep", tmp_path)
    released = pd.read_csv(study.results_path).set_index("run")
    study.write_tables()
    table = pd.read_csv(study.results_path).set_index("run").loc[released.index]
    renamed = released.rename(columns=lambda name: name.replace("peak_error", "peak_height_error"))
    pd.testing.assert_frame_equal(table[renamed.columns], renamed)
    for run, row in table.iterrows():
        test = study.runs.predictions(run)
        at_peak = test.loc[test.observed.idxmax()]
        assert row.test_peak_error == pytest.approx(at_peak.predicted - at_peak.observed)
    assert table.validation_peak_error.isna().all()  # format 1 stored no such forecasts
    assert sorted(pd.read_csv(study.earlier_path).model) == ["linear", "persistence"]
    assert pd.read_csv(study.curves_path).run.nunique() == 4


def test_a_new_run_moves_the_old_ones_aside_and_changes_none_of_their_files(tmp_path):
    study = copied("format_1_sweep", tmp_path)
    before = {path: path.read_bytes() for path in study.runs.folder.glob("*/*")}
    frame = harness.read_table(study.folder / "synthetic.csv")
    with pytest.warns(UserWarning, match="8 runs are in earlier.csv.*version of the harness"):
        table = run_here(tmp_path, "study=old", "model=linear", frame=frame)
    assert len(table) == 2 and len(pd.read_csv(study.earlier_path)) == 8
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_newer_format_is_refused(tmp_path):
    file = next(copied("format_1", tmp_path).runs.folder.glob("*/run.json"))
    file.write_text(json.dumps({**json.loads(file.read_text()), "format": 99}))
    with pytest.raises(harness.InputError, match="newer release"):
        harness.load(file.parent)
