"""GR4J and HBV in JAX, with the mean squared error. Each time is the best of several layouts."""

import math
import os
from functools import partial

# This compiles a whole loop as one function. Without it, one GR4J takes 35 times as long.
os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + (
    " --xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
)

import jax
import jax.numpy as jnp
import numpy as np
from serving import best_time, serve

BATCHES = (32, 256)


def ordinates(curve, length):
    shares = [curve(day) for day in range(length + 1)]
    return [shares[day + 1] - shares[day] for day in range(length)]


def delayed(queue, weights, inflow):
    """A unit hydrograph as a row of registers: today's outflow, and the queue for tomorrow."""
    queue = [waiting + w * inflow for waiting, w in zip([*queue, 0], weights, strict=True)]
    return queue[0], queue[1:]


def queue_for(weights, stacked):
    zeros = [jnp.zeros_like(weights[0])] * (len(weights) - 1)
    return jnp.stack(zeros) if stacked else zeros


def delay(queue, weights, inflow):
    if isinstance(queue, list):
        return delayed(queue, weights, inflow)
    queue = jnp.concatenate([queue, jnp.zeros_like(queue[:1])]) + jnp.stack(weights) * inflow
    return queue[0], queue[1:]


def gr4j(parameters, longest, stacked):
    x1, x2, x3, x4 = parameters

    def rising(share):
        return jnp.clip(share, 0, 1) ** 2.5

    uh1 = ordinates(lambda t: 0.9 * rising(t / x4), math.ceil(longest))
    uh2 = ordinates(lambda t: 0.05 * (rising(t / x4) - rising(2 - t / x4)), math.ceil(2 * longest))
    per_x1, per_x3 = 1 / x1, 1 / x3

    def step(state, rain, pet, _):
        s, r, first, second = state
        depth = jnp.tanh((rain - pet) * per_x1)
        wet, dry = jnp.maximum(depth, 0), jnp.minimum(depth, 0)
        gain = (wet + s * (2 * dry - s * depth)) / (1 - dry + s * depth)
        s += gain
        a = (4 / 9 * s) ** 4
        leak = s * a * (1 / 4 - a * (5 / 32 - a * 15 / 128))
        routed = jnp.maximum(rain - pet, 0) + x1 * (leak - jnp.maximum(gain, 0))
        (q9, first), (q1, second) = delay(first, uh1, routed), delay(second, uh2, routed)
        exchange = x2 * r**3 * jnp.sqrt(r)
        r = jnp.maximum(r + (q9 + exchange) * per_x3, 0)
        left = r * jax.lax.rsqrt(jnp.sqrt(1 + r**4))
        return (s - leak, left, first, second), x3 * (r - left) + jnp.maximum(q1 + exchange, 0)

    full = jnp.ones_like(x1)
    return step, (0.3 * full, 0.5 * full, queue_for(uh1, stacked), queue_for(uh2, stacked))


def hbv(parameters, longest, stacked):
    tt, cfmax, sfcf, cfr, cwh, fc, lp, beta, perc, uzl, k0, k1, k2, maxbas = parameters

    def area(day):
        time = jnp.minimum(day / maxbas, 1)
        return 2 * time**2 - 4 * jnp.maximum(time - 0.5, 0) ** 2

    triangle, per_fc, per_limit = ordinates(area, math.ceil(longest)), 1 / fc, 1 / (fc * lp)

    def step(state, rain, pet, temperature):
        pack, liquid, soil, upper, lower, queue = state
        snowfall = rain * jnp.clip(0.5 - (temperature - tt) / 2, 0, 1)
        pack, potential = pack + sfcf * snowfall, cfmax * (temperature - tt)
        melt = jnp.clip(potential, 0, pack) - jnp.clip(-cfr * potential, 0, liquid)
        pack, liquid = pack - melt, liquid + rain - snowfall + melt
        water = jnp.maximum(liquid - cwh * pack, 0)
        wetted = jnp.minimum(soil + water * (1 - jnp.exp(beta * jnp.log(soil * per_fc))), fc)
        upper += soil + water - wetted
        soil = wetted - jnp.minimum(wetted * jnp.minimum(pet * per_limit, 1), pet)
        percolation = jnp.minimum(upper, perc)
        upper, lower = upper - percolation, lower + percolation
        peak = k0 * jnp.maximum(upper - uzl, 0)
        quick, base = k1 * (upper - peak), k2 * lower
        flow, queue = delay(queue, triangle, peak + quick + base)
        return (pack, liquid - water, soil, upper - peak - quick, lower - base, queue), flow

    empty = jnp.zeros_like(fc)
    return step, (empty, empty, fc / 2, empty, empty, queue_for(triangle, stacked))


def mean_squared_error(model, longest, stacked, parameters, days):
    step, start = model(parameters, longest, stacked)

    def scored(carry, day):
        state, flow = step(carry[0], day[0], day[1], day[2])
        return (state, carry[1] + (flow - day[3]) ** 2), None

    return jax.lax.scan(scored, (start, jnp.zeros_like(start[0])), days)[0][1] / len(days)


def answer(case):
    days = jnp.array(np.column_stack([case.rain, case.pet, case.temperature, case.flow]))
    model, longest = {"gr4j": gr4j, "hbv": hbv}[case.model], float(case.sets[:, -1].max())

    def seconds_for(sets, count):
        times = []
        for stacked in (False, True):
            loss = jax.jit(partial(mean_squared_error, model, longest, stacked))
            seconds, losses = best_time(lambda f=loss: np.asarray(f(sets, days)), repeats=12)
            times.append(seconds / count)
        return min(times), losses

    alone, first = seconds_for(jnp.array(case.sets[0]), 1)
    together = min(seconds_for(jnp.array(case.sets[:n].T), n)[0] for n in BATCHES)
    return {"alone": alone, "together": together, "first": float(first)}


serve(answer)
