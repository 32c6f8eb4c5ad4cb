"""How softmax, products of matrices and attention become operations of a graph."""

import math
from typing import Any

import torch
from torch.fx import Node

from ._masks import HUGE, any_along, is_positive, negate
from ._operands import LARGEST, Arguments, Operands, Rule, apply, pair, with_sizes
from ._trace import name_of

# A matrix that is the same for all rows is copied for each. LibTorch does better with a larger one.
_MOST_SHARED_VALUES = 4096


def _swap_with_last(on: Operands, node: int, axis: int) -> int:
    order = list(range(len(on.graph.shapes[node])))
    order[axis], order[-1] = order[-1], order[axis]
    return on.graph.permute(node, order)


def _softmax(on: Operands, call: Node, given: Arguments) -> int:
    axis = on.axis(given["self"], given["dim"])
    turned = _swap_with_last(on, on.node(given["self"]), axis)
    return _swap_with_last(on, apply(on, "softmax", turned), axis)


def _product(on: Operands, left: int, right: int) -> int:
    """Of two stacks of matrices, with broadcasting."""
    first, second = on.graph.shapes[left], on.graph.shapes[right]
    stack = tuple(torch.broadcast_shapes(first[:-2], second[:-2]))
    inputs = on.graph.expand(left, stack + first[-2:]), on.graph.expand(right, stack + second[-2:])
    return on.graph.add("matmul", (*stack, first[-2], second[-1]), inputs)


def _factor(on: Operands, source: Node) -> int:
    on.require(on.has_rows(source) or math.prod(on.sizes(source)) <= _MOST_SHARED_VALUES)
    return with_sizes(on, source)


def _matmul(on: Operands, call: Node, given: Arguments) -> int:
    left, right = given.values()
    on.axis(left, -1)
    on.axis(right, -min(2, len(on.sizes(right))))
    # `x @ weight.T` is a linear layer.
    weight: Any = right.args[0] if name_of(right) in ("t", "numpy_T", "mT") else None
    if weight is not None and weight.op == "placeholder" and len(on.sizes(weight)) == 2:
        return on.graph.add("linear", on.shape(call), [on.node(left)], on.tensors(weight))
    on.shape(call)
    first, second = _factor(on, left), _factor(on, right)
    if len(on.sizes(left)) == 1:
        first = on.graph.reshape(first, (1, *on.sizes(left)))
    if len(on.sizes(right)) == 1:
        second = on.graph.reshape(second, (*on.sizes(right), 1))
    return _product(on, first, second)


def _einsum(on: Operands, call: Node, given: Arguments) -> int:
    """Of two tensors, each of whose letters is in the other or in the result."""
    inputs, arrow, result = given["equation"].replace(" ", "").partition("->")
    on.require(arrow and "." not in inputs and len(given["tensors"]) == 2)
    on.shape(call)
    left, right = words = inputs.split(",")
    sizes: dict[str, int] = {}
    for word, source in zip(words, given["tensors"], strict=True):
        for dimension, (letter, size) in enumerate(zip(word, on.sizes(source), strict=True)):
            on.require(word.count(letter) == 1 and sizes.setdefault(letter, size) == size)
            if letter not in result:
                on.require(letter in left and letter in right)
                on.axis(source, dimension)
    stack = [letter for letter in result if letter in left and letter in right]
    summed = [letter for letter in left if letter not in result]
    down = [letter for letter in left if letter not in right]
    across = [letter for letter in right if letter not in left]

    def matrices(index: int, *groups: list[str]) -> int:
        order = [words[index].index(letter) for group in groups for letter in group]
        turned = on.graph.permute(_factor(on, given["tensors"][index]), order)
        return on.graph.reshape(
            turned, [math.prod(map(sizes.__getitem__, each)) for each in groups]
        )

    product = _product(on, matrices(0, stack, down, summed), matrices(1, stack, summed, across))
    letters = stack + down + across
    unfolded = on.graph.reshape(product, [sizes[letter] for letter in letters])
    return on.graph.permute(unfolded, [letters.index(letter) for letter in result])


def _read_mask(on: Operands, source: Node) -> tuple[int, int]:
    """What it adds to the scores, which is finite, and the mask of the keys that it leaves."""
    mask = with_sizes(on, source)
    if on.dtype(source) == torch.bool:
        return apply(on, "scale", mask, a=HUGE, b=-HUGE), mask
    infinite = is_positive(on, apply(on, "scale", mask, a=-1, b=-LARGEST))
    return apply(on, "clamp", mask, a=-HUGE, b=HUGE), negate(on, infinite)


def _attention(on: Operands, call: Node, given: Arguments) -> int:
    sources = [given[name] for name in ("query", "key", "value")]
    for source in sources:
        on.axis(source, -2)
    on.require(not given["enable_gqa"] or len({on.sizes(each)[-3] for each in sources}) == 1)
    query, key, value = (with_sizes(on, source) for source in sources)
    scale = on.sizes(sources[0])[-1] ** -0.5 if given["scale"] is None else on.known(given["scale"])
    scores = apply(on, "scale", _product(on, query, _swap_with_last(on, key, -2)), a=scale, b=0)
    if given["is_causal"]:
        later = torch.full(on.graph.shapes[scores][-2:], -HUGE).triu(1)
        constant = on.graph.add("tensor", later.shape, [], [on.graph.tensor(later)])
        scores = pair(on, "add", scores, constant)
    visible = None
    if given["attn_mask"] is not None:
        bias, visible = _read_mask(on, given["attn_mask"])
        scores = pair(on, "add", scores, bias)
    weights = on.drop(apply(on, "softmax", scores), given["dropout_p"])
    result = _product(on, weights, value)
    if visible is None:
        return result
    # A query that may see no key gets zeros.
    return pair(on, "multiply", result, any_along(on, visible, len(on.graph.shapes[visible]) - 1))


RULES: dict[str, Rule] = {
    **dict.fromkeys(("softmax", "_softmax"), _softmax),
    **dict.fromkeys(("matmul", "bmm", "mm"), _matmul),
    "einsum": _einsum,
    "scaled_dot_product_attention": _attention,
}
