"""What is scored, resumed and deployed is the policy that was trained."""

import copy
import json
import pickle

import gymnasium
import hogpen
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from tests import command
from tests.gym import games
from tests.python.modules import ModuleTest, TwoHeads

SMALL = {
    "actors.count": 1,
    "learn": {"total_envs": 4, "rollout": 16},
    "eval": {"every": None, "final_episodes": 8},
}


class Pick(gymnasium.Env):
    """One step, which pays the number of the action."""

    observation_space, action_space = spaces.Box(0, 1, (4,)), spaces.Discrete(4)

    def __init__(self, mask=None):
        self.info = {} if mask is None else {"action_mask": np.array(mask)}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(4, np.float32), self.info

    def step(self, action):
        return np.zeros(4, np.float32), float(action), True, False, self.info


class Leaning(nn.Module):
    """Its constants outweigh all else: with all of them it takes action 3, and else an earlier."""

    def __init__(self, kind="graph", actions=4, inputs=4, value=True):
        super().__init__()
        last = torch.eye(actions)[-1]
        self.plain = 100 * last
        self.register_buffer("unsaved", 100 * last, persistent=False)
        self.frozen = nn.Parameter(100 * last, requires_grad=False)
        self.register_buffer("against", -250 * last)
        self.out = nn.Linear(inputs, actions + value)
        self.aten, self.actions, self.value = kind == "aten", actions, value

    def forward(self, x):
        x = self.out(x.cumsum(1) if self.aten else x)
        logits = x[:, : self.actions] + self.plain + self.unsaved + self.frozen + self.against
        return torch.cat([logits, x[:, self.actions :]], 1) if self.value else logits


class PolicyCase(ModuleTest):
    def learn(self, env, model=None, config=(), steps=128, algorithm="ppo", **options):
        config = {**SMALL, **dict(config)}
        return hogpen.train(
            env, model, algorithm=algorithm, steps=steps, config=config, quiet=True, **options
        )


class ConstantsTest(PolicyCase):
    def test_every_way_to_score_a_run_has_the_modules_constants(self):
        for kind in ("graph", "aten", "torchscript"):
            with self.subTest(kind):
                file = self.export(Leaning(kind), torchscript=kind == "torchscript")
                self.assertEqual(file.kind, kind)
                run = self.learn(Pick, file.path, out=kind)
                (checkpoint,) = run.folder.glob("checkpoints/step-*")
                scores = [run.eval.mean_return]
                for words in ((), ("--best",), ("--weights", checkpoint)):
                    said = self.hogpen("eval", kind, "--json", *words).stdout
                    scores.append(json.loads(said)["mean_return"])
                scores.append(hogpen.load_policy(kind).predict(np.zeros(4))[0])
                scores.append(self.learn(Pick, steps=192, out=kind, resume=True).eval.mean_return)
                started = self.learn(Pick, file.path, {"weights": checkpoint})
                self.assertEqual([*scores, started.eval.mean_return], [3] * 7)

    def test_a_resumed_target_network_has_them(self):
        class Endless(Pick):
            def step(self, action):
                return np.zeros(4, np.float32), 0.0, False, False, {}

        # The greedy action is worth about 50, and so is its target, if that network knows it too.
        module = Leaning(value=False)
        config = {
            "learn": {"total_envs": 4, "rollout": 16, "gamma": 0.999, "target_every": "1M"},
            "learn.epsilon": {"start": 0, "end": 0},
            "eval.max_steps": 1,
        }
        options = {"algorithm": "q_lambda", "out": "a"}
        first = self.learn(Endless, module, config, **options).metrics[-1].loss
        again = self.learn(Endless, module, config, 256, resume=True, **options).metrics[-1].loss
        self.assertLess(max(first, again), 0.5)

    def test_the_past_versions_of_self_play_have_them(self):
        class Player(Leaning):
            def forward(self, x):
                return super().forward(x["observation"])

        module = Player(actions=3, inputs=8)
        config = {"learn.self_play.enabled": True, "eval.final_episodes": 40}
        run = self.learn(games.Nim, module, config)
        self.assertEqual(hogpen.evaluate(run.folder).raw["matches"], run.raw["eval"]["matches"])


class DeployingTest(PolicyCase):
    def test_predict_needs_the_mask_that_the_policy_was_trained_with(self):
        policy = hogpen.load_policy(self.learn(lambda: Pick([1, 1, 0, 0]), Leaning()).folder)
        with self.refusal("trained with action masks.*pass action_masks"):
            policy.predict(np.zeros(4))
        self.assertEqual(policy.predict(np.zeros(4), action_masks=[0, 1, 0, 0])[0], 1)

    def test_a_module_without_its_head_refuses_calls_but_trains_on(self):
        module, rows = nn.Sequential(nn.Linear(4, 8), nn.Tanh()), torch.ones(1, 4)
        self.learn("cartpole", module, out="a")
        for each in (module, module.forward, pickle.loads(pickle.dumps(module))):
            with self.refusal("without its head.*load_policy"):
                each(rows)
        before = module[0].weight.clone()
        self.assertEqual(self.learn("cartpole", module, steps=256, out="a", resume=True).steps, 256)
        self.assertFalse(module[0].weight.equal(before))
        del module.forward
        torch.testing.assert_close(module(rows), module[0](rows).tanh())

    def test_a_module_without_its_normaliser_refuses_calls_and_so_does_its_state_dict(self):
        module, rows = TwoHeads(), torch.ones(1, 4)
        self.learn("cartpole", module, {"learn.normalize.observations": True})
        with self.refusal("without its normaliser.*load_policy"):
            copy.deepcopy(module)(rows)
        with self.assertRaisesRegex(RuntimeError, "Unexpected key.*normalizer"):
            TwoHeads().load_state_dict(module.state_dict())
        whole = self.learn("cartpole", module)
        torch.testing.assert_close(module(rows)[0], hogpen.load_policy(whole.folder)(rows)[0])
        TwoHeads().load_state_dict(module.state_dict())

    def test_a_module_gets_the_buffers_that_it_was_trained_with(self):
        weights = self.learn(Pick, Leaning()).folder / "model.safetensors"
        module = Leaning()
        module.against.zero_()
        self.learn(Pick, module, {"weights": weights})
        self.assertEqual(module.against.tolist(), [0, 0, 0, -250])


if __name__ == "__main__":
    command.main()
