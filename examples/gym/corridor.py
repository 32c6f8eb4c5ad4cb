"""An environment and a wrapper of your own. corridor.yaml learns them."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete


class Corridor(gymnasium.Env[Any, Any]):
    """Start anywhere, and walk left (0) or right (1). The right end earns 1."""

    def __init__(self, length: int = 8) -> None:
        self.observation_space = Discrete(length)
        self.action_space = Discrete(2)
        self.goal = length - 1
        self.place = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(self.goal))
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.place = max(0, self.place + (1 if action else -1))
        arrived = self.place == self.goal
        return self.place, float(arrived), arrived, False, {}


class StepCost(gymnasium.RewardWrapper[Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], cost: float) -> None:
        super().__init__(env)
        self.cost = cost

    def reward(self, reward: Any) -> float:
        return float(reward) - self.cost
