"""Continuous physics, in scalars and `math`."""

import math
from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Floats = NDArray[np.float32]

GRAVITY = 1.6
THRUST = 4.0
TORQUE = 3.0
DT = 0.1


@hogpen.compiled
class Lander(gymnasium.Env[Floats, Floats]):
    """Steer a rocket to the origin and hover there. The actions are throttle and torque."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (7,))
        self.action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-2, 2)
        self.y = self.np_random.uniform(-2, 2)
        self.vx = self.vy = self.angle = self.spin = 0.0
        self.steps = 0
        return self.observe(), {}

    def observe(self) -> Floats:
        heading = math.sin(self.angle), math.cos(self.angle)
        return np.array([self.x, self.y, self.vx, self.vy, *heading, self.spin], np.float32)

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Any]:
        throttle, torque = (float(action[0]) + 1) / 2, float(action[1])
        self.spin += (TORQUE * torque - self.spin) * DT
        self.angle += self.spin * DT
        self.vx -= THRUST * throttle * math.sin(self.angle) * DT
        self.vy += (THRUST * throttle * math.cos(self.angle) - GRAVITY) * DT
        self.x += self.vx * DT
        self.y += self.vy * DT
        self.steps += 1
        distance = math.hypot(self.x, self.y)
        return self.observe(), 1 / (1 + distance), distance > 6, self.steps >= 200, {}
