"""Short runs on the environments in tests/gym."""

import json
import uuid
from pathlib import Path

from tests.command import CommandTest

SETTINGS = {
    "task": "learn",
    "gym": {"path": str(Path("tests/gym").absolute())},
    "seed": 1,
    "actors": {"count": 1},
    "restarts": {"limit": 0},
    "learn": {"algorithm": "ppo", "total_envs": 3, "rollout": 32, "minibatches": 2, "epochs": 4},
    "eval": {"every": "none", "final_episodes": 8},
    "stop": {"steps": 384},
}
LEARNS = ("learn={total_envs: 8, learning_rate: 0.005}", "stop.steps=6144")


class PythonEnvTest(CommandTest):
    def arguments(self, env, overrides, kwargs):
        config = self.scratch / f"{uuid.uuid4()}.yaml"
        config.write_text(json.dumps(SETTINGS))
        return config, f"env={env}", f"gym.kwargs={json.dumps(kwargs)}", *overrides

    def learn(self, env, *overrides, **kwargs):
        return self.start(*self.arguments(env, overrides, kwargs), "--no-report").finish()

    def check(self, env, *overrides, status=0, **kwargs):
        done = self.hogpen("check", *self.arguments(env, overrides, kwargs))
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def assert_scores(self, run, score):
        result = run.result()
        self.assertEqual((result["mean_return_100"], result["eval"]["mean_return"]), (score, score))
