"""Finds the layer list that a module computes, from its torch.fx graph."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn

from ._policy import Layer
from ._torchscript import first_line

# Keys are a node's function, its method's name, or the class of its module.
_ACTIVATIONS: dict[object, str] = {
    **dict.fromkeys((nn.ReLU, F.relu, torch.relu, torch.relu_, "relu", "relu_"), "relu"),
    **dict.fromkeys((nn.Tanh, F.tanh, torch.tanh, torch.tanh_, "tanh", "tanh_"), "tanh"),
}
_RESHAPES = {
    *(nn.Flatten, nn.Identity, torch.flatten, torch.reshape, torch.squeeze),
    *("flatten", "view", "reshape", "squeeze", "contiguous", "float"),
}


class InexpressibleError(Exception):
    """Says what no layer list can do."""


@dataclass(frozen=True)
class LayerList:
    layers: list[Layer]
    heads: list[Layer]  # The linear layers that it ends in, side by side.


def _conv(name: str, conv: nn.Conv2d) -> Layer:
    padding = conv.padding
    if padding == "valid":
        padding = (0, 0)
    elif padding == "same" and conv.kernel_size[0] % 2:
        padding = (conv.kernel_size[0] // 2,) * 2
    sizes = {"kernel": conv.kernel_size, "stride": conv.stride, "padding": padding}
    if any(isinstance(pair, str) or pair[0] != pair[-1] for pair in sizes.values()):
        raise InexpressibleError(f"{name} has an uneven kernel, stride or padding")
    if conv.groups != 1 or set(conv.dilation) != {1} or conv.padding_mode != "zeros":
        raise InexpressibleError(f"{name} has groups, dilation or a padding mode")
    return {"kind": "conv", "outputs": conv.out_channels, **{k: v[0] for k, v in sizes.items()}}


def _weighted(name: str, module: nn.Module, shape: torch.Size) -> Layer:
    if module.bias is None:
        raise InexpressibleError(f"{name} has no bias")
    if isinstance(module, nn.LayerNorm):
        if module.normalized_shape != shape or module.eps != 1e-5:
            raise InexpressibleError(f"{name} has another eps, or covers only part of its input")
        return {"kind": "layer_norm"}
    if isinstance(module, nn.Conv2d) and len(shape) == 3:
        return _conv(name, module)
    if isinstance(module, nn.Linear) and len(shape) == 1:
        return {"kind": "linear", "outputs": module.out_features}
    raise InexpressibleError(f"{name} gets an input of shape {tuple(shape)}")


class _Graph:
    def __init__(self, module: nn.Module, batch: Tensor) -> None:
        self._module = module
        try:
            traced = fx.symbolic_trace(module)
            interpreter = fx.Interpreter(traced, garbage_collect_values=False)
            interpreter.run(batch.clone())
        except Exception as error:
            raise InexpressibleError(f"torch.fx cannot follow it: {first_line(error)}") from error
        self._shapes = {n: v.shape for n, v in interpreter.env.items() if isinstance(v, Tensor)}
        returned = traced.graph.output_node().args[0]
        self.outputs = list(returned) if isinstance(returned, (tuple, list)) else [returned]

    def path_to(self, node: object) -> list[Layer]:
        if not isinstance(node, fx.Node) or node not in self._shapes:
            raise InexpressibleError("it returns something other than tensors")
        layers: list[Layer] = []
        while node.op != "placeholder":
            sources = [source for source in node.all_input_nodes if source in self._shapes]
            for source in sources:
                if source.op == "get_attr":
                    raise InexpressibleError(f"it computes with {source.target} outside a layer")
            if len(sources) != 1:
                verb = "joins branches" if sources else "does not come from the input"
                raise InexpressibleError(f"{node.name} {verb}")
            layers = self._layers(node, self._shapes[sources[0]]) + layers
            node = sources[0]
        return layers

    def _layers(self, node: fx.Node, before: torch.Size) -> list[Layer]:
        name = str(node.target)
        module = self._module.get_submodule(name) if node.op == "call_module" else None
        operation = node.target if module is None else type(module)
        after = self._shapes[node]
        if module is not None and operation in (nn.Linear, nn.Conv2d, nn.LayerNorm):
            return [{**_weighted(name, module, before[1:]), "name": name}]
        if operation in _ACTIVATIONS:
            return [{"kind": _ACTIVATIONS[operation]}]
        if operation in _RESHAPES:
            # A value head's last dimension is often squeezed away.
            if after == before or (before[1:] == (1,) and after == before[:1]):
                return []
            if after == (before[0], before[1:].numel()):
                return [{"kind": "flatten"}]
            raise InexpressibleError(f"{node.name} reshapes to something other than a vector")
        if isinstance(module, nn.Dropout) and module.p == 0:
            return []
        what = node.name if module is None else f"{name} ({type(module).__name__})"
        raise InexpressibleError(f"it has no layer for {what}")


def _split(paths: list[list[Layer]]) -> LayerList:
    if all(path and path[-1]["kind"] == "linear" and path[:-1] == paths[0][:-1] for path in paths):
        heads = [{key: path[-1][key] for key in ("name", "outputs")} for path in paths]
        return LayerList(paths[0][:-1], heads)
    if len(paths) == 1:
        return LayerList(paths[0], [])
    raise InexpressibleError("its outputs are not each one linear layer on the same features")


def _check_tensors(module: nn.Module, found: LayerList) -> None:
    names = [layer["name"] for layer in found.layers + found.heads if "name" in layer]
    used = [f"{name}.{part}" for name in names for part in ("weight", "bias")]
    seen = set()
    for name, tensor in module.state_dict(keep_vars=True).items():
        if name not in used:
            raise InexpressibleError(f"no layer uses {name}")
        if used.count(name) > 1 or id(tensor) in seen:
            raise InexpressibleError(f"{name} is used twice")
        if not tensor.requires_grad:
            raise InexpressibleError(f"{name} is frozen")
        seen.add(id(tensor))


def find_layer_list(module: nn.Module, batch: Tensor) -> LayerList:
    """Raises InexpressibleError if there is none. Leaves `module` in eval mode."""
    if batch.dim() not in (2, 4):
        raise InexpressibleError("its input is neither a vector nor an image with channels")
    if isinstance(module, torch.jit.ScriptModule):
        raise InexpressibleError("it is TorchScript already")

    def in_mode(training: bool) -> LayerList:
        graph = _Graph(module.train(training), batch)
        return _split([graph.path_to(output) for output in graph.outputs])

    found = in_mode(False)
    _check_tensors(module, found)
    try:
        if in_mode(True) != found:
            raise InexpressibleError("it has other layers in train mode than in eval mode")
    finally:
        module.eval()
    return found
