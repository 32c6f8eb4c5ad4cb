"""How each of ATen's operators becomes operations of a graph."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch.fx import Node

from . import _attention, _masks, _recurrence
from ._aten import arguments_of
from ._errors import InexpressibleError
from ._operands import LARGEST, Arguments, Operands, Rule, apply, broadcast, pair
from ._trace import name_of


def _first(given: Arguments) -> Any:
    return next(iter(given.values()))


def _square(on: Operands, sides: Sequence[int]) -> int:
    on.require(len(set(on.known(sides))) == 1)
    return int(on.known(sides)[0])


def _linear(on: Operands, call: Node, given: Arguments) -> int:
    on.axis(given["input"], -1)
    weights = on.tensors(given["weight"], given["bias"])
    on.require(len(on.sizes(given["weight"])) == 2)
    return on.graph.add("linear", on.shape(call), [on.node(given["input"])], weights)


def _image(on: Operands, source: Node) -> int:
    on.require(len(on.shape(source)) == 3 and on.axis(source, -3) == 0)
    return on.node(source)


def _conv(on: Operands, call: Node, given: Arguments) -> int:
    kernel = _square(on, on.sizes(given["weight"])[2:])
    on.require(given["groups"] == 1 and _square(on, given["dilation"]) == 1)
    padding = given["padding"]
    if isinstance(padding, str):
        on.require(padding == "valid" or kernel % 2)
        padding = [0 if padding == "valid" else kernel // 2]
    window = {"stride": _square(on, given["stride"]), "padding": _square(on, padding)}
    weights = on.tensors(given["weight"], given["bias"])
    return on.graph.add("conv", on.shape(call), [_image(on, given["input"])], weights, **window)


def _pool(op: str, on: Operands, call: Node, given: Arguments) -> int:
    kernel, padding = _square(on, given["kernel_size"]), _square(on, given["padding"])
    on.require(not given["ceil_mode"] and _square(on, given.get("dilation", [1])) == 1)
    on.require(
        not given.get("divisor_override") and (given.get("count_include_pad", True) or padding == 0)
    )
    window = {
        "kernel": kernel,
        "stride": _square(on, given["stride"] or [kernel]),
        "padding": padding,
    }
    return on.graph.add(op, on.shape(call), [_image(on, given["self"])], **window)


def _adaptive_pool(on: Operands, call: Node, given: Arguments) -> int:
    image, before, after = _image(on, given["self"]), on.shape(given["self"]), on.shape(call)
    if after[1:] == (1, 1):
        return on.graph.add("mean", after[:1], [image], axis=1, axes=2)
    on.require(before[1] % after[1] == 0 and before[2] % after[2] == 0)
    kernel = _square(on, [before[1] // after[1], before[2] // after[2]])
    return on.graph.add("avg_pool", after, [image], kernel=kernel, stride=kernel, padding=0)


def _embedding(on: Operands, call: Node, given: Arguments) -> int:
    on.require(not given["scale_grad_by_freq"])
    indices, table = on.node(given["indices"]), on.tensors(given["weight"])
    if not on.is_unrounded(given["indices"]):
        # A sum may fall just short of its whole number.
        indices = apply(on, "scale", indices, a=1, b=0.5)
    return on.graph.add("embedding", on.shape(call), [indices], table, padding=given["padding_idx"])


def _norm(op: str, on: Operands, call: Node, given: Arguments) -> int:
    axes = len(given["normalized_shape"])
    on.axis(given["input"], -axes)
    operands = [on.node(given["input"])], on.tensors(given["weight"], given.get("bias"))
    epsilon = torch.finfo(torch.float32).eps if given["eps"] is None else given["eps"]
    return on.graph.add(op, on.shape(call), *operands, axes=axes, epsilon=epsilon)


def _dropout(on: Operands, call: Node, given: Arguments) -> int:
    return on.drop(on.node(given["input"]), 0 if given["train"] is False else given["p"])


def _native_dropout(on: Operands, call: Node, given: Arguments) -> list[Any]:
    return [_dropout(on, call, given), InexpressibleError("a use of dropout's mask")]


def _group_norm(on: Operands, call: Node, given: Arguments) -> int:
    on.require(on.axis(given["input"], 1) == 0)
    operands = [on.node(given["input"])], on.tensors(given["weight"], given["bias"])
    settings = {"groups": given["num_groups"], "epsilon": given["eps"]}
    return on.graph.add("group_norm", on.shape(call), *operands, **settings)


def _curve(op: str, on: Operands, call: Node, given: Arguments) -> int:
    return apply(on, op, on.node(_first(given)))


def _leaky_relu(on: Operands, call: Node, given: Arguments) -> int:
    return apply(on, "leaky_relu", on.node(given["self"]), a=given["negative_slope"])


def _elu(on: Operands, call: Node, given: Arguments) -> int:
    on.require(given["scale"] == given["input_scale"] == 1)
    return apply(on, "elu", on.node(given["self"]), a=given["alpha"])


def _gelu(on: Operands, call: Node, given: Arguments) -> int:
    return _curve("gelu_tanh" if given["approximate"] == "tanh" else "gelu", on, call, given)


def _clamp(on: Operands, call: Node, given: Arguments) -> int:
    low, high = given.get("min"), given.get("max")
    a = -LARGEST if low is None else on.number(low)
    b = LARGEST if high is None else on.number(high)
    if a is None or b is None or a > b:
        raise InexpressibleError
    return apply(on, "clamp", on.node(given["self"]), a=max(a, -LARGEST), b=min(b, LARGEST))


def _absolute(on: Operands, call: Node, given: Arguments) -> int:
    x = on.node(given["self"])
    return pair(
        on, "add", apply(on, "relu", x), apply(on, "relu", apply(on, "scale", x, a=-1, b=0))
    )


def _lerp(on: Operands, call: Node, given: Arguments) -> int:
    start, end = (broadcast(on, given[name], call) for name in ("self", "end"))
    change = pair(on, "add", end, apply(on, "scale", start, a=-1, b=0))
    if (number := on.number(given["weight"])) is not None:
        return pair(on, "add", start, apply(on, "scale", change, a=number, b=0))
    return pair(
        on, "add", start, pair(on, "multiply", change, broadcast(on, given["weight"], call))
    )


def _sum(signs: tuple[int, int], on: Operands, call: Node, given: Arguments) -> int:
    """Of self and other, each with a sign. `alpha` multiplies the second, or the one subtracted."""
    factors: list[float] = list(signs)
    factors[0 if signs[0] < 0 else 1] *= on.known(given["alpha"])
    terms = list(zip(factors, (given["self"], given["other"]), strict=True))
    for (a, x), (b, y) in (terms, terms[::-1]):
        if (number := on.number(y)) is not None:
            return apply(on, "scale", on.node(x), a=a, b=b * number)
    nodes = [apply(on, "scale", broadcast(on, x, call), a=a, b=0) for a, x in terms]
    return on.graph.add("add", on.shape(call), nodes)


def _product(on: Operands, call: Node, given: Arguments) -> int:
    factors = given["self"], given["other"]
    for x, y in (factors, factors[::-1]):
        if (number := on.number(y)) is not None:
            return apply(on, "scale", on.node(x), a=number, b=0)
    return on.graph.add("multiply", on.shape(call), [broadcast(on, x, call) for x in factors])


def _quotient(on: Operands, call: Node, given: Arguments) -> int:
    on.require(given.get("rounding_mode") is None)
    if (number := on.number(given["other"])) is not None:
        on.require(number != 0)
        return apply(on, "scale", on.node(given["self"]), a=1 / number, b=0)
    inverse = apply(on, "reciprocal", broadcast(on, given["other"], call))
    return on.graph.add("multiply", on.shape(call), [broadcast(on, given["self"], call), inverse])


def _power(on: Operands, call: Node, given: Arguments) -> int:
    on.require(on.number(given.get("exponent", 2)) == 2)
    return on.graph.add("multiply", on.shape(call), [on.node(given["self"])] * 2)


def _mean(sums: bool, on: Operands, call: Node, given: Arguments) -> int:
    source = given["self"]
    on.require(given.get("dim"))
    axes = sorted(on.axis(source, each) for each in given["dim"])
    on.require(axes == list(range(axes[0], axes[-1] + 1)))
    shape = on.shape(source)
    mean = on.graph.add(
        "mean",
        shape[: axes[0]] + shape[axes[-1] + 1 :],
        [on.node(source)],
        axis=axes[0],
        axes=len(axes),
    )
    return apply(on, "scale", mean, a=math.prod(shape[axis] for axis in axes) if sums else 1, b=0)


def _reshape(on: Operands, call: Node, given: Arguments) -> int:
    source = _first(given)
    on.require(math.prod(on.shape(call)) == math.prod(on.shape(source)))
    on.require(on.is_unrounded(call) or not on.is_unrounded(source))
    return _masks.truth(on, source) if on.dtype(call) == torch.bool else on.node(source)


def _permute(on: Operands, call: Node, given: Arguments) -> int:
    source, sizes = given["self"], on.sizes(given["self"])
    order = [each % len(sizes) for each in given.get("dims", range(len(sizes)))]
    if "dims" not in given:
        first, second = given.get("dim0", -2), given.get("dim1", -1)
        first = max(first, -len(sizes))
        order[first], order[second] = order[second], order[first]
    # The rows, as one, and dimensions of size 1 have no say in the order of the values.
    moved = [each for each in order if sizes[each] > 1]
    kept = sorted(moved)
    on.shape(call)
    if moved == kept:
        return on.node(source)
    for each in kept:
        on.axis(source, each)
    node = on.graph.reshape(on.node(source), [sizes[each] for each in kept])
    return on.graph.permute(node, [kept.index(each) for each in moved])


def _part(on: Operands, source: Node, dimension: int, start: int, size: int) -> int:
    return on.graph.slice(on.node(source), on.axis(source, dimension), start, size)


def _slice(on: Operands, call: Node, given: Arguments) -> int:
    source, dimension = given["self"], given["dim"]
    # One layer's state, as in `hidden[-1]`. The stack of them all has no node.
    stacked = arguments_of(source) if name_of(source) == "stack" else {}
    if "index" in given and stacked.get("dim") == dimension:
        return on.node(stacked["tensors"][on.known(given["index"])])
    if math.prod(on.shape(call)) == math.prod(on.shape(source)):
        return on.node(source)
    whole = on.sizes(source)[dimension]
    if "index" in given:
        return _part(on, source, dimension, on.known(given["index"]) % whole, 1)
    on.require(given["step"] == 1)
    start = slice(on.known(given["start"]), None).indices(whole)[0]
    return _part(on, source, dimension, start, on.sizes(call)[dimension])


def _split(on: Operands, call: Node, given: Arguments) -> list[int]:
    source, dimension = given["self"], given["dim"]
    total = math.prod(on.shape(source))
    if math.prod(on.shape(call, 0)) == total:
        return [on.node(source)]
    whole, start = on.sizes(source)[dimension], 0
    parts: list[int] = []
    while start < whole:
        size = math.prod(on.shape(call, len(parts))) * whole // total
        parts.append(_part(on, source, dimension, start, size))
        start += size
    return parts


def _join(on: Operands, call: Node, given: Arguments) -> int:
    sources, shape = given["tensors"], on.shape(call)
    on.require(on.is_unrounded(call) or not any(map(on.is_unrounded, sources)))
    if len(sources) == 1:
        return on.node(sources[0])
    axis = on.axis(call, given["dim"])
    across = math.prod(shape) // shape[axis]
    parts = [
        on.graph.reshape(
            on.node(each), (*shape[:axis], math.prod(on.shape(each)) // across, *shape[axis + 1 :])
        )
        for each in sources
    ]
    return on.graph.add("concatenate", shape, parts, axis=axis)


def _expand(on: Operands, call: Node, given: Arguments) -> int:
    sizes, own = on.sizes(call), on.sizes(given["self"])
    # A repeat is one only where it repeats a single value.
    on.require(all(a in (1, b) for a, b in zip(own[::-1], sizes[::-1], strict=False)))
    return broadcast(on, given["self"], call)


_RESHAPES = ("view", "_unsafe_view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze")
_COPIES = ("clone", "contiguous", "alias", "_to_copy", "lift_fresh_copy")

# Those that only move values about.
MOVES: dict[str, Rule] = {
    **dict.fromkeys((*_RESHAPES, *_COPIES), _reshape),
    **dict.fromkeys(("permute", "transpose", "t", "mT"), _permute),
    **dict.fromkeys(("slice", "select"), _slice),
    **dict.fromkeys(("split", "split_with_sizes", "chunk", "unbind"), _split),
    **dict.fromkeys(("cat", "concat", "concatenate", "stack"), _join),
    **dict.fromkeys(("expand", "repeat"), _expand),
}

# By the operator's name, whatever its overload.
RULES: dict[str, Rule] = {
    **MOVES,
    **_attention.RULES,
    **_masks.RULES,
    **_recurrence.RULES,
    **{op: partial(_curve, op) for op in ("relu", "tanh", "sigmoid", "silu", "exp", "reciprocal")},
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "clip"), _clamp),
    **dict.fromkeys(("pow", "square"), _power),
    "linear": _linear,
    "conv2d": _conv,
    "max_pool2d": partial(_pool, "max_pool"),
    "avg_pool2d": partial(_pool, "avg_pool"),
    "adaptive_avg_pool2d": _adaptive_pool,
    "embedding": _embedding,
    **{op: partial(_norm, op) for op in ("layer_norm", "rms_norm")},
    "dropout": _dropout,
    "native_dropout": _native_dropout,
    "abs": _absolute,
    "lerp": _lerp,
    "group_norm": _group_norm,
    "leaky_relu": _leaky_relu,
    "elu": _elu,
    "gelu": _gelu,
    "neg": lambda on, call, given: apply(on, "scale", on.node(given["self"]), a=-1, b=0),
    "add": partial(_sum, (1, 1)),
    "sub": partial(_sum, (1, -1)),
    "rsub": partial(_sum, (-1, 1)),
    "mul": _product,
    "div": _quotient,
    "mean": partial(_mean, False),
    "sum": partial(_mean, True),
}
