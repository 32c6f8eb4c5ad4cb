"""Environments of the stored runs. Those runs name this module, so what it does must not change."""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces


class Guess(gymnasium.Env):
    """Five steps. Each pays for naming the sign of one number in the observation."""

    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def look(self):
        self.number = self.np_random.uniform(-1, 1)
        return self.observe()

    def pay(self, action):
        return float(action == (self.number > 0))

    def step(self, action):
        self.time += 1
        reward = self.pay(action)
        return self.look(), reward, self.time == 5, False, {}


class Table(Guess):
    observation_space = spaces.Box(-1, 1, (16, 18))

    def observe(self):
        return np.full((16, 18), self.number, np.float32)


class Parts(Guess):
    observation_space = spaces.Dict(
        [("screen", spaces.Box(0, 255, (16, 16), np.uint8)), ("dial", spaces.Box(-1, 1, (1,)))]
    )

    def observe(self):
        return {"screen": np.zeros((16, 16), np.uint8), "dial": np.float32([self.number])}


class Masked(Guess):
    """Its mask is a part of its observation, and allows everything."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(2), dial=spaces.Box(-1, 1, (1,)))

    def observe(self):
        return {"action_mask": np.int8([1, 1]), "dial": np.float32([self.number])}


class Wide(Guess):
    """Its action has very wide bounds, and its observation a tiny value and a heavy tail."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1e6, 1e6, (1,))

    def observe(self):
        return np.float32([1e-5 * self.number, 1 / self.number])

    def pay(self, action):
        return -abs(float(action[0]) / 1e6 - self.number)


class Duel(pettingzoo.ParallelEnv):
    """One step, in which the higher of two choices wins."""

    metadata = {"name": "duel"}  # noqa: RUF012
    possible_agents = ("left", "right")
    seen, actions = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.actions

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.each(np.float32([1])), self.each({})

    def step(self, actions):
        self.agents, lead = [], float(np.sign(actions["left"] - actions["right"]))
        rewards = {"left": lead, "right": -lead}
        return self.each(np.float32([1])), rewards, self.each(True), self.each(False), self.each({})
