"""Keeps compiled code under a name that stands for all that it depends on.

Code is kept under a digest of the traced program, which has all of the source, the globals and the
arguments that matters. A record under the class's fingerprint leads there without a trace.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .errors import CompileError

_PACKAGES = ("gymnasium", "llvmlite", "numba", "numba-cuda", "numpy", "nvidia-nvvm")


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def _root() -> Path:
    """As in common/files/cache.cc."""
    shared = os.environ.get("XDG_CACHE_HOME") or Path(os.environ.get("HOME", ""), ".cache")
    return Path(os.environ.get("HOGPEN_CACHE") or Path(shared, "hogpen")).absolute() / "classes"


def _digest(data: bytes | bytearray) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@functools.cache
def _tools() -> bytes:
    compiler = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    return compiler + repr([sys.version, *map(_version, _PACKAGES)]).encode()


def folder_for(digest: str) -> Path:
    return _root() / _digest(_tools() + digest.encode())


def _write(file: Path, data: bytes | bytearray) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            (new := Path(scratch, file.name)).write_bytes(data)
            new.replace(file)
    except OSError as error:
        raise CompileError(
            f"cannot write {file}: {error.strerror}; set HOGPEN_CACHE to a folder that has room"
        ) from None


def keep_data(data: bytes | bytearray) -> Path:
    """Programs that have the same tables share one file."""
    file = _root() / f"{_digest(data)}.bin"
    if not file.exists() or file.read_bytes() != data:
        _write(file, data)
    return file


def keep_code(files: Sequence[Path], make: Callable[[], Sequence[bytes]]) -> None:
    """Has `make` give their contents, unless they are there and whole."""
    sums = files[0].with_suffix(".sha256")

    def listing() -> bytes:
        return " ".join(_digest(file.read_bytes()) for file in files).encode()

    if not all(file.exists() for file in (*files, sums)) or sums.read_bytes() != listing():
        for file, data in zip(files, make(), strict=True):
            _write(file, data)
        _write(sums, listing())


def remember(fingerprint: str, value: dict[str, Any], files: list[str]) -> None:
    record = {"value": value, "files": {each: _digest(Path(each).read_bytes()) for each in files}}
    _write(folder_for(fingerprint).with_suffix(".json"), json.dumps(record).encode())


def recall(fingerprint: str) -> dict[str, Any] | None:
    """None unless its files are there and whole."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(folder_for(fingerprint).with_suffix(".json").read_bytes())
        if all(_digest(Path(x).read_bytes()) == digest for x, digest in record["files"].items()):
            return dict(record["value"])
    return None
