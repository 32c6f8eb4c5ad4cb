"""The fields of tuples, lists, dicts and instances, and what may be changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from .. import ir
from . import merging
from .facts import RestartError
from .values import (
    COLLECTIONS,
    ITEMS,
    Array,
    Attribute,
    Const,
    Frame,
    Object,
    Origin,
    Tuple,
    Value,
    places_of,
)

if TYPE_CHECKING:
    from .tracer import Tracer

# A larger constant keeps its identity where paths meet.
_MOST_FIELDS = 64


def is_collection(cls: type) -> bool:
    return issubclass(cls, COLLECTIONS)


def has_fields(value: Value) -> bool:
    if isinstance(value, Const):
        return isinstance(value.value, (tuple, list)) and len(value.value) <= _MOST_FIELDS
    return isinstance(value, (Tuple, Object)) and not isinstance(value, Frame)


def parts_of(constant: Const) -> tuple[Value, ...]:
    return tuple(Const(part, constant.origin) for part in constant.value)


def fields_of(t: Tracer, value: Value) -> dict[Any, Value]:
    if isinstance(value, Object):
        return t.store[value]
    if isinstance(value, Tuple):
        return dict(enumerate(value.items))
    assert isinstance(value, Const)
    parts = parts_of(value)
    return dict(enumerate(parts)) if isinstance(value.value, tuple) else {ITEMS: Tuple(parts)}


def make(t: Tracer, cls: type, fields: dict[Any, Value], site: Origin = None) -> Object:
    made = Object(cls, frozenset([site or t.site()]), len(t.loops))
    t.store[made] = fields
    return made


def _unfreeze(t: Tracer, origin: Origin) -> NoReturn:
    """For a write to what has been taken for a constant."""
    if isinstance(origin, Attribute) and origin not in t.facts.state:
        t.facts.add_state(origin)
        raise RestartError
    if isinstance(origin, tuple) and origin not in t.facts.thawed:
        t.facts.thawed.add(origin)
        raise RestartError
    raise t.error(
        "this changes a global, a class's constant, or something that has a second name",
        "give each environment its own, as an attribute that __init__ sets to a copy",
    )


def before_write(t: Tracer, value: Value) -> None:
    if isinstance(value, Const):
        _unfreeze(t, value.origin)
    for root in sorted(value.roots, key=lambda x: x.serial) if isinstance(value, Array) else ():
        if root.region == ir.TABLE:
            _unfreeze(t, root.origin)
    for place in (places := places_of(value)):
        has_twin = place.twins and (place.twins - places) & merging.references(t.store).keys()
        if place.frozen or has_twin:
            raise t.error(
                f"this changes something in place, though {place.frozen or 'it has two names'}",
                "put .copy() where it gets its second name",
            )
