"""The equations of GR4J and CemaNeige, with one parameter set in each vector lane.

Symbols are those of Perrin, Michel and Andréassian (2003). The two stores are held as shares of
their capacities, s = S / x1 and r = R / x3, and fluxes are in mm a day.
"""

from typing import Any

from harness.compiled import (
    at_least,
    at_most,
    fits_one_vector,
    inline,
    parameter,
    put_flow,
    sqrt,
    steps_of,
    weather,
    where_positive,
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
from harness_plugins.conceptual.gr4j import ALL_RAIN_ABOVE, ALL_SNOW_BELOW
from harness_plugins.models.activations import tanh

_FIRST_PRODUCTION, _FIRST_ROUTING = 0.3, 0.5  # how full the stores start, as in airGR
_ROUTED = 0.9  # the share that passes the routing store
_UH1, _UH2 = LONGEST, 2 * LONGEST  # the scratch rows of their ordinates
_SLOWEST_MELT = 0.1  # of the potential melt, when the last snow is going
_TRACE = 1e-20  # less counts as nothing, because processors are slow on still smaller numbers


def without_snow(job: int) -> None:
    if fits_one_vector(job):
        _run(zeros(1, 1), job, None)
    else:
        _run(zeros(1, 2), job, None)


def with_snow(job: int) -> None:
    if fits_one_vector(job):
        _run(zeros(1, 1), job, True)
    else:
        _run(zeros(1, 2), job, True)


@inline
def _run(zero: Any, job: int, snow: bool | None) -> None:
    x1, x2 = parameter(zero, job, 0), parameter(zero, job, 1)
    x3, x4 = parameter(zero, job, 2), parameter(zero, job, 3)
    per_x1, per_x3 = 1 / x1, 1 / x3
    uh1_length, uh2_length = _set_unit_hydrographs(zero, job, x4)
    s, pack, cold = zero + _FIRST_PRODUCTION, zero, zero
    r, r_power = zero + _FIRST_ROUTING, zero + _FIRST_ROUTING**3.5
    days = steps_of(job)
    for day in range(-LEAD, days):
        if day >= 0:
            q9 = outflow(zero, job, _UH1, uh1_length, day)
            q1 = outflow(zero, job, _UH2, uh2_length, day)
            r, r_power, flow = _routing(r, r_power, q9, q1, x2, x3, per_x3)
            put_flow(job, day, flow)
        if day + LEAD < days:
            rain, pet, temperature = weather(job, day + LEAD)
            water = zero + rain
            if snow is not None:
                pack, cold, water = _cemaneige(zero, job, pack, cold, water, temperature)
            s, pr = _production(s, water - pet, x1, per_x1)
            put_inflow(job, day + LEAD, pr)


@inline
def _production(s: Any, net: Any, x1: Any, per_x1: Any) -> Any:
    """The production store after a day with `net` rain less evaporation, and the water Pr."""
    depth = tanh(net * per_x1)
    wet, dry = at_least(depth, 0), at_most(depth, 0)
    # Ps and -Es as one fraction: on any day, one of `wet` and `dry` is zero.
    gain = (wet + s * (2 * dry - s * depth)) / ((1 - dry) + s * depth)
    s += gain
    # Perc = S (1 - (1 + a) ** -0.25), by its series, since a is at most (4 / 9) ** 4.
    square = s * s
    a = square * square * (4 / 9) ** 4
    leak = s * a * ((1 / 4 - a * (5 / 32)) + a * a * (15 / 128 - a * (195 / 2048)))
    return s - leak, at_least(net, 0) + x1 * (leak - at_least(gain, 0))


@inline
def _routing(r: Any, r_power: Any, q9: Any, q1: Any, x2: Any, x3: Any, per_x3: Any) -> Any:
    """The routing store after a day, that level to the power of 3.5, and the flow Qr + Qd."""
    direct = at_least(q1 + x2 * r_power, 0)  # with the exchange F = x2 r ** 3.5
    r = at_least((r + q9 * per_x3) + x2 * per_x3 * r_power, 0)
    # The store keeps r (1 + a) ** -0.25. Tomorrow waits for these roots, so no division follows.
    square = r * r
    a = square * square
    second_root = sqrt(1 + a)
    fourth_root = sqrt(second_root)
    damped = r / (1 + a)
    kept = damped * second_root * fourth_root
    kept_power = damped * square * sqrt(r) * sqrt(fourth_root)
    # Qr = x3 (r - kept), written with no difference, which would lose the digits of low flows.
    qr = x3 * kept * a / ((second_root + 1) * (fourth_root + 1))
    return kept, kept_power, qr + direct


@inline
def _rising(share: Any) -> Any:
    """The S-curve of UH1, at a time that is given as a share of x4."""
    share = at_most(at_least(share, 0), 1)
    return share * share * sqrt(share)


@inline
def _set_unit_hydrographs(zero: Any, job: int, x4: Any) -> tuple[int, int]:
    """Store the ordinates, each times its branch's share. Returns the longest set's lengths."""
    forget_inflows(zero, job)
    uh1_length, uh2_length, sh1_before, sh2_before = 0, 0, zero, zero
    for lag in range(LONGEST):
        time = (lag + 1) / x4
        sh1 = _rising(time)
        sh2 = 0.5 * (sh1 + (1 - _rising(2 - time)))
        uh1_length += put_ordinate(job, _UH1, lag, _ROUTED * (sh1 - sh1_before))
        uh2_length += put_ordinate(job, _UH2, lag, (1 - _ROUTED) * (sh2 - sh2_before))
        sh1_before, sh2_before = sh1, sh2
    return uh1_length, uh2_length


@inline
def _cemaneige(zero: Any, job: int, pack: Any, cold: Any, rain: Any, temperature: float) -> Any:
    """The snow pack and its thermal state after a day, and the rain and melt that reach the soil.

    After Valéry, Andréassian and Perrin (2014), for one elevation layer.
    """
    ctg, kf = parameter(zero, job, 4), parameter(zero, job, 5)
    full_cover = parameter(zero, job, 6)
    solid = (ALL_RAIN_ABOVE - temperature) / (ALL_RAIN_ABOVE - ALL_SNOW_BELOW)
    snowfall = rain * min(max(solid, 0.0), 1.0)
    pack += snowfall
    thermal = ctg * cold + (1 - ctg) * temperature
    potential = where_positive(at_most(pack, kf * max(temperature, 0.0)), thermal + _TRACE)
    cover = at_most(pack * (1 / at_least(full_cover, _TRACE)), 1)
    melt = potential * (_SLOWEST_MELT + (1 - _SLOWEST_MELT) * cover)
    cold = zero_below(at_most(thermal, 0), _TRACE)
    return zero_below(pack - melt, _TRACE), cold, rain - snowfall + melt
