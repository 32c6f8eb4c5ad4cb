"""Exports a two-headed network for Catch, which conv.yaml trains on the fused engine."""

import hogpen
import torch.nn.functional as F
from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 16, 4, stride=2)
        self.hidden = nn.Linear(16 * 11 * 11, 64)
        self.logits = nn.Linear(64, 3)
        self.value = nn.Linear(64, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = F.relu(self.conv(x))
        x = F.relu(self.hidden(x.view(x.size(0), -1)))
        return self.logits(x), self.value(x).squeeze(-1)


hogpen.export(Net(), "conv.model", (1, 24, 24))
