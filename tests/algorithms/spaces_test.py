"""Every kind of space and mask, from the configuration to `predict`."""

import json

import hogpen
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from tests import command
from tests.algorithms import reference
from tests.gym import worlds

FINAL_EVALUATION = 6
EPISODES = 6


class SpacesTest(command.CommandTest):
    def launch(self, factory, kwargs, *overrides):
        config = self.scratch / "run.yaml"
        gym = {"path": str(command.CONFIGS.parent / "tests/gym"), "kwargs": kwargs}
        settings = {"task": "learn", "env": f"gym:worlds:{factory}", "gym": gym, "seed": 1}
        config.write_text(json.dumps(settings | {"stop": {"steps": 300}, "actors": {"count": 2}}))
        return self.start(
            config,
            "learn={total_envs: 4, rollout: 16, minibatches: 2, learning_rate: 0.01}",
            f"eval={{every: none, final_episodes: {EPISODES}}}",
            *overrides,
        )

    def play(self, policy, env, episode):
        """One episode of the final evaluation."""
        observation, info = env.reset(
            seed=next(reference.draws(1, FINAL_EVALUATION, episode)) >> 33
        )
        score, over = 0, False
        while not over:
            mask = env.action_masks() if env.source == "method" else info.get("action_mask")
            action, state = policy.predict(observation, action_masks=mask)
            self.assertIsNone(state)
            observation, reward, terminated, truncated, info = env.step(action)
            score, over = score + reward, terminated or truncated
        return score

    def test_predict_plays_the_games_of_the_final_evaluation(self):
        for kind, mask, *overrides in (
            ("discrete", "info", "learn.algorithm=q_lambda"),
            ("discrete", "", "learn={algorithm: actor_critic, entropy_weight: 1}", "gym.scale=0.5"),
            ("box", ""),
            ("bounded", "", "learn.init=uniform"),
            ("bounded", "", "learn.normalize.observations=true", "learn.value_network=separate"),
            ("multi_discrete", "nested"),
            ("multi_binary", "method"),
            ("nested", "observation"),
        ):
            with self.subTest(kind=kind, overrides=overrides):
                run = self.launch("Recorder", {"kind": kind, "mask": mask}, *overrides).finish()
                score = run.result()["eval"]["mean_return"]
                policy, env = hogpen.load_policy(run.folder), worlds.Recorder(kind, mask)
                played = [self.play(policy, env, episode) for episode in range(EPISODES)]
                self.assertAlmostEqual(np.mean(played), score, 2)
                scored = json.loads(self.hogpen("eval", run.folder, "--json").stdout)
                self.assertEqual(scored["mean_return"], score)
                self.check_batches_and_draws(policy, env)

    def check_batches_and_draws(self, policy, env):
        space, count = env.observation_space, 40
        torch.manual_seed(0)
        observations = [env.reset(seed=seed)[0] for seed in range(count)]
        batch = concatenate(space, observations, create_empty_array(space, count))
        flat, one, all_rows = {}, None, None
        if env.source not in ("", "observation"):
            one, all_rows = np.ones(len(env.mask)), np.ones((count, len(env.mask)))
        for deterministic in (True, False):
            actions, _ = policy.predict(batch, deterministic=deterministic, action_masks=all_rows)
            each = list(iterate(batch_space(env.action_space, count), actions))
            flat[deterministic] = [spaces.flatten(env.action_space, action) for action in each]
        for observation, in_batch in zip(observations, flat[True], strict=True):
            alone = spaces.flatten(
                env.action_space, policy.predict(observation, action_masks=one)[0]
            )
            np.testing.assert_allclose(alone, in_batch, atol=1e-4)
            drawn, _ = policy.predict(observation, deterministic=False, action_masks=one)
            self.assertIn(drawn, env.action_space)
        has_policy = isinstance(policy(torch.zeros(policy.input_shape)), tuple)
        self.assertEqual(not np.array_equal(flat[True], flat[False]), has_policy)

    def test_predict_names_what_does_not_fit(self):
        policy = hogpen.load_policy(self.launch("Recorder", {"kind": "nested"}).finish().folder)
        good, _ = worlds.Recorder("nested").reset(seed=0)
        for observation, mask, message in (
            ({"place": good["place"]}, None, "no array at 'state.0'"),
            (good | {"place": np.zeros(3)}, None, r"'place' must have the shape \(2,\)"),
            (good | {"state": (0, [0, 1])}, None, "outside its Discrete space"),
            (good, [1, 1], "needs 7 flags"),
        ):
            with self.assertRaisesRegex(hogpen.UsageError, message):
                policy.predict(observation, action_masks=mask)

    def test_masks_hold_in_every_kind_of_vector_environment(self):
        for mode, wrapped, mask in (
            ("SameStep", False, "method"),
            ("SameStep", False, "observation"),
            ("Disabled", False, "info"),
            ("NextStep", True, "method"),
        ):
            with self.subTest(mode=mode, mask=mask):
                kwargs = {"kind": "nested", "mode": mode, "wrapped": wrapped, "mask": mask}
                # The last step is then one of fewer environments than the vector has.
                run = self.launch("vector", kwargs, "restarts.limit=0", "stop.steps=301").finish()
                self.assertIn("keeps to the environment's action mask", run.out)

    def test_what_cannot_be_learned_is_refused_by_name(self):
        for fault, status, message, *overrides in (
            ("text", 2, 'at "mission" is Text.*leave it out with gym.omit=mission'),
            ("one_of", 2, "is OneOf.*convert it with FlattenObservation"),
            ("sequence", 2, "is Sequence.*an ObservationWrapper of your own"),
            ("text_action", 2, 'action space at "1" is Text.*an ActionWrapper of your own'),
            ("none", 2, "has no mask for discrete actions", "learn.masks=true"),
            ("fraction", 1, "the observation 1.7, which does not fit"),
            ("large_byte", 1, "the observation 300, which does not fit.*from 0 to 255"),
            ("missing_key", 1, 'a dict with nothing at "image"'),
            ("no_legal_action", 1, "environment 0 gave an action mask that leaves no legal action"),
            ("long_mask", 1, "has 3 flags, but its actions need 2"),
        ):
            with self.subTest(fault):
                run = self.launch("Odd", {"fault": fault}, "learn.algorithm=ppo", *overrides)
                self.assertRegex(run.finish(status).err, message)
        run = self.launch("Recorder", {"kind": "box"}, "learn.algorithm=q_lambda")
        self.assertRegex(run.finish(2).err, "needs one discrete action.*learn.algorithm=ppo")


if __name__ == "__main__":
    command.main()
