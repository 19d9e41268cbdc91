"""Searches in JAX. Each takes the case, a way to map the loss over a population, the loss, the
starting points and the number of evaluations, and gives the lowest loss that it found.

Harmony search and the GA are written out, with random numbers from a cheap counter hash, which
beats jax.random here. The others are evosax's, with the nearest settings to the product's.
"""

import math

import jax
import jax.numpy as jnp
from evosax import algorithms


def uniform(step, draw, shape):
    """From the lowbias32 hash (Wellons, 2018) of a counter."""
    size = math.prod(shape)
    bits = jnp.arange(size, dtype=jnp.uint32) + (step * 8 + draw).astype(jnp.uint32) * size
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * jnp.uint32(0x846CA68B)
    return (((bits ^ (bits >> 16)) >> 8).astype(jnp.float32) * 2.0**-24).reshape(shape)


def harmony_search(case, each, loss, memory, length):
    s, (size, dim), high = case.settings, memory.shape, jnp.asarray(case.bound)
    hmcr, par, bw = s["hmcr"], s["par"], s["bw"] or s["bw_share"] * high

    def improvise(step, carry):
        memory, scores = carry
        row, rule, u = (uniform(step, draw, (dim,)) for draw in range(3))
        value = jnp.take_along_axis(memory, (row * size).astype(jnp.int32)[None], 0, mode="clip")[0]
        pitched = jnp.clip(value + (2 * u - 1) * bw, -high, high)
        new = jnp.where(
            rule < hmcr * par, pitched, jnp.where(rule < hmcr, value, (2 * u - 1) * high)
        )
        score, worst = loss(new), scores.argmax()
        kept = jnp.where(score < scores[worst], new, memory[worst])
        return memory.at[worst].set(kept), scores.at[worst].min(score)

    start = (memory, each(loss, memory))
    return jax.lax.fori_loop(0, length - size, improvise, start)[1].min()


def genetic(case, each, loss, members, length):
    s, (size, dim), high = case.settings, members.shape, jnp.asarray(case.bound)
    count, rate = size - s["elites"], s["mutation_rate"]

    def breed(step, carry):
        members, scores = carry
        rivals = (uniform(step, 0, (2, count, s["tournament"])) * size).astype(jnp.int32)
        winners = jnp.take_along_axis(rivals, scores[rivals].argmin(-1)[..., None], -1)[..., 0]
        mother, father = members[winners]
        blend = uniform(step, 1, (count, dim)) * (1 + 2 * s["alpha"]) - s["alpha"]
        blend *= uniform(step, 2, (count, 1)) < s["crossover_rate"]
        children = jnp.clip(mother + blend * (father - mother), -high, high)
        noise = jax.scipy.special.ndtri(uniform(step, 3, (count, dim)) + 2.0**-25)
        mutated = jnp.clip(children + s["sigma"] * high * noise, -high, high)
        children = jnp.where(uniform(step, 4, (count, dim)) < rate, mutated, children)
        elites = jax.lax.top_k(-scores, s["elites"])[1]
        scores = jnp.concatenate([scores[elites], each(loss, children)])
        return jnp.concatenate([members[elites], children]), scores

    start = (members, each(loss, members))
    return jax.lax.fori_loop(0, (length - size) // count, breed, start)[1].min()


def ask_and_tell(strategy, params, state, each, loss, evaluations):
    def generation(step, state):
        ask_key, tell_key = jax.random.split(jax.random.fold_in(jax.random.key(0), step))
        members, state = strategy.ask(ask_key, state, params)
        return strategy.tell(tell_key, members, each(loss, members), state, params)[0]

    generations = evaluations // strategy.population_size
    return jax.lax.fori_loop(0, generations, generation, state).best_fitness


def from_population(kind, changes, each, loss, members, length):
    strategy = kind(len(members), jnp.zeros(members.shape[1]))
    params = strategy.default_params.replace(**changes)
    state = strategy.init(jax.random.key(0), members, each(loss, members), params)
    return ask_and_tell(strategy, params, state, each, loss, length - len(members))


def swarm(case, *arguments):
    changes = {"inertia_coeff": 0.7298, "cognitive_coeff": 1.496, "social_coeff": 1.496}
    return from_population(algorithms.PSO, changes, *arguments)


def differential_evolution(case, *arguments):
    changes = {"crossover_rate": 0.2, "differential_weight": 0.5}
    return from_population(algorithms.DifferentialEvolution, changes, *arguments)


def separable_cma(case, each, loss, starts, length):
    strategy = algorithms.Sep_CMA_ES(case.settings["population"], jnp.zeros(starts.shape[1]))
    sigma = case.settings["sigma"] * 2 * float(case.bound.mean())
    params = strategy.default_params.replace(std_init=sigma)
    state = strategy.init(jax.random.key(0), starts[0], params)
    return ask_and_tell(strategy, params, state, each, loss, length)


SEARCHES = {
    "hs": harmony_search,
    "rcga": genetic,
    "swarm": swarm,
    "lshade": differential_evolution,
    "sepcma": separable_cma,
}
