"""The reference models in plain PyTorch."""

import math

import torch
from torch import nn

from benchmarks.workloads import ATARI, INFER_ACTIONS, SMALL_CONV, Network


def _trunk(network: Network) -> list[nn.Module]:
    layers: list[nn.Module] = []
    shapes = network.shapes()
    for conv, (channels, _, _) in zip(network.convs, shapes[:-1], strict=True):
        layers.append(nn.Conv2d(channels, conv.channels, conv.kernel, conv.stride, conv.padding))
        layers.append(nn.ReLU(inplace=True))
    hidden = nn.Linear(math.prod(shapes[-1]), network.hidden)
    return [*layers, nn.Flatten(), hidden, nn.ReLU(inplace=True)]


def small_conv() -> nn.Sequential:
    return nn.Sequential(*_trunk(SMALL_CONV), nn.Linear(SMALL_CONV.hidden, SMALL_CONV.outputs))


class Atari(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*_trunk(ATARI))
        self.policy = nn.Linear(ATARI.hidden, INFER_ACTIONS)
        self.baseline = nn.Linear(ATARI.hidden, 1)

    def forward(self, frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the logits and baselines for frames with values from 0 to 255."""
        features = self.trunk(frames / 255)
        return self.policy(features), self.baseline(features)
