"""What commit 7e0d7b7 wrote still loads, scores and resumes. record.py wrote the files."""

import json
import os
import shutil
from pathlib import Path
from unittest import mock

import hogpen
import numpy as np
import torch
import yaml

from tests import command

RELEASE = Path("tests/release/7e0d7b7").absolute()
RUNS = sorted(path.parent.name for path in RELEASE.glob("*/result.json"))


class LatestReleaseTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASE, self.scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        path = os.pathsep.join([str(RELEASE.parent), os.environ.get("PYTHONPATH", "")])
        patch = mock.patch.dict(os.environ, PYTHONPATH=path)
        patch.start()
        self.addCleanup(patch.stop)

    def assert_same_outputs(self, name, folder):
        policy = hogpen.load_policy(self.scratch / folder)
        size = int(np.prod(policy.input_shape))
        inputs = torch.tensor([[1e-5], [0.3], [-40.0]]) * torch.arange(1, size + 1).cos()
        outputs = torch.cat(policy.step(inputs.reshape(3, *policy.input_shape), None)[0], 1)
        stored = torch.tensor(json.loads((RELEASE / name / "outputs.json").read_text()))
        torch.testing.assert_close(outputs, stored, rtol=1e-4, atol=1e-5)

    def test_there_is_a_run_of_each_kind(self):
        self.assertEqual(len(RUNS), 11)

    def test_each_policy_computes_and_scores_what_it_did(self):
        for name in RUNS:
            with self.subTest(name):
                self.assert_same_outputs(name, name)
                stored = hogpen.read_run(self.scratch / name).eval.mean_return
                scored = json.loads(self.succeed("eval", name, "--json"))["mean_return"]
                self.assertAlmostEqual(scored, stored, delta=1e-4 * abs(stored))
                self.succeed("report", name)

    def test_a_new_run_starts_from_its_weights_as_they_were(self):
        for name in ("ppo_wide", "ppo_table"):
            with self.subTest(name):
                weights = f"weights={name}/model.safetensors"
                self.succeed("run", f"{name}.yaml", weights, "stop.steps=4", "--out", f"{name}2")
                self.assert_same_outputs(name, f"{name}2")
                first, second = (hogpen.read_run(self.scratch / n) for n in (name, f"{name}2"))
                self.assertAlmostEqual(second.eval.mean_return, first.eval.mean_return, places=4)

    def test_each_run_resumes_with_its_own_settings(self):
        for name in RUNS:
            learn = yaml.safe_load((RELEASE / name / "config.yaml").read_text())["learn"]
            for steps, config in ((1536, f"{name}.yaml"), (2048, f"{name}/config.yaml")):
                with self.subTest(config):
                    launch = ("run", config, "--out", name, "--resume", "--no-report")
                    said = self.succeed(*launch, f"stop.steps={steps}")
                    self.assertIn(f"resuming at step {steps - 512},", said)
                    masks = name == "q_lambda_masked" and steps == 1536
                    changed = "learn.masks from false to true; " if masks else ""
                    self.assertIn(f": {changed}stop.steps from {steps - 512} to {steps}\n", said)
                    if name in ("sac", "dqn"):
                        self.assertIn(f"the replay has {steps - 512} saved steps", said)
                    elif "replay" in learn:
                        self.assertRegex(said, r"the replay has [1-9]\d+ saved steps")
                    result = json.loads((self.scratch / name / "result.json").read_text())
                    self.assertEqual(
                        (result["steps"], result["algorithm"]), (steps, learn["algorithm"])
                    )
        self.assertGreater(len(list(self.scratch.glob("self_play/opponents/*"))), 4)

    def test_the_search_is_read_and_goes_on_with_its_algorithm(self):
        self.assertIn("learn.learning_rate", hogpen.read_search(self.scratch / "search").settings)
        self.succeed("report", "search")
        self.succeed("search", "search.yaml", "search.trials=3", "--out", "search")
        (config,) = self.scratch.glob("search/trials/003-*/config.yaml")
        self.assertIn("algorithm: q_lambda", config.read_text())
        self.assertIn("algorithm: q_lambda", (self.scratch / "search/best.yaml").read_text())
        self.succeed("search", "search.yaml", "search.trials=3", "--out", "search")


if __name__ == "__main__":
    command.main()
