"""Finds what to subtract from numbers that are too far from zero for float32 to tell apart.

Only a normaliser, which takes the mean away in any case, gets such shifted values.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .spaces import Tree, leaves, pick

if TYPE_CHECKING:
    from .walks import Walk

# A value gets an origin if it is this large, and all samples lie within this share of it.
_LARGE, _NEAR = 1e4, 1e-3
_SAMPLES = 4


def keep(known: Tree, tree: Tree) -> None:
    """Gives the tree the origins that a probe found, or that weights were trained with."""
    own = dict(leaves(tree))
    for path, leaf in leaves(known):
        if "origin" in leaf and own.get(path, {}).get("shape") == leaf["shape"]:
            own[path]["origin"] = leaf["origin"]


def find(walk: Walk, tree: Tree) -> None:
    """Gives an "origin" to each leaf that needs one. The walk has begun."""

    def values(path: tuple[Any, ...]) -> Any:
        return np.array(pick(walk.observation, path), np.float64).ravel()

    wide = [
        (path, leaf)
        for path, leaf in leaves(tree)
        if leaf["kind"] == "Box" and leaf["dtype"] in ("float64", "int32", "int64")
    ]
    first = {path: values(path) for path, _ in wide}
    steady = {path: np.isfinite(x) & (np.abs(x) >= _LARGE) for path, x in first.items()}
    for sample in range(1, _SAMPLES):
        if not any(flags.any() for flags in steady.values()):
            return
        walk.reset(sample)
        walk.step(sample)
        for path, x in first.items():
            steady[path] &= np.abs(values(path) - x) <= _NEAR * np.abs(x)
    for path, leaf in wide:
        if steady[path].any():
            leaf["origin"] = np.where(steady[path], first[path], 0).tolist()
