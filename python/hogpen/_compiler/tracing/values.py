"""What a Python value is while its code is traced: known, or a recipe for it at run time."""

from __future__ import annotations

import ast
import collections
import dataclasses
import functools
import itertools
import math
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import ir
from ..ir import Memory, Operand, Size, Temp

_IN_PYTHON: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float}


@dataclasses.dataclass(frozen=True)
class Kind:
    """A number's type. Python's own are weak: beside one of NumPy's, they take its width."""

    dtype: np.dtype[Any]
    weak: bool = False

    @property
    def type(self) -> str:
        return ir.type_of(self.dtype)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def strong(self) -> Kind:
        return Kind(self.dtype)

    def make(self, value: Any) -> Any:
        if self.weak:
            return _IN_PYTHON[self.dtype.kind](value)
        with np.errstate(over="ignore"):
            return self.dtype.type(value)


BOOL, INT, FLOAT = (Kind(np.dtype(each), weak=True) for each in (bool, np.int64, float))
FLOAT32 = Kind(np.dtype(np.float32))
# What has one field, ITEMS.
COLLECTIONS = (list, collections.deque, set)
ITEMS = "items"


@dataclasses.dataclass(frozen=True)
class Attribute:
    """One of an object that `__init__` made."""

    owner: Object
    name: str

    def __str__(self) -> str:
        return f"{self.owner.title}.{self.name}"


# Where in the source something is made.
Site = tuple[object, ...]
# What a constant came from. None is a global or a class's attribute.
Origin = Attribute | Site | None


class Value:
    pass


@dataclasses.dataclass(eq=False)
class Const(Value):
    value: Any
    origin: Origin = None


NONE, FALSE, ZERO, ONE, EMPTY = (Const(each) for each in (None, False, 0, 1, ()))
# Of a variable, an attribute or a key that there is not.
UNSET = Const(type("Unset", (), {})())
# A string that depends on run-time values.
TEXT = Const(type("Text", (), {})())


@dataclasses.dataclass(eq=False)
class Dropped(Value):
    """A variable that a loop sets, and that nothing has yet been seen to read afterwards."""

    key: tuple[object, str]


@dataclasses.dataclass(eq=False)
class Number(Value):
    """A weak float is a float32 at the times when `narrow` is set, as `0.0` is after `+= x`."""

    operand: Operand
    kind: Kind
    narrow: Operand = False


class Place:
    """What can be changed through several names."""

    # Why it must not be written, if it is a copy of what Python would share.
    frozen: str | None = None
    # Those that are one with it in Python. It must not be written while one of them has a name.
    twins: frozenset[Place] = frozenset()


class Buffer(Memory, Place):
    """An array's memory."""

    origin: Origin = None  # Of a table.


@dataclasses.dataclass(eq=False)
class Array(Value):
    """It lies in one of `roots`. `nest` has the type of each axis, if it stands for lists."""

    base: Temp
    offset: Size
    shape: tuple[Size, ...]
    strides: tuple[int, ...]
    kind: Kind
    roots: frozenset[Buffer]
    nest: tuple[type, ...] = ()
    capacity: int = 0  # Of a list that may grow.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def rooms(self) -> tuple[int, ...]:
        return tuple(map(ir.room, self.shape))

    @property
    def is_fixed(self) -> bool:
        return not any(isinstance(size, Temp) for size in self.shape)

    def has_strides(self, strides: tuple[int, ...]) -> bool:
        pairs = zip(self.rooms, self.strides, strides, strict=True)
        return all(size <= 1 or own == other for size, own, other in pairs)

    @property
    def is_contiguous(self) -> bool:
        is_dense = not any(isinstance(size, Temp) for size in self.shape[1:])
        return is_dense and self.has_strides(strides_for(self.rooms))

    def with_(self, **changes: Any) -> Array:
        return dataclasses.replace(self, **changes)

    def may_overlap(self, other: Array) -> bool:
        ranges = []
        for each in (self, other):
            if isinstance(each.offset, int) and self.base is other.base:
                spans = [(n - 1) * step for n, step in zip(each.rooms, each.strides, strict=True)]
                below, above = (sum(pick(0, span) for span in spans) for pick in (min, max))
                ranges.append((each.offset + below, each.offset + above))
        apart = len(ranges) == 2 and min(ranges)[1] < max(ranges)[0]
        return bool(self.roots & other.roots) and not apart


def strides_for(rooms: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(rooms[axis + 1 :]) for axis in range(len(rooms)))


@dataclasses.dataclass(eq=False)
class Tuple(Value):
    items: tuple[Value, ...]
    cls: type = tuple


class Object(Value, Place):
    """A list, a dict or an instance. Its fields differ from path to path, so are in the store."""

    def __init__(self, cls: type, sites: frozenset[Origin] = frozenset(), depth: int = 0) -> None:
        self.cls, self.sites = cls, sites
        self.depth = depth  # The loops around where it was made, or -1 if it outlasts a step.
        self.serial = ir.next_serial()
        self.real: Any = None  # The instance, if `__init__` made it.
        self.title = ""


class Frame(Object):
    """A call's variables. `parent` is that of the function around it."""

    def __init__(self, function: types.FunctionType, parent: Frame | None = None) -> None:
        super().__init__(Frame)
        self.function, self.parent = function, parent
        self.own_names: set[str] = set()
        self.first: Value = NONE  # Its first argument, for `super()`.
        self.labels: dict[type, object] = {}  # Where `break` and `continue` go.
        self.consumer: Callable[[Value], None] | None = None  # Of what a generator yields.


@dataclasses.dataclass(eq=False)
class Choice(Value):
    """`options[tag]`. None of them is a Choice."""

    tag: Operand
    options: tuple[Value, ...]


@dataclasses.dataclass(eq=False)
class Closure(Value):
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Value]


@dataclasses.dataclass(eq=False)
class Native(Value):
    """What the tracer calls, or subscripts, by a function of its own."""

    call: Callable[..., Value]


@dataclasses.dataclass(eq=False)
class Super(Value):
    after: type
    instance: Value


@dataclasses.dataclass(eq=False)
class Indexed(Value):
    """A sequence that is computed, such as a range. `at` takes an index that is in bounds."""

    size: Size
    at: Callable[[Size], Value]


@dataclasses.dataclass(eq=False)
class Stream(Value):
    """A generator. `drive` traces its loops around the function that it is given."""

    drive: Callable[[Callable[[Value], None]], None]


def kind_of(value: Any) -> Kind | None:
    if isinstance(value, np.generic):
        return Kind(value.dtype) if is_numeric(value.dtype) else None
    kinds = ((bool, BOOL), (int, INT), (float, FLOAT))
    return next((kind for cls, kind in kinds if isinstance(value, cls)), None)


@functools.cache
def is_numeric(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.name in ("float32", "float64"))


def as_number(value: Value) -> Number | None:
    if isinstance(value, Const):
        is_scalar = isinstance(value.value, np.ndarray) and value.value.ndim == 0
        known = value.value[()] if is_scalar else value.value
        kind = kind_of(known)
        return None if kind is None else Number(_IN_PYTHON[kind.dtype.kind](known), kind)
    return value if isinstance(value, Number) else None


def is_plain_number(value: Value) -> bool:
    """Unlike a member of an IntEnum."""
    if isinstance(value, Const):
        is_plain = type(value.value) in (bool, int, float) or isinstance(value.value, np.generic)
        return is_plain and kind_of(value.value) is not None
    return isinstance(value, Number)


def number(operand: Operand, kind: Kind = INT, narrow: Operand = False) -> Value:
    if isinstance(operand, Temp) or isinstance(narrow, Temp):
        return Number(operand, kind, narrow)
    return Const(kind.make(operand))


def places_of(value: Value) -> frozenset[Place]:
    if isinstance(value, Array):
        return value.roots
    return frozenset([value] if isinstance(value, Object) else [])


def make_twins(some: Iterable[Place], others: Iterable[Place]) -> None:
    for one, other in itertools.product(some, others):
        one.twins, other.twins = one.twins | {other}, other.twins | {one}


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def class_of(value: Value) -> type:
    match value:
        case Const():
            return type(value.value)
        case Number():
            return type(value.kind.make(0))
        case Array():
            return value.nest[0] if value.nest else np.ndarray
        case Tuple() | Object():
            return value.cls
        case Indexed() | Stream():
            return types.GeneratorType
    return types.FunctionType


def name_of(value: Value) -> str:
    """For a message."""
    return "a text with numbers in it" if value is TEXT else f"a {class_of(value).__name__}"
