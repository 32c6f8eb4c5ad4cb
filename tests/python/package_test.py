"""Running and reading through the Python package."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hogpen
import numpy as np

from tests import command
from tests.python.modules import CARTPOLE, ModuleTest

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path("python").absolute())}
ENDLESS = {**CARTPOLE, "stop": {"seconds": 1000}, "report_seconds": 0.05}


class PackageTest(ModuleTest):
    def test_a_run_has_typed_results_and_text_stays_text(self):
        run = self.train({"actors.count": 1, "eval.every": 500}, out="-a $(b); 'ü'")
        self.assertEqual(run, hogpen.read_run(self.scratch / "-a $(b); 'ü'"))
        self.assertEqual((run.status, run.steps, run.eval.episodes), ("finished", 1024, 2))
        self.assertEqual((len(run.raw["actors"]), run.metrics[-1].steps), (1, 1024))

    def test_a_killed_runs_policy_comes_from_its_checkpoint_and_takes_arrays(self):
        folder = self.train().folder
        observation = np.array([0.1, 0.2, 0.0, -0.1])
        saved = hogpen.load_policy(folder)(observation)
        (folder / "model.safetensors").unlink()
        self.assertEqual(hogpen.load_policy(folder)(observation).tolist(), saved.tolist())

    def test_errors_become_exceptions_with_the_commands_message(self):
        with self.refusal('^config: unknown key "actors.cont"; did you mean "count"'):
            self.train(config={**CARTPOLE, "actors": {"cont": 1}})
        self.assertEqual(os.listdir("runs"), [])
        with self.refusal("'--out' is not a key"):
            self.train({"--out": "x"})
        with self.refusal("needs out="):
            self.train(resume=True)
        with self.refusal("cannot read .*result.json"):
            hogpen.read_run("runs")
        with self.refusal("HOGPEN_COMMAND"), mock.patch.dict(os.environ, HOGPEN_COMMAND="./none"):
            self.train()
        diverging = {"optimizer": "sgd", "learning_rate": 1000, "max_grad_norm": None}
        with self.assertRaisesRegex(hogpen.RunError, "^hogpen-actor.*training diverged"):
            self.train({"learn": diverging, "model": [{"linear": 8}] * 4, "stop.steps": 10**6})

    def test_a_sweep_has_a_point_for_each_setting(self):
        grid = {"actors.layout": ["threads", "streams"], "repeats": 1, "warmup": 0}
        sweep = hogpen.sweep({**CARTPOLE, "sweep": grid}, quiet=True)
        threads, streams = sweep.points
        self.assertEqual(threads.settings, {"actors.layout": "threads"})
        rate = hogpen.read_run(threads.folders[0]).steps_per_second
        self.assertEqual(threads.steps_per_second.median, rate)
        self.assertEqual((streams.status, streams.steps_per_second), ("skipped", None))

    def test_ctrl_c_or_pythons_death_stops_the_run_with_its_results_saved(self):
        for number, reason in ((signal.SIGINT, "SIGINT"), (signal.SIGKILL, "SIGTERM")):
            out = self.scratch / reason
            script = (
                "import signal, sys, hogpen; assert 'torch' not in sys.modules;"
                "signal.signal(signal.SIGINT, signal.default_int_handler);"
                f"hogpen.run({ENDLESS}, out={reason!r}, quiet=True)"
            )
            python = subprocess.Popen(
                [sys.executable, "-c", script],
                env=ENVIRONMENT,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self.addCleanup(python.kill)
            metrics = out / "metrics.jsonl"
            command.until(lambda at=metrics: at.exists() and at.stat().st_size)
            os.killpg(python.pid, number)
            self.assertEqual(python.wait(command.PATIENCE), -number)
            if number == signal.SIGKILL:
                command.until((out / "report.html").exists)
            result = json.loads((out / "result.json").read_text())
            self.assertEqual((result["status"], result["reason"]), ("interrupted", reason))


if __name__ == "__main__":
    command.main()
