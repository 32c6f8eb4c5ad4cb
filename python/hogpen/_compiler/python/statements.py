"""Traces a statement."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from ..ir import Operand
from ..tracing import merging
from ..tracing.tracer import Tracer
from ..tracing.values import ITEMS, NONE, TEXT, UNSET, Array, Const, Object, Tuple, Value
from . import (
    attributes,
    calls,
    constants,
    expressions,
    lists,
    names,
    operators,
    sequences,
    subscripts,
)

_ADVICE: dict[type, str] = {
    ast.Try: "do without `finally`",
    ast.With: "open files and the like in __init__",
    ast.ClassDef: "define the class outside the method",
}


def _unpack(t: Tracer, targets: list[ast.expr], value: Value) -> None:
    star = next((at for at, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
    items = list(sequences.unpack(t, value, len(targets) if star is None else None))
    if star is not None:
        rest = slice(star, len(items) - (len(targets) - star - 1))
        items[rest] = [lists.make(t, items[rest])]
    # The store holds them meanwhile, so that it can keep a row that a target overwrites.
    waiting = Object(tuple)
    t.store[waiting] = dict(enumerate(items))
    for at, target in enumerate(targets):
        assign(t, target.value if isinstance(target, ast.Starred) else target, t.store[waiting][at])
    del t.store[waiting]


def assign(t: Tracer, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        names.put(t, target.id, value)
    elif isinstance(target, ast.Attribute):
        owner = expressions.evaluate(t, target.value)
        attributes.put(t, owner, names.mangled(t, target.attr), value)
    elif isinstance(target, ast.Subscript):
        whole, index = (expressions.evaluate(t, each) for each in (target.value, target.slice))
        subscripts.put(t, whole, index, value)
    else:
        assert isinstance(target, (ast.Tuple, ast.List))
        t.split(value, lambda each: _unpack(t, target.elts, each))


def _update(t: Tracer, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        change = expressions.evaluate(t, node.value)
        return operators.in_place(t, expressions.OPERATORS[type(node.op)], old, change)

    target = node.target
    if isinstance(target, ast.Name):
        names.put(t, target.id, updated(names.get(t, target.id)))
        return
    whole = expressions.evaluate(t, target.value)
    if isinstance(target, ast.Attribute):
        name = names.mangled(t, target.attr)
        attributes.put(t, whole, name, updated(attributes.get(t, whole, name)))
        return
    index = expressions.evaluate(t, target.slice)
    old = subscripts.get(t, whole, index)
    new, home = updated(old), t.store[whole].get(ITEMS) if isinstance(whole, Object) else whole
    is_view = isinstance(old, Array) and isinstance(home, Array) and old.roots == home.roots
    if not (new is old and is_view):
        subscripts.put(t, whole, index, new)


def _loop(
    t: Tracer, node: ast.For | ast.While, repeat: Callable[[Callable[[], None]], None]
) -> None:
    frame, end = t.frame, object()

    def body() -> None:
        labels, frame.labels = frame.labels, {ast.Break: end, ast.Continue: object()}
        try:
            t.scope(frame.labels[ast.Continue], lambda: run_all(t, node.body))
        finally:
            frame.labels = labels

    def whole() -> None:
        repeat(body)
        run_all(t, node.orelse)

    t.scope(end, whole)


def _for(t: Tracer, node: ast.For) -> None:
    frame, iterable = t.frame, expressions.evaluate(t, node.iter)

    def repeat(body: Callable[[], None]) -> None:
        def iteration(item: Value) -> None:
            with t.inside(frame):
                assign(t, node.target, item)
                body()

        sequences.iterate(t, iterable, iteration)

    _loop(t, node, repeat)


def _while(t: Tracer, node: ast.While) -> None:
    def repeat(body: Callable[[], None]) -> None:
        label = object()

        def iteration() -> None:
            t.when(t.code.negate(expressions.condition(t, node.test)), lambda: t.jump(label))
            body()

        with t.repeating(None):
            t.scope(label, lambda: merging.loop(t, iteration))

    _loop(t, node, repeat)


def _matches(t: Tracer, pattern: ast.pattern, value: Value) -> Operand:
    result: Operand = not isinstance(pattern, ast.MatchOr)
    match pattern:
        case ast.MatchValue():
            other = expressions.evaluate(t, pattern.value)
            return operators.truth(t, operators.binary(t, "eq", value, other))
        case ast.MatchSingleton():
            return operators.truth(t, operators.identical(t, value, Const(pattern.value)))
        case ast.MatchAs(pattern=None):
            if pattern.name:
                names.put(t, pattern.name, value)
        case ast.MatchOr():
            for each in pattern.patterns:
                result = t.code.either(result, _matches(t, each, value))
        case ast.MatchSequence() if isinstance(value, Tuple):
            for each, item in zip(pattern.patterns, value.items, strict=True):
                result = t.code.both(result, _matches(t, each, item))
        case _:
            raise t.error("this pattern cannot be compiled", "use `if`")
    return result


def _match(t: Tracer, value: Value, cases: Sequence[ast.match_case]) -> None:
    if not cases:
        return
    case, label = cases[0], object()

    def taken() -> None:
        run_all(t, case.body)
        t.jump(label)

    def guarded() -> None:
        t.when(expressions.condition(t, case.guard) if case.guard else True, taken)

    def all_cases() -> None:
        t.branch(_matches(t, case.pattern, value), guarded)
        _match(t, value, cases[1:])

    t.scope(label, all_cases)


def _import(t: Tracer, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            package = t.frame.function.__globals__.get("__package__")
            value = attributes.get(t, Const(importlib.import_module(module, package)), alias.name)
        else:
            whole = importlib.import_module(alias.name)
            value = Const(whole if alias.asname else __import__(alias.name))
        t.packages.add("an import within a function")
        name = alias.asname or alias.name.partition(".")[0]
        t.frame.own_names.add(name)
        names.put(t, name, value)


def _raise(t: Tracer, node: ast.expr | None) -> None:
    raised = node and expressions.evaluate(t, node.func if isinstance(node, ast.Call) else node)
    cls = raised.value if isinstance(raised, Const) and isinstance(raised.value, type) else None
    texts = [each for each in getattr(node, "args", ()) if isinstance(each, ast.Constant)]
    cause = str(texts[0].value) if texts and t.is_in_library else "the class raises an exception"
    t.fault(cause, cls)


def _try(t: Tracer, node: ast.Try) -> None:
    end, outer = object(), t.handlers

    def attempt(count: int, handlers: list[tuple[Any, object]]) -> None:
        if count == 0:
            t.handlers = outer + handlers
            try:
                run_all(t, node.body)
            finally:
                t.handlers = outer
            run_all(t, node.orelse)
            t.jump(end)
        handler, label = node.handlers[count - 1], object()
        caught = expressions.evaluate(t, handler.type) if handler.type else Const(BaseException)
        entry = constants.need(t, caught, "what it catches"), label
        t.scope(label, lambda: attempt(count - 1, [*handlers, entry]))
        if handler.name:
            t.frame.own_names.add(handler.name)
            names.put(t, handler.name, TEXT)
        run_all(t, handler.body)
        t.jump(end)

    t.scope(end, lambda: attempt(len(node.handlers), []))


def _discard(t: Tracer, node: ast.expr) -> None:
    match node:
        case ast.Call(func=ast.Attribute(ast.Attribute(owner, name), "append"), args=[item]):
            if attributes.is_log(t, expressions.evaluate(t, owner), names.mangled(t, name)):
                t.notes[
                    f"{t.where()}: nothing that is compiled reads {name}, so it stays empty"
                ] = None
                expressions.evaluate(t, item)
                return
    expressions.evaluate(t, node)


def _run(t: Tracer, node: ast.stmt) -> None:
    match node:
        case ast.Assign():
            value = expressions.evaluate(t, node.value)
            for target in node.targets:
                assign(t, target, value)
        case ast.AnnAssign():
            if node.value:
                assign(t, node.target, expressions.evaluate(t, node.value))
        case ast.AugAssign():
            _update(t, node)
        case ast.Expr():
            _discard(t, node.value)
        case ast.If():
            test = expressions.condition(t, node.test)
            t.branch(test, lambda: run_all(t, node.body), lambda: run_all(t, node.orelse))
        case ast.For():
            _for(t, node)
        case ast.While():
            _while(t, node)
        case ast.Break() | ast.Continue():
            t.jump(t.frame.labels[type(node)])
        case ast.Return():
            value = expressions.evaluate(t, node.value) if node.value else NONE
            if t.frame.function.__name__ in ("step", "reset") or t.last_return is None:
                t.last_return = t.position()
            t.jump(t.frame, calls.leave(t, t.frame, value))
        case ast.Assert():
            t.require(expressions.condition(t, node.test), "an assertion fails", AssertionError)
        case ast.Raise():
            _raise(t, node.exc)
        case ast.Try(finalbody=[]):
            _try(t, node)
        case ast.Match():
            _match(t, expressions.evaluate(t, node.subject), node.cases)
        case ast.Delete():
            for target in node.targets:
                assign(t, target, UNSET)
        case ast.FunctionDef(decorator_list=[]):
            names.put(t, node.name, expressions.closure(t, node))
        case ast.Import() | ast.ImportFrom():
            _import(t, node)
        case ast.With(items=[only]) if "errstate(" in ast.unparse(only):
            run_all(t, node.body)
        case ast.Pass() | ast.Global() | ast.Nonlocal():
            pass
        case _:
            advice = _ADVICE.get(type(node), "write it in simpler steps")
            raise t.error("this statement cannot be compiled", advice)


def run_all(t: Tracer, nodes: Sequence[ast.stmt]) -> None:
    for node in nodes:
        with t.at(node):
            _run(t, node)
