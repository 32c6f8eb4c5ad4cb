"""gymnax's and MuJoCo Playground's environments, by name."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from .errors import MissingPackageError, RefusalError
from .jax_vector import Simulator, choose
from .spaces import FINAL
from .wrappers import suggestion


def _require_known(library: str, name: str, known: Any) -> None:
    if name not in known:
        raise RefusalError(f'{library} has no environment "{name}"{suggestion(name, known)}')


def from_gymnax(gymnax: ModuleType, name: str, kwargs: dict[str, Any]) -> Simulator:
    """An argument is a field of the environment's parameters, or else one of its constructor."""
    # Earlier ones do not tell a time limit from an end.
    if not hasattr(gymnax.environments.environment.Environment, "is_truncated"):
        raise MissingPackageError("'gymnax>=1.1'")
    _require_known("gymnax", name, gymnax.registered_envs)
    fields = {field.name for field in dataclasses.fields(gymnax.make(name)[1])}
    try:
        env, params = gymnax.make(name, **{key: kwargs[key] for key in kwargs.keys() - fields})
    except TypeError as error:
        known = ", ".join(sorted(fields))
        raise RefusalError(f"{error}; its parameters are {known}", "gym.kwargs") from None
    params = params.replace(**{key: kwargs[key] for key in kwargs.keys() & fields})

    def step(key: Any, state: Any, action: Any) -> Any:
        observation, state, *outcome, info = env.step(key, state, action, params)
        own = {key: info[key] for key in info if key not in ("terminated", "truncated")}
        return state, (observation, *outcome, own)

    convert = gymnax.environments.spaces.gymnax_space_to_gym_space
    return Simulator(
        convert(env.observation_space(params)),
        convert(env.action_space(params)),
        jax.vmap(lambda key: env.reset(key, params)),
        jax.vmap(step),
    )


def from_playground(playground: ModuleType, name: str, kwargs: dict[str, Any]) -> Simulator:
    """Arguments override the environment's configuration, whose nested keys have dots."""
    _require_known("MuJoCo Playground", name, playground.registry.ALL_ENVS)
    config = playground.registry.get_default_config(name).lock()
    try:
        config.update_from_flattened_dict(kwargs)
    except (KeyError, TypeError) as error:
        raise RefusalError(str(error.args[0]), "gym.kwargs") from None
    env = playground.registry.load(name, config)

    def reset(keys: Any) -> Any:
        state = jax.vmap(env.reset)(keys)
        return state.obs, (state, jnp.zeros(len(keys), jnp.int32))

    def step(keys: Any, carried: Any, actions: Any) -> Any:
        state, ages = carried
        rewards, terminated = jnp.zeros(len(keys)), jnp.zeros(len(keys), bool)
        for _ in range(config.action_repeat):
            state = jax.vmap(env.step)(state, actions)
            rewards += jnp.where(terminated, 0, state.reward)
            terminated |= state.done > 0
        carried = state, ages + config.action_repeat
        truncated = carried[1] >= config.episode_length
        ended = terminated | truncated
        # A reset costs about as much as a step, and most steps need none.
        carried = jax.lax.cond(
            ended.any(), lambda: choose(ended, reset(keys)[1], carried), lambda: carried
        )
        info = {**state.metrics, FINAL[0]: state.obs}
        return carried, (carried[0].obs, rewards, terminated, truncated, info)

    def box(size: Any) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (size,) if isinstance(size, int) else size)

    sizes = env.observation_size
    return Simulator(
        spaces.Dict({key: box(sizes[key]) for key in sizes})
        if isinstance(sizes, Mapping)
        else box(sizes),
        spaces.Box(-1, 1, (env.action_size,)),
        reset,
        step,
        1 / (env.dt * config.action_repeat),
    )
