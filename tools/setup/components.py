"""Finds each thing that a build needs: the user's if it suits, else the cache's."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tools.setup import pins
from tools.setup.cache import SetupError, is_installed
from tools.setup.installers import from_conda_forge, from_pypi, from_wheel


@dataclass(frozen=True)
class Bazel:
    program: Path
    # None where the program finds these by itself.
    java_home: Path | None = None
    install_base: Path | None = None


def check_compiler() -> None:
    names = [os.environ["CC"]] if os.environ.get("CC") else ["gcc", "g++"]
    for name in names:
        if not shutil.which(name):
            raise SetupError(
                f"{name} not found; install g++ 12 or newer (Debian, Ubuntu: apt install g++), "
                "or name a C++20 compiler in CC"
            )


def _conda_bazel(prefix: Path) -> Bazel:
    # conda-forge's `bazel` is a script that splits arguments at spaces. The package comes unpacked,
    # and only that copy of Bazel's helper programs finds the prefix's libraries.
    keys = sorted(prefix.glob("share/bazel/install/*/install_base_key"))
    unpacked = next((key.parent for key in keys if key.read_text() == key.parent.name), None)
    return Bazel(prefix / "bin/bazel-real", prefix / "lib/jvm", unpacked)


def postdate(install_base: Path) -> None:
    """Keeps a packaged Bazel usable: it calls a file corrupt unless dated nine years ahead."""
    year = 365 * 24 * 3600
    key = install_base / "install_base_key"
    if key.stat().st_mtime > time.time() + 9.5 * year:
        return
    date = time.time() + 10 * year
    for path in [*(path for path in install_base.rglob("*") if path != key), key]:
        os.utime(path, (date, date))


def users_bazel() -> Bazel | None:
    """Returns the Bazel on PATH, if it is of a version that builds this workspace."""
    found = shutil.which("bazel")
    if not found:
        return None
    program = Path(found).resolve()
    if program == Path(__file__).resolve().parents[1] / "bazel":
        return None
    is_conda = (
        program.with_name("bazel-real").exists() and (program.parents[1] / "lib/jvm").exists()
    )
    candidate = _conda_bazel(program.parents[1]) if is_conda else Bazel(program)
    answer = subprocess.run(
        [candidate.program, "--version"],
        # In the checkout, a launcher such as Bazelisk would hand over to tools/bazel.
        cwd="/",
        env={**os.environ, "USE_BAZEL_VERSION": pins.BAZEL_VERSION},
        capture_output=True,
        text=True,
        check=False,
    )
    version = re.match(r"bazel (\d+)\.(\d+)", answer.stdout)
    if version and pins.OLDEST_BAZEL <= (int(version[1]), int(version[2])) < (8, 0):
        return candidate
    return None


def bazel() -> Bazel:
    # Bazelisk and Bazel's own launcher script run tools/bazel with their choice in BAZEL_REAL.
    if real := os.environ.get("BAZEL_REAL"):
        return Bazel(Path(real))
    if users := users_bazel():
        return users
    ours = _conda_bazel(from_conda_forge("bazel", pins.BAZEL))
    if ours.install_base:
        postdate(ours.install_base)
    return ours


def has_pinned_torch() -> bool:
    """Whether this Python has the pinned torch. Does not import it, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return False
    package = Path(spec.origin).parent
    # conda's builds keep the libraries elsewhere.
    if not (package / "lib/libtorch_cpu.so").exists() or not (package / "include/ATen").exists():
        return False
    version = re.search(r"__version__ = ['\"]([^+'\"]+)", (package / "version.py").read_text())
    return version is not None and version[1] == pins.TORCH_VERSION


def torch_is_at_hand() -> bool:
    """Whether `python` would have nothing to install."""
    chosen = bool(os.environ.get("HOGPEN_PYTHON"))
    return chosen or has_pinned_torch() or is_installed("pytorch", pins.PYTHON)


def python() -> Path:
    """Returns a Python that has torch."""
    if chosen := os.environ.get("HOGPEN_PYTHON"):
        found = shutil.which(chosen)
        if not found:
            raise SetupError(f'HOGPEN_PYTHON is "{chosen}", which is not a program')
        return Path(found).absolute()
    if has_pinned_torch():
        return Path(sys.executable)
    return from_pypi("pytorch", pins.PYTHON) / "bin/python"


def libraries() -> Path:
    """Returns the prefix that holds the C++ libraries."""
    return from_conda_forge("libraries", pins.LIBRARIES)


def plotly() -> Path:
    """Returns the folder that holds plotly.js and its licence."""
    return from_wheel("plotly", pins.PLOTLY, ("plotly.min.js", "LICENSE.txt"))


def auditwheel() -> Path:
    """Returns the folder that holds auditwheel and patchelf."""
    return from_pypi("auditwheel", pins.AUDITWHEEL) / "bin"
