"""Packs a value with all that a worker needs for it. envs/gym/worker/pickles.py unpacks it."""

import contextlib
import dataclasses
import functools
import inspect
import json
import os
import pickle
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _rebuilding
from ._digest import attributes
from ._errors import RunError
from ._fresh import ask
from ._made_changes import send_as_it_is
from ._module_changes import find_module_changes
from ._origins import find, is_environment, is_script
from ._pickling import Call, Substitutes, can_send, dump_steps, self_contained
from ._reach import Reach, Slot

_PYTHON = "{}.{}".format(*sys.version_info)


def _portable(spec: Any) -> Any:
    """A worker's __main__ is not the caller's."""
    module, _, name = str(spec.entry_point).partition(":")
    found = find(module, name) if is_script(module) else None
    return spec if found is None else dataclasses.replace(spec, entry_point=found)


def _is_ezpickle(env: object) -> bool:
    method = getattr(type(env), "__getstate__", None)
    return getattr(method, "__qualname__", "") == "EzPickle.__getstate__"


def _script_folder() -> str:
    file = getattr(sys.modules["__main__"], "__file__", None)
    return (os.path.dirname(os.path.abspath(file)) if file else os.getcwd()).rstrip(os.sep)


def _unpack(version: int, content: bytes) -> Any:
    value = pickle.loads(content)
    if version == 1:
        specs, maker = value
        for name, spec in specs.items():
            with contextlib.suppress(ImportError, AttributeError):
                _rebuilding.register(name, pickle.loads(spec))
        value = maker if isinstance(maker, str) else pickle.loads(maker)
    makes_copies = isinstance(value, functools.partial) and (
        value.func is pickle.loads or getattr(value.func, "__name__", "") == "make_afresh"
    )
    return _rebuilding.load_steps(value.args[0]) if makes_copies else value


@dataclasses.dataclass
class _Fingerprinter:
    """For a fresh Python, where made environments can be reset without harm to the caller's."""

    whole: bool
    home: str
    changed: list[Slot]
    unsteady: set[Slot]
    unsteady_attributes: set[str]

    def __call__(self, version: int, content: bytes) -> str:
        value = _unpack(version, content)
        made = Reach(value, (), whole=self.whole, home=self.home).environments.values()
        wrapped = {id(part) for env in made for part in attributes(env).values() if part is not env}
        for env in [each for each in made if id(each) not in wrapped]:
            random.seed(0)
            np.random.seed(0)
            if "torch" in sys.modules:
                sys.modules["torch"].manual_seed(0)
            with contextlib.suppress(Exception):  # The workers will say why.
                env.reset(seed=0)
        state = set(self.unsteady_attributes) if made else None
        reach = Reach(value, (), whole=self.whole, home=self.home)
        return reach.fingerprint(self.changed, self.unsteady, state)


class Parcel:
    """A value, with the IDs that it may make and what the script has set in its modules."""

    def __init__(
        self, value: Any, what: str, *, makes_env: bool, beside: Sequence[object] = ()
    ) -> None:
        """`beside` is what else the same workers get. Raises UsageError if it cannot be sent."""
        home = _script_folder()
        reach = Reach(value, beside, whole=not makes_env, home=home)
        substitutes = Substitutes()
        for holder, keys in reach.keys_read():
            fields = holder if type(holder) is dict else attributes(holder)
            kept = {key: part for key, part in fields.items() if key in keys}
            trimmed = Call(_rebuilding.bare, type(holder), then=_rebuilding.fill, state=kept)
            substitutes.add(holder, kept if fields is holder else trimmed)
        changes = find_module_changes(reach, substitutes)
        self.changes_modules = bool(set(changes.changed) - changes.unsteady)
        steps, unsteady = changes.steps(), set()
        # An environment that wraps another comes after it.
        for env in reversed(reach.environments.values()):
            if _is_ezpickle(env):
                unsteady |= send_as_it_is(env, steps, substitutes)
        for name, spec in reach.specs.items():
            step = Call(_rebuilding.register, name, _portable(spec))
            # An ID that is only mentioned may not be needed.
            if isinstance(value, str) or can_send(step, substitutes):
                steps.append((name, step))
        sent = value
        if makes_env and reach.environments and not isinstance(value, str):
            copy = dump_steps([(what, value)], substitutes)
            sent = functools.partial(_rebuilding.make_afresh, copy, is_environment(value))
            takes = inspect.Signature() if is_environment(value) else inspect.signature(value)
            vars(sent)["__signature__"] = takes
        self._content = self_contained(dump_steps([*steps, (what, sent)], substitutes))
        self._afresh = _Fingerprinter(
            not makes_env, home, changes.changed, changes.unsteady, unsteady
        )
        self.fingerprint = ""
        if reach.environments:
            with contextlib.suppress(RunError):  # The workers will say why.
                self.fingerprint = ask(self._afresh, 2, self._content)
        self.fingerprint = self.fingerprint or reach.fingerprint(changes.changed, changes.unsteady)

    def to_bytes(self) -> bytes:
        header = {"format": 2, "python": _PYTHON, "fingerprint": self.fingerprint}
        return f"{json.dumps(header)}\n".encode() + self._content

    def means_the_same_as(self, file: Path) -> bool:
        with contextlib.suppress(OSError, ValueError, KeyError, RunError):
            line, _, content = file.read_bytes().partition(b"\n")
            header = json.loads(line)
            if header["format"] > 1:
                return bool(header["fingerprint"] == self.fingerprint)
            # Format 1 has no fingerprint of this kind, and no changes to modules.
            if header["python"] == _PYTHON:
                stored = dataclasses.replace(self._afresh, changed=[])
                return ask(stored, 1, content) == ask(self._afresh, 2, self._content)
        return False
