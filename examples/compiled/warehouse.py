"""Stock-keeping, with action masks and numbers in `info`."""

from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@hogpen.compiled
class Warehouse(gymnasium.Env[Floats, Any]):
    """Each day, order a crate of one item that has room for it, or nothing."""

    CAPACITY = 30
    CRATE = 10
    DAYS = 60

    def __init__(self, items: int = 8) -> None:
        self.items = items
        self.demand = np.linspace(0.2, 2.0, items)
        self.observation_space = spaces.Box(0, 1, (items,))
        self.action_space = spaces.Discrete(items + 1)
        self.stock = np.zeros(items, np.int32)
        self.day = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.stock[:] = 0
        self.day = 0
        return self.observe(), {}

    def observe(self) -> Floats:
        return (self.stock / self.CAPACITY).astype(np.float32)

    def action_masks(self) -> NDArray[np.bool_]:
        return np.append(self.stock + self.CRATE <= self.CAPACITY, True)

    def step(self, action: int) -> tuple[Floats, float, bool, bool, Any]:
        if action < self.items:
            self.stock[action] += self.CRATE
        wanted = self.np_random.poisson(self.demand)
        sold = np.minimum(self.stock, wanted)
        self.stock -= sold
        self.day += 1
        reward = float(sold.sum() - 0.05 * self.stock.sum())
        info = {"sold": sold.sum(), "missed": (wanted - sold).sum()}
        return self.observe(), reward, False, self.day == self.DAYS, info
