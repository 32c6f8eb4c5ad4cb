"""PPO, SAC and DQN for any workload, each as one function of a whole iteration for jax.jit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.peers.jax_environments import ENVIRONMENTS
from benchmarks.peers.jax_layers import UNROLL, dense, forward, head, initial, state_size
from benchmarks.peers.network_workloads import BURN_IN, OBSERVATIONS, SEQUENCE, Workload

_GAMMA, _LAMBDA, _CLIP, _TAU = 0.99, 0.95, 0.2, 0.005
_REPLAY_STEPS = 200_000


@dataclass(frozen=True)
class Training:
    # The first of what iterations pass on.
    begin: Callable[[], Any]
    # Also returns the number of episodes that ended, and the sum of their returns.
    iterate: Callable[[Any], tuple[Any, Any]]
    # Of each environment, in an iteration.
    steps: int


def _episodes(outcome: Any) -> Any:
    return jnp.stack([outcome["ended"].sum(), outcome["score"].sum()])


def _features(work: Workload, weights: Any, observations: Any, state: Any, goes_on: Any) -> Any:
    """The observations are steps by environments."""
    x = observations.reshape(-1, *observations.shape[2:]).astype(work.precision)
    x, state = forward(work.layers, weights, x, state, goes_on)
    return x.reshape(*observations.shape[:2], -1), state


def ppo(work: Workload, chance: np.random.Generator, key: Any) -> Training:
    env = ENVIRONMENTS[work.env]
    adam = optax.adam(work.learning_rate)
    optimizer = optax.flatten(optax.chain(optax.clip_by_global_norm(0.5), adam))
    reward_scale = 0.05 if work.env == "cartpole" else 1
    trunk, size = initial(chance, work.layers, OBSERVATIONS[work.env])
    first = (trunk, dense(chance, size, env.actions + 1, gain=0.01))

    def model(weights: Any, *inputs: Any) -> Any:
        x, state = _features(work, weights[0], *inputs)
        outputs = head(weights[1], x)
        return jax.nn.log_softmax(outputs[..., :-1]), outputs[..., -1], state

    def loss(weights: Any, state: Any, batch: Any) -> Any:
        logs, values, _ = model(weights, batch["observation"], state, batch["goes_on"])
        ratios = jnp.exp(
            (logs * jax.nn.one_hot(batch["action"], env.actions)).sum(-1) - batch["log"]
        )
        gain = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std() + 1e-8)
        gain = jnp.minimum(ratios * gain, ratios.clip(1 - _CLIP, 1 + _CLIP) * gain)
        entropy = -(jnp.exp(logs) * logs).sum(-1)
        return (0.25 * (values - batch["target"]) ** 2 - gain - 0.001 * entropy).mean()

    def iterate(carried: Any) -> tuple[Any, Any]:
        weights, moments, acting, key = carried
        key, for_actions, for_starts, for_order = jax.random.split(key, 4)
        first_state = acting[1]

        def step(acting: Any, draws: Any) -> tuple[Any, Any]:
            running, state, goes_on = acting
            observation = env.observe(running[0])
            logs, values, state = model(weights, observation[None], state, goes_on[None])
            action = (logs[0] + draws[0]).argmax(-1)
            running, outcome = env.step(running, action, draws[1])
            log = (logs[0] * jax.nn.one_hot(action, env.actions)).sum(-1)
            seen = {"observation": observation, "goes_on": goes_on, "action": action, "log": log}
            return (running, state, ~outcome["ended"]), (seen, values[0], outcome)

        noise = jax.random.gumbel(for_actions, (work.rollout, work.envs, env.actions))
        starts = env.starts(for_starts, work.rollout, work.envs)
        acting, (batch, values, outcome) = jax.lax.scan(
            step, acting, (noise, starts), unroll=UNROLL
        )
        last = model(weights, env.observe(acting[0][0])[None], acting[1], acting[2][None])[1]
        # At the time limit the last state's own value stands in for the next, which saves a pass.
        following = jnp.where(outcome["ended"], values, jnp.concatenate([values[1:], last]))
        errors = (
            reward_scale * outcome["reward"] + _GAMMA * following * ~outcome["terminal"] - values
        )

        def back(later: Any, at: Any) -> tuple[Any, Any]:
            advantage = at[0] + _GAMMA * _LAMBDA * later * ~at[1]
            return advantage, advantage

        steps = (errors, outcome["ended"])
        advantages = jax.lax.scan(back, jnp.zeros(work.envs), steps, reverse=True, unroll=True)[1]
        batch |= {"advantage": advantages, "target": advantages + values}

        def update(learner: Any, chosen: Any) -> tuple[Any, None]:
            rows = {name: column[:, chosen] for name, column in batch.items()}
            gradient = jax.grad(loss)(learner[0], first_state[chosen], rows)
            changes, moments = optimizer.update(gradient, learner[1])
            return (optax.apply_updates(learner[0], changes), moments), None

        keys = jax.random.split(for_order, work.epochs)
        order = jax.vmap(lambda each: jax.random.permutation(each, work.envs))(keys)
        order = order.reshape(work.epochs * work.minibatches, -1)
        (weights, moments), _ = jax.lax.scan(update, (weights, moments), order)
        return (weights, moments, acting, key), _episodes(outcome)

    def begin() -> Any:
        state = jnp.zeros((work.envs, state_size(work.layers)))
        acting = (env.begin(key, work.envs), state, jnp.zeros(work.envs, bool))
        return first, optimizer.init(first), acting, key

    return Training(begin, iterate, work.rollout)


def _from_replay(
    work: Workload,
    key: Any,
    first: Any,
    act: Callable[..., Any],
    loss: Callable[..., Any],
    refresh: Callable[[Any], Any],
) -> Training:
    """`refresh` gives the share of the way that the targets move, after so many updates."""
    env = ENVIRONMENTS[work.env]
    optimizer = optax.adam(work.learning_rate)
    capacity = _REPLAY_STEPS // work.envs
    steps = BURN_IN + SEQUENCE if work.recurrent else 1
    sequences = work.batch // SEQUENCE if work.recurrent else work.batch
    # So that the host's share of an iteration is small.
    turns = max(1, 64 // work.updates // (1 + work.batch // 2048))

    def play(weights: Any, acting: Any, count: Any, key: Any) -> tuple[Any, Any, Any]:
        (running, state, goes_on), keys = acting, jax.random.split(key)
        observation = env.observe(running[0])
        action, after = act(weights, (observation[None], state, goes_on[None]), count, keys[0])
        running, outcome = env.step(running, action, env.starts(keys[1], work.envs))
        entry = {"observation": observation, "action": action, "goes_on": goes_on, "state": state}
        entry |= {"next": env.observe(outcome["after"]), "reward": outcome["reward"]}
        entry |= {"discount": _GAMMA * ~outcome["terminal"]}
        return (running, after, ~outcome["ended"]), entry, outcome

    def turn(carried: Any, _: None) -> tuple[Any, Any]:
        learner, acting, replay, count, key = carried
        key, for_play, for_updates = jax.random.split(key, 3)
        acting, entry, outcome = play(learner[0], acting, count, for_play)
        replay = jax.tree.map(
            lambda column, own: column.at[count % capacity].set(own), replay, entry
        )

        def update(learner: Any, given: Any) -> tuple[Any, None]:
            (weights, targets, moments), keys = learner, jax.random.split(given[0], 3)
            back = jax.random.randint(
                keys[0], (sequences,), 0, jnp.minimum(count, capacity - steps) + 1
            )
            times = (count - back + jnp.arange(1 - steps, 1)[:, None]) % capacity
            slots = jax.random.randint(keys[1], (sequences,), 0, work.envs)
            batch = {name: column[times, slots] for name, column in replay.items()}
            changes, moments = optimizer.update(
                jax.grad(loss)(weights, targets, batch, keys[2]), moments
            )
            weights = optax.apply_updates(weights, changes)
            share = refresh(count * work.updates + given[1])
            targets = {
                name: optax.incremental_update(weights[name], own, share)
                for name, own in targets.items()
            }
            return (weights, targets, moments), None

        given = (jax.random.split(for_updates, work.updates), jnp.arange(work.updates))
        learner, _ = jax.lax.scan(update, learner, given, unroll=True)
        return (learner, acting, replay, count + 1, key), _episodes(outcome)

    def iterate(carried: Any) -> tuple[Any, Any]:
        carried, episodes = jax.lax.scan(turn, carried, length=turns)
        return carried, episodes.sum(0)

    def begin() -> Any:
        state = jnp.zeros((work.envs, state_size(work.layers)))
        acting = (env.begin(key, work.envs), state, jnp.zeros(work.envs, bool))
        entry = jax.eval_shape(play, first, acting, 0, key)[1]
        replay = jax.tree.map(lambda own: jnp.zeros((capacity, *own.shape), own.dtype), entry)
        targets = {
            name: own for name, own in first.items() if name not in ("policy", "temperature")
        }
        return (first, targets, optimizer.init(first)), acting, replay, jnp.int32(0), key

    return Training(begin, iterate, turns)


def sac(work: Workload, chance: np.random.Generator, key: Any) -> Training:
    """As in hogpen, a recurrent model's critics are two layers of 256 on the policy's features."""
    (size,) = OBSERVATIONS[work.env]
    trunk, features = initial(chance, work.layers, (size,))
    layers = ({"linear": 256}, "relu") * 2 if work.recurrent else work.layers

    def critic() -> Any:
        own, width = initial(chance, layers, ((features if work.recurrent else size) + 1,))
        return own, dense(chance, width, 1)

    first = {
        "temperature": np.float32(0),
        "critics": jax.tree.map(lambda *two: np.stack(two), critic(), critic()),
    }
    first |= {"policy": (None if work.recurrent else trunk, dense(chance, features, 2, gain=0.01))}
    first |= {"shared": trunk if work.recurrent else None}

    def policy(weights: Any, inputs: Any, key: Any) -> Any:
        x, state = _features(work, weights["shared"] or weights["policy"][0], *inputs)
        mean, log_std = jnp.split(head(weights["policy"][1], x), 2, -1)
        log_std, noise = log_std.clip(-5, 2), jax.random.normal(key, mean.shape)
        far = mean + jnp.exp(log_std) * noise
        slope = 2 * (math.log(2) - far - jax.nn.softplus(-2 * far))
        log = (-0.5 * (noise**2 + math.log(math.tau)) - log_std - slope).sum(-1)
        return jnp.tanh(far), log, x if work.recurrent else inputs[0], state

    def values(critics: Any, seen: Any, action: Any) -> Any:
        x = jnp.concatenate([seen.astype(work.precision), action.astype(work.precision)], -1)
        rows = x.reshape(-1, x.shape[-1])
        both = jax.vmap(lambda own: head(own[1], forward(layers, own[0], rows)[0]))(critics)
        return both.reshape(2, *x.shape[:2])

    def act(weights: Any, inputs: Any, _: Any, key: Any) -> Any:
        action, _, _, state = policy(weights, inputs, key)
        return action[0], state

    def loss(weights: Any, targets: Any, batch: Any, key: Any) -> Any:
        keys, held = jax.random.split(key), jax.lax.stop_gradient(weights)
        state, goes_on = batch["state"][0], batch["goes_on"]
        action, log, seen, _ = policy(weights, (batch["observation"], state, goes_on), keys[0])
        inputs = (batch["next"], batch["state"][1 % len(goes_on)], goes_on)
        next_action, next_log, next_seen, _ = policy(held, inputs, keys[1])
        if work.recurrent:
            next_seen = _features(work, targets["shared"], *inputs)[0]
        temperature = jnp.exp(held["temperature"])
        later = values(targets["critics"], next_seen, next_action).min(0) - temperature * next_log
        errors = (
            values(weights["critics"], seen, batch["action"])
            - batch["reward"]
            - batch["discount"] * later
        )
        worth = values(held["critics"], jax.lax.stop_gradient(seen), action).min(0)
        surplus = jax.lax.stop_gradient(1 - log)
        total = (
            0.5 * (errors**2).sum(0) + temperature * log - worth + weights["temperature"] * surplus
        )
        return total[BURN_IN if work.recurrent else 0 :].mean()

    return _from_replay(work, key, first, act, loss, lambda _: _TAU)


def dqn(work: Workload, chance: np.random.Generator, key: Any) -> Training:
    """Double DQN, whose target is copied every 50 updates."""
    actions = ENVIRONMENTS[work.env].actions
    trunk, size = initial(chance, work.layers, OBSERVATIONS[work.env])

    def values(weights: Any, observations: Any) -> Any:
        own = weights["model"]
        return head(own[1], _features(work, own[0], observations, None, None)[0])

    def act(weights: Any, inputs: Any, count: Any, key: Any) -> Any:
        keys, chance = jax.random.split(key), jnp.maximum(0.05, 1 - count * work.envs / 20_000)
        explores = jax.random.uniform(keys[0], (work.envs,)) < chance
        drawn = jax.random.randint(keys[1], (work.envs,), 0, actions)
        return jnp.where(explores, drawn, values(weights, inputs[0])[0].argmax(-1)), inputs[1]

    def loss(weights: Any, targets: Any, batch: Any, _: Any) -> Any:
        best = jax.nn.one_hot(values(weights, batch["next"]).argmax(-1), actions)
        target = batch["reward"] + batch["discount"] * (values(targets, batch["next"]) * best).sum(
            -1
        )
        own = (
            values(weights, batch["observation"]) * jax.nn.one_hot(batch["action"], actions)
        ).sum(-1)
        return optax.huber_loss(own, target).mean()

    first = {"model": (trunk, dense(chance, size, actions, gain=0.01))}
    return _from_replay(work, key, first, act, loss, lambda updates: 1.0 * (updates % 50 == 0))


BUILDERS = {"ppo": ppo, "sac": sac, "dqn": dqn}
