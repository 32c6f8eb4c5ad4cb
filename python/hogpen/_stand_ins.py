"""Stands in for what is common in modules, and that torch.export traces badly or not at all."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _by_cells(layer: Any, x: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
    """The forward of nn.LSTM and nn.GRU. Traced as they are, their states get a wrong shape."""
    lstm = isinstance(layer, nn.LSTM)
    if x.dim() != 3:
        raise ValueError(f"{type(layer).__name__} needs an input with dimensions for rows and time")
    time = 1 if layer.batch_first else 0
    steps = list(x.unbind(time))
    if hx is None:
        zeros = x.new_zeros(layer.num_layers, steps[0].shape[0], layer.hidden_size)
        hx = (zeros, zeros) if lstm else zeros
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")[: 4 if layer.bias else 2]
    last = []
    for index in range(layer.num_layers):
        weights = [getattr(layer, f"{name}_l{index}") for name in names]
        state: Any = (hx[0][index], hx[1][index]) if lstm else (hx[index],)
        if index > 0:
            steps = [F.dropout(given, layer.dropout, layer.training) for given in steps]
        for step, given in enumerate(steps):
            state = (
                torch.lstm_cell(given, state, *weights)
                if lstm
                else (torch.gru_cell(given, state[0], *weights),)
            )
            steps[step] = state[0]
        last.append(state)
    stacked = tuple(torch.stack(part) for part in zip(*last, strict=True))
    return torch.stack(steps, time), stacked if lstm else stacked[0]


def _additive(mask: Tensor) -> Tensor:
    if mask.is_floating_point():
        return mask
    return torch.zeros_like(mask, dtype=torch.float32).masked_fill(mask, -torch.inf)


def _projections(layer: Any, inputs: tuple[Tensor, ...]) -> list[Tensor]:
    """The queries, the keys and the values."""
    if layer.in_proj_weight is not None:
        products = {
            id(x): F.linear(x, layer.in_proj_weight, layer.in_proj_bias).chunk(3, -1)
            for x in inputs
        }
        return [products[id(x)][index] for index, x in enumerate(inputs)]
    weights = layer.q_proj_weight, layer.k_proj_weight, layer.v_proj_weight
    parts = [F.linear(x, weight) for x, weight in zip(inputs, weights, strict=True)]
    if layer.in_proj_bias is None:
        return parts
    return [part + bias for part, bias in zip(parts, layer.in_proj_bias.chunk(3), strict=True)]


def _attend_by_rows(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,  # Only a hint about `attn_mask`.
) -> tuple[Tensor, Tensor | None]:
    """The forward of nn.MultiheadAttention, whose own puts the entities before the rows."""
    if query.dim() != 3:
        raise ValueError("MultiheadAttention needs an input with dimensions for rows and entities")
    queries, keys, values = (
        each.unflatten(-1, (layer.num_heads, layer.head_dim)).transpose(1, 2)
        for each in _projections(layer, (query, key, value))
    )
    bias = None if attn_mask is None else _additive(attn_mask)
    if bias is not None and bias.dim() == 3:
        bias = bias.unflatten(0, (-1, layer.num_heads))
    if key_padding_mask is not None:
        padding = _additive(key_padding_mask)[:, None, None]
        bias = padding if bias is None else bias + padding
    rate = layer.dropout if layer.training else 0.0
    weights = None
    if need_weights:
        scores = queries @ keys.transpose(2, 3) * layer.head_dim**-0.5
        weights = F.dropout((scores if bias is None else scores + bias).softmax(-1), rate, rate > 0)
        mixed = weights @ values
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias, rate)
    joined = mixed.transpose(1, 2).flatten(2)
    return F.linear(joined, layer.out_proj.weight, layer.out_proj.bias), weights


def _forward_for(layer: Any) -> Callable[..., Any] | None:
    forward = type(layer).forward
    if forward in (nn.LSTM.forward, nn.GRU.forward):
        return None if layer.bidirectional or layer.proj_size else _by_cells
    if forward is nn.MultiheadAttention.forward:
        plain = layer.batch_first and layer.bias_k is None and not layer.add_zero_attn
        return _attend_by_rows if plain else None
    return None


def _length(value: Any) -> Any:
    """Python's own would fix the number of rows."""
    return value.shape[0] if isinstance(value, Tensor) and value.dim() else len(value)


@contextlib.contextmanager
def traceable(module: nn.Module) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for layer in module.modules():
            forward = type(layer).forward
            names = getattr(forward, "__globals__", {"len": len})
            if stand_in := _forward_for(layer):
                undo.enter_context(
                    mock.patch.object(layer, "forward", functools.partial(stand_in, layer))
                )
            elif "len" not in names and not forward.__module__.startswith("torch."):
                names["len"] = _length
                undo.callback(names.pop, "len")
        # Their checks branch on values.
        undo.enter_context(
            mock.patch.object(torch.distributions.Distribution, "_validate_args", False)
        )
        yield


@contextlib.contextmanager
def without_fast_path() -> Iterator[None]:
    """In eval mode, PyTorch's transformers have kernels of their own, which treat padding apart."""
    enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(enabled)
