"""Demonstrations and privileged critics, through hogpen.train."""

import json
import os
import sys
import warnings
from pathlib import Path
from unittest import mock

import hogpen
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from tests import command

sys.path.insert(0, str(Path("tests/gym").absolute()))
import lessons
import privileged

ONE = {"actors.count": 1, "device": "cpu", "eval.every": None}


class Case(command.CommandTest):
    def train(self, env, model=None, *, config=None, out="run", **arguments):
        folder = self.scratch / out
        settings = ONE | (config or {})
        return hogpen.train(env, model, config=settings, out=folder, quiet=True, **arguments)

    def record(self, env, teacher, episodes):
        """A Minari dataset's folder."""
        buffers = []
        for seed in range(episodes):
            seen, actions, rewards, over = [env.reset(seed=seed)[0]], [], [], False
            while not over:
                actions.append(teacher(seen[-1]))
                observation, reward, over, _, _ = env.step(actions[-1])
                seen.append(observation)
                rewards.append(reward)
            ends = [False] * (len(rewards) - 1)
            steps = (np.array(seen), np.array(actions), rewards, [*ends, True], [*ends, False])
            buffers.append(EpisodeBuffer(None, None, None, *steps, {}))
        folder = self.scratch / "recorded"
        folder.mkdir()
        storage = MinariStorage.new(folder / "data", env.observation_space, env.action_space)
        storage.update_metadata({"dataset_id": "lock-v0", "minari_version": minari.__version__})
        storage.update_episodes(buffers)
        return folder


class DemonstrationsTest(Case):
    def test_ppo_keeps_what_it_clones_from_a_function(self):
        run = self.train(lessons.Lock, steps="60k", demonstrations=lambda digit: 7 - digit)
        self.assertEqual(run.eval.mean_return, 1)
        self.assertGreater(run.metrics[-1].mean_return_100, 0.9)
        alone = self.train(lessons.Lock, steps="60k", out="alone")
        self.assertEqual(alone.metrics[-1].mean_return_100, 0)

    def test_continuous_actions_are_cloned_within_their_bounds_by_a_recurrent_model(self):
        stages = {"learn.demonstrations": {"steps": "40k", "value_steps": "8k"}}
        model = [{"linear": 32}, "tanh", {"gru": 16}]
        run = self.train(lessons.Aim, model, steps="48k", demonstrations=lessons.aim, config=stages)
        self.assertGreater(run.eval.mean_return, 0.9)

    def test_the_teachers_returns_are_not_the_runs_and_it_resumes_in_any_stage(self):
        stages = {"learn.demonstrations.steps": "20k"}
        teacher = lessons.pick_lock
        first = self.train(lessons.Lock, steps=4096, demonstrations=teacher, config=stages)
        self.assertEqual(json.loads((first.folder / "result.json").read_text())["episodes"], 0)
        for steps in ("22k", "30k"):
            run = self.train(lessons.Lock, steps=steps, resume=True)
        self.assertEqual(run.eval.mean_return, 1)

    def test_recorded_episodes_are_cloned_or_fill_a_replay(self):
        folder = self.record(lessons.Lock(), lessons.pick_lock, 60)
        for algorithm, steps, given in (
            ("ppo", "30k", folder),
            ("dqn", "6k", minari.MinariDataset(folder / "data")),
        ):
            with self.subTest(algorithm):
                run = self.train(
                    lessons.Lock,
                    algorithm=algorithm,
                    steps=steps,
                    demonstrations=given,
                    out=algorithm,
                )
                self.assertEqual(run.eval.mean_return, 1)
        self.assertIn("start: 1720", (run.folder / "config.yaml").read_text())

    def test_one_pass_has_every_recorded_step_even_of_a_single_episode(self):
        folder = self.record(lessons.Lock(), lessons.pick_lock, 1)
        settings = {"learn.demonstrations.steps": 12, "learn.total_envs": 4}
        run = self.train(
            lessons.Lock, algorithm="dqn", steps=16, demonstrations=folder, config=settings
        )
        self.assertNotIn("no reward was ever seen", (run.folder / "result.json").read_text())

    def test_an_older_policy_teaches_a_new_run_and_not_its_own(self):
        older = self.train(lessons.Lock, steps="30k", demonstrations="lessons:pick_lock", out="old")
        policy = hogpen.load_policy(older.folder)
        run = self.train(lessons.Lock, algorithm="dqn", steps="4k", demonstrations=policy)
        self.assertEqual(run.eval.mean_return, 1)
        self.train(lessons.Lock, steps=99, out="bare")
        with self.assertRaisesRegex(hogpen.UsageError, "this one began without"):
            self.train(
                lessons.Lock, steps=999, demonstrations=policy.predict, out="bare", resume=True
            )

    def test_a_function_or_a_policy_gets_the_action_masks(self):
        def last_legal(_digit, action_masks):
            return 1 + np.flatnonzero(action_masks)[-1]

        # The teacher's actions are checked against the masks.
        older = self.train(lessons.ShiftingLock, steps=999, demonstrations=last_legal, out="old")
        policy = hogpen.load_policy(older.folder)
        run = self.train(lessons.ShiftingLock, algorithm="dqn", steps=999, demonstrations=policy)
        self.assertEqual(run.status, "finished")

    def test_mistakes_are_named(self):
        folder = self.record(lessons.Lock(), lessons.pick_lock, 1)
        self.enterContext(mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(self.scratch)))
        for env, teacher, algorithm, words in (
            (lessons.Lock, lessons.nine, "ppo", "action 9, which is outside its Discrete space"),
            (lessons.Lock, lessons.two_numbers, "ppo", r"finite numbers in shape \(\)"),
            (lessons.MaskedLock, lessons.always_one, "dqn", "its action mask rules out"),
            (lessons.Lock, lessons.pick_lock, "q_lambda", "only ppo with"),
            (lessons.Aim, folder, "ppo", "but the dataset's is Discrete"),
            (lessons.MaskedLock, folder, "ppo", "a dataset has no action masks"),
            (lessons.Lock, self.scratch, "ppo", "Minari cannot open the dataset"),
            (lessons.Lock, "mine/none-v0", "ppo", "no dataset mine/none-v0 on this disk"),
            (lessons.Lock, [1, 2], "ppo", "not a list"),
            ("cartpole", lessons.nine, "ppo", "need a Gymnasium environment"),
        ):
            with self.subTest(words), self.assertRaisesRegex(hogpen.HogpenError, words):
                self.train(
                    env, algorithm=algorithm, steps=99, demonstrations=teacher, out=words[:4]
                )


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 32)

    def forward(self, observation):
        assert list(observation) == ["hint"]
        return torch.tanh(self.layer(observation["hint"]))


class PrivilegedCriticTest(Case):
    def test_every_critic_sees_the_key_with_layers_and_with_a_module(self):
        layers = [{"linear": 32}, "tanh"]
        small = {"learn.replay.batch": 64, "learn.learning_rate": 3e-3}
        for algorithm, steps, settings in (
            ("sac", 3000, small | {"learn.bins": 1, "learn.schedule": "constant"}),
            ("td3", 3000, small),
            ("ppo", "20k", {}),
        ):
            for kind, model in (("layers", layers), ("module", Net())):
                with self.subTest((algorithm, kind)), warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    run = self.train(
                        privileged.Gusts,
                        model,
                        algorithm=algorithm,
                        steps=steps,
                        config={"gym.critic_only": "gust", "report_seconds": 0.1} | settings,
                        out=algorithm + kind,
                    )
                    # Without the gust, a critic could explain next to nothing of the reward.
                    losses = [line.stats["value_loss"] for line in run.metrics if line.stats]
                    self.assertLess(losses[-1], 0.05)
                    hints = np.float32([[-0.5], [0.4]])
                    actions, _ = hogpen.load_policy(run.folder).predict({"hint": hints})
                    np.testing.assert_allclose(actions, hints, atol=0.25)

    def test_a_module_that_takes_the_key_is_refused(self):
        file = hogpen.export(torch.nn.Linear(2, 8), self.scratch / "all", torch.zeros(3, 2)).path
        with self.assertRaisesRegex(hogpen.UsageError, "that only a critic may see"):
            self.train(privileged.Gusts, file, steps=10, config={"gym.critic_only": "gust"})


if __name__ == "__main__":
    command.main()
