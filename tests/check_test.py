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


class NotesTest(command.CommandTest):
    def check(self, *overrides):
        (self.scratch / "run.yaml").write_text("{task: learn, env: cartpole, stop.steps: 5000}")
        return self.succeed("check", "run.yaml", *overrides)

    def test_a_setting_without_effect_names_what_it_needs(self):
        dqn = "learn.algorithm=dqn"
        for *overrides, needs, remedy in (
            ("learn.desired_kl=0.1", *["learn.schedule=adaptive_kl"] * 2),
            ("learn.muon_momentum=0.5", *["learn.optimizer=muon"] * 2),
            (dqn, "learn.replay.burn_in=4", "a recurrent model", "model=[gru: 4]"),
            ("learn.self_play.past=0.1", "learn.self_play.enabled=true", None),
        ):
            with self.subTest(needs):
                key = overrides[-1].partition("=")[0]
                self.assertIn(f"{key} has no effect without {needs}", self.check(*overrides))
                if remedy:
                    self.assertNotIn("no effect", self.check(*overrides, remedy))
        self.assertIn("burn_in has no effect on ppo", self.check("learn.replay.burn_in=4"))

    def test_settings_that_keep_a_run_from_learning_are_noted(self):
        adamw = ("learn.optimizer=adamw", "learn.learning_rate=0.01")
        for *overrides, key, harmless, harmful, note in (
            ("learn.algorithm=dqn", "learn.replay.start", 4000, 6000, "before its first update"),
            ("learn.warmup_steps", 5000, 6000, "learning rate never reaches"),
            (*adamw, "learn.weight_decay", 1, 200, "learn.weight_decay is 2, so"),
        ):
            with self.subTest(key):
                self.assertIn(note, self.check(*overrides, f"{key}={harmful}"))
                self.assertNotIn(note, self.check(*overrides, f"{key}={harmless}"))

    def test_it_says_which_actors_compute_the_gradient(self):
        for setting, text in (
            ("model=[linear: 4]", "the first actor computes each gradient alone"),
            ("model=[linear: 512, relu, linear: 512]", "all actors compute each gradient together"),
            ("learn.update=hogwild", "each actor computes gradients of its own"),
        ):
            with self.subTest(setting):
                self.assertIn(text, self.check("actors.count=2", setting))

    def test_the_usual_short_name_of_the_learning_rate_leads_to_it(self):
        done = self.hogpen("check", command.CONFIGS / "cartpole.yaml", "learn.lr=0.1")
        self.assertIn('"learn.lr"; here that is learn.learning_rate', done.stderr)


if __name__ == "__main__":
    command.main()
