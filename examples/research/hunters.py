"""Two hunters step along a line after a prey that glides. Each team has its own spaces."""

from typing import Any

import hogpen
import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv


class Hunt(ParallelEnv):  # type: ignore[misc]
    """For 20 steps, a hunter loses its distance to the prey, and the prey gains the lesser one."""

    def __init__(self) -> None:
        self.possible_agents = ["hunter_0", "hunter_1", "prey_0"]

    def observation_space(self, agent: str) -> Any:
        return Box(-2, 2, (3,) if agent == "prey_0" else (1,))

    def action_space(self, agent: str) -> Any:
        return Box(-1, 1, (1,)) if agent == "prey_0" else Discrete(3)

    def observe(self) -> dict[str, Any]:
        gaps = self.places[2] - self.places[:2]
        return {"hunter_0": gaps[:1], "hunter_1": gaps[1:], "prey_0": self.places.copy()}

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is not None or not hasattr(self, "random"):
            self.random = np.random.default_rng(seed)
        self.agents, self.steps = self.possible_agents[:], 0
        self.places = self.random.uniform(-1, 1, 3).astype(np.float32)
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        moves = [actions["hunter_0"] - 1, actions["hunter_1"] - 1, actions["prey_0"][0]]
        self.places = np.clip(self.places + 0.1 * np.array(moves), -1, 1).astype(np.float32)
        gaps, self.steps = np.abs(self.places[2] - self.places[:2]), self.steps + 1
        rewards = dict(zip(self.agents, (-gaps[0], -gaps[1], gaps.min()), strict=True))
        ended = dict.fromkeys(self.agents, self.steps == 20)
        self.agents = [] if self.steps == 20 else self.agents
        return self.observe(), rewards, dict.fromkeys(ended, False), ended, {}


teams = {"hunters": ["hunter_0", "hunter_1"], "prey": ["prey_0"]}
run = hogpen.train(Hunt, steps="150k", config={"agents.policies": teams})
scores = hogpen.evaluate(run.folder).figures
policy = hogpen.load_policy(run.folder)
action, _ = policy.predict(np.array([0.5], np.float32), agent="hunter_0")
print(scores, action)
