"""Environments with teachers, and with goals."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Lock(gymnasium.Env):
    """Pays 1 for repeating twelve digits, and ends at the first wrong one."""

    observation_space = spaces.Discrete(5, start=2)
    action_space = spaces.Discrete(5, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.done, self.digit = 0, int(self.np_random.integers(2, 7))
        return self.digit, {}

    def step(self, action):
        right = action == pick_lock(self.digit)
        self.done, self.digit = self.done + 1, int(self.np_random.integers(2, 7))
        return self.digit, float(right and self.done == 12), not right or self.done == 12, False, {}


def pick_lock(digit):
    return 7 - digit


class MaskedLock(Lock):
    def action_masks(self):
        return np.arange(5) != 0


class ShiftingLock(Lock):
    def action_masks(self):
        return np.arange(2, 7) <= self.digit


def always_one(_observation):
    return 1


def two_numbers(_observation):
    return 1, None


def nine(_observation):
    return 9


class Aim(gymnasium.Env):
    """One step, which pays only for an action that is close to `aim`'s."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Box(np.float32([0, -30]), np.float32([4, 10]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        close = (np.abs(action - aim(self.seen)) < [0.2, 2]).all()
        return self.seen, float(close), True, False, {}


def aim(observation):
    return [2 + observation[1], -10 - 15 * observation[0]]


class Line(gymnasium.Env):
    """Go to a point on a line that lies far from zero. `fault` spoils something."""

    action_space = spaces.Discrete(2)

    def __init__(self, fault=None):
        place = spaces.Box(400, 600, (1,))
        other = spaces.Box(400, 600, (2,)) if fault == "space" else place
        self.observation_space = spaces.Dict(achieved_goal=place, desired_goal=other)
        self.fault, self.at = fault, np.zeros(1)

    def observe(self):
        # The goal never changes, so its own statistics would not do for the goals of hindsight.
        goal = np.full(self.observation_space["desired_goal"].shape, 512, np.float32)
        return {"achieved_goal": np.float32([self.place]), "desired_goal": goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = 500, 0
        return self.observe(), {}

    def step(self, action):
        self.place, self.steps = self.place + 2 * action - 1, self.steps + 1
        self.at[0] = self.place
        reward = float(self.place == 512) - (1 if self.fault != "reward" else 2)
        return self.observe(), reward, self.place == 512, self.steps == 14, {"at": self.at}

    def compute_reward(self, achieved_goal, desired_goal, info):
        if self.fault == "scalar":
            return float(np.array_equal(achieved_goal, desired_goal)) - 1
        assert (achieved_goal == [each["at"] for each in info]).all()
        return (achieved_goal == desired_goal).all(-1) - 1.0
