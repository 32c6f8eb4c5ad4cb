"""Finds the hogpen command, runs it, and stops it in good order whatever happens here."""

import contextlib
import ctypes
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO

from ._errors import RunError, UsageError

_EXIT_USAGE = 2
_PR_SET_PDEATHSIG = 1
# See learner/interrupts.h. The first stops the command as SIGTERM does, but never counts as a
# second signal. The other has a run finish as it would at a stop key.
_CALLER_GONE, _STOP_REQUEST = signal.SIGPWR, signal.SIGURG
_POLL_SECONDS = 0.05
# Of standard error, which has all that the environments print too.
_KEPT_LINES = 2000
# The scripts that have been started as the command on the way to this process, a path on each line.
SCRIPTS_TRIED = "HOGPEN_SCRIPTS_TRIED"


def _untried(candidate: str | Path) -> str | None:
    """A script may lead back to this package, as the installed `hogpen` does."""
    found = shutil.which(candidate)
    tried = os.environ.get(SCRIPTS_TRIED, "").split("\n")
    return str(found) if found and os.path.realpath(found) not in tried else None


def find_command() -> str:
    chosen = os.environ.get("HOGPEN_COMMAND")
    if chosen and not shutil.which(chosen):
        raise UsageError(f"HOGPEN_COMMAND is {chosen!r}, which is not a program")
    # The package is from a wheel, or in python/ of a bundle or of a checkout.
    package, _, root = Path(__file__).absolute().parents[:3]
    beside = (package / "_bundle/hogpen", root / "hogpen", root / "bazel-bin/hogpen")
    on_path = (Path(folder, "hogpen").absolute() for folder in os.get_exec_path())
    candidates: list[str | Path] = [chosen] if chosen else []
    candidates += [*beside, *on_path]
    for candidate in candidates:
        if found := _untried(candidate):
            return found
    raise UsageError(
        "cannot find the hogpen program; build it with `tools/bazel build //:hogpen`, or set "
        "HOGPEN_COMMAND to its path, and not to a script that starts this package"
    )


def command_environment() -> dict[str, str]:
    """Has the command use this Python, unless the user has named another."""
    return {**os.environ, "HOGPEN_PYTHON": os.environ.get("HOGPEN_PYTHON") or sys.executable}


class _Lines:
    """Passes on the whole lines of a pipe.

    A thread of its own empties the pipe, so the command never waits for the caller's callback.
    """

    def __init__(self, pipe: IO[bytes], on_line: Callable[[str], object]) -> None:
        self._pipe, self._on_line, self._rest = pipe, on_line, b""

    def drain(self, chunks: "_Chunks") -> None:
        while more := os.read(self._pipe.fileno(), 1 << 16):
            chunks.put((self, more))
        chunks.put((self, b""))

    def pass_on(self, more: bytes) -> None:
        *lines, self._rest = (self._rest + more).split(b"\n")
        for line in lines if more or not self._rest else [self._rest]:
            self._on_line(line.decode(errors="replace"))


# What the threads have read. An empty chunk ends a pipe.
_Chunks = queue.SimpleQueue[tuple[_Lines, bytes]]


def _wait(
    process: subprocess.Popen[bytes],
    readers: list[Future[None]],
    chunks: _Chunks,
    goes_on: Callable[[bool], bool],
) -> None:
    """Passes Ctrl-C on. Raises it, or what `goes_on` has raised, once the command has ended."""
    failure: BaseException | None = None
    ready: deque[tuple[_Lines, bytes]] = deque()
    ended = False
    while ready or not ended:
        try:
            if not all(reader.done() for reader in readers) or not chunks.empty():
                with contextlib.suppress(queue.Empty):
                    ready.append(chunks.get(timeout=_POLL_SECONDS))
                ready.extend(chunks.get() for _ in range(chunks.qsize()))
            else:
                process.wait()
                ended = True
            try:
                if failure is None and not goes_on(ended):
                    process.send_signal(_STOP_REQUEST)
            except (Exception, SystemExit) as error:
                failure = error
                process.send_signal(_CALLER_GONE)
            while ready:
                lines, more = ready.popleft()
                lines.pass_on(more)
        except KeyboardInterrupt as error:
            failure = error
            process.send_signal(signal.SIGINT)
    if failure:
        raise failure


def execute(
    arguments: list[str],
    on_output: Callable[[str], object] | None,
    on_error: Callable[[str], object] | None,
    goes_on: Callable[[bool], bool] = lambda _ended: True,
    shared: Sequence[int] = (),
) -> None:
    """Gives each line to its function. Without one, output is this process's and errors are unseen.

    `goes_on` is called many times a second, and with True once the command has ended. The command
    inherits the `shared` descriptors.
    """
    environment = command_environment()
    # The command would take relative paths from there, and not from this process's folder.
    environment.pop("BUILD_WORKING_DIRECTORY", None)
    # The caller's ranks are not the run's.
    environment.pop("WORLD_SIZE", None)
    prctl = ctypes.CDLL(None).prctl
    errors: deque[str] = deque(maxlen=_KEPT_LINES)

    def keep_error(line: str) -> None:
        errors.append(line)
        if on_error:
            on_error(line)

    # In a session of its own it gets each Ctrl-C once, from us: a second would end it unsaved.
    # It is then also told when this process dies.
    with (
        subprocess.Popen(
            [find_command(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if on_output else None,
            stderr=subprocess.PIPE,
            env=environment,
            pass_fds=shared,
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(_CALLER_GONE)),
        ) as process,
        ThreadPoolExecutor() as threads,
    ):
        chunks = _Chunks()
        outputs = ((process.stdout, on_output), (process.stderr, keep_error))
        pipes = [_Lines(pipe, on_line) for pipe, on_line in outputs if pipe and on_line]
        try:
            readers = [threads.submit(lines.drain, chunks) for lines in pipes]
            _wait(process, readers, chunks, goes_on)
        finally:
            process.send_signal(_CALLER_GONE)
    status, text = process.returncode, "\n".join(errors)
    # Above 128, a signal from elsewhere stopped it cleanly, and its results say so.
    if status == 0 or status > 128:
        return
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    found = re.search(r"^error: (.*)", text, re.MULTILINE | re.DOTALL)
    message = (found[1] if found else f"hogpen {ending}\n{text}").strip()
    message = message.replace("with --out", "with out=").replace("add --resume", "add resume=True")
    raise UsageError(message) if status == _EXIT_USAGE else RunError(message)
