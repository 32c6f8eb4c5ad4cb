"""The folder of installed tools, which all of a user's checkouts share.

An entry counts only once it holds a marker, which is written last. Entries are built in place,
because virtual environments and conda prefixes record their own path.
"""

import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_MARKER = ".complete"


class SetupError(Exception):
    """A problem that the user can mend; the message says how."""


def say(message: str) -> None:
    print(f"hogpen: {message}", file=sys.stderr, flush=True)


def cache_root() -> Path:
    if chosen := os.environ.get("HOGPEN_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hogpen"


def digest(parts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _entry(name: str, pins: Sequence[str]) -> Path:
    return cache_root() / f"{name}-{digest(pins)}"


def is_installed(name: str, pins: Sequence[str]) -> bool:
    return (_entry(name, pins) / _MARKER).exists()


def ensure(name: str, pins: Sequence[str], install: Callable[[Path], None]) -> Path:
    """Returns the entry for `pins`, having `install` fill an empty folder if there is none."""
    folder = _entry(name, pins)
    if is_installed(name, pins):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process to install {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(name, pins):
            return folder
        # An installer that outlives this process keeps the lock, and so its folder, until it ends.
        os.set_inheritable(lock.fileno(), True)
        if folder.exists():
            say(f"discarding an unfinished install of {name}")
            shutil.rmtree(folder)
        say(f"installing {name} ({', '.join(pins)}) into {folder}")
        folder.mkdir()
        install(folder)
        (folder / _MARKER).touch()
    return folder
