"""Prints the FLOP/s of a large bfloat16 matrix product, and the bytes a second of a large copy."""

import time
from collections.abc import Callable

import torch

_SIDE = 8192
_BYTES = 1 << 30
_REPEATS = 10
_TRIALS = 3


def _calls_per_second(work: Callable[[], object]) -> float:
    def trial() -> float:
        start = time.perf_counter()
        for _ in range(_REPEATS):
            work()
        torch.cuda.synchronize()
        return _REPEATS / (time.perf_counter() - start)

    # A limit is the best that the machine does, which also leaves out the cold first trial.
    return max(trial() for _ in range(_TRIALS))


if __name__ == "__main__":
    matrix = torch.randn(_SIDE, _SIDE, dtype=torch.bfloat16, device="cuda")
    memory = torch.ones(_BYTES, dtype=torch.uint8, device="cuda")
    flops = 2 * _SIDE**3 * _calls_per_second(lambda: matrix @ matrix)
    print(flops, 2 * _BYTES * _calls_per_second(memory.clone))
