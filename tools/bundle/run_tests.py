#!/usr/bin/env python3
"""Runs the bundle's tests, against the PyTorch of the Python that runs this script."""

import argparse
import contextlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.results.junit import Tally

_ROOT = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Test:
    """An entry of tests.json."""

    name: str
    program: str
    args: list[str]
    env: dict[str, str]
    seconds: float
    exclusive: bool


def _environment() -> dict[str, str]:
    """What Bazel gives a test, and the way to LibTorch: a test's RUNPATH is the build machine's."""
    folders = [os.environ.get("LD_LIBRARY_PATH", "")]
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        package = Path(torch.origin).parent
        folders += map(str, [package / "lib", *package.parent.glob("nvidia/cu[0-9]*/lib")])
    return {
        **os.environ,
        "HOGPEN_PYTHON": sys.executable,
        "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
        "PYTHONPATH": ":".join(
            filter(None, [str(_ROOT), str(_ROOT / "python"), os.environ.get("PYTHONPATH")])
        ),
        "TEST_SRCDIR": str(_ROOT.parent),
        "TEST_WORKSPACE": _ROOT.name,
    }


class Runner:
    """Runs tests, from any number of threads, and keeps their tally."""

    def __init__(self, seconds: float | None, verbose: bool) -> None:
        self.tally = Tally()
        self.interrupted = threading.Event()
        self._seconds = seconds
        self._verbose = verbose
        self._environment = _environment()
        self._lock = threading.Lock()

    def run(self, test: Test) -> None:
        if self.interrupted.is_set():
            return
        with tempfile.TemporaryDirectory() as folder:
            report, log, scratch = (Path(folder, name) for name in ("test.xml", "log", "tmp"))
            scratch.mkdir()
            paths = {"TEST_TMPDIR": str(scratch), "XML_OUTPUT_FILE": str(report)}
            start = time.monotonic()
            failure = self._execute(test, self._environment | paths | test.env, log)
            with self._lock:
                if failure or self._verbose:
                    print(log.read_text(errors="replace"), end="")
                seconds = time.monotonic() - start
                print(f"{test.name}: {failure or 'ok'} ({seconds:.1f} s)", flush=True)
                self.tally.add(test.name, report, failure)

    def _execute(self, test: Test, environment: dict[str, str], log: Path) -> str | None:
        """Returns how the test failed, if it did."""
        interpreter = [sys.executable] if test.program.endswith(".py") else []
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*interpreter, str(_ROOT / test.program), *test.args],
                cwd=_ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + (self._seconds or test.seconds)
        try:
            # Ends when the test does, at the deadline, or on an interrupt.
            while (status := process.poll()) is None:
                if time.monotonic() > deadline:
                    return "timed out"
                if self.interrupted.wait(0.02):
                    return "interrupted"
            return f"exit status {status}" if status else None
        finally:
            # The test's own process group, so that its actors do not outlive it.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the tests whose name has one of these")
    parser.add_argument("-j", "--jobs", type=int, default=max(1, len(os.sched_getaffinity(0)) // 2))
    parser.add_argument("--timeout", type=float, help="seconds a test; default: the test's own")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every test's output")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error(f"--jobs is {options.jobs}; expected 1 or more")

    known = [Test(**entry) for entry in json.loads((_ROOT / "tests.json").read_text())]
    for word in options.filters:
        if not any(word in test.name for test in known):
            parser.error(f'no test matches "{word}" among: {" ".join(t.name for t in known)}')
    tests = [test for test in known if any(word in test.name for word in options.filters or [""])]

    runner = Runner(options.timeout, options.verbose)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: runner.interrupted.set())
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(runner.run, [test for test in tests if not test.exclusive]))
    for test in tests:
        if test.exclusive:
            runner.run(test)
    print(runner.tally.summary())
    return 1 if runner.tally.failed or runner.interrupted.is_set() else 0


if __name__ == "__main__":
    sys.exit(main())
