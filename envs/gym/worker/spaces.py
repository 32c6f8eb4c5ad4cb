"""The spaces that hogpen can learn, described as gym.cc reads them."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from .errors import RefusalError

_MOST_ACTIONS = 65_536
_MOST_VALUES = 1 << 26


def _named(space: Space[Any]) -> str:
    text = textwrap.shorten(repr(space), 160, placeholder=" ...")
    kind = type(space).__name__
    return text if text.startswith(kind) else f"{kind} ({text})"


def _actions(space: Space[Any]) -> dict[str, Any]:
    if not isinstance(space, Discrete):
        advice = "DiscretizeAction" if isinstance(space, Box) else "an ActionWrapper of your own"
        raise RefusalError(
            f"its action space is {_named(space)}, but hogpen needs Discrete; "
            f"convert it in gym.wrappers, with {advice}"
        )
    if space.n > _MOST_ACTIONS:
        raise RefusalError(f"it has {space.n} actions, but the most is {_MOST_ACTIONS}")
    return {"actions": int(space.n), "first_action": int(space.start)}


def _observations(space: Space[Any]) -> dict[str, Any]:
    if isinstance(space, Discrete):
        shape, first, is_bytes, pixels = [int(space.n)], int(space.start), False, False
    elif isinstance(space, Box) and len(space.shape) <= 4:
        shape, first = [int(size) for size in space.shape], None
        is_bytes = space.dtype in (np.uint8, np.bool_)
        pixels = is_bytes and bool(np.all(space.high == 255))
    else:
        raise RefusalError(
            f"its observation space is {_named(space)}, but hogpen needs Discrete, or Box with up "
            "to 4 dimensions; convert it in gym.wrappers, for example with FlattenObservation"
        )
    if not 0 < np.prod(shape, dtype=float) <= _MOST_VALUES:
        raise RefusalError(
            f"its observation space is {_named(space)}, but hogpen needs 1 to {_MOST_VALUES} values"
        )
    return {"shape": shape, "first_state": first, "bytes": is_bytes, "pixels": pixels}


def describe_spaces(observations: Space[Any], actions: Space[Any]) -> dict[str, Any]:
    return _actions(actions) | _observations(observations)
