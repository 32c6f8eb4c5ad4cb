"""Python's built-in functions and its module `math`, where they need the tracer."""

from __future__ import annotations

import collections
import copy
import functools
import itertools
import logging
import math
import numbers
import operator
import typing
import warnings
from collections.abc import Callable

import gymnasium
import numpy as np

from .. import ir
from ..python import attributes, calls, constants, dicts, lists, operators, sequences, subscripts
from ..tracing import arithmetic, arrays, objects
from ..tracing.facts import attributes_of
from ..tracing.tracer import Tracer
from ..tracing.values import (
    BOOL,
    EMPTY,
    FLOAT,
    INT,
    NONE,
    ONE,
    TEXT,
    UNSET,
    ZERO,
    Const,
    Indexed,
    Number,
    Object,
    Stream,
    Tuple,
    Value,
    as_number,
    class_of,
    is_none,
    number,
)
from . import containers
from .registry import native

_MATH = (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "copysign", "cos", "cosh", "erf"),
    *("erfc", "exp", "expm1", "fabs", "fmod", "lgamma", "log10", "log1p", "log2", "pow", "sin"),
    *("sinh", "sqrt", "tan", "tanh"),
)
# Finite for all finite arguments.
_TOTAL = ("atan", "atan2", "asinh", "copysign", "cos", "erf", "erfc", "fabs", "sin", "tan", "tanh")


def single(t: Tracer, value: Value) -> Number:
    """A number, or that of an array of one."""
    if not arrays.is_array(value):
        return arithmetic.need_number(t, value)
    array = arrays.from_value(t, value)
    t.require(t.code.compare("eq", arrays.size_of(t, array), 1), "an array is not one number")
    return arrays.load(t, array, [0] * array.ndim)


def _math(name: str, t: Tracer, /, *values: Value) -> Value:
    operands = [arithmetic.cast(t, single(t, each), FLOAT) for each in values]
    result = arithmetic.call_math(t, name, FLOAT, *operands)
    if name not in _TOTAL:
        arithmetic.require_finite(t, result, FLOAT, operands)
    return number(result, FLOAT)


def _to_integer(name: str, t: Tracer, value: Value, /) -> Value:
    found = single(t, value)
    if found.kind.is_float:
        found = Number(arithmetic.call_math(t, name, found.kind, found.operand), found.kind)
    return arithmetic.convert(t, found, INT)


def _operator(name: str, t: Tracer, a: Value, b: Value, /) -> Value:
    return operators.binary(t, name, a, b)


for _name in _MATH:
    native(getattr(math, _name))(functools.partial(_math, _name))
for _name in ("floor", "ceil", "trunc"):
    native(getattr(math, _name))(functools.partial(_to_integer, _name))
for _name in (*arithmetic.COMPARISONS, "add", "sub", "mul", "truediv", "and_", "or_", "xor"):
    native(getattr(operator, _name))(functools.partial(_operator, _name))


@native(math.log)
def _log(t: Tracer, value: Value, base: Value = NONE) -> Value:
    result = _math("log", t, value)
    return result if is_none(base) else operators.binary(t, "truediv", result, _log(t, base))


@native(math.hypot)
def _hypot(t: Tracer, *values: Value) -> Value:
    return functools.reduce(lambda a, b: _math("hypot", t, a, b), values)


@native(round)
def _round(t: Tracer, value: Value, ndigits: Value = NONE) -> Value:
    if is_none(ndigits):
        return _to_integer("rint", t, value)
    return calls.call(t, Const(containers.rounded), [value, ndigits])


@native(containers.nearest)
def _nearest(t: Tracer, value: Value) -> Value:
    found = arithmetic.need_number(t, value)
    return number(arithmetic.call_math(t, "rint", found.kind, found.operand), found.kind)


@native(int)
def _int(t: Tracer, value: Value) -> Value:
    return arithmetic.convert(t, single(t, value), INT)


@native(float)
def _float(t: Tracer, value: Value) -> Value:
    return arithmetic.convert(t, single(t, value), FLOAT)


@native(bool)
def _bool(t: Tracer, value: Value) -> Value:
    return number(operators.truth(t, value), BOOL)


@native(abs)
def _abs(t: Tracer, value: Value) -> Value:
    return operators.unary(t, "abs", value)


@native(str, repr, format)
def _text(t: Tracer, *values: Value) -> Value:
    return TEXT


@native(len, folds=False)
def _len(t: Tracer, value: Value) -> Value:
    if method := attributes.own_method(t, value, "__len__"):
        return calls.call(t, method, [])
    if isinstance(value, Const):
        return Const(constants.run(t, len, value.value))
    if class_of(value) is dict:
        flags = [number(dicts.is_set(t, part), BOOL) for part in dicts.entries(t, value).values()]
        return calls.call(t, Const(sum), [Tuple(tuple(flags))])
    if isinstance(value, Number):
        t.fault("a number has no length", TypeError)
    return number(sequences.indexed(t, value).size)


def _extreme(op: str, t: Tracer, /, *values: Value, key: Value = NONE, **rest: Value) -> Value:
    found = [each for value in values if (each := as_number(value))]
    if len(values) < 2 or len(found) < len(values) or not is_none(key):
        iterable = values[0] if len(values) == 1 else Tuple(values)
        return calls.call(t, Const(containers.extreme), [iterable, Const(op), key], rest)
    best = found[0]
    for each in found[1:]:
        is_better = operators.truth(t, arithmetic.binary(t, op, each, best))
        chosen = arithmetic.need_number(t, arithmetic.select(t, is_better, each, best))
        if chosen.kind.type == ir.INT:
            pick = min if op == "lt" else max
            low, high = map(
                pick, zip(ir.bounds(each.operand), ir.bounds(best.operand), strict=True)
            )
            chosen = Number(t.code.assume(chosen.operand, low, high), chosen.kind)
        best = chosen
    return number(best.operand, best.kind, best.narrow)


native(min)(functools.partial(_extreme, "lt"))
native(max)(functools.partial(_extreme, "gt"))


@native(range)
def _range(t: Tracer, *values: Value) -> Value:
    given = [arithmetic.need_integer(t, each) for each in values]
    start, stop, step = (*([0] if len(given) == 1 else []), *given, 1)[:3]
    t.require(t.code.compare("ne", step, 0), "the step of a range is zero")
    # The quotient, rounded up.
    back = operators.binary(t, "sub", number(start), number(stop))
    if isinstance(step, int) and abs(step) == 1:
        size = t.code.mul(arithmetic.need_integer(t, back), -step)
    else:
        down = arithmetic.need_integer(t, operators.binary(t, "floordiv", back, number(step)))
        size = t.code.sub(0, down)
    return Indexed(
        t.code.maximum(size, 0), lambda at: number(t.code.add(start, t.code.mul(at, step)))
    )


@native(slice)
def _slice(t: Tracer, *values: Value) -> Value:
    return Tuple((*([NONE] if len(values) == 1 else []), *values, NONE)[:3], slice)


@native(enumerate)
def _enumerate(t: Tracer, iterable: Value, start: Value = ZERO) -> Value:
    sequence = sequences.indexed(t, iterable)
    return Indexed(
        sequence.size,
        lambda at: Tuple((operators.binary(t, "add", start, number(at)), sequence.at(at))),
    )


@native(zip)
def _zip(t: Tracer, *iterables: Value, strict: Value = NONE) -> Value:
    parts = [sequences.indexed(t, each) for each in iterables]
    for part in parts[1:] if operators.truth(t, strict) else ():
        t.require(t.code.compare("eq", part.size, parts[0].size), "zip() has unequal lengths")
    size = functools.reduce(t.code.minimum, (part.size for part in parts))
    return Indexed(size, lambda at: Tuple(tuple(part.at(at) for part in parts)))


@native(reversed)
def _reversed(t: Tracer, iterable: Value) -> Value:
    sequence = sequences.indexed(t, iterable)
    last = t.code.sub(sequence.size, 1)
    return Indexed(
        sequence.size, lambda at: sequence.at(t.code.assume(t.code.sub(last, at), 0, ir.room(last)))
    )


@native(itertools.product)
def _product(t: Tracer, *iterables: Value, repeat: Value = ONE) -> Value:
    parts = iterables * constants.need(t, repeat, "repeat")

    def drive(consume: Callable[[Value], None], outer: tuple[Value, ...] = ()) -> None:
        if len(outer) == len(parts):
            consume(Tuple(outer))
        else:
            sequences.iterate(t, parts[len(outer)], lambda item: drive(consume, (*outer, item)))

    return Stream(drive)


@native(list)
def _list(t: Tracer, iterable: Value = EMPTY) -> Value:
    return lists.collect(t, iterable)


@native(tuple)
def _tuple(t: Tracer, iterable: Value = EMPTY) -> Value:
    sequence = sequences.indexed(t, iterable)
    if isinstance(sequence.size, int):
        return Tuple(tuple(sequences.unpack(t, sequence)))
    # A list of two numbers whose length the tracer has lost track of, or one that really varies.
    most = ir.room(sequence.size)
    if most > 8:
        return lists.collect(t, sequence)
    return t.switch(
        sequence.size, most + 1, lambda size: Tuple(tuple(map(sequence.at, range(size))))
    )


@native(containers.new_set)
def _new_set(t: Tracer) -> Value:
    return lists.make(t, [], set)


@native(collections.deque)
def _deque(t: Tracer, iterable: Value = EMPTY, maxlen: Value = NONE) -> Value:
    most = constants.need(t, maxlen, "maxlen")
    if (items := sequences.items_of(t, iterable)) is not None:
        kept = items if most is None else items[len(items) - min(most, len(items)) :]
        return lists.make(t, kept, collections.deque, most=Const(most))
    made = lists.make(t, [], collections.deque, most=Const(most))
    calls.call(t, Const(containers.extend), [made, iterable])
    return made


@native(dict, collections.OrderedDict)
def _dict(t: Tracer, pairs: Value = EMPTY, /, **named: Value) -> Value:
    made = objects.make(t, dict, {})
    update(t, made, pairs, **named)
    return made


def update(t: Tracer, whole: Value, pairs: Value = EMPTY, /, **named: Value) -> Value:
    def add(pair: Value) -> None:
        key, value = sequences.unpack(t, pair, 2)
        subscripts.put(t, whole, key, value)

    def add_all(given: Value) -> None:
        if not issubclass(class_of(given), dict):
            sequences.iterate(t, given, add, unrolls=True)
            return
        for key, value in dicts.entries(t, given).items():
            t.branch(dicts.is_set(t, value), functools.partial(add, Tuple((Const(key), value))))

    t.split(pairs, add_all)
    for name, value in named.items():
        subscripts.put(t, whole, Const(name), value)
    return NONE


def _copied(t: Tracer, value: Value, inner: Callable[[Value], Value]) -> Value:
    cls = class_of(value)
    if arrays.is_array(value):
        return calls.call(t, Const(np.copy), [value])
    if issubclass(cls, dict):
        return objects.make(t, dict, {k: inner(x) for k, x in dicts.entries(t, value).items()})
    if issubclass(cls, tuple):
        return Tuple(tuple(map(inner, sequences.unpack(t, value))), cls)
    if cls is collections.deque:
        return _deque(t, value, attributes.get(t, value, "maxlen"))
    if objects.is_collection(cls):
        sequence = sequences.indexed(t, value)
        return lists.collect(t, Indexed(sequence.size, lambda at: inner(sequence.at(at))), cls)
    if isinstance(value, Const) and (owner := t.facts.owners.get(id(value.value))):
        names = {**attributes_of(value.value), **t.store[owner]}
        return objects.make(t, cls, {n: inner(attributes.find(t, value, n)) for n in names})
    if isinstance(value, Object):
        return objects.make(t, cls, {name: inner(x) for name, x in dict(t.store[value]).items()})
    return value


@native(copy.copy)
def shallow_copy(t: Tracer, value: Value) -> Value:
    return _copied(t, value, lambda part: part)


@native(copy.deepcopy)
def deep_copy(t: Tracer, value: Value) -> Value:
    def inner(part: Value) -> Value:
        with t.apart(deep_copy):
            return t.split(part, functools.partial(deep_copy, t))

    return _copied(t, value, inner)


@native(isinstance)
def _isinstance(t: Tracer, value: Value, classes: Value) -> Value:
    known = constants.need(t, classes, "the class")
    return Const(
        isinstance(value.value, known)
        if isinstance(value, Const)
        else issubclass(class_of(value), known)
    )


@native(type)
def _type(t: Tracer, value: Value) -> Value:
    return Const(class_of(value))


@native(np.isscalar, folds=False)
def _isscalar(t: Tracer, value: Value) -> Value:
    return Const(issubclass(class_of(value), (numbers.Number, np.generic, str)))


def is_callable(value: Value) -> bool:
    return any("__call__" in vars(cls) for cls in class_of(value).__mro__)


@native(callable)
def _callable(t: Tracer, value: Value) -> Value:
    return Const(is_callable(value))


@native(hasattr)
def _hasattr(t: Tracer, value: Value, name: Value) -> Value:
    found = attributes.find(t, value, constants.need(t, name, "the name"))
    return number(dicts.is_set(t, found), BOOL)


@native(getattr)
def _getattr(t: Tracer, value: Value, name: Value, default: Value = UNSET) -> Value:
    known = constants.need(t, name, "the name")
    if default is UNSET:
        return attributes.get(t, value, known)
    return dicts.defined(t, attributes.find(t, value, known), lambda: default)


@native(setattr)
def _setattr(t: Tracer, target: Value, name: Value, value: Value) -> Value:
    attributes.put(t, target, constants.need(t, name, "the name"), value)
    return NONE


@native(typing.cast)
def _cast(t: Tracer, _: Value, value: Value) -> Value:
    return value


_LEVELS = ("debug", "info", "warning", "error")


@native(
    *(print, warnings.warn, gymnasium.logger.warn),
    *(getattr(holder, level) for holder in (logging, logging.Logger) for level in _LEVELS),
)
def _print(t: Tracer, *values: Value, **options: Value) -> Value:
    t.notes[f"{t.where()}: compiled code prints nothing"] = None
    return NONE
