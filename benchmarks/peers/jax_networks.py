"""Usage: jax_networks SEED SECONDS [WORD...]

Trains each workload for so long, and prints a line of JSON with its rate and its return. All are
compiled first, side by side.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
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


def main(seed: int, seconds: float, words: list[str]) -> None:
    works = workloads(seed, words)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = list(pool.map(compiled, works))
    for work, program in zip(works, programs, strict=True):
        print(json.dumps(measure(work, seconds, *program)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
