"""Steps PettingZoo environments, with a slot for each agent that one can have."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import mask_search, masks
from .agent_spaces import AgentSpaces
from .arrays import number
from .exchange import GAME_OVER, IDLE, TRUNCATED, Exchange
from .games import Game, game_of
from .stepper import Stepper, render


class Agents(Stepper):
    def __init__(self, envs: list[Any], exchange: Exchange, setup: dict[str, Any]) -> None:
        super().__init__(exchange, setup)
        self._games = [game_of(env) for env in envs]
        self._spaces = AgentSpaces(envs[0], setup)
        self._indices = self._spaces.indices
        trees = [own["actions"] for own in self._spaces.own]
        self._own_masks = [masks.Masks(setup["masks"], tree) for tree in trees if setup["masks"]]
        self._widths = [masks.width(tree) for tree in trees]
        # One item is quicker to reach through these than through NumPy.
        self._endings: Any = exchange.endings.data
        self._rewards: Any = exchange.rewards.data

    def _show(self, count: int) -> None:
        """Writes what the agents that are due see."""
        spaces, table = self._spaces, self._exchange.observations
        slots, observations = [], []
        for env, game in enumerate(self._games[:count]):
            state = spaces.state(game.env)
            for agent, (observation, info) in game.due.items():
                index = self._indices[agent]
                slots.append(slot := env * len(self._indices) + index)
                observations.append(spaces.observation(index, observation, state))
                if self._own_masks:
                    mask = self._own_masks[index].of_one(game.env, observation, info, agent=agent)
                    table.masks[slot, : len(mask)] = mask
                elif self._lacks_masks and info and isinstance(info, dict):
                    mask_search.require_none(info)
        table.scatter(slots, observations)
        if spaces.needs_masks:
            self._hide_lacking(table.masks)
        self._exchange.endings[:] |= IDLE
        self._exchange.endings[slots] ^= IDLE

    def _hide_lacking(self, flags: NDArray[Any]) -> None:
        for index, width in enumerate(self._widths):
            flags[index :: len(self._indices), width:] = False

    def reset(self) -> None:
        for game, seed in zip(self._games, self._seeds(), strict=True):
            game.start(seed)
        self._show(len(self._games))

    def _end(self, game: Game, first: int) -> None:
        last = self._exchange.last_observations
        for agent, (flags, observation, info) in game.ended.items():
            index = self._indices[agent]
            self._endings[first + index] = flags
            self._exchange.numbers.add(info, True, first + index)
            if flags != TRUNCATED and not self._exchange.keeps_last:
                continue
            state = self._spaces.state(game.env)
            last.write(first + index, [self._spaces.observation(index, observation, state)])
            if self._own_masks:
                mask = self._own_masks[index].of_one(None, observation, info, last=True)
                last.masks[first + index] = np.pad(mask, (0, last.masks.shape[1] - len(mask)))

    def step(self, count: int) -> None:
        exchange, indices, own_action = self._exchange, self._indices, self._spaces.action
        actions = exchange.actions.each()
        exchange.rewards[:] = 0
        for env, game in enumerate(self._games[:count]):
            first = env * len(indices)
            game.step(
                {
                    agent: own_action(indices[agent], actions[first + indices[agent]])
                    for agent in game.due
                }
            )
            for agent, reward in game.rewards.items():
                plain = isinstance(reward, (float, int))
                self._rewards[first + indices[agent]] = reward if plain else number(reward)
            for agent, (_, info) in game.due.items():
                if info:
                    exchange.numbers.add(info, False, first + indices[agent])
            if game.ended:
                self._end(game, first)
            if not game.due:
                exchange.endings[first : first + len(indices)] |= GAME_OVER
                game.start(None)
        self._show(count)

    def members(self) -> list[Any]:
        return [game.env for game in self._games]

    def draw(self) -> Any:
        return render(self._games[0].env)
