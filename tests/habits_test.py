"""That an environment behaves in a worker as in its user's script, and gets its own score."""

import json
import os
from pathlib import Path

from tests.command import CommandTest, main

CONFIG = f"""
task: learn
gym: {{path: {Path("tests/gym").absolute()}}}
actors: {{count: 1}}
learn: {{envs: 2}}
eval: {{every: none, final_episodes: 4}}
stop: {{steps: 600}}
"""
CLIP = "ClipReward: {min_reward: -1, max_reward: 1}"


class HabitsTest(CommandTest):
    def learn(self, name, *overrides, **options):
        config = self.scratch / "run.yaml"
        config.write_text(CONFIG)
        return self.start(config, f"env=gym:{name}", *overrides, **options).finish()

    def scored(self, run, *arguments):
        done = self.hogpen("eval", run.folder, "--json", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_evaluation_has_no_more_copies_in_a_process_than_training(self):
        for batch in (
            ["learn.envs=1"],
            ["learn={algorithm: ppo, total_envs: 2}", "actors.count=2"],
        ):
            with self.subTest(batch):
                run = self.learn("habits:OnePerProcess", *batch)
                self.assertEqual(run.result()["eval"]["mean_return"], 100)
                self.assertEqual(self.scored(run)["returns"], [100] * 4)

    def test_nothing_of_the_worker_shows_through(self):
        variables = {**os.environ, "CUDA_VISIBLE_DEVICES": "0,1"}
        run = self.learn("habits:LikeAScript", "gym.kwargs={gpus: '0,1'}", env=variables)
        self.assertEqual((run.restarts(), run.result()["eval"]["mean_return"]), ([], 10))

    def test_the_seed_reaches_every_common_source_of_chance(self):
        for settings in (
            ["learn.update=lockstep", "gym.kwargs.with_torch=true"],
            ["learn.update=sync", "eval.every=200"],
        ):
            with self.subTest(settings):
                first, again, other = (
                    self.learn("habits:Dicey", *settings, f"seed={seed}") for seed in (1, 1, 2)
                )
                self.assertEqual(first.weights(), again.weights())
                self.assertEqual(first.result()["eval"], again.result()["eval"])
                self.assertNotEqual(first.result()["eval"], other.result()["eval"])
        self.assertEqual(self.scored(first)["returns"], self.scored(first)["returns"])

    def test_a_generator_of_a_module_draws_other_numbers_in_evaluation_than_in_training(self):
        for which in range(3):
            with self.subTest(which):
                settings = (
                    f"gym.kwargs.which={which}",
                    "learn.envs=1",
                    "stop.steps=1",
                    "eval.final_episodes=1",
                )
                first, again = (self.learn("habits:Global", *settings).result() for _ in range(2))
                self.assertEqual(first["eval"], again["eval"])
                self.assertNotAlmostEqual(first["eval"]["mean_return"], first["mean_return_100"], 5)

    def test_a_mask_that_would_be_misread_is_named(self):
        config = self.scratch / "run.yaml"
        config.write_text(CONFIG)
        settings = (
            "env=gym:habits:OddMask",
            "gym.kwargs={mask: [0, -.inf]}",
            "learn.algorithm=ppo",
        )
        done = self.hogpen("run", config, *settings, "--out", self.scratch / "out")
        self.assertEqual(done.returncode, 1)
        self.assertIn("has the value -inf", done.stderr)

    def test_the_score_is_the_one_that_was_recorded_beneath_reward_wrappers(self):
        game = "length: 6, pay: 10"
        for env, *settings in (
            ("Steady", f"gym.wrappers=[RecordEpisodeStatistics, {CLIP}]"),
            ("Steady", f"gym.wrappers=[RecordEpisodeStatistics, habits:EachLife, {CLIP}]"),
            ("Steady", "gym.wrappers=[NormalizeReward, RecordEpisodeStatistics]"),
            ("plain_vector", "gym.kwargs.mode=SameStep", "gym.wrappers=[NormalizeReward]"),
            ("plain_vector", "gym.kwargs.mode=NextStep", "gym.wrappers=[NormalizeReward]"),
            ("recorded_vector", "gym.kwargs.mode=SameStep"),
            ("recorded_vector", "gym.kwargs.mode=NextStep"),
        ):
            with self.subTest(settings):
                result = self.learn(f"habits:{env}", f"gym.kwargs={{{game}}}", *settings).result()
                self.assertEqual(result["eval"]["mean_return"], 60)
                self.assertEqual((result["mean_return_100"], result["mean_length_100"]), (60, 6))

    def test_episodes_that_are_cut_short_are_counted_with_the_score_that_they_have(self):
        wrappers = f"gym.wrappers=[RecordEpisodeStatistics, {CLIP}]"
        run = self.learn("habits:Steady", "gym.kwargs.pay=10", wrappers, "eval.max_steps=3")
        self.assertEqual(
            run.result()["eval"], {"episodes": 4, "mean_return": 30, "steps": 600, "cut_short": 4}
        )
        self.assertIn("4 cut short", run.out)
        self.assertEqual(self.scored(run)["cut_short"], 4)
        self.assertEqual(self.scored(run, "eval.max_steps=10")["cut_short"], 0)

    def test_atari_takes_vector_wrappers_of_observations(self):
        # Games of 100 steps, so that many restart.
        game = (
            "gym.kwargs.max_num_frames_per_episode=400",
            "learn.update=lockstep",
            "eval.final_episodes=2",
        )
        plain = self.learn("ALE/Breakout-v5", *game)
        same = "gym.wrappers=[ReshapeObservation: {shape: [4, 84, 84]}, RecordEpisodeStatistics]"
        wrapped = self.learn("ALE/Breakout-v5", *game, same)
        self.assertGreater(plain.result()["episodes"], 2)
        self.assertEqual(wrapped.result()["mean_return_100"], plain.result()["mean_return_100"])
        self.assertEqual(wrapped.weights(), plain.weights())


if __name__ == "__main__":
    main()
