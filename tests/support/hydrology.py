"""Plain float64 twins of the conceptual models, from their papers, and a synthetic basin."""

import math

import numpy as np
import pandas as pd

from harness import Forcing

GR4J_SET = {"x1": 350.0, "x2": 0.5, "x3": 90.0, "x4": 1.7}


def weather(days=1461, seed=0):
    rng = np.random.default_rng(seed)
    summer = -np.cos(2 * np.pi * np.arange(days) / 365.25)
    rain = (rng.exponential(7, days) * (rng.random(days) < 0.45)).round(1)
    temperature = (6 + 10 * summer + rng.normal(0, 3, days)).round(1)
    return Forcing(rain, (1.7 + 1.6 * summer).round(2), temperature)


def basin(days=1461):
    """A synthetic record whose flow is GR4J's with GR4J_SET."""
    forcing = weather(days)
    columns = {"flow": gr4j(GR4J_SET, forcing), "rain": forcing.rain, "pet": forcing.pet}
    time = pd.date_range("2001-01-01", periods=days, name="time")
    return pd.DataFrame({**columns, "temperature": forcing.temperature}, time)


def cemaneige(p, forcing):
    solid = np.clip((3 - forcing.temperature) / 4, 0, 1) * forcing.rain
    threshold = 0.9 * 365.25 * solid.mean()
    pack, thermal, water = 0.0, 0.0, []
    for rain, snow, temperature in zip(forcing.rain, solid, forcing.temperature, strict=True):
        pack += snow
        thermal = min(0.0, p["ctg"] * thermal + (1 - p["ctg"]) * temperature)
        potential = min(pack, p["kf"] * temperature) if thermal == 0 and temperature > 0 else 0.0
        melt = (0.9 * min(pack / threshold, 1) + 0.1) * potential
        pack -= melt
        water.append(rain - snow + melt)
    return water


def gr4j(p, forcing):
    x1, x2, x3, x4 = (p[f"x{i}"] for i in (1, 2, 3, 4))
    s, routed = 0.3 * x1, []
    water = cemaneige(p, forcing) if "kf" in p else forcing.rain
    for rain, pet in zip(water, forcing.pet, strict=True):
        pn, en = max(rain - pet, 0), max(pet - rain, 0)
        ps = x1 * (1 - (s / x1) ** 2) * math.tanh(pn / x1) / (1 + s / x1 * math.tanh(pn / x1))
        es = s * (2 - s / x1) * math.tanh(en / x1) / (1 + (1 - s / x1) * math.tanh(en / x1))
        s += ps - es
        perc = s * (1 - (1 + (4 / 9 * s / x1) ** 4) ** -0.25)
        s -= perc
        routed.append(perc + pn - ps)

    def sh2(t):
        return 0.5 * (t / x4) ** 2.5 if t <= x4 else 1 - 0.5 * max(2 - t / x4, 0) ** 2.5

    uh1 = np.diff([min(t / x4, 1) ** 2.5 for t in range(70)])
    uh2 = np.diff([sh2(t) for t in range(70)])
    r, flow = 0.5 * x3, []
    for q9, q1 in zip(0.9 * np.convolve(routed, uh1), 0.1 * np.convolve(routed, uh2), strict=True):
        exchange = x2 * (r / x3) ** 3.5
        r = max(0, r + q9 + exchange)
        qr = r * (1 - (1 + (r / x3) ** 4) ** -0.25)
        r -= qr
        flow.append(qr + max(0, q1 + exchange))
    return np.array(flow[: len(routed)])


def hbv(p, forcing):
    """The flow, and the water that was gained other than as flow: input - evaporation - storage."""
    pack, liquid, soil, upper, lower = 0.0, 0.0, p["fc"] / 2, 0.0, 0.0
    runoff, net = [], soil
    for rain, pet, t in zip(forcing.rain, forcing.pet, forcing.temperature, strict=True):
        snow = rain * min(max((p["tt"] + 1 - t) / 2, 0), 1)
        pack += p["sfcf"] * snow
        if t > p["tt"]:
            melt = min(pack, p["cfmax"] * (t - p["tt"]))
        else:
            melt = -min(liquid, p["cfr"] * p["cfmax"] * (p["tt"] - t))
        pack, liquid = pack - melt, liquid + melt + rain - snow
        water = max(liquid - p["cwh"] * pack, 0)
        liquid -= water

        recharge = max(water * (soil / p["fc"]) ** p["beta"], soil + water - p["fc"])
        soil += water - recharge
        evaporation = min(soil, pet * min(soil / (p["lp"] * p["fc"]), 1))
        soil -= evaporation

        percolation = min(upper + recharge, p["perc"])
        upper, lower = upper + recharge - percolation, lower + percolation
        q0 = p["k0"] * max(upper - p["uzl"], 0)
        q1, q2 = p["k1"] * (upper - q0), p["k2"] * lower
        upper, lower = upper - q0 - q1, lower - q2
        runoff.append(q0 + q1 + q2)
        net += rain + (p["sfcf"] - 1) * snow - evaporation

    time = np.minimum(np.arange(70) / p["maxbas"], 1)
    flow = np.convolve(runoff, np.diff(np.where(time < 0.5, 2 * time**2, 1 - 2 * (1 - time) ** 2)))
    stored = pack + liquid + soil + upper + lower + flow[len(runoff) :].sum()
    return flow[: len(runoff)], net - stored
