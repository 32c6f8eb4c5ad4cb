"""Steps PettingZoo environments, with a slot for each agent that one can have."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import masks
from .actions import first_action
from .agent_spaces import AgentSpaces
from .errors import RefusalError
from .exchange import GAME_OVER, IDLE, TRUNCATED, Exchange
from .games import Game, game_of
from .spaces import MASK
from .stepper import Stepper, number, render

# The source of masks that only hide the actions which an agent lacks.
_PADDING = "padding"


class _Indices(dict[Any, int]):
    def __init__(self, spaces: AgentSpaces) -> None:
        super().__init__({agent: index for index, agent in enumerate(spaces.agents)})

    def __missing__(self, agent: Any) -> int:
        raise RefusalError(f"it has an agent {agent!r} that is not among its possible_agents")


def _start(game: Game, seed: int | None) -> None:
    game.reset(seed)
    if not game.due:
        raise RefusalError("none of its agents can act after a reset")


def _state(game: Game, spaces: AgentSpaces) -> Any:
    try:
        return game.env.state() if spaces.has_state else None
    except NotImplementedError:
        raise RefusalError("it has no state(); use agents.state=false", "agents.state") from None


def probe_agents(env: Any, setup: dict[str, Any]) -> dict[str, Any]:
    spaces, game = AgentSpaces(env, setup), game_of(env)
    indices = _Indices(spaces)
    _start(game, 0)
    _state(game, spaces)
    source = None
    if masks.width(spaces.shared["actions"]) > 0:
        if MASK in spaces.own[0]["observations"].get("keys", ()):
            source = "observation"
        elif any(isinstance(info, dict) and MASK in info for _, info in game.due.values()):
            source = "info"
    actions = {}
    for agent, view in game.due.items():
        tree, mask = spaces.own[indices[agent]]["actions"], None
        # One that cannot be read is an error only in a run that uses it.
        with contextlib.suppress(RefusalError):
            mask = None if source is None else masks.Masks(source, tree).of_one(env, *view)
        actions[agent] = first_action(tree, mask).each()[0]
    game.step(actions)
    return {
        "spaces": spaces.shared,
        "stepper": "agents",
        "masks": source or (_PADDING if spaces.needs_masks else None),
        "reports_lives": False,
        "agents": spaces.names,
        "identity": spaces.identity,
        "sits_out": True,
        "takes_turns": game.takes_turns,
        "needs_masks": spaces.needs_masks,
    }


class Agents(Stepper):
    def __init__(self, envs: list[Any], exchange: Exchange, setup: dict[str, Any]) -> None:
        super().__init__(exchange, setup)
        self._games = [game_of(env) for env in envs]
        self._spaces = AgentSpaces(envs[0], setup)
        self._indices = _Indices(self._spaces)
        self._source: str | None = setup["masks"]
        trees = [own["actions"] for own in self._spaces.own]
        self._own_masks = [masks.Masks(setup["masks"], tree) for tree in trees]
        self._all_legal = [np.ones(masks.width(tree), np.bool_) for tree in trees]
        # One item is quicker to reach through these than through NumPy.
        self._endings: Any = exchange.endings.data
        self._rewards: Any = exchange.rewards.data

    def _mask(self, index: int, observation: Any, info: Any, last: bool) -> NDArray[Any]:
        if self._source == _PADDING:
            return self._all_legal[index]
        return self._own_masks[index].of_one(None, observation, info, last)

    def _show(self, count: int) -> None:
        """Writes what the agents that are due see."""
        spaces, table = self._spaces, self._exchange.observations
        slots, observations = [], []
        for env, game in enumerate(self._games[:count]):
            state = _state(game, spaces)
            for agent, (observation, info) in game.due.items():
                index = self._indices[agent]
                slots.append(slot := env * len(self._indices) + index)
                observations.append(spaces.observation(index, observation, state))
                if self._source is not None:
                    mask = self._mask(index, observation, info, last=False)
                    table.masks[slot, : len(mask)] = mask
        table.scatter(slots, observations)
        if spaces.needs_masks:
            self._hide_lacking(table.masks)
        self._exchange.endings[:] |= IDLE
        self._exchange.endings[slots] ^= IDLE

    def _hide_lacking(self, flags: NDArray[Any]) -> None:
        for index, legal in enumerate(self._all_legal):
            flags[index :: len(self._indices), len(legal) :] = False

    def reset(self) -> None:
        for game, seed in zip(self._games, self._seeds(), strict=True):
            _start(game, seed)
        self._show(len(self._games))

    def _end(self, game: Game, first: int) -> None:
        last = self._exchange.last_observations
        for agent, (flags, observation, info) in game.ended.items():
            index = self._indices[agent]
            self._endings[first + index] = flags
            self._exchange.numbers.add(info, ended=True)
            if flags != TRUNCATED:
                continue
            state = _state(game, self._spaces)
            last.write(first + index, [self._spaces.observation(index, observation, state)])
            if self._source is not None:
                mask = self._mask(index, observation, info, last=True)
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
            for _, info in game.due.values():
                if info:
                    exchange.numbers.add(info, ended=False)
            if game.ended:
                self._end(game, first)
            if not game.due:
                exchange.endings[first : first + len(indices)] |= GAME_OVER
                _start(game, None)
        self._show(count)

    def draw(self) -> Any:
        return render(self._games[0].env)
