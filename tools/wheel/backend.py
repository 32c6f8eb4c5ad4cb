"""Lets pip, uv and `python -m build` work on a checkout, by calling Bazel (PEP 517 and 660)."""

import io
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools.wheel import pack

_VERSION: str = runpy.run_path("version.bzl")["VERSION"]


def _metadata() -> bytes:
    return pack.metadata(_VERSION, Path("tools/wheel/METADATA"), Path("README.md"))


def _bazel(*arguments: str) -> None:
    # pip's isolation would hide this environment's PyTorch, and break the set-up's own pip.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER", "PIP_CONSTRAINT")
    environment = {name: value for name, value in os.environ.items() if name not in hiding}
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"
    # In batch mode it leaves no server behind.
    subprocess.run(["tools/bazel", "--batch", *arguments], env=environment, check=True)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's copy of the source is temporary, so it should leave no outputs behind.
    with tempfile.TemporaryDirectory(prefix="hogpen-wheel-") as scratch:
        _bazel(
            f"--output_base={scratch}/output", "build", f"--symlink_prefix={scratch}/", "//:wheel"
        )
        wheel = next(Path(scratch, "bin/dist").glob("*.whl"))
        return Path(shutil.copyfile(wheel, Path(wheel_directory, wheel.name))).name


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """The package is then the checkout's, and finds the command in its bazel-bin."""
    _bazel("build", "//:hogpen")
    wheel = Path(wheel_directory, f"hogpen-{_VERSION}-py3-none-linux_x86_64.whl")
    pack.write(_VERSION, {"hogpen.pth": os.fsencode(Path("python").resolve())}, _metadata(), wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the files that git tracks, so it needs a checkout."""
    listing = subprocess.run(["git", "ls-files", "-z"], stdout=subprocess.PIPE, check=True).stdout
    root = f"hogpen-{_VERSION}"
    with tarfile.open(Path(sdist_directory, f"{root}.tar.gz"), "w:gz") as tar:
        for name in filter(os.path.lexists, os.fsdecode(listing).split("\0")):
            tar.add(name, f"{root}/{name}")
        entry = tarfile.TarInfo(f"{root}/PKG-INFO")
        entry.size = len(_metadata())
        tar.addfile(entry, io.BytesIO(_metadata()))
    return f"{root}.tar.gz"
