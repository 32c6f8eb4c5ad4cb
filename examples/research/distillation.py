"""Random network distillation (Burda et al., 2019) opens a lock that plain PPO never opens."""

from typing import Any

import gymnasium
import hogpen
import numpy as np
import torch
from torch import Tensor, nn

CODE = np.random.default_rng(0).integers(4, size=20)


class Lock(gymnasium.Env[Any, Any]):
    """The code's next digit is a step on, and any other a step back. Only the last step pays."""

    observation_space, action_space = gymnasium.spaces.Discrete(21), gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, Any]:
        self.place = self.steps = 0
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, Any]:
        self.place = self.place + 1 if action == CODE[self.place] else max(self.place - 1, 0)
        self.steps += 1
        return self.place, float(self.place == 20), self.place == 20, self.steps == 60, {}


class Curious(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logits, self.value = nn.Linear(21, 4), nn.Linear(21, 1)
        self.predictor, self.target = nn.Linear(21, 16), nn.Linear(21, 16)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(x), self.value(x).squeeze(-1)

    def novelty(self, x: Tensor) -> Any:
        """It is small where the predictor has often been trained."""
        return (self.predictor(x) - self.target(x).detach()).square().mean(-1)


def loss(model: Curious, batch: hogpen.Batch, builtin: Tensor) -> Any:
    return builtin + model.novelty(batch.next_observation)


def reward(model: Curious, batch: hogpen.Batch) -> Any:
    return batch.reward + 0.1 * model.novelty(batch.next_observation)


torch.manual_seed(0)
config = {"stop.mean_return": 1}
run = hogpen.train(Lock, Curious(), loss=loss, reward=reward, steps="2M", config=config)
print(run.reason, run.steps)
