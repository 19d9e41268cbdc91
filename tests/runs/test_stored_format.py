"""format_1/ is a study on a synthetic series, as format 1 stores it. It must always open."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.report.page import write_report
from harness.runs.study import Study


@pytest.fixture
def study(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    return Study(tmp_path, "old")


def test_its_runs_are_listed_reported_and_forecast_as_they_did(study):
    records, frame = study.write_results(), harness.read_table(study.folder / "synthetic.csv")
    assert len(records) == 6 and write_report(study, records).verdict
    for record in records:
        stored = study.runs.predictions(record.run).set_index("time").predicted
        forecast = harness.load(study.runs.folder / record.run).predict(frame)
        np.testing.assert_allclose(forecast[stored.index], stored, rtol=1e-4)


def test_a_newer_format_is_refused(study):
    file = next(study.runs.folder.glob("*/run.json"))
    file.write_text(json.dumps({**json.loads(file.read_text()), "format": 99}))
    with pytest.raises(harness.InputError, match="newer release"):
        harness.load(file.parent)
