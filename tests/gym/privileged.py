"""An environment whose answer is in a part of its observation that a policy may not be shown."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Answers(gymnasium.Env):
    observation_space = spaces.Dict({"answer": spaces.Discrete(2), "hint": spaces.Box(0, 1, (1,))})
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = int(self.np_random.integers(2))
        # It is right three times in four.
        hint = self.answer ^ (self.np_random.random() < 0.25)
        return {"answer": self.answer, "hint": np.float32([hint])}, {}

    def step(self, action):
        reward = float(action == self.answer)
        return self.reset()[0], reward, True, False, {}


class Gusts(gymnasium.Env):
    """The best action is the hint. A gust that the policy cannot see adds to the reward."""

    observation_space = spaces.Dict(gust=spaces.Box(-1, 1, (1,)), hint=spaces.Box(-1, 1, (1,)))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gust, self.hint = self.np_random.uniform(-0.8, 0.8, (2, 1)).astype(np.float32)
        return {"gust": self.gust, "hint": self.hint}, {}

    def step(self, action):
        reward = float(3 * self.gust[0] - (action[0] - self.hint[0]) ** 2)
        return self.reset()[0], reward, True, False, {}
