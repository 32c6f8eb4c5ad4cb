"""That a run's figures are true, and that it does not waste its user's time in silence."""

import json
import signal
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.command import CommandTest, main, until

CONFIG = f"""
task: learn
env: gym:habits:Steady
gym: {{path: {Path("tests/gym").absolute()}}}
actors: {{count: 1}}
learn: {{algorithm: q_lambda, envs: 2}}
eval: {{every: none, final_episodes: 2}}
stop: {{steps: 2000}}
report_seconds: 0.02
"""


class FiguresTest(CommandTest):
    def learn(self, *overrides, **options):
        config = self.scratch / "run.yaml"
        config.write_text(CONFIG)
        return self.start(config, *overrides, **options)

    def test_an_extreme_episode_does_not_falsify_later_returns(self):
        spike = "gym.kwargs={odd_step: 25, odd_pay: 1e30, pause: 0.0002}"
        run = self.learn(spike, "learn.reward_clip=1").finish()
        returns = [line["mean_return"] for line in run.metrics() if line["steps"] > 1500]
        self.assertEqual(set(returns[1:]) - {None}, {10})
        self.assertGreater(max(line["mean_return"] or 0 for line in run.metrics()), 1e25)
        self.assertEqual(
            (run.result()["mean_return_100"], run.result()["mean_length_100"]), (10, 10)
        )

    def test_a_run_says_what_kept_it_from_learning(self):
        ppo = (
            "learn={algorithm: ppo, envs: 1, rollout: 64, minibatches: 1, epochs: 1}",
            "stop.steps=8000",
        )
        for setting, text in (
            ("stop.steps=63", "none of these 63 steps was trained on, as a batch takes 64"),
            ("learn.epsilon.start=0.5", "learn.epsilon.start has no effect on ppo"),
        ):
            with self.subTest(setting):
                self.assertIn(text, self.learn(*ppo, setting).finish().out)

    def test_the_last_100_episodes_are_those_of_all_actors(self):
        # Each of the 4 copies plays 30 episodes, and the last 25 begin with its odd step.
        odd = "gym.kwargs={odd_step: 51, odd_pay: 101}"
        run = self.learn(odd, "actors.count=2", "learn.update=sync", "stop.steps=1200").finish()
        self.assertEqual(run.result()["mean_return_100"], 14)

    def test_the_final_evaluation_is_in_tensorboard(self):
        events = EventAccumulator(str(self.learn().finish().folder)).Reload()
        self.assertEqual([(e.step, e.value) for e in events.Scalars("return/eval")], [(2000, 10)])
        self.assertEqual(events.Scalars("length/train_100")[-1].value, 10)

    def test_a_huge_observation_is_named_and_the_learning_rate_is_not(self):
        raw = "learn.normalize.observations=false"
        run = self.learn("gym.kwargs={odd_step: 5, odd_sight: 3e38}", raw).finish(1)
        self.assertIn("an observation of 3e+38", run.err)
        self.assertNotIn("learning_rate", run.err)

    def test_a_failure_that_only_repeats_ends_the_run_with_one_message(self):
        run = self.learn("env=gym:habits:Broken", "actors.count=2").finish(1)
        self.assertEqual((run.out + run.err).count("it always does"), 2)  # The line, and the error.
        self.assertLessEqual(max(actor["restarts"] for actor in run.result()["actors"]), 1)

    def test_a_long_final_evaluation_shows_itself_and_can_be_skipped(self):
        log = self.scratch / "log"
        with log.open("w") as output:
            run = self.learn(
                "gym.kwargs={length: 1e12, pause: 0.001}", "stop.steps=64", stdout=output
            )
        until(lambda: "final evaluation: 0 of 2 episodes" in log.read_text())
        run.process.send_signal(signal.SIGINT)
        self.assertIsNone(run.finish(130).result()["eval"])
        self.assertEqual(run.saved_steps(), 64)
        self.assertTrue(run.weights())

    def test_periodic_evaluation_keeps_to_its_share_unless_the_run_must_repeat(self):
        # An evaluation takes as many steps as 200 of training, and is due every 32.
        settings = ("gym.kwargs={length: 100, pause: 0.0005}", "eval={every: 32, episodes: 2}")

        def evaluations(*overrides):
            run = self.learn(*settings, *overrides).finish()
            return sum(len(line["evals"]) for line in run.metrics())

        self.assertLess(
            2 * evaluations("stop.steps=8000"), evaluations("stop.steps=8000", "eval.cpu_share=1")
        )
        self.assertEqual(evaluations("learn.update=lockstep", "stop.steps=330"), 10)

    def test_the_limit_is_of_the_last_launch(self):
        def operations_per_step(run, steps, seconds=0):
            result = run.result()
            return result["limit"]["achieved"] * (result["seconds"] - seconds) / steps

        first = self.learn("env=cartpole", "stop.steps=64000").finish()
        cost, seconds = operations_per_step(first, 64000), first.result()["seconds"]
        larger = ("learn={envs: 256, rollout: 32}", "stop.steps=80384", "--resume")
        resumed = self.learn("env=cartpole", *larger, folder=first.folder).finish()
        self.assertAlmostEqual(operations_per_step(resumed, 16384, seconds) / cost, 1, delta=0.01)

    def test_resuming_compares_settings_by_meaning(self):
        first = ("gym.kwargs={length: 10, pay: 0.5}", "gym.wrappers=[RecordEpisodeStatistics]")
        run = self.learn(*first).finish()
        respelled = ("env=GYM:habits:Steady", "gym.kwargs={pay: 5e-1, length: 10}", "stop.steps=2k")
        again = self.learn(
            *respelled, "gym.wrappers=[RecordEpisodeStatistics: {}]", "--resume", folder=run.folder
        )
        self.assertIn("has finished already", again.finish().out)
        other = self.learn(
            first[1], "gym.kwargs={length: 10, pay: 2}", "--resume", folder=run.folder
        )
        self.assertIn("the environment has changed", other.finish().out)

    def test_the_memory_check_counts_what_saving_needs(self):
        def needed(*overrides):
            wide = "model=[linear: 32768, linear: 32768]"
            done = self.hogpen(
                "check", "run.yaml", "env=cartpole", wide, "actors.count=1024", *overrides
            )
            return float(done.stderr.partition(" shared")[0].rpartition("(")[2])

        (self.scratch / "run.yaml").write_text(
            json.dumps({"task": "learn", "learn.algorithm": "q_lambda"})
        )
        weights = 4  # GiB
        self.assertAlmostEqual((needed() - needed("checkpoint.keep=0")) / weights, 3, delta=0.05)


if __name__ == "__main__":
    main()
