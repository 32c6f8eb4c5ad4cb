"""A Dict observation, with the state in small arrays and a dataclass."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Observation = dict[str, Any]


@dataclass
class Parcel:
    origin: NDArray[np.int64]
    destination: NDArray[np.int64]
    on_board: bool = False

    @property
    def next_stop(self) -> NDArray[np.int64]:
        return self.destination if self.on_board else self.origin


@hogpen.compiled
class Courier(gymnasium.Env[Observation, Any]):
    """Fetch one parcel after another and deliver it, for as long as the battery lasts."""

    DIRECTIONS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])

    def __init__(self, size: int = 8, range_: int = 80) -> None:
        self.size, self.range = size, range_
        place = spaces.Box(0, size - 1, (2,), np.int64)
        self.observation_space = spaces.Dict(
            van=place, next_stop=place, loaded=spaces.Discrete(2), battery=spaces.Box(0, 1, (1,))
        )
        self.action_space = spaces.Discrete(4)

    def new_parcel(self) -> Parcel:
        origin, destination = self.np_random.integers(0, self.size, size=(2, 2))
        return Parcel(origin, destination)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, Any]:
        super().reset(seed=seed)
        self.van = self.np_random.integers(0, self.size, size=2)
        self.parcel = self.new_parcel()
        self.charge = self.range
        return self.observe(), {}

    def observe(self) -> Observation:
        return {
            "van": self.van.copy(),
            "next_stop": self.parcel.next_stop.copy(),
            "loaded": int(self.parcel.on_board),
            "battery": np.array([self.charge / self.range], np.float32),
        }

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Any]:
        self.van = np.clip(self.van + self.DIRECTIONS[action], 0, self.size - 1)
        self.charge -= 1
        reward, info = 0.0, {}
        if np.array_equal(self.van, self.parcel.next_stop):
            reward = 0.5
            if self.parcel.on_board:
                info["distance"] = np.abs(self.parcel.destination - self.parcel.origin).sum()
                self.parcel = self.new_parcel()
            else:
                self.parcel.on_board = True
        return self.observe(), reward, self.charge == 0, False, info
