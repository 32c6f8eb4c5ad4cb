"""Finds the graph that a module computes, and checks it against the module."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils.flop_counter import FlopCounterMode

from . import _aten
from ._builder import Builder
from ._check import check
from ._errors import InexpressibleError
from ._graph import has_dropout
from ._lowering import lower
from ._rules import MOVES
from ._signature import Signature
from ._trace import Trace, name_of, trace

Description = dict[str, Any]


def _ends_in_linear(result: fx.Node) -> bool:
    while name_of(result) in MOVES and isinstance(result.args[0], fx.Node):
        result = result.args[0]
    return name_of(result) in ("linear", "addmm")


def _habits(signature: Signature, found: Trace) -> dict[str, int]:
    arguments = [found.values[node] for node in found.inputs]
    generator = torch.get_rng_state()
    signature.eval()(*arguments)
    random = {"random_in_eval": int(not generator.equal(torch.get_rng_state()))}
    with FlopCounterMode(display=False) as counter:
        signature.train()(*arguments)
    signature.eval()
    counts = counter.get_flop_counts().get("Global", {})
    values = [found.values[call] for call in found.calls if name_of(call) not in MOVES]
    totals = {
        "flops": sum(counts.values()),
        "first_flops": 0,
        "conv_flops": sum(count for op, count in counts.items() if "conv" in str(op)),
        "activations": sum(value.numel() for value in values if isinstance(value, Tensor)),
    }
    random["random"] = int(not generator.equal(torch.get_rng_state()))
    return random | {name: total // len(arguments[0]) for name, total in totals.items()}


def _as_aten(
    signature: Signature, traces: Sequence[Trace], size: int, obstacle: str
) -> Description:
    graph = Builder(signature.module)
    places = [{node: graph.tensor(held) for node, held in each.tensors.items()} for each in traces]
    program: dict[str, Any] = {"obstacle": obstacle}
    for mode, each, tensors in zip(("eval", "train"), traces, places, strict=True):
        first = len(each.inputs)
        arguments = {node: index for index, node in enumerate(each.inputs)}
        arguments |= {node: first + index for node, index in tensors.items()}
        written = _aten.write(each.calls, each.results, arguments, first + len(graph.tensors))
        outputs = written["results"][: -1 if signature.state_size else None]
        joined = first + len(graph.tensors) + len(written["calls"])
        written["calls"].append(
            {"call": "aten::cat", "arguments": [[{"value": index} for index in outputs], 1]}
        )
        written["results"][: len(outputs)] = [joined]
        if written != program.get("eval"):
            program[mode] = written
    settings = {"outputs": size, "state": signature.state_size, **_habits(signature, traces[0])}
    operands = graph.inputs(signature.shapes), range(len(graph.tensors))
    return graph.finish([graph.add("aten", [size], *operands, program=program, **settings)])


def describe(signature: Signature, batches: Sequence[Tensor]) -> tuple[Description, str]:
    """The description, and what `fused` has no operation for, if anything.

    Raises InexpressibleError if no graph computes the module. Leaves it in eval mode.
    """
    try:
        traces = [trace(signature.train(training), *batches[:2]) for training in (False, True)]
    finally:
        signature.eval()
    results = traces[0].results[: -1 if signature.state_size else None]
    shapes = list(signature.shapes.values())
    common = {
        "format": 2,
        "input": {"shape": shapes[0] if "" in signature.shapes else [sum(map(math.prod, shapes))]},
        "returns": [traces[0].values[result].shape[1] for result in results],
        "ends_in_linear": all(map(_ends_in_linear, results)),
    }
    try:
        in_eval, in_train = (lower(signature, each) for each in traces)
        if has_dropout(in_eval):
            raise InexpressibleError("dropout in eval mode")
        undropped = (
            lower(signature, traces[1], dropout=False) if has_dropout(in_train) else in_train
        )
        if in_eval != undropped:
            raise InexpressibleError("a difference between train and eval mode")
        check(signature, common | in_train, batches)
        return common | in_train, ""
    except InexpressibleError as error:
        obstacle = str(error) or "one of its outputs"
    size = sum(traces[0].values[result].shape[1] for result in results)
    description = common | _as_aten(signature, traces, size, obstacle)
    check(signature, description, batches)
    return description, obstacle
