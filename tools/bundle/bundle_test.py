"""Unpacks a bundle away from the build, and runs its tests as a user would."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TEST = "//tools/bundle/testdata:sample_test"


class BundleTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        archive = "tools/bundle/testdata/sample.tar.gz"
        subprocess.run(["tar", "-xzf", archive, "-C", folder.name], check=True)
        self.root = Path(folder.name, "hogpen")

    def run_tests(self, *arguments, ending="skip"):
        return subprocess.run(
            [sys.executable, self.root / "run_tests", *arguments],
            cwd="/",
            env={"PATH": os.defpath, "SAMPLE_ENDING": ending},
            capture_output=True,
            text=True,
            check=False,
        )

    def test_holds_one_folder_of_stripped_programs_and_no_links(self):
        self.assertEqual(list(self.root.parent.iterdir()), [self.root])
        self.assertEqual([path for path in self.root.rglob("*") if path.is_symlink()], [])
        self.assertTrue(os.access(self.root / "run_tests", os.X_OK))
        program = self.root / "tools/bundle/testdata/sample_test"
        self.assertNotIn(b".symtab", program.read_bytes())

    def test_finds_data_and_shows_a_skip(self):
        result = self.run_tests("sample")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn(f"SKIPPED {TEST} Sample.EndsAsTold: told to skip\n", result.stdout)
        self.assertTrue(result.stdout.endswith("\n1 passed, 0 failed, 1 skipped\n"))

    def test_shows_a_failure_with_its_output(self):
        result = self.run_tests(ending="fail")
        self.assertEqual(result.returncode, 1)
        self.assertIn("told to fail", result.stdout)
        self.assertTrue(result.stdout.endswith("\n1 passed, 1 failed, 0 skipped\n"))

    def test_counts_a_crash_as_a_failure(self):
        result = self.run_tests(ending="crash")
        self.assertEqual(result.returncode, 1)
        self.assertIn(f"FAILED {TEST}: exit status 3", result.stdout)

    def test_ends_a_test_that_hangs(self):
        result = self.run_tests("--timeout=0.2", ending="hang")
        self.assertEqual(result.returncode, 1)
        self.assertIn(f"FAILED {TEST}: timed out", result.stdout)

    def test_refuses_a_filter_that_matches_nothing(self):
        result = self.run_tests("smaple")
        self.assertEqual(result.returncode, 2)
        self.assertIn(TEST, result.stderr)


if __name__ == "__main__":
    unittest.main()
