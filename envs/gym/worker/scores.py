"""Finds a game's own score beneath the wrappers that change its rewards or end it early."""

from __future__ import annotations

import math
from typing import Any

from gymnasium import wrappers
from numpy.typing import NDArray

from .arrays import number, to_host
from .wrappers import chain

# What `keep` adds to an info: the game's score until now, and after a reset that of the game
# which it has closed, or NaN if the game goes on.
SO_FAR, CLOSED = "hogpen_score", "hogpen_closed_score"
# Where an environment may put a score itself.
EPISODE = "episode"

_RECORDERS = (
    wrappers.RecordEpisodeStatistics,
    wrappers.NormalizeReward,
    wrappers.vector.RecordEpisodeStatistics,
    wrappers.vector.NormalizeReward,
)


def _is_monitor(layer: Any) -> bool:
    return any(
        kind.__name__ == "Monitor" and kind.__module__.startswith("stable_baselines3.")
        for kind in type(layer).__mro__
    )


def _ends_lives(layer: Any) -> bool:
    """Whether it is EpisodicLifeEnv, of which many libraries have a copy."""
    return "was_real_done" in vars(layer)


def marks(env: Any) -> list[Any]:
    """The wrappers beneath which the score is the game's own, outermost first."""
    return [
        layer
        for layer in chain(env)[:-1]
        if isinstance(layer, _RECORDERS) or _is_monitor(layer) or _ends_lives(layer)
    ]


class _Tally:
    """Stands in for a single environment's `step` and `reset`, and adds up its rewards."""

    def __init__(self, env: Any) -> None:
        self.score = 0.0
        self.closed: float | None = None
        self._step, self._reset = env.step, env.reset
        env.step, env.reset = self.step, self.reset

    def step(self, action: Any) -> Any:
        before = self.score  # A step may call itself, for an opponent's move.
        result = self._step(action)
        self.score = before + number(result[1])
        return result

    def reset(self, **options: Any) -> Any:
        self.closed = self.score if self.closed is None else self.closed
        result = self._reset(**options)
        self.score = 0.0
        return result


class _Reporter:
    """The same for the outermost wrapper, to whose info it adds the score."""

    def __init__(self, env: Any, marks: list[Any]) -> None:
        self._lives = list(filter(_ends_lives, marks))
        self._tally = _Tally(marks[-1].env)
        self._restart = marks[-1].reset
        self._step, self._reset = env.step, env.reset
        env.step, env.reset = self.step, self.reset

    def step(self, action: Any) -> Any:
        *result, info = self._step(action)
        return *result, {**info, SO_FAR: self._tally.score}

    def reset(self, **options: Any) -> Any:
        # A seed asks for a new game, where a wrapper would go on to the next life.
        seeded = options.get("seed") is not None
        for layer in self._lives if seeded else ():
            layer.was_real_done = True
        self._tally.closed = None
        observation, info = self._reset(**options)
        if seeded and self._tally.closed is None:
            self._restart(**options)
            observation, info = self._reset(**options)
        closed = math.nan if self._tally.closed is None else self._tally.closed
        return observation, {**info, SO_FAR: self._tally.score, CLOSED: closed}


def keep(env: Any) -> None:
    """Has a single environment report its score, if that may not be the sum of its rewards."""
    if found := marks(env):
        for monitor in filter(_is_monitor, found):
            monitor.allow_early_resets = True  # An evaluation's rounds start afresh.
        _Reporter(env, found)


def tally_vector(vector: Any, sums: NDArray[Any], at_base: bool) -> bool:
    """Has each step add the members' own rewards to `sums`, if those may not be the vector's.

    Gymnasium's own sums will not do: a reset of some members clears those of all.
    """
    if at_base and vector is not vector.unwrapped:
        inner = vector.unwrapped
    elif found := marks(vector):
        inner = found[-1].env
    else:
        return False
    plain = inner.step

    def step(actions: Any) -> Any:
        result = plain(actions)
        sums[:] += to_host(result[1])
        return result

    inner.step = step
    return True


def recorded(info: Any, member: int | None = None) -> float:
    """The score that an environment has put in the info of an episode's last step, or NaN."""
    episode = info.get(EPISODE) if isinstance(info, dict) else None
    if not isinstance(episode, dict) or "r" not in episode:
        return math.nan
    if member is None:
        return number(episode["r"])
    present = f"_{EPISODE}" not in info or info[f"_{EPISODE}"][member]
    return number(episode["r"][member]) if present else math.nan


def recorded_in_vector(info: dict[str, Any], member: int) -> float:
    inner = recorded(info.get("final_info"), member)
    return recorded(info, member) if math.isnan(inner) else inner
