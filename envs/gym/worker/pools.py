"""Shows one of EnvPool's pools as a vector environment that restarts members on request."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from .restarts import on_request

# What a pool tells of its own bookkeeping.
_UNLOGGED = ("env_id", "players", "elapsed_step")


def _replaced(whole: Any, members: Any, part: Any) -> Any:
    if isinstance(whole, dict):
        return {key: _replaced(values, members, part[key]) for key, values in whole.items()}
    if isinstance(whole, tuple):
        return tuple(_replaced(a, members, b) for a, b in zip(whole, part, strict=True))
    whole = whole.copy()
    whole[members] = part
    return whole


class Pool(VectorEnv):
    """A pool's seeds are fixed when it is made, so a reset with seeds makes a new one."""

    def __init__(self, make: Callable[[list[int]], Any], seeds: list[int]) -> None:
        self._make = make
        self._pool = make(seeds)
        self._unused_seeds: list[int] | None = seeds
        self._latest: Any = None
        self.num_envs = len(seeds)
        self.metadata = on_request()
        self.render_mode = getattr(self._pool, "render_mode", None)
        self.single_observation_space = self._pool.observation_space
        self.single_action_space = self._pool.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _keep(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._latest = observations, {key: info[key] for key in info if key not in _UNLOGGED}
        return observations, dict(self._latest[1])

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if options is not None and "reset_mask" in options:
            part = self._pool.reset(np.flatnonzero(options["reset_mask"]).astype(np.int32))
            return self._keep(*_replaced(self._latest, part[1]["env_id"], part))
        seeds = list(range(seed, seed + self.num_envs)) if isinstance(seed, int) else seed
        if seeds not in (None, self._unused_seeds):
            self._pool.close()
            self._pool = self._make(seeds)
        self._unused_seeds = None
        return self._keep(*self._pool.reset())

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self._pool.step(actions)
        return observations, rewards, terminated, truncated, self._keep(observations, info)[1]

    def render(self) -> Any:
        return self._pool.render()

    def close_extras(self, **_options: Any) -> None:
        self._pool.close()
