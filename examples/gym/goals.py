"""Two tasks that pay only at a goal, for learn.replay.hindsight."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Goals = dict[str, NDArray[Any]]
Step = tuple[Goals, float, bool, bool, dict[str, Any]]


class BitFlip(gymnasium.Env[Any, Any]):
    """Flip one bit at a time, until all match the goal's (Andrychowicz et al., 2017)."""

    def __init__(self, bits: int = 15) -> None:
        each = spaces.MultiBinary(bits)
        self.observation_space = spaces.Dict(
            observation=each, achieved_goal=each, desired_goal=each
        )
        self.action_space = spaces.Discrete(bits)
        self.bits, self.goal = np.zeros((2, bits), np.int8)
        self.steps = 0

    def observe(self) -> Goals:
        bits = self.bits.copy()
        return {"observation": bits, "achieved_goal": bits, "desired_goal": self.goal}

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Goals, dict[str, Any]]:
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, len(self.bits)), dtype=np.int8)
        self.steps = 0
        return self.observe(), {}

    def step(self, action: int) -> Step:
        self.bits[action] ^= 1
        self.steps += 1
        reward = float(self.compute_reward(self.bits, self.goal, {}))
        return self.observe(), reward, reward == 1, self.steps == len(self.bits), {}

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """Takes one goal or many, as hindsight needs."""
        return (achieved_goal == desired_goal).all(-1).astype(np.float32)

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return (achieved_goal == desired_goal).all(-1)


class Reach(gymnasium.Env[Any, Any]):
    """Steer a puck with inertia to a small spot in a cube. Each step away from it costs 1."""

    def __init__(self, radius: float = 0.1) -> None:
        place, motion = spaces.Box(-1, 1, (3,)), spaces.Box(-1, 1, (6,))
        self.observation_space = spaces.Dict(
            observation=motion, achieved_goal=place, desired_goal=place
        )
        self.action_space = spaces.Box(-1, 1, (3,))
        self.radius = radius
        self.place, self.speed, self.goal = np.zeros((3, 3), np.float32)
        self.steps = 0

    def observe(self) -> Goals:
        motion = np.concatenate([self.place, self.speed])
        return {"observation": motion, "achieved_goal": self.place, "desired_goal": self.goal}

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Goals, dict[str, Any]]:
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-0.8, 0.8, (2, 3)).astype(np.float32)
        self.speed, self.steps = np.zeros(3, np.float32), 0
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        self.speed = (self.speed + action) / 2
        self.place = (self.place + np.float32(0.15) * self.speed).clip(-1, 1)
        self.steps += 1
        reward = float(self.compute_reward(self.place, self.goal, {}))
        return self.observe(), reward, False, self.steps == 50, {}

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return -1.0 * (np.linalg.norm(achieved_goal - desired_goal, axis=-1) > self.radius)
