"""Steps PettingZoo environments, with a slot for each agent that one can have."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import mask_search, masks
from .actions import some_action
from .agent_spaces import AgentSpaces
from .arrays import number
from .exchange import GAME_OVER, IDLE, TRUNCATED, Exchange
from .games import Game, game_of
from .stepper import Stepper, render


class _Team:
    """The slots of the agents that share a policy."""

    def __init__(self, env: Any, exchange: Exchange) -> None:
        setup = exchange.setup
        self._exchange = exchange
        self.spaces = AgentSpaces(env, setup)
        self._indices = self.spaces.indices
        trees = [own["actions"] for own in self.spaces.own]
        self._own_masks = [masks.Masks(setup["masks"], tree) for tree in trees if setup["masks"]]
        self._widths = [masks.width(tree) for tree in trees]
        self._lacks_masks = masks.would_go_unused(setup)
        # One item is quicker to reach through these than through NumPy.
        self._endings: Any = exchange.endings.data
        self._rewards: Any = exchange.rewards.data
        self._actions: list[Any] = []

    def show(self, games: list[Game]) -> None:
        """Writes what the agents that are due see."""
        spaces, table = self.spaces, self._exchange.observations
        slots, observations = [], []
        for env, game in enumerate(games):
            state = spaces.state(game.env)
            for agent, (observation, info) in game.due.items():
                if (index := self._indices.get(agent)) is None:
                    continue
                slots.append(slot := env * len(self._indices) + index)
                observations.append(spaces.observation(index, observation, state))
                if self._own_masks:
                    mask = self._own_masks[index].of_one(game.env, observation, info, agent=agent)
                    table.masks[slot, : len(mask)] = mask
                elif self._lacks_masks and info and isinstance(info, dict):
                    mask_search.require_none(info)
        if slots:
            table.scatter(slots, observations)
        if spaces.needs_masks:
            self._hide_lacking(table.masks)
        self._exchange.endings[:] |= IDLE
        self._exchange.endings[slots] ^= IDLE

    def _hide_lacking(self, flags: NDArray[Any]) -> None:
        for index, width in enumerate(self._widths):
            flags[index :: len(self._indices), width:] = False

    def begin_step(self) -> None:
        self._actions = self._exchange.actions.each()
        self._exchange.rewards[:] = 0

    def action(self, env: int, agent: Any) -> Any:
        index = self._indices[agent]
        return self.spaces.action(index, self._actions[env * len(self._indices) + index])

    def hear(self, env: int, game: Game) -> None:
        """Writes what has come of the game's step."""
        indices, first = self._indices, env * len(self._indices)
        for agent, reward in game.rewards.items():
            if agent in indices:
                plain = isinstance(reward, (float, int))
                self._rewards[first + indices[agent]] = reward if plain else number(reward)
        for agent, (_, info) in game.due.items():
            if info and agent in indices:
                self._exchange.numbers.add(info, False, first + indices[agent])
        for agent, ending in game.ended.items():
            if agent in indices:
                self._end(game, first, indices[agent], *ending)
        if not game.due:
            self._exchange.endings[first : first + len(indices)] |= GAME_OVER

    def _end(
        self, game: Game, first: int, index: int, flags: int, observation: Any, info: Any
    ) -> None:
        self._endings[first + index] = flags
        self._exchange.numbers.add(info, True, first + index)
        if flags != TRUNCATED and not self._exchange.keeps_last:
            return
        last, state = self._exchange.last_observations, self.spaces.state(game.env)
        last.write(first + index, [self.spaces.observation(index, observation, state)])
        if self._own_masks:
            mask = self._own_masks[index].of_one(None, observation, info, last=True)
            last.masks[first + index] = np.pad(mask, (0, last.masks.shape[1] - len(mask)))


class Agents(Stepper):
    def __init__(self, envs: list[Any], exchanges: list[Exchange]) -> None:
        super().__init__(exchanges[0], exchanges[0].setup)
        self._games = [game_of(env) for env in envs]
        self._teams = [_Team(envs[0], exchange) for exchange in exchanges]
        self._trees = self._teams[0].spaces.trees
        self._team_of = {agent: team for team in self._teams for agent in team.spaces.agents}

    def reset(self) -> None:
        for game, seed in zip(self._games, self._seeds(), strict=True):
            game.start(seed)
        for team in self._teams:
            team.show(self._games)

    def _action(self, env: int, agent: Any) -> Any:
        if team := self._team_of.get(agent):
            return team.action(env, agent)
        game, actions = self._games[env], self._trees[agent]["actions"]
        mask = mask_search.MaskSearch().look(game.env, actions, game.due[agent], agent, False)
        return some_action(actions, mask, 0).each()[0]

    def step(self, count: int) -> None:
        games = self._games[:count]
        for team in self._teams:
            team.begin_step()
        for env, game in enumerate(games):
            game.step({agent: self._action(env, agent) for agent in game.due})
            if not game.rewards.keys() <= self._team_of.keys():
                self._trees.require(game.rewards)
            for team in self._teams:
                team.hear(env, game)
            if not game.due:
                game.start(None)
        for team in self._teams:
            team.show(games)

    def members(self) -> list[Any]:
        return [game.env for game in self._games]

    def draw(self) -> Any:
        return render(self._games[0].env)
