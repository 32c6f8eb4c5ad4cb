"""The spaces that hogpen can learn, as the trees that common/spaces/space.cc reads."""

from __future__ import annotations

import functools
import math
import operator
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from .errors import RefusalError

Tree = dict[str, Any]
Path = tuple[Any, ...]

MASK = "action_mask"
# Under one of these keys a vector's info has the last observations. The second is gymnax's.
FINAL = ("final_obs", "final_observation")
_MOST_ACTIONS = 65_536
_MOST_VALUES = 1 << 26
_KINDS = "Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of those"


def place(path: Path) -> str:
    return f' at "{_dotted(path)}"' if path else ""


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Tree]]:
    """In the order of their columns, each with the keys that lead to it."""
    if "parts" not in tree:
        yield path, tree
        return
    for key, part in zip(tree.get("keys", range(len(tree["parts"]))), tree["parts"], strict=True):
        yield from leaves(part, (*path, key))


def assemble(tree: Tree, values: Iterator[Any]) -> Any:
    """Takes a value for each leaf."""
    if "parts" not in tree:
        return next(values)
    parts = [assemble(part, values) for part in tree["parts"]]
    return dict(zip(tree["keys"], parts, strict=True)) if "keys" in tree else tuple(parts)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies `function` to each leaf of an observation or an action, or of a batch of them."""
    if isinstance(value, dict):
        return {key: mapped(function, part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(mapped(function, part) for part in value)
    return function(value)


def pick(observation: Any, path: Path) -> Any:
    """Its part at `path`, or None."""
    try:
        return functools.reduce(operator.getitem, path, observation)
    except (LookupError, TypeError):
        return None


def member(batch: Any, index: int) -> Any:
    return mapped(lambda values: values[index], batch)


def choices(leaf: Tree) -> list[int]:
    """The number of values of each entry, unless it is a Box."""
    if leaf["kind"] == "MultiBinary":
        return [2] * math.prod(leaf["shape"])
    return list(leaf.get("sizes", []))


def _named(space: Space[Any]) -> str:
    text = textwrap.shorten(repr(space), 160, placeholder=" ...")
    kind = type(space).__name__
    return text if text.startswith(kind) else f"{kind} ({text})"


def _advice(space: Space[Any], path: Path, acts: bool) -> str:
    if acts:
        return "in gym.wrappers, convert it with an ActionWrapper of your own"
    if path and all(isinstance(key, str) for key in path):
        return f"leave it out with gym.omit={'.'.join(path)}"
    try:
        flattens = space.is_np_flattenable
    except NotImplementedError:
        flattens = False
    wrapper = "FlattenObservation" if flattens else "an ObservationWrapper of your own"
    return f"in gym.wrappers, convert it with {wrapper}"


def _bounds(values: Any) -> list[float | None]:
    return [
        value if math.isfinite(value) else None for value in values.astype(float).ravel().tolist()
    ]


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _keys(space: Space[Any], path: Path = ()) -> Iterator[str]:
    """Of every Dict within the space."""
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield from (_dotted((*path, key)), *_keys(part, (*path, key)))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space):
            yield from _keys(part, (*path, index))


def _describe(space: Space[Any], path: Path, acts: bool, omit: Sequence[str] = ()) -> Tree:
    if isinstance(space, spaces.Dict) and all(isinstance(key, (str, int)) for key in space):
        keys = [key for key in space if _dotted((*path, key)) not in omit]
        parts = [_describe(space[key], (*path, key), acts, omit) for key in keys]
        return {"kind": "Dict", "keys": keys, "parts": parts}
    if isinstance(space, spaces.Tuple):
        parts = [_describe(part, (*path, index), acts, omit) for index, part in enumerate(space)]
        return {"kind": "Tuple", "parts": parts}
    leaf: Tree = {"shape": [int(size) for size in space.shape or ()], "dtype": str(space.dtype)}
    if isinstance(space, spaces.Discrete):
        return leaf | {"kind": "Discrete", "sizes": [int(space.n)], "starts": [int(space.start)]}
    if isinstance(space, spaces.MultiDiscrete):
        sizes, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        return leaf | {"kind": "MultiDiscrete", "sizes": sizes, "starts": starts}
    if isinstance(space, spaces.MultiBinary):
        return leaf | {"kind": "MultiBinary"}
    if isinstance(space, spaces.Box) and acts:
        return leaf | {"kind": "Box", "low": _bounds(space.low), "high": _bounds(space.high)}
    if isinstance(space, spaces.Box) and len(space.shape) <= 4:
        is_bytes = space.dtype in (np.uint8, np.bool_)
        pixels = is_bytes and bool(np.all(space.high == 255))
        if len(space.shape) >= 2:
            leaf["unit"] = pixels or bool(
                np.all(space.low >= 0) and np.max(space.high, initial=0) == 1
            )
        return leaf | {"kind": "Box", "bytes": is_bytes, "pixels": pixels}
    needed = "a Box of up to 4 dimensions" if isinstance(space, spaces.Box) else _KINDS
    raise RefusalError(
        f"its {'action' if acts else 'observation'} space{place(path)} is {_named(space)}, but "
        f"hogpen needs {needed}; {_advice(space, path, acts)}"
    )


def _size(tree: Tree) -> int:
    """Of the outputs that actions need, or about that of the inputs that observations do."""
    return sum(sum(choices(leaf)) or math.prod(leaf["shape"]) for _, leaf in leaves(tree))


def describe_spaces(
    observation_space: Space[Any], action_space: Space[Any], omit: Sequence[str]
) -> dict[str, Tree]:
    actions = _describe(action_space, (), acts=True)
    if not 0 < _size(actions) <= _MOST_ACTIONS:
        raise RefusalError(
            f"it has {_size(actions)} actions, but the most is {_MOST_ACTIONS}, and the least 1"
        )
    return {"actions": actions, "observations": describe_observations(observation_space, omit)}


def describe_observations(observation_space: Space[Any], omit: Sequence[str]) -> Tree:
    keys = list(_keys(observation_space))
    for key in omit:
        if key not in keys:
            found = f"its keys are {', '.join(keys)}" if keys else "it is no Dict"
            raise RefusalError(f'its observation has no key "{key}" to omit; {found}', "gym.omit")
    observations = _describe(observation_space, (), acts=False, omit=omit)
    if omit and _size(observations) == 0:
        raise RefusalError("gym.omit leaves nothing of its observation", "gym.omit")
    if not 0 < _size(observations) <= _MOST_VALUES:
        raise RefusalError(
            f"its observation space is {_named(observation_space)}, but hogpen needs 1 to "
            f"{_MOST_VALUES} values"
        )
    if MASK in observations.get("keys", ()):
        observations["parts"][observations["keys"].index(MASK)]["mask"] = True
    return observations
