"""A simulator that is pure functions in JAX, as a vector environment."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .spaces import mapped


@dataclasses.dataclass(frozen=True)
class Simulator:
    """Both functions are for a batch, and take a random key for each member."""

    observation_space: Space[Any]
    action_space: Space[Any]
    # Keys to observations and a state.
    reset: Callable[[Any], tuple[Any, Any]]
    # Keys, a state and actions to the next state, and what a vector's step returns. It restarts.
    step: Callable[[Any, Any, Any], tuple[Any, tuple[Any, ...]]]
    steps_per_second: float | None = None


def choose(flags: Any, then: Any, otherwise: Any) -> Any:
    """For each member, the one of two trees that its flag says."""

    def of_leaf(new: Any, old: Any) -> Any:
        if jnp.shape(old)[:1] != flags.shape:  # All members share it.
            return old
        return jnp.where(flags.reshape(-1, *[1] * (old.ndim - 1)), new.astype(old.dtype), old)

    return jax.tree.map(of_leaf, then, otherwise)


def _strongly_typed(tree: Any) -> Any:
    """A step that is given a weakly typed leaf and returns another would be compiled twice."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, leaf.dtype), tree)


class JaxVector(VectorEnv[Any, Any, Any]):
    """JAX compiles for each size of batch, and a run should wait for that once.

    So the probe's runs nothing, and on a GPU the evaluation's has as many members as training has,
    of which it shows the first. Its code then comes from the cache.
    """

    def __init__(self, simulator: Simulator, count: int, setup: dict[str, Any]) -> None:
        self.num_envs = count
        self.metadata = {
            "autoreset_mode": AutoresetMode.SAME_STEP,
            "render_fps": simulator.steps_per_second,
        }
        self.single_observation_space = simulator.observation_space
        self.single_action_space = simulator.action_space
        self._runs = "count" in setup
        pads = self._runs and jax.default_backend() == "gpu"
        self._width = width = max(count, setup["training_count"]) if pads else count
        if self._runs and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
            jax.config.update("jax_compilation_cache_dir", setup["cache"])

        def reset(seed: Any) -> Any:
            key, own = jax.random.split(jax.random.PRNGKey(seed))
            observations, state = simulator.reset(jax.random.split(own, width))
            return (key, _strongly_typed(state)), observations

        def step(carried: Any, actions: Any) -> Any:
            key, own = jax.random.split(carried[0])
            state, results = simulator.step(jax.random.split(own, width), carried[1], actions)
            return (key, _strongly_typed(state)), results

        self._reset: Any = jax.jit(reset)
        self._step: Any = jax.jit(step)
        if self._runs:
            self._compile()

    def _compile(self) -> None:
        """Both at once, as each may take a minute, and before the run's clock starts."""
        with ThreadPoolExecutor(1) as pool:
            lowered = self._reset.lower(np.int32(0))
            reset = pool.submit(lowered.compile)
            actions = batch_space(self.single_action_space, self._width).sample()
            self._step = self._step.lower(lowered.out_info[0], actions).compile()
            self._reset = reset.result()

    def _shown(self, tree: Any) -> Any:
        if self._width == self.num_envs:
            return tree
        # An evaluation takes all to the host, where a slice is no kernel to compile and launch.
        return jax.tree.map(lambda leaf: leaf[: self.num_envs], jax.device_get(tree))

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if not self._runs:
            shapes = jax.eval_shape(self._reset, 0)[1]
            return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes), {}
        self._carried, observations = self._reset(np.int32(seed))
        return self._shown(observations), {}

    def step(self, actions: Any) -> Any:
        if spare := self._width - self.num_envs:
            actions = mapped(
                lambda rows: np.concatenate([rows, rows[:1].repeat(spare, 0)]), actions
            )
        self._carried, results = self._step(self._carried, actions)
        # These go to the host one by one, so all are on their way before any is waited for.
        for leaf in jax.tree.leaves(results[1:]):
            if leaf.ndim == 1:
                leaf.copy_to_host_async()
        return self._shown(results)
