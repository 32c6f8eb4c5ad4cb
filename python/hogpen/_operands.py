"""What the rules for ATen's operators are written with."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import torch
from torch.fx import Node

from ._builder import Builder, Shape
from ._errors import InexpressibleError

Arguments = Mapping[str, Any]

LARGEST = torch.finfo(torch.float32).max


class Operands(Protocol):
    """What a rule asks about the trace. Each raises InexpressibleError where it has no answer."""

    graph: Builder
    # Whether the state is an ordinary tensor, and not just that of GRUs and LSTMs.
    open_state: bool

    def node(self, source: Node) -> int:
        """The graph's node for a tensor."""

    def shape(self, source: Node, index: int | None = None) -> Shape:
        """That node's, or that of one of a call's several results."""

    def sizes(self, source: Node) -> Shape:
        """Of all the tensor's dimensions, for one row."""

    def axis(self, source: Node, dimension: int) -> int:
        """That node's, for a dimension that comes after the rows."""

    def tensors(self, *sources: Node | None) -> list[int]:
        """The graph's, for weights that are used as they are. The last may be missing."""

    def known(self, argument: Any) -> Any:
        """Its value, which depends on no input and no weight."""

    def number(self, argument: Any) -> float | None:
        """Its value, if it is a constant scalar."""

    def dtype(self, source: Node) -> torch.dtype:
        """The tensor's. A node has floats in any case, with 0 and 1 for a mask."""

    def has_rows(self, source: Node) -> bool:
        """Whether it has a dimension for the rows."""

    def is_unrounded(self, source: Node) -> bool:
        """Whether it holds integers for which its node still has the floats they were cast from."""

    def drop(self, node: int, rate: float) -> int:
        """Marks a place for dropout."""

    def claim_state(self, cell: Node, sources: list[Node]) -> None:
        """Says that a cell takes these as its state."""

    def require(self, condition: object) -> None:
        if not condition:
            raise InexpressibleError


Rule = Callable[[Operands, Node, Arguments], Any]


def apply(on: Operands, op: str, node: int, **settings: float) -> int:
    """A function of each value alone."""
    on.require(all(map(math.isfinite, settings.values())))
    if op == "scale" and settings == {"a": 1, "b": 0}:
        return node
    return on.graph.add(op, on.graph.shapes[node], [node], **settings)


def pair(on: Operands, op: str, first: int, second: int) -> int:
    """Their sum or product, with broadcasting."""
    shape = torch.broadcast_shapes(on.graph.shapes[first], on.graph.shapes[second])
    return on.graph.add(op, shape, [on.graph.expand(each, shape) for each in (first, second)])


def with_sizes(on: Operands, source: Node) -> int:
    """The node for a tensor, with all of that tensor's dimensions."""
    return on.graph.reshape(on.node(source), on.sizes(source))


def broadcast(on: Operands, source: Node, result: Node) -> int:
    return on.graph.expand(with_sizes(on, source), on.shape(result))
