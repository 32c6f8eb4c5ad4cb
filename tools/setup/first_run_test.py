import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tools.setup import cache, components, first_run, pins

CATCH = "task: learn\nenv: catch\nmodel: small_conv\nlearn: {gamma: 0.9}\n"


class FirstRunTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        for patch in (
            mock.patch.dict(os.environ, {"HOGPEN_CACHE": folder.name}, clear=True),
            mock.patch.object(components, "has_pinned_torch", return_value=False),
            mock.patch.object(first_run, "_GPU_DRIVERS", [self.root / "driver"]),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def does_without(self, *overrides, text=CATCH):
        (config := self.root / "run.yaml").write_text(text)
        return first_run.does_without_torch(
            ["run", "//:hogpen", "--", "run", str(config), *overrides]
        )

    def test_only_a_run_of_a_built_in_environment_does_without(self):
        self.assertTrue(self.does_without("seed=3", "learn.gamma=0.5"))
        for line in ("env: GYM:CartPole-v1", "engine: torch", "device: cuda", "model: {file: a}"):
            self.assertFalse(self.does_without(text=CATCH + line), line)
            self.assertFalse(self.does_without(line.replace(": ", "=")), line)
        self.assertFalse(self.does_without("model.file=net.model"))
        self.assertFalse(self.does_without("precision=bfloat16"))
        self.assertTrue(first_run.does_without_torch(["shutdown"]))
        for arguments in ("build //:hogpen", "test //...", "run //:hogpen -- tune run.yaml"):
            self.assertFalse(first_run.does_without_torch(arguments.split()), arguments)

    def test_a_machine_with_a_gpu_gets_all(self):
        (self.root / "driver").touch()
        self.assertFalse(self.does_without())

    def test_pytorch_is_used_once_it_is_installed(self):
        cache.ensure("pytorch", pins.PYTHON, lambda _: None)
        self.assertFalse(self.does_without())


if __name__ == "__main__":
    unittest.main()
