"""Finds an environment's action mask, and flattens it into a flag for each value of each choice."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from .arrays import to_host
from .errors import RefusalError
from .scores import layers
from .spaces import MASK, Tree, choices, leaves, member

_METHOD = "action_masks"


def width(actions: Tree) -> int:
    return sum(sum(choices(leaf)) for _, leaf in leaves(actions))


def _has_method(env: Any) -> bool:
    if not isinstance(env, VectorEnv):
        return bool(env.has_wrapper_attr(_METHOD))
    bare: Any = env.unwrapped
    if hasattr(env, _METHOD) or hasattr(bare, _METHOD):
        return True
    return hasattr(bare, "call") and all(bare.call("has_wrapper_attr", _METHOD))


def find_source(env: Any, spaces: dict[str, Tree], info: dict[str, Any]) -> str | None:
    if width(spaces["actions"]) == 0:
        return None
    if MASK in spaces["observations"].get("keys", ()):
        return "observation"
    if MASK in info:
        return "info"
    return "method" if _has_method(env) else None


def _as_flags(mask: NDArray[Any]) -> NDArray[Any]:
    if mask.dtype.kind == "f" and not mask.min() >= 0:
        raise RefusalError(
            f"its action mask has the value {mask.min()}, but needs 1 for a legal action and 0 for "
            "any other"
        )
    return mask.astype(np.bool_)


def _opened(last: NDArray[Any]) -> NDArray[Any]:
    """Some games allow no move once their time is up, and that state has a value all the same."""
    return last if last.any() else ~last


def _flags(mask: Any, tree: Tree) -> NDArray[Any]:
    """Takes the flags end to end, or nested as the space's `sample` takes them."""
    size = width(tree)
    if mask is None or size == 0:
        return np.ones(size, np.bool_)
    if "keys" in tree and isinstance(mask, Mapping):
        mask = [mask.get(key) for key in tree["keys"]]
    if not isinstance(mask, (tuple, list)) or np.isscalar(mask[0]):
        return _as_flags(np.asarray(mask, np.float32).ravel())
    parts = tree.get("parts", [tree] * len(mask))
    return np.concatenate([_flags(part, inner) for part, inner in zip(mask, parts, strict=True)])


class Masks:
    def __init__(self, source: str, actions: Tree) -> None:
        self._source = source
        self._actions = actions
        self._shape = (width(actions),)

    def _flattened(self, mask: Any) -> NDArray[Any]:
        if type(mask) is np.ndarray and mask.shape == self._shape:
            return _as_flags(mask)
        try:
            flags = _flags(mask, self._actions)
        except (TypeError, ValueError, IndexError):
            flags = None
        if flags is None or flags.shape != self._shape:
            found = "a form that is no mask" if flags is None else f"{flags.size} flags"
            raise RefusalError(
                f"its action mask has {found}, but its actions need {self._shape[0]} flags: "
                "one for each value of each discrete action, so two for each entry of a MultiBinary"
            )
        return flags

    def _missing(self, last: bool) -> NDArray[Any]:
        # No action follows an episode's last observation, so many give no mask with it.
        if not last:
            raise RefusalError(
                f'its info has an "{MASK}" after some steps or resets, but not after all'
            )
        return np.ones(self._shape, np.bool_)

    def of_one(self, env: Any, observation: Any, info: Any, last: bool = False) -> NDArray[Any]:
        holder = observation if self._source == "observation" else info
        if self._source == "method":
            mask = self._flattened(env.get_wrapper_attr(_METHOD)())
        else:
            mask = self._flattened(holder[MASK]) if MASK in holder else self._missing(last)
        return _opened(mask) if last else mask

    def _of_members(
        self, vector: Any, info: Any, members: list[int], last: bool
    ) -> list[NDArray[Any]]:
        if self._source == "method":
            batch, given = None if vector is None else vector_masks(vector), None
        else:
            batch, given = info.get(MASK), info.get(f"_{MASK}")
        return [
            self._missing(last)
            if batch is None or (given is not None and not given[index])
            else self._flattened(member(batch, index))
            for index in members
        ]

    def of_vector(
        self, vector: Any, observations: Any, info: Any, members: list[int]
    ) -> list[NDArray[Any]]:
        if self._source == "observation":
            return [self._flattened(member(observations[MASK], index)) for index in members]
        return self._of_members(vector, info, members, last=False)

    def of_last(self, vector: Any, observation: Any, info: Any, index: int) -> NDArray[Any]:
        """For a member's last observation. There is no `vector` if it has restarted since."""
        if self._source == "observation":
            return _opened(self._flattened(observation[MASK]))
        return _opened(self._of_members(vector, info, [index], last=True)[0])


def vector_masks(vector: Any) -> Any:
    for holder in layers(vector):
        if isinstance(holder, VectorEnv) and hasattr(holder, _METHOD):
            return to_host(getattr(holder, _METHOD)())
    return list(vector.unwrapped.call(_METHOD))
