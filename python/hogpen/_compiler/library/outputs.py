"""Turns what a class takes and returns into hogpen's arrays, in the Python that can be compiled.

The worker does the same for a class that stays in Python, in actions.py and masks.py.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def fitted(values: Any, dtype: Any, low: Any, high: Any) -> Any:
    """A Box's action, which comes as float32."""
    if dtype == np.float32:
        return values.copy()
    return np.clip(values if dtype.kind == "f" else np.rint(values), low, high).astype(dtype)


def are_whole(values: Any) -> Any:
    return np.all(np.rint(values) == values)


def part_of(holder: Any, key: Any) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None if holder is None else holder[key]


def flags(mask: Any, tree: Any) -> Any:
    """`tree` is the action space, as the probe describes it."""
    if isinstance(mask, dict):
        mask = [mask.get(key) for key in tree["keys"]]
    if mask is None or tree["width"] == 0:
        return np.ones(tree["width"], bool)
    if not isinstance(mask, (tuple, list)) or np.isscalar(mask[0]):
        assert np.all(np.ravel(mask) >= 0)
        return np.ravel(mask) != 0
    parts = tree["parts"] if "parts" in tree else [tree] * len(mask)
    return np.concatenate([flags(part, inner) for part, inner in zip(mask, parts, strict=True)])


def listed_flags(given: Any, name: str, tree: Any) -> Any:
    """From either flags or the legal values of a Discrete."""
    values, size = np.array(list(given)), tree["width"]
    result = np.zeros(size, bool)
    if len(values) == size and np.all((values == 0) | (values == 1)):
        is_plain = values.dtype.kind in "bf" or name.startswith("avail")
        if is_plain or size > 2 or (size == 2 and values[0] == values[1]):
            result[:] = values
            return result
    for value in values:
        assert value >= tree["starts"][0]
        result[int(value) - tree["starts"][0]] = True
    return result
