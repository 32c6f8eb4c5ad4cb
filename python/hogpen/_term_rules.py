"""The ATen calls that a formula can compute: those of each row's values, with no weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._errors import InexpressibleError
from ._terms import Term

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Call:
    """Shapes leave out the rows. An argument that is a tensor has become a Term."""

    arguments: dict[str, Any]
    shapes: dict[str, Shape]
    result: Shape

    def __getitem__(self, name: str) -> Any:
        return self.arguments.get(name)

    @property
    def x(self) -> Term:
        first: Term = next(iter(self.arguments.values()))
        return first

    @property
    def shape(self) -> Shape:
        return next(iter(self.shapes.values()))

    def groups(self, dimensions: Any) -> int:
        """Of the first argument's values, for a reduction over its last dimensions."""
        listed = dimensions if isinstance(dimensions, (list, tuple)) else [dimensions]
        count = len(self.shape) + 1
        axes = sorted(each % count for each in listed if each is not None)
        require(
            bool(axes)
            and axes[0] > 0
            and math.prod(self.shape[axes[0] - 1 :])
            == math.prod(self.shape[axis - 1] for axis in axes)
        )
        return math.prod(self.shape[: axes[0] - 1])


def require(condition: object) -> None:
    if not condition:
        raise InexpressibleError


def _scaled_other(c: Call) -> Any:
    return c["other"] if c["alpha"] in (None, 1) else c["other"] * c["alpha"]


def _divide(c: Call) -> Term:
    require(c["rounding_mode"] is None)
    return c.x.map("divide", c["other"])


def _power(c: Call) -> Term:
    exponent = c["exponent"]
    require(isinstance(c.x, Term) and not isinstance(exponent, Term))
    require(exponent in (1, 2, 3, 4, -1, -2) or not float(exponent).is_integer())
    return c.x.power(exponent)


def _extreme(op: str) -> Callable[[Call], Term]:
    def rule(c: Call) -> Term:
        if "other" in c.arguments:
            return c.x.map(op, c["other"])
        groups, signed = c.groups(c["dim"]), c.x if op == "max" else -c.x
        ties = signed.map("equal", signed.largest(groups))
        return ties.where(c.x, 0).sum(groups) / ties.sum(groups)

    return rule


def _log_softmax(c: Call) -> Term:
    return c.x - c.x.log_sum_exp(c.groups(c["dim"]))


def _pick(c: Call, chosen: Any) -> Term:
    groups = c.groups(c["dim"])
    require(math.prod(c.result) == groups)
    return c.x.pick(chosen, groups)


def _place(c: Call, index: int | None) -> int:
    return (index or 0) % c.shape[int(c["dim"]) % (len(c.shape) + 1) - 1]


def _slice(c: Call) -> Term:
    return c.x if c.result == c.shape else _pick(c, _place(c, c["start"]))


def _reshape(c: Call) -> Term:
    require(math.prod(c.result) == c.x.width)
    return c.x


def _huber(error: Term, limit: float) -> Term:
    slope = error.clamp(-limit, limit)
    return slope * (error - slope * 0.5)


def _cross_entropy(c: Call) -> Term:
    require(
        c["weight"] is None
        and not c["label_smoothing"]
        and len(c.shape) == 1
        and c.shapes["target"] == ()
    )
    return c.x.log_sum_exp(1) - c.x.pick(c["target"], 1)


def _norm(c: Call) -> Term:
    order = c["ord"] or 2
    require(order in (1, 2))
    groups = c.groups(c["dim"])
    return c.x.map("abs").sum(groups) if order == 1 else (c.x * c.x).sum(groups).power(0.5)


def _softplus(c: Call) -> Term:
    beta: float = c["beta"]
    return (c.x * beta).softplus() / beta


def _whole_flag(flag: Term) -> Term:
    return flag.where(1, 0)


Rule = Callable[[Call], Term]

# Each operand has the result's shape, or its first dimensions and then ones.
ELEMENTWISE: dict[str, Rule] = {
    "abs": lambda c: c.x.map("abs"),
    "add": lambda c: c.x + _scaled_other(c),
    "bitwise_and": lambda c: c.x * c["other"],
    "bitwise_not": lambda c: 1 - c.x,
    "bitwise_or": lambda c: c.x.map("max", c["other"]),
    "clamp": lambda c: c.x.clamp(c["min"], c["max"]),
    "detach": lambda c: c.x.map("detach"),
    "div": _divide,
    "eq": lambda c: c.x.map("equal", c["other"]),
    "exp": lambda c: c.x.exp(),
    "expand": lambda c: c.x,
    "expm1": lambda c: c.x.exp() - 1,
    "ge": lambda c: 1 - (c.x < c["other"]),
    "gt": lambda c: c.x > c["other"],
    "huber_loss": lambda c: _huber(c.x - c["target"], c["delta"]),
    "le": lambda c: 1 - (c.x > c["other"]),
    "log": lambda c: c.x.log(),
    "log1p": lambda c: (c.x + 1).log(),
    "log_sigmoid": lambda c: -(-c.x).softplus(),
    "logical_and": lambda c: _whole_flag(c.x * c["other"]),
    "logical_not": lambda c: c.x.map("equal", 0),
    "logical_or": lambda c: c.x.where(1, _whole_flag(c["other"])),
    "lt": lambda c: c.x < c["other"],
    "masked_fill": lambda c: c["mask"].where(c["value"], c.x),
    "maximum": _extreme("max"),
    "minimum": _extreme("min"),
    "mse_loss": lambda c: (c.x - c["target"]).power(2),
    "mul": lambda c: c.x * c["other"],
    "ne": lambda c: 1 - c.x.map("equal", c["other"]),
    "neg": lambda c: -c.x,
    "pow": _power,
    "reciprocal": lambda c: 1 / c.x,
    "relu": lambda c: c.x.map("max", 0),
    "rsqrt": lambda c: c.x.power(-0.5),
    "rsub": lambda c: -(c.x * (c["alpha"] or 1)) + c["other"],
    "sigmoid": lambda c: (c.x * 0.5).map("tanh") * 0.5 + 0.5,
    "sign": lambda c: (c.x > 0) - (c.x < 0),
    "smooth_l1_loss": lambda c: _huber(c.x - c["target"], c["beta"]) / c["beta"],
    "l1_loss": lambda c: (c.x - c["target"]).map("abs"),
    "softplus": _softplus,
    "sqrt": lambda c: c.x.power(0.5),
    "square": lambda c: c.x * c.x,
    "sub": lambda c: c.x - _scaled_other(c),
    "tanh": lambda c: c.x.map("tanh"),
    "where": lambda c: c.x.where(c["self"], c["other"]),
}
ELEMENTWISE |= {
    name: ELEMENTWISE[same]
    for same, names in {
        "bitwise_and": ["__and__"],
        "bitwise_or": ["__or__"],
        "clamp": ["clip", "clamp_min", "clamp_max"],
        "expand": ["expand_as", "broadcast_to"],
    }.items()
    for name in names
}

OTHERS: dict[str, Rule] = {
    "amax": _extreme("max"),
    "amin": _extreme("min"),
    "cross_entropy_loss": _cross_entropy,
    "gather": lambda c: _pick(c, c["index"]),
    "linalg_vector_norm": _norm,
    "log_softmax": _log_softmax,
    "logsumexp": lambda c: c.x.log_sum_exp(c.groups(c["dim"])),
    "max": _extreme("max"),
    "mean": lambda c: c.x.sum(groups := c.groups(c["dim"])) * (groups / c.x.width),
    "min": _extreme("min"),
    "one_hot": lambda c: c.x.indices(math.prod(c.result), c.x.width).map("equal", c.x),
    "select": lambda c: _pick(c, _place(c, c["index"])),
    "slice": _slice,
    "softmax": lambda c: _log_softmax(c).exp(),
    "sum": lambda c: c.x.sum(c.groups(c["dim"])),
}
OTHERS |= dict.fromkeys(
    (
        "_to_copy",
        "_unsafe_view",
        "alias",
        "clone",
        "contiguous",
        "flatten",
        "reshape",
        "squeeze",
        "to",
        "type_as",
        "unsqueeze",
        "view",
    ),
    _reshape,
)
