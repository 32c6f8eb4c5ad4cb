"""Finds a game's own score beneath the wrappers that change its rewards."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.vector import VectorWrapper
from gymnasium.wrappers import NormalizeReward, RecordEpisodeStatistics

_RAW = "unnormalized_episode"
# The keys of an info under which recorders leave a score.
RECORDED = ("episode", _RAW)
_NOTES = {
    "NormalizeObservation": "NormalizeObservation's statistics are neither shared nor saved, so "
    "evaluation sees other inputs than training did; use learn.normalize.observations=true instead",
    "NormalizeReward": "NormalizeReward's statistics are neither shared nor saved, so actors learn "
    "in different units; use learn.normalize.rewards=true instead",
}


def layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the environment, and on into a vector's first member."""
    yield env
    if isinstance(env, (gymnasium.Wrapper, VectorWrapper)):
        yield from layers(env.env)
    elif isinstance(env, gymnasium.vector.SyncVectorEnv):
        yield from layers(env.envs[0])


def notes(env: Any) -> list[str]:
    names = {kind.__name__ for layer in layers(env) for kind in type(layer).__mro__}
    return [f"gym: {note}" for name, note in _NOTES.items() if name in names]


def find_recorder(env: Any) -> Any:
    """The innermost RecordEpisodeStatistics of a single environment, or None.

    NormalizeReward gets one beneath it, as sums of what it gives mean nothing.
    """
    kinds = (RecordEpisodeStatistics, NormalizeReward)
    found = [layer for layer in layers(env) if isinstance(layer, kinds)]
    if not found:
        return None
    if isinstance(found[-1], RecordEpisodeStatistics):
        return found[-1]
    found[-1].env = RecordEpisodeStatistics(found[-1].env, stats_key=_RAW)
    return found[-1].env


def record_beneath_normalizer(vector: Any) -> None:
    """The same for a vector environment's NormalizeReward."""
    wrappers = gymnasium.wrappers.vector
    found = [
        layer
        for layer in layers(vector)
        if isinstance(
            layer,
            (wrappers.NormalizeReward, wrappers.RecordEpisodeStatistics, RecordEpisodeStatistics),
        )
    ]
    if found and isinstance(found[-1], wrappers.NormalizeReward):
        found[-1].env = wrappers.RecordEpisodeStatistics(found[-1].env, stats_key=_RAW)


def recorded(info: Any, member: int | None = None) -> float:
    """What a recorder has put in the info of an episode's last step, or NaN."""
    key = _RAW if isinstance(info, dict) and _RAW in info else "episode"
    episode = info.get(key) if isinstance(info, dict) else None
    if not isinstance(episode, dict) or "r" not in episode:
        return math.nan
    if member is None:
        return float(episode["r"])
    present = f"_{key}" not in info or info[f"_{key}"][member]
    return float(episode["r"][member]) if present else math.nan


def any_recorded(info: dict[str, Any]) -> bool:
    """Whether `recorded_in_vector` may find a score."""
    return any(key in info for key in (*RECORDED, "final_info"))


def recorded_in_vector(info: dict[str, Any], member: int) -> float:
    inner = recorded(info.get("final_info"), member)
    return recorded(info, member) if math.isnan(inner) else inner
