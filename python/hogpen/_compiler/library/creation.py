"""NumPy's functions that make an array."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .. import ir
from ..python import constants, indexing, sequences
from ..tracing import arithmetic, arrays
from ..tracing.arrays import Shape
from ..tracing.tracer import Tracer
from ..tracing.values import (
    FLOAT,
    NONE,
    ONE,
    ZERO,
    Array,
    Const,
    Kind,
    Value,
    as_number,
    is_none,
    is_numeric,
)
from .registry import native, replaces


def kind_from(t: Tracer, dtype: Value) -> Kind | None:
    if is_none(dtype):
        return None
    known = np.dtype(constants.need(t, dtype, "the dtype"))
    if not is_numeric(known):
        raise t.error(f"{known} cannot be compiled", "use bool, an integer, float32 or float64")
    return Kind(known)


def shape_from(t: Tracer, shape: Value) -> Shape:
    sizes = [shape] if as_number(shape) else sequences.unpack(t, shape)
    return tuple(arithmetic.need_integer(t, size) for size in sizes)


@native(np.full, folds=False)
def _full(t: Tracer, shape: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    sizes = shape_from(t, shape)
    for size in sizes:
        t.require(t.code.compare("ge", size, 0), "an array has a negative size")
    kind = kind_from(t, dtype) or sequences.numeric(t, fill_value).kind.strong
    made = arrays.empty(t, tuple(t.code.assume(size, 0, ir.MOST) for size in sizes), kind)
    indexing.assign(t, made, fill_value)
    return arrays.settled(t, made)


def _filled(value: Value, t: Tracer, /, shape: Value, dtype: Value = NONE) -> Value:
    return _full(t, shape, value, Const(FLOAT.dtype) if is_none(dtype) else dtype)


# Zeros in an empty one keep a run repeatable. Where they are all overwritten they cost nothing.
native(np.zeros, np.empty, folds=False)(functools.partial(_filled, ZERO))
native(np.ones, folds=False)(functools.partial(_filled, ONE))


@replaces(np.full_like, folds=False)
def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    a = np.asarray(a)
    return np.full(a.shape, fill_value, a.dtype if dtype is None else dtype)


@replaces(np.zeros_like, np.empty_like, folds=False)
def _zeros_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 0, dtype)


@replaces(np.ones_like, folds=False)
def _ones_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 1, dtype)


def _converted(t: Tracer, value: Value, dtype: Value, copies: bool) -> Value:
    kind, before = kind_from(t, dtype), ir.next_serial()
    found = sequences.numeric(t, value, kind)
    kind = kind or found.kind.strong
    if not isinstance(found, Array):
        return arithmetic.convert(t, found, kind)
    is_new = all(root.serial > before and root.region == ir.STACK for root in found.roots)
    may_stay = is_new or (not copies and arrays.is_array(value))
    return found if may_stay and found.kind == kind else arrays.copy(t, found, kind)


@native(np.array, np.copy)
def _array(t: Tracer, value: Value, dtype: Value = NONE, copy: Value = ONE) -> Value:
    return _converted(t, value, dtype, bool(constants.need(t, copy, "copy")))


@native(np.astype)
def _astype(t: Tracer, value: Value, dtype: Value, copy: Value = ONE) -> Value:
    return _array(t, value, dtype, copy)


@native(np.asarray, np.asanyarray, np.ascontiguousarray)
def _asarray(t: Tracer, value: Value, dtype: Value = NONE) -> Value:
    return _converted(t, value, dtype, copies=False)


def _cast(dtype: Any, t: Tracer, value: Value, /) -> Value:
    return _asarray(t, value, Const(dtype))


for _code in "?bBhHiIlLqQfd":
    native(np.dtype(_code).type)(functools.partial(_cast, np.dtype(_code)))


@replaces(np.fromiter)
def _fromiter(iterable: Any, dtype: Any, count: int = -1) -> Any:
    items = np.array(list(iterable), dtype)
    return items if count < 0 else items[:count]


@replaces(np.arange)
def _arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    is_whole = np.asarray(start + stop + step).dtype.kind != "f"
    size = len(range(start, stop, step)) if is_whole else math.ceil((stop - start) / step)
    result = np.zeros(size, dtype or (int if is_whole else float))
    for at in range(size):
        result[at] = start + at * step
    return result


@replaces(np.linspace)
def _linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None
) -> Any:
    result = np.arange(num) * ((stop - start) / (num - 1 if endpoint else num)) + start
    if endpoint:
        result[-1] = stop
    return np.asarray(result, dtype)


@replaces(np.copyto, folds=False)
def _copyto(dst: Any, src: Any) -> None:
    dst[...] = src


@replaces(np.fill_diagonal, folds=False)
def _fill_diagonal(a: Any, val: Any) -> None:
    for at in range(min(a.shape)):
        a[at, at] = val
