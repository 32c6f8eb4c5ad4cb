"""Computes beforehand what depends only on constants, by running it."""

from __future__ import annotations

import collections
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..tracing import arrays, objects
from ..tracing.facts import attributes_of, is_instance
from ..tracing.tracer import Tracer
from ..tracing.values import (
    COLLECTIONS,
    ITEMS,
    NONE,
    TEXT,
    UNSET,
    Attribute,
    Const,
    Kind,
    Number,
    Object,
    Site,
    Tuple,
    Value,
    as_number,
)
from . import lists

_MUTABLE = (*COLLECTIONS, dict, np.ndarray)
_MOST_YIELDED = 1 << 20
# A longer list that is computed stays a constant until something writes to it.
_MOST_THAWED = 32


class VariesError(Exception):
    pass


def known(t: Tracer, value: Value) -> Any:
    """The Python object, or VariesError."""
    if isinstance(value, Const) and value is not UNSET and value is not TEXT:
        is_code = isinstance(value.value, (types.FunctionType, types.MethodType))
        if not is_code and id(value.value) not in t.facts.owners:
            return value.value
    elif isinstance(value, Tuple):
        items = [known(t, item) for item in value.items]
        return slice(*items) if value.cls is slice else tuple.__new__(value.cls, items)
    elif isinstance(value, Object) and value.cls in (list, set):
        if isinstance(contents := t.store[value][ITEMS], Tuple):
            return value.cls(known(t, contents))
    elif isinstance(value, Object) and value.cls is dict:
        return {key: known(t, part) for key, part in t.store[value].items() if part is not UNSET}
    raise VariesError


def is_known(t: Tracer, value: Value) -> bool:
    try:
        known(t, value)
    except VariesError:
        return False
    return True


def need(t: Tracer, value: Value, what: str) -> Any:
    try:
        return known(t, value)
    except VariesError:
        raise t.error(f"{what} can change from step to step", "make it a constant") from None


def holds_mutables(value: Any) -> bool:
    """Whether what is taken from it may be changed in place, and so must keep its identity."""
    if isinstance(value, np.ndarray):
        return value.ndim > 1
    parts = value.values() if isinstance(value, dict) else value
    return isinstance(value, (*_MUTABLE, tuple)) and any(
        isinstance(part, _MUTABLE) or (isinstance(part, tuple) and holds_mutables(part))
        for part in parts
    )


def run(t: Tracer, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = function(*arguments, **options)
            if isinstance(result, Iterator):
                result = tuple(each for each, _ in zip(result, range(_MOST_YIELDED), strict=False))
    except Exception as error:
        t.fault(f"Python raises {type(error).__name__}: {error}", type(error))
    if type(result) is tuple and len(result) == _MOST_YIELDED:
        raise t.error("this has no end", "use a while loop, or range() with a bound")
    return result


def fold(t: Tracer, function: Callable[..., Any], given: Sequence[Value], **named: Value) -> Value:
    """Raises VariesError unless all arguments are known."""
    arguments = [known(t, each) for each in given]
    result = run(t, function, *arguments, **{name: known(t, x) for name, x in named.items()})
    if not isinstance(result, (*_MUTABLE, tuple)):
        return Const(result)
    for value, argument in zip(given, arguments, strict=True):
        are_arrays = isinstance(result, np.ndarray) and isinstance(argument, np.ndarray)
        if result is argument or (are_arrays and np.may_share_memory(result, argument)):
            return Const(result, value.origin) if isinstance(value, Const) else value
    if not isinstance(result, np.ndarray) and any(map(holds_mutables, arguments)):
        is_new = isinstance(arguments[0], np.ndarray) and isinstance(result, list)
        if not is_new:
            return Const(result)
    is_small = isinstance(result, (list, set, dict)) and len(result) <= _MOST_THAWED
    site = t.site()
    return thaw(t, result, site) if is_small or site in t.facts.thawed else Const(result, site)


def _thawed_array(t: Tracer, value: Any) -> Value:
    made = arrays.empty(t, value.shape, Kind(value.dtype))
    first = as_number(Const(value.flat[0])) if value.size else Number(0, made.kind)
    if first and value.tobytes() == value.flat[:1].tobytes() * value.size:
        arrays.fill(t, made, first)
    else:
        arrays.copy_into(t, made, arrays.from_value(t, Const(value)))
    return made


def thaw(t: Tracer, value: Any, site: Site) -> Value:
    """A copy that can be changed. What `__init__` has left in several places stays a constant."""
    if isinstance(site[0], Attribute) and t.facts.is_shared(value):
        return Const(value)
    if isinstance(value, np.ndarray):
        return _thawed_array(t, value) if arrays.is_array(Const(value)) else Const(value)
    if isinstance(value, tuple) and holds_mutables(value):
        items = (thaw(t, part, (*site, at)) for at, part in enumerate(value))
        return Tuple(tuple(items), type(value))
    if type(value) in COLLECTIONS:
        most = Const(value.maxlen) if isinstance(value, collections.deque) else NONE
        parts = [thaw(t, part, (*site, ITEMS)) for part in value]
        return lists.make(t, parts, type(value), site, most)
    if type(value) in (dict, collections.OrderedDict):
        return objects.make(t, dict, {key: thaw(t, x, (*site, key)) for key, x in value.items()})
    if id(value) in t.facts.owners and is_instance(value):
        fields = {name: thaw(t, x, (*site, name)) for name, x in attributes_of(value).items()}
        return objects.make(t, type(value), fields)
    return Const(value)
