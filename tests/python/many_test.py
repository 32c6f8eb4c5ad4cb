"""Many runs in one launch, and their table and figures."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import hogpen
import torch
import yaml
from safetensors.torch import load_file

from tests import command
from tests.python.modules import ModuleTest

SMALL = {"learn.total_envs": 16, "learn.rollout": 32, "eval": {"every": 2000, "final_episodes": 8}}


class ManyTest(ModuleTest):
    device = "cpu"

    def many(self, env="cartpole", config=None, steps=8192, **options):
        config = SMALL | {"device": self.device} | (config or {})
        return hogpen.train_many(env, steps=steps, config=config, quiet=True, **options)

    def test_each_run_learns_what_it_would_alone(self):
        runs = self.many(seeds=[3, 4], vary={"learn.learning_rate": [1e-4, 1e-3]})
        self.assertEqual([run.raw["seed"] for run in runs], [3, 4, 3, 4])
        config = SMALL | {"device": self.device, "learn.learning_rate": 1e-3}
        alone = hogpen.train("cartpole", steps=8192, seed=3, config=config, quiet=True)
        wanted, *others = (load_file(run.folder / "model.safetensors") for run in (alone, *runs))
        torch.testing.assert_close(others.pop(2), wanted, rtol=0, atol=2e-3)
        for other in others:
            with self.assertRaises(AssertionError):
                torch.testing.assert_close(other, wanted, rtol=0, atol=2e-3)
        self.assertIn(hogpen.load_policy(runs[0].folder).predict([0.0] * 4)[0], (0, 1))

    def test_a_run_that_diverges_or_reaches_its_goal_ends_alone(self):
        config = {"learn.optimizer": "sgd", "learn.max_grad_norm": None, "model": [{"linear": 8}]}
        vary = {"learn.learning_rate": [1e-3, 1e3], "stop.mean_return": [1, 1000]}
        with self.assertWarnsRegex(UserWarning, "of 4 runs failed.*diverged"):
            runs = self.many(config=config, vary=vary)
        self.assertEqual([run.reason for run in runs[:2]], ["stop.mean_return", "stop.steps"])
        self.assertEqual(runs[3].status, "failed")

    def test_shapes_may_differ_and_environments_be_in_python(self):
        runs = self.many("CartPole-v1", steps=1024, vary={"model": ["mlp", [{"linear": 8}]]})
        self.assertEqual([run.steps for run in runs], [1024, 1024])
        sizes = {(run.folder / "model.safetensors").stat().st_size for run in runs}
        self.assertEqual(len(sizes), 2)

    def test_a_module_is_left_as_it_is_and_a_callback_hears_every_run(self):
        net = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
        before, finals = net[0].weight.clone(), []
        for callback in (None, lambda report: finals.append(report.final_eval)):
            self.assertEqual(len(self.many(model=net, seeds=2, steps=1024, callback=callback)), 2)
        self.assertTrue(net[0].weight.equal(before))
        self.assertEqual(len(list(filter(None, finals))), 2)

    def test_a_launch_that_is_killed_resumes_and_loses_no_run(self):
        config = SMALL | {"device": self.device, "checkpoint.seconds": 0.02}
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        for number in range(int(os.environ.get("HOGPEN_KILLS", "4"))):
            shutil.rmtree("all", ignore_errors=True)
            call = f"seeds=12, steps=40960, config={config}, out='all', quiet=True"
            words = [sys.executable, "-c", f"import hogpen; hogpen.train_many('cartpole', {call})"]
            with subprocess.Popen(words, env=variables, start_new_session=True) as process:
                command.until(lambda: any(self.scratch.glob("all/*")))
                # The launch has a session of its own. Without its caller it saves and ends.
                (launch,) = command.children(process.pid)
                stage = random.choice(("*", "*/checkpoints/*", "*/result.json"))
                command.until(lambda stage=stage: any(self.scratch.glob(f"all/{stage}")))
                time.sleep(0.5 * random.random() ** 3)  # The moment is what is drawn.
                while number != 1 and (members := command.family(launch)):
                    for member in members:
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(member, signal.SIGKILL)
                process.kill()
            runs = self.many(seeds=12, steps=40960, config=config, out="all", resume=True)
            self.assertEqual({(run.status, run.steps) for run in runs}, {("finished", 40960)})
        again = self.many(seeds=12, steps=40960, config=config, out="all", resume=True)
        self.assertEqual(again, runs)
        with self.assertRaisesRegex(hogpen.UsageError, "already holds a run"):
            self.many(out="all")

    def test_mistakes_are_named_before_any_run_starts(self):
        for options, message in (
            ({"vary": {"learn.gama": [0.9]}}, "gamma"),
            ({"vary": {"learn.gamma": [0.9, 7]}}, "learn.gamma"),
            ({"vary": {"learn.gamma": 0.9}}, "needs a list"),
            ({"vary": {"learn.algorithm": ["ppo", "sac"]}}, "sac"),
            ({"seeds": [1, 1]}, "2 times"),
            ({"seeds": []}, "no values"),
        ):
            with self.subTest(message), self.assertRaisesRegex(hogpen.UsageError, message):
                self.many(out="none", **options)
        self.assertFalse((self.scratch / "none").exists())

    def test_a_population_leaves_a_policy(self):
        space = {"population": 4, "rounds": 2, "learn.learning_rate": {"log": [1e-4, 1e-2]}}
        config = {"task": "learn", "env": "cartpole", "device": self.device, "search": space}
        found = hogpen.search(config, SMALL | {"stop.steps": 2048}, quiet=True)
        self.assertEqual(hogpen.read_run(found.best).steps, 2048)
        rate = found.settings["learn.learning_rate"]
        self.assertIn(f"learning_rate: {rate}", (found.best / "config.yaml").read_text())

    def test_a_configuration_in_a_dict_leaves_no_scratch_folder_on_the_import_path(self):
        config = {"task": "learn", "env": "gym:CartPole-v1", "device": self.device}
        run = hogpen.run(config, SMALL | {"stop.steps": 16}, quiet=True)
        stored = yaml.safe_load((run.folder / "config.yaml").read_text())
        self.assertEqual(stored["gym"]["path"], [os.getcwd()])

    def test_the_table_and_the_figures(self):
        runs = self.many(seeds=3, vary={"learn.gamma": [0.9, 0.99]}, out="all")
        table = hogpen.compare(runs)
        self.assertTrue(table.equals(hogpen.compare("all")))
        finals = table[table.final].set_index(["learn.gamma", "seed"]).mean_return
        self.assertEqual(finals[0.99, 1], runs[4].eval.mean_return)
        self.assertEqual(len(finals), 6)
        first = next(report.evals[0] for report in runs[0].metrics if report.evals)
        row = table[table.run == str(runs[0].folder)].iloc[0]
        self.assertEqual((row.steps, row.mean_return), (first.steps, first.mean_return))
        for name, start in (("a.pdf", b"%PDF"), ("a.png", b"\x89PNG"), ("a.svg", b"<?xml")):
            subprocess.run([command.HOGPEN, "report", "all", "--out", name], check=True)
            self.assertTrue((self.scratch / name).read_bytes().startswith(start))
        texts = set(ElementTree.parse("a.svg").getroot().itertext())
        self.assertLessEqual({"cartpole", "learn.gamma=0.9 (n = 3)"}, texts)


if __name__ == "__main__":
    command.main()
