"""hogpen's CartPole, Catch and Pendulum, for many environments at once under jax.jit.

A state is a matrix with a row for each environment.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

_SIDE = 24


def cartpole_physics(state: Any, right: Any) -> Any:
    _, velocity, angle, spin = state.T
    cosine, sine = jnp.cos(angle), jnp.sin(angle)
    push = (jnp.where(right, 10.0, -10.0) + 0.05 * spin**2 * sine) / 1.1
    turning = (9.8 * sine - cosine * push) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
    rates = (velocity, push - 0.05 * turning * cosine / 1.1, spin, turning)
    return state + 0.02 * jnp.stack(rates, -1)


def cartpole_fell(state: Any) -> Any:
    return (jnp.abs(state[:, 0]) > 2.4) | (jnp.abs(state[:, 2]) > math.radians(12))


def _cartpole(state: Any, action: Any) -> tuple[Any, Any, Any]:
    state = cartpole_physics(state, action > 0)
    return state, jnp.ones(len(state)), cartpole_fell(state)


def _catch(state: Any, action: Any) -> tuple[Any, Any, Any]:
    row, column = state[:, 0] + 1, state[:, 1]
    paddle = (state[:, 2] + action - 1).clip(1, _SIDE - 2)
    landed = row == _SIDE - 1
    reward = landed * jnp.where(jnp.abs(column - paddle) <= 1, 1.0, -1.0)
    return jnp.stack([row, column, paddle], -1), reward, landed


def _screen(state: Any) -> Any:
    """With the channel last."""
    row, column, paddle = state.T[:, :, None, None, None]
    down, across = jnp.arange(_SIDE)[:, None, None], jnp.arange(_SIDE)[:, None]
    ball = (down == row) & (across == column)
    return (ball | ((down == _SIDE - 1) & (jnp.abs(across - paddle) <= 1))).astype(jnp.float32)


def _pendulum(state: Any, action: Any) -> tuple[Any, Any, Any]:
    (angle, spin), torque = state.T, 2 * action[:, 0]
    cost = ((angle + math.pi) % math.tau - math.pi) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
    spin = (spin + 0.05 * (15 * jnp.sin(angle) + 3 * torque)).clip(-8, 8)
    return jnp.stack([angle + 0.05 * spin, spin], -1), -cost, jnp.zeros(len(state), bool)


@dataclass(frozen=True)
class Environment:
    actions: int
    step_limit: int
    # Uniform draws between these start an episode. Catch's are rounded down.
    low: tuple[float, ...]
    high: tuple[float, ...]
    # To the next state, the reward, and whether it is terminal.
    move: Callable[[Any, Any], tuple[Any, Any, Any]]
    observe: Callable[[Any], Any]

    def starts(self, key: Any, *shape: int) -> Any:
        low, high = jnp.array(self.low), jnp.array(self.high)
        state = jax.random.uniform(key, (*shape, len(low)), minval=low, maxval=high)
        return jnp.floor(state) if self.move is _catch else state

    def begin(self, key: Any, count: int) -> Any:
        """Running environments: their states, and the lengths and returns of their episodes."""
        return self.starts(key, count), jnp.zeros(count, jnp.int32), jnp.zeros(count)

    def step(self, running: Any, action: Any, start: Any) -> tuple[Any, dict[str, Any]]:
        state, reward, terminal = self.move(running[0], action)
        age, score = running[1] + 1, running[2] + reward
        ended = terminal | (age == self.step_limit)
        outcome = {"reward": reward, "terminal": terminal, "ended": ended, "score": ended * score}
        running = (jnp.where(ended[:, None], start, state), age * ~ended, score * ~ended)
        return running, outcome | {"after": state}


ENVIRONMENTS = {
    "cartpole": Environment(2, 500, (-0.05,) * 4, (0.05,) * 4, _cartpole, lambda state: state),
    "catch": Environment(3, _SIDE, (0, 0, _SIDE // 2), (0, _SIDE, _SIDE // 2), _catch, _screen),
    "pendulum": Environment(
        1,
        200,
        (-math.pi, -1),
        (math.pi, 1),
        _pendulum,
        lambda state: jnp.stack([jnp.cos(state[:, 0]), jnp.sin(state[:, 0]), state[:, 1]], -1),
    ),
}
