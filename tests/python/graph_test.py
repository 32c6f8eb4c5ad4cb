"""Exported modules on both engines, against the modules themselves."""

import json
import pickle
from pathlib import Path

import hogpen
import numpy as np
import torch
import torch.nn.functional as F
from gymnasium import spaces
from safetensors.torch import load_file
from stable_baselines3.common.torch_layers import CombinedExtractor, NatureCNN
from torch import nn
from torch.distributions import Categorical, Normal
from torch.testing import assert_close

from tests import command
from tests.python import networks
from tests.python.modules import ModuleTest

WORLDS = str(Path("tests/gym").absolute())
STEPS, RATE = 12, 0.01
VECTOR, FRAME = spaces.Box(-1, 1, (3,)), spaces.Box(0, 255, (1, 24, 24), np.uint8)
ENTITIES = spaces.Box(-1, 1, (5, 3))
PICTURE = spaces.Box(0, 255, (3, 36, 36), np.uint8)


def seen(space, values):
    """As Stable-Baselines3 prepares a batch of observations."""
    if isinstance(space, spaces.Dict):
        return {key: seen(part, [each[key] for each in values]) for key, part in space.items()}
    batch = torch.tensor(np.array(values))
    if isinstance(space, spaces.Discrete):
        return F.one_hot(batch, int(space.n)).float()
    return batch / 255 if space.dtype == np.uint8 else batch


class GradientTest(ModuleTest):
    # tests/gpu runs the same cases with others.
    PLACE = (("device", "cpu"),)

    def one_update(self, engine, rate, model):
        """With SGD and no discount, so that a step's target is its reward."""
        learn = {
            "algorithm": "actor_critic",
            "update": "sync",
            "envs": 1,
            "rollout": STEPS,
            "optimizer": "sgd",
            "learning_rate": rate,
            "gamma": 0,
            "max_grad_norm": None,
            "entropy_weight": 0,
            "normalize": {"rewards": False, "observations": False},
        }
        config = {
            "task": "learn",
            "env": "gym:puzzles:Tape",
            "gym": {"path": WORLDS, "kwargs": {"file": str(self.scratch / "tape")}},
            "actors": {"count": 1},
            "learn": learn,
            "eval": {"every": None, "final_episodes": 1, "max_steps": 2},
            "stop": {"steps": STEPS},
        }
        run = self.train({"model": model, "engine": engine, **dict(self.PLACE)}, config=config)
        return run, load_file(run.folder / "model.safetensors")

    def compare(self, module, observations, actions=None, kind="graph", state=None, layers=None):
        """With `layers`, the module is what that list should compute."""
        actions = actions or spaces.Discrete(3)
        if not layers:
            example = seen(observations, [observations.sample() for _ in range(4)])
            exported = self.export(module, example, state=state)
            self.assertEqual(exported.kind, kind, exported)
        model = layers or {"file": "module.bin"}
        (self.scratch / "tape").write_bytes(pickle.dumps((observations, actions)))
        first, before = self.one_update("auto", 0, model)
        if layers:
            module.load_state_dict({name: before[name] for name in module.state_dict()})
        if dict(self.PLACE)["device"] == "cpu":
            self.assertEqual(first.engine, "torch" if kind == "aten" else "fused")
        head = {
            name: before[name].clone().requires_grad_()
            for name in before.keys() - module.state_dict().keys()
        }
        for engine in dict.fromkeys((first.engine, "torch")):
            with self.subTest(engine):
                run, after = self.one_update(engine, RATE, model)
                steps = pickle.loads((self.scratch / f"tape.{STEPS}").read_bytes())
                trained = {
                    name: each for name, each in module.named_parameters() if each.requires_grad
                } | head
                loss = self.loss(module, head, observations, steps, state)
                gradients = torch.autograd.grad(
                    loss, list(trained.values()), materialize_grads=True
                )
                for name, gradient in zip(trained, gradients, strict=True):
                    moved = (before[name] - after[name]) / RATE
                    assert_close(
                        moved,
                        gradient,
                        rtol=1e-3,
                        atol=5e-5,
                        msg=lambda text, name=name: f"{name}: {text}",
                    )
                self.assertGreater(max(float(each.abs().max()) for each in gradients), 0.05)
                for name in before.keys() - trained.keys() - {"again.weight"}:
                    self.assertTrue(after[name].equal(before[name]), name)
        return run

    def loss(self, module, head, observations, steps, initial):
        recurrent = initial or hasattr(module, "initial_state") or isinstance(module, networks.Lstm)
        start = (initial or getattr(module, "initial_state", lambda rows: None))(1)
        state, total = start, 0
        for observation, action, reward, over in steps:
            outputs = module(seen(observations, [observation]), *([state] if recurrent else []))
            if recurrent:
                *outputs, state = outputs
                state = start if over else state
            if head:
                outputs = outputs[0] if recurrent else outputs
                outputs = [
                    F.linear(outputs, head[f"{name}.weight"], head[f"{name}.bias"])
                    for name in ("policy", "baseline")
                ]
            elif len(outputs) == 1:
                outputs = outputs[0].flatten().split([2, 1])
            policy, value, *log_std = (each.flatten() for each in outputs)
            drawn = Normal(policy, log_std[0].exp()) if log_std else Categorical(logits=policy)
            total += -drawn.log_prob(torch.tensor(action)).sum() * (reward - value.item())
            total += 0.5 * F.smooth_l1_loss(value, torch.tensor([reward], dtype=torch.float32))
        return total / len(steps)

    def test_the_nature_cnn_of_stable_baselines3(self):
        self.compare(NatureCNN(PICTURE, 32), PICTURE, kind="layer_list")

    def test_the_combined_extractor_of_stable_baselines3(self):
        space = spaces.Dict(
            {
                "arm": spaces.Box(-1, 1, (2, 3)),
                "gear": spaces.Discrete(4),
                "camera": PICTURE,
                "speed": VECTOR,
            }
        )
        self.compare(CombinedExtractor(space, 16), space)

    def test_an_impala_resnet(self):
        self.compare(networks.Impala(), FRAME)

    def test_every_operation(self):
        module = networks.Everything()
        run = self.compare(module, FRAME, spaces.Discrete(2))
        module.load_state_dict(load_file(run.folder / "model.safetensors"))
        frames = torch.randint(256, (5, 1, 24, 24))
        assert_close(torch.cat(hogpen.load_policy(run.folder)(frames), 1), module(frames / 255))

    def test_an_lstm_policy(self):
        self.compare(networks.Lstm(), VECTOR, spaces.Discrete(2))

    def test_two_memories_and_a_log_standard_deviation(self):
        run = self.compare(networks.TwoMemories(), VECTOR, spaces.Box(-np.inf, np.inf, (2,)))
        self.assertIn("log_std", load_file(run.folder / "model.safetensors"))

    def test_a_recurrence_of_its_own(self):
        self.compare(
            networks.Leaky(), VECTOR, spaces.Discrete(2), state=lambda rows: torch.zeros(rows, 4)
        )

    def test_a_cell_whose_inner_values_reach_the_heads(self):
        self.compare(networks.Gated(), VECTOR, spaces.Discrete(2))

    def test_cells_whose_states_are_changed_on_their_way(self):
        self.compare(networks.Rewired(), VECTOR, spaces.Discrete(2))

    def test_a_recurrence_that_only_the_torch_engine_runs(self):
        module = networks.Gated()
        module.encoder = nn.Sequential(module.encoder, nn.Softplus())
        self.compare(module, VECTOR, spaces.Discrete(2), "aten")

    def test_attention(self):
        self.compare(networks.Attention(3), VECTOR, spaces.Discrete(2))

    def test_a_transformer_over_entities_of_which_some_are_absent(self):
        self.compare(networks.Transformer(), spaces.Box(-1, 0.5, (3, 3)), spaces.Discrete(2))

    def test_layers_for_entities(self):
        attention = networks.SelfAttention(8, 2, batch_first=True)
        body = nn.Linear(3, 8), networks.Skip(nn.RMSNorm(8), attention), nn.LayerNorm(8)
        block = {"residual": ["rms_norm", {"attention": {"heads": 2}}]}
        module = nn.Sequential(*body, networks.Mean())
        run = self.compare(module, ENTITIES, layers=[{"linear": 8}, block, "layer_norm", "mean"])
        weights, x = load_file(run.folder / "model.safetensors"), torch.randn(4, 5, 3)
        module.load_state_dict(weights, strict=False)
        logits = F.linear(module(x), weights["policy.weight"], weights["policy.bias"])
        assert_close(hogpen.load_policy(run.folder)(x[:, None])[0], logits)

    def test_layers_that_make_entities_of_a_vector(self):
        attention = networks.SelfAttention(3, 1, batch_first=True)
        module = nn.Sequential(nn.Unflatten(1, (2, 3)), attention, nn.Softmax(-1), nn.Flatten())
        layers = [{"reshape": [-1, 3]}, {"attention": {"heads": 1}}, "softmax", "flatten"]
        self.compare(module, spaces.Box(-1, 1, (6,)), layers=layers)

    def test_a_mingru_layer(self):
        self.compare(networks.MinGru(), VECTOR, layers=[{"mingru": 6}])


class DropoutTest(ModuleTest):
    def test_it_leaves_ppos_ratio_at_one_on_both_engines(self):
        learn = {"algorithm": "ppo", "learning_rate": 0, "epochs": 1}
        for activation, engine in ((nn.Tanh(), "fused"), (nn.Hardtanh(), "torch")):
            with self.subTest(engine):
                module = nn.Sequential(
                    nn.Linear(4, 64), activation, nn.Dropout(0.5), nn.Linear(64, 3)
                )
                module[-1].weight.data *= 8
                self.export(module)
                said = self.check("model={file: module.bin}", "learn.algorithm=ppo").stdout
                self.assertIn("dropout is off", said)
                run = self.train_file({"learn": learn, "stop.steps": 4096})
                stats = [line.stats for line in run.metrics if line.stats][-1]
                self.assertEqual((run.engine, stats["clip_fraction"]), (engine, 0))
                self.assertLess(stats["approx_kl"], 1e-6)

    def one_replayed_step(self, algorithm, engine="fused", seed=0):
        """The weights after one update on one step, and which of them it has changed."""
        replay = {"start": 7, "batch": 1, "updates_per_step": 1}
        learn = {"algorithm": algorithm, "total_envs": 1, "replay": replay, "optimizer": "sgd"}
        learn |= {"policy_delay": 1, "schedule": "constant"} if algorithm == "sac" else {}
        config = {
            "task": "learn",
            "env": "cartpole" if algorithm == "dqn" else "pendulum",
            "model": [{"linear": 400}, {"dropout": 0.25}, "tanh"],
            "engine": engine,
            "seed": seed,
            "learn": learn | {"learning_rate": 1, "max_grad_norm": None},
            "eval": {"every": None, "final_episodes": 1},
        }
        before, after = (
            load_file(self.train({"stop.steps": steps}, config).folder / "model.safetensors")
            for steps in (1, 8)
        )
        return after, {name: after[name] != before[name] for name in after}

    def test_dqn_drops_units_alike_on_both_engines_and_for_a_seed(self):
        weights, changed = self.one_replayed_step("dqn")
        self.assertAlmostEqual(float(changed["0.bias"].float().mean()), 0.75, delta=0.07)
        assert_close(self.one_replayed_step("dqn")[0], weights, rtol=0, atol=0)
        assert_close(self.one_replayed_step("dqn", "torch")[0], weights, rtol=1e-4, atol=1e-5)
        self.assertFalse(
            self.one_replayed_step("dqn", seed=1)[1]["0.bias"].equal(changed["0.bias"])
        )

    def test_sac_drops_units_of_each_critic_and_none_of_the_policy(self):
        _, changed = self.one_replayed_step("sac")
        first, second = changed["critic1.0.bias"], changed["critic2.0.bias"]
        self.assertAlmostEqual(float((first & second).float().mean()), 0.75**2, delta=0.08)
        self.assertGreater(float(changed["0.bias"].float().mean()), 0.97)

    def test_a_module_on_the_torch_engine_drops_only_in_training(self):
        module = nn.Sequential(nn.Linear(4, 64), nn.Dropout(1), nn.Linear(64, 2))
        self.assertIn("dropout", self.export(module).reason)
        run = self.train_file()
        learned = load_file(run.folder / "model.safetensors")
        self.assertTrue(learned["0.weight"].equal(module[0].weight))
        self.assertFalse(learned["2.bias"].equal(module[2].bias))
        module.load_state_dict(learned)
        rows = torch.randn(5, 4)
        assert_close(hogpen.load_policy(run.folder)(rows), module.eval()(rows))


class ForeignTest(ModuleTest):
    def test_a_module_learns_on_the_torch_engine_and_the_run_names_the_reason(self):
        module = networks.Attention()
        module.body[2] = nn.Hardtanh()
        self.export(module)
        named = "hardtanh in body.2 (Hardtanh)"
        self.assertIn(named, self.check("model={file: module.bin}", "learn.algorithm=ppo").stdout)
        self.assert_refused(
            ["model={file: module.bin}", "learn.algorithm=ppo", "engine=fused"], named
        )
        learn = {
            "algorithm": "ppo",
            "total_envs": 16,
            "rollout": 32,
            "minibatches": 2,
            "epochs": 4,
            "learning_rate": 0.002,
        }
        run = self.train_file(
            {"learn": learn, "eval.every": 4000, "stop": {"mean_return": 150, "steps": 200_000}}
        )
        self.assertEqual((run.engine, run.reason), ("torch", "stop.mean_return"))

    def test_a_damaged_or_newer_graph_is_named(self):
        for module, old, new, text in (
            (networks.Lstm(4), "tanh", "cosh", 'operation "cosh", which needs a newer hogpen'),
            (networks.Lstm(4), "lstm", "conv", "(conv) is damaged"),
            (networks.Gated(4), "tanh", "lstm", "(cell) is damaged"),
        ):
            content = self.export(module).path.read_bytes()
            old, new = (json.dumps(f'"op":"{each}"')[1:-1].encode() for each in (old, new))
            Path("module.bin").write_bytes(content.replace(old, new))
            self.assert_refused(["model={file: module.bin}", "learn.algorithm=ppo"], text)


if __name__ == "__main__":
    command.main()
