"""Prints the bytes a second that the bus carries from pinned host memory to the GPU."""

import time

import torch

# Large enough that the cost of starting a copy vanishes.
_BYTES = 256 << 20
_COPIES = 8
_TRIALS = 5


def bytes_per_second() -> float:
    host = torch.ones(_BYTES, dtype=torch.uint8, pin_memory=True)
    gpu = torch.empty(_BYTES, dtype=torch.uint8, device="cuda")

    def trial() -> float:
        start = time.perf_counter()
        for _ in range(_COPIES):
            gpu.copy_(host, non_blocking=True)
        torch.cuda.synchronize()
        return _COPIES * _BYTES / (time.perf_counter() - start)

    # A limit is the best that the machine does, which also leaves out the cold first trial.
    return max(trial() for _ in range(_TRIALS))


if __name__ == "__main__":
    print(bytes_per_second())
