"""Traces an expression."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Sequence

from ..ir import Operand
from ..tracing import objects
from ..tracing.tracer import Tracer
from ..tracing.values import (
    BOOL,
    NONE,
    TEXT,
    Closure,
    Const,
    Frame,
    Stream,
    Tuple,
    Value,
    number,
)
from . import (
    attributes,
    calls,
    constants,
    dicts,
    lists,
    names,
    operators,
    sequences,
    statements,
    subscripts,
)

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Mod: "mod",
    ast.FloorDiv: "floordiv",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}


def _items(t: Tracer, nodes: Sequence[ast.expr]) -> list[Value]:
    items: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            with t.at(node):
                items += sequences.unpack(t, evaluate(t, node.value))
        else:
            items.append(evaluate(t, node))
    return items


def _negated(t: Tracer, value: Value) -> Value:
    return number(t.code.negate(operators.truth(t, value)), BOOL)


def _compare(t: Tracer, left: Value, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]) -> Value:
    op, right = ops[0], evaluate(t, rest[0])
    if isinstance(op, (ast.Is, ast.IsNot)):
        result = operators.identical(t, left, right)
    elif isinstance(op, (ast.In, ast.NotIn)):
        result = operators.contains(t, right, left)
    else:
        result = operators.binary(t, OPERATORS[type(op)], left, right)
    if isinstance(op, (ast.IsNot, ast.NotIn)):
        result = _negated(t, result)
    if len(ops) == 1:
        return result
    holds = operators.truth(t, result)
    return t.branch(holds, lambda: _compare(t, right, ops[1:], rest[1:]), lambda: result)


def _short_circuit(t: Tracer, op: ast.boolop, nodes: Sequence[ast.expr], use: Evaluator) -> Value:
    def decide(first: Value) -> Value:
        arms = [lambda: _short_circuit(t, op, nodes[1:], use), lambda: first]
        return t.branch(
            operators.truth(t, first), *(arms if isinstance(op, ast.And) else arms[::-1])
        )

    value = use(t, nodes[0])
    return t.split(value, decide) if len(nodes) > 1 else value


def _as_flag(t: Tracer, node: ast.expr) -> Value:
    return number(condition(t, node), BOOL)


def condition(t: Tracer, node: ast.expr) -> Operand:
    with t.at(node):
        if isinstance(node, ast.BoolOp):
            return operators.truth(t, _short_circuit(t, node.op, node.values, _as_flag))
        return operators.truth(t, evaluate(t, node))


def _comprehension(t: Tracer, clauses: list[ast.comprehension], element: ast.expr) -> Stream:
    outer, first = t.frame, evaluate(t, clauses[0].iter)
    targets = (node for clause in clauses for node in ast.walk(clause.target))
    own = {node.id for node in targets if isinstance(node, ast.Name)}

    def drive(consume: Callable[[Value], None]) -> None:
        frame = Frame(outer.function, outer)
        frame.own_names, frame.first = own, outer.first
        t.store[frame] = {}

        def filtered(depth: int, tests: Sequence[ast.expr]) -> None:
            if tests:
                t.branch(condition(t, tests[0]), lambda: filtered(depth, tests[1:]))
            elif depth + 1 < len(clauses):
                loop(depth + 1, evaluate(t, clauses[depth + 1].iter))
            else:
                consume(evaluate(t, element))

        def loop(depth: int, iterable: Value) -> None:
            def body(item: Value) -> None:
                with t.inside(frame):
                    statements.assign(t, clauses[depth].target, item)
                    filtered(depth, clauses[depth].ifs)

            sequences.iterate(t, iterable, body, unrolls=True)

        loop(0, first)
        del t.store[frame]

    return Stream(drive)


def _dict(t: Tracer, node: ast.Dict) -> Value:
    made = objects.make(t, dict, {})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            calls.call(t, attributes.get(t, made, "update"), [evaluate(t, value)])
        else:
            subscripts.put(t, made, evaluate(t, key), evaluate(t, value))
    return made


def _text(t: Tracer, node: ast.JoinedStr | ast.FormattedValue) -> Value:
    if isinstance(node, ast.JoinedStr):
        parts = [evaluate(t, each) for each in node.values]
        return t.split_all(parts, lambda *each: _formatted(t, "{}" * len(each), each))
    conversion = f"!{chr(node.conversion)}" if node.conversion > 0 else ""
    parts = [evaluate(t, node.value), evaluate(t, node.format_spec or ast.Constant(""))]
    return _formatted(t, f"{{{conversion}:{{}}}}", parts)


def _formatted(t: Tracer, template: str, parts: Sequence[Value]) -> Value:
    with contextlib.suppress(constants.VariesError):
        return constants.fold(t, template.format, parts)
    return TEXT


def _call(t: Tracer, node: ast.Call) -> Value:
    callee, given = evaluate(t, node.func), _items(t, node.args)
    named: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(t, keyword.value)
        named |= {keyword.arg: value} if keyword.arg else dicts.entries(t, value)
    if isinstance(callee, Const) and callee.value is super:
        return names.make_super(t, *given)
    return calls.call(t, callee, given, named)


def closure(t: Tracer, node: ast.FunctionDef | ast.Lambda) -> Value:
    declared = node.args
    in_order = [*declared.posonlyargs, *declared.args][::-1]
    pairs = [
        *zip(in_order, declared.defaults[::-1], strict=False),
        *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
    ]
    return Closure(node, t.frame, {arg.arg: evaluate(t, value) for arg, value in pairs if value})


def _yield(t: Tracer, node: ast.Yield | ast.YieldFrom) -> Value:
    value, consumer = evaluate(t, node.value) if node.value else NONE, t.frame.consumer
    assert consumer is not None
    consumer(value) if isinstance(node, ast.Yield) else sequences.iterate(t, value, consumer)
    return NONE


def _evaluate(t: Tracer, node: ast.expr) -> Value:
    match node:
        case ast.Name():
            return names.get(t, node.id)
        case ast.Attribute():
            return attributes.get(t, evaluate(t, node.value), names.mangled(t, node.attr))
        case ast.Subscript():
            return subscripts.get(t, evaluate(t, node.value), evaluate(t, node.slice))
        case ast.Call():
            return _call(t, node)
        case ast.BinOp():
            left, right = evaluate(t, node.left), evaluate(t, node.right)
            return operators.binary(t, OPERATORS[type(node.op)], left, right)
        case ast.UnaryOp(op=ast.Not()):
            return number(t.code.negate(condition(t, node.operand)), BOOL)
        case ast.UnaryOp():
            return operators.unary(t, OPERATORS[type(node.op)], evaluate(t, node.operand))
        case ast.Compare():
            return _compare(t, evaluate(t, node.left), node.ops, node.comparators)
        case ast.BoolOp():
            return _short_circuit(t, node.op, node.values, evaluate)
        case ast.IfExp():
            test = condition(t, node.test)
            return t.branch(test, lambda: evaluate(t, node.body), lambda: evaluate(t, node.orelse))
        case ast.Tuple():
            return Tuple(tuple(_items(t, node.elts)))
        case ast.List():
            return lists.make(t, _items(t, node.elts))
        case ast.Set():
            return calls.call(t, Const(set), [Tuple(tuple(_items(t, node.elts)))])
        case ast.Dict():
            return _dict(t, node)
        case ast.Slice():
            parts = (node.lower, node.upper, node.step)
            return Tuple(tuple(evaluate(t, each) if each else NONE for each in parts), slice)
        case ast.GeneratorExp():
            return _comprehension(t, node.generators, node.elt)
        case ast.ListComp():
            return lists.collect(t, _comprehension(t, node.generators, node.elt))
        case ast.SetComp():
            return calls.call(t, Const(set), [_comprehension(t, node.generators, node.elt)])
        case ast.DictComp():
            pair = vars(node).setdefault("pair", ast.Tuple([node.key, node.value], ast.Load()))
            pairs = _comprehension(t, node.generators, ast.copy_location(pair, node))
            return calls.call(t, Const(dict), [pairs])
        case ast.JoinedStr() | ast.FormattedValue():
            return _text(t, node)
        case ast.NamedExpr():
            names.put(t, node.target.id, value := evaluate(t, node.value))
            return value
        case ast.Lambda():
            return closure(t, node)
        case ast.Yield() | ast.YieldFrom():
            return _yield(t, node)
    raise t.error("this kind of expression cannot be compiled", "write it in simpler steps")


def evaluate(t: Tracer, node: ast.expr) -> Value:
    if isinstance(node, ast.Constant):
        return Const(node.value)
    with t.at(node):
        return _evaluate(t, node)


Evaluator = Callable[[Tracer, ast.expr], Value]
