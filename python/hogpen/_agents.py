"""From one agent's observations to those of the policy that all share, and back to its actions.

This follows envs/gym/worker/agent_spaces.py, on the trees that docs/graphs.md specifies.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import UsageError

Tree = Mapping[str, Any]


def _differs(tree: Tree) -> bool:
    return "padded" in tree or "identity" in tree or any(map(_differs, tree.get("parts", ())))


def _pad(values: Any, own: int, size: int, what: str) -> Any:
    values = np.asarray(values)
    if values.shape[-1:] != (own,):
        raise UsageError(f"this agent's {what} has {own} values, but got the shape {values.shape}")
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, size - own)])


def _count(tree: Tree, value: Any) -> tuple[int, ...]:
    """The batch's size, or nothing for one observation."""
    if "parts" in tree:
        return _count(tree["parts"][0], value[tree.get("keys", [0])[0]])
    return tuple(np.shape(value)[: np.ndim(value) - len(tree["shape"])])


class Agent:
    def __init__(self, description: Mapping[str, Any], name: Any) -> None:
        self._observations: Tree = description.get("observation_space", {})
        self._actions: Tree = description.get("action_space", {})
        names = self._observations.get("agents", [])
        matters = _differs(self._observations) or _differs(self._actions)
        if names and name is not None and str(name) not in names:
            raise UsageError(f"there is no agent {name!r}; pass agent= one of {names}")
        if matters and name is None:
            raise UsageError(f"this policy needs to know the agent; pass agent= one of {names}")
        self._index = names.index(str(name)) if matters else 0

    def _adapted(self, tree: Tree, value: Any) -> Any:
        if "padded" in tree and tree["kind"] == "Box":
            return _pad(value, tree["padded"][self._index], tree["shape"][0], "observation")
        if "parts" not in tree:
            return value
        adapted: dict[Any, Any] = {}
        for key, part in zip(
            tree.get("keys", range(len(tree["parts"]))), tree["parts"], strict=True
        ):
            if "identity" in part:
                adapted[key] = np.full(_count(tree, adapted), self._index)
            elif "critic_only" not in part:
                adapted[key] = self._adapted(part, value[key])
        return adapted

    def observation(self, own: Any) -> Any:
        tree = self._observations
        given = {tree["keys"][0]: own} if "wraps" in tree else own
        try:
            return self._adapted(tree, given) if _differs(tree) else given
        except (LookupError, TypeError):
            raise UsageError("the observation lacks some of its space's parts") from None

    def mask(self, given: Any, count: int) -> Any:
        """With the actions that it lacks hidden. `given` is its own, or None."""
        if "padded" not in self._actions or self._actions["kind"] != "Discrete":
            return given
        if given is None and "masked" in self._actions:
            return None
        own = self._actions["padded"][self._index]
        flags = np.ones((count, own)) if given is None else given
        return _pad(flags, own, self._actions["sizes"][0], "mask")

    def action(self, shared: Any) -> Any:
        if "padded" not in self._actions or self._actions["kind"] != "Box":
            return shared
        return shared[..., : self._actions["padded"][self._index]]
