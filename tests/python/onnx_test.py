"""What ONNX Runtime makes of a policy's file, against `predict`."""

import json
from pathlib import Path

import hogpen
import numpy as np
import onnxruntime
from gymnasium.vector.utils import concatenate, create_empty_array
from torch import nn

from tests import command
from tests.gym import puzzles, worlds
from tests.python import networks
from tests.python.modules import ModuleTest, Residual

WORLDS = str(Path("tests/gym").absolute())
ROWS = 17


def by_name(stem, value):
    if not isinstance(value, (dict, tuple)):
        return {stem: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        name: leaf for key, part in parts for name, leaf in by_name(f"{stem}.{key}", part).items()
    }


class OnnxTest(ModuleTest):
    def deploy(self, env, overrides):
        learn = {
            "algorithm": "ppo",
            "total_envs": 4,
            "rollout": 16,
            "minibatches": 2,
            "init": "uniform",
        }
        config = {
            "task": "learn",
            "env": env,
            "gym": {"path": WORLDS},
            "learn": learn,
            "stop": {"steps": 128},
            "eval": {"final_episodes": 1},
        }
        policy = hogpen.load_policy(self.train(overrides, config).folder)
        policy.to_onnx("policy.onnx")
        return policy, onnxruntime.InferenceSession("policy.onnx")

    def compare(self, policy, session, space, masks=lambda rows: None):
        names = [each.name for each in session.get_inputs()]
        random, seen = np.random.default_rng(0), set()
        for rows in (ROWS, 1):
            state, carried = None, np.zeros((rows, policy.state_size), np.float32)
            for _ in range(4):
                batch = concatenate(
                    space, [space.sample() for _ in range(rows)], create_empty_array(space, rows)
                )
                starts, mask = random.random(rows) < 0.3, masks(rows)
                actions, state = policy.predict(batch, state, starts, action_masks=mask)
                given = by_name("observation", batch) | {
                    "action_mask": mask,
                    "state": carried,
                    "episode_start": starts,
                }
                results = session.run(None, {name: given[name] for name in names})
                expected = by_name("action", actions) | (
                    {"next_state": state} if policy.state_size else {}
                )
                self.assertEqual([each.name for each in session.get_outputs()], list(expected))
                for actual, wanted in zip(results, expected.values(), strict=True):
                    np.testing.assert_allclose(actual, wanted, 1e-4, 1e-5, strict=True)
                carried = results[-1]
                seen |= {json.dumps(row.tolist()) for row in results[0]}
        self.assertGreater(len(seen), 1)
        return names

    def test_each_kind_of_space_with_masks_and_with_state(self):
        for kind, mask, model in (
            ("discrete", "info", "mlp"),
            ("box", "", "mlp_tanh"),
            (
                "bounded",
                "",
                [
                    {"conv": {"channels": 4, "kernel": 2}},
                    {"group_norm": 2},
                    {"max_pool": 2},
                    "gelu",
                ],
            ),
            ("multi_discrete", "nested", [{"gru": 5}]),
            ("box", "", [{"linear": 8}, {"dropout": 0.5}, "rms_norm", {"mingru": 6}]),
            ("box", "", [{"linear": 12}, {"reshape": [3, 4]}, {"attention": {"heads": 2}}, "mean"]),
            ("multi_binary", "method", [{"linear": 4}, {"residual": [{"linear": 4}, "silu"]}]),
            ("nested", "observation", [{"lstm": 6}, "elu"]),
        ):
            with self.subTest(kind):
                env = worlds.Recorder(kind, mask)

                def masks(rows, env=env):
                    flags = [(env.reset(seed=row), env.mask)[1] for row in range(rows)]
                    return np.array(flags, np.bool_) if env.source else None

                overrides = {"gym.kwargs": {"kind": kind, "mask": mask}, "model": model}
                policy, session = self.deploy("gym:worlds:Recorder", overrides)
                names = self.compare(policy, session, env.observation_space, masks)
                self.assertEqual("action_mask" in names, bool(mask))
                if model == "mlp_tanh":
                    self.assertEqual(names, ["observation"])

    def test_policies_that_learned_from_replay(self):
        for algorithm, kind, module in (
            ("dqn", "discrete", None),
            ("sac", "limited", None),
            ("sac", "limited", Residual(4, 5)),
        ):
            with self.subTest(algorithm=algorithm, module=module):
                replay = {"start": 100, "batch": 8}
                overrides = {"gym.kwargs.kind": kind, "learn.algorithm": algorithm}
                if algorithm == "dqn":
                    # So few updates would otherwise make one action the best in every state.
                    overrides["learn.learning_rate"] = 1e-6
                if module:
                    self.export(module, (5,))
                overrides["model"] = {"file": "module.bin"} if module else "mlp_tanh"
                deployed = self.deploy("gym:worlds:Recorder", overrides | {"learn.replay": replay})
                self.compare(*deployed, worlds.KINDS[kind][0])

    def test_an_image_among_the_keys(self):
        policy, session = self.deploy(
            "gym:puzzles:Signpost", {"gym.omit": "words", "learn.learning_rate": 0.02}
        )
        names = self.compare(policy, session, puzzles.Signpost.observation_space)
        self.assertEqual(names, ["observation.flip", "observation.noise", "observation.picture"])

    def test_modules_of_each_kind(self):
        for module, kind in (
            (nn.Sequential(nn.Unflatten(1, (3, 1)), networks.Transformer(1)), "graph"),
            (networks.Gated(), "graph"),
            (nn.Sequential(nn.Linear(3, 8), nn.Softplus()), "aten"),
            (Residual(3, 3), "torchscript"),
        ):
            with self.subTest(module=type(module).__name__, kind=kind):
                exported = self.export(module, (3,), torchscript=kind == "torchscript")
                self.assertEqual(exported.kind, kind)
                overrides = {"gym.kwargs.kind": "box", "model": {"file": "module.bin"}}
                self.compare(*self.deploy("gym:worlds:Recorder", overrides), worlds.KINDS["box"][0])


if __name__ == "__main__":
    command.main()
