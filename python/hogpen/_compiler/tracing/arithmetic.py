"""Operations on single numbers, with the types that Python and NumPy 2 give them.

An integer that leaves its type's range is a fault, and Python's own have 64 bits.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .. import ir
from ..ir import Operand, Size, Temp
from .values import BOOL, FLOAT, FLOAT32, INT, Kind, Number, Value, as_number, name_of, number

if TYPE_CHECKING:
    from .tracer import Tracer

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_BITWISE = {"and_": "and", "or_": "or", "xor": "xor"}
_MOST_MULTIPLICATIONS = 64


def need_number(t: Tracer, value: Value) -> Number:
    found = as_number(value)
    if found is None:
        raise t.error(f"this needs a number, but has {name_of(value)}", "give it one number")
    return found


def need_integer(t: Tracer, value: Value) -> Size:
    found = need_number(t, value)
    if found.kind.is_float:
        raise t.error("this needs an integer, but may have a float", "put int() around it")
    operand = cast(t, found, INT)
    return operand if isinstance(operand, Temp) else int(operand)


@functools.cache
def promote(*kinds: Kind) -> Kind:
    examples = (kind.make(0) if kind.weak else kind.dtype for kind in kinds)
    return Kind(np.result_type(*examples), all(kind.weak for kind in kinds))


def _fit(t: Tracer, value: Operand, kind: Kind) -> Size:
    low, high = ir.limits(kind.dtype)
    t.require(t.code.within(value, low, high), f"an integer overflows {kind.dtype}")
    return t.code.assume(value, low, high)


def cast(t: Tracer, value: Number, kind: Kind) -> Operand:
    code, operand, source, target = t.code, value.operand, value.kind.type, kind.type
    if target == ir.BOOL:
        return operand if source == ir.BOOL else code.compare("ne", operand, 0, source)
    if kind.is_float:
        if not isinstance(operand, Temp):
            return float(kind.make(operand))
        return operand if source == target else code.emit("convert", target, operand, detail=source)
    if value.kind.is_float:
        above = code.compare("gt", operand, float(ir.LEAST), source)
        fits = code.both(above, code.compare("lt", operand, float(ir.MOST), source))
        t.require(fits, "a float is too large for an integer, or is NaN")
    if not isinstance(operand, Temp):
        return _fit(t, int(operand), kind)
    if source != ir.INT:
        operand = code.emit("convert", ir.INT, operand, detail=source)
        if source == ir.BOOL:
            operand.low, operand.high = 0, 1
    return _fit(t, operand, kind)


def convert(t: Tracer, value: Number, kind: Kind) -> Value:
    return number(cast(t, value, kind), kind)


@dataclasses.dataclass(frozen=True)
class Union:
    """The type for a number that is of one kind on some paths and of another on others."""

    kinds: frozenset[Kind] = frozenset()
    # Whether its Python integers may not fit NumPy's narrow ones, as the 0 that starts a sum does.
    is_wide: bool = False

    def add(self, value: Number) -> Union:
        low, high = ir.bounds(value.operand) if value.kind == INT else (0, 0)
        kinds = {value.kind, *([FLOAT32] if value.narrow is not False else [])}
        return Union(self.kinds | kinds, self.is_wide or low < 0 or high > 127)

    @property
    def is_mixed(self) -> bool:
        return FLOAT32 in self.kinds and len(self.kinds) > 1 and FLOAT.strong not in self.kinds

    @property
    def kind(self) -> Kind:
        if self.is_mixed:
            return FLOAT
        kind = promote(*self.kinds)
        return INT.strong if self.is_wide and not (kind.weak or kind.is_float) else kind

    def fit(self, t: Tracer, value: Number) -> Number:
        narrow = self.is_mixed and (value.kind == FLOAT32 or value.narrow)
        return Number(cast(t, value, self.kind), self.kind, narrow)


def select(t: Tracer, condition: Operand, a: Number, b: Number) -> Value:
    if not isinstance(condition, Temp):
        chosen = a if condition else b
        return number(chosen.operand, chosen.kind, chosen.narrow)
    union = Union().add(a).add(b)
    a, b = union.fit(t, a), union.fit(t, b)
    operand = t.code.select(condition, a.operand, b.operand, union.kind.type)
    return number(operand, union.kind, t.code.select(condition, a.narrow, b.narrow, ir.BOOL))


def rounded(t: Tracer, value: Operand, narrow: Operand) -> Operand:
    """A float64 that is rounded to a float32 at the times when `narrow` is set."""
    if narrow is False:
        return value
    short = cast(t, Number(cast(t, Number(value, FLOAT), FLOAT32), FLOAT32), FLOAT)
    return t.code.select(narrow, short, value, ir.FLOAT64)


def operands(t: Tracer, kind: Kind, *values: Number) -> tuple[list[Operand], Operand]:
    """As `kind`, and when the result is a float32 although `kind` is not."""
    narrow: Operand = False
    for value in values if kind == FLOAT else ():
        narrow = t.code.either(narrow, value.narrow)
    casts = [cast(t, value, kind) for value in values]
    pairs = zip(casts, values, strict=True)
    return [each if x.narrow is narrow else rounded(t, each, narrow) for each, x in pairs], narrow


def call_math(t: Tracer, name: str, kind: Kind, *arguments: Operand) -> Temp:
    """`name` is as in the C library."""
    return t.code.emit(f"math.{name}", kind.type, *arguments)


def _checked(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind) -> Size:
    low, high = ir.exact_bounds(op, a, b)
    if (low < ir.LEAST or high > ir.MOST) and (isinstance(a, Temp) or isinstance(b, Temp)):
        overflows = t.code.emit(f"overflows.{op}", ir.BOOL, a, b, detail=ir.INT)
        t.require(t.code.negate(overflows), "an integer overflows 64 bits")
    return _fit(t, t.code.integer(op, a, b), kind)


def _divide_integers(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind) -> Operand:
    code, raised = t.code, ZeroDivisionError if kind.weak else None
    t.require(code.compare("ne", b, 0), "there is a division by zero", raised)
    safe = code.either(code.compare("ne", a, ir.LEAST), code.compare("ne", b, -1))
    t.require(safe, "an integer overflows 64 bits")
    (low, high), (least, most) = ir.bounds(a), ir.bounds(b)
    rest = code.emit("remainder", ir.INT, a, b)
    # C rounds towards zero, and Python down.
    is_off: Operand = False
    if low < 0 or least < 0:
        signs_differ = code.compare("lt", code.emit("xor", ir.INT, rest, b), 0)
        is_off = code.both(code.compare("ne", rest, 0), signs_differ)
    if op == "mod":
        result = code.select(is_off, code.emit("add", ir.INT, rest, b), rest)
        return code.assume(result, 0, most - 1) if least >= 0 else result
    quotient = code.emit("divide", ir.INT, a, b)
    result = code.select(is_off, code.emit("sub", ir.INT, quotient, 1), quotient)
    if least < 0:
        return result
    ends = [x // y for x in (low, high) for y in (max(least, 1), most)]
    return code.assume(result, min(ends), max(ends))


def _power(t: Tracer, base: Operand, exponent: Operand, kind: Kind) -> Operand:
    t.require(t.code.compare("ge", exponent, 0), "an integer has a negative power; use a float")
    if not isinstance(exponent, Temp) and exponent <= _MOST_MULTIPLICATIONS:
        result: Operand = 1
        for _ in range(int(exponent)):
            result = _checked(t, "mul", result, base, kind)
        return result
    cell = t.buffer(INT.dtype, 1)
    t.code.store(INT.dtype, cell, 0, 1)

    def multiply(_: Size) -> None:
        product = _checked(t, "mul", t.code.load(INT.dtype, cell), base, kind)
        t.code.store(INT.dtype, cell, 0, product)

    t.count(t.code.assume(exponent, 0, ir.MOST), multiply)
    return _fit(t, t.code.load(INT.dtype, cell), kind)


def _shift(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind) -> Operand:
    code = t.code
    t.require(code.compare("ge", b, 0), "a shift is negative")
    by = code.minimum(b, 63)
    if op == "rshift":
        ends = [x >> max(y, 0) for x in ir.bounds(a) for y in ir.bounds(by)]
        return code.assume(code.emit("shift_right", ir.INT, a, by), min(ends), max(ends))
    result = code.emit("shift_left", ir.INT, a, by)
    is_kept = code.compare("eq", code.emit("shift_right", ir.INT, result, by), a)
    t.require(is_kept, "an integer overflows 64 bits")
    return _fit(t, result, kind)


def _of_integers(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind) -> Operand:
    if op in ("add", "sub", "mul"):
        return _checked(t, op, a, b, kind)
    if op in ("floordiv", "mod"):
        return _fit(t, _divide_integers(t, op, a, b, kind), kind)
    if op == "pow":
        return _power(t, a, b, kind)
    if op in ("lshift", "rshift"):
        return _shift(t, op, a, b, kind)
    return t.code.assume(t.code.emit(_BITWISE[op], ir.INT, a, b), *ir.limits(kind.dtype))


def _divide_floats(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind) -> Operand:
    code, type_ = t.code, kind.type
    rest = call_math(t, "fmod", kind, a, b)
    signs = code.compare("lt", rest, 0.0, type_), code.compare("lt", b, 0.0, type_)
    is_off = code.both(code.compare("ne", rest, 0.0, type_), code.emit("xor", ir.BOOL, *signs))
    if op == "mod":
        return code.select(is_off, code.emit("add", type_, rest, b), rest, type_)
    whole = code.emit("divide", type_, code.emit("sub", type_, a, rest), b)
    whole = call_math(t, "rint", kind, whole)
    return code.select(is_off, code.emit("sub", type_, whole, 1.0), whole, type_)


def _of_floats(t: Tracer, op: str, a: Operand, b: Operand, kind: Kind, raises: Operand) -> Operand:
    """`raises` is set for Python's own floats, where NumPy's would give infinity or NaN."""
    code, type_ = t.code, kind.type
    if op in ("add", "sub", "mul"):
        return code.emit(op, type_, a, b)
    if op == "pow":
        if b == 2:
            return code.emit("mul", type_, a, a)
        result = call_math(t, "pow", kind, a, b)
        require_finite(t, result, kind, [a, b], raises)
        return result
    if op not in ("truediv", "floordiv", "mod"):
        raise t.error("this operator needs integers, but may have a float", "put int() around it")
    is_fine = code.either(code.negate(raises), code.compare("ne", b, 0.0, type_))
    t.require(is_fine, "there is a division by zero", ZeroDivisionError)
    return (
        code.emit("divide", type_, a, b) if op == "truediv" else _divide_floats(t, op, a, b, kind)
    )


def is_finite(t: Tracer, value: Operand, kind: Kind) -> Operand:
    size = call_math(t, "fabs", kind, value) if isinstance(value, Temp) else abs(value)
    return t.code.compare("lt", size, np.inf, kind.type)


def require_finite(
    t: Tracer, result: Operand, kind: Kind, arguments: list[Operand], raises: Operand = True
) -> None:
    for argument in arguments:
        raises = raises and t.code.both(raises, is_finite(t, argument, kind))
    is_fine = t.code.either(t.code.negate(raises), is_finite(t, result, kind))
    t.require(is_fine, "a result is too large, or its argument is outside the function's domain")


def _compare(t: Tracer, op: str, a: Number, b: Number) -> Value:
    kind = promote(a.kind, b.kind)
    common = kind if kind.is_float else INT
    (x, y), _ = operands(t, common, a, b)
    return number(t.code.compare(op, x, y, common.type), BOOL if kind.weak else BOOL.strong)


def binary(t: Tracer, op: str, a: Number, b: Number) -> Value:
    """`op` is named as in the module `operator`."""
    if op in COMPARISONS:
        return _compare(t, op, a, b)
    kind = promote(a.kind, b.kind)
    if kind.type == ir.BOOL:
        logical = _BITWISE.get(op) or (None if kind.weak else {"add": "or", "mul": "and"}.get(op))
        if logical:
            return number(t.code.emit(logical, ir.BOOL, a.operand, b.operand), kind)
        kind = INT if kind.weak else Kind(np.dtype(np.int8))
    is_root = op == "pow" and kind.weak and not isinstance(b.operand, Temp) and b.operand < 0
    if not kind.is_float and (op == "truediv" or is_root):
        kind = FLOAT if kind.weak else FLOAT.strong
    (x, y), narrow = operands(t, kind, a, b)
    if not kind.is_float:
        return number(_of_integers(t, op, x, y, kind), kind)
    result = _of_floats(t, op, x, y, kind, kind.weak and t.code.negate(narrow))
    return number(rounded(t, result, narrow), kind, narrow)


def unary(t: Tracer, op: str, value: Number) -> Value:
    """ "neg", "pos", "abs" or "invert"."""
    kind = INT if value.kind == BOOL else value.kind
    operand = cast(t, value, kind)
    if kind.type == ir.BOOL:
        return number(t.code.negate(operand) if op == "invert" else operand, kind)
    if op == "pos":
        return number(operand, kind, value.narrow)
    if kind.is_float and op == "abs":
        return number(call_math(t, "fabs", kind, operand), kind, value.narrow)
    if kind.is_float and op == "neg":
        return number(t.code.emit("mul", kind.type, operand, -1.0), kind, value.narrow)
    if op == "invert":
        ones = ir.limits(kind.dtype)[1] if kind.dtype.kind == "u" else -1
        return binary(t, "sub", Number(ones, kind), Number(operand, kind))
    if op == "neg":
        return number(_checked(t, "sub", 0, operand, kind), kind)
    if ir.bounds(operand)[0] >= 0:
        return number(operand, kind)
    return number(t.code.maximum(operand, _checked(t, "sub", 0, operand, kind)), kind)


def math_function(name: str) -> Callable[..., Value]:
    """As NumPy applies it. What NumPy would give as float16 is a float32."""

    def apply(t: Tracer, *values: Number) -> Value:
        kind = promote(*(value.kind for value in values))
        kind = kind if kind.is_float else Kind(np.result_type(kind.dtype, np.float32))
        arguments, narrow = operands(t, kind, *values)
        result = rounded(t, call_math(t, name, kind, *arguments), narrow)
        return number(result, kind.strong if narrow is False else kind, narrow)

    return apply
