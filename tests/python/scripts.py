"""Runs a user's script, with modules of its own, in a Python of its own."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import hogpen

from tests import command

# An episode is one step, so a score is what `pay` returns.
BASE = """
import gymnasium

class Once(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.low, {}

    def step(self, action):
        return self.observation_space.low, float(self.pay()), True, False, {}
"""

PRELUDE = """
import json, sys, gymnasium, hogpen, numpy as np
from base import Once

SMALL = {"actors.count": 1, "learn.total_envs": 2, "eval.final_episodes": 2}

def train(env, config={}, **options):
    options = {"algorithm": "ppo", "steps": 16, "quiet": True, **options}
    return hogpen.train(env, config=SMALL | config, **options)

def score(*arguments, **options):
    return train(*arguments, **options).eval.mean_return

def tell(*values):
    print(json.dumps(values))
"""


class ScriptTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        self.write(base=BASE)

    def write(self, folder=".", **modules):
        (self.scratch / folder).mkdir(parents=True, exist_ok=True)
        for name, text in modules.items():
            (self.scratch / folder / f"{name}.py").write_text(textwrap.dedent(text))

    def script(self, text, *arguments, folder=".", **variables):
        """Returns what it tells."""
        self.write(folder, job=PRELUDE + textwrap.dedent(text))
        ours = {
            "HOGPEN_COMMAND": command.HOGPEN,
            "HOGPEN_PYTHON": sys.executable,
            "PYTHONPATH": str(Path(hogpen.__file__).absolute().parents[1]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONSAFEPATH": "",
        }
        done = subprocess.run(
            [sys.executable, Path(folder, "job.py"), *arguments],
            cwd=self.scratch,
            env=os.environ | ours | variables,
            capture_output=True,
            text=True,
            timeout=command.PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout.splitlines()[-1])

    def holders(self, text, folder):
        """The files in `folder` that have `text`, and their permissions."""
        return {
            file.name: file.stat().st_mode & 0o777
            for file in (self.scratch / folder).rglob("*")
            if file.is_file() and text.encode() in file.read_bytes()
        }
