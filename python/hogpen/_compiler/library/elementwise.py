"""NumPy's functions of each element."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..python import calls, sequences
from ..tracing import arithmetic, arrays
from ..tracing.tracer import Tracer
from ..tracing.values import BOOL, INT, NONE, Const, Number, Value, is_none, number
from .registry import native, replaces

_IN_C = {
    **{name: name for name in ("cbrt", "copysign", "cos", "cosh", "exp", "exp2", "expm1", "fabs")},
    **{name: name for name in ("fmod", "hypot", "log", "log10", "log1p", "log2", "rint", "sin")},
    **{name: name for name in ("sinh", "sqrt", "tan", "tanh")},
    **{f"arc{name}": f"a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")},
}
_BINARY = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "power": "pow",
    "floor_divide": "floordiv",
    "mod": "mod",
    "left_shift": "lshift",
    "right_shift": "rshift",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "bitwise_xor": "xor",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_UNARY = {"absolute": "abs", "negative": "neg", "positive": "pos", "invert": "invert"}


def _strong(value: Number) -> Number:
    return value if value.narrow is not False else Number(value.operand, value.kind.strong)


def _apply(
    function: Callable[..., Value], t: Tracer, /, *given: Value, dtype: Value = NONE
) -> Value:
    operands = [sequences.numeric(t, each) for each in given]
    if all(each.kind.weak for each in operands):
        operands = [_strong(each) if isinstance(each, Number) else each for each in operands]
    result = arrays.elementwise(t, functools.partial(function, t), operands)
    return result if is_none(dtype) else calls.call(t, Const(np.asarray), [result, dtype])


def _ufunc(*originals: Any) -> Callable[[Callable[..., Value]], object]:
    return lambda function: native(*originals)(functools.partial(_apply, function))


def _binary(op: str, t: Tracer, a: Number, b: Number) -> Value:
    return arithmetic.binary(t, op, a, b)


def _unary(op: str, t: Tracer, value: Number) -> Value:
    return arithmetic.unary(t, op, value)


def _logical(op: str, t: Tracer, *values: Number) -> Value:
    flags = [Number(arithmetic.cast(t, each, BOOL), BOOL.strong) for each in values]
    return arithmetic.binary(t, op, *flags) if len(flags) > 1 else arithmetic.unary(t, op, *flags)


def _whole(name: str, t: Tracer, value: Number) -> Value:
    return arithmetic.math_function(name)(t, value) if value.kind.is_float else value


def _extreme(op: str, t: Tracer, a: Number, b: Number) -> Value:
    """NaN wins."""
    kind = arithmetic.promote(a.kind, b.kind)
    (x, y), narrow = arithmetic.operands(t, kind, a, b)
    if kind.dtype.kind in "iu":
        return number((t.code.minimum if op == "lt" else t.code.maximum)(x, y), kind)
    if not kind.is_float:
        return number((t.code.both if op == "lt" else t.code.either)(x, y), kind)
    keeps = t.code.either(
        t.code.compare(op, x, y, kind.type), t.code.compare("ne", x, x, kind.type)
    )
    return number(t.code.select(keeps, x, y, kind.type), kind, narrow)


for _name, _own in _IN_C.items():
    _ufunc(getattr(np, _name))(arithmetic.math_function(_own))
for _name, _own in _BINARY.items():
    _ufunc(getattr(np, _name))(functools.partial(_binary, _own))
for _name, _own in _UNARY.items():
    _ufunc(getattr(np, _name))(functools.partial(_unary, _own))
for _name, _own in {"and": "and_", "or": "or_", "xor": "xor", "not": "invert"}.items():
    _ufunc(getattr(np, f"logical_{_name}"))(functools.partial(_logical, _own))
for _name in ("floor", "ceil", "trunc"):
    _ufunc(getattr(np, _name))(functools.partial(_whole, _name))
_ufunc(np.minimum)(functools.partial(_extreme, "lt"))
_ufunc(np.maximum)(functools.partial(_extreme, "gt"))


def _choose(t: Tracer, condition: Number, a: Number, b: Number) -> Value:
    kind = arithmetic.promote(a.kind, b.kind).strong
    x, y = (arithmetic.cast(t, each, kind) for each in (a, b))
    return number(t.code.select(arithmetic.cast(t, condition, BOOL), x, y, kind.type), kind)


@native(np.where)
def _where(t: Tracer, condition: Value, *branches: Value) -> Value:
    if not branches:
        return calls.call(t, Const(np.nonzero), [condition])
    return _apply(_choose, t, condition, *branches)


def _clipped(t: Tracer, value: Number, low: Number, high: Number) -> Value:
    if value.kind.dtype.kind not in "iu" or not (low.kind.weak and high.kind.weak):
        return _extreme("lt", t, arithmetic.need_number(t, _extreme("gt", t, value, low)), high)
    # Python's integers may lie outside the array's type here.
    wide = Number(value.operand, INT)
    result = arithmetic.need_number(t, _clipped(t, _strong(wide), _strong(low), _strong(high)))
    return result if result.kind.is_float else arithmetic.convert(t, result, value.kind)


@native(np.clip)
def _clip(
    t: Tracer,
    a: Value,
    a_min: Value = NONE,
    a_max: Value = NONE,
    min: Value = NONE,
    max: Value = NONE,
) -> Value:
    low, high = (min if is_none(a_min) else a_min), (max if is_none(a_max) else a_max)
    value = sequences.numeric(t, a)
    value = _strong(value) if isinstance(value, Number) else value
    if is_none(low) or is_none(high):
        function, bound = (np.minimum, high) if is_none(low) else (np.maximum, low)
        return calls.call(t, Const(function), [value, bound])
    return _apply(_clipped, t, value, low, high)


@replaces(np.square)
def _square(x: Any) -> Any:
    return np.multiply(x, x)


@replaces(np.sign)
def _sign(x: Any) -> Any:
    x = np.asarray(x)
    return np.where(x > 0, 1, np.where(x < 0, -1 if x.dtype.kind != "u" else 0, x))


@replaces(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    a = np.asarray(a)
    if a.dtype.kind != "f" and decimals >= 0:
        return a.copy()
    return np.rint(a) if decimals == 0 else np.rint(a * 10.0**decimals) / 10.0**decimals


@replaces(np.deg2rad, np.radians)
def _radians(x: Any) -> Any:
    return np.multiply(x, math.pi / 180)


@replaces(np.rad2deg, np.degrees)
def _degrees(x: Any) -> Any:
    return np.multiply(x, 180 / math.pi)


@replaces(np.isnan)
def _isnan(x: Any) -> Any:
    return np.not_equal(x, x)


@replaces(np.isinf)
def _isinf(x: Any) -> Any:
    return np.abs(x) == math.inf


@replaces(np.isfinite)
def _isfinite(x: Any) -> Any:
    return np.abs(x) < math.inf


@replaces(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (np.abs(np.subtract(a, b, dtype=float)) <= atol + rtol * np.abs(b)) | np.equal(a, b)


@replaces(np.nan_to_num)
def _nan_to_num(x: Any, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = np.array(x)
    if x.dtype.kind != "f":
        return x
    most = np.finfo(x.dtype).max
    x = np.where(x == math.inf, most if posinf is None else posinf, x)
    x = np.where(x == -math.inf, -most if neginf is None else neginf, x)
    return np.where(np.isnan(x), nan, x)


@replaces(np.logaddexp)
def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(-np.abs(np.subtract(a, b))))


@replaces(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    result = np.zeros_like(x)
    for coefficient in np.asarray(p):
        result = result * x + coefficient
    return result


@replaces(np.divmod)
def _divmod(a: Any, b: Any) -> Any:
    return np.floor_divide(a, b), np.mod(a, b)


@replaces(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = np.where(condition, choice, default)
    return default


@replaces(np.interp)
def _interp(x: Any, xp: Any, fp: Any) -> Any:
    xp, fp = np.asarray(xp, float), np.asarray(fp, float)
    x = np.clip(np.asarray(x, float), xp[0], xp[-1])
    at = np.clip(np.searchsorted(xp, x, "right") - 1, 0, len(xp) - 2)
    return (fp[at + 1] - fp[at]) / (xp[at + 1] - xp[at]) * (x - xp[at]) + fp[at]
