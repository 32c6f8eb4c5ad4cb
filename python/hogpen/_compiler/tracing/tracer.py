"""Follows all paths through a function at once, and emits their code.

Every call is inlined. Variables and attributes are entries of a store, which is copied where
paths part and merged where they meet. A path that ends, by a jump or a fault, raises PathEndError.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ..._sources import place_in
from .. import ir
from ..errors import CompileError
from ..ir import Block, Code, Operand, Size, Temp
from . import merging
from .facts import Facts
from .values import NONE, UNSET, Buffer, Choice, Frame, Object, Origin, Site, Value, is_none

Store = dict[Object, dict[Any, Value]]

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_LONGEST_QUOTE = 70


class PathEndError(Exception):
    pass


@dataclasses.dataclass
class Path:
    """Its block has no end yet."""

    block: Block
    store: Store
    value: Value = NONE


@functools.cache
def _quote(node: ast.AST) -> str:
    line = ast.unparse(node).partition("\n")[0]
    return line if len(line) <= _LONGEST_QUOTE else line[: _LONGEST_QUOTE - 3] + "..."


def copied(store: Store) -> Store:
    return {owner: dict(fields) for owner, fields in store.items()}


class Tracer:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.code = Code()
        self.store: Store = {}
        self.frames: list[Frame] = []
        # All that is being evaluated, the innermost last.
        self.trail: list[object] = []
        self._position: tuple[str, ast.AST] | None = None
        # The most passes of each loop around here. None has no bound.
        self.loops: list[int | None] = []
        self.copies = 1  # Of the code that is being traced, by the loops that are unrolled.
        # Paths that have jumped, each with the label of the `scope` that it leaves.
        self.jumps: list[tuple[object, Path]] = []
        # For each `except` around here, what it catches and the label of its code.
        self.handlers: list[tuple[Any, object]] = []
        # The top-level names of the modules whose code or globals have been read.
        self.packages: set[str] = set()
        self.chance, self.all_tables = Temp(ir.POINTER), Temp(ir.POINTER)
        self.copy: Size = 0  # Which of the copies in python/copies.py this environment is.
        self.notes: dict[str, None] = {}
        # Where the class finds sources of random numbers: a holder and a name.
        self.generators: dict[tuple[int, Any], tuple[Any, Any]] = {}
        self._tables: dict[object, Buffer] = {}
        self._digests: dict[int, tuple[object, bytes]] = {}  # An array is kept, and so its id.
        # What to blame when no line of the class is being traced.
        self.last_return: tuple[str, ast.AST] | None = None

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @contextlib.contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()

    @contextlib.contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        before = self._position
        if not self.is_in_library:
            self._position = self.frame.function.__code__.co_filename, node
        self.trail.append(node)
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            # The compiler has met values that it has no rule for.
            raise self.error("this cannot be compiled", "write it in simpler steps") from error
        finally:
            self.trail.pop()
            self._position = before

    @contextlib.contextmanager
    def apart(self, key: object) -> Iterator[None]:
        """Gives what is made meanwhile another site than all else that this node makes."""
        self.trail.append(key)
        try:
            yield
        finally:
            self.trail.pop()

    @contextlib.contextmanager
    def repeating(self, most: int | None, unrolled: bool = False) -> Iterator[None]:
        copies = self.copies
        self.copies *= (most or 1) if unrolled else 1
        self.loops.append(most)
        try:
            yield
        finally:
            self.copies = copies
            self.loops.pop()

    @property
    def is_in_library(self) -> bool:
        return self.frame.function.__code__.co_filename.startswith(_PACKAGE)

    def position(self) -> tuple[str, ast.AST] | None:
        """The innermost that is not the compiler's own."""
        return self._position or self.last_return

    def site(self) -> Site:
        return tuple(self.trail)

    def where(self) -> str:
        position = self.position()
        if position is None:
            return "the class"
        return place_in(position[0], getattr(position[1], "lineno", 0))

    def describe(self, cause: str) -> str:
        position = self.position()
        return f"{self.where()}: {cause}" + (f", in `{_quote(position[1])}`" if position else "")

    def error(self, cause: str, advice: str) -> CompileError:
        return CompileError(f"{self.describe(cause)}; {advice}")

    def _handler(self, raised: type | None) -> object:
        catching = (
            label for cls, label in reversed(self.handlers) if raised and issubclass(raised, cls)
        )
        return next(catching, None)

    def fault(self, cause: str, raised: type | None = None) -> NoReturn:
        """It stops a run that gets here, unless the class catches what Python has `raised`."""
        if label := self._handler(raised):
            self.jump(label)
        self.code.guard(False, self.describe(cause))
        raise PathEndError

    def require(self, condition: Operand, cause: str, raised: type | None = None) -> None:
        if isinstance(condition, Temp) and not self._handler(raised):
            self.code.guard(condition, self.describe(cause))
        else:
            self.when(self.code.negate(condition), lambda: self.fault(cause, raised))

    def buffer(self, dtype: np.dtype[Any], count: int, region: str = ir.STACK) -> Buffer:
        return Buffer(region, dtype, count, self.where())

    def table(self, content: Any, origin: Origin) -> Buffer:
        """Shared memory with an array's values, in C's order."""
        if id(content) not in self._digests:
            self._digests[id(content)] = content, hashlib.sha256(content.tobytes()).digest()
        digest = self._digests[id(content)][1]
        if (key := (digest, content.dtype, origin)) not in self._tables:
            table = self._tables[key] = self.buffer(content.dtype, content.size, ir.TABLE)
            table.content, table.origin = content, origin
        return self._tables[key]

    def path(self, value: Value = NONE) -> Path:
        return Path(self.code.block, self.store, value)

    def start(self, block: Block, store: Store) -> None:
        self.code.block, self.store = block, store

    def jump(self, label: object, value: Value = NONE) -> NoReturn:
        self.jumps.append((label, self.path(value)))
        raise PathEndError

    def scope(self, label: object, body: Callable[[], Value | None]) -> Value:
        """Goes on where `body` ends, or jumps to `label`."""
        with contextlib.suppress(PathEndError):
            self.jump(label, body() or NONE)
        arrived = [path for target, path in self.jumps if target is label]
        self.jumps = [jump for jump in self.jumps if jump[0] is not label]
        if not arrived:
            raise PathEndError
        return merging.merge(self, arrived)

    def when(self, condition: Operand, body: Callable[[], object]) -> None:
        """`body` must end its path. The trace goes on where `condition` is false."""
        if not isinstance(condition, Temp):
            if condition:
                body()
            return
        taken, skipped, store = Block(), Block(), self.store
        self.code.go_to(taken, skipped, condition=condition)
        self.start(taken, copied(store))
        with contextlib.suppress(PathEndError):
            body()
        self.start(skipped, store)

    def branch(
        self,
        condition: Operand,
        then: Callable[[], Value | None],
        otherwise: Callable[[], Value | None] = lambda: NONE,
    ) -> Value:
        if not isinstance(condition, Temp):
            return (then() if condition else otherwise()) or NONE
        label = object()

        def arms() -> Value | None:
            self.when(condition, lambda: self.jump(label, then() or NONE))
            return otherwise()

        return self.scope(label, arms)

    def switch(self, tag: Operand, count: int, case: Callable[[int], Value | None]) -> Value:
        """`tag` is below `count`."""
        if not isinstance(tag, Temp):
            return case(int(tag)) or NONE
        label = object()

        def cases() -> Value | None:
            for at in range(count - 1):

                def taken(at: int = at) -> None:
                    self.jump(label, case(at) or NONE)

                self.when(self.code.compare("eq", tag, at), taken)
            return case(count - 1)

        return self.scope(label, cases)

    def split(self, value: Value, use: Callable[[Value], Value | None]) -> Value:
        """Traces `use` for each thing that `value` may be."""
        if not isinstance(value, Choice):
            return use(value) or NONE

        def case(at: int) -> Value | None:
            try:
                return use(value.options[at])
            except CompileError:
                if is_none(value.options[at]) or value.options[at] is UNSET:
                    self.fault("a value is None")
                raise

        return self.switch(value.tag, len(value.options), case)

    def split_all(self, values: list[Value], use: Callable[..., Value | None]) -> Value:
        at = next((at for at, each in enumerate(values) if isinstance(each, Choice)), None)
        if at is None:
            return use(*values) or NONE
        return self.split(
            values[at], lambda one: self.split_all([*values[:at], one, *values[at + 1 :]], use)
        )

    def count(self, size: Size, body: Callable[[Size], object]) -> None:
        """A loop at run time over the indices below `size`."""
        if ir.room(size) <= 0:
            return
        counter, label = self.buffer(np.dtype(np.int64), 1), object()
        self.code.store(counter.dtype, counter, 0, 0)

        def iteration() -> None:
            index = self.code.load(counter.dtype, counter)
            self.code.block.same_for_all = not isinstance(size, Temp)
            self.when(self.code.compare("ge", index, size), lambda: self.jump(label))
            self.code.store(counter.dtype, counter, 0, self.code.add(index, 1))
            body(self.code.assume(index, 0, ir.room(size) - 1))

        with self.repeating(ir.room(size)):
            self.scope(label, lambda: merging.loop(self, iteration))
