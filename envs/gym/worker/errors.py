"""What the worker tells its owner when something goes wrong."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Sequence

# An actor's error holds 2,047 bytes, and the owner adds a line.
_MOST_BYTES = 1800
_MOST_MESSAGE_BYTES = 700
_WORKER = os.path.dirname(__file__)


class RefusalError(Exception):
    """A problem that its message explains in full. `key` is the setting to blame."""

    def __init__(self, message: str, key: str = "env") -> None:
        super().__init__(message)
        self.key = key


class MissingPackageError(Exception):
    """This Python lacks a package that another might have. The message is pip's requirement."""


def _shortened(text: str, most: int, head: int) -> str:
    data = text.encode(errors="backslashreplace")
    if len(data) > most:
        data = data[:head] + b"\n  [...]\n" + data[head + 9 - most :]
    return data.decode(errors="ignore")


def _in_library(frame: traceback.FrameSummary) -> bool:
    standard = os.path.dirname(os.__file__)
    return "-packages/" in frame.filename or frame.filename.startswith((standard, "<frozen"))


def _hidden(text: str, credentials: Sequence[str]) -> str:
    for each in credentials:
        text = text.replace(each, "***")
    return text


def _format(error: BaseException, libraries: bool, credentials: Sequence[str]) -> str:
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link is not None:
        frames = [frame for frame in link.stack if not frame.filename.startswith(_WORKER)]
        link.stack[:] = [
            frame for frame in frames if libraries or frame is frames[-1] or not _in_library(frame)
        ]
        link = link.__cause__ or link.__context__
    parts = (
        _shortened(_hidden(part, credentials), _MOST_MESSAGE_BYTES, 500) for part in report.format()
    )
    return "".join(parts).rstrip()


def describe(error: BaseException, credentials: Sequence[str]) -> str:
    """The traceback. A long one loses libraries' frames, then its start, and is printed whole."""
    # Gymnasium's says what to install.
    if isinstance(error, RefusalError) or type(error).__name__ == "DependencyNotInstalled":
        return _shortened(_hidden(str(error), credentials), _MOST_BYTES, _MOST_BYTES // 2)
    text = _format(error, libraries=True, credentials=credentials)
    if len(text.encode()) > _MOST_BYTES or "[...]" in text:
        sys.stderr.write(_hidden("".join(traceback.format_exception(error)), credentials))
        text = _shortened(_format(error, libraries=False, credentials=credentials), _MOST_BYTES, 35)
    return "Python raised an exception:\n" + text
