"""Hindsight replay, on tasks that random actions all but never solve."""

from pathlib import Path

import safetensors.numpy

from tests import command

PATH = f"gym.path=[{Path('tests/gym').absolute()}, {Path('examples/gym').absolute()}]"
BITS = ("env=gym:goals:BitFlip", "learn.algorithm=dqn")
LINE = ("env=gym:lessons:Line", "learn.algorithm=dqn")


class HindsightTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        self.config = self.scratch / "run.yaml"
        self.config.write_text("{task: learn, device: cpu, learn: {replay: {hindsight: future}}}")

    def test_dqn_flips_bits_only_with_it(self):
        bits = (PATH, *BITS, "gym.kwargs.bits=12", "actors.count=1")
        runs = [
            self.start(self.config, *bits, "stop={mean_return: 0.8, steps: 40k}", setting)
            for setting in ("learn.replay.hindsight=future", "learn.replay.hindsight=none")
        ]
        with_it, without = (run.finish().result() for run in runs)
        self.assertEqual(with_it["reason"], "stop.mean_return")
        self.assertLess(without["eval"]["mean_return"], 0.2)

    def test_sac_and_td3_reach_a_goal(self):
        small = ("model=[linear: 64, relu, linear: 64, relu]", "learn.learning_rate=1e-3")
        reach = (PATH, "env=gym:goals:Reach", "stop={mean_return: -20, steps: 30k}", *small)
        runs = [
            self.start(self.config, *reach, "actors.count=1", f"learn.algorithm={algorithm}")
            for algorithm in ("sac", "td3")
        ]
        for run in runs:
            self.assertEqual(run.finish().result()["reason"], "stop.mean_return")

    def test_both_goals_are_standardised_alike_and_the_replay_resumes(self):
        first = self.run_to_end(self.config, PATH, *LINE, "stop.steps=2k")
        tensors = safetensors.numpy.load(first.weights())
        for name in ("mean", "deviation"):
            achieved, desired = tensors[f"normalizer/{name}"]
            self.assertEqual(achieved, desired)
        self.assertAlmostEqual(tensors["normalizer/mean"][0], 500, delta=4)
        goal = "stop={mean_return: -11, steps: 40k}"
        again = self.start(self.config, PATH, *LINE, goal, "--resume", folder=first.folder).finish()
        self.assertRegex(again.out, r"the replay has (19\d\d|2000) saved steps")
        self.assertEqual(again.result()["reason"], "stop.mean_return")

    def test_the_number_of_actors_changes_nothing(self):
        one, two = (
            self.run_to_end(self.config, PATH, *LINE, "stop.steps=1400", f"actors.count={count}")
            for count in (1, 2)
        )
        found, wanted = (safetensors.numpy.load(run.weights())["0.weight"] for run in (one, two))
        self.assertLess(abs(found - wanted).max(), 1e-3)

    def test_mistakes_are_named(self):
        for settings, words in (
            (("env=cartpole", "learn.algorithm=dqn"), "with goals and compute_reward"),
            (("env=gym:CartPole-v1", "learn.algorithm=dqn"), 'the arrays "achieved_goal" and'),
            ((*BITS, "gym.omit=achieved_goal"), 'the arrays "achieved_goal" and'),
            ((*LINE, "gym.kwargs.fault=space"), "to have the same space"),
            ((*LINE, "gym.kwargs.fault=scalar"), "compute_reward gave shape () for"),
            ((*LINE, "gym.kwargs.fault=reward"), "reward -2, but its compute_reward gives -1"),
            ((*BITS, "model=[gru: 8]"), "cannot train a recurrent model"),
            ((*BITS, "learn.replay.priority=0.5"), "use learn.replay.priority=0"),
            ((*BITS, "learn.algorithm=ppo"), "use learn.algorithm=dqn, sac or td3"),
        ):
            with self.subTest(settings):
                done = self.hogpen("run", self.config, PATH, *settings, "stop.steps=100")
                self.assertNotEqual(done.returncode, 0)
                self.assertIn(words, done.stderr)


if __name__ == "__main__":
    command.main()
