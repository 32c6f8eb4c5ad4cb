"""Arrays on the stack: views of them, and loops over their elements.

Each axis has a fixed room, and a size that may vary up to that at run time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import ir
from ..ir import Operand, Size, Temp
from . import arithmetic
from .values import (
    FLOAT,
    Array,
    Buffer,
    Const,
    Kind,
    Number,
    Value,
    is_numeric,
    number,
    strides_for,
)

if TYPE_CHECKING:
    from .tracer import Tracer

Shape = tuple[Size, ...]

_MOST_UNROLLED = 4
_MOST_VALUES = 1 << 26


def is_array(value: Value) -> bool:
    """Whether it is one of NumPy's, with at least one axis."""
    if isinstance(value, Const):
        known = value.value
        return isinstance(known, np.ndarray) and known.ndim > 0 and is_numeric(known.dtype)
    return isinstance(value, Array) and not value.nest


def over(buffer: Buffer, shape: Shape, kind: Kind) -> Array:
    strides = strides_for(tuple(map(ir.room, shape)))
    return Array(buffer, 0, shape, strides, kind, frozenset([buffer]))


def from_value(t: Tracer, value: Value) -> Array:
    if isinstance(value, Array):
        return value
    assert isinstance(value, Const)
    return over(t.table(value.value, value.origin), value.value.shape, Kind(value.value.dtype))


def empty(t: Tracer, shape: Shape, kind: Kind) -> Array:
    count = math.prod(map(ir.room, shape))
    if count > _MOST_VALUES:
        raise t.error(
            "the size of this array has no small bound that is known beforehand",
            "give it a fixed size and take a slice of that, or put min(n, MOST) for its size",
        )
    return over(t.buffer(kind.dtype, count), shape, kind)


def product(t: Tracer, sizes: Sequence[Size]) -> Size:
    size: Size = 1
    for each in sizes:
        size = t.code.mul(size, each)
    return size


def size_of(t: Tracer, array: Array) -> Size:
    return product(t, array.shape)


def offset_of(t: Tracer, array: Array, index: Sequence[Operand]) -> Size:
    offset = array.offset
    for at, stride in zip(index, array.strides, strict=False):
        offset = t.code.add(offset, t.code.mul(at, stride))
    return offset


def row(t: Tracer, array: Array, *index: Operand) -> Array:
    rest = slice(len(index), None)
    offset, nest = offset_of(t, array, index), array.nest[rest]
    nest = () if nest[:1] == (np.ndarray,) else nest
    kind = array.kind.strong if not nest and array.shape[rest] else array.kind
    return Array(
        array.base, offset, array.shape[rest], array.strides[rest], kind, array.roots, nest
    )


def load(t: Tracer, array: Array, index: Sequence[Operand] = ()) -> Number:
    offset, base = offset_of(t, array, index), array.base
    if isinstance(base, Buffer) and base.region == ir.TABLE and isinstance(offset, int):
        return Number(base.content.flat[offset].item() if base.count else 0, array.kind)
    return Number(t.code.load(array.kind.dtype, base, offset), array.kind)


def store(t: Tracer, array: Array, index: Sequence[Operand], value: Number) -> None:
    operand = arithmetic.cast(t, value, array.kind)
    t.code.store(array.kind.dtype, array.base, offset_of(t, array, index), operand)


def settled(t: Tracer, array: Array) -> Value:
    """A number in place of an array of no axes."""
    return array if array.ndim else number(load(t, array).operand, array.kind)


def each(t: Tracer, shape: Shape, body: Callable[[Shape], object], outer: Shape = ()) -> None:
    if not shape:
        body(outer)
    elif isinstance(shape[0], int) and math.prod(map(ir.room, shape)) <= _MOST_UNROLLED:
        for at in range(shape[0]):
            each(t, shape[1:], body, (*outer, at))
    else:
        t.count(shape[0], lambda at: each(t, shape[1:], body, (*outer, at)))


def permuted(array: Array, axes: Sequence[int]) -> Array:
    shape, strides = zip(*((array.shape[at], array.strides[at]) for at in axes), strict=True)
    return array.with_(shape=shape, strides=strides)


def _is_one(size: Size) -> bool:
    return isinstance(size, int) and size == 1


def agree(t: Tracer, a: Size, b: Size) -> Size:
    t.require(t.code.compare("eq", a, b), "the shapes of two arrays do not fit")
    return a if isinstance(a, int) or (isinstance(b, Temp) and a.high <= b.high) else b


def broadcast_shape(t: Tracer, shapes: Sequence[Shape]) -> Shape:
    result: list[Size] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if not _is_one(size):
                result[axis] = size if _is_one(result[axis]) else agree(t, result[axis], size)
    return tuple(result)


def broadcast(t: Tracer, array: Array, shape: Shape) -> Array:
    while array.ndim > len(shape):
        agree(t, array.shape[0], 1)
        array = row(t, array, 0)
    strides = [0] * (len(shape) - array.ndim)
    for size, stride, wanted in zip(array.shape, array.strides, shape[len(strides) :], strict=True):
        if not _is_one(size):
            agree(t, size, wanted)
        strides.append(0 if _is_one(size) else stride)
    return array.with_(shape=shape, strides=tuple(strides))


def flat_view(t: Tracer, array: Array) -> Array:
    """Of one that is contiguous."""
    return array.with_(shape=(size_of(t, array),), strides=(1,), nest=())


def _in_fewest_loops(t: Tracer, arrays: list[Array]) -> list[Array]:
    is_flat = all(each.is_contiguous for each in arrays)
    return [flat_view(t, each) for each in arrays] if is_flat else arrays


def fill(t: Tracer, target: Array, value: Number) -> None:
    fitted = Number(arithmetic.cast(t, value, target.kind), target.kind)
    (flat,) = _in_fewest_loops(t, [target])
    each(t, flat.shape, lambda index: store(t, flat, index, fitted))


def copy_into(t: Tracer, target: Array, source: Array) -> None:
    if source.may_overlap(target):
        source = copy(t, source)
    to, of = _in_fewest_loops(t, [target, broadcast(t, source, target.shape)])
    each(t, to.shape, lambda index: store(t, to, index, load(t, of, index)))


def copy(t: Tracer, source: Array, kind: Kind | None = None) -> Array:
    made = empty(t, source.shape, kind or source.kind).with_(nest=source.nest)
    copy_into(t, made, source)
    return made


def flattened(t: Tracer, array: Array) -> Array:
    """A view, if it can be."""
    if array.ndim == 1 or array.is_contiguous:
        return array if array.ndim == 1 else flat_view(t, array)
    made = empty(t, (size_of(t, array),), array.kind)

    def move(index: Shape) -> None:
        place: Size = 0
        for at, size in zip(index, array.shape, strict=True):
            place = t.code.add(t.code.mul(place, size), at)
        store(t, made, [place], load(t, array, index))

    each(t, array.shape, move)
    return made


def tabulate(t: Tracer, shape: Shape, element: Callable[[Shape], Value]) -> Value:
    """A new array, of the type that `element` turns out to give."""
    made: list[Array] = []

    def compute(index: Shape) -> None:
        value = arithmetic.need_number(t, element(index))
        if not made:
            made.append(empty(t, shape, value.kind.strong))
        store(t, made[0], index, value)

    each(t, shape, compute)
    return settled(t, made[0] if made else empty(t, shape, FLOAT.strong))


def elementwise(
    t: Tracer, function: Callable[..., Value], operands: Sequence[Array | Number]
) -> Value:
    given = [each for each in operands if isinstance(each, Array)]
    if not given:
        return function(*operands)
    shape = broadcast_shape(t, [each.shape for each in given])
    arrays = _in_fewest_loops(t, [broadcast(t, each, shape) for each in given])

    def element(index: Shape) -> Value:
        loaded = iter([load(t, each, index) for each in arrays])
        return function(*(next(loaded) if isinstance(each, Array) else each for each in operands))

    result = tabulate(t, arrays[0].shape, element)
    if not isinstance(result, Array):
        return result
    return result.with_(shape=shape, strides=strides_for(tuple(map(ir.room, shape))))
