"""Each algorithm learns the best mean return, in any units and in spite of an outlier."""

import json

import hogpen
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from tests import command
from tests.quirk_runs import QuirkTest


class ObservationUnitsTest(QuirkTest):
    def test_ppo_learns_the_same_weights_in_any_units(self):
        def weights(**units):
            saved = load_file(self.train("Gauge", units, steps=2048).folder / "model.safetensors")
            return {name: tensor for name, tensor in saved.items() if "/" not in name}

        # Powers of two round alike.
        other = weights(unit=2**-30, offset=2**-20, money=2**-25)
        torch.testing.assert_close(other, weights(), rtol=0, atol=2e-3)

    def test_an_outlier_does_not_hide_the_other_observations(self):
        for when in (1, 100):
            with self.subTest(when):
                run = self.train("Gauge", {"when": when, "glitch": 1e12}, "eval.final_episodes=8")
                deviation = load_file(run.folder / "model.safetensors")["normalizer/deviation"]
                self.assertLess(deviation.item(), 2)
                policy = hogpen.load_policy(run.folder)
                self.assertEqual([policy.predict([side])[0] for side in (-1.0, 1.0)], [0, 1])

    def test_a_rare_reading_is_not_magnified(self):
        first = self.train("Seldom", {}).folder / "model.safetensors"
        again = self.train("Seldom", {}, f"weights={first}").folder / "model.safetensors"
        for file in (first, again):
            self.assertAlmostEqual(5 / load_file(file)["normalizer/deviation"].item(), 4, delta=1)

    def test_a_64_bit_number_far_from_zero_keeps_its_changes(self):
        run = self.train("Clock", {})
        self.assertEqual(run.result()["eval"]["mean_return"], 1)
        policy, seen = hogpen.load_policy(run.folder), [[1.8e9 - 1, 0], [1.8e9 + 1, 0]]
        self.assertEqual(policy.predict(seen)[0].tolist(), [0, 1])
        self.assertEqual(policy(seen)[0].argmax(1).tolist(), [0, 1])
        weights = f"weights={run.folder}/model.safetensors"
        self.assertEqual(self.score("Clock", {}, weights, "seed=7", steps=8), 1)

    def test_rare_values_stay_apart(self):
        policy = hogpen.load_policy(self.train("Gauge", {}, steps=1024).folder)
        self.assertGreater((policy([40.0])[0] - policy([50.0])[0]).abs().max(), 0)
        self.assertTrue(policy([3e38])[0].isfinite().all())

    def test_one_huge_reward_does_not_end_ppos_learning(self):
        for when in (10, 70):
            with self.subTest(when):
                run = self.train("Gauge", {"when": when, "windfall": 1e20}, steps=6144)
                chances = hogpen.load_policy(run.folder)([[-1.0], [1.0]])[0].softmax(1)
                self.assertGreater(chances.diagonal().min(), 0.8)


class ReplayUnitsTest(QuirkTest):
    def test_dqn_prefers_the_higher_mean_to_the_sure_reward(self):
        for money in (1, 1e-6, 1e6):
            with self.subTest(money):
                run = self.train("Lottery", {"money": money}, algorithm="dqn")
                actions = hogpen.load_policy(run.folder).predict([[-1.0], [1.0]])[0]
                self.assertEqual(actions.tolist(), [1, 1])

    def test_dqn_takes_the_short_way_although_exploring_falls_off_it(self):
        self.assertEqual(self.score("Ledge", {}, "learn.learning_rate=2e-3", algorithm="dqn"), -3)

    def test_sac_learns_in_any_units_and_after_a_huge_reward(self):
        for kwargs in (
            {"money": 1e-5, "offset": 1000},
            {"money": 1e5, "unit": 1e-7},
            {"money": 1, "when": 1, "windfall": 1e20},
        ):
            with self.subTest(kwargs):
                run = self.train("Gauge", kwargs | {"steers": True}, algorithm="sac", steps=3000)
                seen = [[kwargs.get("offset", 0) + kwargs.get("unit", 1) * s] for s in (-1, 1)]
                actions = hogpen.load_policy(run.folder).predict(seen)[0]
                torch.testing.assert_close(actions[:, 0].tolist(), [-0.5, 0.5], rtol=0, atol=0.1)

    def test_a_run_from_weights_measures_its_own_rewards(self):
        first = self.train("Gauge", {"money": 1e6}, algorithm="dqn", steps=300)
        start = f"weights={first.folder}/model.safetensors"
        run = self.train("Gauge", {"money": 2}, start, algorithm="dqn", steps=300)
        with safe_open(run.folder / "model.safetensors", "pt") as saved:
            self.assertEqual(
                json.loads(saved.metadata()["hogpen_normalizers"])["returns"]["mean"], 2
            )

    def test_a_huge_reward_is_named_where_rewards_keep_their_unit(self):
        kwargs = {"steers": True, "when": 20, "windfall": 1e30}
        run = self.start_on("Gauge", kwargs, "learn.reward_scale=2", algorithm="sac").finish(1)
        self.assertIn("a reward of 1e+30", run.result()["reason"])


class RulesTest(QuirkTest):
    def test_every_algorithm_keeps_to_the_mask(self):
        for algorithm in ("ppo", "actor_critic", "q_lambda", "dqn"):
            with self.subTest(algorithm):
                self.assertEqual(self.score("Tempting", {}, algorithm=algorithm), 1)
        policy = hogpen.load_policy(self.train("Tempting", {}, steps=8).folder)
        with self.assertRaisesRegex(hogpen.UsageError, "no legal action"):
            policy.predict([1.0], action_masks=[0, 0, 0])
        refused = self.start_on("Tempting", {}, "learn.masks=false").finish(2)
        self.assertIn("every algorithm keeps to it", refused.err)

    def test_a_list_of_legal_actions_is_a_mask(self):
        for kwargs in ({"method": "legal_actions"}, {"key": "legal_moves"}, {"key": "mask"}):
            with self.subTest(kwargs):
                run = self.train("Listing", kwargs, steps=100)
                self.assertEqual(run.result()["mean_return_100"], 1)

    def test_a_large_grid_whose_empty_cells_have_no_legal_order(self):
        runs = [
            self.train("Army", {"cells": 50}, f"engine={engine}", steps=2048)
            for engine in ("fused", "torch")
        ]
        fused, reference = (load_file(run.folder / "model.safetensors") for run in runs)
        self.assertEqual(runs[0].result()["eval"]["mean_return"], 1)
        torch.testing.assert_close(fused, reference, rtol=0, atol=0.02)
        # The first entry is never legal, and so always 0. Only rounding moves that option's logit.
        self.assertAlmostEqual(fused["policy.bias"][0].item(), 0, delta=2e-5)
        self.assertEqual(fused["policy.bias"][1:5].tolist(), [0] * 4)
        mask = [5 <= i < 12 for i in range(5 + 7 * 50 + 4)]
        action = hogpen.load_policy(runs[0].folder).predict([-1.0], action_masks=mask)[0]
        self.assertEqual((action[0], action[2], action[4:].any()), (0, 0, False))

    def test_bounds_that_stand_for_none_and_bounds_that_are_real(self):
        for kwargs, *overrides in (
            ({"low": -1e7, "high": 1e7, "target": 0.5},),
            ({"low": -900, "high": 900, "target": 500},),
            ({"low": -1e7, "high": 1e7, "target": 5e6}, "learn.scale_actions=true"),
        ):
            with self.subTest(kwargs):
                run = self.train("Aim", kwargs, *overrides, steps=8192)
                self.assertGreater(run.result()["eval"]["mean_return"], -0.2)
                action = hogpen.load_policy(run.folder).predict([1.0])[0][0]
                self.assertAlmostEqual(action / kwargs["target"], 1, delta=0.3)

    def test_bounds_that_may_be_either_are_refused(self):
        for low, high in ((0, 1e6), (-2e4, 2e4), (10, 1e12)):
            run = self.start_on("Aim", {"low": low, "high": high, "target": 1}).finish(2)
            self.assertIn("set learn.scale_actions=true", run.err)
        run = self.start_on("Aim", {"low": 10, "high": 3e38, "target": 1}).finish(2)
        self.assertIn("would all be clipped", run.err)

    def test_a_narrow_band_of_huge_numbers_is_a_real_range(self):
        run = self.train("Aim", {"low": 2e9, "high": 6e9, "target": 1}, steps=8)
        action = hogpen.load_policy(run.folder).predict([1.0])[0][0]
        self.assertAlmostEqual(action / 4e9, 1, delta=0.05)


if __name__ == "__main__":
    command.main()
