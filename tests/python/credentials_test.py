"""A run stores only what it needs, keeps that private, and shows no credentials."""

import json
from pathlib import Path

from tests import command
from tests.python.scripts import ScriptTest

WORLD = """
import os
from base import Once

TOKEN = os.environ.get("UNRELATED", "")

class World(Once):
    def __init__(self, api_key=None, url=None, size=1, fails_after=None):
        self.key, self.left = api_key or TOKEN, fails_after

    def pay(self):
        self.left = None if self.left is None else self.left - 1
        if self.left == 0:
            raise OSError(f"the server refused {self.key}" + "!" * 2000)
        return 1
"""

CONFIG = """
task: learn
env: gym:world:World
gym.kwargs: {api_key: invented-1, url: "https://me:invented-2@example.invalid/x", size: 73}
learn: {algorithm: ppo, total_envs: 2}
actors.count: 1
eval.final_episodes: 2
stop.steps: 16
"""
CHOICES = "gym.kwargs: [{api_key: invented-3, size: 1}, {api_key: invented-4, size: 2}]"


class CredentialsTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.write(world=WORLD)
        (self.scratch / "a.yaml").write_text(CONFIG)

    def shown(self, *words, status=0):
        done = self.hogpen(*words)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("invented", done.stdout + done.stderr)
        return done.stdout + done.stderr

    def assert_private(self, folder, *names):
        self.assertEqual(self.holders("invented", folder), dict.fromkeys(names, 0o600))

    def test_the_folder_has_nothing_that_the_environment_does_not_read(self):
        told = self.script(
            """
            import argparse, os, world
            from os import environ
            get, copy, raw = environ.get, dict(environ, OWN="2"), os.environb
            login = {"password": environ["UNRELATED"]}
            gymnasium.register("Broker-v0", "broker:Broker", kwargs=login)
            args = argparse.Namespace(size=1, logger_key=environ["UNRELATED"])
            passed = argparse.Namespace(**vars(args))
            settings = {"size": 1, "logger": environ["UNRELATED"]}

            def sized(options, variables):
                return options.size + int(variables["OWN"])

            class Mine(world.World):
                def pay(self):
                    variables = int(get("SIZE")) + int(environ["SIZE"]) + int(raw[b"SIZE"])
                    sizes = args.size + settings["size"] + sized(passed, copy)
                    return variables + sizes + super().pay()

            tell(score(Mine, out="a"))
            """,
            UNRELATED="invented-0",
            SIZE="10",
        )
        self.assertEqual((told, self.holders("invented", "a")), ([36], {}))
        (pickle,) = self.scratch.glob("a/*.pkl")
        self.assertEqual(pickle.stat().st_mode & 0o777, 0o600)

    def test_runs_and_their_reports_show_none(self):
        self.assertIn('"size": 73', self.shown("check", "a.yaml"))
        self.shown("run", "a.yaml", "--out", "all/a")
        again = ("gym.kwargs.api_key=invented-5", "stop.steps=32", "--resume")
        self.assertIn("changed: ", self.shown("run", "all/a/config.yaml", *again))
        self.shown("run", "a.yaml", "gym.kwargs={password_file: invented-6}", status=2)
        self.shown("run", "a.yaml", "gym.kwarg.token=invented-7", status=2)
        self.shown("run", "a.yaml", "gym.kwargs.size=2", "--out", "all/b")
        self.shown("compare", "all/a", "all/b")
        self.shown("report", "all", "--out", "all/both.html")
        self.assert_private("all", "config.yaml", ".launched.yaml")
        self.assertIn(
            "https://me:***@example.invalid/x", (self.scratch / "all/both.html").read_text()
        )

    def test_an_error_that_repeats_one_does_not_show_it(self):
        failing = ("gym.kwargs.fails_after=3", "restarts.limit=0", "--out", "a")
        self.assertIn("the server refused ***", self.shown("run", "a.yaml", *failing, status=1))
        result = json.loads((self.scratch / "a/result.json").read_text())
        self.assertIn("the server refused ***", result["reason"])
        self.assert_private("a", "config.yaml", ".launched.yaml")

    def test_sweeps_and_searches_show_none(self):
        self.shown("sweep", "a.yaml", f"sweep={{repeats: 1, warmup: 0, {CHOICES}}}", "--out", "a")
        self.assert_private("a", "config.yaml", ".launched.yaml", "sweep.json")
        search = f"search={{trials: 1, seeds: 1, fresh_seeds: 1, {CHOICES}}}"
        self.shown("search", "a.yaml", search, "--out", "b")
        self.assert_private("b", "config.yaml", ".launched.yaml", "search.json", "best.yaml")

    def test_no_command_line_has_one(self):
        endless = ("gym.kwargs.api_key=invented-8", f"gym.path={self.scratch}", "stop.steps=1B")
        run = self.start(self.scratch / "a.yaml", *endless).under_way()
        for pid in command.family(run.process.pid):
            self.assertNotIn(b"invented", Path(f"/proc/{pid}/cmdline").read_bytes())
        (started,) = self.script("""
            started = []
            sys.addaudithook(lambda event, given: "Popen" in event and started.append(given[1]))
            key = {"gym.kwargs.api_key": "invented-9"}
            hogpen.evaluate(train("gym:world:World", key).folder, key)
            tell(str(started))
            """)
        self.assertRegex(started, "'run'.*'eval'")
        self.assertNotIn("invented", started)


if __name__ == "__main__":
    command.main()
