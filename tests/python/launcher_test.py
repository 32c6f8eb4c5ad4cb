"""The installed `hogpen` script finds the program, and never only itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import command


class LauncherTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        # A package with no program beside it.
        shutil.copytree("python/hogpen", self.scratch / "lib/site/hogpen")
        self.script = self.write(
            "bin/hogpen", f"#!{sys.executable}\nfrom hogpen.__main__ import main\nmain()\n"
        )
        self.wrapper = self.write(
            "shims/hogpen", f'#!/bin/sh\nexec {sys.executable} -m hogpen "$@"'
        )

    def write(self, name, text):
        file = self.scratch / name
        file.parent.mkdir()
        file.write_text(text)
        file.chmod(0o755)
        return file

    def version(self, *programs, **variables):
        variables["PATH"] = os.pathsep.join(str(Path(each).parent) for each in programs)
        return subprocess.run(
            [self.script, "--version"],
            env={"PYTHONPATH": self.scratch / "lib/site", **variables},
            cwd=self.scratch,
            capture_output=True,
            text=True,
            timeout=command.PATIENCE,
            check=False,
        )

    def test_it_passes_over_scripts_that_lead_back_to_it(self):
        expected = self.hogpen("--version").stdout
        for named in ("", self.script, self.wrapper, "hogpen"):
            with self.subTest(named):
                scripts = (self.wrapper, self.script)
                done = self.version(*scripts, command.HOGPEN, HOGPEN_COMMAND=named)
                self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)
                alone = self.version(*scripts, HOGPEN_COMMAND=named)
                self.assertIn("cannot find the hogpen program", alone.stderr)

    def test_a_script_that_starts_the_program_is_used(self):
        own = self.write("own/start", f'#!/bin/sh\necho mine; exec {command.HOGPEN} "$@"')
        self.assertRegex(self.version(self.script, HOGPEN_COMMAND=own).stdout, "^mine\nhogpen ")


if __name__ == "__main__":
    command.main()
