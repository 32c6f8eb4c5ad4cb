"""Every task, layout and update mode on a CPU, through the command."""

import importlib.util
import itertools
import unittest

import torch
from torch import nn

from tests import command

LAYOUTS = ("processes", "threads", "async", "server")
NO_GOAL = "stop.mean_return=none"


class TaskTest(command.CommandTest):
    def test_each_task_runs_exactly_its_steps_in_each_layout_and_engine(self):
        tasks = (("backprop.yaml", 101), ("infer.yaml", 131), ("catch.yaml", 1001))
        for (config, steps), layout, engine in itertools.product(
            tasks, LAYOUTS, ("fused", "torch")
        ):
            with self.subTest(config=config, layout=layout, engine=engine):
                result = self.run_to_end(
                    config,
                    NO_GOAL,
                    f"stop.steps={steps}",
                    f"actors={{layout: {layout}, count: 3}}",
                    f"engine={engine}",
                    "device=cpu",
                    "infer.pool_mb=1",
                    "eval.final_episodes=5",
                ).result()
                self.assertEqual((result["steps"], result["engine"]), (steps, engine))
                self.assertEqual(sum(actor["steps"] for actor in result["actors"]), steps)

    def test_infer_can_send_only_the_newest_frame(self):
        for layout in LAYOUTS:
            with self.subTest(layout):
                result = self.run_to_end(
                    "infer.yaml",
                    "infer={newest_frame: true, batch: 4, pool_mb: 1}",
                    f"actors.layout={layout}",
                    "device=cpu",
                    "stop.steps=203",
                ).result()
                self.assertEqual(result["steps"], 203)
                self.assertLessEqual(result["latency_us"]["p50"], result["latency_us"]["p99"])

    def test_backprop_updates_only_when_asked_and_weights_start_from_the_seed(self):
        def weights(*overrides):
            return self.run_to_end("backprop.yaml", "stop.steps=20", *overrides).weights()

        initial = weights()
        self.assertEqual(weights("engine=torch", "stop.steps=1"), initial)
        self.assertNotEqual(weights("seed=1"), initial)
        self.assertNotEqual(weights("backprop.update=true"), initial)

    @unittest.skipUnless(importlib.util.find_spec("safetensors"), "this Python has no safetensors")
    def test_a_saved_policy_plays_catch_in_plain_pytorch(self):
        safetensors = importlib.import_module("safetensors")
        run = self.run_to_end("catch.yaml", "actors.count=2")
        self.assertGreaterEqual(run.result()["eval"]["mean_return"], 0.95)
        policy = nn.Sequential(
            *(nn.Conv2d(1, 32, 5, 2, 1), nn.ReLU(), nn.Conv2d(32, 32, 5, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(512, 32), nn.ReLU(), nn.Linear(32, 3)),
        )
        with safetensors.safe_open(run.folder / "model.safetensors", "pt") as saved:
            names = saved.keys()
            policy.load_state_dict({name: saved.get_tensor(name) for name in names})
        balls, paddles = torch.arange(24), torch.full((24,), 12)
        for row in range(23):
            screens = torch.zeros(24, 1, 24, 24)
            screens[balls, 0, row, balls] = 1
            for side in (-1, 0, 1):
                screens[balls, 0, 23, paddles + side] = 1
            paddles = (paddles + policy(screens).argmax(1) - 1).clamp(1, 22)
        self.assertGreaterEqual(((paddles - balls).abs() <= 1).sum(), 23)

    def test_cartpole_is_learned_with_each_update_mode_and_optimizer(self):
        for overrides in (
            ("learn.update=hogwild",),
            ("learn.update=learner", "actors.layout=threads", "learn.optimizer=rmsprop"),
            ("actors.layout=server", "learn={minibatches: 2, epochs: 2, target_every: 2000}"),
            ("actors.layout=server", "learn.update=learner"),
            ("actors.layout=async", "learn.overlap=true"),
            ("learn.update=lockstep", "learn.target_every=2000"),
            ("learn.update=lockstep", "learn.optimizer=sgd", "learn.learning_rate=0.01"),
        ):
            with self.subTest(overrides):
                # A random policy scores 22.
                run = self.run_to_end(
                    "cartpole.yaml", "stop.mean_return=200", "actors.count=2", *overrides
                )
                self.assertEqual(run.result()["reason"], "stop.mean_return")
                self.assertGreaterEqual(run.result()["eval"]["mean_return"], 200)

    def test_actor_critic_learns_under_each_update_mode_and_engine(self):
        for update, (engine, layout) in itertools.product(
            ("hogwild", "learner", "lockstep"),
            (("fused", "processes"), ("fused", "server"), ("torch", "threads")),
        ):
            with self.subTest(update=update, engine=engine, layout=layout):
                run = self.run_to_end(
                    "cartpole.yaml",
                    f"learn={{algorithm: actor_critic, update: {update}}}",
                    f"actors={{count: 2, layout: {layout}}}",
                    "learn.learning_rate=3e-4",
                    f"engine={engine}",
                    "stop.mean_return=200",
                )
                self.assertEqual(run.result()["reason"], "stop.mean_return")


class LockstepTest(command.CommandTest):
    SETTINGS = (
        "learn={update: lockstep, minibatches: 2, target_every: 1500, decay_steps: 1e6}",
        "actors.count=3",
    )

    def test_every_layout_gives_the_same_bits(self):
        for case in (
            ("stop.mean_return=100",),
            (NO_GOAL, "stop.steps=10001"),
            (NO_GOAL, "stop.steps=5001", "engine=torch"),
        ):
            with self.subTest(case):
                runs = [
                    self.run_to_end("cartpole.yaml", *self.SETTINGS, *case, f"actors.layout={name}")
                    for name in LAYOUTS
                ]
                runs.append(self.run_to_end(runs[0].folder / "config.yaml"))
                for run in runs[1:]:
                    self.assertEqual(run.weights(), runs[0].weights())
                    for field in ("actors", "eval", "updates", "policy_lag"):
                        self.assertEqual(run.result()[field], runs[0].result()[field])

    def test_policy_lag_counts_the_updates_since_acting(self):
        def lag(*overrides):
            run = self.run_to_end("cartpole.yaml", NO_GOAL, "stop.steps=7680", *overrides)
            return run.result()["policy_lag"]

        self.assertEqual(lag("actors.count=1"), {"mean": 0, "max": 0})
        self.assertEqual(lag("actors.count=3", "learn.update=lockstep"), {"mean": 1, "max": 2})


if __name__ == "__main__":
    command.main()
