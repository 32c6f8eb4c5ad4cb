"""Reads anything that has a length or can be looped over."""

from __future__ import annotations

import collections.abc
import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ir
from ..errors import CompileError
from ..ir import Size
from ..tracing import arithmetic, arrays, merging, objects, tracer
from ..tracing.slots import same_constant
from ..tracing.tracer import Tracer
from ..tracing.values import (
    FLOAT,
    INT,
    UNSET,
    Array,
    Choice,
    Const,
    Indexed,
    Kind,
    Number,
    Object,
    Stream,
    Tuple,
    Value,
    as_number,
    class_of,
    is_numeric,
    is_plain_number,
    kind_of,
    name_of,
    number,
    options_of,
)
from . import constants, lists

_MOST_UNROLLED, _MOST_UNROLLED_AT_NEED = 16, 256
_MOST_STATEMENTS_UNROLLED = 4
_MOST_LISTED = 4096


def _is_finite_collection(value: Any) -> bool:
    return isinstance(value, (collections.abc.Collection, enum.EnumMeta))


def items_of(t: Tracer, value: Value) -> tuple[Value, ...] | None:
    """If the tracer has them one by one."""
    if isinstance(value, Object) and objects.is_collection(value.cls):
        value = lists.contents_of(t, value)
    elif isinstance(value, Object) and value.cls is dict:
        fields = {key: part for key, part in t.store[value].items() if part is not UNSET}
        varies = any(UNSET in options_of(part) for part in fields.values())
        return None if varies else tuple(map(Const, fields))
    if isinstance(value, Const) and not arrays.is_array(value):
        is_listed = _is_finite_collection(value.value) and len(value.value) <= _MOST_LISTED
        return objects.parts_of(value) if is_listed else None
    return value.items if isinstance(value, Tuple) else None


def _converted(value: Any) -> tuple[Any, Kind, tuple[type, ...]] | None:
    nest: list[type] = []
    leaf = value
    while isinstance(leaf, (list, tuple, np.ndarray)) and len(leaf):
        nest.append(type(leaf))
        leaf = leaf[0]
    try:
        content, leaves = np.array(value), np.array(value, object).ravel()
    except (ValueError, OverflowError):
        return None
    samples = [Const(each) for each in {type(each): each for each in leaves}.values()]
    if not (content.size and is_numeric(content.dtype) and all(map(is_plain_number, samples))):
        return None
    if len(samples) > 1 and len(nest) > 1 and issubclass(nest[-1], tuple):
        return None  # Each place in the tuples keeps its own type.
    kind = kind_of(leaf)
    return content, Kind(content.dtype, bool(kind and kind.weak)), (list, *nest[1:])


def table_of(t: Tracer, value: Value) -> Array | None:
    """Constant numbers, in tuples or lists of one shape, as shared memory."""
    try:
        known = constants.known(t, value)
    except constants.VariesError:
        return None
    if not isinstance(known, (list, tuple)):
        return None
    if id(known) not in t.facts.converted:
        t.facts.converted[id(known)] = known, _converted(known)
    if (found := t.facts.converted[id(known)][1]) is None:
        return None
    content, kind, nest = found
    parts = value.items if isinstance(value, Tuple) else [value]
    origin = parts[0].origin if isinstance(parts[0], Const) else None
    return arrays.over(t.table(content, origin), content.shape, kind).with_(nest=nest)


def item_of(t: Tracer, array: Array, at: Size) -> Value:
    row = arrays.row(t, array, at)
    if row.nest and issubclass(row.nest[0], tuple):
        return Tuple(tuple(item_of(t, row, each) for each in range(row.rooms[0])), row.nest[0])
    return arrays.settled(t, row)


def _pick_constant(t: Tracer, items: Sequence[Const], at: Size) -> Value:
    distinct: list[Const] = []
    places = []
    for item in items:
        same = (place for place, each in enumerate(distinct) if same_constant(each, item))
        places.append(next(same, len(distinct)))
        distinct += [item] * (places[-1] == len(distinct))
    if len(distinct) == 1:
        return distinct[0]
    tag = arrays.load(t, arrays.from_value(t, Const(np.array(places))), [at]).operand
    return Choice(t.code.assume(tag, 0, len(distinct) - 1), tuple(distinct))


def pick(t: Tracer, items: Sequence[Value], at: Size) -> Value:
    """`at` is in bounds."""
    if isinstance(at, int):
        return items[at]
    t.require(len(items) > 0, "an index is out of bounds")
    classes = {class_of(item) for item in items}
    are_own = any(isinstance(item, Object) for item in items)
    if not are_own and (table := table_of(t, Tuple(tuple(items)))):
        return item_of(t, table, at)
    if len(classes) == 1 and issubclass(cls := classes.pop(), tuple):
        rows = [items_of(t, item) or () for item in items]
        if len(set(map(len, rows))) == 1:
            return Tuple(tuple(pick(t, column, at) for column in zip(*rows, strict=True)), cls)
    if len(known := [item for item in items if isinstance(item, Const)]) == len(items):
        return _pick_constant(t, known, at)
    return t.switch(at, len(items), lambda place: items[place])


def _of_list(t: Tracer, owner: Object, contents: Tuple) -> Indexed:
    def at(index: Size) -> Value:
        rows = [item for item in contents.items if isinstance(item, Object)]
        if rows and not isinstance(index, int):
            counts = merging.references(t.store)
            if all(counts[row] <= 1 for row in rows):
                lists.keep_as_array(t, owner)
        return pick(t, contents.items, index)

    return Indexed(len(contents.items), at)


def indexed(t: Tracer, value: Value) -> Indexed:
    if isinstance(value, Object) and objects.is_collection(value.cls):
        owner, value = value, lists.contents_of(t, value)
        if isinstance(value, Tuple):
            return _of_list(t, owner, value)
    if isinstance(value, Indexed):
        return value
    if isinstance(value, Choice):
        choice, most = value, max(ir.room(indexed(t, each).size) for each in value.options)
        size = t.split(choice, lambda each: Number(indexed(t, each).size, INT))
        return Indexed(
            t.code.assume(arithmetic.need_integer(t, size), 0, most),
            lambda at: t.split(choice, lambda each: checked_item(t, indexed(t, each), at)),
        )
    if isinstance(value, Const) and isinstance(span := value.value, range):
        return Indexed(
            len(span),
            lambda at: number(t.code.add(span.start, t.code.mul(at, span.step))),
        )
    if isinstance(value, Array) or arrays.is_array(value):
        array = arrays.from_value(t, value)
        return Indexed(array.shape[0], lambda at: item_of(t, array, at))
    if isinstance(value, Const) and _is_finite_collection(value.value):
        whole = value

        def item(at: Size) -> Value:
            table = None if isinstance(at, int) else table_of(t, whole)
            return item_of(t, table, at) if table else pick(t, objects.parts_of(whole), at)

        return Indexed(len(value.value), item)
    if isinstance(value, Stream):
        return indexed(t, lists.collect(t, value))
    if (items := items_of(t, value)) is None:
        raise t.error(f"this needs a sequence, but has {name_of(value)}", "use a list or an array")
    return Indexed(len(items), lambda at: pick(t, items, at))


def checked_index(t: Tracer, index: Size, size: Size) -> Size:
    """One below zero counts from the end."""
    code = t.code
    if ir.bounds(index)[0] < 0:
        is_negative = code.compare("lt", index, 0)
        wrapped = code.select(is_negative, code.add(code.minimum(index, -1), size), index)
        index = wrapped if isinstance(wrapped, ir.Temp) else int(wrapped)
    t.require(code.within(index, 0, code.sub(size, 1)), "an index is out of bounds", IndexError)
    return code.assume(index, 0, ir.room(size) - 1)


def checked_item(t: Tracer, sequence: Indexed, index: Size) -> Value:
    return sequence.at(checked_index(t, index, sequence.size))


def unpack(t: Tracer, value: Value, count: int | None = None) -> Sequence[Value]:
    """All its items. Without `count`, their number must be fixed."""
    sequence = indexed(t, value)
    if count is not None:
        t.require(t.code.compare("eq", sequence.size, count), f"there are not {count} values")
    elif isinstance(sequence.size, int):
        count = sequence.size
    else:
        raise t.error("the number of these items can vary", "keep them in a list or an array")
    return items_of(t, value) or [sequence.at(at) for at in range(count)]


def _while_in_list(t: Tracer, owner: Object, most: int, body: Callable[[Value], None]) -> None:
    """The body may change the list."""
    label = object()

    def iteration(at: Size) -> None:
        now = indexed(t, owner)
        t.when(t.code.compare("ge", at, now.size), lambda: t.jump(label))
        body(now.at(at))

    t.scope(label, lambda: t.count(most, iteration))


def iterate(t: Tracer, value: Value, body: Callable[[Value], None], unrolls: bool = False) -> None:
    """A loop at run time if that compiles, and else `body` again for each item."""
    if isinstance(value, Choice):
        t.split(value, lambda each: iterate(t, each, body, unrolls))
        return
    if isinstance(value, Stream):
        value.drive(body)
        return
    sequence = indexed(t, value)
    size = sequence.size
    most = _MOST_UNROLLED if unrolls else _MOST_STATEMENTS_UNROLLED
    is_written_out = isinstance(value, (Tuple, Object)) and items_of(t, value) is not None
    is_written_out = is_written_out and (unrolls or not constants.is_known(t, value))
    if not isinstance(size, int) or (size > 1 and size * t.copies > most and not is_written_out):
        before, jumps = tracer.Path(t.code.block, tracer.copied(t.store)), len(t.jumps)
        t.code.go_to(attempt := ir.Block())
        t.code.block = attempt
        try:
            contents = t.store[value].get("items") if isinstance(value, Object) else None
            if isinstance(value, Object) and isinstance(contents, Array):
                _while_in_list(t, value, contents.capacity, body)
            else:
                t.count(size, lambda at: body(sequence.at(at)))
            return
        except CompileError:
            if not isinstance(size, int) or size * t.copies > _MOST_UNROLLED_AT_NEED:
                raise
        del t.jumps[jumps:]
        t.start(before.block, before.store)
    with t.repeating(size, unrolled=True):
        for at in range(size):
            body(sequence.at(at))


def _stacked(t: Tracer, items: Sequence[Value], kind: Kind | None) -> Array:
    parts = [numeric(t, item, kind) for item in items]
    shape = next((part.shape for part in parts if isinstance(part, Array)), ())
    kinds = [part.kind.strong for part in parts] or [FLOAT.strong]
    made = arrays.empty(t, (len(parts), *shape), kind or arithmetic.promote(*kinds))
    for at, part in enumerate(parts):
        own = part.shape if isinstance(part, Array) else ()
        t.require(len(own) == len(shape), "the items of an array differ in shape")
        if isinstance(part, Array):
            for a, b in zip(own, shape, strict=True):
                arrays.agree(t, a, b)
            arrays.copy_into(t, arrays.row(t, made, at), part)
        else:
            arrays.store(t, made, [at], part)
    return made


def numeric(t: Tracer, value: Value, kind: Kind | None = None) -> Array | Number:
    """As NumPy would take it. `kind` is that of a new array, if one is needed."""
    if isinstance(value, Choice):
        value = t.split(value, lambda each: numeric(t, each, kind))
        if isinstance(value, Choice):
            raise t.error("this can have several numbers of axes", "give it one shape")
    if (found := as_number(value)) is not None:
        return found
    if isinstance(value, Object) and objects.is_collection(value.cls):
        value = lists.contents_of(t, value)
        if isinstance(value, Choice):
            return numeric(t, value, kind)
    if isinstance(value, Array) or arrays.is_array(value):
        array = arrays.from_value(t, value)
        return array.with_(kind=array.kind.strong, nest=(), capacity=0)
    if isinstance(value, (Const, Tuple)) and constants.is_known(t, value):
        content = constants.run(t, np.asarray, constants.known(t, value))
        if content.ndim and is_numeric(content.dtype):
            return arrays.from_value(t, Const(content, t.site()))
    elif isinstance(value, Tuple):
        return _stacked(t, value.items, kind)
    elif isinstance(value, Indexed):
        return numeric(t, lists.collect(t, value), kind)
    raise t.error(f"this needs numbers, but has {name_of(value)}", "use numbers or arrays of them")


def as_array(t: Tracer, value: Value, kind: Kind | None = None) -> Array:
    found = numeric(t, value, kind)
    if isinstance(found, Array):
        return found
    made = arrays.empty(t, (), found.kind.strong)
    arrays.store(t, made, (), found)
    return made
