"""What the worker has found out about an environment, and the arrays that follow from that."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

# As envs/gym/worker/spaces.py describes a space, and a place within it.
Tree = dict[str, Any]
Path = tuple[Any, ...]


@dataclasses.dataclass
class Interface:
    observations: list[tuple[Path, Tree]]
    actions: list[Tree]
    # The action space. Each part also has its "width", the number of its flags in a mask.
    action_tree: Tree
    # Where the class keeps its mask, as masks.py says it, each with whether it may list actions.
    mask_places: list[tuple[list[Any], bool]]
    # These two are the worker's own ways with a class in Python, which the check holds it to.
    action_of: Callable[[Sequence[Any]], Any]
    mask_of: Callable[[Any, Any, Any], Any]


def column_type(leaf: Tree) -> np.dtype[Any]:
    if leaf["kind"] != "Box":
        return np.dtype(np.int64)
    return np.dtype(np.uint8 if leaf.get("bytes") else np.float32)
