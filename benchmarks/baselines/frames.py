"""Batches of synthetic frames for the infer loops, in each place that a loop keeps them."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import torch

from benchmarks import machine
from benchmarks.workloads import ATARI, FRAME_BYTES, INFER_BATCH


def _random_batches(count: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.randint(256, (count, INFER_BATCH, *ATARI.input), dtype=dtype, device="cuda")


class Frames:
    """Pools for up to `actors` actors, made on first use. Their first dimension counts batches."""

    def __init__(self, actors: int) -> None:
        self._actors = actors

    def _beyond_caches(self, dtype: torch.dtype) -> torch.Tensor:
        # As large as hogpen's default pool: frames that stay in a cache copy unfairly fast.
        size = max(2 * machine.largest_cache_bytes(), 128 << 20)
        count = math.ceil(size / (INFER_BATCH * FRAME_BYTES * dtype.itemsize))
        return _random_batches(max(count, 2 * self._actors), dtype).cpu()

    @cached_property
    def pageable_float32(self) -> torch.Tensor:
        return self._beyond_caches(torch.float32)

    @cached_property
    def pinned_uint8(self) -> torch.Tensor:
        return self._beyond_caches(torch.uint8).pin_memory()

    @cached_property
    def resident_float32(self) -> torch.Tensor:
        return _random_batches(self._actors, torch.float32)


def rotations(pool: torch.Tensor, actors: int) -> list[Iterator[torch.Tensor]]:
    """Deals the pool's batches out, so that no actor warms the cache for another."""
    return [itertools.cycle(pool.unbind()[index::actors]) for index in range(actors)]
