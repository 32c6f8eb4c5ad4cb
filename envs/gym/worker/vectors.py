"""Steps a Gymnasium vector environment, in any of its autoreset modes."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from . import mask_search, scores
from .arrays import Arrays, HostView
from .errors import RefusalError
from .exchange import GAME_OVER, IDLE, TERMINATED, TRUNCATED, Exchange
from .pools import Pool
from .spaces import FINAL, member
from .stepper import Stepper, started


def _autoreset_mode(env: Any) -> str:
    # gymnax's wrapper does not say.
    is_gymnax = any(kind.__module__.startswith("gymnax.") for kind in type(env.unwrapped).__mro__)
    mode = env.metadata.get("autoreset_mode", "SameStep" if is_gymnax else "NextStep")
    name = str(getattr(mode, "value", mode))
    if name not in ("NextStep", "SameStep", "Disabled"):
        raise RefusalError(f"its autoreset_mode is {mode!r}, which is not an AutoresetMode")
    return name


def spends_steps_on_resets(vector: Any) -> bool:
    # Other vectors, and wrappers, may ignore a reset_mask unless their mode depends on it.
    masks = type(vector) in (SyncVectorEnv, AsyncVectorEnv) and "autoreset_mode" in vector.metadata
    return not masks and _autoreset_mode(vector) == "NextStep"


class Vector(Stepper):
    def __init__(self, vector: Any, screen: Any, exchange: Exchange, setup: dict[str, Any]) -> None:
        super().__init__(exchange, setup)
        sums = np.zeros(exchange.count)
        self._sums = sums if scores.tally_vector(vector, sums, setup["is_emulator"]) else None
        if setup["arrays"]:
            vector = HostView(
                vector, Arrays(setup["arrays"]), "gpu_rows" not in setup, exchange.keeps_last
            )
        self._vector = vector
        self._restarts_itself = _autoreset_mode(vector) == "SameStep"
        self._spends_steps = spends_steps_on_resets(vector)
        # The members whose next step is their reset.
        self._resetting = np.zeros(exchange.count, np.bool_)
        # A copy of the masks, since the owner may write over its tables.
        self._legal = np.ones_like(exchange.observations.masks)
        self._screen = screen
        self._frame: Any = None
        self._lives: Any = None

    def reset(self) -> None:
        seeds = self._seeds()
        # The interface promises only to take one seed.
        seed: Any = seeds[0]
        if isinstance(self._vector.unwrapped, (SyncVectorEnv, AsyncVectorEnv, Pool)):
            seed = seeds
        elif type(self._vector.unwrapped).__name__ == "AtariVectorEnv":
            seed = np.array(seeds)
        observations, info = started(self._vector.reset(seed=seed))
        self._resetting[:] = False
        if self._sums is not None:
            self._sums[:] = 0
        self._exchange.observations.write_batch(observations)
        self._write_masks(observations, info, np.ones(len(seeds), np.bool_))
        if self._counts_lives:
            self._lives = np.array(info["lives"])
        if self._screen is not None:
            self._frame = self._screen.reset(seed=seeds[0])[0][0, 0]

    def step(self, count: int) -> None:
        exchange = self._exchange
        # All of them step, as a step of fewer is followed by a reset. The rest have no action yet.
        for spare in range(count, exchange.count):
            mask = None if self._masks is None else self._legal[spare]
            exchange.actions.choose_first(spare, mask)
        actions = exchange.actions.batch()
        observations, rewards, terminated, truncated, info = self._vector.step(actions)
        exchange.rewards[:] = rewards
        ended = np.logical_or(terminated, truncated)
        acted = None  # All.
        restarted = self._resetting
        if self._spends_steps:
            acted = ~self._resetting
            exchange.rewards[self._resetting] = 0
            ended &= acted
            self._resetting = ended
        over = ended.nonzero()[0].tolist()
        self._add_numbers(info, acted, ended if over else None)
        lives = np.array(info["lives"]) if self._counts_lives else None
        if lives is not None and lives.tobytes() != self._lives.tobytes():
            lost = lives < self._lives
            exchange.endings[lost if acted is None else lost & acted] = TERMINATED
        if over:
            flags = np.where(terminated, TERMINATED, 0) | np.where(truncated, TRUNCATED, 0)
            exchange.endings[ended] = flags[ended] | GAME_OVER | (IDLE * self._spends_steps)
            kept = ended if exchange.keeps_last else np.logical_and(truncated, ended)
            self._write_last(observations, info, np.flatnonzero(kept).tolist())
        if scores.SO_FAR in info:
            self._score_by_members(info, ended, restarted)
        elif self._sums is not None:
            self._sums[restarted] = 0
            exchange.scores[:] = self._sums
            self._sums[ended] = 0
        elif over and (scores.EPISODE in info or "final_info" in info):
            exchange.scores[over] = [scores.recorded_in_vector(info, index) for index in over]
        exchange.observations.write_batch(observations)
        if self._masks is not None:
            self._write_masks(observations, info, ~ended | self._restarts_itself)
        elif self._lacks_masks and not over:
            mask_search.require_none(info)
        if over and not (self._spends_steps or self._restarts_itself):
            observations, info = self._vector.reset(options={"reset_mask": ended.copy()})
            self._close_games(info, ended)
            self._write_masks(observations, info, ended)
            exchange.observations.write_members(observations, over)
            if lives is not None:
                lives[ended] = np.asarray(info["lives"])[ended]
        self._lives = lives
        if self._screen is not None:
            self._frame = self._screen.step(actions[:1])[0][0, 0]

    def _score_by_members(self, info: dict[str, Any], ended: Any, restarted: Any) -> None:
        exchange = self._exchange
        np.copyto(exchange.scores, info[scores.SO_FAR], where=info[f"_{scores.SO_FAR}"])
        if self._spends_steps:
            exchange.endings[ended] ^= GAME_OVER  # Only the reset will tell.
        self._close_games(info, restarted if self._spends_steps else ended)

    def _close_games(self, info: dict[str, Any], members: Any) -> None:
        """Takes the info of these members' resets, which may have started only another life."""
        if scores.CLOSED in info:
            members = members & info[f"_{scores.CLOSED}"]
            closed = members & ~np.isnan(info[scores.CLOSED])
            self._exchange.endings[members] &= ~np.uint8(GAME_OVER)
            self._exchange.endings[closed] |= GAME_OVER
            self._exchange.scores[closed] = info[scores.CLOSED][closed]

    def _add_numbers(self, info: dict[str, Any], acted: Any, ended: Any) -> None:
        numbers = self._exchange.numbers
        # One that restarts itself moves the last step's info aside, and gives that of the reset.
        if ended is None or "final_info" not in info:
            numbers.add_batch(info, acted, ended)
            return
        numbers.add_batch(info, ~ended if acted is None else acted & ~ended, ended)
        if isinstance(info["final_info"], dict):
            numbers.add_batch(info["final_info"], ended, ended)

    def _write_masks(self, observations: Any, info: dict[str, Any], chosen: Any) -> None:
        if self._masks is not None and (members := np.flatnonzero(chosen).tolist()):
            flags = self._masks.of_vector(self._vector, observations, info, members)
            self._exchange.observations.masks[members] = self._legal[members] = flags

    def _write_last(self, observations: Any, info: dict[str, Any], members: list[int]) -> None:
        vector, last = self._vector, self._exchange.last_observations
        if self._restarts_itself and members:
            if (key := next(filter(info.__contains__, FINAL), None)) is None:
                raise RefusalError(
                    'its autoreset_mode is SameStep, but its info has no "final_obs"'
                )
            vector, observations, info = None, info[key], info.get("final_info", {})
        last.write_members(observations, members)
        if self._masks is not None:
            for index in members:
                observation = member(observations, index)
                last.masks[index] = self._masks.of_last(vector, observation, info, index)

    def members(self) -> list[Any]:
        return [self._vector]

    def draw(self) -> Any:
        if self._screen is None and self._vector.render_mode == "rgb_array":
            return self._vector.render()[0]
        return self._frame
