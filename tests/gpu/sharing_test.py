"""Runs that share one process on a GPU: in launches, sweeps and searches."""

import json
import os
from unittest import mock

import hogpen
import torch
from safetensors.torch import load_file

from tests import command
from tests.gpu.presence import GpuCase

COMMON = {
    "device": "cuda",
    "learn.precision": "float32",
    "learn.optimizer_eps": 1e-3,
    "eval": {"every": 400, "episodes": 2, "final_episodes": 2, "max_steps": 30},
    "model": [{"linear": 20}, "tanh"],
}
PPO = {"learn": {"total_envs": 2, "rollout": 120, "minibatches": 5, "epochs": 2}}
REPLAY = {"learn.total_envs": 4, "learn.replay": {"start": 840, "batch": 16}}
CASES = (
    # One kernel plays the whole rollout.
    ("pendulum", PPO | {"learn.optimizer": "muon"}),
    # The host waits to learn how many episodes were truncated.
    ("pendulum", PPO | {"model": [{"gru": 8}], "learn.sequence": 4}),
    ("cartpole", REPLAY | {"learn.algorithm": "dqn", "learn.replay.priority": 0.5}),
)
FILE = """task: learn
env: cartpole
device: cuda
model: [linear: 20, tanh]
learn: {total_envs: 8, rollout: 16, minibatches: 2, epochs: 1, precision: float32}
eval: {episodes: 2, final_episodes: 4, max_steps: 30}
stop: {steps: 512}
"""


def engine_of(folder):
    return json.loads((folder / "result.json").read_text())["engine_description"]


class SharingTest(GpuCase):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, HOGPEN_COMMAND=command.HOGPEN))
        (self.scratch / "mine.yaml").write_text(FILE)

    def test_each_run_of_a_gang_learns_what_it_would_alone(self):
        for number, (env, case) in enumerate(CASES):
            with self.subTest(case=case):
                options = {"config": COMMON | case, "quiet": True}
                vary = {"learn.gamma": [0.9, 0.99], "stop.steps": [880, 960]}
                out = self.scratch / str(number)
                runs = hogpen.train_many(env, seeds=[3, 4], vary=vary, out=out, **options)
                self.assertIn("with other runs", engine_of(runs[0].folder))
                self.assertEqual([run.steps for run in runs], [880, 880, 960, 960] * 2)
                options["config"] |= {"learn.gamma": 0.99}
                alone = hogpen.train(env, steps=960, seed=3, out=out / "alone", **options)
                wanted, *found = (
                    load_file(run.folder / "model.safetensors") for run in (alone, *runs)
                )
                torch.testing.assert_close(found.pop(6), wanted, rtol=0, atol=3e-5)
                self.assertEqual(runs[6].raw["updates"], alone.raw["updates"])
                for other in found:
                    with self.assertRaises(AssertionError):
                        torch.testing.assert_close(other, wanted, rtol=0, atol=3e-5)

    def test_many_runs_that_would_each_take_the_cpu_take_the_gpu_with_the_same_settings(self):
        # The budget is what counts, and the first evaluation reaches the goal.
        config = {"stop.mean_return": 1, "eval": COMMON["eval"], "model": [{"linear": 40}]}
        # The emulator takes minutes over one iteration of so many runs.
        config |= {"learn.total_envs": 32, "deadlines.progress": 1000}
        options = {"steps": "10M", "config": config, "quiet": True}
        alone = hogpen.train("cartpole", seed=0, out=self.scratch / "alone", **options)
        self.assertEqual(alone.raw["device"], "cpu")
        seeds = 30 * os.cpu_count()
        runs = hogpen.train_many("cartpole", seeds=seeds, out=self.scratch / "all", **options)
        self.assertIn("with other runs", engine_of(runs[0].folder))
        found, wanted = (load_file(run.folder / "model.safetensors") for run in (runs[0], alone))
        torch.testing.assert_close(found, wanted, rtol=0, atol=1e-3)

    def test_a_sweep_trains_its_samples_together(self):
        grid = "sweep={learn.learning_rate: [1e-4, 1e-3], seeds: 3, repeats: 1}"
        self.succeed("sweep", "mine.yaml", grid, "--out", "all")
        results = json.loads((self.scratch / "all/sweep.json").read_text())
        self.assertEqual(results["parallel"], 6)
        for point in results["points"]:
            self.assertEqual([each["result"]["steps"] for each in point["samples"]], [512] * 3)
            folder = self.scratch / "all" / point["samples"][0]["folder"]
            self.assertIn("with other runs", engine_of(folder))

    def search(self, *overrides):
        space = "search={trials: 10, seeds: 2, fresh_seeds: 1, learn.clip: {linear: [0.1, 0.3]}}"
        self.succeed("search", "mine.yaml", space, *overrides, "--out", "all")
        results = json.loads((self.scratch / "all/search.json").read_text())
        self.assertEqual(len(results["trials"]), 10)
        self.assertIsNotNone(results["winner"])
        return results["trials"]

    def test_a_search_trains_its_trials_together_and_reports_one_that_cannot_run(self):
        trials = self.search("search.learn.minibatches=[2, 1000]")
        self.assertEqual(
            [trial["status"] == "failed" for trial in trials],
            [trial["settings"]["learn.minibatches"] == "1000" for trial in trials],
        )
        first = next(each for each in trials if each["status"] == "finished")
        self.assertFalse(
            (self.scratch / "all" / first["runs"][0]["folder"] / "output.txt").exists()
        )

    def test_timed_trials_take_turns(self):
        goal = ("search.goal=seconds_to_target", "stop.mean_return=5", "eval.every=128")
        finished = [trial for trial in self.search(*goal) if trial["status"] == "finished"]
        for run in finished[0]["runs"]:
            self.assertGreater(run["seconds_to_target"], 0)
            self.assertNotIn("with other runs", engine_of(self.scratch / "all" / run["folder"]))


if __name__ == "__main__":
    command.main()
