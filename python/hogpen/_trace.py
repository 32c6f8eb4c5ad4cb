"""Has torch.export find the ATen calls of a module, and runs them to learn each one's shapes."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, fx, nn

from ._errors import InexpressibleError
from ._idioms import rewrite_idioms
from ._stand_ins import traceable
from ._torchscript import first_line


class Traceable(Protocol):
    """A Signature or a user's Function: a module that takes what `split` gives."""

    @property
    def module(self) -> nn.Module: ...

    def split(self, batch: Tensor, /) -> Sequence[Tensor]: ...


@dataclass(frozen=True)
class Trace:
    inputs: list[fx.Node]  # As Signature takes them.
    # Each has the name of a tensor in the module's state dict, or is a constant.
    tensors: dict[fx.Node, str | Tensor]
    calls: list[fx.Node]
    results: list[fx.Node]
    # What each node gave for a batch, and for one of another size.
    values: dict[fx.Node, Any]
    other_values: dict[fx.Node, Any]


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """PyTorch's exporters say much that only their authors can act on."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


def needed_by(
    results: Sequence[fx.Node], stops: Callable[[fx.Node], bool] = lambda _: False
) -> set[fx.Node]:
    """These and all that they need, but not what lies behind one that `stops`."""
    needed, waiting = set(), list(results)
    while waiting:
        if (node := waiting.pop()) not in needed:
            needed.add(node)
            waiting += [] if stops(node) else node.all_input_nodes
    return needed


def trace(signature: Traceable, batch: Tensor, other_batch: Tensor) -> Trace:
    """The batches have other sizes, and more than one row."""
    assert isinstance(signature, nn.Module)
    arguments = signature.split(batch)
    # Any size that the module ties to the rows must stay free.
    rows = tuple({0: torch.export.Dim.DYNAMIC} for _ in arguments)
    try:
        with quietly(), traceable(signature.module):
            program = torch.export.export(
                signature, tuple(arguments), dynamic_shapes=(rows,), strict=False
            )
            # This leaves no operation in place.
            program = program.run_decompositions({})
    except Exception as error:
        raise InexpressibleError(f"torch.export cannot follow it: {first_line(error)}") from error

    graph = program.graph
    rewrite_idioms(graph)
    state = signature.module.state_dict()
    inputs: list[fx.Node] = []
    tensors: dict[fx.Node, str | Tensor] = {}
    for node, spec in zip(
        graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True
    ):
        name = (spec.target or "").removeprefix("module.")
        if spec.target is None:
            inputs.append(node)
        else:
            tensors[node] = name if name in state else program.constants[spec.target]
    results = list(graph.output_node().all_input_nodes)
    if len(results) != len(program.graph_signature.user_outputs):
        raise InexpressibleError("it changes a tensor of its own, or returns one twice")
    needed = needed_by(results)
    calls = [node for node in graph.nodes if node in needed and node.op != "placeholder"]
    if any(node.op != "call_function" for node in calls):
        raise InexpressibleError("it has a branch, a loop or a block without gradients")

    def run(given: Sequence[Tensor]) -> dict[fx.Node, Any]:
        values: dict[fx.Node, Any] = dict(zip(inputs, given, strict=True))
        values |= {
            node: state[held] if isinstance(held, str) else held for node, held in tensors.items()
        }
        for node in calls:
            values[node] = call(node, values)
        return values

    try:
        with torch.no_grad():
            values = run(arguments), run(signature.split(other_batch))
    except Exception as error:
        raise InexpressibleError(
            f"its trace fails on another batch: {first_line(error)}"
        ) from error
    return Trace(
        inputs,
        {node: held for node, held in tensors.items() if node in needed},
        calls,
        results,
        *values,
    )


def call(node: fx.Node, values: dict[fx.Node, Any]) -> Any:
    target: Any = node.target
    arguments, keywords = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
    return target(*arguments, **keywords)


def name_of(node: fx.Node) -> str:
    """As in "linear", or "getitem"."""
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def locate(node: fx.Node) -> str:
    """The operation, and the layer that calls it."""
    layers = [
        (path, kind)
        for path, kind in node.meta.get("nn_module_stack", {}).values()
        if path.startswith("module.")
    ]
    where = [
        f" in {path.removeprefix('module.')} ({kind.rpartition('.')[2]})" for path, kind in layers
    ]
    return name_of(node) + "".join(where[-1:])
