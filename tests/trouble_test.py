"""The signs of trouble in a run's summary."""

from tests import command

ENVIRONMENTS = """
import time, gymnasium
from gymnasium.spaces import Discrete

class Coin(gymnasium.Env):
    observation_space, action_space = Discrete(2), Discrete(2)
    def __init__(self, pays, pause=0, ends=True):
        self.pays, self.pause, self.ends = pays, pause, ends
    def reset(self, seed=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        if self.pause: time.sleep(self.pause)
        reward = {"luck": self.np_random.normal(), "action": action}.get(self.pays, self.pays)
        return 0, reward, self.ends, False, {}

class Sprint(Coin):
    def reset(self, seed=None):
        self.steps = 0
        return 0, {}
    def step(self, action):
        self.steps += 1
        return 0, float(action and self.steps <= self.pays), False, self.steps == 100, {}
"""


class TroubleTest(command.CommandTest):
    def notes(self, *overrides, env=None):
        (self.scratch / "coins.py").write_text(ENVIRONMENTS)
        (self.scratch / "run.yaml").write_text(
            "{task: learn, env: cartpole, model: [linear: 16, tanh], actors.count: 1,"
            " stop.steps: 8k,"
            " learn: {algorithm: ppo, total_envs: 8, rollout: 32, minibatches: 2, epochs: 4},"
            " eval: {every: none, final_episodes: 2, max_steps: 500}}"
        )
        given = ("env=gym:coins:Coin", f"gym.kwargs={{{env}}}") if env else ()
        self.run_ = self.run_to_end(self.scratch / "run.yaml", *given, *overrides)
        for note in self.run_.result()["notes"]:
            self.assertIn(note, self.run_.out)
        return " ".join(self.run_.result()["notes"])

    def test_a_sound_run_has_none_and_its_summary_starts_with_what_it_learned(self):
        self.assertEqual(self.notes("stop.steps=300k", "model=auto", "learn.rollout=128"), "")
        rows = [line.split()[0] for line in self.run_.out.split("\n\n")[-1].splitlines()]
        self.assertEqual(
            rows[:8], ["env", "eval", "train", "curve", "stats", "status", "steps", "rate"]
        )

    def test_a_policy_that_earns_only_within_the_horizon_is_told_of_it(self):
        sprint = ("env=gym:coins:Sprint", "learn.gamma=0.9")
        notes = self.notes(*sprint, "gym.kwargs.pays=10")
        self.assertIn("the horizon looks too short: learn.gamma=0.9 looks about 10 steps", notes)
        self.assertIn("try learn.gamma=0.999", notes)
        self.assertNotIn("horizon", self.notes(*sprint, "gym.kwargs.pays=100"))

    def test_each_sign_is_named_with_a_setting(self):
        for env, overrides, words in (
            ("pays: 0", (), "no reward was ever seen.*learn.entropy_weight"),
            ("pays: -1, ends: false", (), "no training episode ended.*every reward was the same"),
            # Enough updates to be judged, whenever the reports come.
            ("pays: luck", ("stop.steps=40k",), "explains nothing.*learn.gamma"),
            (
                "pays: action",
                ("learn.learning_rate=0.03",),
                "entropy is gone.*learn.entropy_weight",
            ),
            (None, ("learn.learning_rate=1",), "approx_kl reached.*learn.learning_rate from 1"),
            ("pays: action, pause: 0.001", ("stop.steps=600",), "only 16 updates.*learn.epochs"),
        ):
            with self.subTest(words):
                self.assertRegex(self.notes(*overrides, env=env), words)


if __name__ == "__main__":
    command.main()
