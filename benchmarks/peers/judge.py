"""Decides when a peer has solved a task, by hogpen's rule and at no cost in the peer's time."""

import json
import time
from collections.abc import Callable
from typing import Any

ENVIRONMENT = "CartPole-v1"
TARGET = 475

# From a batch of observations, and the environments that gave them, to the greedy actions.
Policy = Callable[[Any, list[Any]], Any]


def _cartpole() -> Any:
    import gymnasium

    return gymnasium.make(ENVIRONMENT)


def _mean_return(make: Callable[[], Any], policy: Policy, episodes: int, seed: int) -> float:
    from gymnasium.vector.utils import concatenate, create_empty_array

    envs = [make() for _ in range(episodes)]
    space = envs[0].observation_space
    playing = {env: env.reset(seed=seed + i)[0] for i, env in enumerate(envs)}
    total = 0.0
    while playing:
        empty: Any = create_empty_array(space, len(playing))
        batch = concatenate(space, list(playing.values()), empty)
        for env, action in zip(list(playing), policy(batch, list(playing)), strict=True):
            playing[env], reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                del playing[env]
    return total / episodes


class Judge:
    def __init__(self, make: Callable[[], Any] = _cartpole, target: float = TARGET) -> None:
        self._make, self._target = make, target
        self._seconds = 0.0
        self._seed = 1_000_000
        self.solved_at: float | None = None
        self._curve: list[tuple[float, float]] = []

    def solved(self, policy: Policy, as_of: float) -> bool:
        """`as_of` is when the peer had this policy, by time.time()."""
        start = time.time()
        self._seed += 100
        score = _mean_return(self._make, policy, 20, self._seed)
        self._curve.append((as_of - self._seconds, score))
        if (
            score >= self._target
            and _mean_return(self._make, policy, 100, self._seed) >= self._target
        ):
            self.solved_at = as_of - self._seconds
        self._seconds += time.time() - start
        return self.solved_at is not None

    def report(self, steps: int, parameters: int) -> None:
        figures = {"solved_at": self.solved_at, "steps": steps, "parameters": parameters}
        print(json.dumps(figures | {"curve": self._curve}))
