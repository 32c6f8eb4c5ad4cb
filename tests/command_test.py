"""The command's arguments, output and files."""

import contextlib
import json
import os
import pty
import struct
import zlib

from tests import command
from tests.command import CONFIGS

SHORT = ("stop.mean_return=none", "stop.steps=5000")
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


class UsageTest(command.CommandTest):
    def test_help(self):
        for arguments, word in (
            (["--help"], "check"),
            (["run", "-h"], "--out"),
            (["keys"], "seed"),
        ):
            done = self.hogpen(*arguments)
            self.assertEqual(done.returncode, 0)
            self.assertIn(word, done.stdout)

    def test_misuse_exits_with_2_and_makes_no_folder(self):
        catch = CONFIGS / "catch.yaml"
        for arguments, message in (
            ([], "run"),
            (["rnu"], 'did you mean "run"?'),
            (["run"], "CONFIG"),
            (["run", "missing.yaml"], "No such file"),
            (["run", "."], "Is a directory"),
            (["run", catch, "--fast"], "--fast"),
            (["run", catch, "actors.cont=2"], 'did you mean "count"?'),
            (["run", catch, "device=cuda"], "needs a GPU"),
            (["run", catch, "--out", "/dev/null/run"], "cannot write to the folder"),
        ):
            with self.subTest(arguments):
                done = self.hogpen(*arguments, env=NO_GPU)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)
                self.assertEqual(list(self.scratch.iterdir()), [])

    def test_check_prints_a_configuration_that_checks_the_same(self):
        first = self.hogpen("check", CONFIGS / "infer.yaml", env=NO_GPU).stdout
        self.assertIn("fell back to the CPU", first)
        (self.scratch / "again.yaml").write_text(first)
        second = self.hogpen("check", "again.yaml").stdout
        self.assertIn("device: cpu", second)
        self.assertTrue(first.endswith(second))

    def test_relative_paths_mean_the_callers_folder_under_bazel_run(self):
        caller = self.scratch / "caller é"
        caller.mkdir()
        (caller / "a b.yaml").write_text("task: backprop\nstop: {steps: 3}\n")
        done = self.hogpen("run", "a b.yaml", env={"BUILD_WORKING_DIRECTORY": str(caller)})
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(len(list(caller.glob("runs/a b-*/result.json"))), 1)

    def test_an_earlier_run_is_never_overwritten(self):
        run = self.run_to_end("cartpole.yaml", *SHORT)
        before = run.weights()
        done = self.hogpen("run", CONFIGS / "catch.yaml", "--out", run.folder)
        self.assertEqual(done.returncode, 2)
        self.assertIn("already holds", done.stderr)
        self.assertEqual(run.weights(), before)


class OutputTest(command.CommandTest):
    BRIEF = ("stop.mean_return=none", "stop.steps=none", "stop.seconds=1", "report_seconds=0.1")

    def on_terminal(self, **variables):
        reader, writer = pty.openpty()
        run = self.start("catch.yaml", *self.BRIEF, stdout=writer, env=variables)
        os.close(writer)
        shown = b""
        # A terminal signals its end with an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
        os.close(reader)
        run.finish()
        return shown.decode()

    def test_a_pipe_gets_plain_lines(self):
        run = self.run_to_end("cartpole.yaml", *self.BRIEF)
        self.assertRegex(run.out, r"(?s)engine +fused.* steps .*/s +return .* left\n.*finished")
        self.assertNotIn("\033", run.out)
        self.assertEqual(run.result()["reason"], "stop.seconds")

    def test_a_terminal_gets_colour_unless_no_color_is_set(self):
        self.assertRegex(self.on_terminal(), r"\033\[[\d;]+mfinished")
        plain = self.on_terminal(NO_COLOR="1")
        self.assertIn("finished", plain)
        self.assertNotRegex(plain, r"\033\[[\d;]*m")

    def test_the_run_outlives_its_reader(self):
        reader, writer = os.pipe()
        os.close(reader)
        run = self.start("cartpole.yaml", *self.BRIEF, stdout=writer).finish()
        os.close(writer)
        self.assertEqual(run.result()["status"], "finished")

    def test_the_folder_describes_the_run(self):
        run = self.run_to_end("cartpole.yaml", *SHORT, "actors.count=2")
        result = run.result()
        self.assertEqual((result["format"], result["engine"], result["steps"]), (1, "fused", 5000))
        self.assertAlmostEqual(result["steps_per_second"] * result["seconds"], 5000)
        self.assertEqual([actor["restarts"] for actor in result["actors"]], [0, 0])
        self.assertEqual(result["eval"]["episodes"], 100)
        self.assertGreater(result["startup_seconds"], 0)
        self.assertGreater(result["machine"]["cores"], 0)
        self.assertEqual(run.metrics()[-1]["steps"], 5000)

        weights = run.weights()
        (length,) = struct.unpack("<Q", weights[:8])
        metadata = json.loads(weights[8 : 8 + length])["__metadata__"]
        self.assertEqual(int(metadata["crc32"], 16), zlib.crc32(weights[8 + length :]))


if __name__ == "__main__":
    command.main()
