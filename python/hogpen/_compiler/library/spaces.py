"""The methods of Gymnasium's spaces, in the Python that can be compiled."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from . import draws


def seed(space: Any, seed: Any = None) -> None:
    draws.refuse_fixed(seed)


def contains(space: Any, x: Any) -> bool:
    if isinstance(space, spaces.Dict):
        return all([contains(part, x[key]) for key, part in space.spaces.items()])  # noqa: C419
    if isinstance(space, spaces.Tuple):
        return all([contains(*pair) for pair in zip(space.spaces, x, strict=True)])  # noqa: C419
    if np.shape(x) != space.shape:
        return False
    if isinstance(space, spaces.Box):
        fits = not isinstance(x, np.ndarray) or np.can_cast(x.dtype, space.dtype)
        return fits and bool(
            np.all(np.asarray(x) >= space.low) and np.all(np.asarray(x) <= space.high)
        )
    low, high = _range(space)
    return np.asarray(x).dtype.kind != "f" and bool(np.all(low <= x) and np.all(x < high))


def _range(space: Any) -> Any:
    if isinstance(space, spaces.MultiBinary):
        return np.int64(0), np.int64(2)
    return space.start, space.start + (
        space.n if isinstance(space, spaces.Discrete) else space.nvec
    )


def sample(generator: draws.Generator, space: Any, mask: Any = None) -> Any:
    if isinstance(space, spaces.Discrete):
        if mask is None:
            return space.start + generator.integers(space.n)
        return space.start + (generator.choice(np.flatnonzero(mask)) if np.any(mask) else 0)
    assert mask is None
    if isinstance(space, spaces.Dict):
        return {key: sample(generator, part) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple([sample(generator, part) for part in space.spaces])
    if not isinstance(space, spaces.Box):
        low, high = _range(space)
        return generator.integers(low, high, space.shape, space.dtype)
    if space.dtype.kind != "f":
        return generator.integers(space.low, space.high.astype(int) + 1, dtype=space.dtype)
    below, above = space.bounded_below, space.bounded_above
    low, high = np.where(below, space.low, 0), np.where(above, space.high, 0)
    values = generator.uniform(low, high)
    if not np.all(below & above):
        tail, bell = generator.exponential(size=space.shape), generator.normal(size=space.shape)
        values = np.where(
            below, np.where(above, values, low + tail), np.where(above, high - tail, bell)
        )
    return values.astype(space.dtype)
