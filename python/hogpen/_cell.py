"""Gathers what must go step by step, in a module with a state of its own, into a `cell` node."""

import math
from collections.abc import Sequence

from torch import nn

from ._builder import Builder
from ._errors import InexpressibleError


def _copy(source: Builder, index: int, to: Builder, places: dict[int, int]) -> int:
    node = source.nodes[index]
    to.nodes.append(node | {"inputs": [places.get(each, each) for each in node["inputs"]]})
    to.shapes.append(source.shapes[index])
    return len(to.nodes) - 1


def _unpack(graph: Builder, vector: int, nodes: Sequence[int], source: Builder) -> dict[int, int]:
    """The parts of a vector that has those nodes of `source` end to end."""
    places, start = {}, 0
    for node in nodes:
        size = math.prod(source.shapes[node])
        part = vector if (size,) == graph.shapes[vector] else graph.slice(vector, 0, start, size)
        places[node] = graph.reshape(part, source.shapes[node])
        start += size
    return places


def close_loop(graph: Builder, state: int, next_state: int, results: Sequence[int]) -> list[int]:
    """Returns nodes for the results that no longer need `state`.

    The cell gets the nodes that lie between the state and the next one. The others still run for
    all steps at once.
    """
    live = graph.live([*results, next_state])
    affected = {state}
    for index, node in live.items():
        if affected.intersection(node.get("inputs", ())):
            affected.add(index)
    if not affected.intersection(results):
        raise InexpressibleError("a state that has no effect on the outputs")
    loop = [index for index in graph.live([next_state]) if index in affected - {state}]
    after = sorted(affected - {state, *loop})
    if any(live[index]["op"] == "embedding" for index in loop):
        raise InexpressibleError("an embedding of the state")

    def read_by(nodes: Sequence[int]) -> set[int]:
        return {source for index in nodes for source in live[index]["inputs"]}

    # A cell needs an input, and the first node is a part of the observation.
    taken = sorted((read_by(loop) | {next_state}) - affected) or [0]
    shown = sorted((read_by(after) | {*results}) & {state, *loop} - {next_state})
    vector = graph.join([graph.flatten(index) for index in taken])

    body = Builder(nn.Module())
    size = graph.shapes[state][0]
    places = _unpack(
        body, body.inputs({"": (graph.shapes[vector][0] + size,)})[0], [*taken, state], graph
    )
    tensors = sorted({tensor for index in loop for tensor in live[index].get("tensors", ())})
    for index in loop:
        places[index] = _copy(graph, index, body, places)
        if "tensors" in body.nodes[-1]:
            body.nodes[-1]["tensors"] = [tensors.index(each) for each in live[index]["tensors"]]
    last = body.join([body.flatten(places[index]) for index in (*shown, next_state)])
    program = {"nodes": body.nodes_for(last)}

    cell = graph.add("cell", body.shapes[last], [vector], tensors, state=size, program=program)
    places = _unpack(graph, cell, [*shown, next_state], graph)
    for index in after:
        places[index] = _copy(graph, index, graph, places)
    return [places.get(index, index) for index in results]
