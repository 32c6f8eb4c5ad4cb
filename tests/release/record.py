"""Writes the files that the tests in this folder hold every later version to.

Run it once for each release, with that release's command and Python package:
`tools/python tests/release/record.py bazel-bin/hogpen tests/release/VERSION`.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import hogpen
import numpy as np
import torch
from torch import Tensor, nn

HERE = Path(__file__).absolute().parent
COMMON = """task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
"""
SMALL = "model: [linear: 8, tanh]\n"
PPO = "learn: {algorithm: ppo, total_envs: 4, rollout: 32, minibatches: 2, learning_rate: 0.01}\n"
REPLAY = "learn.replay: {size: 2000, start: 200, batch: 16}\n"
WORLD = "env: gym:stored_worlds:{}\ngym.path: []\n"
RUNS = {
    "default": "env: cartpole\n",
    "ppo_lstm": "env: cartpole_positions\nmodel: [lstm: 8]\n" + PPO,
    "ppo_wide": WORLD.format("Wide") + SMALL + PPO,
    "ppo_table": WORLD.format("Table") + "learn.optimizer: sgd\n" + PPO,
    "q_lambda_masked": WORLD.format("Masked") + SMALL + "learn.algorithm: q_lambda\n",
    "sac": "env: pendulum\nlearn.algorithm: sac\n" + SMALL + REPLAY,
    "dqn": "env: cartpole\nlearn.algorithm: dqn\n" + SMALL + REPLAY,
    "dqn_parts": WORLD.format("Parts")
    + "model: [linear: 2]\nlearn: {algorithm: dqn, replay: {size: 80, start: 40, batch: 16}}\n",
    "graph_module": "env: cartpole\nmodel: {file: graph.model}\n" + PPO,
    "aten_module": "env: cartpole\nmodel: {file: aten.model}\n" + PPO,
    "self_play": "env: pettingzoo:stored_worlds:Duel\ngym.path: []\n"
    + "learn.self_play: {enabled: true, save_every: 256, swap_every: 256}\n"
    + SMALL
    + PPO,
}
SEARCH = """env: cartpole
search: {learn.learning_rate: {log: [1e-4, 1e-2]}, trials: 2, seeds: 1}
"""


class Skip(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branch = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.tanh(self.branch(x))


def record_outputs(run: Path) -> None:
    """What the release's own `load_policy` makes of a few inputs, some of them far out."""
    policy = hogpen.load_policy(run)
    size = int(np.prod(policy.input_shape))
    inputs = torch.tensor([[1e-5], [0.3], [-40.0]]) * torch.arange(1, size + 1).cos()
    outputs = policy.step(inputs.reshape(3, *policy.input_shape), None)[0]
    (run / "outputs.json").write_text(json.dumps(torch.cat(outputs, 1).tolist()) + "\n")


def main(command: Path, folder: Path) -> None:
    os.chdir(folder)
    os.environ["PYTHONPATH"] = str(HERE)
    torch.manual_seed(0)
    hogpen.export(Skip(), "graph.model", (4,))
    hogpen.export(
        nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.1), nn.Softplus()), "aten.model", (4,)
    )
    for name, settings in RUNS.items():
        Path(f"{name}.yaml").write_text(COMMON + settings)
        subprocess.run([command, "run", f"{name}.yaml", "--out", name, "--no-report"], check=True)
        record_outputs(Path(name))
    Path("search.yaml").write_text(COMMON + SMALL + SEARCH)
    subprocess.run([command, "search", "search.yaml", "--out", "search"], check=True)
    for pattern in ("report.html", "*/*/output.txt", "*/*/*.safetensors"):
        for unwanted in Path("search").glob(pattern):
            unwanted.unlink()
    for config in folder.rglob("*.yaml"):
        config.write_text(re.sub(re.escape(f"{folder}/"), "", config.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
