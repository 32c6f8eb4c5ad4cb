"""Calls. A function that is written in Python is traced in place."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ... import _sources
from ..library import containers, registry
from ..tracing import objects
from ..tracing.facts import is_instance
from ..tracing.tracer import Tracer
from ..tracing.values import (
    NONE,
    TEXT,
    Closure,
    Const,
    Frame,
    Indexed,
    Native,
    Stream,
    Tuple,
    Value,
    name_of,
)
from . import attributes, constants, expressions, statements

Definition = ast.FunctionDef | ast.Lambda

_DEEPEST = 40
_FOREIGN = {"numpy", "scipy", "pandas", "torch", "jax", "pygame", *sys.stdlib_module_names}


@functools.cache
def _survey(node: Definition) -> tuple[set[str], bool]:
    """The names that it binds, and whether it is a generator."""
    names, outer, yields = set(), set(), False
    pending: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else list(node.body)
    while pending:
        each = pending.pop()
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            names.add(each.id)
        elif isinstance(each, (ast.Nonlocal, ast.Global)):
            outer.update(each.names)
        elif isinstance(each, (ast.FunctionDef, ast.MatchAs)) and each.name:
            names.add(each.name)
        yields |= isinstance(each, (ast.Yield, ast.YieldFrom))
        if not isinstance(each, (ast.FunctionDef, ast.Lambda, ast.comprehension)):
            pending += ast.iter_child_nodes(each)
    return names - outer, yields


def _bind(
    t: Tracer,
    declared: ast.arguments,
    defaults: Mapping[str, Value],
    given: Sequence[Value],
    named: Mapping[str, Value],
) -> dict[str, Value]:
    in_order = [each.arg for each in (*declared.posonlyargs, *declared.args)]
    names = [*in_order, *(each.arg for each in declared.kwonlyargs)]
    bound = dict(zip(in_order, given, strict=False))
    others = {name: value for name, value in named.items() if name not in names}
    fits = not bound.keys() & named.keys() and (declared.kwarg or not others)
    bound = {**defaults, **bound, **{name: named[name] for name in named if name in names}}
    if not (
        fits and bound.keys() >= set(names) and (declared.vararg or len(given) <= len(in_order))
    ):
        raise t.error("these arguments cannot be compiled", f"it takes ({ast.unparse(declared)})")
    if declared.vararg:
        bound[declared.vararg.arg] = Tuple(tuple(given[len(in_order) :]))
    if declared.kwarg:
        bound[declared.kwarg.arg] = objects.make(t, dict, others)
    return bound


def leave(t: Tracer, frame: Frame, value: Value) -> Value:
    if not isinstance(value, (Closure, Stream, Indexed, Native)):
        del t.store[frame]
    return value


def _inline(
    t: Tracer,
    node: Definition,
    make_frame: Callable[[], Frame],
    variables: dict[str, Value],
    first: Value,
) -> Value:
    names, yields = _survey(node)
    if len(t.frames) > _DEEPEST:
        raise t.error("this function calls itself", "write it as a loop, with a list as its stack")

    def run(consumer: Callable[[Value], None] | None = None) -> Value:
        frame = make_frame()
        frame.own_names, frame.first, frame.consumer = names | variables.keys(), first, consumer
        t.store[frame] = dict(variables)

        def body() -> Value:
            if isinstance(node, ast.Lambda):
                return leave(t, frame, expressions.evaluate(t, node.body))
            statements.run_all(t, node.body)
            return leave(t, frame, NONE)

        with t.inside(frame):
            return t.scope(frame, body)

    def drive(consumer: Callable[[Value], None]) -> None:
        run(consumer)

    return Stream(drive) if yields else run()


def _call_function(
    t: Tracer, function: types.FunctionType, given: Sequence[Value], named: Mapping[str, Value]
) -> Value:
    node = _sources.tree_of(function.__code__)
    if node is None:
        raise t.error(
            f"Python has kept no source for {function.__qualname__}",
            "define it in a file or a notebook",
        )
    t.packages.add(str(function.__globals__.get("__name__")).partition(".")[0])
    in_order = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    defaults = dict(zip(in_order[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    variables = _bind(t, node.args, {k: Const(v) for k, v in defaults.items()}, given, named)
    return _inline(t, node, lambda: Frame(function), variables, given[0] if given else NONE)


def _make_dataclass(
    t: Tracer, cls: Any, given: Sequence[Value], named: Mapping[str, Value]
) -> Value:
    arguments = constants.run(t, inspect.signature(cls).bind, *given, **named).arguments
    fields: dict[str, Value] = {}
    for field in dataclasses.fields(cls):
        if field.name in arguments:
            fields[field.name] = arguments[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            with t.apart(field.name):
                fields[field.name] = call(t, Const(field.default_factory), [])
        elif field.default is not dataclasses.MISSING:
            fields[field.name] = Const(field.default)
    made = objects.make(t, cls, fields)
    if finish := attributes.own_method(t, made, "__post_init__"):
        call(t, finish, [])
    return made


def _instantiate(
    t: Tracer, cls: Any, given: Sequence[Value], named: Mapping[str, Value]
) -> Value | None:
    if issubclass(cls, BaseException):
        return TEXT
    if issubclass(cls, enum.Enum):
        with contextlib.suppress(constants.VariesError):
            return constants.fold(t, cls, given)
        return call(t, Const(containers.member), [Const(tuple(cls)), *given])
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        arguments = constants.run(t, inspect.signature(cls).bind, *given, **named)
        arguments.apply_defaults()
        parts = arguments.arguments.values()
        return Tuple(tuple(each if isinstance(each, Value) else Const(each) for each in parts), cls)
    if _is_foreign(cls) or cls.__new__ is not object.__new__ or not is_instance(cls.__new__(cls)):
        return None
    made = objects.make(t, cls, {})
    if initialize := attributes.own_method(t, made, "__init__"):
        call(t, initialize, given, named)
    elif dataclasses.is_dataclass(cls):
        return _make_dataclass(t, cls, given, named)
    return made


def _is_foreign(function: Any) -> bool:
    module = sys.modules.get(str(function.__module__))
    is_installed = "-packages/" in (file := getattr(module, "__file__", None) or "")
    is_python = file.startswith(sys.base_prefix) or not file
    return str(function.__module__).partition(".")[0] in _FOREIGN and (is_installed or is_python)


def _call_constant(
    t: Tracer, callee: Const, given: Sequence[Value], named: dict[str, Value]
) -> Value:
    function = callee.value
    if isinstance(function, functools.partial):
        fixed = {name: Const(each) for name, each in function.keywords.items()}
        return call(t, Const(function.func), [*map(Const, function.args), *given], fixed | named)
    if (result := registry.call(t, function, given, named)) is not None:
        return result
    if isinstance(function, types.MethodType):
        return call(t, Const(function.__func__), [Const(function.__self__), *given], named)
    if isinstance(function, type):
        result = _instantiate(t, function, given, named)
    elif isinstance(function, types.FunctionType):
        result = None if _is_foreign(function) else _call_function(t, function, given, named)
    # A function under lru_cache or numba.njit.
    elif inner := getattr(function, "py_func", None) or getattr(function, "__wrapped__", None):
        result = call(t, Const(inner), given, named)
    elif method := attributes.own_method(t, callee, "__call__"):
        result = call(t, method, given, named)
    if result is None:
        name = getattr(function, "__qualname__", None) or type(function).__name__
        raise t.error(
            f"{name}() cannot be compiled",
            "call it in __init__, or write it with loops and the calls that docs/compiled.md lists",
        )
    return result


def _call(t: Tracer, callee: Value, given: Sequence[Value], named: dict[str, Value]) -> Value:
    if isinstance(callee, Native):
        return callee.call(*given, **named)
    if isinstance(callee, Closure):
        variables = _bind(t, callee.node.args, callee.defaults, given, named)
        outer = callee.frame
        return _inline(t, callee.node, lambda: Frame(outer.function, outer), variables, outer.first)
    if isinstance(callee, Const):
        return _call_constant(t, callee, given, named)
    if method := attributes.own_method(t, callee, "__call__"):
        return call(t, method, given, named)
    raise t.error(f"{name_of(callee)} cannot be called", "call a function or a method")


def call(
    t: Tracer, callee: Value, given: Sequence[Value], named: Mapping[str, Value] | None = None
) -> Value:
    return t.split(callee, lambda each: _call(t, each, given, dict(named or {})))
