"""hogpen.train, with environments and modules that exist only in this script."""

import contextlib
import functools
import io
import json
import random
import threading
import warnings

import gymnasium
import hogpen
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from tests import command
from tests.python.modules import ModuleTest, TwoHeads

SMALL = {
    "actors.count": 1,
    "learn": {"total_envs": 4, "rollout": 16, "minibatches": 2, "epochs": 2},
    "eval": {"every": None, "final_episodes": 4},
}


class Signal(gymnasium.Env):
    """Pays `prize` at each of three steps for repeating what it shows."""

    action_space = spaces.Discrete(2)

    def __init__(self, prize=1.0):
        self.observation_space = spaces.Dict(
            {"shown": spaces.Box(0, 1, (1,)), "time": spaces.Discrete(4)}
        )
        self.prize = prize

    def show(self):
        self.shown = self.np_random.integers(2)
        return {"shown": np.float32([self.shown]), "time": self.time}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show(), {"only_at_reset": 1}

    def step(self, action):
        reward = self.prize * (action == self.shown)
        self.time += 1
        info = {"time": self.time, "inner": {"flag": np.True_}, "name": "x", "bad": np.nan}
        if self.time == 3:
            info["won"] = np.float32(0.5)
        return self.show(), reward, self.time == 3, False, info


class Lookup(nn.Module):
    """It fails on anything but a real observation."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(2, 2)
        self.value = nn.Linear(4, 1)

    def forward(self, x):
        return self.table(x["shown"].long().squeeze(1)), self.value(x["time"])


class TrainCase(ModuleTest):
    def learn(self, env, model=None, steps=768, config=(), **options):
        options = {"quiet": True, **options}
        return hogpen.train(env, model, steps=steps, config={**SMALL, **dict(config)}, **options)


class EnvironmentTest(TrainCase):
    def test_it_takes_whatever_makes_an_environment(self):
        gymnasium.register("Mine-v3", "__main__:Signal", kwargs={"prize": 5.0})
        fast = {"learn.learning_rate": 0.01}
        for env, title, prize in (
            (Signal, "Signal", 1),
            (lambda: Signal(prize=2), "Signal", 2),
            (functools.partial(gymnasium.make, "Mine-v3", prize=3), "Mine-v3", 3),
            (Signal(prize=4), "Signal", 4),
            ("Mine", "Mine-v3", 5),
        ):
            with self.subTest(title, prize=prize):
                run = self.learn(env, steps=2048, config=fast, seed=1)
                self.assertEqual((run.raw["env"], run.eval.mean_return), (title, 3 * prize))

    def test_a_known_id_stays_an_id_unless_the_script_has_changed_it(self):
        self.assertEqual(self.learn("CartPole-v1", steps=64).raw["env"], "gym:CartPole-v1")
        spec = gymnasium.spec("CartPole-v1")
        self.addCleanup(setattr, spec, "max_episode_steps", spec.max_episode_steps)
        spec.max_episode_steps = 3
        self.assertEqual(self.learn("CartPole-v1", steps=64).eval.mean_return, 3)

    def test_copies_do_not_share_the_state_of_a_generator(self):
        shared = np.random.default_rng(1)

        class Lottery(Signal):
            def __init__(self):
                super().__init__()
                self.own = random.Random(1)

            def step(self, action):
                return (
                    self.show(),
                    self.own.random() if self.prize else shared.random(),
                    True,
                    False,
                    {},
                )

        for prize in (1, 0):
            env = Lottery()
            env.prize = prize
            folder = self.learn(env, steps=64).folder
            first, again, other = (hogpen.evaluate(folder, seed=at).returns for at in (1, 1, 2))
            self.assertEqual((len({*first, *other}), again), (8, first))

    def test_runs_are_grouped_by_what_their_environment_is_and_not_where_it_is_written(self):
        self.learn(lambda: Signal(prize=2), steps=64, seed=1, out="all/a")
        self.learn(lambda: Signal(prize=2), steps=64, seed=2, out="all/b")
        self.learn(lambda: Signal(prize=5), steps=64, seed=1, out="all/c")
        self.hogpen("report", "all", "--out", "a.html")
        data = (self.scratch / "a.html").read_text().split('id="data">')[1].split("</script>")[0]
        groups = json.loads(data)["environments"][0]["groups"]
        sizes = {group["label"]: len(group["runs"]) for group in groups}
        self.assertEqual(sizes, {"env as in all/a": 2, "env as in all/c": 1})

        search = ("search={trials: 1, seeds: 1, fresh_seeds: 1, learn.gamma: [1]}", "--out", "s")
        self.assertEqual(self.hogpen("search", "all/a/config.yaml", *search).returncode, 0)
        self.assertIn("changes env", self.hogpen("search", "all/c/config.yaml", *search).stderr)
        self.learn(lambda: Signal(prize=0.1), steps=64, out="all/c", resume=True)
        self.assertLess(hogpen.evaluate("all/c", best=True).mean_return, 0.31)
        self.assertTrue((self.scratch / "all/c/earlier/1/best.safetensors").exists())

    def test_numbers_in_the_info_are_logged_from_single_and_vector_environments(self):
        def vector(mode):
            return lambda num_envs: gymnasium.vector.SyncVectorEnv(
                [Signal] * num_envs, autoreset_mode=mode
            )

        def wrapped(num_envs):
            return gymnasium.vector.VectorWrapper(vector("NextStep")(num_envs))

        for env in (Signal, vector("SameStep"), vector("Disabled"), wrapped):
            with self.subTest(env):
                (report,) = self.learn(env, config={"report_seconds": 1000}).metrics
                self.assertEqual(report.info, {"time": 2, "inner.flag": 1, "won": 0.5})
                self.assertEqual(report.final_info, {"time": 3, "inner.flag": 1, "won": 0.5})

    def test_what_cannot_be_sent_is_named_and_leaves_nothing(self):
        lock = threading.Lock()
        with self.refusal("cannot send Signal.*lock"):
            self.learn(lambda: lock and Signal())
        with self.refusal("not a SyncVectorEnv"):
            self.learn(gymnasium.vector.SyncVectorEnv([Signal]))
        with self.refusal("^config: env: it returned builtins.int"):
            self.learn(lambda: 3)
        with self.refusal("such as Net"):
            self.learn("cartpole", TwoHeads)
        self.assertEqual(list(self.scratch.glob("runs/*")), [])


class RunTest(TrainCase):
    def test_the_module_gets_its_weights_and_the_command_goes_on_with_the_run(self):
        from stable_baselines3.common.evaluation import evaluate_policy
        from stable_baselines3.common.monitor import Monitor

        module = Lookup()
        module.table.weight.data = 0.5 * torch.eye(2).flip(0)  # Always wrong.
        run = self.learn(Signal, module, 2048, {"learn.learning_rate": 0.03}, out="a")
        self.assertEqual((run.engine, run.eval.mean_return), ("fused", 3))
        self.assertEqual(module.table.weight.argmax(1).tolist(), [0, 1])
        self.assertEqual(evaluate_policy(hogpen.load_policy("a"), Monitor(Signal()), 5), (3, 0))

        moved = run.folder.rename(self.scratch / "moved")
        done = self.hogpen("run", moved / "config.yaml", "stop.steps=2560", "--resume")
        self.assertIn("resuming at step 2048", done.stdout, done.stderr)
        self.assertEqual(json.loads(self.hogpen("eval", moved, "--json").stdout)["mean_return"], 3)
        seen = []
        self.learn(Signal, module, 3072, out=moved, resume=True, callback=seen.append)
        self.assertIn("learning_rate: 0.03", (moved / "config.yaml").read_text())
        self.assertEqual(len(list(moved.glob("module-*"))), 1)
        self.assertEqual({report["launch"] for report in seen}, {2})
        self.assertEqual(seen[-1].steps, 3072)

    def test_a_callback_gets_each_report_and_can_stop_the_run(self):
        seen, options = [], {"steps": "1B", "config": {"report_seconds": 0.02}, "out": "a"}

        def third_stops(report):
            seen.append(report)
            return np.int64(len(seen)) < 3

        run = self.learn("cartpole", callback=third_stops, **options)
        self.assertEqual((run.status, run.reason, run.eval.episodes), ("finished", "callback", 4))
        self.assertEqual(tuple(seen), run.metrics)
        frame = run.to_pandas()
        self.assertEqual(list(frame["steps"]), [report.steps for report in seen])
        self.assertIn("stats/approx_kl", frame)
        again = self.learn("cartpole", callback=lambda _: False, resume=True, **options)
        self.assertGreater(again.steps, run.steps)

    def test_an_exception_in_the_callback_is_raised_with_everything_saved(self):
        def fail(report):
            if report.updates:
                raise KeyError("mine")

        module = TwoHeads()
        before = module.pi.weight.clone()
        with self.assertRaisesRegex(KeyError, "mine"):
            self.learn("cartpole", module, "1B", callback=fail, out="a")
        self.assertEqual(hogpen.read_run("a").status, "interrupted")
        self.assertTrue(list(self.scratch.glob("a/checkpoints/*")))
        self.assertFalse(module.pi.weight.equal(before))

    def test_a_quiet_run_warns_of_failures(self):
        class Brittle(gymnasium.Wrapper):
            steps = 0

            def step(self, action):
                self.steps += 1
                assert self.steps < 100, "worn out"
                return self.env.step(action)

        config = {"eval.max_steps": 5}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.learn(lambda: Brittle(gymnasium.make("CartPole-v1")), TwoHeads(), 500, config)
        said = " ".join(str(each.message) for each in caught)
        self.assertRegex(said, "(?s)failures, 1 in all.*worn out")

    def test_it_shows_a_bar_and_then_the_summary(self):
        shown = io.StringIO()
        with contextlib.redirect_stdout(shown), contextlib.redirect_stderr(shown):
            self.learn("cartpole", [{"linear": 8}, "relu"], quiet=False)
        self.assertRegex(
            shown.getvalue(), r"(?s)layer list.*100%.*768/768.*\nenv +cartpole, with ppo"
        )


if __name__ == "__main__":
    command.main()
