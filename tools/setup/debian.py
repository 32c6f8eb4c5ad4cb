"""Takes Bazel's own rule sets from Debian's packages, without root.

Bazel would download them from GitHub, which a machine behind package mirrors cannot reach. Where
apt does not offer the pinned versions, Bazel does just that.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.setup import pins
from tools.setup.cache import SetupError, ensure, say
from tools.setup.installers import run


def _offered(options: list[str], package: str, upstream: str) -> str | None:
    """Returns apt's name for `package` at that upstream version, if it has one."""
    listing = subprocess.run(
        ["apt-cache", *options, "madison", package], capture_output=True, text=True, check=False
    )
    for line in listing.stdout.splitlines():
        version = line.split("|")[1].strip()
        if version.startswith(f"{upstream}-"):
            return f"{package}={version}"
    return None


def _install(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # Private package lists: the system's may be missing or stale, and updating them takes root.
        archives = Path(scratch, "archives")
        Path(scratch, "lists/partial").mkdir(parents=True)
        (archives / "partial").mkdir(parents=True)
        options = [f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
        run("apt-get", "-qq", *options, "-oAPT::Update::Error-Mode=any", "update")
        for package, upstream, _ in pins.BAZEL_RULES.values():
            if offered := _offered(options, package, upstream):
                run("env", "-C", archives, "apt-get", "-qq", *options, "download", offered)
        for archive in archives.glob("*.deb"):
            run("dpkg-deb", "--extract", archive, folder)


def bazel_rules() -> dict[str, Path]:
    """Returns the folder of each rule set that apt offers, by its repository name."""
    if not shutil.which("apt-get"):
        return {}
    packages = [f"{package}=={version}" for package, version, _ in pins.BAZEL_RULES.values()]
    try:
        root = ensure("bazel-rules", packages, _install)
    except SetupError as error:
        say(f"{error}; meanwhile Bazel downloads its rules itself")
        return {}
    folders = {name: root / path for name, (_, _, path) in pins.BAZEL_RULES.items()}
    return {name: folder for name, folder in folders.items() if folder.is_dir()}
