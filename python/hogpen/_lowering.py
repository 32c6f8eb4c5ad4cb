"""Turns a trace into the operations that the `fused` engine has.

A tensor of the trace becomes a node if its memory is one row after another: the dimension with the
rows has only ones before it. One without such a dimension is the same for every row.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx

from ._aten import arguments_of
from ._builder import Builder, Shape
from ._cell import close_loop
from ._errors import InexpressibleError
from ._masks import RULES as MASK_RULES
from ._operands import Operands
from ._rules import MOVES, RULES
from ._signature import Signature
from ._state_tags import StateTags
from ._trace import Trace, locate, name_of

_DTYPES = (torch.float32, torch.int64, torch.int32, torch.bool)


@dataclass(frozen=True)
class _Layout:
    sizes: Shape  # Those of the tensor for one row.
    rows_at: int | None

    @property
    def skipped(self) -> int:
        """The leading dimensions that a node does not have."""
        if self.rows_at is None:
            return 0
        # A module may fold another dimension into the rows.
        return self.rows_at + (self.sizes[self.rows_at] == 1)


class _Lowering(Operands):
    def __init__(self, signature: Signature, trace: Trace, dropout: bool, open_state: bool) -> None:
        self.graph = Builder(signature.module)
        self.open_state = open_state
        self._dropout = dropout
        self._merges = not signature.lends_weights
        self._unrounded: set[fx.Node] = set()
        self._trace = trace
        self._rows = len(trace.values[trace.inputs[0]])
        self._tags = StateTags(trace, 0 if open_state else signature.state_size)
        # A node, or several for a call with several results, or why there is none.
        self._made: dict[fx.Node, Any] = dict(
            zip(trace.inputs, self.graph.inputs(signature.shapes), strict=False)
        )
        if open_state:
            self._made[trace.inputs[-1]] = self.graph.add("state", [signature.state_size])
        elif signature.state_size:
            self._made[trace.inputs[-1]] = InexpressibleError(
                "a use of the state outside a GRU or an LSTM"
            )
        self._constants = {
            node for node, held in trace.tensors.items() if not isinstance(held, str)
        }

    def _layout(self, source: fx.Node, index: int | None = None) -> _Layout:
        few, more = self._trace.values[source], self._trace.other_values[source]
        few, more = (few, more) if index is None else (few[index], more[index])
        varying = [axis for axis, size in enumerate(few.shape) if size != more.shape[axis]]
        other_rows = len(self._trace.other_values[self._trace.inputs[0]])
        sizes = list(few.shape)
        self.require(0 not in sizes and few.dtype in _DTYPES)
        if not varying:
            return _Layout(tuple(sizes), None)
        axis = varying[0]
        self.require(len(varying) == 1 and math.prod(sizes[:axis]) == 1)
        self.require(sizes[axis] * other_rows == more.shape[axis] * self._rows)
        sizes[axis] //= self._rows
        return _Layout(tuple(sizes), axis)

    def shape(self, source: fx.Node, index: int | None = None) -> Shape:
        layout = self._layout(source, index)
        return layout.sizes[layout.skipped :]

    def sizes(self, source: fx.Node) -> Shape:
        return self._layout(source).sizes

    def axis(self, source: fx.Node, dimension: int) -> int:
        layout = self._layout(source)
        dimension %= len(layout.sizes)
        self.require(layout.rows_at is None or dimension > layout.rows_at)
        return dimension - layout.skipped

    def known(self, argument: Any) -> Any:
        def value(source: fx.Node) -> Any:
            self.require(source in self._constants)
            few, more = self._trace.values[source], self._trace.other_values[source]
            self.require(few.equal(more) if isinstance(few, Tensor) else few == more)
            return few

        return fx.node.map_arg(argument, value)

    def number(self, argument: Any) -> float | None:
        if not isinstance(argument, fx.Node):
            return float(argument)
        if argument in self._constants and torch.as_tensor(self._trace.values[argument]).dim() == 0:
            return float(self.known(argument))
        return None

    def dtype(self, source: fx.Node) -> torch.dtype:
        value = self._trace.values[source]
        return torch.as_tensor(value[0] if isinstance(value, (list, tuple)) else value).dtype

    def has_rows(self, source: fx.Node) -> bool:
        return self._layout(source).rows_at is not None

    def is_unrounded(self, source: fx.Node) -> bool:
        return source in self._unrounded

    def drop(self, node: int, rate: float) -> int:
        self.require(0 <= rate < 1)
        if rate == 0 or not self._dropout:
            return node
        shape = self.graph.shapes[node]
        return self.graph.add("dropout", shape, [node], shape=list(shape), rate=rate)

    def tensors(self, *sources: fx.Node | None) -> list[int]:
        given = [source for source in sources if source is not None]
        self.require(list(sources[: len(given)]) == given)
        held = [
            self._trace.tensors[source] if source in self._trace.tensors else self.known(source)
            for source in given
        ]
        indices = [self.graph.tensor(each) for each in held]
        self.require(len(set(indices)) == len(indices))
        return indices

    def node(self, source: fx.Node) -> int:
        if source not in self._made:
            self._made[source] = self._shared(source)
        made = self._made[source]
        if isinstance(made, InexpressibleError):
            raise _UpstreamError(made)
        return self.graph.reshape(made, self.shape(source))

    def _shared(self, source: fx.Node) -> int:
        held, shape = self._trace.tensors.get(source), self.shape(source)
        if held is None and self.has_rows(source):
            both = [
                values[source].reshape(-1, *shape)
                for values in (self._trace.values, self._trace.other_values)
            ]
            held = both[0][0]
            self.require(all(rows.eq(held).all() for rows in both))
        return self.graph.add(
            "tensor", shape, [], [self.graph.tensor(self.known(source) if held is None else held)]
        )

    def claim_state(self, cell: fx.Node, sources: list[fx.Node]) -> None:
        if not self._tags.claim(cell, sources):
            raise InexpressibleError(
                f"{locate(cell)}, whose state is not carried from one step to the next"
            )

    def _is_constant(self, call: fx.Node) -> bool:
        random = torch.Tag.nondeterministic_seeded in getattr(call.target, "tags", ())
        from_shape = name_of(call) in (
            "sym_size",
            "sym_numel",
            "zeros_like",
            "ones_like",
            "new_zeros",
            "new_ones",
            "full_like",
        )
        return not random and (
            from_shape or all(source in self._constants for source in call.all_input_nodes)
        )

    def _note_rounding(self, call: fx.Node) -> None:
        if name_of(call) not in (*MOVES, "getitem"):
            return
        if self.dtype(call) in (torch.int64, torch.int32) and any(
            self.is_unrounded(source) or self.dtype(source).is_floating_point
            for source in call.all_input_nodes
        ):
            self._unrounded.add(call)

    def _lower(self, call: fx.Node) -> Any:
        if call.target is operator.getitem:
            source: Any = call.args[0]
            made = self._made[source]
            return made if isinstance(made, InexpressibleError) else made[call.args[1]]
        try:
            self.require(name_of(call) in RULES)
            # Only an embedding rounds the floats that stand for whole numbers.
            unrounded = any(map(self.is_unrounded, call.all_input_nodes))
            self.require(not unrounded or name_of(call) in (*MOVES, "embedding"))
            # Arithmetic on masks saturates.
            self.require(
                self.dtype(call) != torch.bool or name_of(call) in (*MOVES, *MASK_RULES, "mul")
            )
            return RULES[name_of(call)](self, call, arguments_of(call))
        except _UpstreamError as upstream:
            return upstream.args[0]
        except InexpressibleError as error:
            return error if error.args else InexpressibleError(f"this use of {locate(call)}")

    def run(self) -> dict[str, Any]:
        for call in self._trace.calls:
            if self._is_constant(call):
                self._constants.add(call)
                continue
            self._tags.follow(call)
            self._note_rounding(call)
            self._made[call] = self._lower(call)
        results = self._trace.results[: -1 if self._tags.size else None]
        try:
            parts = [self.node(result) for result in results]
        except _UpstreamError as upstream:
            lacking = [
                call
                for call in self._made
                if call.op != "placeholder"
                and call not in self._constants
                and name_of(call) not in (*RULES, "getitem")
            ]
            raise InexpressibleError(locate(lacking[0])) if lacking else upstream.args[0] from None
        if self.open_state:
            parts = close_loop(
                self.graph, self._made[self._trace.inputs[-1]], parts[-1], parts[:-1]
            )
        graph = self.graph.finish(parts, self._merges)
        cells = sum(node["op"] in ("gru", "lstm") for node in graph["nodes"])
        self.require(
            not self._tags.size or self._tags.returned_in_place(self._trace.results[-1], cells)
        )
        return graph


class _UpstreamError(Exception):
    """Holds the reason why an operand has no node."""


def lower(signature: Signature, trace: Trace, dropout: bool = True) -> dict[str, Any]:
    """Raises InexpressibleError, with what the engine has no operation for.

    Without `dropout`, the graph has no nodes for that.
    """
    try:
        return _Lowering(signature, trace, dropout, open_state=False).run()
    except InexpressibleError:
        if not signature.state_size:
            raise
    if any(name_of(call) == "detach" for call in trace.calls):
        raise InexpressibleError("detach, which on a state also ends its training through time")
    return _Lowering(signature, trace, dropout, open_state=True).run()
