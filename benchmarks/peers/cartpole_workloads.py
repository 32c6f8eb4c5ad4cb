"""The sizes at which PPO on a GPU's CartPole is measured, on both sides."""

import itertools
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    hidden: tuple[int, ...]
    envs: int
    rollout: int
    minibatch: int

    @property
    def flops(self) -> int:
        """Of one step: forward to act, and forward and back to train. Inputs get no gradient."""
        products = [2 * a * b for a, b in itertools.pairwise((4, *self.hidden, 3))]
        return 4 * sum(products) - products[0]


WORKLOADS = {
    "A": Workload((128, 128), 4096, 64, 32_768),
    "B": Workload((128, 128), 32_768, 32, 131_072),
    "C": Workload((256, 256, 256), 4096, 64, 32_768),
}
