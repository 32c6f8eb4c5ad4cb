"""Adds a loss that has the policy's features predict how the observation will change."""

import hogpen
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
        self.logits, self.value = nn.Linear(64, 2), nn.Linear(64, 1)
        self.change = nn.Linear(64 + 2, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(x)
        return self.logits(features), self.value(features).squeeze(-1)

    def predict_next(self, x: Tensor, action: Tensor) -> Tensor:
        change: Tensor = self.change(torch.cat([self.body(x), F.one_hot(action, 2).float()], 1))
        return x + change


def loss(model: Net, batch: hogpen.Batch, builtin: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    predicted = model.predict_next(batch.observation, batch.action)
    error = (predicted - batch.next_observation).square().mean(-1)
    return builtin + error, {"next_error": error}


run = hogpen.train("cartpole", Net(), loss=loss, steps="2M", config={"stop.mean_return": 475})
print(run.reason, [report.stats["next_error"] for report in run.metrics if report.stats])
