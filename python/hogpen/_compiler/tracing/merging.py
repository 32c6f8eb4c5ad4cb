"""Gives each variable and attribute one value where paths meet: after a branch, or atop a loop."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from ..ir import Block
from . import slots, tracer
from .values import (
    UNSET,
    Array,
    Const,
    Dropped,
    Frame,
    Object,
    Place,
    Tuple,
    Value,
    options_of,
)

if TYPE_CHECKING:
    from .tracer import Path, Store, Tracer

_MOST_ATTEMPTS = 16


def _same(a: Value, b: Value) -> bool:
    return a is b or (isinstance(a, Const) and isinstance(b, Const) and slots.same_constant(a, b))


def references(store: Store, extra: Iterable[Value] = ()) -> collections.Counter[Place]:
    """How many variables, attributes and items lead to each object or buffer."""
    counts: collections.Counter[Place] = collections.Counter()
    roots = [owner for owner in store if isinstance(owner, Frame) or owner.real is not None]
    pending = [*extra, *(value for owner in roots for value in store[owner].values())]
    while pending:
        options = options_of(pending.pop())
        counts.update({root for each in options if isinstance(each, Array) for root in each.roots})
        for value in options:
            if isinstance(value, Tuple):
                pending += value.items
            elif isinstance(value, Object):
                counts[value] += 1
                if counts[value] == 1:
                    pending += store.get(value, {}).values()
    return counts


def merge(t: Tracer, paths: list[Path]) -> Value:
    """Continues all of them as one, and returns their value."""
    if len(paths) == 1:
        t.start(paths[0].block, paths[0].store)
        return paths[0].value
    result = Object(object)
    for path in paths:
        path.store[result] = {"value": path.value}
    counts: dict[int, collections.Counter[Place]] = {}

    def counted(path: Path) -> collections.Counter[Place]:
        if id(path) not in counts:
            counts[id(path)] = references(path.store, [path.value])
        return counts[id(path)]

    everywhere = [owner for owner in paths[0].store if all(owner in each.store for each in paths)]
    junction = slots.Junction(t)
    store: Store = {}
    differing: dict[tuple[Object, Any], slots.Slot] = {}
    # An object that only some paths have made joins these once it keeps its identity.
    for owner in junction.kept_after(everywhere):
        holders = [path for path in paths if owner in path.store]
        fields = store[owner] = {}
        if len(holders) == len(paths) and all(
            each.store[owner] == paths[0].store[owner] for each in paths
        ):
            fields.update(paths[0].store[owner])
            continue
        for key in dict.fromkeys(key for path in holders for key in path.store[owner]):
            values = [path.store[owner].get(key, UNSET) for path in holders]
            fields[key] = values[0]
            if len(holders) == len(paths) and all(_same(values[0], each) for each in values):
                continue
            slot = differing[owner, key] = slots.Slot(junction)
            for path, value in zip(holders, values, strict=True):

                def is_shared(place: Place, path: Path = path) -> bool:
                    in_all = isinstance(place, Object) and all(counted(x)[place] for x in paths)
                    return in_all or counted(path)[place] > 1

                t.store, junction.is_shared = path.store, is_shared
                slot.widen(value)
    meeting = Block()
    for path in paths:
        t.start(path.block, path.store)
        for (owner, key), slot in differing.items():
            if owner in t.store:
                slot.put(t.store[owner].get(key, UNSET))
        t.code.go_to(meeting)
    t.start(meeting, store)
    for (owner, key), slot in differing.items():
        store[owner][key] = slot.get()
    return store.pop(result)["value"]


class _Loop:
    def __init__(self, t: Tracer) -> None:
        self._t, self._entry = t, t.path()
        self._node = t.trail[-1] if t.trail else None
        self._junction = slots.Junction(t, is_loop=True)
        self._carried: dict[tuple[Object, Any], slots.Slot] = {}
        self._dropped: dict[tuple[Object, Any], Dropped] = {}
        self._header, self._atop = Block(), t.store

    def _widen(self, store: Store, keys: Iterable[tuple[Object, Any]]) -> None:
        counts = references(store)
        self._t.store, self._junction.is_shared = store, lambda place: counts[place] > 1
        for owner, key in keys:
            self._carried[owner, key].widen(store[owner].get(key, UNSET))

    def _put(self) -> None:
        for (owner, key), slot in self._carried.items():
            slot.put(self._t.store[owner].get(key, UNSET))

    def enter(self) -> None:
        t, before = self._t, Block()
        self._entry.block.targets, self._entry.block.condition = (before,), True
        t.start(before, tracer.copied(self._entry.store))
        self._junction.begin()
        self._put()
        t.code.go_to(header := Block())
        self._header = t.code.block = header
        for (owner, key), slot in self._carried.items():
            t.store[owner][key] = slot.get()
        for (owner, key), dropped in self._dropped.items():
            t.store[owner][key] = dropped
        self._atop = tracer.copied(t.store)

    def _is_needed(self, owner: Object, key: Any) -> bool:
        first = options_of(self._entry.store[owner].get(key, UNSET))
        is_new = any(each is UNSET or isinstance(each, Dropped) for each in first)
        if self._node is None or not (isinstance(owner, Frame) and is_new):
            return True
        if (self._node, key) in self._t.facts.carried:
            return True
        self._dropped[owner, key] = Dropped((self._node, key))
        return False

    def close(self) -> bool:
        """Goes back to the top, unless the body has to be traced again for wider values."""
        t, known = self._t, len(self._dropped)
        end = t.path()
        changed = [
            (owner, key)
            for owner in self._entry.store
            for key in {**self._atop[owner], **end.store[owner]}
            if not _same(self._atop[owner].get(key, UNSET), end.store[owner].get(key, UNSET))
            and (owner, key) not in self._carried
            and self._is_needed(owner, key)
        ]
        self._junction.widened = len(self._dropped) > known
        if changed or self._carried:
            self._carried |= {key: slots.Slot(self._junction) for key in changed}
            self._widen(self._entry.store, changed)
            with self._junction.going_back():
                self._widen(end.store, self._carried)
        if self._junction.widened:
            return False
        with self._junction.going_back():
            self._put()
        self._junction.commit()
        t.code.go_to(self._header)
        return True


def loop(t: Tracer, body: Callable[[], object]) -> NoReturn:
    """Repeats `body`, which leaves by a jump."""
    state, jumps = _Loop(t), len(t.jumps)
    for _ in range(_MOST_ATTEMPTS):
        del t.jumps[jumps:]
        state.enter()
        body()
        if state.close():
            raise tracer.PathEndError
    raise t.error(
        "a value grows with each pass of this loop",
        "collect numbers, or tuples of them, in a list, or fill an array of a fixed size",
    )
