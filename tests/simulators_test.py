"""Keys that only the critic sees, and the simulators that have a name, if they are installed."""

import importlib.util
import os
import unittest
from pathlib import Path

from tests import command

ANSWERS = ("env=gym:privileged:Answers", f"gym.path={Path('tests/gym').absolute()}")
EXAMPLES = Path("examples/simulators").absolute()


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


class SimulatorCase(command.CommandTest):
    def setUp(self):
        super().setUp()
        self.config = self.scratch / "run.yaml"
        self.config.write_text("{task: learn, device: auto, eval: {every: none}}")

    def refusal(self, *settings):
        done = self.hogpen("check", self.config, *settings)
        self.assertEqual(done.returncode, 2, done.stdout)
        return done.stderr


class CriticOnlyTest(SimulatorCase):
    def test_the_value_network_sees_the_key_and_the_policy_does_not(self):
        brief = ("stop.steps=6k", "learn.learning_rate=0.01", "eval.final_episodes=400")
        brief += (
            "actors.count=1",
            "learn={total_envs: 16, rollout: 16}",
            "model=[linear: 8, tanh]",
        )
        shown, hidden = (
            self.run_to_end(self.config, *ANSWERS, *brief, f"gym.critic_only={keys}")
            for keys in ("[]", "answer")
        )
        self.assertGreater(shown.result()["eval"]["mean_return"], 0.97)
        self.assertAlmostEqual(hidden.result()["eval"]["mean_return"], 0.75, delta=0.08)
        # The policy's reward follows from the answer and the hint, and not from the hint alone.
        self.assertGreater(hidden.metrics()[-1]["stats"]["explained_variance"], 0.3)
        weights = f"weights={hidden.folder / 'model.safetensors'}"
        self.assertIn(
            "critic_only: [answer]", self.succeed("check", self.config, *ANSWERS, *brief, weights)
        )

    def test_mistakes_are_named(self):
        for settings, words in (
            (("gym.critic_only=anwser",), 'no key "anwser"; its keys are ["answer","hint"]'),
            (("gym.critic_only=[answer, hint]",), "leaves the policy nothing to see"),
            (("gym.critic_only=answer", "learn.algorithm=dqn"), "use learn.algorithm=ppo"),
        ):
            self.assertIn(words, self.refusal(*ANSWERS, *settings))


@needs("gymnax")
class GymnaxTest(SimulatorCase):
    def test_the_example_learns(self):
        run = self.run_to_end(EXAMPLES / "gymnax_cartpole.yaml", "stop.mean_return=200")
        self.assertEqual(run.result()["reason"], "stop.mean_return")

    def test_arguments_are_parameters(self):
        settings = ("env=gymnax:Pendulum-v1", "gym.kwargs.max_steps_in_episode=7", "stop.steps=4k")
        self.assertEqual(
            self.run_to_end(self.config, *settings).metrics()[-1]["mean_length_100"], 7
        )

    def test_mistakes_are_named(self):
        self.assertIn('did you mean "CartPole-v1"', self.refusal("env=gymnax:Cartpole-v1"))
        wrong = ("env=gymnax:CartPole-v1", "gym.kwargs.gravty=1")
        self.assertRegex(self.refusal(*wrong), "gravty.*its parameters are .*gravity")


@needs("mujoco_playground")
class PlaygroundTest(SimulatorCase):
    def test_episodes_have_their_length_and_the_code_is_kept(self):
        cache = self.scratch / "cache"
        settings = ("env=playground:CartpoleBalance", "gym.kwargs.episode_length=9")
        settings += ("actors.count=1", "learn={total_envs: 8, rollout: 16}", "stop.steps=256")
        variables = os.environ | {"HOGPEN_CACHE": str(cache)}
        last = self.start(self.config, *settings, env=variables).finish().metrics()[-1]
        self.assertEqual(last["mean_length_100"], 9)
        self.assertIn("reward/upright", last["info"])
        self.assertEqual(len(list(cache.glob("simulators/jit_step-*-cache"))), 1)

    def test_mistakes_are_named(self):
        self.assertIn('did you mean "CheetahRun"', self.refusal("env=playground:CheetaRun"))
        self.assertIn("lenght", self.refusal("env=playground:CheetahRun", "gym.kwargs.lenght=1"))


if __name__ == "__main__":
    command.main()
