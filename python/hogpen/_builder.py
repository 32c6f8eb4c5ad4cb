"""Puts together the nodes and tensors of a graph that docs/graphs.md specifies."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ._errors import InexpressibleError

Shape = tuple[int, ...]

# They go into the file's header, which has a limit.
_MOST_CONSTANTS = 200_000


def _renumbered(node: dict[str, Any], key: str, kept: Sequence[int]) -> dict[str, Any]:
    return node | ({key: [kept.index(old) for old in node[key]]} if key in node else {})


class Builder:
    def __init__(self, module: nn.Module) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.shapes: list[Shape] = []
        self.tensors: list[dict[str, Any]] = []
        self._named: dict[str, int] = {}
        places: dict[int, int] = {}
        for name, tensor in module.state_dict(keep_vars=True).items():
            place = self._named[name] = places.setdefault(id(tensor), len(self.tensors))
            if place < len(self.tensors):
                self.tensors[place].setdefault("aliases", []).append(name)
                continue
            frozen = {} if tensor.requires_grad else {"frozen": True}
            self.tensors.append({"shape": list(tensor.shape), "names": [name], **frozen})

    def tensor(self, held: str | Tensor) -> int:
        """The index of a tensor of the state dict, or of a constant."""
        if isinstance(held, str):
            return self._named[held]
        bits = held.detach().float().contiguous().flatten().view(torch.int32).tolist()
        entry = {"shape": list(held.shape), "names": [], "frozen": True, "bits": bits}
        if entry not in self.tensors:
            self.tensors.append(entry)
        if sum(len(each.get("bits", ())) for each in self.tensors) > _MOST_CONSTANTS:
            raise InexpressibleError("it has large constants that are not in its state dict")
        return self.tensors.index(entry)

    def add(
        self,
        op: str,
        result: Sequence[int],
        inputs: Sequence[int] = (),
        tensors: Sequence[int] = (),
        /,
        **settings: Any,
    ) -> int:
        operands = {"inputs": list(inputs), "tensors": list(tensors)}
        self.nodes.append({"op": op, **{k: v for k, v in operands.items() if v}, **settings})
        self.shapes.append(tuple(result))
        return len(self.nodes) - 1

    def inputs(self, shapes: Mapping[str, Shape]) -> list[int]:
        start, nodes = 0, []
        for key, shape in shapes.items():
            part = {"key": key, "start": start} if key else {}
            nodes.append(self.add("input", shape, shape=list(shape), **part))
            start += math.prod(shape)
        return nodes

    def reshape(self, node: int, shape: Sequence[int]) -> int:
        if self.nodes[node]["op"] == "reshape":
            node = self.nodes[node]["inputs"][0]
        if self.shapes[node] == tuple(shape):
            return node
        return self.add("reshape", shape, [node], shape=list(shape))

    def flatten(self, node: int) -> int:
        return self.reshape(node, [math.prod(self.shapes[node])])

    def expand(self, node: int, shape: Sequence[int]) -> int:
        """Broadcasts. Any leading axes that the node has beyond those of `shape` have size 1."""
        own = ((1,) * len(shape) + self.shapes[node])[len(self.shapes[node]) :]
        node = self.reshape(node, own)
        return node if own == tuple(shape) else self.add("expand", shape, [node], shape=list(shape))

    def permute(self, node: int, order: Sequence[int]) -> int:
        shape = self.shapes[node]
        after = [shape[axis] for axis in order]
        moved = [axis for axis in order if shape[axis] > 1]
        if moved == sorted(moved):
            return self.reshape(node, after)
        return self.add("permute", after, [node], order=list(order))

    def slice(self, node: int, axis: int, start: int, size: int) -> int:
        shape = list(self.shapes[node])
        shape[axis] = size
        return self.add("slice", shape, [node], axis=axis, start=start, size=size)

    def join(self, vectors: Sequence[int]) -> int:
        size = sum(self.shapes[each][0] for each in vectors)
        return vectors[0] if len(vectors) == 1 else self.add("concatenate", [size], vectors, axis=0)

    def depends(self, node: int, test: Callable[[dict[str, Any]], bool], unless: str = "") -> bool:
        """Whether it, or a node behind it, passes the test. An `unless` hides what is behind."""
        return any(map(test, self.live([node], unless).values()))

    def is_trained(self, node: Mapping[str, Any]) -> bool:
        return any(not self.tensors[index].get("frozen") for index in node.get("tensors", ()))

    def _merge_heads(self, parts: Sequence[int]) -> list[int]:
        """Makes one linear layer of the first two, if they take the same features."""
        heads = [self.nodes[part] for part in parts[:2]]
        uses = [index for node in self.live(parts).values() for index in node.get("tensors", [])]
        if len(heads) < 2 or not all(
            head["op"] == "linear"
            and head["inputs"] == heads[0]["inputs"]
            and len(head["tensors"]) == 2
            and all(
                uses.count(i) == 1 and self.tensors[i].keys() == {"shape", "names"}
                for i in head["tensors"]
            )
            for head in heads
        ):
            return list(parts)
        rows = [self.shapes[part][0] for part in parts[:2]]
        for first, second in zip(heads[0]["tensors"], heads[1]["tensors"], strict=True):
            entry = self.tensors[first]
            names = entry["names"] + self.tensors[second]["names"]
            self.tensors[first] = {
                "shape": [sum(rows), *entry["shape"][1:]],
                "names": names,
                "rows": rows,
            }
            self.tensors[second] = {"names": []}
        return [
            self.add("linear", [sum(rows)], heads[0]["inputs"], heads[0]["tensors"]),
            *parts[2:],
        ]

    def finish(self, parts: Sequence[int], merges: bool = True) -> dict[str, Any]:
        """The graph that joins these vectors, with only the nodes that they need."""
        if merges and not any(
            part in node.get("inputs", ())
            for part in parts[:2]
            for node in self.live(parts).values()
        ):
            parts = self._merge_heads(parts)
        nodes = self.nodes_for(self.join(parts))
        used = {index for node in nodes for index in node.get("tensors", [])}
        kept = [
            index for index, entry in enumerate(self.tensors) if entry["names"] or index in used
        ]
        return {
            "tensors": [self.tensors[index] for index in kept],
            "nodes": [_renumbered(node, "tensors", kept) for node in nodes],
        }

    def nodes_for(self, last: int) -> list[dict[str, Any]]:
        """Only those that it needs."""
        live = self.live([last])
        return [_renumbered(node, "inputs", list(live)) for node in live.values()]

    def live(self, results: Sequence[int], unless: str = "") -> dict[int, dict[str, Any]]:
        """These and the nodes that they need, in order."""
        needed = set(results)
        for index in reversed(range(len(self.nodes))):
            if index in needed and self.nodes[index]["op"] != unless:
                needed.update(self.nodes[index].get("inputs", ()))
        return {index: self.nodes[index] for index in sorted(needed)}
