"""The process that hogpen starts for a batch of environments. python_worker.h has the protocol.

This file imports only the standard library at first, so that it can report a missing Gymnasium.
"""

from __future__ import annotations

import contextlib
import enum
import faulthandler
import json
import mmap
import os
import signal
import struct
import sys
import warnings
from typing import Any

from .errors import MissingPackageError, RefusalError, describe

_INHERITED = range(3, 10)
_REPLIES, _SETUP, _MEMORY, _, _, _REQUESTS, _STACK = _INHERITED
_RESET, _DRAW = -1, -2
_JOB_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Reply(enum.IntEnum):
    DONE = 0
    FAILED = 1


def _reply(kind: _Reply, payload: bytes = b"") -> None:
    data = memoryview(struct.pack("II", kind, len(payload)) + payload)
    while data:
        data = data[os.write(_REPLIES, data) :]


def _restore_signals() -> None:
    for number in _JOB_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def _settle() -> None:
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write(sys.argv[1])
    # The owner decides when to stop. SIG_IGN would pass on to programs that an environment starts.
    for number in _JOB_SIGNALS:
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)
    os.register_at_fork(after_in_child=_restore_signals)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _JOB_SIGNALS)
    faulthandler.enable(_STACK, all_threads=False)
    faulthandler.register(signal.SIGUSR2, _STACK, all_threads=False, chain=True)
    for descriptor in _INHERITED:
        os.set_inheritable(descriptor, False)


def _import_gymnasium() -> None:
    try:
        import gymnasium
    except ImportError as error:
        raise MissingPackageError("gymnasium") from error
    if gymnasium.__version__.startswith("0."):
        raise MissingPackageError("--upgrade gymnasium")


def _probe(setup: dict[str, Any], closing: contextlib.ExitStack) -> dict[str, Any]:
    try:
        _import_gymnasium()
        from .sources import find_source
        from .steppers import probe

        return probe(find_source(setup, closing))
    except MissingPackageError as error:
        return {"missing": str(error)}
    except BaseException as error:
        key = error.key if isinstance(error, RefusalError) else "env"
        return {"refusal": describe(error), "key": key}


def _serve(setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
    from .exchange import Exchange, encode_picture
    from .sources import find_source
    from .steppers import make_stepper

    exchange = Exchange(mmap.mmap(_MEMORY, 0), setup)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The probe has shown them once.
        stepper = make_stepper(find_source(setup, closing), exchange, setup)
    _reply(_Reply.DONE)
    done = struct.pack("II", _Reply.DONE, 0)
    # Ends when the owner closes the pipe.
    while request := os.read(_REQUESTS, 4):
        number = int.from_bytes(request, sys.byteorder, signed=True)
        if number == _DRAW:
            _reply(_Reply.DONE, encode_picture(stepper.draw()))
            continue
        if number == _RESET:
            stepper.reset()
        else:
            stepper.step(number)
        os.write(_REPLIES, done)


def main() -> None:
    _settle()
    with open(_SETUP, "rb") as file:
        setup = json.load(file)
    with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as closing:
        try:
            if "count" in setup:
                _serve(setup, closing)
            else:
                _reply(_Reply.DONE, json.dumps(_probe(setup, closing)).encode())
        except BaseException as error:
            _reply(_Reply.FAILED, describe(error).encode())
