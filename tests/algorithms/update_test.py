"""Whole updates through the command, against the same ones in plain PyTorch."""

import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from tests import command
from tests.algorithms import reference

SEED, ENVS, ROLLOUT, ROUNDS = 5, 5, 7, 3
SETTINGS = {
    "algorithm": "ppo",
    "update": "sync",
    "total_envs": ENVS,
    "rollout": ROLLOUT,
    "epochs": 3,
    "minibatches": 3,
    "gamma": 0.9,
    "lambda": 0.8,
    "learning_rate": 0.02,
    "decay_steps": 200,
    "optimizer_eps": 1e-4,
    "max_grad_norm": 0.8,
    "clip": 0.1,
    "clip_decays": True,
    "value_clip": None,
    "target_kl": None,
    "value_weight": 0.7,
    "entropy_weight": 0.05,
    "log_std": -0.3,
    "value_network": "separate",
    "normalize": {"observations": True, "rewards": True, "advantages": True},
}
RAW = {"observations": False, "rewards": False, "advantages": False}


class UpdateCase(command.CommandTest):
    PLACES = ()

    def check(self, kind, mask="", cell="", **changes):
        self.cell = cell
        settings = SETTINGS | changes | {"masks": bool(mask)}
        for place in self.PLACES:
            with self.subTest(kind=kind, mask=mask, place=place):
                learned = self.compare(kind, mask, settings, place)
        return learned

    def train(self, kind, mask, settings, steps, *overrides):
        diary = Path(tempfile.mkdtemp(dir=self.scratch))
        run = self.run_to_end(
            "pendulum.yaml",
            "env=gym:worlds:Recorder",
            "gym.path=tests/gym",
            f"gym.kwargs={json.dumps({'kind': kind, 'mask': mask, 'folder': str(diary)})}",
            f"model=[linear: 8, tanh, {self.cell}: 5]" if self.cell else "model=[linear: 8, tanh]",
            f"learn={json.dumps(settings)}",
            f"seed={SEED}",
            f"stop={{steps: {steps}, mean_return: none}}",
            "eval={every: none, final_episodes: 3}",
            "report_seconds=1000",
            *overrides,
        )
        return run, diary, load_file(run.folder / "model.safetensors")

    def compare(self, kind, mask, settings, place):
        if not hasattr(self, "initial") or self.initial[0] != (kind, mask, settings):
            self.initial = (
                (kind, mask, settings),
                self.train(kind, mask, settings | {"overlap": False}, 1, "actors.count=1")[2],
            )
        rollout = settings["rollout"]
        run, diary, weights = self.train(kind, mask, settings, ROUNDS * ENVS * rollout, *place)
        seeds = [
            next(reference.draws(SEED, reference.ENVIRONMENT, env)) >> 33 for env in range(ENVS)
        ]
        steps = [pickle.loads((diary / str(seed)).read_bytes()) for seed in seeds]
        every = [step for env in steps for step in env]
        self.assertTrue(any(step["truncated"] and not step["terminated"] for step in every))

        ends = [env[rollout - 1] for env in steps]
        self.assertFalse(all(step["truncated"] or step["terminated"] for step in ends))

        make = reference.Recurrent if self.cell else reference.Reference
        make = reference.Overlapped if settings.get("overlap") else make
        plain = make(kind, settings, self.initial[1])
        for first in range(0, ROUNDS * rollout, rollout):
            plain.learn([env[first : first + rollout] for env in steps], SEED, first * ENVS)
        self.assertEqual(run.result()["updates"], len(plain.stats))
        for name, expected in plain.weights.items():
            # Each has moved by about 0.1.
            torch.testing.assert_close(
                weights[name],
                expected.float(),
                rtol=0,
                atol=1e-4,
                msg=lambda text, name=name: f"{name}: {text}",
            )
        stats = run.metrics()[-1]["stats"]
        if settings.get("schedule") == "adaptive_kl":
            factor = stats.pop("learning_rate") / settings["learning_rate"]
            self.assertAlmostEqual(factor, np.mean(plain.rate_factors[:-1]), 4)
        self.assertEqual(set(stats), set(plain.stats[0]))
        for name, value in stats.items():
            self.assertAlmostEqual(value, np.mean([each[name] for each in plain.stats]), 3, name)
        return plain


class UpdateTest(UpdateCase):
    # tests/gpu runs the same cases with others.
    PLACES = (
        ("engine=fused", "actors.count=2"),
        # Under a server, minibatches are split over the actors however small they are.
        ("engine=torch", "actors={count: 3, layout: server}"),
    )

    def test_ppo_on_discrete_spaces_with_a_mask_in_the_info(self):
        learned = self.check("discrete", "info")
        self.assertGreater(max(each["clip_fraction"] for each in learned.stats), 0.3)

    def test_ppo_on_boxes_with_value_clipping(self):
        self.check("box", value_clip=0.05)

    def test_ppo_on_multi_discrete_spaces_with_a_mask_for_each_entry(self):
        self.check("multi_discrete", "nested", value_network="shared", normalize=RAW)

    def test_ppo_on_multi_binary_spaces_with_a_method_for_the_mask(self):
        self.check("multi_binary", "method")

    def test_ppo_on_nested_spaces_with_a_mask_in_the_observation_stops_at_its_kl(self):
        learned = self.check("nested", "observation", target_kl=0.01)
        self.assertLess(len(learned.stats), ROUNDS * 9)
        self.assertGreater(len(learned.stats), ROUNDS * 3)

    def test_actor_critic_on_nested_spaces(self):
        self.check("nested", "info", algorithm="actor_critic")

    def test_recurrent_ppo_with_episodes_that_go_on_from_one_rollout_into_the_next(self):
        self.check("nested", "info", "lstm", sequence=ROLLOUT)

    def test_recurrent_actor_critic_on_parts_of_a_rollout(self):
        self.check("box", "", "gru", algorithm="actor_critic", rollout=8, sequence=4)

    def test_recurrent_q_lambda(self):
        self.check("discrete", "", "gru", algorithm="q_lambda", normalize=RAW, sequence=ROLLOUT)

    def test_q_lambda_with_a_mask(self):
        self.check("discrete", "info", algorithm="q_lambda", normalize=RAW | {"rewards": True})

    def test_adamw_with_a_cosine_schedule(self):
        self.check("box", optimizer="adamw", weight_decay=0.3, schedule="cosine")

    def test_adam_adds_weight_decay_to_the_gradient(self):
        self.check("discrete", weight_decay=0.05)

    def test_muon_takes_the_hidden_matrices_and_adamw_the_rest(self):
        self.check("box", optimizer="muon", weight_decay=0.3, muon_momentum=0.8)

    def test_the_learning_rate_follows_the_kl_up_and_down(self):
        adaptive = {"schedule": "adaptive_kl", "desired_kl": 0.005, "decay_steps": None}
        changes = np.diff(self.check("discrete", clip_decays=False, **adaptive).rate_factors)
        self.assertTrue(changes.min() < 0 < changes.max(), changes)


if __name__ == "__main__":
    command.main()
