"""Hand-tuned JAX: whole runs inside one jit, in whichever variant is the fastest for the case.

It is given every advantage: compilation is left out, and its batches are shuffled beforehand.
"""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import optax
from jax_networks import arrange, error
from jax_searches import SEARCHES
from serving import best_time, serve, tensors

RULES = {
    "sgd": lambda s: optax.sgd(s["lr"]),
    "adagrad": lambda s: optax.adagrad(s["lr"], 0.0, s["eps"] ** 2),
    "rmsprop": lambda s: optax.rmsprop(s["lr"], s["alpha"], s["eps"], eps_in_sqrt=False),
    "adadelta": lambda s: optax.adadelta(s["lr"], s["rho"], s["eps"]),
    "adam": lambda s: optax.adam(s["lr"]),
    "nadam": lambda s: optax.nadam(s["lr"]),
    "adamw": lambda s: optax.adamw(s["lr"], weight_decay=s["weight_decay"]),
    "adamax": lambda s: optax.adamax(s["lr"]),
    "radam": lambda s: optax.radam(s["lr"]),
    "rprop": lambda s: optax.rprop(s["lr"]),
}
HOPELESS = 2  # times the time to beat: a case whose trial points to more is not run in full


def descend(case, rows_last, flat, starts, x, y, orders, epochs):
    rule, size = RULES[case.optimizer](case.settings), case.batch
    whole, everything = len(y) // size * size, (arrange(case, rows_last, x), y)

    def step(carry, batch):
        params, state = carry
        slopes = jax.grad(partial(error, case, rows_last))(params, *batch)
        updates, state = rule.update(slopes, state, params)
        return (optax.apply_updates(params, updates), state), None

    def epoch(number, carry):
        if size == len(y):
            return step(carry, everything)[0]
        rows, rest = orders[number, :whole].reshape(-1, size), orders[number, whole:]
        batches = jax.vmap(partial(arrange, case, rows_last))(x[rows]), y[rows]
        carry, _ = jax.lax.scan(step, carry, batches)
        if len(rest):
            carry, _ = step(carry, (arrange(case, rows_last, x[rest]), y[rest]))
        return carry

    params = starts[0] if flat else tensors(starts[0], case.shapes)
    params, _ = jax.lax.fori_loop(0, epochs, epoch, (params, rule.init(params)))
    return error(case, rows_last, params, *everything)


def search(case, rows_last, batched, starts, x, y, _orders, evaluations):
    each = (lambda loss, points: jax.vmap(loss)(points)) if batched else jax.lax.map
    x = arrange(case, rows_last, x)
    run = SEARCHES[case.optimizer.removesuffix("_paper")]
    return run(case, each, lambda w: error(case, rows_last, w, x, y), starts, evaluations)


def programs(case):
    """Compiled runs that take their length: in both layouts, and with flat or per-layer weights,
    or with vmap or map over a population."""
    run = descend if case.batch else search
    arguments = jax.device_put((case.starts, case.x, case.y, case.orders))
    seconds = [False] if "hms" in case.settings else [False, True]
    for rows_last, second in product([False, True], seconds):
        lowered = jax.jit(partial(run, case, rows_last, second)).lower(*arguments, 1)
        yield partial(lowered.compile(), *arguments)


def answer(case):
    def timing(program, length, repeats=2):
        return best_time(lambda: float(program(length)), repeats)

    short = max(1, case.length // 20)
    trials = {program: timing(program, short)[0] for program in programs(case)}
    fastest = min(trials, key=trials.get)
    if trials[fastest] * case.length / short > HOPELESS * case.to_beat:
        return {}
    first = error(case, False, jnp.asarray(case.starts[0]), arrange(case, False, case.x), case.y)
    return {
        "seconds": timing(fastest, case.length)[0],
        "first": float(first),
        "later": float(fastest(case.check)),
    }


if __name__ == "__main__":
    serve(answer)
