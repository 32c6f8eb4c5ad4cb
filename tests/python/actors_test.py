"""hogpen.Actors: the batches that it gives a learner in Python."""

import os
import signal
import threading
import time
from pathlib import Path

import gymnasium
import hogpen
import numpy as np
import torch
from gymnasium import spaces
from torch import nn
from torch.distributions import Categorical, Normal

from tests import command
from tests.python.modules import ModuleTest, TwoHeads

TWO = {"actors.count": 2, "device": "cpu"}


class Counter(gymnasium.Env):
    """Counts to 3. Its last action then ends the episode, or leaves that to a time limit."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        {"count": spaces.Box(0, 9, (1,)), "picture": spaces.Box(0, 255, (1, 3, 3), np.uint8)}
    )

    def __init__(self, seconds=0.0):
        self.seconds = seconds

    def action_masks(self):
        return np.array([True, True, False])

    def show(self):
        return {
            "count": np.float32([self.count]),
            "picture": np.full((1, 3, 3), 51 * self.count, np.uint8),
        }

    def reset(self, seed=None, options=None):
        self.count = 0
        return self.show(), {}

    def step(self, action):
        time.sleep(self.seconds)
        self.count += 1
        ends, info = self.count == 3, {"double": 2 * self.count}
        return self.show(), float(action), ends and action == 1, ends and action == 0, info


class OnlyLogits(nn.Module):
    def __init__(self):
        super().__init__()
        self.logits = nn.Linear(10, 3)

    def forward(self, x):
        return self.logits(torch.cat([x["count"], x["picture"].flatten(-3)], -1))


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.mean, self.value = nn.LSTMCell(3, 5), nn.Linear(5, 1), nn.Linear(5, 1)
        self.log_std = nn.Parameter(torch.tensor([-0.3]))

    def forward(self, x, state):
        hidden, cells = self.cell(x, state)
        return self.mean(hidden), self.value(hidden)[:, 0], self.log_std, (hidden, cells)


def actor_processes():
    """Those of the commands that this process has started."""
    files = Path("/proc/self/task").glob("*/children")
    commands = [int(pid) for file in files for pid in file.read_text().split()]
    family = [member for pid in commands for member in command.family(pid).items()]
    return [pid for pid, name in family if name.startswith("hogpen-actor")]


class ActorsTest(ModuleTest):
    def test_a_batch_has_the_steps_as_they_were(self):
        with hogpen.Actors(Counter, OnlyLogits(), total_envs=5, rollout=12, config=TWO) as actors:
            batch = actors.collect()
        counts = (torch.arange(12.0) % 3)[:, None].expand(12, 5)
        self.assertTrue(batch.observation["count"][..., 0].equal(counts))
        self.assertTrue(batch.next_observation["count"][..., 0].equal(counts + 1))
        torch.testing.assert_close(
            batch.next_observation["picture"][..., 0, 1, 2], (counts + 1) / 5
        )
        self.assertEqual(batch.action.unique().tolist(), [0, 1])
        self.assertEqual(batch.mask.flatten(0, 1).unique(dim=0).tolist(), [[True, True, False]])
        self.assertTrue(batch.reward.equal(batch.action.float()))
        self.assertTrue(batch.terminated.equal((counts == 2) & (batch.action == 1)))
        self.assertTrue(batch.truncated.equal((counts == 2) & (batch.action == 0)))
        self.assertTrue(batch.episode_start.equal(counts == 0))
        self.assertTrue(batch.info["double"].equal(2 * counts + 2))
        self.assertTrue(batch.episode_return[2::3].equal(batch.reward.view(4, 3, 5).sum(1)))
        self.assertTrue(batch.episode_return[counts < 2].isnan().all())

    def test_each_batch_is_of_the_weights_as_they_are_then(self):
        net = TwoHeads()
        with hogpen.Actors("cartpole", net, total_envs=6, rollout=9, config=TWO) as actors:
            places = set()
            for _ in range(3):
                batch = actors.collect().flatten()
                places.add(batch.observation.data_ptr())
                logits, value = net(batch.observation)
                chances = Categorical(logits=logits).log_prob(batch.action)
                torch.testing.assert_close((batch.log_probability, batch.value), (chances, value))
                net.load_state_dict(TwoHeads().state_dict())
        self.assertEqual(len(places), 1)

    def test_a_recurrent_net_can_be_unrolled_from_the_state(self):
        net = Remembering()
        with hogpen.Actors("pendulum", net, total_envs=3, rollout=150, config=TWO) as actors:
            actors.collect()
            batch = actors.collect()
        self.assertTrue(batch.episode_start.any())
        state = batch.state
        for step in range(150):
            state = tuple(each * ~batch.episode_start[step, :, None] for each in state)
            mean, _, log_std, state = net(batch.observation[step], state)
            chances = Normal(mean, log_std.exp()).log_prob(batch.action[step])[:, 0]
            torch.testing.assert_close(batch.log_probability[step], chances, rtol=0, atol=1e-4)

    def test_a_dead_actor_is_replaced(self):
        with hogpen.Actors(Counter, OnlyLogits(), total_envs=4, rollout=3, config=TWO) as actors:
            for index in (0, 1):
                actors.collect()
                os.kill(actor_processes()[index], signal.SIGKILL)
                batch = actors.collect()
                counts = batch.observation["count"], batch.next_observation["count"]
                self.assertTrue((counts[0] + 1).equal(counts[1]))
        self.assertEqual(actor_processes(), [])

    def test_ctrl_c_ends_a_wait_and_the_actors_go_on(self):
        with hogpen.Actors(
            lambda: Counter(0.05), OnlyLogits(), total_envs=2, rollout=9, config=TWO
        ) as actors:
            actors.collect()
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            self.assertRaises(KeyboardInterrupt, actors.collect)
            self.assertEqual(actors.collect().episode_start.sum(), 6)
        self.assertRaisesRegex(hogpen.UsageError, "closed", actors.collect)

    def test_mistakes_are_named(self):
        class Failing(Counter):
            def step(self, action):
                self.steps = getattr(self, "steps", 0) + 1
                return super().step(action) if self.steps < 200 else 1 / 0

        with self.assertRaisesRegex(hogpen.UsageError, "the pair of 2 logits and 1 value"):
            hogpen.Actors("cartpole", nn.Linear(4, 7))
        with hogpen.Actors(Failing, OnlyLogits(), total_envs=2, rollout=300, config=TWO) as actors:
            self.assertRaisesRegex(hogpen.RunError, "ZeroDivisionError", actors.collect)


if __name__ == "__main__":
    command.main()
