"""Computes a graph that docs/graphs.md specifies, in PyTorch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from . import _aten
from ._errors import UsageError
from ._operations import CELLS, STATELESS, Node

Description = Mapping[str, Any]


def rows(output: Tensor | Sequence[Tensor], count: int) -> Tensor:
    """What a module returned, as one matrix."""
    parts = [output] if isinstance(output, Tensor) else output
    return torch.cat([part.reshape(count, -1) for part in parts], 1)


def gather(description: Description, named: Mapping[str, Tensor]) -> list[Tensor]:
    """The graph's tensors, from those of a state dict."""

    def one(entry: Mapping[str, Any]) -> Tensor:
        if not entry["names"]:
            bits = torch.tensor(entry.get("bits", []), dtype=torch.int32)
            return bits.view(torch.float32).reshape(entry["shape"])
        parts = [named[name].float() for name in entry["names"]]
        return (parts[0] if len(parts) == 1 else torch.cat(parts)).view(entry["shape"])

    return [one(entry) for entry in description["tensors"]]


def _state_of(description: Description, node: Node) -> int:
    if node["op"] not in CELLS:
        return int(node.get("state", 0))
    return int(description["tensors"][node["tensors"][0]]["shape"][0] // CELLS[node["op"]][1])


def has_dropout(description: Description) -> bool:
    return any(
        node["op"] == "dropout" or (node["op"] == "cell" and has_dropout(node["program"]))
        for node in description["nodes"]
    )


def state_size(description: Description) -> int:
    return sum(_state_of(description, node) for node in description.get("nodes", []))


def compute(
    description: Description,
    tensors: Sequence[Tensor],
    inputs: Tensor,
    state: Tensor | None,
    script: nn.Module | None = None,
    training: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The outputs and the next state, for one step. A state of None is that of a new episode."""
    count = inputs.shape[0]
    if state is None:
        state = inputs.new_zeros(count, state_size(description))
    values: list[Tensor] = []
    states: list[Tensor] = []
    for node in description["nodes"]:
        op, x = node["op"], [values[index] for index in node.get("inputs", [])]
        w = [tensors[index] for index in node.get("tensors", [])]
        size = _state_of(description, node)
        own = [state.narrow(1, sum(each.shape[1] for each in states), size)] if size else []
        if op == "input":
            part = inputs.reshape(count, -1).narrow(
                1, node.get("start", 0), math.prod(node["shape"])
            )
            results = [part.reshape(count, *node["shape"])]
        elif op == "tensor":
            results = [w[0].expand(count, *w[0].shape)]
        elif op == "script" and script is not None:
            results = [rows(script(x[0]), count)]
        elif op == "aten":
            results = _aten.run(node["program"], [*x, *own, *w], training)
        elif op == "cell":
            result, _ = compute(node["program"], w, torch.cat([*x, *own], 1), None)
            results = [result, result[:, -size:]]
        elif op in CELLS:
            results = list(CELLS[op][0](x[0], own[0], w))
        elif op in STATELESS:
            results = [STATELESS[op](node, x, w)]
        else:
            raise UsageError(f"an operation {op!r} needs a newer hogpen")
        values.append(results[0])
        states += results[1:]
    return values[-1], torch.cat(states, 1) if states else None


class Graph(nn.Module):
    def __init__(
        self, description: Description, named: Mapping[str, Tensor], script: nn.Module | None
    ) -> None:
        super().__init__()
        self._description = description
        self.script = script
        self.tensors = nn.ParameterList(
            nn.Parameter(tensor, requires_grad=not entry.get("frozen"))
            for tensor, entry in zip(
                gather(description, named), description["tensors"], strict=True
            )
        )

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        return compute(
            self._description, list(self.tensors), inputs, state, self.script, self.training
        )
