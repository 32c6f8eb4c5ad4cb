"""A user's own loss and reward, against plain PyTorch."""

import copy
import inspect
import json

import gymnasium
import hogpen
import numpy as np
import torch
import torch.nn.functional as F
from gymnasium import spaces
from safetensors.torch import load_file
from torch import nn
from torch.distributions import Categorical, Normal

from tests import command
from tests.python.modules import ModuleTest, TwoHeads

START, MOVED = np.float32([0.5, -1, 0.25, 2]), np.float32([1, 0.5, -2, 0.125])
ONE_UPDATE = {
    "actors.count": 2,
    "learn": {"total_envs": 4, "rollout": 4, "minibatches": 1, "epochs": 1, "optimizer": "sgd"},
    "learn.learning_rate": 0.1,
    "report_seconds": 1000,
    "learn.max_grad_norm": None,
    "learn.normalize.rewards": False,
    "eval": {"every": None, "final_episodes": 1},
}
BRIEF = {"learn": {"total_envs": 8, "rollout": 16, "epochs": 2}, "eval": ONE_UPDATE["eval"]}


class Once(gymnasium.Env):
    """Every episode is the same one step, as its mask leaves one action."""

    observation_space, action_space = spaces.Box(-9, 9, (4,)), spaces.Discrete(2)

    def action_masks(self):
        return np.array([False, True])

    def reset(self, seed=None, options=None):
        return START, {}

    def step(self, action):
        return MOVED, 3.0, True, False, {"speed": 1.5, "deep": {"down": -2}}


def the_step():
    return hogpen.Batch(
        observation=torch.tensor(START)[None],
        next_observation=torch.tensor(MOVED)[None],
        action=torch.tensor([1]),
        mask=torch.tensor([[False, True]]),
        reward=torch.tensor([3.0]),
        terminated=torch.tensor([True]),
        truncated=torch.tensor([False]),
        info={"speed": torch.tensor([1.5]), "deep.down": torch.tensor([-2.0])},
    )


class Helped(TwoHeads):
    def __init__(self):
        super().__init__()
        self.change = nn.Linear(8 + 2 + 1, 4)
        self.fixed = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 4))

    def predict(self, batch):
        given = [torch.tanh(self.body(batch.observation)), F.one_hot(batch.action, 2).float()]
        return self.change(torch.cat([*given, batch.reward[:, None]], 1))


def arithmetic(model, batch, builtin):
    logits, value = model(batch.observation)
    policy = Categorical(logits=logits)
    chances = logits.softmax(-1)
    terms = [
        policy.log_prob(batch.action) + policy.entropy(),
        Normal(logits, value[:, None].exp()).log_prob(batch.next_observation[:, :2]).sum(-1),
        logits[torch.arange(len(value)), batch.action] * logits.max(1).values,
        F.cross_entropy(logits, batch.action, reduction="none") + F.mse_loss(value, batch.reward),
        F.smooth_l1_loss(value, batch.reward, reduction="none") + F.softplus(value).sqrt(),
        torch.where(batch.terminated & ~batch.truncated, value.sigmoid(), value.abs()),
        (chances * torch.tensor([2.0, -1.0])).mean(-1) / (1 + value.detach() ** 2),
        logits.masked_fill(~batch.mask, -1e4).logsumexp(1) + logits.amin(-1).clamp(-9, 9),
        value * batch.info["speed"] - batch.info["deep.down"] * logits.norm(dim=1),
    ]
    return sum(terms), {"first": terms[0], "value": value.mean()}


def layers(model, batch, builtin):
    with torch.no_grad():
        wanted = model.fixed(batch.next_observation) + model.body(batch.next_observation)[:, :4]
    error = (model.predict(batch) - wanted).square().mean(-1)
    return error + model(batch.next_observation)[1]


def foreign(model, batch, builtin):
    wave = torch.sin(model.predict(batch)).sum(-1)
    return wave + 0.1 * model.v.weight.square().sum()


def ppo(model, batch, builtin):
    logits, value = model(batch.observation)
    policy = Categorical(logits=logits)
    ratio = (policy.log_prob(batch.action) - batch.log_probability).exp()
    gain = torch.min(ratio * batch.advantage, ratio.clamp(0.8, 1.2) * batch.advantage)
    return 0.25 * (value - batch.target) ** 2 - gain - 0.003 * policy.entropy()


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head, self.other = nn.GRUCell(4, 6), nn.Linear(6, 3), nn.Linear(4, 1)

    def forward(self, x, state):
        state = self.cell(x, state)
        return self.head(state)[:, :2], self.head(state)[:, 2], state


class UserCodeTest(ModuleTest):
    # tests/gpu runs the same cases there.
    PLACE = (("device", "cpu"),)

    def train(self, env, model, config, **options):
        return hogpen.train(env, model, config=config | dict(self.PLACE), quiet=True, **options)

    def check_update(self, loss, engine="auto"):
        torch.manual_seed(1)
        net = Helped()
        plain = copy.deepcopy(net)
        result = loss(plain, the_step(), None)
        result, statistics = result if isinstance(result, tuple) else (result, {})
        result.sum().backward()
        torch.optim.SGD(plain.parameters(), 0.1).step()
        run = self.train(Once, net, ONE_UPDATE | {"engine": engine}, loss=loss, steps=16)
        torch.testing.assert_close(net.state_dict(), plain.state_dict(), rtol=0, atol=2e-5)
        for name, value in statistics.items():
            self.assertAlmostEqual(run.metrics[-1].stats[name], value.item(), 4)
        return run

    def test_arithmetic_has_pytorchs_gradient_on_both_engines(self):
        self.assertEqual(self.check_update(arithmetic).engine, "fused")
        self.check_update(arithmetic, "torch")

    def test_layers_on_both_observations_have_pytorchs_gradient(self):
        self.assertEqual(self.check_update(layers).engine, "fused")

    def test_an_operation_that_fused_lacks_is_named_with_its_line(self):
        run = self.check_update(foreign)
        self.assertEqual(run.engine, "torch")
        shown = self.succeed("check", run.folder / "config.yaml")
        self.assertIn(f"sin in your loss at {__file__}:{line_of(foreign, 'sin')}", shown)

    def weights(self, *arguments, **options):
        return load_file(self.train(*arguments, **options).folder / "model.safetensors")

    def test_ppos_own_loss_gives_the_builtin_weights(self):
        both = [self.weights("cartpole", None, BRIEF, steps=512, loss=each) for each in (None, ppo)]
        torch.testing.assert_close(*both, rtol=0, atol=1e-5)

    def test_the_builtin_loss_alone_changes_no_algorithm(self):
        replay = {"learn.replay": {"start": 64, "batch": 16}, "eval": BRIEF["eval"]}
        for algorithm, env in (("dqn", "cartpole"), ("sac", "pendulum")):
            with self.subTest(algorithm):

                def same(model, batch, builtin):
                    return builtin, {"moved": (batch.next_observation - batch.observation).sum(1)}

                both = [
                    self.weights(env, "mlp", replay, algorithm=algorithm, steps=96, loss=each)
                    for each in (None, same)
                ]
                torch.testing.assert_close(*both, rtol=0, atol=1e-5)

    def test_a_loss_may_run_layers_that_the_critics_copy(self):
        def same(model, batch, builtin):
            return builtin + 0 * model(batch.next_observation).sum(1)

        replay = {"learn.replay": {"start": 64, "batch": 16}, "eval": BRIEF["eval"]}
        first = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU())
        both = [
            self.weights(
                "pendulum", copy.deepcopy(first), replay, algorithm="sac", steps=96, loss=each
            )
            for each in (None, same)
        ]
        torch.testing.assert_close(*both, rtol=0, atol=1e-5)

    def test_a_recurrent_model_keeps_its_state_beside_the_next_observation(self):
        def same(model, batch, builtin):
            value = model(batch.observation, batch.state)[1]
            return builtin + 0 * value * model.other(batch.next_observation)[:, 0]

        first = Remembering()
        both = [
            self.weights("cartpole", copy.deepcopy(first), BRIEF, steps=512, loss=each)
            for each in (None, same)
        ]
        torch.testing.assert_close(*both, rtol=0, atol=1e-5)

    def test_a_reward_is_learned_from_and_not_reported(self):
        def reward(model, batch):
            return batch.reward + model.fixed(batch.next_observation).sum(-1) * batch.info["speed"]

        def loss(model, batch, builtin):
            return builtin, {"target": batch.target}

        net = Helped()
        wanted = reward(net, the_step()).item()
        report = self.train(Once, net, ONE_UPDATE, loss=loss, reward=reward, steps=16).metrics[-1]
        self.assertAlmostEqual(report.stats["learned_reward"], wanted, 4)
        self.assertAlmostEqual(report.stats["target"], wanted, 4)
        self.assertEqual((report.mean_return_100, report.final_eval.mean_return), (3, 3))

    def test_a_run_keeps_its_code_and_resumes_with_it(self):
        first, folder = Helped(), self.scratch / "run"
        whole = self.weights(Once, copy.deepcopy(first), ONE_UPDATE, loss=layers, steps=32)
        self.train(Once, first, ONE_UPDATE, loss=layers, steps=16, out=folder)
        (code,) = folder.glob("code-*.json")
        self.assertEqual(json.loads(code.read_text())["loss"]["source"], inspect.getsource(layers))
        self.succeed("run", folder / "config.yaml", "stop.steps=32", "--resume")
        torch.testing.assert_close(load_file(folder / "model.safetensors"), whole)
        self.assertEqual(hogpen.evaluate(folder).mean_return, 3)


def line_of(function, word):
    lines, first = inspect.getsourcelines(function)
    return first + next(index for index, line in enumerate(lines) if word in line)


class MistakeTest(ModuleTest):
    def refusal(self, word=None, algorithm=None, **functions):
        with self.assertRaises(hogpen.UsageError) as caught:
            hogpen.train(Once, None, algorithm=algorithm, quiet=True, **functions)
        if word is not None:
            (function,) = functions.values()
            self.assertIn(f"{__file__}:{line_of(function, word)}:", str(caught.exception))
        return str(caught.exception)

    def test_a_field_that_is_not_there(self):
        def loss(model, batch, builtin):
            return builtin + batch.advantages

        self.assertIn("did you mean advantage?", self.refusal("advantages", loss=loss))

    def test_a_field_that_the_algorithm_lacks(self):
        def loss(model, batch, builtin):
            return builtin + batch.log_probability

        self.assertIn("no batch.log_probability", self.refusal("return", "q_lambda", loss=loss))

    def test_rows_that_are_mixed(self):
        def spread(model, batch, builtin):
            return builtin * batch.advantage.std()

        def centred(model, batch, builtin):
            return builtin * (batch.advantage - batch.advantage.mean())

        def paired(model, batch, builtin):
            return builtin + (batch.reward - batch.reward[:, None]).sum(1)

        self.assertIn("mixes the rows", self.refusal("std", loss=spread))
        self.assertIn("a mean over the rows", self.refusal("mean", loss=centred))
        self.assertIn("pairs each row", self.refusal("None", loss=paired))

    def test_a_branch_on_a_value(self):
        def loss(model, batch, builtin):
            return builtin if batch.reward[0] > 0 else -builtin

        self.assertIn("torch.where", self.refusal(loss=loss))

    def test_a_result_of_another_shape(self):
        self.assertIn("(8, 4) for 8 rows", self.refusal(reward=lambda _, batch: batch.observation))


if __name__ == "__main__":
    command.main()
