"""The equations of HBV, with one parameter set in each vector lane. All depths are in mm."""

from typing import Any

from harness.compiled import (
    at_least,
    at_most,
    exp,
    fits_one_vector,
    inline,
    log,
    parameter,
    put_flow,
    steps_of,
    weather,
    zero_below,
    zeros,
)
from harness_plugins.conceptual.delay import (
    LEAD,
    LONGEST,
    forget_inflows,
    outflow,
    put_inflow,
    put_ordinate,
)

# The parameters, in the order of `HBV.ranges`.
TT, CFMAX, SFCF, CFR, CWH, FC, LP, BETA, PERC, UZL, K0, K1, K2, MAXBAS = range(14)

_SLEET = 2.0  # °C: the interval around tt in which snow gives way to rain, as in HBV-96
_FIRST_SOIL = 0.5  # of the field capacity; the other stores start empty
_TRIANGLE = LONGEST  # the scratch row of its ordinates
_TRACE = 1e-20  # less counts as nothing, because processors are slow on still smaller numbers


def hbv(job: int) -> None:
    if fits_one_vector(job):
        _run(zeros(1, 1), job)
    else:
        _run(zeros(1, 2), job)


@inline
def _run(zero: Any, job: int) -> None:
    length = _set_triangle(zero, job)
    fc = parameter(zero, job, FC)
    per_fc, per_limit = 1 / fc, 1 / (fc * parameter(zero, job, LP))
    pack, liquid, soil, upper, lower = zero, zero, _FIRST_SOIL * fc, zero, zero
    days = steps_of(job)
    for day in range(-LEAD, days):
        if day >= 0:
            put_flow(job, day, outflow(zero, job, _TRIANGLE, length, day))
        if day + LEAD < days:
            rain, pet, temperature = weather(job, day + LEAD)
            pack, liquid, water = _snow(zero, job, pack, liquid, rain, temperature)
            soil, recharge = _soil(zero, job, soil, water, pet, per_fc, per_limit)
            upper, lower, runoff = _response(zero, job, upper, lower, recharge)
            put_inflow(job, day + LEAD, runoff)


@inline
def _snow(zero: Any, job: int, pack: Any, liquid: Any, rain: float, temperature: float) -> Any:
    """The frozen and the liquid water in the snow after a day, and the water that leaves it."""
    warmth = temperature - parameter(zero, job, TT)
    snowfall = rain * at_most(at_least(0.5 - warmth * (1 / _SLEET), 0), 1)
    pack += parameter(zero, job, SFCF) * snowfall
    potential = parameter(zero, job, CFMAX) * warmth
    melt = at_most(pack, at_least(potential, 0))
    refrozen = at_most(liquid, parameter(zero, job, CFR) * at_least(0 - potential, 0))
    pack += refrozen - melt
    liquid += (rain - snowfall) + (melt - refrozen)
    held = at_most(liquid, parameter(zero, job, CWH) * pack)
    return pack, held, liquid - held


@inline
def _soil(
    zero: Any, job: int, soil: Any, water: Any, pet: float, per_fc: Any, per_limit: Any
) -> Any:
    """The soil moisture after a day, and the recharge, which takes all that exceeds fc."""
    share = exp(parameter(zero, job, BETA) * log(soil * per_fc))
    wetted = (soil + water) - water * share
    soil = at_most(wetted, parameter(zero, job, FC))
    # Evaporation is pet * soil / (lp * fc), and at most pet. A trace stays, for the logarithm.
    left = at_least(soil * (1 - pet * per_limit), at_least(soil - pet, _TRACE))
    return left, water * share + (wetted - soil)


@inline
def _response(zero: Any, job: int, upper: Any, lower: Any, recharge: Any) -> Any:
    """The two groundwater boxes after a day, and their three outflows together."""
    upper += recharge
    percolation = at_most(upper, parameter(zero, job, PERC))
    upper, lower = upper - percolation, lower + percolation
    peak = parameter(zero, job, K0) * at_least(upper - parameter(zero, job, UZL), 0)
    quick = parameter(zero, job, K1) * (upper - peak)
    base = parameter(zero, job, K2) * lower
    upper, lower = zero_below(upper - peak - quick, _TRACE), zero_below(lower - base, _TRACE)
    return upper, lower, peak + quick + base


@inline
def _set_triangle(zero: Any, job: int) -> int:
    """Store each day's share of a triangle whose base is maxbas. Returns the longest's length."""
    forget_inflows(zero, job)
    length, area_before = 0, zero
    for lag in range(LONGEST):
        time = at_most((lag + 1) / parameter(zero, job, MAXBAS), 1)
        past_peak = at_least(time - 0.5, 0)
        area = 2 * time * time - 4 * past_peak * past_peak
        length += put_ordinate(job, _TRIANGLE, lag, area - area_before)
        area_before = area
    return length
