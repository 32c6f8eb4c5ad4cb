"""Dicts. Their keys are constants, though which of them is looked up may vary."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

from ..ir import Operand, Size
from ..library import containers
from ..tracing import arithmetic
from ..tracing.tracer import Tracer
from ..tracing.values import (
    BOOL,
    UNSET,
    Choice,
    Const,
    Object,
    Value,
    as_number,
    number,
    options_of,
)
from . import calls, constants, sequences


def entries(t: Tracer, whole: Value) -> dict[Any, Value]:
    """A value may be UNSET on some paths."""
    if isinstance(whole, Object):
        return {key: part for key, part in t.store[whole].items() if part is not UNSET}
    assert isinstance(whole, Const)
    return {key: Const(part, whole.origin) for key, part in whole.value.items()}


def is_set(t: Tracer, value: Value) -> Operand:
    if isinstance(value, Choice) and UNSET in value.options:
        return t.code.compare("ne", value.tag, value.options.index(UNSET))
    return value is not UNSET


def defined(t: Tracer, value: Value, otherwise: Callable[[], Value]) -> Value:
    """`otherwise` is traced for the paths on which `value` is UNSET."""
    if UNSET not in options_of(value):
        return value
    return t.split(value, lambda each: otherwise() if each is UNSET else each)


def _position(t: Tracer, keys: list[Any], key: Value) -> Size:
    """Below zero if it is none of them."""
    found = as_number(key)
    are_dense = all(isinstance(each, int) for each in keys) and keys == list(range(len(keys)))
    if found and not found.kind.is_float and are_dense:
        at = arithmetic.need_integer(t, found)
        position = t.code.select(t.code.compare("lt", at, len(keys)), at, -1)
        return t.code.assume(position, -(1 << 63), len(keys) - 1)
    return arithmetic.need_integer(
        t, calls.call(t, Const(containers.position), [Const(tuple(keys)), key])
    )


def lookup(t: Tracer, whole: Value, key: Value, missing: Callable[[], Value]) -> Value:
    if constants.is_known(t, key) and isinstance(whole, Const):
        known = constants.known(t, key)
        return Const(whole.value[known], whole.origin) if known in whole.value else missing()
    fields = entries(t, whole)
    if constants.is_known(t, key):
        return defined(t, fields.get(constants.known(t, key), UNSET), missing)
    at = _position(t, list(fields), key)

    def present() -> Value:
        place = t.code.assume(at, 0, len(fields) - 1)
        return defined(t, sequences.pick(t, list(fields.values()), place), missing)

    return t.branch(bool(fields) and t.code.compare("ge", at, 0), present, missing)


def get(t: Tracer, whole: Value, key: Value) -> Value:
    if isinstance(whole, Const) and isinstance(whole.value, collections.defaultdict):
        raise t.error("a defaultdict cannot be compiled", "use an array, or a dict with all keys")
    return lookup(t, whole, key, lambda: t.fault("a dict lacks a key", KeyError))


def contains(t: Tracer, whole: Value, key: Value) -> Value:
    fields = entries(t, whole)
    flags = [number(is_set(t, part), BOOL) for part in fields.values()]
    if constants.is_known(t, key):
        return number(is_set(t, fields.get(constants.known(t, key), UNSET)), BOOL)
    at = _position(t, list(fields), key)
    return t.branch(
        bool(fields) and t.code.compare("ge", at, 0),
        lambda: sequences.pick(t, flags, t.code.assume(at, 0, len(fields) - 1)),
        lambda: Const(False),
    )


def put(t: Tracer, whole: Object, key: Value, value: Value) -> None:
    if constants.is_known(t, key):
        t.store[whole][constants.known(t, key)] = value
        return
    keys = list(t.store[whole])
    if not keys:
        raise t.error(
            "this dict gets keys that are not known beforehand",
            "use an array with a place for each key, or give the dict all its keys at the start",
        )
    at = _position(t, keys, key)
    t.require(
        t.code.compare("ge", at, 0), "a dict gets a new key; use an array, or set all keys first"
    )
    t.switch(at, len(keys), lambda place: t.store[whole].update({keys[place]: value}))
