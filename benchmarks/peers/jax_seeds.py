"""Usage: jax_seeds SECONDS SEEDS WORD PRECISION

Trains so many seeds of one workload under `vmap`, and prints JSON with their rate in all.
"""

import dataclasses
import json
import sys

import jax
import numpy as np

from benchmarks.peers.jax_algorithms import BUILDERS
from benchmarks.peers.jax_networks import measure
from benchmarks.peers.network_workloads import workloads


def main(seconds: float, seeds: int, word: str, precision: str) -> None:
    work = dataclasses.replace(workloads(1, [word])[0], precision=precision)
    keys = jax.random.split(jax.random.key(1), seeds)
    build = BUILDERS[work.algorithm]
    training = build(work, np.random.default_rng(1), keys[0])
    carried = jax.jit(jax.vmap(lambda key: build(work, np.random.default_rng(1), key).begin()))(
        keys
    )

    def iterate(carried: object) -> tuple[object, object]:
        carried, ended = jax.vmap(training.iterate)(carried)
        return carried, ended.sum(0)

    compiled = jax.jit(iterate, donate_argnums=0).lower(carried).compile()
    print(json.dumps(measure(work, seconds, carried, compiled, seeds * training.steps)))


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4])
