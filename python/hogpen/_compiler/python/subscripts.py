"""`a[b]`, for reading, writing and deleting."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..library import containers, tables
from ..tracing import arithmetic, arrays, objects
from ..tracing.tracer import Tracer
from ..tracing.values import (
    COLLECTIONS,
    UNSET,
    Array,
    Const,
    Indexed,
    Object,
    Tuple,
    Value,
    class_of,
    name_of,
    number,
)
from . import attributes, calls, constants, dicts, indexing, lists, sequences


def _sliced(t: Tracer, whole: Value, parts: tuple[Value, ...]) -> Value:
    sequence, cls = sequences.indexed(t, whole), class_of(whole)
    first, size, step = indexing.resolve_slice(t, parts, sequence.size)
    part = Indexed(size, lambda at: sequence.at(t.code.add(first, t.code.mul(at, step))))
    if isinstance(first, int) and isinstance(size, int) and (items := sequences.items_of(t, whole)):
        chosen = tuple(items[first + at * step] for at in range(size))
        return lists.make(t, chosen) if cls is list else Tuple(chosen)
    if issubclass(cls, tuple) and isinstance(size, int):
        return Tuple(tuple(sequences.unpack(t, part)))
    return lists.collect(t, part) if issubclass(cls, (list, tuple)) else part


def _of_constant(t: Tracer, whole: Const, key: Any) -> Value:
    result = constants.run(t, operator.getitem, whole.value, key)
    is_copy = isinstance(key, slice) and isinstance(result, list)
    if isinstance(whole.value, np.ndarray) and isinstance(result, np.ndarray):
        is_copy = not np.may_share_memory(result, whole.value)
    if is_copy and not (isinstance(result, list) and constants.holds_mutables(result)):
        return constants.fold(t, lambda: result, [])
    return Const(result, whole.origin)


def _get(t: Tracer, whole: Value, index: Value) -> Value:
    cls = class_of(whole)
    if method := attributes.own_method(t, whole, "__getitem__"):
        return calls.call(t, method, [index])
    if issubclass(cls, dict):
        return dicts.get(t, whole, index)
    if isinstance(whole, Const) and constants.is_known(t, index):
        return _of_constant(t, whole, constants.known(t, index))
    if isinstance(whole, Const) and (whole.value is np.r_ or whole.value is np.c_):
        given = sequences.unpack(t, index) if class_of(index) is tuple else [index]
        return calls.call(
            t, Const(np.hstack if whole.value is np.r_ else np.column_stack), [Tuple(tuple(given))]
        )
    if arrays.is_array(whole):
        return indexing.get(t, arrays.from_value(t, whole), index)
    if (found := tables.subscript(t, whole, index)) is not None:
        return found
    if parts := indexing.slice_parts(index):
        return _sliced(t, whole, parts)
    if isinstance(whole, Const) and cls is np.ndarray and class_of(index) is tuple:
        part: Value = whole
        for each in sequences.unpack(t, index):
            part = get(t, part, each)
        return part
    at = arithmetic.need_integer(t, index)
    return sequences.checked_item(t, sequences.indexed(t, whole), at)


def get(t: Tracer, whole: Value, index: Value) -> Value:
    return t.split_all([whole, index], lambda *each: _get(t, *each))


def _put(t: Tracer, whole: Value, index: Value, value: Value) -> None:
    if method := attributes.own_method(t, whole, "__setitem__"):
        calls.call(t, method, [index, value])
        return
    if arrays.is_array(whole):
        indexing.put(t, arrays.from_value(t, whole), index, value)
        return
    if not issubclass(class_of(whole), (dict, *COLLECTIONS)):
        raise t.error(f"{name_of(whole)} cannot be written to", "use a NumPy array of numbers")
    objects.before_write(t, whole)
    if isinstance(whole, Object) and whole.cls is dict:
        dicts.put(t, whole, index, value)
    elif parts := indexing.slice_parts(index):
        size = sequences.indexed(t, whole).size
        span = map(number, indexing.resolve_slice(t, parts, size))
        calls.call(t, Const(containers.replace_slice), [whole, *span, value])
    else:
        size = sequences.indexed(t, whole).size
        at = sequences.checked_index(t, arithmetic.need_integer(t, index), size)
        if isinstance(whole, Array):
            lists.set_in_row(t, whole, at, value)
        else:
            assert isinstance(whole, Object)
            lists.delete(t, whole, at) if value is UNSET else lists.set_item(t, whole, at, value)


def put(t: Tracer, whole: Value, index: Value, value: Value) -> None:
    """UNSET deletes."""
    t.split_all([whole, index], lambda one, at: _put(t, one, at, value))
