"""What the tests of users' modules share."""

import contextlib
import json
import os
import warnings

import hogpen
import torch
from torch import nn

from tests import command

CARTPOLE = {
    "task": "learn",
    "env": "cartpole",
    "actors": {"count": 2},
    "learn": {"algorithm": "q_lambda"},
    "eval": {"final_episodes": 2},
    "stop": {"steps": 1024},
}


class Residual(nn.Module):
    def __init__(self, outputs=2, inputs=4):
        super().__init__()
        self.stem = nn.Linear(inputs, 8)
        self.branch = nn.Linear(8, 8)
        self.out = nn.Linear(8, outputs)

    def forward(self, x):
        x = self.stem(x)
        return self.out(x + self.branch(x).relu())


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 8)
        self.pi = nn.Linear(8, 2)
        self.v = nn.Linear(8, 1)

    def forward(self, x):
        x = torch.tanh(self.body(x))
        return self.pi(x), self.v(x).squeeze(-1)


def mlp(outputs=2, inputs=4):
    return nn.Sequential(nn.Linear(inputs, 8), nn.ReLU(), nn.Linear(8, outputs))


class ModuleTest(command.CommandTest):
    """Works in a folder of its own."""

    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.scratch)
        torch.manual_seed(0)
        warnings.filterwarnings("ignore", "`torch.jit", DeprecationWarning)

    def export(self, module, example=(4,), **options):
        return hogpen.export(module, "module.bin", example, quiet=True, **options)

    def train(self, overrides=None, config=CARTPOLE, **options):
        return hogpen.run(config, overrides, quiet=True, **options)

    def train_file(self, overrides=None, **options):
        return self.train({"model": {"file": "module.bin"}, **(overrides or {})}, **options)

    def check(self, *overrides):
        (self.scratch / "run.yaml").write_text(json.dumps(CARTPOLE))
        return self.hogpen("check", "run.yaml", *overrides)

    def assert_refused(self, overrides, *parts):
        done = self.check(*overrides)
        self.assertEqual(done.returncode, 2, done.stdout + done.stderr)
        for part in parts:
            self.assertIn(part, done.stderr)

    @contextlib.contextmanager
    def refusal(self, pattern):
        with self.subTest(pattern), self.assertRaisesRegex(hogpen.UsageError, pattern):
            yield
