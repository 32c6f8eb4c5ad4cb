import importlib
import os
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from tools.setup import components, pins
from tools.setup.cache import SetupError


class ComponentsTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()
        for patch in (
            mock.patch.dict(os.environ, {"PATH": str(self.root / "bin")}, clear=True),
            mock.patch.object(sys, "path", [str(self.root)]),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        importlib.invalidate_caches()
        return path

    def write_bazel(self, name, version):
        return self.write(name, f"#!/bin/sh\necho 'bazel {version}'\n")

    def test_missing_compiler_says_what_to_install(self):
        self.write("bin/gcc")
        with self.assertRaisesRegex(SetupError, r"g\+\+ not found.*apt install g\+\+"):
            components.check_compiler()

    def test_takes_only_a_suitable_bazel(self):
        self.assertIsNone(components.users_bazel())
        for version, suits in {"6.5.0": 0, "7.3.2": 0, "7.4.0": 1, "7.10.1": 1, "8.0.0": 0}.items():
            with self.subTest(version):
                program = self.write_bazel("bin/bazel", version)
                expected = components.Bazel(program) if suits else None
                self.assertEqual(components.users_bazel(), expected)

    def test_goes_around_the_script_of_a_conda_bazel(self):
        self.write("bin/bazel", "#!/bin/sh\nexit 1\n")
        real = self.write_bazel("bin/bazel-real", "7.7.1")
        self.write("lib/jvm/release")
        unpacked = self.write("share/bazel/install/abc/install_base_key", "abc").parent
        self.assertEqual(
            components.bazel(), components.Bazel(real, self.root / "lib/jvm", unpacked)
        )

    def test_postdates_an_unpacked_bazel(self):
        self.write("base/install_base_key")
        tool = self.write("base/tools/wrapper")
        components.postdate(self.root / "base")
        self.assertGreater(tool.stat().st_mtime, time.time() + 9.5 * 365 * 24 * 3600)

    def test_takes_only_the_pinned_torch(self):
        self.assertFalse(components.has_pinned_torch())
        for name in ("__init__.py", "include/ATen/ATen.h", "lib/libtorch_cpu.so"):
            self.write(f"torch/{name}")
        self.write("torch/version.py", "__version__ = '2.4.0'")
        self.assertFalse(components.has_pinned_torch())
        self.write("torch/version.py", f"__version__ = '{pins.TORCH_VERSION}+cpu'")
        self.assertEqual(components.python(), Path(sys.executable))

    def test_refuses_a_chosen_python_that_does_not_exist(self):
        os.environ["HOGPEN_PYTHON"] = "pyhton"
        with self.assertRaisesRegex(SetupError, 'HOGPEN_PYTHON is "pyhton"'):
            components.python()


if __name__ == "__main__":
    unittest.main()
