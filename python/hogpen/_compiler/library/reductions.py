"""NumPy's sums, extremes and the like, along any axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..python import calls, constants, sequences
from ..tracing import arrays
from ..tracing.arrays import Shape
from ..tracing.tracer import Tracer
from ..tracing.values import FALSE, NONE, Const, Value
from . import shapes
from .registry import Function, native, replaces

_BLOCK = 128


def _reduce(
    function: Any,
    t: Tracer,
    /,
    a: Value,
    axis: Value = NONE,
    *,
    keepdims: Value = FALSE,
    **rest: Value,
) -> Value:
    array = sequences.as_array(t, a)
    axes = shapes.axes_from(t, axis, array.ndim)
    kept = [each for each in range(array.ndim) if each not in axes]
    moved = arrays.permuted(array, kept + axes) if array.ndim else array

    def one(index: Shape) -> Value:
        line = arrays.flattened(t, arrays.row(t, moved, *index))
        return calls.call(t, Const(function), [line], rest)

    result = arrays.tabulate(t, moved.shape[: len(kept)], one) if kept else one(())
    if not constants.need(t, keepdims, "keepdims"):
        return result
    made = sequences.as_array(t, result)
    pairs = [(1, 0)] * array.ndim
    for at, each in enumerate(kept):
        pairs[each] = made.shape[at], made.strides[at]  # type: ignore[assignment]
    return made.with_(shape=tuple(size for size, _ in pairs), strides=tuple(x for _, x in pairs))


def _reduces(*originals: Any) -> Callable[[Function], Function]:
    """For a function of an array of one axis."""

    def register(function: Function) -> Function:
        native(*originals)(functools.partial(_reduce, function))
        return function

    return register


def _sum_block(line: Any, zero: Any) -> Any:
    """In NumPy's order, so that both round alike."""
    whole, total = len(line) - len(line) % 8, zero
    if whole:
        lanes = line[:8].astype(zero.dtype)
        for start in range(8, whole, 8):
            for lane in range(8):
                lanes[lane] += line[start + lane]
        total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + (
            (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
        )
    for at in range(whole, len(line)):
        total += line[at]
    return total


def _zero_for(line: Any, dtype: Any) -> Any:
    return np.zeros((), dtype or {"f": line.dtype, "u": np.uint64}.get(line.dtype.kind, int))


@_reduces(np.sum)
def _sum(line: Any, dtype: Any = None) -> Any:
    total = _zero_for(line, dtype)
    if total.dtype.kind != "f":
        for value in line:
            total += total.dtype.type(value)
    elif len(line) <= _BLOCK:
        total = _sum_block(line, total)
    else:
        for start in range(0, len(line), _BLOCK):
            total += _sum_block(line[start : start + _BLOCK], _zero_for(line, dtype))
    return total


@_reduces(np.prod)
def _prod(line: Any, dtype: Any = None) -> Any:
    product = _zero_for(line, dtype) + 1
    for value in line:
        product *= value
    return product


@_reduces(np.mean)
def _mean(line: Any, dtype: Any = None) -> Any:
    return _sum(line, dtype or (line.dtype if line.dtype.kind == "f" else float)) / len(line)


@_reduces(np.var)
def _var(line: Any, ddof: int = 0) -> Any:
    return _sum(np.square(line - _mean(line))) / (len(line) - ddof)


@_reduces(np.std)
def _std(line: Any, ddof: int = 0) -> Any:
    return np.sqrt(_var(line, ddof))


@_reduces(np.min, np.amin)
def _min(line: Any, initial: Any = None) -> Any:
    least = line[0] if initial is None else line.dtype.type(initial)
    for value in line:
        least = np.minimum(least, value)
    return least


@_reduces(np.max, np.amax)
def _max(line: Any, initial: Any = None) -> Any:
    most = line[0] if initial is None else line.dtype.type(initial)
    for value in line:
        most = np.maximum(most, value)
    return most


@_reduces(np.ptp)
def _ptp(line: Any) -> Any:
    return _max(line) - _min(line)


def _first_extreme(line: Any, is_least: bool) -> Any:
    best, place = line[0], 0
    for at in range(1, len(line)):
        if best == best and not (line[at] >= best if is_least else line[at] <= best):
            best, place = line[at], at
    return np.int64(place)


@_reduces(np.argmin)
def _argmin(line: Any) -> Any:
    return _first_extreme(line, True)


@_reduces(np.argmax)
def _argmax(line: Any) -> Any:
    return _first_extreme(line, False)


@_reduces(np.any)
def _any(line: Any) -> Any:
    return np.bool_(any(line))


@_reduces(np.all)
def _all(line: Any) -> Any:
    return np.bool_(all(line))


@_reduces(np.count_nonzero)
def _count_nonzero(line: Any) -> Any:
    return sum(int(value != 0) for value in line)


@_reduces(np.median)
def _median(line: Any) -> Any:
    return _mean(np.sort(line)[(len(line) - 1) // 2 : len(line) // 2 + 1])


@native(np.quantile)
def _quantile(t: Tracer, a: Value, q: Value, axis: Value = NONE) -> Value:
    return _reduce(_quantile_of, t, a, axis, q=q)


def _quantile_of(line: Any, q: Any) -> Any:
    ordered, place = np.sort(line), q * (len(line) - 1)
    below, above = ordered[int(place)], ordered[min(int(place) + 1, len(line) - 1)]
    return below + (above - below) * (place - int(place))


@replaces(np.percentile)
def _percentile(a: Any, q: Any, axis: Any = None) -> Any:
    return np.quantile(a, q / 100, axis)


def _norm_of(line: Any, ord: Any = None) -> Any:
    line = line if line.dtype.kind == "f" else line.astype(float)
    if ord is None or ord == 2:
        return np.sqrt(_sum(line * line))
    return _max(np.abs(line)) if ord == np.inf else _sum(np.abs(line) ** ord) ** (1 / ord)


@native(np.linalg.norm)
def _norm(
    t: Tracer, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = FALSE
) -> Value:
    axes = shapes.axes_from(t, axis, sequences.as_array(t, x).ndim)
    if len(axes) > 1 and constants.need(t, ord, "ord") is not None:
        raise t.error(
            "this norm of a matrix cannot be compiled", "leave out `ord`, or give an axis"
        )
    return _reduce(_norm_of, t, x, axis, keepdims=keepdims, ord=ord)


@replaces(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a, axis)
    assert np.shape(a) == np.shape(weights)
    return np.sum(np.multiply(a, weights), axis) / np.sum(weights, axis)


@replaces(np.array_equal)
def _array_equal(a1: Any, a2: Any) -> bool:
    if a1 is None or a2 is None:
        return a1 is None and a2 is None
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2)))


@replaces(np.allclose)
def _allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol)))


def _accumulated(a: Any, axis: int | None, dtype: Any, function: Any) -> Any:
    result = np.ravel(a).astype(dtype) if axis is None else np.array(a, dtype)
    moved = np.moveaxis(result, axis or 0, 0)
    for at in range(1, len(moved)):
        moved[at] = function(moved[at - 1], moved[at])
    return result


def accumulate(function: Any, array: Any, axis: int = 0) -> Any:
    return _accumulated(array, axis, np.asarray(array).dtype, function)


def at_indices(function: Any, a: Any, indices: Any, b: Any) -> None:
    places = np.atleast_2d(indices) if isinstance(indices, tuple) else np.ravel(indices)[None]
    values = np.broadcast_to(b, places.shape[1:])
    for at in range(len(values)):
        place = tuple(places[:, at])
        a[place] = function(a[place], values[at])


@replaces(np.cumsum)
def _cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return _accumulated(a, axis, _zero_for(np.asarray(a), dtype).dtype, np.add)


@replaces(np.cumprod)
def _cumprod(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return _accumulated(a, axis, _zero_for(np.asarray(a), dtype).dtype, np.multiply)
