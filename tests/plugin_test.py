"""Environments in shared libraries, built and run as a user would."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from tests import command
from tests.command import family, until

COUNTER = Path("tests/plugins/libcounter.so").absolute()
TABLE = COUNTER.with_name("libtable.so")
SHORT = ("actors.count=2", "stop.steps=4000", "--no-report")


class PluginTest(command.CommandTest):
    def config(self, library=COUNTER):
        path = self.scratch / "run.yaml"
        path.write_text(f"task: learn\nenv: plugin:{library}\n")
        return path

    def refused(self, *overrides, library=COUNTER):
        done = self.hogpen("check", self.config(library), *overrides)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assertIn("run.yaml:2: ", done.stderr)
        return done.stderr

    def compiled(self, source):
        words = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", self.scratch / "own.so"]
        subprocess.run(words, input=source, text=True, check=True)
        return "own.so"

    def example(self, name, header):
        """Builds it with the one command that it gives, and returns its folder."""
        top = self.scratch / "a folder"
        for file in (f"examples/plugin/{name}.c", f"examples/plugin/{name}.yaml", header):
            (top / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, top / file)
        example = top / "examples/plugin"
        line = re.search(r"cc -.*", (example / f"{name}.c").read_text())[0]
        self.assertIn(line, Path("docs/plugins.md").read_text())
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fvisibility=hidden"]
        subprocess.run([*shlex.split(line), *strict], cwd=top, check=True)
        return example

    def test_the_example_with_two_agents_and_continuous_actions_is_learned(self):
        example = self.example("meet", "envs/plugin/hogpen_batch.h")
        run = self.run_to_end(example / "meet.yaml", "actors.count=2")
        # Standing still costs about 42, and running straight at each other about 5.
        returns = run.result()["eval"]["agent_returns"]
        self.assertEqual(list(returns), ["red", "blue"])
        self.assertGreater(min(returns.values()), -7)
        scored = self.hogpen("eval", run.folder, "--gif", "meet.gif", "--json")
        self.assertEqual(json.loads(scored.stdout)["agent_returns"], returns)

    def test_a_batch_with_every_kind_of_array_keeps_to_its_masks_under_every_layout(self):
        weights = {
            self.run_to_end(
                self.config(TABLE),
                f"actors.layout={layout}",
                "learn={update: lockstep, rollout: 16}",
                "restarts.limit=0",
                *SHORT,
            ).weights()
            for layout in ("processes", "threads", "server")
        }
        self.assertEqual(len(weights), 1)

    def test_a_faulty_batch_is_refused_with_the_cause(self):
        for options, expected in {
            "nameless": "its observation must have a name of its own for each of its arrays",
            "sizeless": 'its observation "moves" must have sizes of 1 or more',
            "kindless": "kind must be HOGPEN_FLOATS",
            "huge": "its observation must have 1 to 16777216 values",
            "twins": "its agents must have names of their own",
            "pictures": "no function hogpen_batch_draw",
            "forgets": 'in hogpen_batch_reset, agent "north" of environment 0 gave an observation',
            "unannounced": "set takes_turns",
        }.items():
            self.assertIn(expected, self.refused(f"plugin.options={options}", library=TABLE))

    def test_the_example_builds_with_its_one_command_and_is_learned(self):
        example = self.example("grid", "envs/plugin/hogpen_plugin.h")
        run = self.run_to_end(example / "grid.yaml", "learn.update=lockstep", "actors.count=2")
        self.assertEqual(run.result()["reason"], "stop.mean_return")
        self.assertEqual(run.result()["eval"]["mean_return"], 1)
        self.assertIn(f"plugin:{example}/grid.so", (run.folder / "config.yaml").read_text())

    def test_every_layout_loads_it_after_forking_and_gets_the_same_weights(self):
        weights = {
            self.run_to_end(
                self.config(),
                "plugin.options=truncate fresh",
                "learn.update=lockstep",
                f"actors.layout={layout}",
                *SHORT,
            ).weights()
            for layout in ("processes", "threads", "async", "server")
        }
        self.assertEqual(len(weights), 1)

    def test_what_is_no_plugin_is_refused(self):
        (self.scratch / "text.so").write_text("text")
        self.assertIn("absent.so: No such file", self.refused(library="absent.so"))
        self.assertIn("not a file", self.refused(library="."))
        self.assertIn("text.so: cannot load it", self.refused(library="text.so"))
        self.assertIn("needs a path", self.hogpen("check", self.config(), "env='plugin:'").stderr)
        version = "int hogpen_abi_version(void) { return %s; }"
        for source, expected in {
            "int other;": "no function hogpen_abi_version",
            version % 3: "ABI version is 3, but this hogpen has 1 and 2",
            version % 2: "no function hogpen_batch_create; define it as hogpen_batch.h",
            version % 1: "no function hogpen_create",
            "int missing(void);" + version % "missing()": "undefined symbol: missing",
        }.items():
            self.assertIn(expected, self.refused(library=self.compiled(source)))

    def test_a_faulty_plugin_is_refused_with_the_cause(self):
        for options, expected in {
            "refuse {0} %s": "hogpen_create failed: refuse {0} %s",
            "nothing": "left *env null",
            "exit": "exited with status 0 while it was loaded, or in hogpen_create",
            "crash": "killed by SIGSEGV in hogpen_reset",
            "spec 0": "its shape is {0, 0, 0}",
            "spec 4 4": "its shape is {4, 4, 0}",
            "spec 4 -4 -4": "its shape is {4, -4, -4}",
            "spec 65536 65536 65536": "its shape is {65536, 65536, 65536}",
            "spec 4 0 0 7": "its type is 7",
            "spec 4 0 0 0 nan": "its scale is nan",
            "spec 4 0 0 0 1 0": "it has 0 actions",
            "spec 4 0 0 0 1 1000000": "it has 1000000 actions",
            "spec 4 0 0 0 1 2 0 5": "its picture is 0x5",
            "spec 4 0 0 0 1 2 5 5 0": "its steps_per_second is 0",
            "long": "wrote more than the 24 bytes",
            "short": "must write every value",
            "nan-value": "a value that is not finite",
            "nan-reward": "gave the reward nan",
        }.items():
            self.assertIn(expected, self.refused(f"plugin.options='{options}'"))
        self.assertIn("it hung", self.refused("plugin.options=hang", "deadlines.startup=0.2"))

    def test_check_prints_only_the_configuration_and_that_runs_again(self):
        done = self.hogpen("check", self.config(), "plugin.options='chatter: #1'")
        self.assertEqual((done.returncode, done.stderr), (0, "chatter\n"))
        (self.scratch / "again.yaml").write_text(done.stdout)
        self.assertIn('options: "chatter: #1"', self.hogpen("check", "again.yaml").stdout)

    def test_a_crash_or_a_hang_in_the_evaluation_does_not_end_the_run(self):
        endless = ("actors.count=1", "stop.steps=1e15", "report_seconds=0.05", "eval.every=1000")
        settings = ("plugin.options=truncate", "deadlines.progress=2", *endless)
        run = self.start(self.config(), *settings).under_way()

        def evaluations():
            return sum(len(line["evals"]) for line in run.metrics())

        for count, (number, cause) in enumerate(
            ((signal.SIGSEGV, "was killed by SIGSEGV"), (signal.SIGSTOP, "were silent for 2 s"))
        ):
            before = evaluations()
            until(lambda before=before: evaluations() > before + 1)
            names = {name: pid for pid, name in family(run.process.pid).items()}
            os.kill(names["hogpen-eval-env"], number)
            until(lambda count=count: len(run.restarts()) > count)
            self.assertIn(cause, run.restarts()[count]["cause"])
        self.assertNotIn("libcounter", Path(f"/proc/{run.process.pid}/maps").read_text())
        run.process.send_signal(signal.SIGINT)
        self.assertEqual(run.finish(130).result()["eval_restarts"], 2)
        self.assertEqual(family(run.process.pid), {})

    def test_the_runs_evaluation_equals_one_in_the_commands_own_process(self):
        run = self.run_to_end(self.config(), "plugin.options=truncate", *SHORT)
        again = json.loads(self.hogpen("eval", run.folder, "--json").stdout)
        self.assertAlmostEqual(again["mean_return"], run.result()["eval"]["mean_return"])

    def test_a_later_error_fails_the_run_with_the_plugins_words(self):
        for options, expected in {
            "terminate tire": "hogpen_reset failed: too tired",
            "terminate fickle": "its observations or actions changed",
        }.items():
            run = self.start(self.config(), f"plugin.options={options}", *SHORT).finish(1)
            self.assertIn(f"plugin {COUNTER}: {expected}", run.result()["reason"])


if __name__ == "__main__":
    command.main()
