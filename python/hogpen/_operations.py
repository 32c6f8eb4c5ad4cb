"""What each operation of models/graph/operations/table.h computes, with rows as the first axis."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Node = Mapping[str, Any]
Tensors = Sequence[Tensor]


def _optional(tensors: Tensors, index: int) -> Tensor | None:
    return tensors[index] if index < len(tensors) else None


def _embedding(node: Node, x: Tensors, w: Tensors) -> Tensor:
    return F.embedding(x[0].long(), w[0], None if node["padding"] < 0 else node["padding"])


def _layer_norm(node: Node, x: Tensors, w: Tensors) -> Tensor:
    shape = x[0].shape[-node["axes"] :]
    return F.layer_norm(x[0], shape, _optional(w, 0), _optional(w, 1), node["epsilon"])


def _rms_norm(node: Node, x: Tensors, w: Tensors) -> Tensor:
    return F.rms_norm(x[0], list(x[0].shape[-node["axes"] :]), _optional(w, 0), node["epsilon"])


def _window(node: Node) -> tuple[int, int, int]:
    return node["kernel"], node["stride"], node["padding"]


def _gates(x: Tensor, hidden: Tensor, w: Tensors, count: int) -> tuple[Tensors, Tensors]:
    of_input, of_state = F.linear(x, w[0], _optional(w, 2)), F.linear(hidden, w[1], _optional(w, 3))
    return of_input.chunk(count, 1), of_state.chunk(count, 1)


def _gru(x: Tensor, state: Tensor, w: Tensors) -> tuple[Tensor, Tensor]:
    a, b = _gates(x, state, w, 3)
    fresh = (a[2] + (a[0] + b[0]).sigmoid() * b[2]).tanh()
    hidden = fresh + (a[1] + b[1]).sigmoid() * (state - fresh)
    return hidden, hidden


def _mingru(x: Tensor, state: Tensor, w: Tensors) -> tuple[Tensor, Tensor]:
    update, candidate = F.linear(x, w[0], _optional(w, 1)).chunk(2, 1)
    hidden = state + update.sigmoid() * (candidate - state)
    return hidden, hidden


def _lstm(x: Tensor, state: Tensor, w: Tensors) -> tuple[Tensor, Tensor]:
    hidden, cells = state.chunk(2, 1)
    admit, forget, fresh, show = (a + b for a, b in zip(*_gates(x, hidden, w, 4), strict=True))
    cells = forget.sigmoid() * cells + admit.sigmoid() * fresh.tanh()
    hidden = show.sigmoid() * cells.tanh()
    return hidden, torch.cat([hidden, cells], 1)


# From the node, its inputs and its tensors.
STATELESS: dict[str, Callable[[Node, Tensors, Tensors], Tensor]] = {
    "linear": lambda n, x, w: F.linear(x[0], w[0], _optional(w, 1)),
    "conv": lambda n, x, w: F.conv2d(x[0], w[0], _optional(w, 1), n["stride"], n["padding"]),
    "embedding": _embedding,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "group_norm": lambda n, x, w: F.group_norm(
        x[0], n["groups"], _optional(w, 0), _optional(w, 1), n["epsilon"]
    ),
    "relu": lambda n, x, w: x[0].relu(),
    "leaky_relu": lambda n, x, w: F.leaky_relu(x[0], float(n["a"])),
    "elu": lambda n, x, w: F.elu(x[0], float(n["a"])),
    "gelu": lambda n, x, w: F.gelu(x[0]),
    "gelu_tanh": lambda n, x, w: F.gelu(x[0], approximate="tanh"),
    "silu": lambda n, x, w: F.silu(x[0]),
    "sigmoid": lambda n, x, w: x[0].sigmoid(),
    "tanh": lambda n, x, w: x[0].tanh(),
    "exp": lambda n, x, w: x[0].exp(),
    "reciprocal": lambda n, x, w: x[0].reciprocal(),
    "clamp": lambda n, x, w: x[0].clamp(float(n["a"]), float(n["b"])),
    "scale": lambda n, x, w: x[0] * float(n["a"]) + float(n["b"]),
    "add": lambda n, x, w: x[0] + x[1],
    "multiply": lambda n, x, w: x[0] * x[1],
    "softmax": lambda n, x, w: x[0].softmax(-1),
    "matmul": lambda n, x, w: x[0] @ x[1],
    "concatenate": lambda n, x, w: torch.cat(list(x), 1 + n["axis"]),
    "slice": lambda n, x, w: x[0].narrow(1 + n["axis"], n["start"], n["size"]),
    "reshape": lambda n, x, w: x[0].reshape(-1, *n["shape"]),
    "dropout": lambda n, x, w: x[0].reshape(-1, *n["shape"]),
    "permute": lambda n, x, w: x[0].permute(0, *(1 + axis for axis in n["order"])),
    "expand": lambda n, x, w: x[0].expand(-1, *n["shape"]),
    "mean": lambda n, x, w: x[0].mean([1 + n["axis"] + i for i in range(n["axes"])]),
    "max_pool": lambda n, x, w: F.max_pool2d(x[0], *_window(n)),
    "avg_pool": lambda n, x, w: F.avg_pool2d(x[0], *_window(n)),
}

# From the input, the state and the tensors to the result and the next state. With each are the rows
# of its first weight for one value of its state.
CELLS: dict[str, tuple[Callable[[Tensor, Tensor, Tensors], tuple[Tensor, Tensor]], int]] = {
    "gru": (_gru, 3),
    "lstm": (_lstm, 2),
    "mingru": (_mingru, 2),
}
