"""Steps the compiled class beside the one in Python, on the same actions and draws.

Floats may differ by their rounding. After each step the class in Python gets the compiled one's,
so that such differences do not add up.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import io
import math
import operator
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._sources import place_in
from .episode import Traced
from .errors import CompileError
from .host import Loaded
from .interface import Interface, column_type
from .library import draws, stand_ins
from .states import ABSENT, State
from .tracing.facts import attributes_of, is_instance

_MOST_STEPS, _LEAST_STEPS, _LONGEST_EPISODE = 2000, 100, 1000
_SECONDS = 1.0
_RELATIVE, _ABSOLUTE = 1e-4, 1e-5
_OUTCOME = np.dtype([("reward", "f4"), ("terminated", "?"), ("truncated", "?")], align=True)
_ADVICE = (
    "Look for a list or an array that has two names and is changed in place, for the order of a "
    "set or of equal values in a sort, and for floats that are compared with =="
)


class _DifferenceError(Exception):
    pass


def _pointers(arrays: list[Any]) -> Any:
    return np.array([each.ctypes.data for each in arrays], np.uintp)


class _Matcher:
    def __init__(self) -> None:
        # A difference of large numbers has their rounding errors.
        self._largest = 0.0

    def _numbers(self, name: str, own: Any, compiled: Any) -> bool:
        """Whether they are exactly equal."""
        a, b = np.asarray(own), np.asarray(compiled)
        if a.shape != b.shape or a.dtype.kind not in "biuf":
            raise _DifferenceError(name, own, compiled)
        if a.dtype.kind == b.dtype.kind == "f" and a.size:
            self._largest = max(
                self._largest, float(np.abs(a, where=np.isfinite(a), out=np.zeros_like(a)).max())
            )
        if (a == b).all():
            return True
        slack = _ABSOLUTE + 1e-6 * self._largest if "f" in (a.dtype.kind, b.dtype.kind) else 0
        close = np.isclose(a, b, _RELATIVE * bool(slack), slack, equal_nan=True)
        if not close.all():
            at = tuple(np.argwhere(~close)[0].tolist()) if a.ndim else ()
            raise _DifferenceError(name + (str(list(at)) if at else ""), a[at], b[at])
        return False

    def adopt(self, name: str, own: Any, compiled: Any) -> Any:
        """`own` with the floats of `compiled`, in place where it can be."""
        if own is compiled or stand_ins.is_generator(compiled) or callable(compiled):
            return own
        if isinstance(own, (np.ndarray, np.number, np.bool_, int, float)) and not isinstance(
            own, enum.Enum
        ):
            if self._numbers(name, own, compiled) or np.asarray(own).dtype.kind != "f":
                return own
            if not isinstance(own, np.ndarray):
                return type(own)(compiled)
            own[...] = compiled
        elif isinstance(own, (list, tuple, collections.deque)) and len(own) == len(compiled):
            pairs = enumerate(zip(own, compiled, strict=True))
            items = [self.adopt(f"{name}[{at}]", *pair) for at, pair in pairs]
            if isinstance(own, tuple):
                return (
                    own if all(map(operator.is_, own, items)) else tuple.__new__(type(own), items)
                )
            for at, item in enumerate(items):
                own[at] = item
        elif isinstance(own, dict) and isinstance(compiled, dict):
            for key in compiled:
                own[key] = self.adopt(f"{name}[{key!r}]", own.get(key, ABSENT), compiled[key])
        elif is_instance(own) and type(own) is type(compiled):
            for key, part in attributes_of(compiled).items():
                self.adopt_attribute(f"{name}.{key}", own, key, part)
        elif not np.all(own == compiled):
            raise _DifferenceError(name, own, compiled)
        return own

    def adopt_attribute(self, title: str, holder: Any, name: str, compiled: Any) -> None:
        own = getattr(holder, name, ABSENT)
        if (adopted := self.adopt(title, own, compiled)) is not own:
            object.__setattr__(holder, name, adopted)


class Comparison:
    """`env` is the one that was traced, and `code` the object for the host."""

    def __init__(self, env: Any, interface: Interface, traced: Traced, code: bytes) -> None:
        self._env, self._interface, self._traced = env, interface, traced
        self.code = code
        self._loaded, self._matcher = Loaded(code), _Matcher()
        self._chooser = np.random.default_rng(0)
        self._state = np.zeros(traced.program.state_bytes // 8 + 1, np.uint64)
        self._tables = np.frombuffer(bytes(traced.program.tables) + b"\0", np.uint8).copy()
        self._observations = [
            np.zeros(leaf["shape"], column_type(leaf)) for _, leaf in interface.observations
        ]
        self._mask = np.ones(interface.action_tree["width"] + 1, np.uint8)
        self._info = np.zeros(len(traced.info.paths) + 1)
        self._outcome = np.zeros((), _OUTCOME)
        self._seed, self._source = self._seed_for_first_copy()
        self._chance = self._seed.copy()
        self._outputs = [_pointers(self._observations), self._mask, self._info, self._outcome]
        # Of each call, an action's columns with their addresses, or None for a reset.
        self._calls: list[tuple[list[Any], Any] | None] = []

    def _seed_for_first_copy(self) -> tuple[Any, draws.Source]:
        while True:
            seed = self._chooser.integers(1 << 64, size=4, dtype=np.uint64)
            source = draws.Source(seed.tolist())
            if self._traced.copies == 1 or draws.below(source, self._traced.copies) == 0:
                return seed, source

    def _addresses(self, *actions: Any) -> list[int]:
        outputs = self._outputs if actions else self._outputs[:2]
        return [
            x.ctypes.data for x in (self._state, self._chance, self._tables, *actions, *outputs)
        ]

    def _choose(self) -> list[Any]:
        columns, first = [], 0
        for leaf in self._interface.actions:
            column = np.zeros(leaf["shape"], column_type(leaf))
            if leaf["kind"] == "Box":
                for at, (low, high) in enumerate(zip(leaf["low"], leaf["high"], strict=True)):
                    low = (-2 if high is None else high - 4) if low is None else low
                    high = low + 4 if high is None else high
                    column.flat[at] = min(
                        max(low + (high - low) * (1.2 * self._chooser.random() - 0.1), low), high
                    )
            for at in range(column.size if leaf["kind"] != "Box" else 0):
                size, start = (leaf["sizes"][at], leaf["starts"][at]) if "sizes" in leaf else (2, 0)
                legal = self._mask[first : first + size].nonzero()[0]
                column.flat[at] = start + (
                    legal[self._chooser.integers(len(legal))] if len(legal) else 0
                )
                first += size
            columns.append(column)
        return columns

    def _run_both(self, code: int, in_python: Callable[[], Any]) -> Any:
        fault = self._traced.program.faults[code - 1] if code else None
        try:
            result = in_python()
        except Exception as error:
            own = [
                x
                for x in traceback.extract_tb(error.__traceback__)
                if "_compiler" not in x.filename
            ]
            where = place_in(own[-1].filename, own[-1].lineno) if own else "its step"
            raised = f"Python raises {type(error).__name__}: {error}"
            raise CompileError(f"{fault}; {raised}" if fault else f"{where}: {raised}") from None
        if fault:
            raise CompileError(fault)
        return result

    def _compare(self, observation: Any, info: Any, acts_next: bool) -> None:
        match = self._matcher.adopt
        if acts_next and self._interface.mask_places:
            mask = self._run_both(0, lambda: self._interface.mask_of(self._env, observation, info))
            match("the action mask", mask.astype(np.uint8), self._mask[:-1])
        for attribute, value in State(self._traced, self._state).attributes().items():
            self._matcher.adopt_attribute(
                str(attribute), attribute.owner.real, attribute.name, value
            )
        for (path, leaf), column in zip(
            self._interface.observations, self._observations, strict=True
        ):
            own = np.array(functools.reduce(operator.getitem, path, observation))
            own = own - np.reshape(leaf["origin"], own.shape) if "origin" in leaf else own
            match("".join(["the observation", *(f"[{key!r}]" for key in path)]), own, column)
        if self._source.words != self._chance.tolist():
            raise _DifferenceError("the number of random draws", "one", "another")

    def _reset(self) -> None:
        self._calls.append(None)
        observation, info = self._run_both(self._loaded.reset(*self._addresses()), self._env.reset)
        self._compare(observation, info, acts_next=True)

    def _step(self) -> bool:
        columns = self._choose()
        self._calls.append((columns, pointers := _pointers(columns)))
        step = functools.partial(self._env.step, self._interface.action_of(columns))
        code = self._loaded.step(*self._addresses(pointers))
        observation, reward, terminated, truncated, info = self._run_both(code, step)
        self._compare(observation, info, acts_next=not terminated)
        results = (np.ravel(reward)[0], bool(terminated), bool(truncated))
        for name, own in zip(_OUTCOME.names or (), results, strict=True):
            self._matcher.adopt(f"`{name}`", own, self._outcome[name])
        for path, number in zip(self._traced.info.paths, self._info, strict=False):
            own = math.nan
            with contextlib.suppress(LookupError, TypeError, ValueError):
                own = float(np.array(functools.reduce(operator.getitem, path, info), float).item())
            self._matcher.adopt(f"info{list(path)}", own, number)
        return bool(terminated or truncated)

    def _play(self) -> None:
        began, length = time.process_time(), _LONGEST_EPISODE
        while len(self._calls) < _MOST_STEPS:
            if len(self._calls) > _LEAST_STEPS and time.process_time() - began > _SECONDS:
                break
            if length >= _LONGEST_EPISODE:
                length = 0
                self._reset()
            length = _LONGEST_EPISODE if self._step() else length + 1
        self._reset()

    def run(self) -> None:
        """Raises CompileError at the first difference."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(stand_ins.in_place(self._traced.generators, self._source))
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            try:
                self._play()
            except _DifferenceError as difference:
                name, own, compiled = difference.args
                call = "step" if self._calls[-1] else "reset"
                raise CompileError(
                    f"{self._traced.places[call]}: after {call}(), {name} is {own!s:.80} in "
                    f"Python, but {compiled!s:.80} when compiled. {_ADVICE}"
                ) from None

    def compiled_rate(self) -> float:
        """Steps a second, as it replays the calls of `run`."""
        actions = np.array([call[1].ctypes.data if call else 0 for call in self._calls], np.uintp)
        seconds = []
        for _ in range(5):
            self._state[:], self._chance[:] = 0, self._seed
            began = time.perf_counter()
            self._loaded.replay(*self._addresses(actions), len(actions))
            seconds.append(time.perf_counter() - began)
        return float(np.count_nonzero(actions) / min(seconds))

    def python_rate(self) -> float:
        """The same with its own generators, and so with legal actions that are drawn anew."""
        env, seconds, steps, is_over = self._env, 0.0, 0, True
        while seconds < 0.05 and steps < _MOST_STEPS:
            began = time.perf_counter()
            if is_over:
                observation, info = env.reset()
            if self._interface.mask_places:
                self._mask[:-1] = self._interface.mask_of(env, observation, info)
            seconds += time.perf_counter() - began
            action = self._interface.action_of(self._choose())
            began = time.perf_counter()
            observation, _, terminated, truncated, info = env.step(action)
            seconds += time.perf_counter() - began
            steps, is_over = steps + 1, terminated or truncated
        return steps / seconds
