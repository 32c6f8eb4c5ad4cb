"""What earlier passes over a class have learned.

A pass assumes the best: that an attribute is constant, or that a list keeps its length. Where
that turns out wrong it adds a fact, and the class is traced again. Facts are never taken back.
"""

from __future__ import annotations

import collections
import dataclasses
import enum
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from .values import Attribute, Kind, Object, Origin, Site


class RestartError(Exception):
    """The pass cannot go on with what it has assumed."""


@dataclasses.dataclass(frozen=True)
class Layout:
    """Of one item of a list that is kept as an array."""

    kind: Kind
    shape: tuple[int, ...] = ()
    nest: tuple[type, ...] = ()


def is_instance(value: object) -> bool:
    """Whether it is nothing but its attributes."""
    others = (type, enum.Enum, gymnasium.Space, types.ModuleType, types.FunctionType)
    is_in_python = all(cls.__flags__ & (1 << 9) for cls in type(value).__mro__[:-1])
    is_plain = is_in_python or type(value) is types.SimpleNamespace
    is_library = type(value).__module__.partition(".")[0] in ("pandas", "numpy", "random", "torch")
    return (
        is_plain and not is_library and not isinstance(value, others) and type(value) is not object
    )


def attributes_of(value: object) -> dict[str, Any]:
    slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
    named = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {name: part for name, part in named.items() if name[:2] != "__"} | dict(
        getattr(value, "__dict__", {})
    )


def _parts(value: Any, title: str) -> Iterator[tuple[Any, str]]:
    if isinstance(value, dict):
        yield from ((part, f"{title}[{key!r}]") for key, part in value.items())
    elif isinstance(value, (list, tuple, collections.deque)):
        parts = ((at, part) for at, part in enumerate(value) if not isinstance(part, (int, float)))
        yield from ((part, f"{title}[{at}]") for at, part in parts)
    elif is_instance(value):
        yield from ((part, f"{title}.{name}") for name, part in attributes_of(value).items())


class Facts:
    def __init__(self, env: Any) -> None:
        self.changed = False
        self.are_lists_changed = False
        # Attributes that are set or changed in place, in a fixed order, and those that are read.
        self.state: dict[Attribute, None] = {}
        self.read: set[Attribute] = set()
        # Lists that are appended to. One that nothing reads is left out.
        self.logs: set[Attribute] = set()
        # Where something is computed from constants, and then changed.
        self.thawed: set[Origin] = set()
        self.layouts: dict[Origin, Layout] = {}
        # For such a list, how many items each place in the source may add.
        self.growth: dict[Origin, dict[Site, int]] = collections.defaultdict(dict)
        self.carried: set[tuple[object, str]] = set()
        # Constant lists as arrays, by their ids. Each list is kept, so that its id stays its own.
        self.converted: dict[int, tuple[object, Any]] = {}
        # Attributes in which the copies of an environment differ, with the value of each copy.
        self.variants: dict[Attribute, list[Any]] = {}
        self.copies = 1
        self.owners: dict[int, Object] = {}
        self._references: collections.Counter[int] = collections.Counter()
        self._arrays: list[Any] = []
        self._survey([(env.unwrapped, "self"), (env, "wrapper")])

    def _survey(self, roots: list[tuple[Any, str]]) -> None:
        pending = collections.deque(roots)
        while pending:
            value, title = pending.popleft()
            self._references[id(value)] += 1
            if self._references[id(value)] > 1:
                continue
            if isinstance(value, np.ndarray):
                self._arrays.append(value)
            elif is_instance(value):
                owner = self.owners[id(value)] = Object(type(value))
                is_wrapper = isinstance(value, gymnasium.Wrapper)
                owner.real, owner.title = value, type(value).__name__ if is_wrapper else title
            pending += _parts(value, title)

    def is_shared(self, value: object) -> bool:
        """Whether `__init__` left it, or its memory, in several places."""
        if isinstance(value, np.ndarray) and self._references[id(value)] == 1:
            near = (each for each in self._arrays if np.may_share_memory(each, value))
            return any(each is not value and np.shares_memory(each, value) for each in near)
        return self._references[id(value)] > 1

    def add_state(self, attribute: Attribute) -> None:
        self.changed |= attribute not in self.state
        self.state[attribute] = None

    def add_read(self, attribute: Attribute) -> None:
        self.changed |= attribute in self.logs and attribute not in self.read
        self.read.add(attribute)
