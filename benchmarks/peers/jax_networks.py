"""The product's networks in JAX. With `rows_last`, activations are held as features x rows."""

import jax
import jax.numpy as jnp
from serving import tensors

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh}


def product(x, matrix, rows_last):
    return matrix.T @ x if rows_last else x @ matrix


def spread(bias, rows_last):
    return bias[:, None] if rows_last else bias


def affine(x, matrix, bias, rows_last):
    return product(x, matrix, rows_last) + spread(bias, rows_last)


def mlp(case, rows_last, params, x):
    for matrix, bias in zip(params[:-2:2], params[1:-2:2], strict=True):
        x = ACTIVATIONS[case.activation](affine(x, matrix, bias, rows_last))
    return affine(x, *params[-2:], rows_last).ravel()


def lstm_cell(inputs, looped, before, axis):
    i, f, g, o = jnp.split(inputs + looped, 4, axis)
    state = jax.nn.sigmoid(i) * jnp.tanh(g) + jax.nn.sigmoid(f) * before[1]
    return jax.nn.sigmoid(o) * jnp.tanh(state), state


def gru_cell(inputs, looped, before, axis):
    (r, z, n), (own_r, own_z, own_n) = jnp.split(inputs, 3, axis), jnp.split(looped, 3, axis)
    new = jnp.tanh(n + jax.nn.sigmoid(r + own_r) * own_n)
    return (new + jax.nn.sigmoid(z + own_z) * (before[0] - new),)


def recurrent(case, rows_last, params, x):
    """One layer. As in the product, a window of one step has no recurrent matrix."""
    layer = {
        name.split(".")[-1].removesuffix("_l0"): tensor
        for name, tensor in zip(case.names[:-2], params[:-2], strict=True)
    }
    cell, axis = {"lstm": lstm_cell, "gru": gru_cell}[case.model], 0 if rows_last else 1
    looped_bias = spread(layer.get("bias_hh", jnp.zeros_like(layer["bias_ih"])), rows_last)

    def step(carry, inputs):
        looped = product(carry[0], layer["weight_hh"], rows_last) + looped_bias
        return cell(inputs, looped, carry, axis), None

    inputs = jax.vmap(lambda each: affine(each, layer["weight_ih"], layer["bias_ih"], rows_last))(x)
    carry = cell(inputs[0], jnp.broadcast_to(looped_bias, inputs[0].shape), (0, 0), axis)
    if "weight_hh" in layer:
        carry, _ = jax.lax.scan(step, carry, inputs[1:])
    return affine(carry[0], *params[-2:], rows_last).ravel()


def arrange(case, rows_last, x):
    x = x.reshape(len(x), -1) if case.model == "mlp" else x.swapaxes(0, 1)
    return x.swapaxes(-1, -2) if rows_last else x


def error(case, rows_last, params, x, y):
    params = params if isinstance(params, list) else tensors(params, case.shapes)
    network = mlp if case.model == "mlp" else recurrent
    return jnp.mean((network(case, rows_last, params, x) - y) ** 2)
