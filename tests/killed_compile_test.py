"""However a run ends while it compiles, nothing of the compiler is left."""

import os
import signal
import sys

from tests import command
from tests.command import family, until

# As a real one does, it has a temporary file, and a program of its own do the work.
COMPILER = '#!/bin/sh\nmktemp\nsleep 1000 &\ntouch "$STARTED"\nwait\n'


class KilledCompileTest(command.CommandTest):
    def compile(self, *overrides, **variables):
        (self.scratch / "cxx").write_text(COMPILER)
        (self.scratch / "cxx").chmod(0o755)
        (self.scratch / "tmp").mkdir(exist_ok=True)
        (started := self.scratch / "started").unlink(missing_ok=True)
        folders = {"CXX": "cxx", "HOGPEN_CACHE": "cache", "TMPDIR": "tmp", "STARTED": "started"}
        variables |= {name: str(self.scratch / path) for name, path in folders.items()}
        run = self.start(
            "cartpole.yaml",
            *overrides,
            env=os.environ | variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        until(lambda: started.exists() or run.process.poll() is not None)
        self.assertTrue(started.exists())
        return run

    def assert_nothing_is_left(self, run):
        until(lambda: not family(run.process.pid))
        self.assertEqual([*self.scratch.glob("cache/*/building*"), *self.scratch.glob("tmp/*")], [])

    def header(self):
        (self.scratch / "world.h").write_text("")
        return f"env=source:{self.scratch}/world.h"

    def test_a_signal_to_the_run_or_to_its_group(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
            for send in (os.kill, os.killpg):
                with self.subTest(number=number, send=send):
                    run = self.compile(self.header())
                    send(run.process.pid, number)
                    self.assert_nothing_is_left(run.finish(-number))

    def test_a_compiler_that_takes_too_long(self):
        run = self.compile(self.header(), "deadlines.startup=1").finish(2)
        self.assertIn("taking too long", run.err)
        self.assert_nothing_is_left(run)

    def test_the_build_of_the_torch_engine(self):
        (wheel := self.scratch / "site/torch").mkdir(parents=True)
        (wheel / "__init__.py").write_text("")
        (wheel / "version.py").write_text("__version__ = '99.0.0'\n")
        variables = {"HOGPEN_PYTHON": sys.executable, "PYTHONPATH": str(wheel.parent)}
        run = self.compile("engine=torch", "device=cpu", **variables)
        run.process.kill()
        self.assert_nothing_is_left(run.finish(-signal.SIGKILL))


if __name__ == "__main__":
    command.main()
