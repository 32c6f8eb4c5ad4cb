"""A policy for each team."""

import subprocess

import hogpen
import numpy as np
import onnxruntime
import torch
from safetensors.torch import load_file

from tests import command
from tests.gym.roles import Roles, WithAbsent
from tests.python.modules import ModuleTest

TEAMS = {"speaker": ["speaker_0"], "movers": ["mover_0", "mover_1"]}
SMALL = {
    "device": "cpu",
    "actors.count": 2,
    "agents.policies": TEAMS,
    "learn": {"total_envs": 8, "rollout": 16, "minibatches": 2, "learning_rate": 3e-3},
    "eval": {"every": 2000, "episodes": 8, "final_episodes": 24},
}


class TeamsTest(ModuleTest):
    device = "cpu"

    def train(self, env=Roles, config=None, steps=24_000, **options):
        config = SMALL | {"device": self.device} | (config or {})
        return hogpen.train(env, config=config, steps=steps, quiet=True, **options)

    def resume(self, run, steps):
        config = run.folder / "config.yaml"
        return hogpen.run(config, {"stop.steps": steps}, out=run.folder, resume=True, quiet=True)

    def assert_plays_well(self, policy):
        for sign in range(3):
            mask = np.arange(3) != sign
            action, _ = policy.predict(sign, action_masks=mask, agent="speaker_0")
            self.assertEqual(action, (sign + 1) % 3)
        for agent, wanted in (("mover_0", 0.5), ("mover_1", -0.5)):
            action, _ = policy.predict(np.array([0.5], np.float32), agent=agent)
            self.assertAlmostEqual(action[0], wanted, delta=0.25)

    def test_each_team_learns_in_its_own_spaces_and_units(self):
        run = self.train()
        policy = hogpen.load_policy(run.folder)
        self.assert_plays_well(policy)
        self.assertEqual(run.eval.figures["speaker/return"], 4)
        self.assertEqual(run.steps, sum(team.steps for team in run.teams.values()))
        self.assertEqual(run.teams["movers"].steps, 2 * run.teams["speaker"].steps)
        self.assertTrue(any(report.evals for report in run.metrics))
        scores = hogpen.evaluate(run.folder)
        for name, team in run.teams.items():
            self.assertAlmostEqual(scores.figures[f"{name}/return"], team.eval.mean_return, 5)
            self.assertAlmostEqual(
                hogpen.evaluate(team.folder).mean_return, team.eval.mean_return, 5
            )
        self.assertAlmostEqual(scores.mean_return, run.eval.mean_return, 5)
        self.assertEqual(hogpen.evaluate(run.folder, best=True).figures["speaker/return"], 4)

        files = policy.to_onnx(run.folder / "policy.onnx")
        session = onnxruntime.InferenceSession(files["speaker"])
        values = np.array([1]), np.array([[True, False, True]])
        inputs = {
            each.name: value for each, value in zip(session.get_inputs(), values, strict=True)
        }
        self.assertEqual(session.run(None, inputs)[0].tolist(), [2])
        with self.assertRaisesRegex(hogpen.UsageError, "mover_1"):
            policy.predict(0)

    def test_a_seed_repeats(self):
        runs = [self.train(steps=3000) for _ in range(2)]
        for team in TEAMS:
            one, other = (load_file(run.teams[team].folder / "model.safetensors") for run in runs)
            torch.testing.assert_close(one, other, rtol=0, atol=0)

    def test_teams_may_differ_in_their_algorithms_and_modules(self):
        movers = {"agents": TEAMS["movers"], "learn": {"algorithm": "td3"}, "model": "mlp"}
        config = {"agents.policies": TEAMS | {"movers": movers}, "learn.gamma": 0.5}
        net = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Tanh(), torch.nn.Linear(16, 4))
        before = net[0].weight.clone()
        run = self.train(model={"speaker": net}, config=config, steps=12_000)
        self.assert_plays_well(hogpen.load_policy(run.folder))
        self.assertEqual([team.raw["algorithm"] for team in run.teams.values()], ["td3", "ppo"])
        self.assertFalse(net[0].weight.equal(before))
        with self.assertRaisesRegex(hogpen.UsageError, "cannot resume"):
            self.train(model={"speaker": "mlp"}, config=config, out=run.folder, resume=True)
        again = self.train(
            model={"speaker": net}, config=config, steps=15_000, out=run.folder, resume=True
        )
        self.assertEqual({team.raw["resumes"] for team in again.teams.values()}, {1})
        self.assertGreaterEqual(again.steps, 15_000)
        self.assertEqual(again.eval.figures["speaker/return"], 4)

    def test_a_frozen_team_plays_as_it_did_in_its_own_run(self):
        first = self.train(config={"agents.policies.speaker.model": [{"gru": 16}]}, steps=12_000)
        speaker = {"agents": TEAMS["speaker"], "frozen": True, "weights": first.folder}
        config = {"agents.policies": TEAMS | {"speaker": speaker}, "gym.kwargs.cheers": True}
        run = self.train(config=config, steps=2000)
        self.assertEqual(list(run.teams), ["movers"])
        self.assertEqual(run.eval.mean_return, 4)
        self.assertGreater(run.raw["mean_return_100"], 3.5)
        one, other = (load_file(r.folder / "teams/speaker/model.safetensors") for r in (first, run))
        torch.testing.assert_close(one, other, rtol=0, atol=0)
        self.assertEqual(hogpen.evaluate(run.folder).mean_return, run.eval.mean_return)
        with self.assertRaisesRegex(hogpen.UsageError, "has been frozen since"):
            self.train(
                config={"gym.kwargs.cheers": True, "agents.policies.speaker.frozen": False},
                out=run.folder,
                resume=True,
            )
        first.folder.rename(first.folder.with_name("gone"))
        again = self.resume(run, 4000)
        self.assertEqual(again.eval.mean_return, 4)
        self.assertEqual(hogpen.evaluate(run.folder).figures["speaker/return"], 4)

    def test_a_team_that_reaches_its_goal_plays_on_for_the_others(self):
        config = {"agents.policies.speaker.stop.mean_return": 4, "gym.kwargs.cheers": True}
        run = self.train(config=config)
        self.assertEqual(run.teams["speaker"].reason, "stop.mean_return")
        self.assertLess(run.teams["speaker"].steps, 8000)
        self.assertGreaterEqual(run.teams["movers"].steps, 16_000)
        self.assertGreater(run.teams["movers"].raw["mean_return_100"], 3)

    def test_a_team_that_never_acts_ends_with_the_others(self):
        for algorithm in ("ppo", "dqn"):
            absent = {"agents": ["absent_0"], "learn.algorithm": algorithm}
            config = {"agents.policies": TEAMS | {"absent": absent}, "eval.every": None}
            run = self.train(WithAbsent, config=config, steps=6144)
            self.assertEqual(run.teams["absent"].steps, run.teams["speaker"].steps)

    def test_self_play_scores_each_team_against_random_play(self):
        self_play = {"enabled": True, "save_every": 1000, "swap_every": 500}
        run = self.train(config={"learn.self_play": self_play, "gym.kwargs.cheers": True})
        self.assertEqual(run.eval.figures["speaker/return"], 4)
        # A random speaker is right half the time.
        self.assertAlmostEqual(run.eval.figures["movers/return"], 2, delta=0.8)
        for team in run.teams.values():
            self.assertGreater(len(list(team.folder.glob("opponents/*"))), 3)

    def test_a_callback_and_a_loss_reach_every_team(self):
        def callback(report, run):
            run.call("set_cheers", True)
            run.set("learn.learning_rate", 1e-4)
            return report.final_info.get("cheers") != 1

        def loss(_model, batch, builtin):
            return builtin, {"paid": batch.reward}

        run = self.train(callback=callback, loss=loss, steps="1G", config={"report_seconds": 0.1})
        self.assertEqual(run.reason, "callback")
        for team in run.teams.values():
            self.assertTrue(any("paid" in report.stats for report in team.metrics))

    def test_a_failure_ends_every_team_and_is_named(self):
        with self.assertRaisesRegex(hogpen.RunError, "the game broke"):
            self.train(config={"gym.kwargs.fails_at": 200, "eval.every": None})

    def test_mistakes_are_named(self):
        for config, message in (
            ({"agents.policies": {"all": ["mover_0", "mover_1"]}}, '"speaker_0" 0 times'),
            ({"agents.policies.speaker": ["speaker"]}, 'no agent "speaker"'),
            ({"agents.policies.speaker.seed": 1}, "the same for all teams"),
            ({"agents.policies.speaker.lern.gamma": 1}, "unknown key"),
            ({"agents.policies.speakers.frozen": True}, 'no team "speakers"'),
            ({"agents.policies": {"../x": ["mover_0"]}}, "only letters"),
            ({"agents.policies.speaker.learn.algorithm": "sac"}, "team speaker"),
            ({"agents.policies.speaker.frozen": True}, "needs weights"),
            ({"eval.by": "speaker/return"}, "use eval.by=return"),
            ({"learn.update": "hogwild"}, "learn.update=sync"),
        ):
            with self.subTest(message), self.assertRaisesRegex(hogpen.UsageError, message):
                self.train(config=config)
        with self.assertRaisesRegex(hogpen.UsageError, "a module of its own"):
            self.train(model=torch.nn.Linear(1, 1))
        with self.assertRaisesRegex(hogpen.UsageError, "PettingZoo"):
            self.train("cartpole")

    def test_an_interrupt_saves_every_team(self):
        folder = self.train(steps=1000).folder
        words = [command.HOGPEN, "run", folder / "config.yaml", "stop.steps=1G", "--resume"]
        with subprocess.Popen([*words, "report_seconds=0.1"], stdout=subprocess.DEVNULL) as process:
            command.until(lambda: '"launch":1' in (folder / "metrics.jsonl").read_text())
            process.terminate()
        run = hogpen.read_run(folder)
        self.assertEqual({each.status for each in (run, *run.teams.values())}, {"interrupted"})
        self.assertGreater(run.steps, 1200)


if __name__ == "__main__":
    command.main()
