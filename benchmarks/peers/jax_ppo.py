"""Usage: jax_ppo A|B|C float32|bfloat16 SECONDS SEED

PPO on CartPole-v1 with the environment on the device, as whole iterations under one jax.jit. Prints
its steps a second, the return that it reached, and the seconds that compiling took.
"""

import functools
import itertools
import json
import math
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax

from benchmarks.peers.cartpole_workloads import WORKLOADS, Workload
from benchmarks.peers.jax_environments import cartpole_fell, cartpole_physics

_GAMMA, _LAMBDA, _CLIP = 0.99, 0.95, 0.2
_REWARD, _VALUE_WEIGHT, _ENTROPY_WEIGHT = 0.05, 0.25, 0.001
_STEP_LIMIT = 500
_OPTIMIZER = optax.flatten(optax.chain(optax.clip_by_global_norm(0.5), optax.adam(2e-3)))
# Of the loops over time. Each turn of one costs a GPU its launches.
_UNROLL = 8


def _initial_layers(key: Any, hidden: tuple[int, ...]) -> list[Any]:
    """The last one gives two logits and the value."""
    sizes = list(itertools.pairwise((4, *hidden, 3)))
    gains = [*[math.sqrt(2)] * len(hidden), jnp.array([0.01, 0.01, 1])]
    return [
        (gain * jax.nn.initializers.orthogonal()(each, size), jnp.zeros(size[1]))
        for each, size, gain in zip(jax.random.split(key, len(sizes)), sizes, gains, strict=True)
    ]


def _forward(layers: list[Any], observations: Any, dtype: str) -> tuple[Any, Any]:
    """With two actions, the difference of the logits is the whole policy."""
    x = observations.astype(dtype)
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight.astype(dtype) + bias.astype(dtype))
    weight, bias = layers[-1]
    outputs = jnp.dot(x, weight.astype(dtype), preferred_element_type=jnp.float32) + bias
    return outputs[..., 1] - outputs[..., 0], outputs[..., 2]


def _loss(layers: list[Any], batch: Any, dtype: str) -> Any:
    observations, signs, old_log_chances, advantages, returns = batch
    logits, values = _forward(layers, observations, dtype)
    ratios = jnp.exp(jax.nn.log_sigmoid(signs * logits) - old_log_chances)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - _CLIP, 1 + _CLIP) * advantages)
    entropy = jax.nn.softplus(logits) - logits * jax.nn.sigmoid(logits)
    return (_VALUE_WEIGHT * (values - returns) ** 2 - gain - _ENTROPY_WEIGHT * entropy).mean()


def _iteration(work: Workload, dtype: str, carried: Any) -> tuple[Any, Any]:
    """Returns what the next one takes, and the number and the total length of its episodes."""
    layers, moments, envs, key = carried
    key, for_actions, for_starts, for_order = jax.random.split(key, 4)
    shape = (work.rollout, work.envs)

    def step(envs: Any, draws: Any) -> tuple[Any, Any]:
        (state, ages), (noise, start) = envs, draws
        logits, values = _forward(layers, state, dtype)
        signs = jnp.where(logits > noise, 1.0, -1.0)
        after, ages = cartpole_physics(state, signs > 0), ages + 1
        fell = cartpole_fell(after)
        ended = fell | (ages == _STEP_LIMIT)
        seen = (state, signs, jax.nn.log_sigmoid(signs * logits), values, fell, ended * ages)
        return (jnp.where(ended[:, None], start, after), jnp.where(ended, 0, ages)), seen

    noise = jax.random.logistic(for_actions, shape)
    starts = jax.random.uniform(for_starts, (*shape, 4), minval=-0.05, maxval=0.05)
    envs, seen = jax.lax.scan(step, envs, (noise, starts), unroll=_UNROLL)
    observations, signs, log_chances, values, fell, lengths = seen

    following = jnp.concatenate([values[1:], _forward(layers, envs[0], dtype)[1][None]])
    # At the time limit the last state's own value stands in for the next, which saves a pass.
    following = jnp.where(fell, 0, jnp.where(lengths > 0, values, following))

    def back(later: Any, at: Any) -> tuple[Any, Any]:
        advantage = at[0] + _GAMMA * _LAMBDA * jnp.where(at[1], 0, later)
        return advantage, advantage

    errors = (_REWARD + _GAMMA * following - values, lengths > 0)
    _, advantages = jax.lax.scan(back, jnp.zeros(work.envs), errors, reverse=True, unroll=True)
    batch = (observations, signs, log_chances, advantages, advantages + values)

    def update(learner: Any, chosen: Any) -> tuple[Any, None]:
        rows = [column[:, chosen].reshape(-1, *column.shape[2:]) for column in batch]
        changes, moments = _OPTIMIZER.update(jax.grad(_loss)(learner[0], rows, dtype), learner[1])
        return (optax.apply_updates(learner[0], changes), moments), None

    order = jax.random.permutation(for_order, work.envs).reshape(-1, work.minibatch // work.rollout)
    (layers, moments), _ = jax.lax.scan(update, (layers, moments), order, unroll=True)
    return (layers, moments, envs, key), ((lengths > 0).sum(), lengths.sum())


def main(work: Workload, dtype: str, seconds: float, seed: int) -> None:
    key, for_layers, for_starts = jax.random.split(jax.random.key(seed, impl="rbg"), 3)
    layers = _initial_layers(for_layers, work.hidden)
    starts = jax.random.uniform(for_starts, (work.envs, 4), minval=-0.05, maxval=0.05)
    carried = (layers, _OPTIMIZER.init(layers), (starts, jnp.zeros(work.envs, jnp.int32)), key)
    began = time.monotonic()
    iterate = jax.jit(functools.partial(_iteration, work, dtype), donate_argnums=0)
    compiled = iterate.lower(carried).compile()
    compiling, began = time.monotonic() - began, time.monotonic()
    episodes: list[Any] = []
    while time.monotonic() < began + seconds:
        carried, ended = compiled(carried)
        episodes.append(ended)
        # The host stays a few iterations ahead, and no more.
        jax.block_until_ready(episodes[max(0, len(episodes) - 4)])
    jax.block_until_ready(carried)
    rate = len(episodes) * work.envs * work.rollout / (time.monotonic() - began)
    # Over so many steps, every environment has ended an episode.
    last = episodes[-math.ceil(_STEP_LIMIT / work.rollout) :]
    count, length = (sum(int(each[i]) for each in last) for i in range(2))
    report = {"steps_per_second": rate, "return": length / max(count, 1)}
    print(json.dumps(report | {"compile_seconds": compiling, "device": str(jax.devices()[0])}))


if __name__ == "__main__":
    main(WORKLOADS[sys.argv[1]], sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
