"""Subscripts of NumPy's arrays: integers, slices, masks and arrays of indices."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import numpy as np

from .. import ir
from ..ir import Size
from ..tracing import arithmetic, arrays, objects
from ..tracing.arrays import Shape
from ..tracing.tracer import Tracer
from ..tracing.values import INT, Array, Const, Number, Tuple, Value, as_number, class_of, is_none
from . import calls, constants, sequences


def slice_parts(value: Value) -> tuple[Value, ...] | None:
    if isinstance(value, Const) and isinstance(known := value.value, slice):
        return Const(known.start), Const(known.stop), Const(known.step)
    return value.items if isinstance(value, Tuple) and value.cls is slice else None


def resolve_slice(t: Tracer, parts: tuple[Value, ...], size: Size) -> tuple[Size, Size, int]:
    """Its first index, its length and its step."""
    code = t.code
    step = 1 if is_none(parts[2]) else int(constants.need(t, parts[2], "the step of a slice"))
    t.require(step != 0, "the step of a slice is zero")
    low, high = (0, size) if step > 0 else (-1, code.sub(size, 1))
    given = [None if is_none(each) else arithmetic.need_integer(t, each) for each in parts[:2]]
    ends = []
    for end, default in zip(given, (low, high) if step > 0 else (high, low), strict=True):
        if end is not None:
            wrapped = code.add(code.minimum(end, -1), size) if ir.bounds(end)[0] < 0 else end
            inside = code.select(code.compare("lt", end, 0), wrapped, end)
            default = code.minimum(code.maximum(inside, low), high)
        ends.append(default)
    span = code.maximum(code.sub(*(ends[::-1] if step > 0 else ends)), 0)
    if step > 0 and given[0] is not None and given[1] is not None:
        width = ir.fixed_difference(given[1], given[0])
        span = code.assume(span, 0, width) if width is not None and width >= 0 else span
    if abs(step) > 1:
        rounded_up = Number(code.add(span, abs(step) - 1), INT)
        steps = arithmetic.binary(t, "floordiv", rounded_up, Number(abs(step), INT))
        span = span if span == 0 else arithmetic.need_integer(t, steps)
        if isinstance(rounded_up.operand, int):
            span = rounded_up.operand // abs(step)
    return ends[0], span, step


@dataclasses.dataclass
class _Selection:
    """`view` has first an axis for each of `indices`. Their shape goes before axis `place`."""

    view: Array
    indices: list[Array]
    place: int = 0

    def shapes(self, t: Tracer) -> tuple[Shape, Shape]:
        picked = arrays.broadcast_shape(t, [each.shape for each in self.indices])
        return picked, self.view.shape[len(self.indices) :]

    def each(self, t: Tracer, other: Array, body: Callable[[Array, Array], None]) -> None:
        """Pairs each selected part with that of `other`, which has the result's shape."""
        picked, _ = self.shapes(t)
        spread = [arrays.broadcast(t, each, picked) for each in self.indices]
        front = range(self.place, self.place + len(picked))
        order = [*front, *(axis for axis in range(other.ndim) if axis not in front)]
        other = arrays.permuted(other, order)

        def one(index: Shape) -> None:
            places = [arithmetic.need_integer(t, arrays.load(t, each, index)) for each in spread]
            pairs = zip(places, self.view.shape, strict=False)
            checked = [sequences.checked_index(t, at, size) for at, size in pairs]
            body(arrays.row(t, self.view, *checked), arrays.row(t, other, *index))

        arrays.each(t, picked, one)

    def result_shape(self, t: Tracer) -> Shape:
        picked, rest = self.shapes(t)
        return (*rest[: self.place], *picked, *rest[self.place :])


def _entries(t: Tracer, index: Value) -> list[Value]:
    """With arrays for lists, and constants as they are."""
    is_tuple = issubclass(class_of(index), tuple) and slice_parts(index) is None
    entries = list(sequences.unpack(t, index)) if is_tuple else [index]
    for at, entry in enumerate(entries):
        is_special = isinstance(entry, Const) and (entry.value is None or entry.value is ...)
        if not (is_special or slice_parts(entry) or arrays.is_array(entry)):
            entries[at] = sequences.numeric(t, entry)
    return entries


def _mask_of(t: Tracer, entry: Value) -> Array | None:
    array = arrays.from_value(t, entry) if arrays.is_array(entry) else None
    return array if array and array.kind.type == ir.BOOL else None


def _expanded(t: Tracer, entries: list[Value], array: Array) -> list[Value]:
    """With an entry for each axis, and indices in place of masks."""
    whole = Const(slice(None))
    ellipses = [each for each in entries if isinstance(each, Const) and each.value is ...]
    taken = [each for each in entries if each not in ellipses and not is_none(each)]
    spare = array.ndim - sum(mask.ndim if (mask := _mask_of(t, x)) else 1 for x in taken)
    t.require(spare >= 0, "an array has too many indices")
    result: list[Value] = []
    for entry in entries:
        if mask := _mask_of(t, entry):
            axis = sum(not is_none(each) for each in result)
            for own, size in zip(mask.shape, array.shape[axis:], strict=False):
                arrays.agree(t, own, size)
            result += sequences.unpack(t, calls.call(t, Const(np.nonzero), [entry]))
        else:
            result += [whole] * spare if entry in ellipses else [entry]
    return result if ellipses else result + [whole] * spare


def _select(t: Tracer, array: Array, entries: list[Value]) -> _Selection:
    entries = _expanded(t, entries, array)
    offset, axes = array.offset, iter(zip(array.shape, array.strides, strict=True))
    picked: list[tuple[Size, int]] = []
    kept: list[tuple[Size, int]] = []
    indices, places = [], []
    for entry in entries:
        size, stride = (1, 0) if is_none(entry) else next(axes)
        if is_none(entry):
            kept.append((size, stride))
        elif parts := slice_parts(entry):
            first, length, step = resolve_slice(t, parts, size)
            offset = t.code.add(offset, t.code.mul(first, stride))
            kept.append((length, stride * step))
        elif as_number(entry):
            at = sequences.checked_index(t, arithmetic.need_integer(t, entry), size)
            offset = t.code.add(offset, t.code.mul(at, stride))
            places.append(len(kept))
        else:
            indices.append(arrays.from_value(t, entry))
            picked.append((size, stride))
            places.append(len(kept))
    shape, strides = (tuple(axis[part] for axis in picked + kept) for part in (0, 1))
    view = array.with_(offset=offset, shape=shape, strides=strides)
    return _Selection(view, indices, places[0] if len(set(places)) == 1 else 0)


def get(t: Tracer, array: Array, index: Value) -> Value:
    selection = _select(t, array, _entries(t, index))
    if not selection.indices:
        return arrays.settled(t, selection.view)
    made = arrays.empty(t, selection.result_shape(t), array.kind)
    selection.each(t, made, lambda part, target: arrays.copy_into(t, target, part))
    return made


def assign(t: Tracer, target: Array, value: Value) -> None:
    source = sequences.numeric(t, value, target.kind)
    if isinstance(source, Array):
        arrays.copy_into(t, target, source)
    elif target.ndim:
        arrays.fill(t, target, source)
    else:
        arrays.store(t, target, (), source)


def _put_where(t: Tracer, array: Array, mask: Array, source: Array) -> None:
    for own, size in zip(mask.shape, array.shape, strict=False):
        arrays.agree(t, own, size)

    def one(index: Shape) -> None:
        target = arrays.row(t, array, *index)
        t.branch(arrays.load(t, mask, index).operand, lambda: arrays.copy_into(t, target, source))

    arrays.each(t, mask.shape, one)


def put(t: Tracer, array: Array, index: Value, value: Value) -> None:
    objects.before_write(t, array)
    entries = _entries(t, index)
    if not any(map(arrays.is_array, entries)):
        assign(t, _select(t, array, entries).view, value)
        return
    source = sequences.as_array(t, value, array.kind)
    source = arrays.copy(t, source) if source.may_overlap(array) else source
    mask = _mask_of(t, entries[0]) if len(entries) == 1 and isinstance(entries[0], Array) else None
    if mask and source.ndim <= array.ndim - mask.ndim:
        _put_where(t, array, mask, source)
        return
    selection = _select(t, array, entries)
    selection.indices = [
        arrays.copy(t, each) if each.may_overlap(array) else each for each in selection.indices
    ]
    source = arrays.broadcast(t, source, selection.result_shape(t))
    selection.each(t, source, lambda target, part: arrays.copy_into(t, target, part))
