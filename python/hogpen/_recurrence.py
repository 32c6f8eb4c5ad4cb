"""How PyTorch's recurrent cells become operations of a graph.

A GRU or an LSTM that has its state to itself is one operation. Any other is spelt out.
"""

from functools import partial
from typing import Any

from torch.fx import Node

from ._errors import InexpressibleError
from ._operands import Arguments, Operands, Rule, apply, pair


def _gates(on: Operands, given: Arguments, hidden: Node, count: int) -> list[list[int]]:
    """The products of the input and those of the state, for each gate."""
    size = on.sizes(given["w_hh"])[1]
    on.require(on.shape(hidden) == (size,))
    products = [
        on.graph.add(
            "linear",
            [count * size],
            [on.node(source)],
            on.tensors(given[f"w_{side}"], given[f"b_{side}"]),
        )
        for source, side in ((given["input"], "ih"), (hidden, "hh"))
    ]
    return [[on.graph.slice(each, 0, i * size, size) for each in products] for i in range(count)]


def _gate(on: Operands, op: str, products: list[int]) -> int:
    return apply(on, op, pair(on, "add", *products))


def _whole(op: str, on: Operands, call: Node, given: Arguments, state: list[Node]) -> int:
    on.claim_state(call, state)
    weights = on.tensors(*(given[name] for name in ("w_ih", "w_hh", "b_ih", "b_hh")))
    on.require(len(weights) != 3)
    return on.graph.add(op, on.sizes(given["w_hh"])[1:], [on.node(given["input"])], weights)


def _gru(on: Operands, call: Node, given: Arguments) -> int:
    if not on.open_state:
        return _whole("gru", on, call, given, [given["hx"]])
    reset, update, (of_input, of_state) = _gates(on, given, given["hx"], 3)
    fresh = _gate(
        on, "tanh", [of_input, pair(on, "multiply", _gate(on, "sigmoid", reset), of_state)]
    )
    change = pair(on, "add", on.node(given["hx"]), apply(on, "scale", fresh, a=-1, b=0))
    return pair(on, "add", fresh, pair(on, "multiply", _gate(on, "sigmoid", update), change))


def _lstm(on: Operands, call: Node, given: Arguments) -> list[Any]:
    if not on.open_state:
        hidden = _whole("lstm", on, call, given, list(given["hx"]))
        return [hidden, InexpressibleError("a use of an LSTM's cell state")]
    admit, forget, fresh, show = _gates(on, given, given["hx"][0], 4)
    kept = pair(on, "multiply", _gate(on, "sigmoid", forget), on.node(given["hx"][1]))
    added = pair(on, "multiply", _gate(on, "sigmoid", admit), _gate(on, "tanh", fresh))
    cells = pair(on, "add", kept, added)
    return [pair(on, "multiply", _gate(on, "sigmoid", show), apply(on, "tanh", cells)), cells]


def _elman(op: str, on: Operands, call: Node, given: Arguments) -> int:
    return _gate(on, op, _gates(on, given, given["hx"], 1)[0])


RULES: dict[str, Rule] = {
    "gru_cell": _gru,
    "lstm_cell": _lstm,
    **{f"rnn_{op}_cell": partial(_elman, op) for op in ("tanh", "relu")},
}
