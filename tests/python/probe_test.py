"""What export and check try a module on, and what they conclude."""

import hogpen
import torch
from torch import nn
from torch.testing import assert_close

from tests import command
from tests.python.modules import ModuleTest

FILE = "model={file: module.bin}"
CODES = """
import gymnasium as gym
import numpy as np

class Codes(gym.Env):
    observation_space = gym.spaces.Box(0, 3, (1,), np.int64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.code = self.np_random.integers(0, 4, 1)
        return self.code, {}

    def step(self, action):
        return self.code, float(action == self.code[0] % 2), True, False, {}
"""


class Lookup(nn.Module):
    def __init__(self, first):
        super().__init__()
        self.first = first
        self.table = nn.Embedding(4, 8)
        self.q = nn.Linear(8, 2)

    def forward(self, x):
        return self.q(self.table(x.long() - self.first).flatten(1))


class Centred(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


class CentredInTraining(nn.Module):
    def forward(self, x):
        return x - x.mean(0) if self.training else x


class OverTheLargest(nn.Module):
    def forward(self, x):
        return x / (1 + x.abs().max())


class TimesTheRows(nn.Module):
    def forward(self, x):
        return x * x.size(0)


class RowsAsTime(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRU(4, 4)

    def forward(self, x):
        return self.cell(x.unsqueeze(1))[0][:, 0]


class ProbeTest(ModuleTest):
    def test_a_table_of_codes_learns(self):
        self.export(Lookup(0), torch.tensor([[0], [3]]))
        (self.scratch / "codes.py").write_text(CODES)
        settings = {"env": "gym:codes:Codes", "learn.learning_rate": 0.01, "stop.steps": "20k"}
        run = self.train_file({**settings, "eval": {"every": None, "final_episodes": 50}})
        self.assertEqual(run.eval.mean_return, 1)

    def test_a_table_is_tried_only_on_codes_that_it_has(self):
        with self.refusal("give a batch of real observations"):
            self.export(Lookup(5), (1,))
        rows = torch.tensor([[5], [8]])
        for first, example in ((0, (1,)), (1, (1,)), (5, rows), (5, rows[:1])):
            with self.subTest(first):
                module = Lookup(first)
                self.export(module, example)
                codes = torch.arange(first, first + 4.0)[:, None]
                assert_close(hogpen.load_policy("module.bin")(codes), module(codes))
                done = self.check(FILE, "task=backprop", "backprop={input: [1], actions: 2}")
                # Only the first has a code 0.
                self.assertEqual(done.returncode, 1 if first else 0, done.stderr)
                self.assertEqual("fails on observations of all zeros" in done.stderr, first > 0)

    def test_mixing_rows_is_refused_by_export_and_by_check(self):
        for mixer in (Centred, CentredInTraining, OverTheLargest, TimesTheRows, RowsAsTime):
            module = nn.Sequential(mixer(), nn.Linear(4, 2))
            for example in ((4,), torch.zeros(1, 4), torch.randn(5, 4)):
                with self.refusal("mixes the rows of a batch"):
                    self.export(module, example)
            with self.subTest(mixer.__name__):
                torch.jit.script(module).save("module.bin")
                self.assert_refused([FILE], "mixes the rows of a batch")

    def test_dropout_and_large_outputs_are_not_taken_for_mixing(self):
        module = nn.Sequential(nn.Linear(4, 512), nn.Dropout(), nn.Softplus(), nn.Linear(512, 2))
        exported = hogpen.export(module, "module.bin", 1e6 * torch.randn(64, 4), quiet=True)
        self.assertEqual(exported.kind, "aten")
        self.assertIn("draws random numbers", self.check(FILE).stdout)


if __name__ == "__main__":
    command.main()
