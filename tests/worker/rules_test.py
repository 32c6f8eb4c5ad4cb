"""Masks from every source, agents' roles and late rewards, and the numbers in info."""

import hogpen
import numpy as np
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.command import main
from tests.gym import rules
from tests.worker.short_runs import LEARNS, PythonEnvTest


class MasksTest(PythonEnvTest):
    def test_no_illegal_action_is_taken_wherever_the_mask_is(self):
        for env, kwargs in (
            ("gym:rules:Rules", {"place": "observation"}),
            ("gym:rules:Rules", {"place": "info", "name": "legal_actions_mask"}),
            ("gym:rules:Rules", {"place": "nested", "name": "avail_actions"}),
            ("gym:rules:Rules", {"place": "list", "name": "legal_actions"}),
            ("gym:rules:Rules", {"place": "info", "since": 4}),
            ("gym:rules:Rules", {"place": "method", "name": "get_action_mask"}),
            ("gym:rules:Rules", {"place": "attribute"}),
            ("gym:rules:vector", {"place": "observation", "mode": "SameStep"}),
            ("gym:rules:vector", {"place": "nested", "since": 1, "mode": "NextStep"}),
            ("gym:rules:vector", {"place": "attribute", "mode": "Disabled"}),
            ("pettingzoo:rules:Pair", {"place": "info", "since": 2}),
            ("pettingzoo:rules:Pair", {"place": "method"}),
            ("pettingzoo:rules:pair_in_turn", {"place": "method"}),
            ("pettingzoo:rules:pair_in_turn", {"place": "observation", "name": "action_masks"}),
        ):
            with self.subTest(env=env, kwargs=kwargs):
                self.assert_scores(self.learn(env, **kwargs), 6)

    def test_a_mask_that_only_resets_give_is_refused(self):
        refusal = self.check("gym:rules:Rules", status=2, place="info", until=1)
        self.assertIn('"action_mask" after a reset but not after a step', refusal)


class AgentsTest(PythonEnvTest):
    def test_agents_with_equal_spaces_learn_their_roles(self):
        conv = "model=[conv: {channels: 4, kernel: 3}, tanh, flatten, linear: 32, tanh]"
        for shape, *overrides in (([1],), ([1, 4, 4], conv)):
            with self.subTest(shape):
                run = self.learn("pettingzoo:rules:Roles", *LEARNS, *overrides, shape=shape)
                self.assertEqual(run.result()["eval"]["agent_returns"], {"left": 1, "right": 1})
                policy, cue = hogpen.load_policy(run.folder), np.ones(shape)
                self.assertEqual(
                    [policy.predict(cue, agent=at)[0] for at in ("left", "right")], [1, 0]
                )
                with self.assertRaisesRegex(hogpen.UsageError, "needs to know the agent"):
                    policy.predict(cue)

    def test_weights_that_were_not_told_the_agent_are_not_told_later(self):
        blind = self.learn("pettingzoo:rules:Roles", "agents.identity=false")
        weights = f"weights={blind.folder / 'model.safetensors'}"
        self.assertIn("identity: false", self.check("pettingzoo:rules:Roles", weights))
        policy = hogpen.load_policy(blind.folder)
        self.assertEqual(policy.predict(np.ones(1))[0], policy.predict(np.ones(1), agent="left")[0])
        with self.assertRaisesRegex(hogpen.UsageError, "there is no agent 'lfet'"):
            policy.predict(np.ones(1), agent="lfet")

    def test_a_module_gets_the_observation_that_it_was_written_for(self):
        module = torch.nn.Sequential(torch.nn.Linear(1, 4), torch.nn.Tanh())
        config = {"actors.count": 1, "learn.rollout": 8, "eval.final_episodes": 2}
        out = self.scratch / "run"
        hogpen.train(rules.Roles, module, steps=256, config=config, out=out, quiet=True)
        self.assertEqual(hogpen.load_policy(out).input_shape, (1,))

    def test_a_reward_after_an_agent_has_left_goes_to_its_last_action(self):
        dqn = "learn={algorithm: dqn, epsilon.steps: 1k, replay: {start: 0, batch: 32}}"
        for name, *overrides in (
            ("Scout", *LEARNS),
            ("scout_in_turn", *LEARNS),
            ("Scout", dqn, "stop.steps=4000"),
        ):
            with self.subTest(name=name, overrides=overrides):
                run = self.learn(f"pettingzoo:rules:{name}", *overrides)
                self.assertEqual(run.result()["eval"]["agent_returns"], {"scout": 4, "base": 0})


class InfoTest(PythonEnvTest):
    def logged(self, run):
        return {name: value for line in run.metrics() for name, value in line["info"].items()}

    def test_each_number_keeps_a_name_of_its_own_and_other_values_are_left_out(self):
        run = self.learn("gym:rules:Talkative")
        logged = self.logged(run)
        self.assertEqual(sorted(logged.values()), [1, 2, 3, 4, 5, 6, 7, 8])
        self.assertEqual((logged["a.b"], logged["['a']['b']"], logged["episode.won"]), (4, 5, 8))
        events = EventAccumulator(str(run.folder)).Reload()
        self.assertEqual({name: events.Scalars(f"info/{name}")[0].value for name in logged}, logged)

    def test_the_first_name_that_finds_no_room_is_said(self):
        run = self.learn("gym:rules:Talkative", names=1000)
        self.assertIn(f'not "name{len(self.logged(run))}" or any later one', run.err)

    def test_a_vectors_scalars_are_logged(self):
        logged = self.logged(self.learn("gym:rules:Summarized"))
        self.assertEqual(logged, {"name0": 0, "level": 3, "log.speed": 2})


if __name__ == "__main__":
    main()
