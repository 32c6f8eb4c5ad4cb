"""Variables: a call's own, those of the functions around it, globals and built-ins."""

from __future__ import annotations

import builtins

from ..library import stand_ins
from ..tracing.facts import RestartError
from ..tracing.tracer import Tracer
from ..tracing.values import UNSET, Const, Dropped, Frame, Super, Value, class_of, options_of
from . import dicts


def _holder(t: Tracer, name: str) -> Frame | None:
    frame: Frame | None = t.frame
    while frame is not None and name not in frame.own_names:
        frame = frame.parent
    return frame


def get(t: Tracer, name: str) -> Value:
    if frame := _holder(t, name):
        value = t.store[frame].get(name, UNSET)
        if dropped := {each.key for each in options_of(value) if isinstance(each, Dropped)}:
            t.facts.carried |= dropped
            raise RestartError
        return dicts.defined(t, value, lambda: t.fault(f"`{name}` has no value yet"))
    function = t.frame.function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name in cells:
        return stand_ins.constant(t, cells[name], "cell_contents", cells[name].cell_contents)
    if name in function.__globals__:
        return stand_ins.constant(t, function.__globals__, name, function.__globals__[name])
    if not hasattr(builtins, name):
        t.fault(f"`{name}` is not defined")
    return Const(getattr(builtins, name))


def put(t: Tracer, name: str, value: Value) -> None:
    frame = _holder(t, name)
    if frame is None:
        raise t.error(
            f"this sets `{name}`, which all environments share", "keep it in an attribute of self"
        )
    t.store[frame][name] = value


def mangled(t: Tracer, name: str) -> str:
    """An attribute's name as Python has it within a class."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    return next((each for each in t.frame.function.__code__.co_names if each.endswith(name)), name)


def make_super(t: Tracer, after: Value | None = None, instance: Value | None = None) -> Value:
    cls, instance = after or get(t, "__class__"), instance or t.frame.first
    assert isinstance(cls, Const) and issubclass(class_of(instance), cls.value)
    return Super(cls.value, instance)
