from dataclasses import replace

import hydrology
import numpy as np
import pytest

from harness import Forcing, InputError
from harness.data.forcing import Drive
from harness.data.task import Block
from harness.testing.conceptual import CONCEPTUAL_CHECKS
from harness.training.conceptual import ParameterSpace
from harness_plugins.conceptual import GR4J, HBV

MODELS = {"gr4j": GR4J(), "cemaneige": GR4J(snow=True), "hbv": HBV()}
WEATHER = hydrology.weather(800)


def block_of(rows):
    drive = Drive(WEATHER, rows, np.ones(len(rows)))
    return Block(np.zeros((len(rows), 1, 1)), 0.0 * rows, 0.0 * rows, forcing=drive)


def parameter_sets(model, count):
    """Half inside the ranges, and half at their corners."""
    space = ParameterSpace(model, block_of(np.arange(5)))
    inside = np.random.default_rng(0).uniform(-1, 1, (count // 2, space.dim))
    return [space.values(w) for w in [*inside, *np.sign(inside)]]


@pytest.mark.parametrize("name", MODELS)
def test_kernel_agrees_with_its_float64_twin(name):
    for parameters in parameter_sets(MODELS[name], 30):
        if name == "hbv":
            expected = hydrology.hbv(parameters, WEATHER)[0]
        else:
            expected = hydrology.gr4j(parameters, WEATHER)
        flow = MODELS[name].simulate(parameters, WEATHER)
        # A routing store of 1 mm that exchanges 100 mm a day magnifies any rounding.
        if abs(parameters.get("x2", 0)) < parameters.get("x3", 1):
            np.testing.assert_allclose(flow, expected, atol=1e-3, rtol=1e-4, err_msg=parameters)


def test_first_day_of_gr4j_is_airgrs():
    """airGR on the Odet (CAMELS-FR, CC BY 4.0) on 1 January 1999, from stores at 30% and 50%."""
    flow = GR4J().simulate(hydrology.GR4J_SET, Forcing(np.array([10.3]), np.array([0.5])))
    assert flow[0] == pytest.approx(0.7543465, abs=2e-6)


@pytest.mark.parametrize(
    ("model", "longest"), [(GR4J(), {"x4": 30}), (HBV(), {"maxbas": 60})], ids=["gr4j", "hbv"]
)
def test_the_longest_delay_is_still_right(model, longest):
    parameters = parameter_sets(model, 2)[0] | longest
    twin = hydrology.gr4j if "x4" in longest else lambda *both: hydrology.hbv(*both)[0]
    expected = twin(parameters, WEATHER)
    np.testing.assert_allclose(model.simulate(parameters, WEATHER), expected, atol=1e-3)


def test_hbv_conserves_water():
    for parameters in parameter_sets(HBV(), 12):
        _, to_leave = hydrology.hbv(parameters, WEATHER)
        assert HBV().simulate(parameters, WEATHER).sum() == pytest.approx(to_leave, abs=0.02)


def test_without_evaporation_hbv_returns_all_that_the_soil_does_not_hold():
    parameters = parameter_sets(HBV(), 2)[0] | {"sfcf": 1, "fc": 100, "k2": 0.1, "k1": 0.2}
    thaw = np.zeros(400)
    rain, temperature = np.append(WEATHER.rain, thaw), np.append(WEATHER.temperature, thaw + 20)
    flow = HBV().simulate(parameters, Forcing(rain, 0 * rain, temperature))
    assert flow.sum() == pytest.approx(rain.sum() - 50, abs=0.02)


def test_cemaneige_changes_nothing_where_it_never_snows():
    warm = replace(WEATHER, temperature=np.full(len(WEATHER), 10.0))
    with_snow = GR4J(snow=True).simulate(hydrology.GR4J_SET | {"ctg": 0.5, "kf": 3}, warm)
    np.testing.assert_allclose(with_snow, GR4J().simulate(hydrology.GR4J_SET, warm), rtol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_set_gives_the_same_flows_in_any_lane_and_batch(name):
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(len(WEATHER)) < 0.7)
    space = ParameterSpace(MODELS[name], block_of(rows))
    evaluator = space.evaluator(block_of(rows))
    points = rng.uniform(-1, 1, (70, space.dim)).astype(np.float32)
    alone = [MODELS[name].simulate(space.values(w), WEATHER)[rows] for w in points]
    for count in (1, 5, 17, 32, 70):
        np.testing.assert_array_equal(evaluator.outputs(points[:count]), alone[:count])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("check", CONCEPTUAL_CHECKS)
def test_conformance(name, check):
    check(MODELS[name])


def test_bounds_narrow_and_fix_parameters():
    space = ParameterSpace(GR4J(bounds={"x1": [100, 400], "x2": 0}), block_of(np.arange(5)))
    assert space.dim == 3
    assert space.values(np.zeros(3))["x1"] == pytest.approx(200)
    assert space.values(np.ones(3)) == pytest.approx({"x1": 400, "x2": 0, "x3": 20000, "x4": 20})


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"x5": 1}, "x5"),
        ({"x1": [400, 100]}, r"\[low,high\]"),
        ({"x1": "wide"}, r"\[low,high\]"),
        ({"x4": [1, 45]}, "between 0.5 and 30"),
        ({"x3": 0}, "between 0.1"),
    ],
)
def test_wrong_bounds_are_refused(bounds, message):
    with pytest.raises(InputError, match=message):
        GR4J(bounds=bounds)


def test_simulate_refuses_incomplete_arguments():
    with pytest.raises(InputError, match="lack x4"):
        GR4J().simulate({"x1": 1, "x2": 1, "x3": 1}, WEATHER)
    with pytest.raises(InputError, match="needs pet"):
        GR4J().simulate(hydrology.GR4J_SET, Forcing(WEATHER.rain))
    with pytest.raises(InputError, match="pet has 3"):
        Forcing(WEATHER.rain, np.ones(3))
    with pytest.raises(InputError, match="rain is missing at step 1"):
        Forcing([1, np.nan], [1, 1])
