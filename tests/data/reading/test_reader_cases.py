"""The synthetic files in cases/, against their right answers."""

import json
from pathlib import Path

import pandas as pd
import pytest
from tables import surveyed

from harness.data.prepare import prepare
from harness.data.reading.read import read_table
from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("case", EXPECTED, ids=[case["file"] for case in EXPECTED])
def test_each_case_gives_its_right_answer(case):
    frame = read_table(CASES / case["file"], **case["options"])
    column = (frame[case["column"]] if case["column"] else frame.squeeze()).dropna()
    assert (len(column), column.mean()) == (case["count"], pytest.approx(case["mean"], abs=1e-6))
    assert list(column.index[[0, -1]]) == [pd.Timestamp(case[end]) for end in ("first", "last")]


@pytest.mark.parametrize(
    ("file", "settings", "target", "inputs"),
    [
        ("logger.dat", {}, "Level_Avg", ("BattV_Min", "Rain_mm_Tot")),
        ("logger.dat", {"resample": "1h"}, "Level_Avg", ("BattV_Min", "Rain_mm_Tot")),
        ("quality_level.txt", {}, "RS", ()),
        ("quality_level.txt", {"resample": "1week"}, "RS", ()),
        ("target_twice.csv", {"lead": 0, "autoregressive": False}, "flow (m3/s)", ("rain",)),
    ],
)
def test_the_default_columns(file, settings, target, inputs):
    window = surveyed(CASES / file, **settings).window
    assert (window.target, window.inputs) == (target, inputs)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("stacked_variables.csv", r"'PARAM' \(1, 2\).*data\.where=\{PARAM:1\}"),
        ("undeclared_code.csv", r"'flow' is 9999 on 2005-02-20 \(10 times in all\)"),
        ("interval_change.csv", r"is 15 minutes.*every 1 hour.*data\.resample=1hour"),
    ],
)
def test_a_run_stops_and_says_why(file, message):
    with pytest.raises(InputError, match=message):
        prepare(DataSettings(path=(str(CASES / file),)), SplitSettings())


def test_an_undecodable_number_names_the_setting():
    assert "data.encoding" in " ".join(read_table(CASES / "undecodable_dash.csv").attrs["notes"])


def test_no_whole_day_is_missing_when_the_interval_changes():
    days = surveyed(CASES / "interval_change.csv", resample="1d").series.frame["flow"]
    plain = read_table(CASES / "interval_change.csv")["flow"].resample("D").mean()
    assert days.to_numpy()[:-1] == pytest.approx(plain.to_numpy()[:-1], rel=0.02)
