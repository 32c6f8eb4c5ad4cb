"""Lets a callback change the run that it follows. learner/control.h is the other side."""

import base64
import inspect
import json
import socket
import warnings
from collections.abc import Callable
from types import CodeType
from typing import Any

from ._backlog import Callback
from ._command import to_yaml
from ._errors import UsageError


class RunControl:
    """The second argument of a callback. Once the run is ending, a change does nothing."""

    def __init__(self, connection: socket.socket, on_use: Callable[[], None]) -> None:
        self._connection, self._on_use = connection, on_use
        self._checked: set[str] = set()

    def set(self, key: str, value: float) -> None:
        """Gives a setting such as "learn.entropy_weight" a new value, for the rest of the run."""
        self._ask(key, {"set": key, "value": to_yaml(value)})

    def call(self, method: str, /, *arguments: Any, **keywords: Any) -> None:
        """Calls a method of every training environment, between two of its steps."""
        import cloudpickle

        pickled = base64.b64encode(cloudpickle.dumps((arguments, keywords))).decode()
        self._ask(method, {"call": method, "arguments": pickled})

    def _ask(self, name: str, request: dict[str, str]) -> None:
        self._on_use()
        try:
            self._connection.sendall(f"{json.dumps(request)}\n".encode())
            with self._connection.makefile("rb") as replies:
                line = replies.readline()
        except ConnectionError:
            line = b""
        if line and "error" in (reply := json.loads(line)):
            raise UsageError(reply["error"])
        if not line and name not in self._checked:
            warnings.warn(f"the run ended before {name} could be tried", stacklevel=3)
        self._checked.add(name)


def _takes_run(callback: Callable[..., object]) -> bool:
    try:
        parameters = list(inspect.signature(callback).parameters.values())
    except ValueError:  # It is built in, as a list's append is.
        return False
    return any(
        each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        and (each.default is each.empty or each.name == "run")
        for each in parameters[1:2]
    )


def _may_call(callback: Callable[..., object]) -> bool:
    """False if all that its code does with the run is to set something."""
    code = getattr(inspect.unwrap(callback), "__code__", None)
    if not isinstance(code, CodeType):
        return True
    return "call" in code.co_names or "set" not in code.co_names


class Control:
    """What the command needs for a user's callback, and that as a function of a report alone."""

    def __init__(self, callback: Callable[..., object] | None) -> None:
        self.callback: Callback | None = callback
        self.words: list[str] = []
        self.shared: list[int] = []
        self._ends: tuple[socket.socket, ...] = ()
        if callback is None or not _takes_run(callback):
            return
        own, far = self._ends = socket.socketpair()
        # The command has its end by then. Ours would keep the socket open after it has gone.
        run = RunControl(own, far.close)
        self.callback = lambda report: callback(report, run)
        self.shared = [far.fileno()]
        self.words = [f"--caller-socket={far.fileno()}", *["--caller-calls"] * _may_call(callback)]

    def close(self) -> None:
        for end in self._ends:
            end.close()
