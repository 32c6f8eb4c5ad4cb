"""PettingZoo's two interfaces as one: the agents that are due act, and all hear what came of it."""

from __future__ import annotations

import sys
from typing import Any

from .errors import RefusalError
from .exchange import TERMINATED, ending
from .stepper import STEP_RESULT, started

# The observation and the info of each agent.
Views = dict[Any, tuple[Any, Any]]


class Game:
    """Its members tell of the last reset or step. It is over when no agent is `due`."""

    takes_turns = False

    def __init__(self, env: Any) -> None:
        self.env = env
        self.due: Views = {}
        self.rewards: dict[Any, Any] = {}
        # Flags, observation and info of the agents whose episodes have ended.
        self.ended: dict[Any, tuple[int, Any, Any]] = {}
        # Those whose episodes had ended before, and that have not come back.
        self.gone: set[Any] = set()

    def start(self, seed: int | None) -> None:
        self.ended, self.gone = {}, set()
        self._reset(seed)
        if not self.due:
            raise RefusalError("none of its agents can act after a reset")

    def step(self, actions: dict[Any, Any]) -> None:
        if self.ended or self.gone:
            self.gone = self.gone.union(self.ended).difference(self.due)
        self._step(actions)

    def _reset(self, seed: int | None) -> None:
        raise NotImplementedError

    def _step(self, actions: dict[Any, Any]) -> None:
        raise NotImplementedError


class _Parallel(Game):
    def _find_due(self, observations: Any, infos: Any) -> None:
        agents = [agent for agent in self.env.agents if agent not in self.ended]
        try:
            self.due = {agent: (observations[agent], infos.get(agent, {})) for agent in agents}
        except (LookupError, TypeError, AttributeError):
            raise RefusalError(
                "it must give its observations as a dict, with one for each of its agents"
            ) from None

    def _reset(self, seed: int | None) -> None:
        self._find_due(*started(self.env.reset(seed=seed)))

    def _step(self, actions: dict[Any, Any]) -> None:
        result = self.env.step(actions)
        try:
            observations, rewards, terminated, truncated, infos = result
            self.rewards, self.ended = dict(rewards), {}
            for agent in {**self.due, **terminated, **truncated}:
                if flags := ending(terminated.get(agent), truncated.get(agent)):
                    # There is nothing to bootstrap from without a last observation.
                    flags = flags if agent in observations else TERMINATED
                elif agent in self.due and agent not in self.env.agents:
                    flags = TERMINATED
                if flags:
                    self.ended[agent] = flags, observations.get(agent), infos.get(agent, {})
        except (TypeError, ValueError, AttributeError):
            raise RefusalError(f"{STEP_RESULT}, each a dict by agent") from None
        self._find_due(observations, infos)
        # Many go on saying that an agent has ended, which it does only once.
        for agent in self.gone:
            self.ended.pop(agent, None)


class _InTurn(Game):
    takes_turns = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # What each has earned that `last` has yet to tell it. Only those that are alive have one.
        self._untold: dict[Any, Any] = {}

    def _find_due(self) -> None:
        """`last` gives an agent all that it has earned since it acted."""
        env, self.due, self.ended = self.env, {}, {}
        while env.agents:
            agent = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            if not (terminated or truncated):
                self.rewards.setdefault(agent, reward)
                self.due[agent], self._untold[agent] = (observation, info), 0
                break
            if agent in self.ended:
                raise RefusalError(
                    f'its agent "{agent}" has ended, but step(None) does not remove it; begin '
                    "step with _was_dead_step, as PettingZoo's own environments do"
                )
            self.rewards[agent] = reward
            self.ended[agent] = ending(terminated, truncated), observation, info
            self._untold.pop(agent, None)
            env.step(None)
        for agent in self._untold.keys() - env.agents:  # It was removed without a last turn.
            self.rewards[agent] = self._untold.pop(agent)
            self.ended[agent] = TERMINATED, None, {}

    def _reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self.rewards, self._untold = {}, {}
        self._find_due()

    def _step(self, actions: dict[Any, Any]) -> None:
        env, self.rewards = self.env, {}
        env.step(*actions.values())
        for agent, reward in getattr(env, "rewards", {}).items():
            if agent in self._untold:
                self._untold[agent] += reward
            elif agent in self.gone and agent not in env.agents:
                self.rewards[agent] = reward
        self._find_due()


def game_of(env: Any) -> Game:
    return _InTurn(env) if isinstance(env, sys.modules["pettingzoo"].AECEnv) else _Parallel(env)
