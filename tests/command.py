"""Runs the real hogpen command, as a user would, for the tests that need whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

HOGPEN = str(Path(os.environ.get("HOGPEN_UNDER_TEST", "hogpen")).absolute())
CONFIGS = Path("configs").absolute()
# Only a hang takes this long.
PATIENCE = 240


def until(condition):
    """Polls for something that another process will do, and returns it."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return found


def _living(field, wanted):
    """The names, by process id, of those that have this number in that field of their stat."""
    members = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, tail = stat.read_text().rpartition(") ")
        except OSError:
            continue
        fields = tail.split()
        if fields and int(fields[field]) == wanted and fields[0] != "Z":
            members[int(stat.parent.name)] = head.partition("(")[2]
    return members


def family(pid):
    """The name of each living process in the session that `pid` leads, by process id."""
    return _living(3, pid)


def children(pid):
    return _living(1, pid)


class Run:
    """A `hogpen run` in a session of its own."""

    def __init__(self, folder, config, overrides, **options):
        self.folder = folder
        self.process = subprocess.Popen(
            [HOGPEN, "run", CONFIGS / config, *overrides, "--out", folder],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
            start_new_session=True,
        )

    def under_way(self):
        metrics = self.folder / "metrics.jsonl"
        until(lambda: self.process.poll() is not None or (metrics.exists() and self.metrics()))
        assert self.process.poll() is None, self.process.communicate()
        return self

    def actor(self, index, missing_ok=False):
        names = {name: pid for pid, name in family(self.process.pid).items()}
        name = f"hogpen-actor-{index}"
        return names.get(name) if missing_ok else names[name]

    def finish(self, status=0):
        self.out, self.err = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == status, (self.process.returncode, self.out, self.err)
        return self

    def close(self):
        with self.process:
            self.process.kill()

    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    def metrics(self):
        lines = (self.folder / "metrics.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def restarts(self):
        return [restart for line in self.metrics() for restart in line["restarts"]]

    def checkpoints(self):
        return sorted(self.folder.glob("checkpoints/*.safetensors"))

    def saved_steps(self):
        return max((int(path.stem.removeprefix("step-")) for path in self.checkpoints()), default=0)

    def weights(self):
        return (self.folder / "model.safetensors").read_bytes()


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def hogpen(self, *arguments, **options):
        return subprocess.run(
            [HOGPEN, *arguments],
            cwd=self.scratch,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
            **options,
        )

    def start(self, config, *overrides, folder=None, **options):
        run = Run(folder or Path(tempfile.mkdtemp(dir=self.scratch)), config, overrides, **options)
        self.addCleanup(run.close)
        return run

    def succeed(self, *arguments):
        done = self.hogpen(*arguments)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def run_to_end(self, config, *overrides):
        return self.start(config, *overrides).finish()


def main():
    """Like unittest.main, but leaves a report in which a skipped case shows as skipped."""
    suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    report = ElementTree.Element("testsuite")
    cases = {
        case.id(): ElementTree.SubElement(report, "testcase", name=case.id().split(".", 1)[1])
        for group in suite
        for case in group
    }
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    for tag, found in (("skipped", result.skipped), ("failure", result.failures + result.errors)):
        for case, message in found:
            element = cases.get(getattr(case, "test_case", case).id(), report)
            ElementTree.SubElement(element, tag, message=message)
    if path := os.environ.get("XML_OUTPUT_FILE"):
        ElementTree.ElementTree(report).write(path)
    sys.exit(not result.wasSuccessful())
