"""`a.b`. An attribute that nothing sets is a constant, and all others make up the state."""

from __future__ import annotations

import functools
import inspect
import types
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ..library import members, stand_ins
from ..tracing import objects
from ..tracing.facts import attributes_of, is_instance
from ..tracing.tracer import Tracer
from ..tracing.values import (
    NONE,
    UNSET,
    Attribute,
    Const,
    Native,
    Object,
    Super,
    Tuple,
    Value,
    class_of,
    name_of,
)
from . import calls, copies, dicts

_ABSENT = object()


def without_checkers(env: Any) -> Any:
    """These wrappers change no step."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = env.env
    return env


def _owner_of(t: Tracer, value: Value) -> Object | None:
    if isinstance(value, Const):
        return t.facts.owners.get(id(value.value))
    is_builtin = class_of(value) is dict or objects.is_collection(class_of(value))
    return value if isinstance(value, Object) and not is_builtin else None


def _in_class(cls: type, name: str, after: type | None = None) -> Any:
    order = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(each)[name] for each in order if name in vars(each)), _ABSENT)


def bound(t: Tracer, function: Value, first: Value) -> Value:
    return Native(lambda *given, **named: calls.call(t, function, [first, *given], named))


def own_method(t: Tracer, value: Value, name: str) -> Value | None:
    """One that a user has written in Python."""
    is_own = _owner_of(t, value) or isinstance(value, Tuple)
    found = _in_class(class_of(value), name) if is_own else None
    if isinstance(found, types.FunctionType) and found.__code__.co_filename != "<string>":
        return bound(t, Const(found), value)
    return None


def _of_class(t: Tracer, instance: Value, name: str, found: Any) -> Value:
    if isinstance(found, property):
        return calls.call(t, Const(found.fget), [instance])
    if isinstance(found, functools.cached_property):
        raise t.error("a cached_property cannot be compiled", "set an attribute in __init__")
    if isinstance(found, staticmethod):
        return Const(found.__func__)
    if isinstance(found, classmethod):
        return bound(t, Const(found.__func__), Const(class_of(instance)))
    if found is object.__init__:
        return Native(lambda: NONE)
    if callable(found) and hasattr(type(found), "__get__") and not isinstance(found, type):
        return bound(t, Const(found), instance)
    holder = next(cls for cls in class_of(instance).__mro__ if name in vars(cls))
    return stand_ins.constant(t, holder, name, found)


def _field(t: Tracer, owner: Object, name: str) -> Value:
    if owner.real is None:
        return t.store[owner].get(name, UNSET)
    attribute = Attribute(owner, name)
    t.facts.add_read(attribute)
    if name in t.store[owner]:
        return t.store[owner][name]
    if attribute in t.facts.variants:
        return copies.value_of(t, attribute)
    found = without_checkers(attributes_of(owner.real).get(name, _ABSENT))
    return UNSET if found is _ABSENT else stand_ins.constant(t, owner.real, name, found, attribute)


def _of_instance(t: Tracer, value: Value, owner: Object, name: str) -> Value:
    if isinstance(owner.real, gymnasium.Env) and name in ("np_random", "_np_random"):
        return stand_ins.of_environment(t, owner.real)
    found = _in_class(owner.cls, name)
    if isinstance(found, property):
        return _of_class(t, value, name, found)

    def otherwise() -> Value:
        if name == "__class__":
            return Const(owner.cls)
        if found is not _ABSENT and not isinstance(found, types.MemberDescriptorType):
            return _of_class(t, value, name, found)
        fallback = own_method(t, value, "__getattr__")
        return calls.call(t, fallback, [Const(name)]) if fallback else UNSET

    return dicts.defined(t, _field(t, owner, name), otherwise)


def _find(t: Tracer, value: Value, name: str) -> Value:
    if isinstance(value, Super):
        found = _in_class(class_of(value.instance), name, value.after)
        return UNSET if found is _ABSENT else _of_class(t, value.instance, name, found)
    if owner := _owner_of(t, value):
        return _of_instance(t, value, owner, name)
    cls = class_of(value)
    if isinstance(value, Tuple) and name in (fields := getattr(cls, "_fields", ())):
        return value.items[fields.index(name)]
    if (member := members.find(t, value, name)) is not None:
        return member
    if isinstance(value, Const):
        found = inspect.getattr_static(type(value.value), name, None)
        if isinstance(found, property) and is_instance(value.value):
            return _of_class(t, value, name, found)
        found = getattr(value.value, name, _ABSENT)
        if found is _ABSENT:
            return UNSET
        return stand_ins.constant(t, value.value, name, found, value.origin)
    found = _in_class(cls, name)
    if isinstance(value, Tuple) and isinstance(found, (property, types.FunctionType)):
        return _of_class(t, value, name, found)
    if found is _ABSENT:
        return UNSET
    raise t.error(
        f"`.{name}` of {name_of(value)} cannot be compiled",
        "write it as a loop, or with the calls that docs/compiled.md lists",
    )


def find(t: Tracer, value: Value, name: str) -> Value:
    """UNSET where there is none."""
    return t.split(value, lambda each: _find(t, each, name))


def get(t: Tracer, value: Value, name: str) -> Value:
    def one(each: Value) -> Value:
        lack = f"{name_of(each)} has no attribute `{name}` yet"
        return dicts.defined(t, _find(t, each, name), lambda: t.fault(lack, AttributeError))

    return t.split(value, one)


def _put(t: Tracer, target: Value, name: str, value: Value) -> None:
    owner = _owner_of(t, target)
    if owner is None:
        raise t.error(
            f"this sets an attribute of {name_of(target)}, which is no part of one environment",
            "keep the value in an attribute of self",
        )
    if isinstance(owner.real, gymnasium.Env) and name in ("np_random", "_np_random"):
        return
    if isinstance(found := _in_class(owner.cls, name), property):
        calls.call(t, Const(found.fset), [target, value])
        return
    objects.before_write(t, owner)
    if owner.real is not None:
        t.facts.add_state(Attribute(owner, name))
    t.store[owner][name] = value


def put(t: Tracer, target: Value, name: str, value: Value) -> None:
    t.split(target, lambda each: _put(t, each, name, value))


def is_log(t: Tracer, target: Value, name: str) -> bool:
    """For an attribute that is appended to: whether it is a list that nothing reads."""
    owner = _owner_of(t, target)
    if owner is None or owner.real is None:
        return False
    attribute = Attribute(owner, name)
    held = t.store[owner].get(name) or Const(attributes_of(owner.real).get(name))
    if attribute in t.facts.read or not objects.is_collection(class_of(held)):
        return False
    t.facts.logs.add(attribute)
    return True
