"""Has the run's seed reach the sources of chance that environments use beside their own."""

from __future__ import annotations

import gc
import importlib.abc
import importlib.util
import itertools
import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

# What a generator that is given no seed starts from, in place of the system's entropy.
_entropy = random.Random(0)
# The order in which generators were made without a seed, and that of each entropy that NumPy got.
_order = itertools.count(1)
_issued: dict[int, int] = {}
# Those that modules made as they were imported, and environments as they were made.
_unseeded: list[Any] = []


def _fresh(bits: int) -> int:
    value = _entropy.getrandbits(bits)
    _issued[value] = next(_order)
    return value


class _TorchSeeder(importlib.abc.MetaPathFinder):
    """Seeds PyTorch as soon as something has imported it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                _seed_torch()

            loader.exec_module = execute_and_seed
        return spec


def _seed_torch() -> None:
    bits = _entropy.getrandbits(63)
    if (manual_seed := getattr(sys.modules.get("torch"), "manual_seed", None)) is not None:
        manual_seed(bits)


def take_over() -> None:
    """Makes `default_rng()`, `seed(None)`, `random.Random()` and the like follow `seed`."""
    plain_seed = random.Random.seed

    def seed_generator(self: Any, a: Any = None, version: int = 2) -> None:
        self._hogpen_unseeded = next(_order) if a is None else None
        plain_seed(self, _entropy.getrandbits(128) if a is None else a, version)

    generators: Any = random
    generators.Random.seed = seed_generator
    generators.seed = generators._inst.seed
    bit_generators: Any = np.random.bit_generator
    bit_generators.randbits = _fresh
    sys.meta_path.insert(0, _TorchSeeder())


def adopt_generators(seeded_too: bool = False) -> None:
    """Has `seed` reach the generators that have been made without a seed so far."""
    found: list[tuple[int, Any]] = []
    for each in gc.get_objects():
        if issubclass(type(each), np.random.BitGenerator):
            entropy = getattr(each.seed_seq, "entropy", None)
            place = _issued.get(entropy) if isinstance(entropy, int) else None
        elif type(each) is random.Random and each is not _entropy:
            place = vars(each).get("_hogpen_unseeded")
        else:
            continue
        if place is not None or seeded_too:
            found.append((place or 0, each))
    # The collector's own order differs between processes.
    _unseeded.extend(each for _, each in sorted(found, key=lambda pair: pair[0]))
    bit_generators: Any = np.random.bit_generator
    bit_generators.randbits = _entropy.getrandbits


def seed(value: int) -> None:
    """Seeds all that the environments of this process share."""
    random.seed(value)
    np.random.seed(value % (1 << 32))
    _entropy.seed(f"entropy {value}")
    _seed_torch()
    for each in _unseeded:
        if isinstance(each, random.Random):
            each.seed()
        else:
            each.state = type(each)().state


def seed_spaces(env: Any, value: int) -> None:
    """For an environment that samples its spaces. Its own generator has `value` itself."""
    inner = getattr(env, "unwrapped", None)
    for offset, name in enumerate(("action_space", "observation_space"), start=1):
        if (space := getattr(inner, name, None)) is not None:
            space.seed(value + (offset << 32))
