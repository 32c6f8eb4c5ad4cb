"""Steps Gymnasium environments one after another."""

from __future__ import annotations

import math
from typing import Any

from . import chance, mask_search, scores
from .arrays import number
from .errors import RefusalError
from .exchange import GAME_OVER, TERMINATED, Exchange, ending
from .hindsight import Hindsight
from .sources import Source
from .stepper import STEP_RESULT, Stepper, render, started


class Singles(Stepper):
    def __init__(
        self, envs: list[Any], source: Source, exchange: Exchange, setup: dict[str, Any]
    ) -> None:
        super().__init__(exchange, setup)
        self._envs = envs
        self._source = source
        self._steps = [env.step for env in envs]
        self._lives = [0] * len(envs)
        # One item is quicker to reach through these than through NumPy.
        self._endings = exchange.endings.data
        self._scores: Any = exchange.scores.data
        self._hindsight = Hindsight(envs[0], exchange.relabels) if setup["relabels"] else None

    def reset(self) -> None:
        seeds = self._seeds()
        if self._hindsight is not None:
            self._hindsight.reset(seeds)
        for index, seed in enumerate(seeds):
            self._source.forget(self._envs[index])
            chance.seed_spaces(self._envs[index], seed)
            observation, info = started(self._envs[index].reset(seed=seed))
            self._exchange.observations.write(index, [observation])
            self._lives[index] = info["lives"] if self._counts_lives else 0
            if self._masks is not None:
                mask = self._masks.of_one(self._envs[index], observation, info)
                self._exchange.observations.masks[index] = mask

    def step(self, count: int) -> None:
        exchange, counts_lives, masked = self._exchange, self._counts_lives, self._masks
        actions = exchange.actions.each()[:count]
        observations: list[Any] = []
        rewards = []
        hindsight = self._hindsight
        for step, action in zip(self._steps, actions):  # noqa: B905
            result = step(action)
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise RefusalError(STEP_RESULT) from None
            if info and isinstance(info, dict):
                exchange.numbers.add(info, terminated or truncated, len(observations))
                if scores.SO_FAR in info:
                    self._scores[len(observations)] = info[scores.SO_FAR]
                if self._lacks_masks and not (terminated or truncated):
                    mask_search.require_none(info)
            if hindsight is not None:
                hindsight.note(len(observations), observation, info, terminated or truncated)
            if terminated or truncated:
                observation, info = self._restart(len(observations), result)
            elif counts_lives:
                index = len(observations)
                if info["lives"] < self._lives[index]:
                    self._endings[index] = TERMINATED
                self._lives[index] = info["lives"]
            if masked is not None:
                index = len(observations)
                exchange.observations.masks[index] = masked.of_one(
                    self._envs[index], observation, info
                )
            observations.append(observation)
            rewards.append(reward)
        exchange.observations.write(0, observations)
        try:
            exchange.rewards[:count] = rewards
        except (TypeError, ValueError):
            exchange.rewards[:count] = [number(reward) for reward in rewards]
        if hindsight is not None:
            hindsight.relabel(exchange.rewards[:count])

    def _restart(self, index: int, last_step: Any) -> tuple[Any, Any]:
        observation, _, terminated, truncated, info = last_step
        env, exchange = self._envs[index], self._exchange
        self._endings[index] = GAME_OVER | ending(terminated, truncated)
        if truncated or exchange.keeps_last:
            exchange.last_observations.write(index, [observation])
            if self._masks is not None:
                mask = self._masks.of_one(env, observation, info, last=True)
                exchange.last_observations.masks[index] = mask
        recorded = scores.recorded(info)
        observation, info = env.reset()
        if not info or scores.CLOSED not in info:
            self._scores[index] = recorded
        elif math.isnan(info[scores.CLOSED]):
            self._endings[index] ^= GAME_OVER
        else:
            self._scores[index] = info[scores.CLOSED]
        self._lives[index] = info["lives"] if self._counts_lives else 0
        return observation, info

    def members(self) -> list[Any]:
        return self._envs

    def draw(self) -> Any:
        return render(self._envs[0])
