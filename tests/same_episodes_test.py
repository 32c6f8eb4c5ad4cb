"""Periodic evaluations play the same episodes each time, and the final one plays others."""

import json
from pathlib import Path

from safetensors import safe_open

from tests import command

ENVIRONMENTS = """
import random, gymnasium, numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

class Lottery(gymnasium.Env):
    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)
    def __init__(self, source):
        self.source = source
        self.unseeded, self.fixed = np.random.default_rng(), np.random.default_rng(5)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.prize = {
            "seeded": self.np_random.random, "unseeded": self.unseeded.random,
            "global": lambda: random.random() * np.random.random(),
            "kept": lambda: self.fixed.random() * self.np_random.random(),
        }[self.source]()
        return np.float32([self.prize * (self.source == "kept")]), {}
    def step(self, action):
        return np.float32([0]), self.prize, True, False, {}

def vector(num_envs):
    return gymnasium.vector.SyncVectorEnv([lambda: Lottery("seeded")] * num_envs)

class Duel(ParallelEnv):
    "Each gets the number that the other has chosen."
    possible_agents = ["a", "b"]
    def observation_space(self, agent): return Discrete(2)
    def action_space(self, agent): return Discrete(200)
    def reset(self, seed=None, options=None):
        self.agents = ["a", "b"]
        return {"a": 0, "b": 0}, {"a": {}, "b": {}}
    def step(self, actions):
        self.agents, both = [], lambda value: {"a": value, "b": value}
        rewards = {"a": float(actions["b"]), "b": float(actions["a"])}
        return both(0), rewards, both(True), both(False), both({})
"""


def periodic_scores(run):
    return [each["mean_return"] for line in run.metrics() for each in line["evals"]]


def best(run):
    with safe_open(run.folder / "best.safetensors", "np") as file:
        return int(file.metadata()["steps"]), float(file.metadata()["mean_return"])


class SameEpisodesTest(command.CommandTest):
    def learn(self, *overrides, folder=None):
        (self.scratch / "lotteries.py").write_text(ENVIRONMENTS)
        (self.scratch / "run.yaml").write_text(
            "{task: learn, actors.count: 1, stop.steps: 150, model: [linear: 4],"
            " learn: {algorithm: ppo, total_envs: 4, rollout: 8, minibatches: 1},"
            " eval: {every: 64, episodes: 8, final_episodes: 8}}"
        )
        return self.start(self.scratch / "run.yaml", *overrides, folder=folder).finish()

    def test_a_score_that_is_all_luck_is_the_same_each_time_and_after_a_resume(self):
        lottery = "env=gym:lotteries:Lottery"
        for settings in (
            (lottery, "gym.kwargs.source=seeded", "stop.mean_return=2"),
            (lottery, "gym.kwargs.source=global", "eval.workers=2"),
            (lottery, "gym.kwargs.source=unseeded"),
            (lottery, "gym.kwargs.source=kept"),
            ("env=gym:lotteries:vector",),
            ("env=pettingzoo:lotteries:Duel", "learn.self_play.enabled=true"),
        ):
            with self.subTest(settings):
                run = self.learn(*settings)
                self.learn(*settings, "stop.steps=280", "--resume", folder=run.folder)
                scores, final = periodic_scores(run), run.result()["eval"]
                self.assertEqual(scores, [final["periodic_return"]] * 4)
                self.assertNotEqual(final["mean_return"], scores[0])
                # Of equals the latest, whether the final episodes are luckier or not.
                self.assertEqual(best(run), (final["steps"], scores[0]))
                again = json.loads(self.hogpen("eval", Path(run.folder), "--json").stdout)
                self.assertEqual(again["mean_return"], final["mean_return"])


if __name__ == "__main__":
    command.main()
