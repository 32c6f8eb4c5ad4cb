"""Reads an environment's action mask, as a flag for each value of each choice."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from .arrays import to_host
from .errors import RefusalError
from .spaces import Tree, choices, leaves, member, pick
from .wrappers import chain

# The holder and the keys within it, or METHOD, its name and whether it takes an agent.
Place = list[Any]
OBSERVATION, INFO, METHOD = "observation", "info", "method"
# Keys and methods that hold either flags or the legal actions themselves.
LISTED = (
    *("legal_actions", "valid_actions", "avail_actions", "available_actions"),
    *("legal_moves", "valid_moves", "get_legal_actions", "get_valid_actions"),
)


def name_of(place: Place) -> Any:
    return place[1] if place[0] == METHOD else place[-1]


def width(actions: Tree) -> int:
    return sum(sum(choices(leaf)) for _, leaf in leaves(actions))


def attribute(env: Any, name: str) -> Any:
    """That of the outermost layer that has it, or None. For a vector's members, a function."""
    for layer in (*chain(env), env.unwrapped):
        if (found := getattr(layer, name, None)) is not None:
            return found
    bare = env.unwrapped
    if isinstance(bare, (SyncVectorEnv, AsyncVectorEnv)) and all(
        bare.call("has_wrapper_attr", name)
    ):
        return lambda: list(bare.call(name))
    return None


def _as_flags(mask: NDArray[Any]) -> NDArray[Any]:
    if mask.dtype.kind in "fi" and not mask.min() >= 0:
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


def _listed(name: str, given: Any, tree: Tree) -> Any:
    """Flags, from either those or a list of the legal values of a Discrete."""
    values, size = np.asarray(sorted(given) if isinstance(given, set) else given), width(tree)
    if values.ndim != 1:
        raise ValueError(name)
    if values.size == size and np.isin(values, (0, 1)).all():
        # [0, 1] could be either, and then the name decides.
        repeats = len(set(values.tolist())) < size
        if repeats or values.dtype.kind in "bf" or name.startswith("avail"):
            return values
    if tree["kind"] != "Discrete" or not np.isin(values, tree["starts"][0] + np.arange(size)).all():
        raise ValueError(name)
    return np.isin(tree["starts"][0] + np.arange(size), values)


def _of_members(holder: Any, path: list[Any], members: list[int]) -> list[Any]:
    """From a vector's observations or info, where "_key" says which members have "key"."""
    parent = pick(holder, tuple(path[:-1]))
    batch, present = (to_host(pick(parent, (key,))) for key in (path[-1], f"_{path[-1]}"))
    return [
        None if batch is None or (present is not None and not present[at]) else member(batch, at)
        for at in members
    ]


class Masks:
    """Reads the first of its places that has a mask. Where none has, every action is legal."""

    def __init__(self, source: dict[str, Any], actions: Tree) -> None:
        self._places: list[Place] = source["places"]
        self._observed = any(place[0] == OBSERVATION for place in self._places)
        self._methods: dict[str, Any] = {}
        self._actions = actions
        self._shape = (width(actions),)

    def _flattened(self, mask: Any, place: Place) -> NDArray[Any]:
        try:
            if name_of(place) in LISTED:
                mask = _listed(name_of(place), mask, self._actions)
            if type(mask) is np.ndarray and mask.shape == self._shape and mask.dtype != object:
                return _as_flags(mask)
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

    def _or_all(self, flags: NDArray[Any] | None) -> NDArray[Any]:
        return np.ones(self._shape, np.bool_) if flags is None else flags

    def given(self, env: Any, observation: Any, info: Any, agent: Any) -> NDArray[Any] | None:
        """For a vector, its first member's. Methods are not asked without an `env`."""
        if isinstance(env, VectorEnv):
            return self._given_in_vector(env, observation, info, [0])[0]
        for place in self._places:
            if place[0] != METHOD:
                mask = pick(observation if place[0] == OBSERVATION else info, tuple(place[1:]))
            elif env is None:
                continue
            else:
                mask = attribute(env, place[1])
                if callable(mask):
                    mask = mask(agent) if place[2] else mask()
                if agent is not None and isinstance(mask, Mapping) and not place[2]:
                    mask = mask.get(agent)
            if mask is not None:
                return self._flattened(mask, place)
        return None

    def of_one(
        self, env: Any, observation: Any, info: Any, last: bool = False, agent: Any = None
    ) -> NDArray[Any]:
        mask = self._or_all(self.given(env, observation, info, agent))
        return _opened(mask) if last else mask

    def _method(self, vector: Any, name: str) -> Any:
        """Finding one takes a call of each member, so it is kept."""
        if not callable(self._methods.get(name)):
            self._methods[name] = attribute(vector, name)
        return self._methods[name]

    def _given_in_vector(
        self, vector: Any, observations: Any, info: Any, members: list[int]
    ) -> list[NDArray[Any] | None]:
        found: list[NDArray[Any] | None] = [None] * len(members)
        for place in self._places:
            if not (missing := [nth for nth, flags in enumerate(found) if flags is None]):
                break
            if place[0] != METHOD:
                holder, path = observations if place[0] == OBSERVATION else info, place[1:]
            elif vector is None:
                continue
            else:
                batch = self._method(vector, place[1])
                holder, path = {METHOD: batch() if callable(batch) else batch}, [METHOD]
            for nth, mask in zip(
                missing, _of_members(holder, path, [members[nth] for nth in missing]), strict=True
            ):
                found[nth] = None if mask is None else self._flattened(mask, place)
        return found

    def of_vector(
        self, vector: Any, observations: Any, info: Any, members: list[int]
    ) -> list[NDArray[Any]]:
        return list(map(self._or_all, self._given_in_vector(vector, observations, info, members)))

    def of_last(self, vector: Any, observation: Any, info: Any, index: int) -> NDArray[Any]:
        """For a member's last observation. There is no `vector` if it has restarted since."""
        flags = self.given(None, to_host(observation), None, None) if self._observed else None
        if flags is None:
            flags = self._given_in_vector(vector, None, info, [index])[0]
        return _opened(self._or_all(flags))


def would_go_unused(setup: dict[str, Any]) -> bool:
    """Of a mask that turns up during the run."""
    return not setup["has_masks"] and width(setup["spaces"]["actions"]) > 0
