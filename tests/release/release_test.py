"""What commit bf584d7 wrote still loads, scores, resumes and repeats."""

import json
import os
import re
import shutil
from pathlib import Path

import hogpen
import torch
from safetensors.torch import load_file

from tests import command

RELEASE = Path("tests/release/0.1.0").absolute()
RUNS = sorted(path.parent.name for path in RELEASE.glob("*/result.json"))


class ReleaseTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASE, self.scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        shutil.copy("tests/release/libgrid.so", self.scratch)
        # A run keeps its plugin's full path, which the stored copy leaves out.
        launched = self.scratch / "q_lambda_plugin/.launched.yaml"
        launched.write_text(launched.read_text().replace(":libgrid", f":{self.scratch}/libgrid"))

    def test_there_is_a_run_for_each_algorithm_and_kind_of_model(self):
        self.assertEqual(len(RUNS), 10)

    def test_python_reads_each_run_and_its_policy(self):
        for name in RUNS:
            with self.subTest(name):
                run = hogpen.read_run(self.scratch / name)
                self.assertEqual((run.steps, run.metrics[-1].steps), (2048, 2048))
                policy = hogpen.load_policy(run.folder)
                outputs = policy(torch.ones(3, *policy.input_shape))
                self.assertEqual(isinstance(outputs, tuple), name.startswith("actor_critic"))
                self.assertEqual(len(outputs[0] if isinstance(outputs, tuple) else outputs), 3)

    def test_predict_takes_what_the_environment_gave(self):
        lake = hogpen.load_policy(self.scratch / "q_lambda_gym")
        greedy = lake(torch.eye(16)).argmax(1).tolist()
        self.assertEqual([lake.predict(state)[0] for state in range(16)], greedy)
        pole, states = hogpen.load_policy(self.scratch / "actor_critic"), torch.randn(50, 4)
        self.assertEqual(
            pole.predict(states.numpy())[0].tolist(), pole(states)[0].argmax(1).tolist()
        )

    def test_each_run_scores_what_it_scored(self):
        for name in RUNS:
            with self.subTest(name):
                scored = json.loads(self.succeed("eval", name, "--json"))
                stored = hogpen.read_run(self.scratch / name).eval
                self.assertAlmostEqual(scored["mean_return"], stored.mean_return)

    def test_a_stored_configuration_trains_the_same_model_for_as_many_updates(self):
        for name in RUNS:
            with self.subTest(name):
                plain = "learn.normalize={observations: false, rewards: false}"
                self.succeed("run", f"{name}/config.yaml", plain, "--out", f"{name}-again")
                folders = self.scratch / name, self.scratch / f"{name}-again"
                stored, again = (load_file(folder / "model.safetensors") for folder in folders)
                # A seed's draws differ between releases, so the weights do too.
                self.assertEqual(
                    {key: each.shape for key, each in again.items()},
                    {key: each.shape for key, each in stored.items()},
                )
                first, second = (hogpen.read_run(folder).raw["updates"] for folder in folders)
                self.assertEqual(second, first)

    def test_each_run_is_finished_and_resumes_with_its_settings_unchanged(self):
        for name in RUNS:
            for steps, config in ((2560, f"{name}.yaml"), (3072, f"{name}/config.yaml")):
                with self.subTest(config):
                    launch = ("run", config, "--out", name, "--resume", "--no-report")
                    if steps == 2560:
                        self.assertIn("has finished already", self.succeed(*launch))
                    said = self.succeed(*launch, f"stop.steps={steps}")
                    self.assertIn(f"resuming at step {steps - 512},", said)
                    self.assertIn(f"changed: stop.steps from {steps - 512} to {steps}\n", said)
                    self.assertEqual(hogpen.read_run(self.scratch / name).steps, steps)

    def test_the_shipped_configurations_mean_what_they_say(self):
        for config in self.scratch.glob("configs/*.yaml"):
            with self.subTest(config.name):
                # The upgrade step of CHANGELOG.md.
                learns = "task: learn" in config.read_text()
                resolved = self.succeed("check", config, *["learn.algorithm=q_lambda"] * learns)
                if "task: learn" in resolved:
                    self.assertIn("algorithm: q_lambda", resolved)
                    self.assertIn("update: hogwild", resolved)
        for name in ("processes_vs_threads", "time_to_solve"):
            self.assertIn("# sweep points", self.succeed("check", f"configs/sweeps/{name}.yaml"))

    def test_the_sweep_is_read_reported_compared_and_resumed(self):
        points = hogpen.read_sweep(self.scratch / "sweep").points
        self.assertEqual([point.status for point in points], ["finished"] * 2)
        self.succeed("report", "sweep")
        self.succeed("compare", "sweep", "sweep")
        # A sweep goes on only on the machine that began it.
        self.succeed("sweep", "sweep.yaml", "--out", "here")
        stored, here = (self.scratch / name / "sweep.json" for name in ("sweep", "here"))
        results = json.loads(stored.read_text())
        results["machine"] = json.loads(here.read_text())["machine"]
        if len(os.sched_getaffinity(0)) != 2:
            for point in results["points"]:
                point["config"] = re.sub("pin: true", "pin: false", point["config"])
        stored.write_text(json.dumps(results))
        self.succeed("sweep", "sweep.yaml", "--out", "sweep")
        resumed = hogpen.read_sweep(self.scratch / "sweep").points
        self.assertEqual([p.raw["samples"] for p in resumed], [p.raw["samples"] for p in points])


if __name__ == "__main__":
    command.main()
