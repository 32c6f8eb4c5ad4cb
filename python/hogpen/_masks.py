"""How comparisons, and the masks that they give, become arithmetic on zeros and ones."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch.fx import Node

from ._operands import Arguments, Operands, Rule, apply, broadcast, pair

# Far below any score. Its square overflows to infinity.
HUGE = 1e30


def negate(on: Operands, mask: int) -> int:
    return apply(on, "scale", mask, a=-1, b=1)


def is_positive(on: Operands, node: int) -> int:
    """Zero itself lands outside the clamp, so no gradient passes."""
    return apply(on, "clamp", apply(on, "scale", node, a=2.0**127, b=-1), a=0, b=1)


def any_along(on: Operands, mask: int, axis: int) -> int:
    """The axis stays, with size 1."""
    shape = on.graph.shapes[mask]
    mean = on.graph.add("mean", shape[:axis] + shape[axis + 1 :], [mask], axis=axis, axes=1)
    return on.graph.reshape(is_positive(on, mean), (*shape[:axis], 1, *shape[axis + 1 :]))


def _exceeds(on: Operands, difference: int, sign: int, whole: bool) -> int:
    # A sum of whole numbers may be a little off.
    return is_positive(on, apply(on, "scale", difference, a=sign, b=-0.25 if whole else 0))


def _differs(on: Operands, difference: int, whole: bool) -> int:
    return pair(on, "add", *(_exceeds(on, difference, sign, whole) for sign in (1, -1)))


def truth(on: Operands, source: Node) -> int:
    """The mask of the values that are not zero."""
    if on.dtype(source) == torch.bool:
        return on.node(source)
    return _differs(on, on.node(source), not on.dtype(source).is_floating_point)


def _compare(sign: int, negated: bool, on: Operands, call: Node, given: Arguments) -> int:
    """Whether self - other has that sign, or for 0 any."""
    first, second = given["self"], given["other"]
    whole = not on.dtype(first).is_floating_point
    if (number := on.number(second)) is not None:
        on.require(not whole or number.is_integer())
        difference = apply(on, "scale", on.node(first), a=1, b=-number)
    else:
        on.require(whole != on.dtype(second).is_floating_point)
        subtracted = apply(on, "scale", broadcast(on, second, call), a=-1, b=0)
        difference = pair(on, "add", broadcast(on, first, call), subtracted)
    # A sum is a scaled mean, whose rounding could put it on the other side of any number but zero.
    exact = whole or number == 0
    on.require(exact or not on.graph.depends(difference, lambda node: node["op"] == "mean"))
    mask = _exceeds(on, difference, sign, whole) if sign else _differs(on, difference, whole)
    return negate(on, mask) if negated else mask


def _operand(on: Operands, call: Node, source: Any) -> int:
    on.require(isinstance(source, Node) and on.dtype(call) == torch.bool)
    on.shape(call)
    return on.graph.reshape(truth(on, source), on.sizes(source))


def _not(on: Operands, call: Node, given: Arguments) -> int:
    return negate(on, _operand(on, call, given["self"]))


def _and(on: Operands, call: Node, given: Arguments) -> int:
    return pair(on, "multiply", *(_operand(on, call, given[name]) for name in ("self", "other")))


def _or(on: Operands, call: Node, given: Arguments) -> int:
    total = pair(on, "add", *(_operand(on, call, given[name]) for name in ("self", "other")))
    return is_positive(on, total)


def _reduce(every: bool, on: Operands, call: Node, given: Arguments) -> int:
    on.require(isinstance(given.get("dim"), int))
    mask, axis = truth(on, given["self"]), on.axis(given["self"], given["dim"])
    return negate(on, any_along(on, negate(on, mask), axis)) if every else any_along(on, mask, axis)


def _may_overflow(node: Mapping[str, Any]) -> bool:
    return node["op"] in ("exp", "reciprocal") or (node["op"] == "scale" and node["a"] == HUGE)


def _select(on: Operands, call: Node, condition: Node, if_true: Any, if_false: Any) -> int:
    shape = on.shape(call)
    mask = _operand(on, condition, condition)
    cases = [(mask, if_true), (negate(on, mask), if_false)]
    # An infinity swallows what it is added to, so that needs no mask.
    infinite = any(math.isinf(on.number(value) or 0) for _, value in cases)
    terms = []
    for where, value in cases:
        number = on.number(value)
        if number is None and infinite:
            terms.append(broadcast(on, value, call))
        elif number is None:
            # Zero times infinity is no number.
            on.require(not on.graph.depends(on.node(value), _may_overflow, unless="clamp"))
            terms.append(pair(on, "multiply", broadcast(on, value, call), where))
        elif math.isinf(number):
            # The mask's gradient would be infinite.
            on.require(not on.graph.depends(where, on.graph.is_trained))
            far = apply(on, "scale", where, a=math.copysign(HUGE, number), b=0)
            terms.append(apply(on, "scale", far, a=HUGE, b=0))
        else:
            terms.append(apply(on, "scale", where, a=number, b=0))
    return on.graph.expand(pair(on, "add", *terms), shape)


def _masked_fill(on: Operands, call: Node, given: Arguments) -> int:
    return _select(on, call, given["mask"], given["value"], given["self"])


def _where(on: Operands, call: Node, given: Arguments) -> int:
    on.require("other" in given)
    return _select(on, call, given["condition"], given["self"], given["other"])


RULES: dict[str, Rule] = {
    "gt": partial(_compare, 1, False),
    "le": partial(_compare, 1, True),
    "lt": partial(_compare, -1, False),
    "ge": partial(_compare, -1, True),
    "ne": partial(_compare, 0, False),
    "eq": partial(_compare, 0, True),
    **dict.fromkeys(("logical_not", "bitwise_not"), _not),
    **dict.fromkeys(("logical_and", "bitwise_and", "__and__"), _and),
    **dict.fromkeys(("logical_or", "bitwise_or", "__or__"), _or),
    "any": partial(_reduce, False),
    "all": partial(_reduce, True),
    "masked_fill": _masked_fill,
    "where": _where,
}
