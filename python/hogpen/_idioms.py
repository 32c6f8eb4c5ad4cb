"""Rewrites what modules often spell out as the calls that the lowering has rules for."""

import operator
from typing import Any

import torch
from torch import fx

_ATEN = torch.ops.aten


def _is(node: Any, *targets: Any) -> bool:
    return isinstance(node, fx.Node) and node.target in targets


def _replace(node: fx.Node, target: Any, *arguments: Any) -> None:
    node.target, node.args, node.kwargs = target, arguments, {}


def _select_before_permuting(node: fx.Node) -> None:
    """As in `q, k, v = qkv.permute(2, 0, 3, 1, 4)`, where the rows are not first in between."""
    given: Any = node.args
    if _is(node, operator.getitem) and _is(given[0], _ATEN.unbind.int):
        (permuted, axis), index = (*given[0].args, 0)[:2], given[1]
    elif _is(node, _ATEN.select.int):
        permuted, axis, index = given
    else:
        return
    if axis != 0 or not _is(permuted, _ATEN.permute.default):
        return
    source, order = permuted.args
    first, *rest = (each % len(order) for each in order)
    if rest[:1] != [0]:
        return
    with node.graph.inserting_before(node):
        part = node.graph.call_function(_ATEN.select.int, (source, first, index))
    _replace(node, _ATEN.permute.default, part, [each - (each > first) for each in rest])


def _epsilon_of_mean_square(node: Any, x: fx.Node) -> float | None:
    """If `node` is `x.pow(2).mean(-1, keepdim=True) + epsilon`."""
    if not _is(node, _ATEN.add.Tensor) or node.kwargs:
        return None
    mean, epsilon = node.args
    if not _is(mean, _ATEN.mean.dim) or mean.args[1:] != ([-1], True):
        return None
    square = mean.args[0]
    squares = (_is(square, _ATEN.pow.Tensor_Scalar) and square.args == (x, 2)) or (
        _is(square, _ATEN.mul.Tensor, _ATEN.square.default) and square.args in ((x, x), (x,))
    )
    return epsilon if squares and isinstance(epsilon, float) else None


def _name_rms_norm(node: fx.Node) -> None:
    """As in `x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + epsilon)`."""
    if not _is(node, _ATEN.mul.Tensor, _ATEN.div.Tensor):
        return
    given: Any = node.args
    x, root = given
    if not _is(root, _ATEN.rsqrt.default if _is(node, _ATEN.mul.Tensor) else _ATEN.sqrt.default):
        return
    if (epsilon := _epsilon_of_mean_square(root.args[0], x)) is not None:
        _replace(node, _ATEN.rms_norm.default, x, [int(x.meta["val"].shape[-1])], None, epsilon)


def rewrite_idioms(graph: fx.Graph) -> None:
    """Leaves the nodes that are no longer needed in place."""
    for node in list(graph.nodes):
        _select_before_permuting(node)
        _name_rms_norm(node)
