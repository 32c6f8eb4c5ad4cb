"""`hogpen check` fails where a run would fail before it trains."""

import os
import subprocess
import sys

from tests import command


class CheckTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        venv = [sys.executable, "-m", "venv", "--without-pip", self.scratch / "bare"]
        subprocess.run(venv, check=True)
        self.bare = {"HOGPEN_PYTHON": str(self.scratch / "bare/bin/python"), "PYTHONPATH": ""}
        (self.scratch / "run.yaml").write_text(
            "{task: learn, env: cartpole, learn.algorithm: ppo, actors.count: 1, stop.steps: 64}"
        )

    def test_it_gives_the_error_that_the_command_would(self):
        ranks = {"WORLD_SIZE": "2", "RANK": "0", "HOGPEN_SECRET": "x" * 16, "MASTER_ADDR": ""}
        for word, overrides, variables, message in (
            ("run", ["engine=torch"], self.bare, "needs PyTorch"),
            ("run", [], self.bare | ranks, "ranks need PyTorch"),
            ("run", [], {"WORLD_SIZE": "2"}, "but RANK is not"),
            ("run", [], ranks, "set the variables MASTER_ADDR and MASTER_PORT"),
            ("run", ["weights=run.yaml"], {}, "safetensors"),
            ("search", ["search={learn.gamma: [0.9, 1]}"], self.bare, "needs Optuna"),
            ("search", ["search={learn.epsilon.end: [0, 1]}"], {}, "has no effect"),
        ):
            with self.subTest(message):
                checked, ran = (
                    self.hogpen(each, "run.yaml", *overrides, env=os.environ | variables)
                    for each in ("check", word)
                )
                self.assertIn(message, checked.stderr)
                self.assertEqual((checked.returncode, checked.stderr), (ran.returncode, ran.stderr))

    def test_a_sweep_needs_the_engine_of_every_point(self):
        words = ("check", "run.yaml", "sweep={engine: [fused, torch]}")
        self.assertIn("needs PyTorch", self.hogpen(*words, env=os.environ | self.bare).stderr)
        self.assertEqual(self.hogpen(*words).returncode, 0)

    def test_it_passes_without_what_the_run_does_not_need_and_waits_for_no_rank(self):
        self.assertEqual(self.hogpen("check", "run.yaml", env=os.environ | self.bare).returncode, 0)
        ranks = {"WORLD_SIZE": "2", "RANK": "1", "HOGPEN_SECRET": "x" * 16}
        store = f"ranks.rendezvous=file://{self.scratch}/store"
        done = self.hogpen("check", "run.yaml", store, "engine=torch", env=os.environ | ranks)
        self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    command.main()
