"""Attributes and methods of arrays, numbers, lists, sets, dicts and spaces."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from ..ir import Size
from ..python import attributes, calls, dicts, indexing, lists, sequences
from ..tracing import arithmetic, arrays, objects
from ..tracing.tracer import Tracer
from ..tracing.values import (
    NONE,
    Array,
    Const,
    Indexed,
    Kind,
    Native,
    Number,
    Object,
    Stream,
    Tuple,
    Value,
    class_of,
    number,
)
from . import builtin_calls, containers, reductions, reordering, spaces, stand_ins, tables

# Methods of an array that are NumPy's functions of the same name.
_AS_FUNCTIONS = (
    *("all", "any", "argmax", "argmin", "argsort", "astype", "clip", "copy", "cumprod", "cumsum"),
    *("diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "ravel", "repeat", "round"),
    *("searchsorted", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var"),
)
_OF_LISTS: dict[str, Any] = {
    name: getattr(containers, name)
    for name in ("count", "extend", "index", "pop", "popleft", "remove", "reverse", "sort")
}
_OF_SETS: dict[str, Any] = {"update": containers.update_set} | {
    name: getattr(containers, name)
    for name in ("add", "difference", "discard", "intersection", "issubset", "remove", "union")
}


def _to_list(t: Tracer, array: Array) -> Value:
    weak = Kind(np.dtype(type(array.kind.make(0).item())), weak=True)
    if not array.ndim:
        return arithmetic.convert(t, arrays.load(t, array), weak)

    def row(at: Size) -> Value:
        with t.apart(_to_list):
            return _to_list(t, arrays.row(t, array, at))

    return lists.collect(t, Indexed(array.shape[0], row))


def _of_array(t: Tracer, value: Value, name: str) -> Value | None:
    def call(function: Any, *given: Value, **named: Value) -> Value:
        return calls.call(t, Const(function), [value, *given], named)

    def with_tuple(function: Any) -> Value:
        return Native(lambda *x: call(function, *([Tuple(x)] if len(x) > 1 else x)))

    def fill(given: Value) -> Value:
        objects.before_write(t, array)
        indexing.assign(t, array, given)
        return NONE

    if name in _AS_FUNCTIONS and not (name == "astype" and isinstance(value, Number)):
        return Native(functools.partial(call, getattr(np, name)))
    array = sequences.as_array(t, value)
    members: dict[str, Callable[[], Value]] = {
        "shape": lambda: Tuple(tuple(map(number, array.shape))),
        "size": lambda: number(arrays.size_of(t, array)),
        "ndim": lambda: Const(array.ndim),
        "dtype": lambda: Const(array.kind.dtype),
        "T": lambda: call(np.transpose),
        "flat": lambda: call(np.ravel),
        "astype": lambda: Native(functools.partial(call, np.asarray)),
        "fill": lambda: Native(fill),
        "flatten": lambda: Native(lambda: calls.call(t, Const(np.copy), [call(np.ravel)])),
        "item": lambda: Native(
            lambda: _to_list(t, sequences.as_array(t, builtin_calls.single(t, value)))
        ),
        "reshape": lambda: with_tuple(np.reshape),
        "sort": lambda: Native(functools.partial(call, reordering.sort_in_place)),
        "tolist": lambda: Native(lambda: _to_list(t, array)),
        "transpose": lambda: with_tuple(np.transpose),
        # tables.py gives an array for a part of a Series.
        "iloc": lambda: value,
        "to_numpy": lambda: Native(lambda: value),
        "values": lambda: value,
    }
    return members[name]() if name in members else None


def _changeable(t: Tracer, value: Value) -> Object:
    objects.before_write(t, value)
    if not isinstance(value, Object):
        raise t.error("a list within a list changes its length", "use an array of a fixed size")
    return value


def _add(t: Tracer, value: Value, at_end: bool, item: Value) -> Value:
    owner = _changeable(t, value)
    if isinstance(most := t.store[owner].get(lists.MOST_ITEMS), Const):
        is_full = t.code.compare("ge", sequences.indexed(t, owner).size, most.value)
        t.branch(is_full, lambda: lists.delete(t, owner, 0 if at_end else most.value - 1))
    lists.insert(t, owner, None if at_end else 0, item)
    return NONE


def _insert(t: Tracer, value: Value, at: Value, item: Value) -> Value:
    owner = _changeable(t, value)
    place, _, _ = indexing.resolve_slice(t, (at, NONE, NONE), sequences.indexed(t, owner).size)
    lists.insert(t, owner, place, item)
    return NONE


def _clear(t: Tracer, value: Value) -> Value:
    lists.clear(t, _changeable(t, value))
    return NONE


def _of_collection(t: Tracer, value: Value, name: str) -> Value | None:
    cls = class_of(value)
    if name == "maxlen" and isinstance(value, Object):
        return t.store[value].get(lists.MOST_ITEMS, NONE)
    if found := (_OF_SETS if issubclass(cls, (set, frozenset)) else _OF_LISTS).get(name):
        return attributes.bound(t, Const(found), value)
    methods: dict[str, Callable[..., Value]] = {
        "append": functools.partial(_add, t, value, True),
        "appendleft": functools.partial(_add, t, value, False),
        "clear": functools.partial(_clear, t, value),
        "copy": functools.partial(builtin_calls.shallow_copy, t, value),
        "insert": functools.partial(_insert, t, value),
    }
    return Native(methods[name]) if name in methods else None


def _entries(t: Tracer, value: Value, form: Callable[[Value, Value], Value]) -> Value:
    fields = dicts.entries(t, value)
    items = [form(Const(key), part) for key, part in fields.items()]
    if sequences.items_of(t, value) is not None:
        return Tuple(tuple(items))

    def drive(consume: Callable[[Value], None]) -> None:
        for item, part in zip(items, fields.values(), strict=True):
            t.branch(dicts.is_set(t, part), functools.partial(consume, item))

    return Stream(drive)


def _of_dict(t: Tracer, value: Value, name: str) -> Value | None:
    def get(key: Value, default: Value = NONE) -> Value:
        return t.split(key, lambda each: dicts.lookup(t, value, each, lambda: default))

    if found := {"pop": containers.pop_key, "setdefault": containers.setdefault}.get(name):
        return attributes.bound(t, Const(found), value)
    methods: dict[str, Callable[..., Value]] = {
        "copy": functools.partial(builtin_calls.shallow_copy, t, value),
        "get": get,
        "items": lambda: _entries(t, value, lambda *pair: Tuple(pair)),
        "keys": lambda: _entries(t, value, lambda key, _: key),
        "update": functools.partial(builtin_calls.update, t, value),
        "values": lambda: _entries(t, value, lambda _, part: part),
    }
    return Native(methods[name]) if name in methods else None


def _replaced(t: Tracer, value: Value, **changes: Value) -> Value:
    cls: Any = class_of(value)
    fields = dict(zip(cls._fields, sequences.unpack(t, value), strict=True))
    return Tuple(tuple((fields | changes).values()), cls)


def find(t: Tracer, value: Value, name: str) -> Value | None:
    cls = class_of(value)
    if isinstance(value, Const) and isinstance(value.value, gymnasium.Space):
        if name == "sample":
            return stand_ins.sampler(t, value.value)
        found = {"contains": spaces.contains, "seed": spaces.seed}.get(name)
        return found and attributes.bound(t, Const(found), value)
    if cls is np.ufunc and name in ("accumulate", "at"):
        function = reductions.accumulate if name == "accumulate" else reductions.at_indices
        return attributes.bound(t, Const(function), value)
    if arrays.is_array(value) or isinstance(value, Number):
        return _of_array(t, value, name)
    if name == "_replace" and issubclass(cls, tuple):
        return Native(functools.partial(_replaced, t, value))
    if issubclass(cls, tuple) and name in ("count", "index"):
        return _of_collection(t, value, name)
    if issubclass(cls, (list, collections.deque, set, frozenset)):
        return _of_collection(t, value, name)
    return _of_dict(t, value, name) if issubclass(cls, dict) else tables.member(t, value, name)
