"""NumPy's functions that rearrange the axes of arrays, or join them."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from .. import ir
from ..ir import Size
from ..python import calls, constants, sequences
from ..tracing import arithmetic, arrays
from ..tracing.arrays import Shape
from ..tracing.tracer import Tracer
from ..tracing.values import (
    NONE,
    ZERO,
    Const,
    Value,
    is_none,
    number,
    strides_for,
)
from . import creation
from .registry import native, replaces


def axes_from(t: Tracer, axis: Value, ndim: int) -> list[int]:
    known = constants.need(t, axis, "the axis")
    axes = range(ndim) if known is None else np.atleast_1d(known).tolist()
    t.require(all(-ndim <= each < ndim for each in axes), "an array has no such axis")
    return [each % ndim for each in axes]


@native(np.ravel)
def _ravel(t: Tracer, a: Value) -> Value:
    return arrays.flattened(t, sequences.as_array(t, a))


@native(np.reshape)
def _reshape(t: Tracer, a: Value, shape: Value) -> Value:
    flat = arrays.flattened(t, sequences.as_array(t, a))
    sizes = list(creation.shape_from(t, shape))
    if -1 in sizes:
        given = arrays.product(t, [size for size in sizes if size != -1])
        rest = calls.call(t, Const(_quotient), list(map(number, (flat.shape[0], given))))
        sizes[sizes.index(-1)] = arithmetic.need_integer(t, rest)
    size = arrays.product(t, sizes)
    t.require(
        t.code.compare("eq", size, flat.shape[0]), "an array has another size than its new shape"
    )
    sizes = [t.code.assume(each, 0, max(flat.rooms[0], 1)) for each in sizes]
    strides = strides_for(tuple(map(ir.room, sizes)))
    if all(isinstance(each, int) for each in sizes[1:]):
        strides = tuple(stride * flat.strides[0] for stride in strides)
        return arrays.settled(t, flat.with_(shape=tuple(sizes), strides=strides))

    def element(index: Shape) -> Value:
        place: Size = 0
        for at, each in zip(index, sizes, strict=True):
            place = t.code.add(t.code.mul(place, each), at)
        return arrays.load(t, flat, [place])

    return arrays.tabulate(t, tuple(sizes), element)


def _quotient(size: int, divisor: int) -> int:
    return size // divisor


@native(np.transpose)
def _transpose(t: Tracer, a: Value, axes: Value = NONE) -> Value:
    array = sequences.as_array(t, a)
    order = axes_from(t, axes, array.ndim)
    t.require(sorted(order) == list(range(array.ndim)), "the axes do not match the array")
    return arrays.permuted(array, order[::-1] if is_none(axes) else order) if order else a


@native(np.squeeze)
def _squeeze(t: Tracer, a: Value, axis: Value = NONE) -> Value:
    array = sequences.as_array(t, a)
    axes = axes_from(t, axis, array.ndim)
    if is_none(axis):
        axes = [each for each in axes if array.rooms[each] == 1]
        if not array.is_fixed and not axes:
            raise t.error("the size of this array can vary", "say which axis to squeeze")
    for each in axes:
        arrays.agree(t, array.shape[each], 1)
    kept = [each for each in range(array.ndim) if each not in axes]
    return arrays.permuted(array, kept) if kept else arrays.load(t, array, [0] * array.ndim)


@native(np.broadcast_to)
def _broadcast_to(t: Tracer, array: Value, shape: Value) -> Value:
    spread = arrays.broadcast(t, sequences.as_array(t, array), creation.shape_from(t, shape))
    return arrays.settled(t, spread)


@native(np.diagonal)
def _diagonal(t: Tracer, a: Value, offset: Value = ZERO) -> Value:
    array, shift, code = sequences.as_array(t, a), arithmetic.need_integer(t, offset), t.code
    rows, columns = array.shape
    corner = code.maximum(code.sub(0, shift), 0), code.maximum(shift, 0)
    size = code.maximum(code.minimum(code.sub(rows, corner[0]), code.sub(columns, corner[1])), 0)
    start = arrays.offset_of(t, array, corner)
    return array.with_(offset=start, shape=(size,), strides=(sum(array.strides),))


@native(np.concatenate)
def _concatenate(t: Tracer, parts: Value, axis: Value = ZERO, dtype: Value = NONE) -> Value:
    if not isinstance(sequences.indexed(t, parts).size, int) and constants.known(t, axis) == 0:
        whole = sequences.as_array(t, parts)
        joined = calls.call(t, Const(np.reshape), [whole, Const((-1, *whole.rooms[2:]))])
        return calls.call(t, Const(np.array), [joined, dtype])
    given = [sequences.as_array(t, each) for each in sequences.unpack(t, parts)]
    if is_none(axis):
        given, axis = [arrays.flattened(t, each) for each in given], ZERO
    t.require(len({each.ndim for each in given}) == 1, "the arrays differ in their axes")
    (along,) = axes_from(t, axis, given[0].ndim)
    shape = list(given[0].shape)
    shape[along] = functools.reduce(t.code.add, (each.shape[along] for each in given))
    kind = creation.kind_from(t, dtype) or arithmetic.promote(*(each.kind for each in given))
    made = arrays.empty(t, tuple(shape), kind)
    offset: Size = 0
    for each in given:
        shape[along] = each.shape[along]
        for own, size in zip(each.shape, shape, strict=True):
            arrays.agree(t, own, size)
        arrays.copy_into(t, made.with_(offset=offset, shape=tuple(shape)), each)
        offset = t.code.add(offset, t.code.mul(each.shape[along], made.strides[along]))
    return made


@replaces(np.shape)
def _shape(a: Any) -> Any:
    return np.asarray(a).shape


@replaces(np.ndim)
def _ndim(a: Any) -> Any:
    return np.asarray(a).ndim


@replaces(np.size)
def _size(a: Any) -> Any:
    return np.asarray(a).size


def along(a: Any, axis: int, index: Any) -> Any:
    return a[(slice(None),) * (axis % a.ndim) + (index,)]


@replaces(np.expand_dims)
def _expand_dims(a: Any, axis: int) -> Any:
    a = np.asarray(a)
    return np.ravel(a) if a.ndim == 0 else a[(slice(None),) * (axis % (a.ndim + 1)) + (None,)]


@replaces(np.atleast_1d)
def _atleast_1d(a: Any) -> Any:
    return np.ravel(a) if np.ndim(a) == 0 else np.asarray(a)


@replaces(np.atleast_2d)
def _atleast_2d(a: Any) -> Any:
    return np.atleast_1d(a)[None] if np.ndim(a) < 2 else np.asarray(a)


@replaces(np.moveaxis)
def _moveaxis(a: Any, source: int, destination: int) -> Any:
    order = list(range(a.ndim))
    order.insert(destination % a.ndim, order.pop(source))
    return np.transpose(a, order)


@replaces(np.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(a.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return np.transpose(a, order)


@replaces(np.flip)
def _flip(m: Any, axis: int | None = None) -> Any:
    m, back = np.asarray(m), slice(None, None, -1)
    return m[(back,) * m.ndim] if axis is None else along(m, axis, back)


@replaces(np.fliplr)
def _fliplr(m: Any) -> Any:
    return np.flip(m, 1)


@replaces(np.flipud)
def _flipud(m: Any) -> Any:
    return np.flip(m, 0)


@replaces(np.rot90)
def _rot90(m: Any, k: int = 1) -> Any:
    m, k = np.asarray(m), k % 4
    if k % 2 == 0:
        return m if k == 0 else m[::-1, ::-1]
    return np.swapaxes(m[:, ::-1] if k == 1 else m[::-1], 0, 1)


@replaces(np.diag)
def _diag(v: Any, k: int = 0) -> Any:
    v = np.asarray(v)
    return np.diagonal(v, k) if v.ndim == 2 else np.eye(len(v), dtype=v.dtype) * v


@replaces(np.stack)
def _stack(arrays: Any, axis: int = 0, dtype: Any = None) -> Any:
    return np.moveaxis(np.array(arrays, dtype), 0, axis)


@replaces(np.hstack)
def _hstack(tup: Any, dtype: Any = None) -> Any:
    parts = [np.atleast_1d(each) for each in tup]
    return np.concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@replaces(np.vstack)
def _vstack(tup: Any, dtype: Any = None) -> Any:
    return np.concatenate([np.atleast_2d(each) for each in tup], dtype=dtype)


@replaces(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(x).T if np.ndim(x) < 2 else x for x in tup], 1)


@replaces(np.dstack)
def _dstack(tup: Any) -> Any:
    return np.concatenate([x if np.ndim(x) > 2 else np.atleast_2d(x)[..., None] for x in tup], 2)


@replaces(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return np.concatenate((arr, values), axis)


@replaces(np.split, np.array_split)
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    size, cuts = ary.shape[axis], indices_or_sections
    if np.ndim(cuts) == 0:
        cuts = [at * (size // cuts) + min(at, size % cuts) for at in range(1, cuts)]
    ends = [0, *cuts, size]
    return [along(ary, axis, slice(ends[at], ends[at + 1])) for at in range(len(ends) - 1)]


@replaces(np.ndenumerate, folds=False)
def _ndenumerate(arr: Any) -> Any:
    return ((at, arr[at]) for at in itertools.product(*[range(size) for size in arr.shape]))


@replaces(np.take)
def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    return np.ravel(a)[indices] if axis is None else along(np.asarray(a), axis, indices)


@replaces(np.repeat)
def _repeat(a: Any, repeats: int, axis: int | None = None) -> Any:
    a, axis = (np.ravel(a), 0) if axis is None else (np.asarray(a), axis)
    return along(a, axis, np.arange(a.shape[axis] * repeats) // repeats)


@replaces(np.tile)
def _tile(a: Any, reps: Any) -> Any:
    a, reps = np.atleast_1d(a), (reps,) if np.isscalar(reps) else tuple(reps)
    a = a[(None,) * (len(reps) - a.ndim)]
    for axis in range(-len(reps), 0):
        a = along(a, axis, np.arange(a.shape[axis] * reps[axis]) % a.shape[axis])
    return a


@replaces(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return np.roll(a.ravel(), shift, 0).reshape(a.shape)
    if np.ndim(axis):
        for at in range(len(axis)):
            a = np.roll(a, shift if np.ndim(shift) == 0 else shift[at], axis[at])
        return a
    result, size = np.zeros_like(a), a.shape[axis]
    shift = int(shift) % size
    along(result, axis, slice(shift, None))[...] = along(a, axis, slice(size - shift))
    along(result, axis, slice(shift))[...] = along(a, axis, slice(size - shift, None))
    return result


@replaces(np.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    array = np.asarray(array)
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    spans = [(widths[at, 0], array.shape[at], widths[at, 1]) for at in range(array.ndim)]
    if mode == "constant":
        result = np.full([sum(span) for span in spans], constant_values, array.dtype)
        result[tuple([slice(before, before + size) for before, size, _ in spans])] = array
        return result
    for axis, (before, size, after) in enumerate(spans):
        places = np.arange(-before, size + after)
        inside = {"edge": np.clip(places, 0, size - 1), "wrap": places % size}[mode]
        array = along(array, axis, inside)
    return array


@replaces(np.diff)
def _diff(a: Any, axis: int = -1) -> Any:
    a = np.asarray(a)
    return along(a, axis, slice(1, None)) - along(a, axis, slice(-1))


@replaces(np.unravel_index)
def _unravel_index(indices: Any, shape: Any) -> Any:
    assert np.all((indices >= 0) & (indices < math.prod(shape)))
    places = [indices // math.prod(shape[at + 1 :]) % shape[at] for at in range(len(shape))]
    return tuple([np.asarray(each) for each in places])


@replaces(np.ravel_multi_index)
def _ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    flat = np.int64(0)
    for at, size in zip(multi_index, dims, strict=True):
        assert np.all((at >= 0) & (at < size))
        flat = flat * size + at
    return flat
