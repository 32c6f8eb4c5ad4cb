import multiprocessing
import os
import signal
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tools.setup.cache import SetupError, cache_root, ensure
from tools.setup.installers import run

FORK = multiprocessing.get_context("fork")


def install(folder):
    (folder / "tool").write_text("whole")


def must_not_install(folder):
    raise AssertionError(f"installed into {folder}")


class CacheTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name, "not yet made")
        patch = mock.patch.dict(os.environ, HOGPEN_CACHE=str(self.root))
        patch.start()
        self.addCleanup(patch.stop)

    def test_installs_once(self):
        folder = ensure("tool", ["1"], install)
        self.assertEqual(folder.parent, self.root)
        self.assertEqual(ensure("tool", ["1"], must_not_install), folder)

    def test_another_pin_gets_another_folder(self):
        self.assertNotEqual(ensure("tool", ["1"], install), ensure("tool", ["2"], install))

    def test_killed_install_is_redone_from_nothing(self):
        def die_halfway(folder):
            (folder / "half").touch()
            os.kill(os.getpid(), signal.SIGKILL)

        child = FORK.Process(target=ensure, args=("tool", ["1"], die_halfway))
        child.start()
        child.join()
        self.assertEqual(len(list(self.root.glob("*/half"))), 1)

        folder = ensure("tool", ["1"], install)
        self.assertEqual((folder / "tool").read_text(), "whole")
        self.assertFalse((folder / "half").exists())

    def test_failed_installer_is_named_and_tried_again(self):
        with self.assertRaisesRegex(SetupError, "`false` failed with status 1"):
            ensure("tool", ["1"], lambda _: run("false"))
        self.assertTrue((ensure("tool", ["1"], install) / "tool").exists())

    def test_second_process_waits_for_the_first(self):
        installing, waiting = FORK.Event(), FORK.Event()

        def install_once_awaited(folder):
            installing.set()
            waiting.wait(30)
            install(folder)

        child = FORK.Process(target=ensure, args=("tool", ["1"], install_once_awaited))
        child.start()
        self.addCleanup(child.join)
        self.assertTrue(installing.wait(30))
        with mock.patch("tools.setup.cache.say", lambda _: waiting.set()):
            folder = ensure("tool", ["1"], must_not_install)
        self.assertTrue(waiting.is_set())
        self.assertEqual((folder / "tool").read_text(), "whole")

    def test_default_root_follows_xdg(self):
        os.environ.update(HOGPEN_CACHE="", XDG_CACHE_HOME="/xdg")
        self.assertEqual(cache_root(), Path("/xdg/hogpen"))


if __name__ == "__main__":
    unittest.main()
