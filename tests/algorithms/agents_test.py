"""Several agents and self-play, from the configuration to `predict`."""

import json
import uuid

import hogpen
import numpy as np
import onnxruntime
import torch

from tests import command
from tests.gym import games

PPO = ("learn={total_envs: 8, rollout: 32, minibatches: 2, epochs: 4, learning_rate: 0.005}",)
SELF_PLAY = ("learn.self_play={enabled: true, pool: 3, save_every: 2k, swap_every: 500}", *PPO)


class AgentsTest(command.CommandTest):
    def launch(self, game, *overrides, steps=6000, **options):
        # A file for each run, since an earlier one may still be reading its own.
        config = self.scratch / f"{uuid.uuid4()}.yaml"
        settings = {
            "task": "learn",
            "env": game if ":" in game else f"pettingzoo:games:{game}",
            "gym": {"path": str(command.CONFIGS.parent / "tests/gym")},
            "seed": 1,
            "restarts": {"limit": 0},
            "actors": {"count": 2},
            "eval": {"every": "none", "final_episodes": 40},
        }
        config.write_text(json.dumps(settings))
        return self.start(config, f"stop.steps={steps}", "--no-report", *overrides, **options)

    def test_every_algorithm_learns_from_a_reward_on_the_others_move(self):
        for overrides in (
            PPO,
            (*PPO, "learn.update=lockstep"),
            (*PPO, "learn={update: hogwild, learning_rate: 5e-4}", "actors.layout=server"),
            ("learn={algorithm: q_lambda, update: learner, envs: 4, epsilon.steps: 3k}",),
            ("learn={algorithm: dqn, epsilon.steps: 2k, replay: {start: 0, batch: 32}}",),
        ):
            with self.subTest(overrides):
                result = self.launch("Patience", *overrides, steps=6001).finish().result()
                self.assertEqual(result["eval"]["agent_returns"], {"first": 1, "second": 0})
                self.assertEqual((result["eval"]["mean_return"], result["steps"]), (0.5, 6001))

    def test_a_step_is_one_action_and_each_agent_has_its_return(self):
        run = self.launch("Shifts", *PPO, "model=[gru: 8]", steps=9000).finish()
        result, final = run.result(), run.metrics()[-1]["final_info"]
        # A game has nine actions and three agents.
        self.assertAlmostEqual(result["episodes"], 3000, delta=30)
        self.assertAlmostEqual(result["mean_length_100"], 3, delta=0.1)
        for agent, least, most in (("early", 30, 34), ("steady", 500, 508), ("late", 690, 696)):
            self.assertTrue(least <= final[f"return.{agent}"] <= most, final)
            self.assertTrue(least <= result["eval"]["agent_returns"][agent] <= most)
        self.assertRegex(run.out, r'agents +"early" 3\d.*"late" 69\d')

    def test_the_actor_count_does_not_change_what_is_learned(self):
        for model in ("[linear: 8, tanh]", "[linear: 512, tanh, linear: 512]"):
            runs = [
                self.launch(
                    "Turns",
                    *PPO,
                    "learn.learning_rate=1e-4",
                    f"model={model}",
                    f"actors.count={count}",
                    steps=900,
                )
                for count in (1, 3)
            ]
            one, three = (hogpen.load_policy(run.finish().folder).state_dict() for run in runs)
            torch.testing.assert_close(one, three, atol=2e-5, rtol=1e-4)

    def test_agents_whose_spaces_differ_are_padded_and_told_apart(self):
        for actions, overrides in (("discrete", ()), ("box", ("agents.state=true",))):
            run = self.launch(
                "Unlike", *PPO, f"gym.kwargs.actions={actions}", *overrides, steps=12_000
            )
            self.assertGreater(run.finish().result()["eval"]["mean_return"], 0.9)
            policy, env = hogpen.load_policy(run.folder), games.Unlike(actions)
            for seed in range(4):
                views, _ = env.reset(seed=seed)
                chosen = {each: policy.predict(views[each], agent=each)[0] for each in views}
                self.assertGreater(min(env.step(chosen)[1].values()), 0.8)
            drawn, _ = policy.predict(np.zeros((50, 1)), agent="small", deterministic=False)
            self.assertTrue(all(each in env.action_space("small") for each in drawn))
            with self.assertRaisesRegex(hogpen.UsageError, "pass agent= one of .*'small', 'large'"):
                policy.predict(views["small"])

        # Only the value depends on the state, which is the last four inputs.
        inputs = torch.zeros(2, *policy.input_shape)
        inputs[1, -4:] = 1
        means, values, _ = policy(inputs)
        self.assertTrue(torch.equal(means[0], means[1]) and values[0] != values[1])
        policy.to_onnx(file := self.scratch / "policy.onnx")
        given = {"observation.observation": views["large"][None], "observation.agent_identity": [1]}
        (deployed,) = onnxruntime.InferenceSession(file).run(None, given)
        np.testing.assert_allclose(deployed[0], chosen["large"], atol=1e-5)

    def test_self_play_solves_nim_and_its_pool_survives_a_resume(self):
        run = self.launch("Nim", *SELF_PLAY, steps=9000).finish()
        pool = sorted(path.name for path in (run.folder / "opponents").iterdir())
        self.assertEqual(len(pool), 3)
        run = self.launch("Nim", *SELF_PLAY, "--resume", steps=11_500, folder=run.folder).finish()
        after = sorted(path.name for path in (run.folder / "opponents").iterdir())
        self.assertEqual(after[:2], pool[1:])

        matches = run.result()["eval"]["matches"]
        opponents = ["random", *(int(after[i][5:21]) for i in (0, 2))]
        self.assertEqual(
            [(each["opponent"], each["seat"]) for each in matches],
            [(opponent, seat) for opponent in opponents for seat in ("first", "second")],
        )
        for first, second in zip(matches[::2], matches[1::2], strict=True):
            self.assertEqual((first["wins"], first["win_rate"]), (20, 1))
            self.assertEqual(second["wins"] + second["losses"], 20)
        # Random play mostly misses the winning move, and a trained version seldom does.
        self.assertGreater(matches[1]["wins"], matches[5]["wins"] + 5)
        self.assertRegex(run.out, 'against random play: 100.0% as "first"')
        self.assertEqual(
            json.loads(self.hogpen("eval", run.folder, "--json").stdout)["matches"], matches
        )

        (run.folder / "opponents" / after[0]).write_bytes(b"damaged")
        self.assertIn("passed over the opponent", self.hogpen("eval", run.folder).stdout)

    def test_self_play_repeats_exactly(self):
        runs = [self.launch("Nim", *SELF_PLAY, "eval.every=1k", steps=5000) for _ in range(2)]
        self.assertEqual(runs[0].finish().weights(), runs[1].finish().weights())

    def test_train_takes_a_class_an_instance_and_a_name(self):
        for env in (games.Patience, games.Patience(), "pettingzoo:pettingzoo.classic.tictactoe_v3"):
            config = {"learn.rollout": 8, "eval.final_episodes": 2}
            out = self.scratch / str(id(env))
            run = hogpen.train(env, steps=600, config=config, out=out, quiet=True)
            self.assertEqual(len(run.raw["eval"]["agent_returns"]), 2)

    def test_what_cannot_be_learned_is_refused_by_name(self):
        for game, status, message, *overrides in (
            (
                "Unlike",
                2,
                'observation spaces of "large" and "small" differ',
                "gym.kwargs.large=[2,2]",
            ),
            (
                "Unlike",
                2,
                'action spaces of "small" and "large" differ',
                "gym.kwargs.actions=mixed",
            ),
            ("Unlike", 2, "every algorithm keeps to it", "learn.masks=false"),
            ("Unlike", 2, "which dqn lacks", "agents.state=true", "learn.algorithm=dqn"),
            ("Shifts", 2, "it has no state_space", "agents.state=true"),
            ("Shifts", 2, "self-play is for games of two agents.* has 3", *SELF_PLAY),
            ("Nym", 2, 'games does not define "Nym"; did you mean "Nim"'),
            ("pettingzoo:json", 2, "neither parallel_env nor env"),
            ("gym:CartPole-v1", 2, "agents.state is for PettingZoo", "agents.state=true"),
            ("envpool:Countr-v0", 2, 'did you mean "Counter-v0"'),
            ("envpool:Counter-v0", 2, 'no argument "endng"', "gym.kwargs.endng=1"),
            ("Shifts", 2, "with one for each of its agents", "gym.kwargs.fault=blind"),
            (
                "Shifts",
                1,
                "'nobody' that is not among its possible_agents",
                "gym.kwargs.fault=stranger",
            ),
            ("Shifts", 1, 'agent "late" of environment 0 .* not finite', "gym.kwargs.fault=nan"),
            ("Turns", 1, r"step\(None\) does not remove it", "gym.kwargs.fault=undead"),
        ):
            with self.subTest(game=game, overrides=overrides):
                self.assertRegex(self.launch(game, *overrides).finish(status).err, message)


if __name__ == "__main__":
    command.main()
