"""Checks that every conceptual model should pass. A docstring says what its check expects."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data.forcing import Drive
from harness.data.task import Block
from harness.plugin.conceptual import CompiledConceptualModel, Forcing, flow_of, needs_of, ranges_of
from harness.testing.problems import expect
from harness.training.conceptual import ParameterSpace, simulated

_DAYS = 3 * 365
_POINTS = 24  # drawn inside the box, and as many again at its corners


def check_ranges(model: Any) -> None:
    """Each parameter has a range, and the model needs only rain, pet and temperature."""
    free = [name for name, each in ranges_of(model).items() if each.low < each.high]
    expect(bool(free), "every range has equal ends, so there is nothing to calibrate")
    needs_of(model)


def check_flow_is_possible(model: Any) -> None:
    """Anywhere within the ranges, each step has a flow that is finite and not negative."""
    space, forcing = _space(model), _weather(model)
    for w in _points(space):
        flow = flow_of(model, space.values(w), forcing)
        wrong = ~(np.isfinite(flow) & (flow > -1e-6))
        step = int(wrong.argmax())
        expect(not wrong.any(), f"step {step} is {flow[step]:.3g} with {_listed(space.values(w))}")


def check_flow_is_in_mm(model: Any) -> None:
    """In the middle of the ranges, the flow is a depth that the rain can supply."""
    forcing = _weather(model)
    share = flow_of(model, _middle(model), forcing).sum() / forcing.rain.sum()
    expect(0.01 < share < 1.5, f"the flow is {share:.3g} times the rain: return mm per step")


def check_starts_afresh(model: Any) -> None:
    """A simulation depends on nothing that an earlier one left behind, and draws no numbers."""
    space, forcing = _space(model), _weather(model)
    first, _, again = (
        flow_of(model, space.values(w), forcing).copy() for w in _points(space)[[0, 1, 0]]
    )
    same = np.array_equal(first, again, equal_nan=True)
    expect(same, "two simulations with the same parameters differ: make the stores in simulate")


def check_causal(model: Any) -> None:
    """A step's flow does not depend on later weather."""
    space, forcing, steps = _space(model), _weather(model), _DAYS // 2 + 1
    for parameters in map(space.values, _points(space)[:4]):
        whole = flow_of(model, parameters, forcing)[:steps]
        gap = np.abs(whole - flow_of(model, parameters, forcing.first(steps))).max()
        expect(
            not gap > 1e-5 * np.abs(whole).max(),
            f"a flow changes by {gap:.2g} mm when later steps are cut off: derive figures of the "
            "whole climate in a `constants` method",
        )


def check_every_parameter_matters(model: Any) -> None:
    """Each parameter changes the flow, somewhere within the ranges."""
    space, forcing = _space(model), _weather(model)
    sets = [space.values(w) for w in _points(space)[:_POINTS]]
    for name, each in ranges_of(model).items():
        pairs = (
            [flow_of(model, both, forcing) for both in (parameters, parameters | {name: end})]
            for parameters in sets
            for end in (each.low, each.high)
        )
        matters = each.low == each.high or any(not np.array_equal(a, b) for a, b in pairs)
        expect(matters, f"{name} never changes the flow")


def check_any_step(model: Any) -> None:
    """A model that says `any_step` gives about the same daily flow in shorter steps."""
    if getattr(model, "any_step", False):
        coarse, fine = (
            flow_of(model, _middle(model), _weather(model, steps)).reshape(_DAYS, steps).sum(axis=1)
            for steps in (4, 8)
        )
        gap = np.std(coarse - fine) / np.std(fine)
        expect(
            gap < 0.1,
            f"steps of 6 and of 3 hours differ by {gap:.0%}: scale each rate by forcing.days",
        )


def check_lanes_match_simulate(model: Any) -> None:
    """A model's kernel, if it has one, gives every lane what `simulate` gives that set alone."""
    if isinstance(model, CompiledConceptualModel):
        space, block = _space(model), _block(model)
        points = _points(space)
        alone = np.array([simulated(model, space.values(w), block) for w in points])
        gap = np.abs(space.evaluator(block).outputs(points) - alone) / (1 + np.abs(alone))
        expect(gap.max() < 1e-3, f"a lane's flow is off by {gap.max():.2g}")


CONCEPTUAL_CHECKS: list[Callable[[Any], None]] = [
    check_ranges,
    check_flow_is_possible,
    check_flow_is_in_mm,
    check_starts_afresh,
    check_causal,
    check_every_parameter_matters,
    check_any_step,
    check_lanes_match_simulate,
]


def _weather(model: Any, steps_a_day: int = 1) -> Forcing:
    """Three synthetic years with snowy winters, a drought and a cloudburst. As in a run, the model
    gets only what it needs, and may not write to it."""
    rng = np.random.default_rng(0)
    summer = -np.cos(2 * np.pi * np.arange(_DAYS) / 365)
    rain = rng.exponential(8, _DAYS) * (rng.random(_DAYS) < 0.45)
    rain[500:620], rain[700] = 0, 200
    daily = {
        "rain": rain / steps_a_day,
        "pet": (2 + 2 * summer) / steps_a_day,
        "temperature": 7 + 11 * summer + rng.normal(0, 3, _DAYS),
        "days": np.full(_DAYS, 1 / steps_a_day),
    }
    drivers = {name: np.repeat(daily[name], steps_a_day) for name in (*needs_of(model), "days")}
    for series in drivers.values():
        series.flags.writeable = False
    return Forcing(**drivers)


def _block(model: Any) -> Block:
    zeros, drive = np.zeros(_DAYS), Drive(_weather(model), np.arange(_DAYS), np.ones(_DAYS))
    return Block(np.zeros((_DAYS, 1, 1), np.float32), zeros, zeros, forcing=drive)


def _space(model: Any) -> ParameterSpace:
    return ParameterSpace(model, _block(model))


def _points(space: ParameterSpace) -> NDArray[np.float32]:
    inside = np.random.default_rng(1).uniform(-1, 1, (_POINTS, space.dim))
    return np.concatenate([inside, np.sign(inside)]).astype(np.float32)


def _middle(model: Any) -> dict[str, float]:
    space = _space(model)
    return space.values(np.zeros(space.dim))


def _listed(parameters: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.3g}" for name, value in parameters.items())
