"""Usage: world_loop pettingzoo:MODULE|envpool:ID KWARGS_JSON ENVS PROCESSES SECONDS

As gym_loop, for PettingZoo and EnvPool. A step is one action of one agent.
"""

import importlib
import itertools
import random
from collections.abc import Callable
from typing import Any

from benchmarks.baselines.gym_loop import main, random_actions


def _pool_step(name: str, kwargs: dict[str, Any], count: int) -> Callable[[], object]:
    envpool = importlib.import_module("envpool")
    pool = envpool.make_gymnasium(name, num_envs=count, num_threads=1, **kwargs)
    pool.reset()
    rows = itertools.cycle(random_actions(pool.action_space, count))
    return lambda: pool.step(next(rows))


def _parallel_step(env: Any) -> None:
    env.step({agent: random.randrange(env.action_space(agent).n) for agent in env.agents})
    if not env.agents:
        env.reset()


def _turn(env: Any) -> None:
    observation, _, terminated, truncated, _ = env.last()
    while terminated or truncated:
        env.step(None)
        if not env.agents:
            env.reset()
        observation, _, terminated, truncated, _ = env.last()
    env.step(random.choice(observation["action_mask"].nonzero()[0]))


def batch_step(name: str, kwargs: dict[str, Any], count: int) -> tuple[Callable[[], object], int]:
    """A parallel environment must keep all its agents, and one that takes turns have a mask."""
    family, _, name = name.partition(":")
    if family == "envpool":
        return _pool_step(name, kwargs, count), count
    module = importlib.import_module(name)
    parallel = hasattr(module, "parallel_env")
    envs = [(module.parallel_env if parallel else module.env)(**kwargs) for _ in range(count)]
    for env in envs:
        env.reset()
    advance = _parallel_step if parallel else _turn

    def step() -> None:
        for env in envs:
            advance(env)

    return step, count * (len(envs[0].agents) if parallel else 1)


if __name__ == "__main__":
    main(batch_step)
