"""Python's operators, on any values. They are named as in the module `operator`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import operator

import gymnasium
import numpy as np

from ..ir import Operand
from ..library import containers
from ..tracing import arithmetic, arrays, objects
from ..tracing.tracer import Tracer
from ..tracing.values import (
    BOOL,
    COLLECTIONS,
    TEXT,
    Array,
    Const,
    Number,
    Object,
    Tuple,
    Value,
    as_number,
    class_of,
    name_of,
    number,
)
from . import attributes, calls, constants, dicts, lists, sequences


def _truth(t: Tracer, value: Value) -> Value:
    found = as_number(value)
    if method := attributes.own_method(t, value, "__bool__"):
        return calls.call(t, method, [])
    if arrays.is_array(value):
        array = arrays.from_value(t, value)
        t.require(
            t.code.compare("eq", arrays.size_of(t, array), 1),
            "an array of several values is taken as true or false; use .any() or .all()",
        )
        found = arrays.load(t, array, [0] * array.ndim)
    elif attributes.own_method(t, value, "__len__") or (
        not isinstance(value, Const) and issubclass(class_of(value), (*COLLECTIONS, tuple, dict))
    ):
        found = as_number(calls.call(t, Const(len), [value]))
    if found:
        return arithmetic.convert(t, found, BOOL)
    return Const(bool(constants.run(t, bool, value.value)) if isinstance(value, Const) else True)


def truth(t: Tracer, value: Value) -> Operand:
    return arithmetic.need_number(t, t.split(value, lambda each: _truth(t, each))).operand


def _identical(t: Tracer, a: Value, b: Value) -> Value:
    if isinstance(a, Const) and isinstance(b, Const):
        return Const(a.value is b.value)
    for flag, other in ((a, b), (b, a)):
        if isinstance(flag, Number) and flag.kind == BOOL and class_of(other) is bool:
            return binary(t, "eq", flag, other)
    return Const(a is b)


def identical(t: Tracer, a: Value, b: Value) -> Value:
    return t.split_all([a, b], lambda *each: _identical(t, *each))


def _contains(t: Tracer, whole: Value, item: Value) -> Value:
    if isinstance(whole, Const) and isinstance(whole.value, gymnasium.Space):
        return calls.call(t, attributes.get(t, whole, "contains"), [item])
    if method := attributes.own_method(t, whole, "__contains__"):
        return calls.call(t, method, [item])
    with contextlib.suppress(constants.VariesError):
        return constants.fold(t, operator.contains, [whole, item])
    if issubclass(class_of(whole), dict):
        return dicts.contains(t, whole, item)
    if isinstance(whole, Const) and isinstance(whole.value, (set, frozenset)):
        whole = Const(tuple(whole.value))
    test = containers.array_contains if arrays.is_array(whole) else containers.contains
    return calls.call(t, Const(test), [whole, item])


def contains(t: Tracer, whole: Value, item: Value) -> Value:
    return t.split_all([whole, item], lambda *each: _contains(t, *each))


def _family(value: Value) -> type | None:
    return next((cls for cls in (tuple, *COLLECTIONS) if issubclass(class_of(value), cls)), None)


def _of_sequences(t: Tracer, op: str, a: Value, b: Value) -> Value | None:
    family = _family(a)
    if op == "mul":
        whole, times = (a, b) if family else (b, a)
        items = sequences.items_of(t, whole)
        if items is None or not constants.is_known(t, times):
            return calls.call(t, Const(containers.repeated), [whole, times])
        items *= constants.known(t, times)
        return Tuple(items) if _family(whole) is tuple else lists.make(t, items)
    if family is not _family(b):
        return None
    if family is set:
        return calls.call(t, Const(containers.SET_OPERATORS[op]), [a, b])
    if op == "add":
        if family is tuple:
            return Tuple((*sequences.unpack(t, a), *sequences.unpack(t, b)))
        return calls.call(t, Const(containers.joined), [a, b])
    if op in ("eq", "ne"):
        equal = calls.call(t, Const(containers.equal), [a, b])
        return equal if op == "eq" else number(t.code.negate(truth(t, equal)), BOOL)
    if op in arithmetic.COMPARISONS:
        return calls.call(t, Const(containers.ordered), [a, b, Const(getattr(operator, op))])
    return None


def _of_instances(t: Tracer, op: str, a: Value, b: Value) -> Value | None:
    name = op.rstrip("_")
    if method := attributes.own_method(t, a, f"__{name}__"):
        return calls.call(t, method, [b])
    if method := attributes.own_method(t, b, f"__r{name}__"):
        return calls.call(t, method, [a])
    if op == "ne" and (equal := _of_instances(t, "eq", a, b)) is not None:
        return number(t.code.negate(truth(t, equal)), BOOL)
    cls = class_of(a)
    if op == "eq" and cls is class_of(b) and dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls) if field.compare]
        left, right = (Tuple(tuple(attributes.get(t, x, n) for n in names)) for x in (a, b))
        return binary(t, "eq", left, right)
    return None


def _is_numpy(value: Value) -> bool:
    return issubclass(class_of(value), np.ndarray) or arrays.is_array(value)


def _binary(t: Tracer, op: str, a: Value, b: Value) -> Value:
    x, y = as_number(a), as_number(b)
    if not (x and y) and (found := _of_instances(t, op, a, b)) is not None:
        return found
    builds_list = op in ("add", "mul") and list in (class_of(a), class_of(b))
    if not builds_list or _is_numpy(a) or _is_numpy(b):
        with contextlib.suppress(constants.VariesError):
            return constants.fold(t, getattr(operator, op), [a, b])
    if x and y:
        return arithmetic.binary(t, op, x, y)
    if op == "matmul":
        return calls.call(t, Const(np.matmul), [a, b])
    is_spread = op != "mul" and any(n and not n.kind.weak for n in (x, y))
    is_spread = is_spread and (_family(a) or _family(b)) in (tuple, list)
    if is_spread or _is_numpy(a) or _is_numpy(b):
        operands = [sequences.numeric(t, a), sequences.numeric(t, b)]
        return arrays.elementwise(t, functools.partial(arithmetic.binary, t, op), operands)
    if (_family(a) or _family(b)) and (found := _of_sequences(t, op, a, b)) is not None:
        return found
    if op == "or_" and class_of(a) is dict:
        return objects.make(t, dict, dicts.entries(t, a) | dicts.entries(t, b))
    if op in ("add", "mod") and (TEXT in (a, b) or class_of(a) is str):
        return TEXT
    are_unlike = class_of(a) is not class_of(b) or isinstance(a, (Object, Const))
    if op in ("eq", "ne") and TEXT not in (a, b) and are_unlike and class_of(a) is not dict:
        is_same = a is b or (isinstance(a, Const) and isinstance(b, Const) and a.value is b.value)
        return Const(is_same == (op == "eq"))
    raise t.error(
        f"this operator cannot be compiled for {name_of(a)} and {name_of(b)}",
        "use numbers, tuples, lists or arrays",
    )


def binary(t: Tracer, op: str, a: Value, b: Value) -> Value:
    return t.split_all([a, b], lambda *each: _binary(t, op, *each))


def _in_place(t: Tracer, op: str, a: Value, b: Value) -> Value:
    if method := attributes.own_method(t, a, f"__i{op.rstrip('_')}__"):
        return calls.call(t, method, [b])
    grows = {"add": "extend", "or_": "update"}.get(op)
    if grows and issubclass(class_of(a), (*COLLECTIONS, dict)):
        calls.call(t, attributes.get(t, a, grows), [b])
        return a
    if not arrays.is_array(a):
        return binary(t, op, a, b)
    target = arrays.from_value(t, a)
    objects.before_write(t, target)
    result = sequences.as_array(t, binary(t, op, target, b))
    if not np.can_cast(result.kind.dtype, target.kind.dtype, "same_kind"):
        t.fault(f"NumPy cannot put {result.kind.dtype} in an array of {target.kind.dtype}")
    arrays.copy_into(t, target, result)
    return a


def in_place(t: Tracer, op: str, a: Value, b: Value) -> Value:
    return t.split(a, lambda each: _in_place(t, op, each, b))


def _unary(t: Tracer, op: str, value: Value) -> Value:
    if method := attributes.own_method(t, value, f"__{op}__"):
        return calls.call(t, method, [])
    if isinstance(value, Const):
        return constants.fold(t, getattr(operator, op), [value])
    if not isinstance(value, (Number, Array)):
        raise t.error(f"this operator cannot be compiled for {name_of(value)}", "use numbers")
    return arrays.elementwise(t, functools.partial(arithmetic.unary, t, op), [value])


def unary(t: Tracer, op: str, value: Value) -> Value:
    return t.split(value, lambda each: _unary(t, op, each))
