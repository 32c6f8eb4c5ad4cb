"""Updates from replay through the command, against the same ones in plain PyTorch."""

import json
import pickle

import numpy as np
import torch
from safetensors.torch import load_file

from tests import command
from tests.algorithms import binned_reference, reference, replay_reference

SEED, STEPS, UPDATES = 5, 40, 6
SETTINGS = {
    "total_envs": 1,
    "gamma": 0.9,
    "learning_rate": 0.02,
    "optimizer_eps": 1e-4,
    "max_grad_norm": 0.8,
    "tau": 0.3,
    "target_every": None,
    "schedule": "constant",
    "normalize": {"observations": False, "rewards": False},
}
# Only the last step calls for updates, so all of them draw from the same steps.
REPLAY = {"size": 100, "batch": 11, "start": STEPS - 1, "updates_per_step": UPDATES}
UNIFORM = REPLAY | {"n_step": 1, "priority": 0, "importance": 0}
BINNED = {"bins": binned_reference.BINS, "normalize": {"observations": False, "rewards": True}}
PRIORITISED = REPLAY | {"n_step": 3, "priority": 0.6, "importance": 0.5}


class ReplayUpdateTest(command.CommandTest):
    # tests/gpu runs the same cases with others.
    PLACES = (("engine=fused",), ("engine=torch",))

    def train(self, model, kind, mask, settings, steps, place):
        kwargs = {"kind": kind, "mask": mask, "folder": str(self.scratch)}
        run = self.run_to_end(
            "pendulum.yaml",
            "env=gym:worlds:Recorder",
            f"gym={json.dumps({'path': 'tests/gym', 'kwargs': kwargs})}",
            f"model={model}",
            f"learn={json.dumps(settings)}",
            f"seed={SEED}",
            f"stop={{steps: {steps}, mean_return: none}}",
            "eval={every: none, final_episodes: 1}",
            "report_seconds=1000",
            *place,
        )
        return run, load_file(run.folder / "model.safetensors")

    def check(self, algorithm, kind, mask="", **changes):
        settings = SETTINGS | changes | {"algorithm": algorithm.algorithm}
        initial = self.train(algorithm.model, kind, mask, settings, 1, ())[1]
        diary = self.scratch / str(next(reference.draws(SEED, reference.ENVIRONMENT, 0)) >> 33)
        for place in self.PLACES:
            with self.subTest(place):
                run, weights = self.train(algorithm.model, kind, mask, settings, STEPS, place)
                steps = pickle.loads(diary.read_bytes())
                self.assertTrue(any(step["truncated"] and not step["terminated"] for step in steps))
                plain = algorithm(kind, settings, initial, steps, SEED)
                plain.learn(UPDATES)
                self.assertEqual(run.result()["updates"], UPDATES)
                # Each has moved by about 0.1.
                wanted = {name: each.float() for name, each in plain.weights.items()}
                torch.testing.assert_close(weights, wanted, rtol=0, atol=1e-4)
                means = {
                    name: float(np.mean([each[name] for each in plain.stats]))
                    for name in plain.stats[0]
                }
                torch.testing.assert_close(run.metrics()[-1]["stats"], means, rtol=1e-3, atol=1e-4)

    def test_plain_dqn(self):
        plain = {"double": False, "duelling": False, "munchausen": 0}
        self.check(replay_reference.Dqn, "discrete", replay=UNIFORM, **plain)

    def test_dqn_with_bins_and_every_other_part(self):
        extras = BINNED | {"double": True, "duelling": True, "munchausen": 0.7}
        self.check(binned_reference.BinnedDqn, "discrete", "info", replay=PRIORITISED, **extras)

    def test_double_duelling_dqn_with_a_mask_priorities_and_n_steps(self):
        extras = {"double": True, "duelling": True, "munchausen": 0.9}
        self.check(replay_reference.Dqn, "discrete", "info", replay=PRIORITISED, **extras)

    def test_recurrent_dqn_with_burn_in(self):
        extras = {"sequence": 3, "double": True, "duelling": False, "munchausen": 0}
        replay = UNIFORM | {"burn_in": 1}
        self.check(replay_reference.RecurrentDqn, "discrete", replay=replay, **extras)

    def test_recurrent_dqn_with_a_mask_priorities_and_n_steps(self):
        extras = {"sequence": 2, "double": True, "duelling": True, "munchausen": 0.5}
        replay = PRIORITISED | {"burn_in": 2}
        self.check(replay_reference.RecurrentDqn, "discrete", "info", replay=replay, **extras)

    def test_sac(self):
        plain = {"fixed_temperature": False, "policy_delay": 1}
        self.check(replay_reference.Sac, "limited", replay=UNIFORM, **plain)

    def test_sac_with_bins_and_weights_of_unit_length(self):
        extras = BINNED | {"fixed_temperature": False, "temperature": 0.2, "policy_delay": 2}
        self.check(
            binned_reference.BinnedSac, "limited", replay=PRIORITISED, unit_norm=True, **extras
        )

    def test_sac_with_a_fixed_temperature_priorities_and_n_steps(self):
        fixed = {"fixed_temperature": True, "temperature": 0.3, "policy_delay": 2}
        self.check(replay_reference.Sac, "limited", replay=PRIORITISED, **fixed)

    def test_td3(self):
        # The noise is large enough that both of its limits matter.
        noise = {"target_noise": 0.8, "target_noise_clip": 0.9}
        self.check(replay_reference.Td3, "limited", replay=UNIFORM, policy_delay=2, **noise)

    def test_td3_with_a_longer_delay_priorities_and_n_steps(self):
        noise = {"action_noise": 0.3, "target_noise": 0.2, "target_noise_clip": 0.1}
        self.check(replay_reference.Td3, "limited", replay=PRIORITISED, policy_delay=3, **noise)


if __name__ == "__main__":
    command.main()
