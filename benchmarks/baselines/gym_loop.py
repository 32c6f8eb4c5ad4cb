"""Usage: gym_loop ID|MODULE:FACTORY KWARGS_JSON ENVS PROCESSES SECONDS

A plain loop over Gymnasium's environments in each process, with random actions and no use made of
the observations. Prints the steps a second, and the CPU seconds that a step takes.
"""

import functools
import importlib
import itertools
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks.baselines.timing import steps_per_second, time_warm_steps, warm_up

# From a name, keyword arguments and a count: what steps a batch, and the steps that this takes.
Maker = Callable[[str, dict[str, Any], int], tuple[Callable[[], object], int]]


def random_actions(space: Any, count: int) -> Any:
    import gymnasium
    import numpy as np

    generator = np.random.default_rng()
    if isinstance(space, gymnasium.spaces.Box):
        shape = (1009, count, *space.shape)
        return generator.uniform(space.low, space.high, shape).astype(space.dtype)
    return generator.integers(space.n, size=(1009, count))


def _batch_step(name: str, kwargs: dict[str, Any], count: int) -> tuple[Callable[[], object], int]:
    import gymnasium

    if name.startswith("ALE/"):
        importlib.import_module("ale_py")
        vector = gymnasium.make_vec(name, count, num_threads=1, autoreset_mode="SameStep", **kwargs)
        vector.reset()
        rows = itertools.cycle(random_actions(vector.single_action_space, count))
        return lambda: vector.step(next(rows)), count
    if name.startswith("MinAtar/"):
        importlib.import_module("minatar.gym").register_envs()
    module, _, factory = name.rpartition(":")
    make = (
        getattr(importlib.import_module(module), factory)
        if module
        else functools.partial(gymnasium.make, name)
    )
    envs = [make(**kwargs) for _ in range(count)]
    for env in envs:
        env.reset()
    table = random_actions(envs[0].action_space, count)
    rows = itertools.cycle(table.tolist() if table.ndim == 2 else [list(row) for row in table])

    def step() -> None:
        for env, action in zip(envs, next(rows), strict=True):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return step, count


def _play(make: Callable[[], Any], seconds: float, all_warm: Any, results: Any) -> None:
    try:
        step, size = make()
        warm_up(step, all_warm)
        before = time.process_time()
        span = time_warm_steps(step, seconds)
        results.put((span, time.process_time() - before, size))
    except BaseException:
        results.put(None)
        raise


def main(maker: Maker) -> None:
    name, kwargs, envs, count, seconds = sys.argv[1:]
    make, processes = functools.partial(maker, name, json.loads(kwargs), int(envs)), int(count)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    results: Any = multiprocessing.SimpleQueue()
    arguments = (make, float(seconds), multiprocessing.Barrier(processes), results)
    for _ in range(processes):
        multiprocessing.Process(target=_play, args=arguments, daemon=True).start()
    spans, cpu, sizes = zip(*(results.get() or sys.exit(1) for _ in range(processes)), strict=True)
    steps = sizes[0] * sum(span.steps for span in spans)
    print(sizes[0] * steps_per_second(spans), sum(cpu) / steps)


if __name__ == "__main__":
    main(_batch_step)
