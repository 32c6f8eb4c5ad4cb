"""Plays one environment with legal actions that depend only on a number, for the probe."""

from __future__ import annotations

from typing import Any

from gymnasium.vector import VectorEnv

from .actions import some_action
from .agent_spaces import AgentSpaces
from .errors import RefusalError
from .games import game_of
from .mask_search import MaskSearch
from .stepper import STEP_RESULT, started
from .steppers import spaces_of
from .wrappers import has_agents


class Walk:
    """Its members tell of the last reset or step."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.masks = MaskSearch()
        self.over = False
        self.observation: Any = None
        self.mask: Any = None  # Only of one agent.
        self.reward: Any = 0
        self.info: Any = {}

    def reset(self, seed: int) -> None:
        raise NotImplementedError

    def step(self, turn: int) -> None:
        raise NotImplementedError


class _GymnasiumWalk(Walk):
    """Of a single environment, or a vector of one."""

    def __init__(self, env: Any, setup: dict[str, Any]) -> None:
        super().__init__(env)
        self._actions = spaces_of(env, setup)["actions"]

    def _look(self, after_reset: bool) -> None:
        view = self.observation, self.info
        self.mask = self.masks.look(self.env, self._actions, view, None, after_reset)

    def reset(self, seed: int) -> None:
        self.observation, self.info = started(self.env.reset(seed=seed))
        self.reward, self.over = 0, False
        self._look(after_reset=True)

    def step(self, turn: int) -> None:
        action = some_action(self._actions, self.mask, turn)
        vector = isinstance(self.env, VectorEnv)
        result = self.env.step(action.batch() if vector else action.each()[0])
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise RefusalError(STEP_RESULT)
        self.observation, self.reward, terminated, truncated, self.info = result
        self.over = bool(terminated[0] or truncated[0] if vector else terminated or truncated)
        if not self.over:
            self._look(after_reset=False)


class AgentsWalk(Walk):
    def __init__(self, env: Any, setup: dict[str, Any]) -> None:
        super().__init__(env)
        self.spaces, self.game = AgentSpaces(env, setup), game_of(env)
        # Whether an agent has had a reward after it left.
        self.pays_late = False
        self._masks: dict[Any, Any] = {}

    def _actions_of(self, agent: Any) -> Any:
        return self.spaces.trees[agent]["actions"]

    def _search_of(self, agent: Any) -> MaskSearch:
        """Another team may have masks that this one lacks."""
        return self.masks if agent in self.spaces.indices else MaskSearch()

    def _look(self, after_reset: bool) -> None:
        due = self.game.due
        self.observation = {agent: observation for agent, (observation, _) in due.items()}
        self.over = not due
        self._masks = {
            agent: self._search_of(agent).look(
                self.env, self._actions_of(agent), view, agent, after_reset
            )
            for agent, view in due.items()
        }

    def reset(self, seed: int) -> None:
        self.game.start(seed)
        self.reward = 0
        self._look(after_reset=True)

    def step(self, turn: int) -> None:
        game = self.game
        game.step(
            {
                agent: some_action(self._actions_of(agent), mask, turn).each()[0]
                for agent, mask in self._masks.items()
            }
        )
        self.reward = game.rewards
        self.pays_late |= any(game.rewards.get(agent) for agent in game.gone - game.due.keys())
        self._look(after_reset=False)


def walk_of(env: Any, setup: dict[str, Any]) -> Walk:
    return AgentsWalk(env, setup) if has_agents(env) else _GymnasiumWalk(env, setup)
