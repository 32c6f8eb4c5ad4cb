"""Trading over a large table of prices, which all copies share."""

from enum import IntEnum
from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Position(IntEnum):
    SHORT = 0
    FLAT = 1
    LONG = 2


def made_up_prices(days: int) -> NDArray[np.float64]:
    """A random walk with a cycle in it. Yours might come from `pandas.read_csv`."""
    noise = np.random.default_rng(0).normal(0, 0.004, days)
    return 100 * np.exp(np.cumsum(noise) / 4 + 0.02 * np.sin(np.arange(days) / 5) + noise)


@hogpen.compiled
class Trading(gymnasium.Env[Floats, Any]):
    """Hold a position through 100 days. Rewards are in percent, and each trade has a fee."""

    def __init__(self, days: int = 200_000, window: int = 16, fee: float = 0.05) -> None:
        self.prices = made_up_prices(days)
        self.window, self.fee = window, fee
        self.observation_space = spaces.Box(-np.inf, np.inf, (window + 1,))
        self.action_space = spaces.Discrete(len(Position))
        self.today = self.last_day = self.trades = 0
        self.position = Position.FLAT
        self.profit: float = 0

    @property
    def exposure(self) -> int:
        return {Position.SHORT: -1, Position.FLAT: 0, Position.LONG: 1}[self.position]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.today = int(self.np_random.integers(self.window, len(self.prices) - 100))
        self.last_day = self.today + 100
        self.position, self.profit, self.trades = Position.FLAT, 0, 0
        return self.observe(), {}

    def observe(self) -> Floats:
        recent = self.prices[self.today - self.window : self.today]
        changes = 100 * (recent / self.prices[self.today] - 1)
        return np.append(changes, self.exposure).astype(np.float32)

    def step(self, action: int) -> tuple[Floats, float, bool, bool, Any]:
        reward = 0.0
        if Position(action) != self.position:
            self.position = Position(action)
            self.trades += 1
            reward -= self.fee
        self.today += 1
        reward += 100 * self.exposure * (self.prices[self.today] / self.prices[self.today - 1] - 1)
        self.profit += reward
        info = {"profit": self.profit, "trades": self.trades}
        return self.observe(), reward, False, self.today == self.last_day, info
