import re
import runpy
from dataclasses import dataclass, replace
from pathlib import Path

import hydrology
import numpy as np
import pandas as pd
import pytest

import harness
from harness import InputError, ParameterRange
from harness.data.forcing import simulation_task
from harness.data.settings import DataSettings, SplitSettings
from harness.settings import Budget
from harness.testing import CheckFailed
from harness.testing import conceptual as checks
from harness.training.conceptual import ParameterSpace
from harness.training.trained import Trained
from harness_plugins.conceptual import GR4J
from harness_plugins.optimizers.sceua import SCEUA

ROOT = Path(__file__).parents[2]
KARST = ROOT / "examples" / "karst_spring.py"
BASIN = hydrology.basin()
BASIN.iloc[500:520, 0] = np.nan
CUMECS = BASIN.assign(flow=BASIN.flow * 200 / 86.4).rename(columns={"flow": "Q (m3/s)"})


@dataclass(frozen=True)
class Probe:
    minimize: object


@dataclass(frozen=True)
class PlainGR4J:
    ranges = GR4J().ranges

    def simulate(self, parameters, forcing):
        return hydrology.gr4j(parameters, forcing)


def task_of(model, **data):
    return simulation_task(model, DataSettings(area=200, **data), SplitSettings(), CUMECS)


def calibrated(model, optimizer, evaluations, loss=None, **data):
    task = task_of(model, **data)
    trained = Trained(model, optimizer, Budget(evaluations), loss=loss)
    return trained.fit(task.train.block, task.validation.block, 0)


@pytest.mark.parametrize(
    ("optimizer", "loss", "transform"),
    [
        ("sceua", "mse", "auto"),
        ("sceua", "mse", "log"),
        ("sceua", "mae", "sqrt"),
        ("sceua", "kge", "sqrt"),
        ("sceua", "peak", "none"),
        ("lm", "mse", "sqrt"),
    ],
)
def test_calibration_finds_the_parameters_that_made_the_flow(preset, optimizer, loss, transform):
    near = GR4J(bounds={"x3": [20, 500], "x4": [0.5, 5]})  # lm is a local search
    fit = calibrated(
        near, preset("optimizer", optimizer), 4000, preset("loss", loss), transform=transform
    )
    assert fit.details["parameters"] == pytest.approx(hydrology.GR4J_SET, rel=0.02)
    assert fit.details["parameter_units"] == {"x1": "mm", "x2": "mm/d", "x3": "mm", "x4": "d"}
    assert fit.details["at_bounds"] == []


@pytest.mark.parametrize("transform", ["none", "sqrt", "log"])
def test_lanes_and_plain_python_give_the_same_outputs(transform):
    block = task_of(GR4J(), transform=transform).validation.block
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (3, 4)).astype(np.float32)
    fast, plain = (
        ParameterSpace(model, block).evaluator(block).outputs(points)
        for model in (GR4J(), PlainGR4J())
    )
    np.testing.assert_allclose(fast, plain, atol=1e-4)


@pytest.mark.parametrize("model", [GR4J(), PlainGR4J()], ids=["lanes", "plain"])
def test_a_gradient_is_right_and_costs_its_passes(model):
    seen = {}

    def look(objective, rng):
        w = np.array([0.1, 0.2, -0.1, -0.2])
        seen["gradient"] = objective.loss_and_grad(w)[1]
        seen["cost"] = objective.progress * objective.evaluations
        seen["central"] = [
            (objective.loss(w + step) - objective.loss(w - step)) / 0.01 for step in np.eye(4) / 200
        ]

    calibrated(model, Probe(look), 20)
    assert seen["cost"] == pytest.approx(5)
    np.testing.assert_allclose(seen["gradient"], seen["central"], rtol=0.05, atol=1e-4)


def test_a_parameter_that_ends_on_a_bound_is_named():
    fit = calibrated(GR4J(bounds={"x1": [500, 900], "x2": 0.5}), SCEUA(), 2000)
    assert fit.details["at_bounds"] == ["x1"]
    assert fit.details["parameters"]["x1"] == pytest.approx(500, rel=0.003)


def test_any_point_gives_parameters_within_their_ranges():
    space = ParameterSpace(GR4J(), task_of(GR4J()).train.block)
    points = np.random.default_rng(0).normal(0, 5, (200, 4))
    for w in [*points, np.full(4, np.nan), np.full(4, np.inf)]:
        for name, value in space.values(w).items():
            assert GR4J().ranges[name].low <= value <= GR4J().ranges[name].high
    x1 = [space.values(np.full(4, w))["x1"] for w in np.linspace(-1, 1, 101)]
    assert (np.diff(x1) > 0).all()
    assert [x1[0], x1[50], x1[-1]] == pytest.approx([10, np.sqrt(10 * 20_000), 20_000])


def test_a_run_is_stored_and_simulates_a_file_without_flow(harness_command, tmp_path):
    CUMECS.to_csv("basin.csv")
    CUMECS.drop(columns="Q (m3/s)").to_csv("weather.csv")
    CUMECS[-200:].to_csv("short.csv")
    settings = "model=gr4j model.snow=true optimizer=sceua budget.evaluations=500 data.area=200"
    status, printed = harness_command("data.path=basin.csv", *settings.split(), "workers=1")
    assert status == 0, printed
    row = pd.read_csv("outputs/default/results.csv").query("model == 'gr4j'").iloc[0]
    run = tmp_path / "outputs/default/runs" / row.run
    assert harness.load(run).record.parameters["kf"] == pytest.approx(row.kf)

    assert harness_command("predict", f"run={run}", "data.path=weather.csv", "to=out.csv")[0] == 0
    simulated = pd.read_csv("out.csv", index_col="time", parse_dates=True).predicted
    tested = pd.read_csv(run / "predictions.csv", index_col="time", parse_dates=True).predicted
    assert len(simulated) == len(BASIN) - 365
    np.testing.assert_allclose(simulated[tested.index], tested, rtol=1e-5)

    status, printed = harness_command("predict", f"run={run}", "data.path=short.csv")
    assert status == 2
    assert "all within the warm-up" in printed
    harness_command("predict", f"run={run}", "data.path=short.csv", "data.warmup=0", "to=out.csv")
    assert len(pd.read_csv("out.csv")) == 200


def test_the_tutorial_shows_the_example_which_passes_its_checks(harness_command):
    shown = re.findall(r"```python\n(.*?)```", (ROOT / "docs/conceptual.md").read_text(), re.DOTALL)
    assert KARST.read_text() in shown
    status, printed = harness_command("check", "model=karst", f"plugins={KARST}")
    assert status == 0, printed
    assert printed.count("pass") == len(checks.CONCEPTUAL_CHECKS)


def test_the_karst_example_calibrates():
    model = runpy.run_path(str(KARST))["KarstSpring"]()
    fit, block = calibrated(model, SCEUA(), 1500), task_of(model).train.block
    assert 1 - fit.details["final_train_loss"] / block.y.var() > 0.6


@dataclass(frozen=True)
class Reservoir:
    flaw: str = ""
    any_step: bool = False
    calls: list = None

    @property
    def ranges(self):
        ranges = {"days": ParameterRange(2, 50, "d", "log")}
        if self.flaw == "ranges":
            return {"days": ParameterRange(3, 3)}
        return ranges | {"idle": ParameterRange(0, 1)} if "matters" in self.flaw else ranges

    def simulate(self, parameters, forcing):
        rate = 1 / parameters["days"] * (1 if self.flaw == "any_step" else forcing.days[0])
        flow = pd.Series([0, *forcing.rain]).ewm(alpha=rate, adjust=False).mean().to_numpy()[1:]
        self.calls.append(None)
        return {
            "flow_is_possible": flow - 0.1,
            "flow_is_in_mm": flow * 20,
            "starts_afresh": flow + 1e-3 * len(self.calls),
            "causal": flow + 0.1 * forcing.rain.mean(),
        }.get(self.flaw, flow)


@pytest.mark.parametrize("check", checks.CONCEPTUAL_CHECKS[:-1])
def test_each_check_catches_its_flaw(check):
    sound = Reservoir(any_step=True, calls=[])
    check(sound)
    with pytest.raises(CheckFailed):
        check(replace(sound, flaw=check.__name__.removeprefix("check_")))


def test_a_kernel_that_differs_from_simulate_is_caught():
    class Differing(GR4J):
        def simulate(self, parameters, forcing):
            return 1.01 * super().simulate(parameters, forcing)

    with pytest.raises(CheckFailed):
        checks.check_lanes_match_simulate(Differing())


def test_a_flow_of_the_wrong_length_is_explained():
    class Short(PlainGR4J):
        def simulate(self, parameters, forcing):
            return forcing.rain[365:]

    with pytest.raises(InputError, match=r"one flow for each of the .* steps"):
        calibrated(Short(), SCEUA(), 10)
