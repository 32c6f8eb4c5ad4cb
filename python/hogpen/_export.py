"""Writes a module as a file that `model: {file: ...}` takes."""

import contextlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from torch import Tensor, nn

from ._check import unreached_frozen
from ._describe import Description, describe
from ._errors import InexpressibleError, LostGradientError, UsageError
from ._files import write_whole
from ._incomplete import unmark
from ._policy import DESCRIPTION
from ._probe import outputs_for, refuse_untrainable, same, valid_batches
from ._results import StrPath
from ._signature import Example, InitialState, Joined, Signature
from ._stand_ins import without_fast_path
from ._torchscript import copy_to_cpu, is_script, to_torchscript

Kind = Literal["layer_list", "graph", "aten", "torchscript"]

_LISTED = ("conv", "linear", "layer_norm", "relu", "tanh", "reshape")


@dataclass(frozen=True)
class Export:
    """What `export` wrote. Printing it says which kind and why."""

    path: Path
    kind: Kind
    reason: str  # Why the fused engine cannot run it, or "".

    def __str__(self) -> str:
        if self.kind == "torchscript":
            return f"{self.path}: TorchScript, for the torch engine; not a graph, as {self.reason}"
        if self.kind == "aten":
            return f"{self.path}: ATen calls, for the torch engine; {self.reason}"
        kind = "a layer list" if self.kind == "layer_list" else "a graph"
        return f"{self.path}: {kind} with the module's outputs and gradients, for the fused engine"


def _kind(description: Description) -> Kind:
    nodes = enumerate(description["nodes"][1:])
    listed = all(node["op"] in _LISTED and node["inputs"] == [index] for index, node in nodes)
    return "layer_list" if listed else "graph"


def _to_safetensors(module: nn.Module, description: Description) -> bytes:
    tensors = {
        name: tensor.float().contiguous().clone() for name, tensor in module.state_dict().items()
    }
    text = json.dumps(description, separators=(",", ":"))
    return safetensors.torch.save(
        tensors, {"format": "pt", "hogpen_format": "1", DESCRIPTION: text}
    )


def _to_script(signature: Signature, batches: Sequence[Tensor], why: InexpressibleError) -> bytes:
    refusal = f"the module is no graph, as {why}; and"
    if not signature.plain:
        raise UsageError(f"{refusal} TorchScript takes only one input, without state")
    real = isinstance(signature.example(), Tensor)
    try:
        return to_torchscript(
            signature.module,
            batches,
            keep_examples=real,
            may_trace=not isinstance(why, LostGradientError),
        )
    except UsageError as error:
        raise UsageError(f"{refusal} {error}") from error


def _require_float32(module: nn.Module) -> None:
    for name, parameter in module.named_parameters():
        if parameter.dtype != torch.float32:
            raise UsageError(f"{name} is {parameter.dtype}; call float() on the module")


def preferred_example(module: nn.Module, first: Example, second: Example) -> Example:
    """Of two shapes of the same observations: the second if it serves the module as well."""

    def outputs(example: Example) -> Tensor | None:
        with contextlib.suppress(UsageError), torch.random.fork_rng(devices=[]):
            joined = Joined(Signature(copy_to_cpu(module).eval(), example, None).eval())
            return outputs_for(joined, valid_batches(joined)[0])
        return None

    one, other = outputs(first), outputs(second)
    return second if other is not None and (one is None or same(one, other)) else first


def export(
    module: nn.Module,
    path: StrPath,
    example: Example,
    *,
    state: InitialState | None = None,
    torchscript: bool = False,
    quiet: bool = False,
) -> Export:
    """Writes `module` with its weights, as a graph that has been checked against it.

    `example` is the shape of one observation, or a batch of them, which a module that takes only
    certain values needs, or a dict of either. `state` makes a recurrent module's zeros for a number
    of rows, if it does not take None for them. `torchscript` asks for that in place of a graph. The
    module itself is left as it is.
    """
    result = write_module(module, Path(path), example, state, torchscript)
    if not quiet:
        print(result)
    return result


def write_module(
    module: nn.Module,
    path: Path,
    example: Example,
    state: InitialState | None = None,
    torchscript: bool = False,
    trained_elsewhere: Collection[str] | None = None,
) -> Export:
    """`trained_elsewhere` is given if a user's functions use the module's tensors too."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), without_fast_path():
        module = copy_to_cpu(module).eval()
        unmark(module)
        torch.default_generator.manual_seed(0)
        _require_float32(module)
        signature = Signature(module, example, state).eval()
        signature.lends_weights = trained_elsewhere is not None
        batches = valid_batches(Joined(signature))
        refuse_untrainable(Joined(signature), batches)
        try:
            if torchscript:
                raise InexpressibleError("torchscript=True was given")
            if is_script(module):
                raise InexpressibleError("it is TorchScript already")
            with unreached_frozen(signature, batches[0], trained_elsewhere or ()):
                description, obstacle = describe(signature, batches)
            content = _to_safetensors(module, description)
            result = (
                Export(path, "aten", f"fused has no operation for {obstacle}")
                if obstacle
                else Export(path, _kind(description), "")
            )
        except InexpressibleError as error:
            result = Export(path, "torchscript", str(error))
            content = _to_script(signature, batches, error)
    write_whole(path, content)
    return result
