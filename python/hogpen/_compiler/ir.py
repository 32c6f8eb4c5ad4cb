"""The typed code that tracing gives: blocks of scalar instructions, each result assigned once.

All integers are 64 bits wide outside memory. Each knows the interval that it lies in, which spares
checks and bounds the room for arrays whose size varies. It also knows itself as a sum of others,
so that `prices[t - 16 : t]` has room for 16.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
from typing import Any

import numpy as np

BOOL, INT, FLOAT32, FLOAT64, POINTER = "bool", "int", "float32", "float64", "pointer"
LEAST, MOST = -(1 << 63), (1 << 63) - 1
# Where a Memory is: the stack, one environment's state, or the tables that all share.
STACK, STATE, TABLE = "stack", "state", "table"
# As the type of what is in memory.
ADDRESS = np.dtype("V8")

_serials = itertools.count()


def next_serial() -> int:
    """Orders all that is made while tracing, so that a loop can tell what its body made."""
    return next(_serials)


class Temp:
    def __init__(self, type_: str, low: int = LEAST, high: int = MOST) -> None:
        self.type = type_
        self.low, self.high = low, high
        self.terms: dict[Temp | None, int] = {self: 1}  # None stands for the number 1.


Operand = Temp | bool | int | float
Size = Temp | int


class Memory(Temp):
    """The address of `count` values. `where` is the line that needs them."""

    def __init__(self, region: str, dtype: np.dtype[Any], count: int, where: str = "") -> None:
        super().__init__(POINTER)
        self.region, self.dtype, self.count, self.where = region, dtype, count, where
        self.serial = next_serial()
        self.offset = 0  # In the state or the tables, once those are laid out.
        self.content: Any = None  # Of a table.
        self.lent: Temp | None = None  # An output that takes its place.

    @property
    def bytes(self) -> int:
        return self.count * self.dtype.itemsize


@dataclasses.dataclass(eq=False)
class Instruction:
    """`detail` is the operands' type, a dtype in memory, or a guard's fault."""

    op: str
    result: Temp | None
    operands: tuple[Operand, ...]
    detail: Any = None


@dataclasses.dataclass(eq=False)
class Block:
    """It goes on to one of `targets`, by `condition` if there are two. With none it returns."""

    instructions: list[Instruction] = dataclasses.field(default_factory=list)
    targets: tuple[Block, ...] = ()
    condition: Operand = True
    same_for_all: bool = False  # Whether the condition is, in all environments.


@functools.cache
def type_of(dtype: np.dtype[Any]) -> str:
    return {"b": BOOL, "i": INT, "u": INT, "V": POINTER}.get(dtype.kind) or dtype.name


@functools.cache
def limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    info = np.iinfo(dtype)
    return int(info.min), min(int(info.max), MOST)


def bounds(value: Operand) -> tuple[int, int]:
    return (value.low, value.high) if isinstance(value, Temp) else (int(value), int(value))


def room(size: Operand) -> int:
    return bounds(size)[1]


def exact_bounds(op: str, a: Operand, b: Operand) -> tuple[int, int]:
    """Of a sum, a difference or a product that does not overflow."""
    ends = [getattr(operator, op)(x, y) for x in bounds(a) for y in bounds(b)]
    return min(ends), max(ends)


def _terms(value: Operand) -> dict[Temp | None, int]:
    return value.terms if isinstance(value, Temp) else {None: int(value)}


def _combined(op: str, a: Operand, b: Operand) -> dict[Temp | None, int] | None:
    if op == "mul":
        a, b = (b, a) if isinstance(b, Temp) else (a, b)
        return None if isinstance(b, Temp) else {x: n * int(b) for x, n in _terms(a).items()}
    terms = dict(_terms(a))
    for term, times in _terms(b).items():
        terms[term] = terms.get(term, 0) + (times if op == "add" else -times)
    return terms


def _fixed(terms: dict[Temp | None, int] | None) -> int | None:
    if terms is None or any(times for term, times in terms.items() if term is not None):
        return None
    return terms.get(None, 0)


def fixed_difference(a: Operand, b: Operand) -> int | None:
    return _fixed(_combined("sub", a, b))


class Code:
    """Appends to `block`, and folds what it can."""

    def __init__(self) -> None:
        self.entry = self.block = Block()

    def emit(self, op: str, type_: str, *operands: Operand, detail: Any = None) -> Temp:
        result = Temp(type_)
        self.block.instructions.append(Instruction(op, result, operands, detail or type_))
        return result

    def guard(self, condition: Operand, fault: str) -> None:
        self.block.instructions.append(Instruction("guard", None, (condition,), fault))

    def go_to(self, *targets: Block, condition: Operand = True) -> None:
        self.block.targets, self.block.condition = targets, condition

    def load(self, dtype: np.dtype[Any], base: Operand, index: Operand = 0) -> Temp:
        result = self.emit("load", type_of(dtype), base, index, detail=dtype)
        if result.type == INT:
            result.low, result.high = limits(dtype)
        return result

    def store(self, dtype: np.dtype[Any], base: Operand, index: Operand, value: Operand) -> None:
        self.block.instructions.append(Instruction("store", None, (base, index, value), dtype))

    def address(self, dtype: np.dtype[Any], base: Temp, index: Operand) -> Temp:
        is_zero = isinstance(index, int) and index == 0
        return base if is_zero else self.emit("address", POINTER, base, index, detail=dtype)

    def assume(self, value: Operand, low: int, high: int) -> Size:
        """The same integer, known from here on to be within these bounds."""
        if not isinstance(value, Temp):
            return int(value)
        low, high = max(low, value.low), min(high, value.high)
        if low >= high:
            return low
        if (low, high) == bounds(value):
            return value
        result = self.emit("same", INT, value)
        result.low, result.high, result.terms = low, high, value.terms
        return result

    def integer(self, op: str, a: Operand, b: Operand) -> Size:
        """ "add", "sub" or "mul", which the caller knows not to overflow."""
        terms = _combined(op, a, b)
        if (known := _fixed(terms)) is not None:
            return known
        neutral = int(op == "mul")
        if isinstance(a, Temp) and b == neutral:
            return a
        if isinstance(b, Temp) and a == neutral and op != "sub":
            return b
        result = self.emit(op, INT, a, b)
        low, high = exact_bounds(op, a, b)
        result.low, result.high = max(low, LEAST), min(high, MOST)
        result.terms = terms or result.terms
        return result

    def add(self, a: Operand, b: Operand) -> Size:
        return self.integer("add", a, b)

    def sub(self, a: Operand, b: Operand) -> Size:
        return self.integer("sub", a, b)

    def mul(self, a: Operand, b: Operand) -> Size:
        return self.integer("mul", a, b)

    def compare(self, op: str, a: Operand, b: Operand, type_: str = INT) -> Operand:
        """`op` is named as in the module `operator`."""
        test = getattr(operator, op)
        if not isinstance(a, Temp) and not isinstance(b, Temp):
            return bool(test(a, b))
        if type_ == INT:
            gap = fixed_difference(a, b)
            low, high = exact_bounds("sub", a, b) if gap is None else (gap, gap)
            outcomes = {test(each, 0) for each in (low, high, min(max(0, low), high))}
            if len(outcomes) == 1:
                return bool(outcomes.pop())
        return self.emit(op, BOOL, a, b, detail=type_)

    def select(self, condition: Operand, a: Operand, b: Operand, type_: str = INT) -> Operand:
        if not isinstance(condition, Temp) or a is b:
            return a if condition else b
        result = self.emit("select", type_, condition, a, b)
        if type_ == INT:
            result.low, result.high = min(bounds(a) + bounds(b)), max(bounds(a) + bounds(b))
        return result

    def minimum(self, a: Operand, b: Operand) -> Size:
        return self.assume(
            self.select(self.compare("le", a, b), a, b), LEAST, min(room(a), room(b))
        )

    def maximum(self, a: Operand, b: Operand) -> Size:
        low = max(bounds(a)[0], bounds(b)[0])
        return self.assume(self.select(self.compare("ge", a, b), a, b), low, MOST)

    def negate(self, flag: Operand) -> Operand:
        return self.emit("xor", BOOL, flag, True) if isinstance(flag, Temp) else not flag

    def both(self, a: Operand, b: Operand) -> Operand:
        a, b = (b, a) if isinstance(a, Temp) else (a, b)
        return self.emit("and", BOOL, a, b) if isinstance(a, Temp) else a and b

    def either(self, a: Operand, b: Operand) -> Operand:
        a, b = (b, a) if isinstance(a, Temp) else (a, b)
        return self.emit("or", BOOL, a, b) if isinstance(a, Temp) else a or b

    def within(self, value: Operand, low: Operand, high: Operand) -> Operand:
        return self.both(self.compare("ge", value, low), self.compare("le", value, high))
