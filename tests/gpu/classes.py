"""A compiled class that goes wrong late, or that a GPU cannot hold."""

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces


@hogpen.compiled
class Diary(gymnasium.Env):
    """Has a page for each step of all its episodes. The check before a run takes 2,000 at most."""

    def __init__(self, pages):
        self.observation_space, self.action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
        self.pages = np.zeros(pages, np.uint8)
        self.day = 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.pages[self.day] = action
        self.day += 1
        return np.ones(1, np.float32), float(action), self.day % 5 == 0, False, {"day": self.day}
