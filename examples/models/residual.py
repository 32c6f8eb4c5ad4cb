"""Trains a module with a residual branch, and loads the result back into it."""

import hogpen
from safetensors.torch import load_file
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Linear(4, 64), nn.LayerNorm(64), nn.ReLU())
        self.branch = nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64), nn.ReLU())
        self.q = nn.Linear(64, 2)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        values: Tensor = self.q(x + self.branch(x))
        return values


module = Residual()
hogpen.export(module, "residual.model", (4,))
run = hogpen.run(
    {
        "task": "learn",
        "env": "cartpole",
        "model": {"file": "residual.model"},
        "actors": {"layout": "processes", "count": 2},
        "learn": {"algorithm": "q_lambda"},
        "stop": {"mean_return": 200, "steps": 5_000_000},
    }
)
module.load_state_dict(load_file(run.folder / "model.safetensors"))
