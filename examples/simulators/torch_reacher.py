"""A simulator in PyTorch, which steps all its environments at once on a GPU if there is one."""

from typing import Any

import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

_LONGEST = 100


class Reacher(VectorEnv[Any, Any, Any]):
    """A puck is pushed to a goal. Each step costs its distance, and arriving pays 10."""

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        # The way to the goal, and the velocity.
        self.single_observation_space = spaces.Box(-10, 10, (4,))
        self.single_action_space = spaces.Box(-1, 1, (2,))
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._generator = torch.Generator(self._device)

    def _starts(self) -> torch.Tensor:
        goals = torch.rand(self.num_envs, 2, generator=self._generator, device=self._device)
        return torch.cat([2 * goals - 1, torch.zeros_like(goals)], dim=1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self._generator.manual_seed(seed)
        self._states = self._starts()
        self._ages = torch.zeros(self.num_envs, device=self._device)
        return self._states, {}

    def step(self, actions: Any) -> Any:
        velocities = 0.9 * self._states[:, 2:] + 0.02 * torch.as_tensor(actions)
        ways = self._states[:, :2] - velocities
        distances = ways.norm(dim=1)
        terminated, truncated = distances < 0.05, self._ages + 1 >= _LONGEST
        ended = terminated | truncated
        final = torch.cat([ways, velocities], dim=1)
        self._states = torch.where(ended[:, None], self._starts(), final)
        self._ages = torch.where(ended, 0, self._ages + 1)
        info = {"final_obs": final, "is_success": terminated}
        return self._states, 10 * terminated - distances, terminated, truncated, info
