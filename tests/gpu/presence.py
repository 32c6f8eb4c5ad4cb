"""Cases that need a GPU."""

import functools
import subprocess

from tests import command


@functools.cache
def why_no_gpu():
    check = [command.HOGPEN, "check", command.CONFIGS / "infer.yaml", "device=cuda"]
    return subprocess.run(check, capture_output=True, text=True, check=False).stderr


class GpuCase(command.CommandTest):
    def setUp(self):
        super().setUp()
        if "needs a GPU" in why_no_gpu():
            self.skipTest(why_no_gpu().partition(", but ")[2].partition(";")[0])
