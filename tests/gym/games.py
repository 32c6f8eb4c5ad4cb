"""PettingZoo environments for the tests, as a user would write them."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Shifts(ParallelEnv):
    """`early` leaves after step 2, `late` joins after step 1, and time is up after step 4.

    Each sees the time, its number and the game's random tag, and earns 100 x its number, plus 10 x
    the time, plus its action.
    """

    possible_agents: ClassVar = ["early", "steady", "late"]

    def __init__(self, fault=""):
        self.fault = fault

    def observation_space(self, agent):
        return spaces.Box(0, 9, (3,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def views(self, agents):
        number = self.possible_agents.index
        return {each: np.array([self.time, number(each), self.tag], np.float32) for each in agents}

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.time, self.tag, self.agents = 0, self.random.random(), ["early", "steady"]
        return self.views(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents, "an agent acts out of its time"
        self.time += 1
        number = self.possible_agents.index
        rewards = {each: 100 * number(each) + 10 * self.time + actions[each] for each in actions}
        terminated = {agent: agent == "early" and self.time == 2 for agent in actions}
        truncated = dict.fromkeys(actions, self.time == 4)
        self.agents = [agent for agent in actions if not (terminated[agent] or truncated[agent])]
        self.agents += ["late"] * (self.time == 1)
        views = self.views({*actions, *self.agents})
        if self.fault == "stranger":
            rewards["nobody"] = 1
        if self.fault == "blind":
            del views["steady"]
        if self.fault == "nan":
            views["late"] = np.full(3, np.nan)
        return (
            views,
            rewards,
            terminated,
            truncated,
            {agent: {"time": self.time} for agent in views},
        )


class InTurn(AECEnv):
    possible_agents: ClassVar = ["first", "second"]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.agent_selection = self.possible_agents[:], "first"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}
        self.start()

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        other = "second" if agent == "first" else "first"
        self._cumulative_rewards[agent], self.agent_selection = 0, other
        self.rewards[agent], self.rewards[other] = self.move(agent, action)
        self._accumulate_rewards()


class Turns(InTurn):
    """Of five moves `second` has the second and the third. Each sees the moves so far.

    Move n pays its maker 10 n plus the action. After the first, it pays the other 100 n.
    """

    def __init__(self, fault=""):
        super().__init__()
        self.fault = fault

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def start(self):
        self.moves, self.tag = 0, self.random.random()

    def observe(self, agent):
        return np.array([self.moves, self.tag], np.float32)

    def move(self, agent, action):
        self.moves += 1
        self.agent_selection = "second" if self.moves in (1, 2) else "first"
        self.terminations["first"] = self.truncations["second"] = self.moves == 5
        return 10 * self.moves + action, 100 * self.moves * (self.moves > 1)

    def _was_dead_step(self, action):
        if self.fault != "undead":
            super()._was_dead_step(action)


class Nim(InTurn):
    """Each takes 1 to 3 of 5 to 7 stones, and the last stone wins. The first always can."""

    def observation_space(self, agent):
        mask = spaces.Box(0, 1, (3,), np.int8)
        return spaces.Dict({"observation": spaces.Discrete(8), "action_mask": mask})

    def action_space(self, agent):
        return spaces.Discrete(3)

    def start(self):
        self.stones = int(self.random.integers(5, 8))

    def observe(self, agent):
        mask = (np.arange(3) < self.stones).astype(np.int8)
        return {"observation": self.stones, "action_mask": mask}

    def move(self, agent, action):
        assert action < self.stones, "an illegal move"
        self.stones -= action + 1
        self.terminations = dict.fromkeys(self.agents, self.stones == 0)
        return (1, -1) if self.stones == 0 else (0, 0)


class Patience(InTurn):
    """`first` is paid, as `second` moves, for having taken the action that it was shown."""

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def start(self):
        self.cue = int(self.random.integers(3))

    def observe(self, agent):
        return self.cue if agent == "first" else 3

    def move(self, agent, action):
        if agent == "first":
            self.earned = int(action == self.cue)
            return 0, 0
        self.terminations = dict.fromkeys(self.agents, True)
        return 0, self.earned


class Unlike(ParallelEnv):
    """One step. `small` must name the cue that it sees, and `large` the opposite of its own."""

    possible_agents: ClassVar = ["small", "large"]
    state_space = spaces.Box(0, 1, (4,))

    def __init__(self, actions="discrete", large=(3,)):
        self.actions, self.large = actions, tuple(large)

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,) if agent == "small" else self.large)

    def action_space(self, agent):
        size = 2 if agent == "small" else 4
        if self.actions == "mixed" and agent == "small":
            return spaces.Box(0, 1, (1,))
        return spaces.Box(0, 1, (size,)) if self.actions == "box" else spaces.Discrete(size)

    def views(self):
        large = np.zeros(self.large, np.float32)
        large.flat[0] = self.cue
        return {"small": np.array([self.cue], np.float32), "large": large}

    def state(self):
        return np.eye(4, dtype=np.float32)[self.secret]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.cue, self.secret = self.random.integers(2), self.random.integers(4)
        self.agents = self.possible_agents[:]
        return self.views(), {agent: {} for agent in self.agents}

    def step(self, actions):
        for agent, action in actions.items():
            assert action in self.action_space(agent), f"{agent} cannot do {action}"
        wanted = {"small": self.cue, "large": 1 - self.cue}
        rewards = {
            each: 1 - min(1, abs(np.ravel(actions[each])[0] - wanted[each])) for each in wanted
        }
        ended, self.agents = dict.fromkeys(wanted, True), []
        return self.views(), rewards, ended, dict.fromkeys(wanted, False), {}


parallel_env = Shifts
