"""The target that is guessed, the inputs that are used, and the values that stop a run."""

import numpy as np
import pandas as pd
import pytest
from tables import river, surveyed

from harness.data.prepare import prepare
from harness.data.settings import DataSettings, SplitSettings
from harness.data.suspects import find_suspects
from harness.errors import InputError

TIME = pd.date_range("2001-01-01", periods=400)
FLOW = river(TIME)
NOISE = np.random.default_rng(0).uniform(0, 1, (3, len(TIME)))


@pytest.mark.parametrize(
    ("names", "target"),
    [
        (["rain", "temp", "Discharge (m3/s)"], "Discharge (m3/s)"),
        (["P", "E", "Qobs"], "Qobs"),
        (["Niederschlag", "Wasserstand [cm]"], "Wasserstand [cm]"),
        (["x", "GageHeight"], "GageHeight"),
        (["x", "Fulda (cfs)"], "Fulda (cfs)"),
        (["sea level pressure", "battery_level", "stage"], "stage"),
        (["flow_min", "flow_max", "flow_mean"], "flow_mean"),
        (["rain", "flow_a", "flow_b"], "flow_a"),
        (["Skelton", "flow_a", "flow_b"], "Skelton"),
        (["rain", "x"], "rain"),
    ],
)
def test_the_target_is_guessed_by_name_and_the_run_says_so(names, target):
    frame = pd.DataFrame({name: river(TIME, seed) for seed, name in enumerate(names)})
    found = surveyed(frame)
    assert found.window.target == target
    assert "guess" in found.notes[0]
    assert all(f"'{name}'" in found.notes[0] for name in names)
    assert "guess" not in surveyed(frame, target=target).notes[0]


def test_counters_and_quality_levels_are_known_by_their_values_too():
    frame = pd.DataFrame({"a": np.arange(400) % 250, "b": np.arange(400) // 100 + 1}, TIME)
    window = surveyed(
        frame.assign(c=FLOW, pump=NOISE[0].round(), mm=(20 * NOISE[1]).round())
    ).window
    assert (window.target, window.inputs) == ("c", ("pump", "mm"))


@pytest.mark.parametrize(
    ("name", "values", "restates"),
    [
        ("Q (cfs)", (FLOW * 35.3147).round(), True),
        ("specific", (FLOW * 0.029).round(2), True),
        ("above_datum", FLOW + 100, True),
        ("Qls", (1000 * FLOW).mask(np.arange(400) == 50, 3.0), True),
        ("Qmin", FLOW * (1 - 0.3 * NOISE[0]), True),
        ("Max", FLOW * (1 + NOISE[0]), True),
        ("discharge_max", FLOW * (1 + 0.3 * NOISE[0]), True),
        ("Q upstream", FLOW * (0.7 + 0.1 * NOISE[0]), False),
        ("upstream_flow_max", FLOW * (1 + 0.3 * NOISE[0]), False),
        ("tmin", FLOW - 5 * NOISE[0], False),
        ("rain", FLOW / 3, False),
    ],
)
def test_a_column_that_restates_the_target_is_its_own_record(name, values, restates):
    frame = pd.DataFrame({"Q (m3/s)": FLOW, name: values, "x": NOISE[2]})
    window = surveyed(frame, target="Q (m3/s)", lead=0).window
    ends = {feature.column: feature.end for feature in window.features}
    assert ends == {"Q (m3/s)": 1, name: 1 if restates else 0, "x": 0}
    blind = {"target": "Q (m3/s)", "lead": 0, "autoregressive": False}
    assert (name in surveyed(frame, **blind).window.inputs) != restates
    if restates:
        with pytest.raises(InputError, match=r"data\.autoregressive is false"):
            surveyed(frame, inputs=[name], **blind)


@pytest.mark.parametrize(
    ("name", "base", "rows", "code"),
    [
        ("flow", FLOW, range(50, 60), 9999),
        ("flow", FLOW, range(350, 390), 9999),
        ("flow", FLOW, range(20, 250), 8888),
        ("flow", FLOW * 50, range(50, 60), 9999),
        ("flow", FLOW, range(50, 60), 5000),
        ("flow", FLOW, [70], -1),
        ("x", FLOW, range(50, 60), -1),
        ("x", FLOW, range(50, 400, 9), -99),
        ("level", FLOW / 20, [70], -0.5),
        ("level", FLOW / 20 + 250, range(50, 60), 0),
        ("WSPD", FLOW / 3, range(50, 60), 99),
        ("temp", FLOW - 15, range(50, 60), -77.7),
    ],
)
def test_an_undeclared_code_stops_a_run(name, base, rows, code):
    frame = base.to_frame(name).copy()
    frame.iloc[list(rows)] = code
    with pytest.raises(InputError, match=f"'{name}' is {code} on"):
        prepare(DataSettings(), SplitSettings(), frame)
    gaps = surveyed(frame, suspect="drop").series.frame[name].isna()
    assert list(np.flatnonzero(gaps)) == list(rows)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("flow", (FLOW - 12).clip(lower=0)),  # a river that runs dry
        ("flow", FLOW.clip(upper=25)),  # a gauge that drowns
        ("level", FLOW - FLOW.nsmallest(2).mean()),  # once just below the datum
        ("temp", (FLOW - FLOW.min()).mask(np.arange(400) == 9, -2.3)),
        ("pump", 999 * NOISE[0].round()),
    ],
)
def test_real_extremes_are_not_suspect(name, values):
    assert not surveyed(pd.DataFrame({name: values}, TIME)).suspects


def test_a_flood_that_levels_off_in_calm_new_data_is_not_suspect():
    calm = pd.DataFrame({"Q": [*np.linspace(5, 6, 30), 150, 150]}, TIME[:32])
    assert not find_suspects(calm, surveyed(FLOW.to_frame("Q")).ranges)
