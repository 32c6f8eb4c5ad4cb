"""Memory that carries a value across a junction of paths, or from one step to the next.

A slot is first widened until it fits all that may come. Each path then puts its value there, and
the code after the junction gets it. A slot has an option for each sort of value, and a tag.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ir
from ..ir import Size, Temp
from . import arithmetic, arrays, objects
from .values import (
    BOOL,
    FLOAT,
    INT,
    UNSET,
    Array,
    Attribute,
    Buffer,
    Choice,
    Const,
    Kind,
    Number,
    Object,
    Origin,
    Place,
    Tuple,
    Value,
    class_of,
    is_plain_number,
    make_twins,
    options_of,
    places_of,
    strides_for,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_TEXTS = (str, np.str_)
_MOST_OPTIONS = 256
_MOST_COPIED_FROM_TABLES = 16


def same_constant(a: Const, b: Const) -> bool:
    if a.value is b.value:
        return True
    is_simple = is_plain_number(a) or type(a.value) in _TEXTS
    return is_simple and type(a.value) is type(b.value) and repr(a.value) == repr(b.value)


class Junction:
    """What the slots of one junction have in common. The state is a loop around the steps."""

    def __init__(self, t: Tracer, is_loop: bool = False, is_state: bool = False) -> None:
        self.t, self.is_loop, self.is_state = t, is_loop or is_state, is_state
        self.serial = ir.next_serial()
        self.widened = False
        self.last_widened = ""
        # Whether another name leads there too, on the path that is being widened for.
        self.is_shared: Callable[[Place], bool] = lambda place: False
        self.is_going_back = is_state
        self.kept: list[Object] = []
        self.arrays: list[ArrayOption] = []
        # What has come back around the loop on this path, and to which option.
        self.arrivals: list[tuple[Option, Value]] = []

    def kept_after(self, owners: list[Object]) -> Iterator[Object]:
        """Yields `owners`, and then each other object that a slot has since taken as it is."""
        self.kept = list(owners)
        yield from self.kept

    @contextlib.contextmanager
    def going_back(self) -> Iterator[None]:
        self.is_going_back, self.arrivals = True, []
        yield
        self.is_going_back = self.is_state

    def cell(self, dtype: np.dtype[Any], count: int = 1) -> Buffer:
        return self.t.buffer(dtype, count, ir.STATE if self.is_state else ir.STACK)

    def keeps_identity(self, value: Object) -> bool:
        if self.is_state or (self.is_loop and value.serial > self.serial):
            return False
        return self.is_shared(value)

    def begin(self) -> None:
        """Comes before a loop, or at the start of a function."""
        for option in self.arrays:
            option.begin()

    def commit(self) -> None:
        """Copies the arrays that have been put, and that the next pass would overwrite."""
        for option in self.arrays:
            option.commit()


class Option:
    def __init__(self, slot: Slot) -> None:
        self.slot, self.junction = slot, slot.junction
        # The one constant that it has had, which then needs no memory.
        self.only: Value | None = None
        # Another name that Python would have for the same thing.
        self.alias: str | None = None
        self._is_new = True

    @property
    def t(self) -> Tracer:
        return self.junction.t

    def admit(self, value: Value) -> None:
        only, is_new, self._is_new = self.only, self._is_new, False
        if is_new and isinstance(value, Const) and not isinstance(value.origin, tuple):
            self.only = value
        elif not (
            isinstance(only, Const) and isinstance(value, Const) and same_constant(only, value)
        ):
            if only is not None:
                self.only, self.junction.widened = None, True
                self.widen(only)
            self.widen(value)

    def change(self, **fields: Any) -> bool:
        changed = any(getattr(self, name) != value for name, value in fields.items())
        vars(self).update(fields)
        if changed:
            self.junction.widened, self.junction.last_widened = True, self.slot.title
        return changed

    def note_aliases(self, value: Value, overlaps: Callable[[Value], bool]) -> None:
        if self.junction.is_going_back and self.slot.is_read:
            for option, other in self.junction.arrivals:
                are_twins = any(each.twins & places_of(other) for each in places_of(value))
                if option.slot is not self.slot and (are_twins or overlaps(other)):
                    self.change(alias=self.alias or option.slot.title)
                    option.change(alias=option.alias or self.slot.title)
            self.junction.arrivals.append((self, value))

    def note_constant(self, origin: Origin) -> None:
        if not isinstance(origin, tuple):
            name = (
                str(origin) if isinstance(origin, Attribute) else "a global or a class's constant"
            )
            self.change(alias=self.alias or name)

    def why_frozen(self) -> str | None:
        return self.alias and f"{self.slot.title} and {self.alias} can be one and the same"

    def widen(self, value: Value) -> None:
        raise NotImplementedError

    def put(self, value: Value) -> None:
        raise NotImplementedError

    def get(self) -> Value:
        raise NotImplementedError

    def memories(self) -> Iterator[Buffer]:
        yield from ()


class SameOption(Option):
    def admit(self, value: Value) -> None:
        self.only = value
        if isinstance(value, Object) and value not in self.junction.kept:
            self.junction.kept.append(value)


class NumberOption(Option):
    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.union = arithmetic.Union()

    def widen(self, value: Value) -> None:
        if self.change(union=self.union.add(arithmetic.need_number(self.t, value))):
            self.cell = self.junction.cell(self.union.kind.dtype)
            self.narrow = self.junction.cell(BOOL.dtype, int(self.union.is_mixed))

    def put(self, value: Value) -> None:
        fitted = self.union.fit(self.t, arithmetic.need_number(self.t, value))
        self.t.code.store(self.cell.dtype, self.cell, 0, fitted.operand)
        if self.union.is_mixed:
            self.t.code.store(BOOL.dtype, self.narrow, 0, fitted.narrow)

    def get(self) -> Value:
        narrow = self.union.is_mixed and self.t.code.load(BOOL.dtype, self.narrow)
        return Number(self.t.code.load(self.cell.dtype, self.cell), self.union.kind, narrow)

    def memories(self) -> Iterator[Buffer]:
        yield from (self.cell, self.narrow)


class ArrayOption(Option):
    """It passes a pointer on where it can, so that two names go on sharing an array."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.kind: Kind = FLOAT
        self.nest: tuple[type, ...] = ()
        self._capacity = 0
        self.sizes: tuple[tuple[int, int], ...] = ()  # The least and the most of each axis.
        self._layouts: frozenset[tuple[Any, ...]] = frozenset()
        self._roots: frozenset[Buffer] = frozenset()
        self._commits = False
        self._pointer = self.t.buffer(ir.ADDRESS, 1)
        self._atop: Temp = self._pointer
        self._shared: set[Buffer] = set()
        self.junction.arrays.append(self)

    @property
    def rooms(self) -> tuple[int, ...]:
        first, *others = (most for _, most in self.sizes)
        return (max(first, self._capacity), *others)

    @property
    def _copies(self) -> bool:
        return self._commits or len(self._layouts) > 1

    @property
    def is_in_tables(self) -> bool:
        """Whether it is state, and always a part of a shared table. `own` then has its place."""
        return self.junction.is_state and not self._copies

    @property
    def strides(self) -> tuple[int, ...]:
        return strides_for(self.rooms) if self._copies else next(iter(self._layouts))[1]

    def widen(self, value: Value) -> None:
        array, junction = arrays.from_value(self.t, value), self.junction
        kind, sizes = array.kind, tuple(map(ir.bounds, array.shape))
        if not (is_first := not self._layouts):
            kind = arithmetic.promote(kind, self.kind)
            pairs = zip(sizes, self.sizes, strict=True)
            sizes = tuple(a if a == b else (0, max(a[1], b[1])) for a, b in pairs)
        capacity = max(self._capacity, array.capacity)
        if sizes[0][0] != sizes[0][1]:
            sizes = ((0, max(sizes[0][1], capacity)), *sizes[1:])
        made = {each for each in array.roots if each.region != ir.TABLE}
        made = {each for each in made if junction.is_loop and each.serial > junction.serial}
        is_small = junction.is_state and np.prod(array.rooms) <= _MOST_COPIED_FROM_TABLES
        commits = self._commits or bool(made) or bool(is_small)
        layouts = self._layouts | {(array.kind.dtype, array.strides, array.capacity)}
        commits |= junction.is_state and len(layouts) > 1
        self.change(_layouts=layouts, _roots=self._roots | (array.roots - made))
        changes = {"kind": kind, "sizes": sizes, "nest": array.nest, "_capacity": capacity}
        if self.change(**changes, _commits=commits) or is_first:
            memory = (INT.dtype, 1) if self.is_in_tables else (kind.dtype, int(np.prod(self.rooms)))
            self.own = junction.cell(*memory)
            self.own.where = min(array.roots, key=lambda root: root.serial).where
            self.lengths = junction.cell(INT.dtype, sum(low != high for low, high in sizes))
        for root in array.roots:
            if root.region == ir.TABLE and junction.is_state:
                self.note_constant(root.origin)
            if root.frozen and root is not self.own and (root in made or junction.is_state):
                self.change(alias=self.alias or "another array")
        if not junction.is_state and (junction.is_going_back or not junction.is_loop):
            self._shared |= {each for each in array.roots - made if junction.is_shared(each)}
        self.note_aliases(
            array, lambda other: isinstance(other, Array) and array.may_overlap(other)
        )

    def _view(self, base: Temp, shape: tuple[Size, ...], roots: frozenset[Buffer]) -> Array:
        return Array(base, 0, shape, self.strides, self.kind, roots, self.nest, self._capacity)

    def _varying(self) -> dict[int, int]:
        axes = [axis for axis, (low, high) in enumerate(self.sizes) if low != high]
        return {axis: at for at, axis in enumerate(axes)}

    def _shape(self) -> tuple[Size, ...]:
        code, varying = self.t.code, self._varying()
        return tuple(
            code.assume(code.load(INT.dtype, self.lengths, varying[axis]), *size)
            if axis in varying
            else size[0]
            for axis, size in enumerate(self.sizes)
        )

    def put(self, value: Value) -> None:
        t, array = self.t, arrays.from_value(self.t, value)
        others = {option.own for option in self.junction.arrays if option.sizes} - {self.own}
        fits = array.kind.dtype == self.kind.dtype and array.has_strides(self.strides)
        lacks_room = array.capacity < self._capacity
        if not fits or lacks_room or (self.junction.is_going_back and array.roots & others):
            spare = t.buffer(self.kind.dtype, self.own.count) if self.junction.is_loop else self.own
            target = self._view(spare, array.shape, frozenset([spare]))
            arrays.copy_into(t, target, array)
            array = target
        pointer = t.code.address(self.kind.dtype, array.base, array.offset)
        t.code.store(ir.ADDRESS, self._pointer, 0, pointer)
        if self.is_in_tables:
            distance = t.code.emit("distance", ir.INT, pointer, t.all_tables, detail=ir.POINTER)
            t.code.store(INT.dtype, self.own, 0, distance)
        for axis, at in self._varying().items():
            t.code.store(INT.dtype, self.lengths, at, array.shape[axis])

    def begin(self) -> None:
        if self.sizes:
            self._atop = self.own
            if self.junction.is_state:
                self.own.twins = frozenset()
            self.t.code.store(ir.ADDRESS, self._pointer, 0, self.own)

    def get(self) -> Value:
        code, is_state = self.t.code, self.junction.is_state
        if self.is_in_tables:
            base = code.address(
                np.dtype(np.uint8), self.t.all_tables, code.load(INT.dtype, self.own)
            )
            return self._view(base, self._shape(), self._roots)
        self._atop = self.own if is_state else code.load(ir.ADDRESS, self._pointer)
        roots = frozenset([self.own] if self._copies else []) | (
            frozenset() if is_state else self._roots
        )
        if self._copies:
            make_twins([self.own], self._shared)
        self.own.frozen = self.why_frozen()
        return self._view(self._atop, self._shape(), roots)

    def commit(self) -> None:
        if not (self._commits and self.sizes):
            return
        t = self.t
        pointer = t.code.load(ir.ADDRESS, self._pointer)

        def copy() -> None:
            shape = self._shape()
            source = self._view(pointer, shape, frozenset())
            arrays.copy_into(t, self._view(self.own, shape, frozenset()), source)
            t.code.store(ir.ADDRESS, self._pointer, 0, self.own)

        t.branch(t.code.compare("ne", pointer, self._atop, ir.POINTER), copy)

    def memories(self) -> Iterator[Buffer]:
        yield from (self.own, self.lengths)


class FieldsOption(Option):
    """A tuple, or an object that has one name, and so may as well be copied."""

    def __init__(self, slot: Slot, cls: type) -> None:
        super().__init__(slot)
        self.cls = cls
        self.fields: dict[Any, Slot] = {}
        self._sites: frozenset[Origin] = frozenset()
        self._depth = -1 if self.junction.is_state else len(self.t.loops)
        self._has_had = False

    def widen(self, value: Value) -> None:
        fields = objects.fields_of(self.t, value)
        for key in {**self.fields, **fields}:
            if key not in self.fields:
                self.fields[key] = self.slot.part(self.cls, key)
                if self._has_had:
                    self.fields[key].widen(UNSET)
            self.fields[key].widen(fields.get(key, UNSET))
        self._has_had = True
        if isinstance(value, Object):
            self.change(_sites=self._sites | value.sites, _depth=min(self._depth, value.depth))
            self.note_aliases(value, lambda other: other is value)
            if value.frozen:
                self.change(alias=self.alias or "another object")
        elif isinstance(value, Const) and not issubclass(self.cls, tuple):
            self.change(_sites=self._sites | {value.origin} - {None})
            self.note_constant(value.origin)

    def put(self, value: Value) -> None:
        fields = objects.fields_of(self.t, value)
        for key, slot in self.fields.items():
            slot.put(fields.get(key, UNSET))

    def get(self) -> Value:
        fields = {key: slot.get() for key, slot in self.fields.items()}
        if issubclass(self.cls, tuple):
            return Tuple(tuple(fields.values()), self.cls)
        made = Object(self.cls, self._sites, self._depth)
        made.frozen = self.why_frozen()
        self.t.store[made] = fields
        return made

    def memories(self) -> Iterator[Buffer]:
        for slot in self.fields.values():
            yield from slot.memories()


class Slot:
    def __init__(self, junction: Junction, title: str = "a variable", is_read: bool = True) -> None:
        self.junction, self.title, self.is_read = junction, title, is_read
        self.options: dict[Hashable, Option] = {}
        self.tag = junction.cell(np.dtype(np.uint8))
        self._identities: set[Object] = set()

    def part(self, cls: type, key: Any) -> Slot:
        is_items = objects.is_collection(cls)
        is_named = not issubclass(cls, (tuple, dict))
        suffix = "" if is_items else f".{key}" if is_named else f"[{key!r}]"
        return Slot(self.junction, self.title + suffix, self.is_read)

    def _sort(self, value: Value) -> tuple[Hashable, Callable[[Slot], Option]]:
        cls = class_of(value)
        if is_plain_number(value):
            return Number, NumberOption
        if arrays.is_array(value) or isinstance(value, Array):
            array = arrays.from_value(self.junction.t, value)
            return (Array, array.ndim, array.nest), ArrayOption
        if isinstance(value, Const) and type(value.value) in _TEXTS:
            return value.value, SameOption
        if value not in self._identities and objects.has_fields(value):
            size = len(objects.fields_of(self.junction.t, value)) if issubclass(cls, tuple) else 0
            return (cls, size), functools.partial(FieldsOption, cls=cls)
        return id(value.value if isinstance(value, Const) else value), SameOption

    def widen(self, value: Value) -> None:
        for each in options_of(value):
            if isinstance(each, Object) and self.junction.keeps_identity(each):
                self._identities.add(each)
            key, make = self._sort(each)
            if key not in self.options:
                self.options[key], self.junction.widened = make(self), True
            self.options[key].admit(each)
        if len(self.options) > _MOST_OPTIONS:
            raise self.junction.t.error(
                f"{self.title} can be too many different things", "keep numbers in it"
            )

    def put(self, value: Value) -> None:
        t = self.junction.t

        def put_one(each: Value) -> None:
            key = self._sort(each)[0]
            if len(self.options) > 1:
                t.code.store(self.tag.dtype, self.tag, 0, list(self.options).index(key))
            if self.options[key].only is None:
                self.options[key].put(each)

        if not isinstance(value, Choice):
            put_one(value)
            return
        # All that differs between these paths is in the slot, so there is nothing to merge.
        store, after = t.store, ir.Block()
        for at, each in enumerate(value.options):
            taken, skipped = ir.Block(), ir.Block()
            is_last = at == len(value.options) - 1
            t.code.go_to(taken, skipped, condition=is_last or t.code.compare("eq", value.tag, at))
            t.code.block = taken
            put_one(each)
            t.code.go_to(after)
            t.start(skipped, store)
        t.code.go_to(after)
        t.code.block = after

    def get(self) -> Value:
        values = tuple(option.only or option.get() for option in self.options.values())
        if len(values) == 1:
            return values[0]
        code = self.junction.t.code
        return Choice(code.assume(code.load(self.tag.dtype, self.tag), 0, len(values) - 1), values)

    def memories(self) -> Iterator[Buffer]:
        if len(self.options) > 1:
            yield self.tag
        for option in self.options.values():
            if option.only is None:
                yield from option.memories()
