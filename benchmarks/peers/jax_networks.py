"""Usage: jax_networks SEED SECONDS [WORD...]

Trains each workload for so long, and prints a line of JSON with its rate and its return. All are
compiled first, in several processes, which then take turns at the GPU.
"""

import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock
from typing import Any

import jax
import numpy as np

from benchmarks.peers.jax_algorithms import BUILDERS
from benchmarks.peers.network_workloads import Workload, workloads


def compiled(work: Workload) -> tuple[Any, Any, int]:
    key = jax.random.key(1, impl="rbg")
    training = BUILDERS[work.algorithm](work, np.random.default_rng(1), key)
    carried = jax.jit(training.begin)()
    iterate = jax.jit(training.iterate, donate_argnums=0).lower(carried).compile()
    return carried, iterate, training.steps


def measure(
    work: Workload, seconds: float, carried: Any, iterate: Any, steps: int
) -> dict[str, Any]:
    # The first call loads the kernels.
    carried, ended = jax.block_until_ready(iterate(carried))
    episodes, began = [ended], time.monotonic()
    while time.monotonic() < began + seconds:
        carried, ended = iterate(carried)
        episodes.append(ended)
        # The host stays a few iterations ahead, and no more.
        jax.block_until_ready(episodes[max(0, len(episodes) - 3)])
    jax.block_until_ready(carried)
    rate = (len(episodes) - 1) * work.envs * steps / (time.monotonic() - began)
    # As hogpen's: of the last 100 episodes, or here of the iterations that have them.
    sums = np.cumsum(jax.device_get(episodes[::-1]), 0)
    count, total = sums[min(int(np.searchsorted(sums[:, 0], 100)), len(sums) - 1)]
    return {"steps_per_second": rate, "return": float(total / max(count, 1))}


def _work_on(works: list[Workload], seconds: float, all_compiled: Barrier, gpu: Lock) -> list[str]:
    try:
        with ThreadPoolExecutor(2) as pool:
            programs = list(pool.map(compiled, works))
    finally:
        all_compiled.wait()
    with gpu:
        return [
            json.dumps({"name": work.name} | measure(work, seconds, *program))
            for work, program in zip(works, programs, strict=True)
        ]


def main(seed: int, seconds: float, words: list[str]) -> None:
    works = workloads(seed, words)
    count = max(1, min(len(works), len(os.sched_getaffinity(0)) * 3 // 4))
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    context = multiprocessing.get_context("spawn")
    with context.Manager() as shared, context.Pool(count) as pool:
        common = (seconds, shared.Barrier(count), shared.Lock())
        shares = [(works[first::count], *common) for first in range(count)]
        for lines in pool.starmap(_work_on, shares, chunksize=1):
            print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
