"""Lists, deques and sets.

One starts as a tuple of values that the tracer knows one by one. Once its length varies, or it is
written at an index that does, it is kept as an array with room to grow. Its items must then be
numbers, or tuples, lists or arrays of them in one shape.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from .. import ir
from ..ir import Size
from ..tracing import arithmetic, arrays, objects
from ..tracing.facts import Layout, RestartError
from ..tracing.tracer import Tracer
from ..tracing.values import (
    ITEMS,
    NONE,
    Array,
    Choice,
    Const,
    Object,
    Origin,
    Tuple,
    Value,
    class_of,
    is_plain_number,
    make_twins,
    options_of,
    places_of,
)
from . import sequences

MOST_ITEMS = "maxlen"
# What a list may gain: in a while loop, from step to step, and in all.
_ADDED_IN_WHILE, _ADDED_IN_STATE, _MOST_ADDED = 256, 1024, 1 << 14
_LONGEST_TUPLE = 32


def join(layouts: Iterable[Layout | None]) -> Layout | None:
    found = set(layouts)
    if len({each and (each.shape, each.nest) for each in found}) != 1 or None in found:
        return None
    first, *_ = present = [each for each in found if each]
    kind = arithmetic.Union(frozenset(each.kind for each in present), is_wide=len(found) > 1).kind
    return Layout(kind, first.shape, first.nest)


def layout_of(t: Tracer, value: Value) -> Layout | None:
    if is_plain_number(value):
        return Layout(arithmetic.need_number(t, value).kind)
    if isinstance(value, Choice):
        return join(layout_of(t, each) for each in value.options)
    cls = class_of(value)
    if isinstance(value, Object) and cls is list and isinstance(t.store[value][ITEMS], Array):
        value = t.store[value][ITEMS]
    if isinstance(value, Array) or arrays.is_array(value):
        array = arrays.from_value(t, value)
        nest = array.nest or (np.ndarray,) * array.ndim
        return Layout(array.kind, array.rooms, nest) if array.is_fixed else None
    items = sequences.items_of(t, value) if issubclass(cls, (tuple, list)) else None
    inner = items and join(layout_of(t, item) for item in items)
    if not items or not inner:
        return None
    return Layout(inner.kind, (len(items), *inner.shape), (cls, *inner.nest))


def _layout_of_items(t: Tracer, contents: Value) -> list[Layout | None]:
    if isinstance(contents, Array):
        return [Layout(contents.kind, contents.rooms[1:], contents.nest[1:])]
    assert isinstance(contents, Tuple)
    return [layout_of(t, item) for item in contents.items]


def keep_as_array(t: Tracer, owner: Object, *added: Value) -> None:
    """Starts the pass again with it as an array that fits `added` too, unless that cannot be."""
    options = options_of(t.store[owner][ITEMS])
    layouts = [each for option in options for each in _layout_of_items(t, option)]
    layouts += [layout_of(t, each) for each in added]
    layout = join([*layouts, *filter(None, map(t.facts.layouts.get, owner.sites))])
    if layout and any(t.facts.layouts.get(site) != layout for site in owner.sites):
        t.facts.layouts.update(dict.fromkeys(owner.sites, layout))
        raise RestartError


def _write_item(t: Tracer, target: Array, value: Value) -> None:
    if isinstance(value, Choice):
        t.split(value, lambda each: _write_item(t, target, each))
    elif not target.ndim:
        arrays.store(t, target, (), arithmetic.need_number(t, value))
    else:
        arrays.copy_into(t, target, sequences.as_array(t, value))
        make_twins(places_of(value) - target.roots, target.roots)


def make(
    t: Tracer, items: Sequence[Value], cls: type = list, site: Origin = None, most: Value = NONE
) -> Object:
    site = site or t.site()
    made = objects.make(t, cls, {ITEMS: Tuple(tuple(items))}, site)
    if isinstance(most, Const) and most.value is not None:
        t.store[made][MOST_ITEMS] = most
    if site in t.facts.layouts or len(items) > _LONGEST_TUPLE:
        keep_as_array(t, made)
    layout = t.facts.layouts.get(site)
    if layout is None or join([layout, *(layout_of(t, item) for item in items)]) is None:
        return made
    growth = t.facts.growth[site]
    capacity = len(items) + min(sum(growth.values()), _MOST_ADDED)
    if isinstance(most, Const) and most.value is not None:
        capacity = most.value
    array = arrays.empty(t, (capacity, *layout.shape), layout.kind)
    array = array.with_(shape=(len(items), *layout.shape), nest=(list, *layout.nest))
    if len(items) > _LONGEST_TUPLE and (table := sequences.table_of(t, Tuple(tuple(items)))):
        arrays.copy_into(t, array, table)
    else:
        for at, item in enumerate(items):
            _write_item(t, arrays.row(t, array, at), item)
    t.store[made][ITEMS] = array.with_(capacity=capacity)
    return made


def contents_of(t: Tracer, owner: Object) -> Value:
    """A Tuple or an Array. For items that are no numbers, maybe a Choice of Tuples."""
    if isinstance(t.store[owner][ITEMS], Choice):
        keep_as_array(t, owner)
    return t.store[owner][ITEMS]


def _change(
    t: Tracer,
    owner: Object,
    at: Size,
    added: Sequence[Value],
    of_tuple: Callable[[list[Value], int], object],
    of_array: Callable[[Array], Array],
) -> None:
    """`at` is in bounds."""
    objects.before_write(t, owner)

    def change(contents: Value) -> None:
        if isinstance(contents, Array) or not isinstance(at, int):
            keep_as_array(t, owner, *added)
        if isinstance(contents, Array):
            layouts = [*_layout_of_items(t, contents), *(layout_of(t, each) for each in added)]
            if join(layouts) is None:
                raise t.error(
                    "this list varies at run time, and its items are not all alike",
                    "give it only numbers, or only tuples of as many numbers",
                )
            changed = of_array(contents)
            t.store[owner][ITEMS] = changed
            return
        assert isinstance(contents, Tuple)

        def case(place: int) -> None:
            items = list(contents.items)
            t.require(place < len(items) + len(added), "an index is out of bounds")
            of_tuple(items, place)
            t.store[owner][ITEMS] = Tuple(tuple(items))

        t.switch(at, min(ir.room(at), len(contents.items)) + 1, case)

    t.split(contents_of(t, owner), change)


def detached(t: Tracer, value: Value, array: Array) -> Value:
    """An item of a list stays what it is when the list's rows move."""
    if isinstance(value, Tuple):
        items = tuple(detached(t, item, array) for item in value.items)
        return value if items == value.items else Tuple(items, value.cls)
    if not (isinstance(value, Array) and value.ndim < array.ndim and value.roots & array.roots):
        return value
    made = arrays.copy(t, value)
    for root in made.roots:
        root.frozen = f"the list that it came from has changed since, at {t.where()}"
    return made


def detach_all(t: Tracer, array: Array, value: Value = NONE) -> Value:
    if array.ndim > 1:
        for owner, fields in list(t.store.items()):
            for key, held in list(fields.items()):
                t.store[owner][key] = detached(t, held, array)
    return detached(t, value, array)


def _move(t: Tracer, array: Array, to: Size, of: Size) -> None:
    source = arrays.row(t, array, of).with_(roots=frozenset())
    arrays.copy_into(t, arrays.row(t, array, to), source)


def _resized(array: Array, size: Size) -> Array:
    return array.with_(shape=(size, *array.shape[1:]))


def _note_growth(t: Tracer, owner: Object) -> None:
    loops = t.loops[owner.depth :] if owner.depth >= 0 else [_ADDED_IN_STATE]
    added = min(math.prod(_ADDED_IN_WHILE if most is None else most for most in loops), _MOST_ADDED)
    adder = t.site() if owner.depth >= 0 else ()
    for site in owner.sites:
        if t.facts.growth[site].get(adder, 0) < added:
            t.facts.growth[site][adder] = added
            t.facts.are_lists_changed |= site in t.facts.layouts


def insert(t: Tracer, owner: Object, at: Size | None, value: Value) -> None:
    """With no index it appends."""
    _note_growth(t, owner)
    code = t.code

    def of_array(array: Array) -> Array:
        size, item = array.shape[0], value
        t.require(
            code.compare("lt", size, array.capacity),
            f"a list outgrows its {array.capacity} items; use a deque with a maxlen",
        )
        size = code.assume(size, 0, array.capacity - 1)
        if at is not None:
            item = detach_all(t, array, value)
            t.count(
                code.assume(code.sub(size, at), 0, array.capacity),
                lambda n: _move(t, array, code.sub(size, n), code.sub(code.sub(size, n), 1)),
            )
        _write_item(t, arrays.row(t, array, size if at is None else at), item)
        return _resized(array, code.add(size, 1))

    def of_tuple(items: list[Value], place: int) -> None:
        items.insert(len(items) if at is None else place, value)

    _change(t, owner, 0 if at is None else at, [value], of_tuple, of_array)


def delete(t: Tracer, owner: Object, at: Size) -> None:
    code = t.code

    def of_array(array: Array) -> Array:
        detach_all(t, array)
        size = code.assume(code.sub(array.shape[0], 1), 0, array.capacity)
        t.count(
            code.assume(code.sub(size, at), 0, array.capacity),
            lambda n: _move(t, array, code.add(at, n), code.add(code.add(at, n), 1)),
        )
        return _resized(array, size)

    _change(t, owner, at, [], list.pop, of_array)


def set_in_array(t: Tracer, array: Array, at: Size, value: Value) -> Array:
    if array.ndim > 1:
        value = detach_all(t, array, value)
    _write_item(t, arrays.row(t, array, at), value)
    return array


def set_item(t: Tracer, owner: Object, at: Size, value: Value) -> None:
    def of_tuple(items: list[Value], place: int) -> None:
        t.require(place < len(items), "an index is out of bounds")
        items[place] = value

    _change(t, owner, at, [value], of_tuple, lambda array: set_in_array(t, array, at, value))


def set_in_row(t: Tracer, row: Array, at: Size, value: Value) -> None:
    """For a list in a list that is an array, all of which must have a type that fits `value`."""
    own, given = Layout(row.kind, row.rooms[1:], row.nest[1:]), layout_of(t, value)
    wider = join([own, given])
    objects.before_write(t, row)
    if wider != own:
        for owner, fields in list(t.store.items()):
            array = fields.get(ITEMS) if objects.is_collection(owner.cls) else None
            if wider and isinstance(array, Array) and array.roots & row.roots:
                keep_as_array(t, owner, arrays.row(t, array.with_(kind=wider.kind), 0))
        raise t.error("this list's items are not all alike", "use a NumPy array")
    set_in_array(t, row, at, value)


def clear(t: Tracer, owner: Object) -> None:
    objects.before_write(t, owner)
    contents = contents_of(t, owner)
    if isinstance(contents, Array):
        detach_all(t, contents)
    t.store[owner][ITEMS] = _resized(contents, 0) if isinstance(contents, Array) else Tuple(())


def collect(t: Tracer, iterable: Value, cls: type = list) -> Object:
    if (items := sequences.items_of(t, iterable)) is not None:
        return make(t, items, cls)
    made = make(t, [], cls)
    sequences.iterate(t, iterable, lambda item: insert(t, made, None, item), unrolls=True)
    return made
