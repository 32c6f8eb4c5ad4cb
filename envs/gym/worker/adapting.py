"""Changes the wrappers of an environment that has just been made, and of a vector's members."""

from __future__ import annotations

from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from . import normalizers, scores
from .errors import RefusalError
from .wrappers import has_agents

_METHOD = "hogpen_adapt"


def reach_members() -> None:
    """Gives every environment `adapt` as a method, which a vector can call in another process."""
    setattr(gymnasium.Env, _METHOD, adapt)


def _adapt_members(vector: Any, takes_over: bool) -> list[str]:
    if not isinstance(vector, (SyncVectorEnv, AsyncVectorEnv)):
        return []
    if all(vector.call("has_wrapper_attr", _METHOD)):
        return sorted({what for found in vector.call(_METHOD, takes_over) for what in found})
    for what, statistics in normalizers.STATISTICS.items():
        if takes_over and any(vector.call("has_wrapper_attr", statistics)):
            raise RefusalError(
                f"hogpen does the job of {normalizers.NAMES[what]} in the policy, but cannot stop "
                'it in a process that was not forked; give AsyncVectorEnv context="fork"'
            )
    return []


def adapt(env: Any, takes_over: bool) -> list[str]:
    """Returns what its wrappers normalised, and no longer do."""
    if has_agents(env):
        return []
    vector = isinstance(env, VectorEnv)
    beneath = _adapt_members(env.unwrapped, takes_over) if vector else []
    found = normalizers.take_over(env, beneath) if takes_over else []
    if not vector:
        scores.keep(env)
    return found
