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
