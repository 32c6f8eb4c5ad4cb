"""The secret that the ranks of a run share. It never leaves the process; only signatures do."""

from __future__ import annotations

import contextlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path

_VARIABLE = "HOGPEN_SECRET"
_FILE = "~/.config/hogpen/secret"
# A stranger who can read a signature can try guesses at leisure.
_LEAST_BYTES = 16

ADVICE = f"give every host the same {_VARIABLE}, or a copy of {_FILE}"


def _read_or_make(file: Path) -> bytes:
    """Ranks that start together all get the first one to appear."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:  # Only the user reads it.
            print(secrets.token_hex(32), file=draft, flush=True)
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, file)
    status = file.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise ValueError(f"{file} must be yours alone; run chmod 600 on it, or set {_VARIABLE}")
    return file.read_bytes()


def _read_users_own() -> bytes:
    try:
        return _read_or_make(Path(_FILE).expanduser())
    except (OSError, RuntimeError):
        # A container may have no home to write to. This still serves the ranks of one host.
        return _read_or_make(Path(tempfile.gettempdir(), f"hogpen-secret-{os.geteuid()}"))


class Secret:
    def __init__(self) -> None:
        given = os.fsencode(os.environ.get(_VARIABLE, ""))
        self._key = (given or _read_users_own()).strip()
        if len(self._key) < _LEAST_BYTES:
            raise ValueError(
                f"{_VARIABLE if given else _FILE} needs {_LEAST_BYTES} characters or more, such as "
                "`openssl rand -hex 32` prints"
            )

    def sign(self, purpose: str, content: bytes = b"") -> bytes:
        return hmac.digest(self._key, purpose.encode() + b"\0" + content, "sha256")
