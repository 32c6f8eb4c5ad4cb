"""Describes the part of a user's function that has weights, or that no formula can compute."""

from typing import Any

import torch
from torch import Tensor, fx, nn

from ._describe import Description, describe
from ._errors import InexpressibleError, UsageError
from ._formula import Formula, place_of
from ._function import Function
from ._probe import valid_batches
from ._signature import Joined, Signature
from ._trace import Trace, call, name_of, needed_by

_PREFIX = "model."


def _is_rows(node: fx.Node, trace: Trace) -> bool:
    """Whether it only counts the rows of an input."""
    return name_of(node) == "sym_size" and node.args[0] in trace.inputs and not node.args[1]


class _Network(nn.Module):
    """Takes a dict of floats for `inputs`, and gives what the formula needs, side by side."""

    def __init__(
        self, function: Function, trace: Trace, formula: Formula, trained: set[str]
    ) -> None:
        super().__init__()
        self.model = function.module
        for name, parameter in self.model.named_parameters():
            parameter.requires_grad_(name in trained)
        self._trace, self._formula = trace, formula
        needed = needed_by(formula.needs, lambda node: _is_rows(node, trace))
        self.inputs = [node for node in trace.inputs if node in needed] or trace.inputs[:1]
        self.calls = [node for node in trace.calls if node in needed]
        # The graph has no detach, so those that stop no gradient are left out.
        reached = needed_by(
            trace.results[: function.role == "loss"], lambda node: name_of(node) == "detach"
        )
        learned = {
            node
            for node, held in trace.tensors.items()
            if isinstance(held, str) and held in trained
        }
        learned |= {
            node
            for node, source in zip(trace.inputs, function.sources, strict=True)
            if source["of"] == "outputs"
        }
        self._idle = {
            node
            for node in self.calls
            if name_of(node) == "detach"
            and (node not in reached or learned.isdisjoint(needed_by([node])))
        }

    def forward(self, given: dict[str, Tensor]) -> Tensor:
        trace, state = self._trace, self.model.state_dict(keep_vars=True)
        rows = given["0"].shape[0]
        values: dict[fx.Node, Any] = {
            node: state[held] if isinstance(held, str) else held
            for node, held in trace.tensors.items()
        }
        for node, floats in zip(self.inputs, given.values(), strict=True):
            example = trace.values[node]
            floats = floats.reshape(-1, *example.shape[1:])
            values[node] = floats > 0 if example.dtype == torch.bool else floats.to(example.dtype)
        for node in self.calls:
            operand: Any = node.args[0] if node.args else None
            if _is_rows(node, trace):
                values[node] = rows
            elif node in self._idle:
                values[node] = values[operand]
            elif name_of(node) == "one_hot":
                values[node] = nn.functional.embedding(
                    values[operand], torch.eye(trace.values[node].shape[-1])
                )
            else:
                values[node] = call(node, values)
        parts = [
            values[node].reshape(rows, -1)
            if self._formula.has_rows(node)
            else values[node].reshape(1, -1).expand(rows, -1)
            for node in self._formula.needs
        ]
        return torch.cat([part.float() for part in parts], 1)


def describe_network(
    function: Function, trace: Trace, formula: Formula, trained: set[str]
) -> Description:
    network = _Network(function, trace, formula, trained)
    rows = torch.arange(len(function.examples[0]))
    examples = dict(zip(trace.inputs, function.split(rows), strict=True))
    example = {
        str(index): examples[node].reshape(len(rows), *formula.input_of(node)["shape"])
        for index, node in enumerate(network.inputs)
    }
    signature = Signature(network, example, None).eval()
    try:
        description, obstacle = describe(signature, valid_batches(Joined(signature)))
    except InexpressibleError as error:
        raise UsageError(f"{function.role} cannot be exported, as {error}") from error
    nodes, tensors = description["nodes"], description["tensors"]
    for index, node in enumerate(nodes):
        if node["op"] == "input":
            nodes[index] = formula.input_of(network.inputs[int(node["key"])])
        elif node["op"] == "aten":
            lacking = [each for each in network.calls if name_of(each) in obstacle.split()]
            where = "".join(f" at {place_of(each)}" for each in lacking[:1])
            node["program"]["obstacle"] = (
                f"{obstacle.partition(' in ')[0]} in your {function.role}{where}"
            )
    used = sorted({index for node in nodes for index in node.get("tensors", [])})
    for node in nodes:
        if "tensors" in node:
            node["tensors"] = [used.index(index) for index in node["tensors"]]
    kept = [
        {key: tensors[index][key] for key in tensors[index].keys() - {"aliases"}}
        | {"names": [name.removeprefix(_PREFIX) for name in tensors[index]["names"]]}
        for index in used
    ]
    return {"tensors": [dict(sorted(each.items())) for each in kept], "nodes": nodes}
