"""Changing a run as it goes, and evaluating on other environments."""

import json

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from safetensors import safe_open
from safetensors.torch import load_file

from tests import command
from tests.python.modules import ModuleTest

SMALL = {
    "device": "cpu",
    "actors.count": 2,
    "learn": {"total_envs": 4, "rollout": 8, "minibatches": 1, "epochs": 1},
    "eval": {"every": None, "final_episodes": 3},
    "report_seconds": 0.02,
}


class Level(gymnasium.Env):
    """An episode has `level` steps, each of which pays 1."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, level=1):
        self.level = level
        self.steps = 0

    def set_level(self, level):
        self.level = level

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        info = {"level": self.level, "steps": self.steps}
        return np.zeros(1, np.float32), 1.0, self.steps >= self.level, False, info


@hogpen.compiled
class CompiledLevel(Level):
    pass


class ControlTest(ModuleTest):
    def train(self, env=Level, config=None, **options):
        return hogpen.train(env, config=SMALL | (config or {}), quiet=True, **options)

    def test_a_call_reaches_every_environment_and_survives_a_resume(self):
        for env in (Level, CompiledLevel):
            errors = []

            def callback(report, run, errors=errors):
                if not errors:
                    with self.assertRaises(hogpen.UsageError) as caught:
                        run.call("set_levels", 2)
                    errors.append(str(caught.exception))
                    run.call("set_level", level=3)
                return report.info.get("level") != 3

            run = self.train(env, callback=callback, steps="100M")
            self.assertIn('did you mean "set_level"?', errors[0])
            self.assertEqual((run.reason, run.eval.mean_return), ("callback", 1))
            self.succeed(
                "run", run.folder / "config.yaml", f"stop.steps={run.steps + 640}", "--resume"
            )
            last = [each for each in hogpen.read_run(run.folder).metrics if each.info][-1]
            self.assertEqual((last.info["level"], last.steps > run.steps), (3, True))

    def test_a_setting_changes_and_is_recorded(self):
        changed = []

        def callback(report, run):
            if changed:
                return report.stats.get("entropy", 0) < 0.68
            changed.append(report.steps)
            with self.assertRaisesRegex(hogpen.UsageError, "these can: learn.learning_rate"):
                run.set("learn.rollout", 4)
            with self.assertRaisesRegex(hogpen.UsageError, "must be"):
                run.set("learn.entropy_weight", -1)
            run.set("learn.entropy_weight", 100)
            return True

        # It starts from a policy that has made up its mind.
        sure = self.train(
            "cartpole", {"learn.algorithm": "ppo", "learn.learning_rate": 0.05}, steps=4000
        )
        self.assertLess([each for each in sure.metrics if each.stats][-1].stats["entropy"], 0.6)
        config = {"weights": sure.folder / "model.safetensors", "learn.entropy_weight": 0}
        run = self.train("cartpole", config, callback=callback, steps="100M")
        self.assertEqual(run.reason, "callback")
        change = json.loads((run.folder / "changes.jsonl").read_text().splitlines()[0])
        self.assertEqual((change["set"], change["value"]), ("learn.entropy_weight", "100"))

    def test_a_change_that_comes_too_late_to_be_checked_is_warned_of(self):
        def callback(report, run):
            if report.final_eval:
                run.call("set_levels", 2)

        with self.assertWarnsRegex(UserWarning, "ended before set_levels"):
            self.train(callback=callback, steps=64)

    def test_a_schedule_moves_a_setting_by_the_steps(self):
        def weights(steps, **settings):
            config = {f"learn.{key}": value for key, value in settings.items()}
            folder = self.train("cartpole", config, steps=steps).folder
            return load_file(folder / "model.safetensors")["policy.weight"]

        # The batches begin at steps 0, 32 and 64.
        linear = weights(96, learning_rate=0.03, decay_steps=96)
        self.assertTrue(weights(96, learning_rate={0: 0.03, 64: 0.01}).allclose(linear, atol=1e-6))
        rising = {0: 0, 32: 0, 64: 5}
        self.assertTrue(weights(64, entropy_weight=rising).equal(weights(64, entropy_weight=0)))
        self.assertFalse(weights(96, entropy_weight=rising).equal(weights(96, entropy_weight=0)))

    def test_evaluations_play_other_environments(self):
        envs = {"two": lambda: Level(2), "five": lambda: CompiledLevel(5)}
        config = {"eval.every": 64, "eval.by": "five/steps", "stop.mean_return": 5}
        run = self.train(config=config, eval_env=envs, steps=10_000)
        self.assertEqual((run.reason, run.eval.mean_return), ("stop.mean_return", 2))
        self.assertEqual(run.eval.final_info, {"level": 2, "steps": 2})
        self.assertEqual(run.metrics[-1].scalars()["eval/five/return"], 5)
        with safe_open(run.folder / "best.safetensors", "pt") as best:
            self.assertEqual(best.metadata()["score"], "5")
        self.assertEqual(hogpen.evaluate(run.folder).mean_return, 2)
        scores = hogpen.evaluate(run.folder, env=lambda: Level(7))
        self.assertEqual((scores.final_info["steps"], scores.info["steps"]), (7, 4))

    def test_the_yaml_form_takes_arguments(self):
        run = self.train(config={"eval.envs": {"hard": {"gym.kwargs": {"level": 4}}}}, steps=64)
        self.assertEqual((run.metrics[-1].mean_return_100, run.eval.mean_return), (1, 4))

    def test_mistakes_in_evaluation_are_named(self):
        with self.assertRaisesRegex(hogpen.UsageError, "cannot play eval_env.*shape"):
            self.train(eval_env="CartPole-v1")
        with self.assertRaisesRegex(hogpen.RunError, 'did you mean "steps"'):
            self.train(config={"eval.by": "step"}, steps=64)


if __name__ == "__main__":
    command.main()
