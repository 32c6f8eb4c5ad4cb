"""Lets pip install a checkout or a git URL, by having Bazel build the wheel (PEP 517)."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's isolation would hide this environment's PyTorch, and break the set-up's own pip.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER", "PIP_CONSTRAINT")
    environment = {name: value for name, value in os.environ.items() if name not in hiding}
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"
    # pip's copy of the source is temporary, so it should leave no server and no outputs behind.
    with tempfile.TemporaryDirectory(prefix="hogpen-wheel-") as scratch:
        bazel = ["tools/bazel", "--batch", f"--output_base={scratch}/output"]
        build = [*bazel, "build", f"--symlink_prefix={scratch}/", "//:wheel"]
        subprocess.run(build, env=environment, check=True)
        return Path(shutil.copy(next(Path(scratch, "bin").glob("*.whl")), wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise RuntimeError("hogpen has no source distribution; install it from git, or build a wheel")
