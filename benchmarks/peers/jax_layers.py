"""A configuration's layers as functions of JAX. Weights are float32, and images channels-last."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.network_workloads import GATES, Layer, Shape, after, parse

# Of the loops over time. Each turn of one costs a GPU its launches.
UNROLL = 8


def dense(chance: np.random.Generator, *shape: int, gain: float = 1) -> tuple[Any, Any]:
    """The outputs are the last axis."""
    weight = chance.normal(0, gain / math.sqrt(math.prod(shape[:-1])), shape)
    return weight.astype(np.float32), np.zeros(shape[-1], np.float32)


def initial(chance: np.random.Generator, layers: Sequence[Layer], shape: Shape) -> tuple[Any, int]:
    """The weights of each layer, and the size of the result."""
    weights: list[Any] = []
    for layer in layers:
        kind, value = parse(layer)
        own: Any = None
        if kind == "linear":
            own = dense(chance, shape[-1], value)
        elif kind == "conv":
            own = dense(chance, value["kernel"], value["kernel"], shape[0], value["channels"])
        elif kind in ("layer_norm", "rms_norm"):
            own = (np.ones(shape[-1], np.float32), np.zeros(shape[-1], np.float32))
        elif kind == "attention":
            own = [dense(chance, shape[-1], count * shape[-1]) for count in (3, 1)]
        elif kind in GATES:
            sizes = (shape[-1],) if kind == "mingru" else (shape[-1], value)
            own = [dense(chance, size, GATES[kind] * value) for size in sizes]
        elif kind == "residual":
            own = initial(chance, value, shape)[0]
        weights.append(own)
        shape = after(layer, shape)[0]
    return weights, math.prod(shape)


def state_size(layers: Sequence[Layer]) -> int:
    """A model has one cell at most."""
    cells = (parse(layer) for layer in layers)
    return sum(size * (2 if kind == "lstm" else 1) for kind, size in cells if kind in GATES)


def linear(weights: Any, x: Any) -> Any:
    return x @ weights[0].astype(x.dtype) + weights[1].astype(x.dtype)


def head(weights: Any, x: Any) -> Any:
    return jnp.dot(x, weights[0].astype(x.dtype), preferred_element_type=jnp.float32) + weights[1]


def _cell(kind: str, weights: Any, x: Any, state: Any, goes_on: Any) -> tuple[Any, Any]:
    """The rows are steps by sequences, as `goes_on` is."""

    def step(state: Any, given: Any) -> tuple[Any, Any]:
        state, gates = state * given[1][:, None], jnp.split(given[0], GATES[kind], -1)
        if kind == "mingru":
            state += jax.nn.sigmoid(gates[0]) * (gates[1] - state)
            return state, state.astype(x.dtype)
        last = state[:, : gates[0].shape[-1]]
        hidden = jnp.split(linear(weights[1], last.astype(x.dtype)), GATES[kind], -1)
        first, second = (jax.nn.sigmoid(gates[i] + hidden[i]) for i in range(2))
        if kind == "gru":
            fresh = jnp.tanh(gates[2] + first * hidden[2])
            state = fresh + second * (state - fresh)
            return state, state.astype(x.dtype)
        cells = second * state[:, last.shape[-1] :] + first * jnp.tanh(gates[2] + hidden[2])
        result = jax.nn.sigmoid(gates[3] + hidden[3]) * jnp.tanh(cells)
        return jnp.concatenate([result, cells], -1), result.astype(x.dtype)

    gates = linear(weights[0], x).reshape(*goes_on.shape, -1)
    state, results = jax.lax.scan(step, state, (gates, goes_on), unroll=min(UNROLL, len(gates)))
    return results.reshape(len(x), -1), state


def _norm(kind: str, weights: Any, x: Any) -> Any:
    wide = x.astype(jnp.float32)
    if kind == "layer_norm":
        wide -= wide.mean(-1, keepdims=True)
    wide *= jax.lax.rsqrt(jnp.square(wide).mean(-1, keepdims=True) + 1e-5) * weights[0]
    return (wide + weights[1] if kind == "layer_norm" else wide).astype(x.dtype)


def forward(
    layers: Sequence[Layer], weights: Any, x: Any, state: Any = None, goes_on: Any = None
) -> tuple[Any, Any]:
    """Returns the results, and the cell's state after the last step."""
    for layer, own in zip(layers, weights, strict=True):
        kind, value = parse(layer)
        if kind == "linear":
            x = linear(own, x)
        elif kind in ("conv", "max_pool"):
            steps, margins = [value.get("stride", 1)] * 2, [(value.get("padding", 0),) * 2] * 2
            if kind == "conv":
                order = ("NHWC", "HWIO", "NHWC")
                x = jax.lax.conv_general_dilated(
                    x, own[0].astype(x.dtype), steps, margins, dimension_numbers=order
                ) + own[1].astype(x.dtype)
            else:
                window, sides = (1, value["kernel"], value["kernel"], 1), [(0, 0), *margins, (0, 0)]
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, (1, *steps, 1), sides)
        elif kind in ("layer_norm", "rms_norm"):
            x = _norm(kind, own, x)
        elif kind == "attention":
            parts = linear(own[0], x).reshape(*x.shape[:2], 3, value["heads"], -1)
            mixed = jax.nn.dot_product_attention(*(parts[:, :, i] for i in range(3)))
            x = linear(own[1], mixed.reshape(x.shape))
        elif kind in GATES:
            x, state = _cell(kind, own, x, state, goes_on)
        elif kind == "residual":
            x += forward(value, own, x)[0]
        elif kind in ("flatten", "reshape"):
            x = x.reshape(len(x), *(value or [-1]))
        else:
            x = getattr(jax.nn, kind)(x)
    return x, state
