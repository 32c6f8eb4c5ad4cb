"""Writes the steps of a formula, which docs/graphs.md specifies."""

from __future__ import annotations

import math
from typing import Any

Step = dict[str, Any]


class Term:
    """A few numbers for each row. A narrower one repeats each of its values to meet a wider one."""

    def __init__(self, steps: list[Step], step: Step, width: int) -> None:
        self.steps, self.width, self.index = steps, width, len(steps)
        steps.append(step)

    def _of(self, value: Term | float) -> Term:
        if isinstance(value, Term):
            return value
        return constant(self.steps, value)

    def map(self, op: str, *others: Term | float) -> Term:
        operands = [self, *map(self._of, others)]
        step = {"op": op, "operands": [each.index for each in operands]}
        return Term(self.steps, step, max(each.width for each in operands))

    def __neg__(self) -> Term:
        return self.map("negate")

    def __add__(self, other: Term | float) -> Term:
        return self.map("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self.map("subtract", other)

    def __rsub__(self, other: float) -> Term:
        return self._of(other) - self

    def __mul__(self, other: Term | float) -> Term:
        return self.map("multiply", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.map("divide", other)

    def __rtruediv__(self, other: float) -> Term:
        return self._of(other) / self

    def __lt__(self, other: Term | float) -> Term:
        return self.map("less", other)

    def __gt__(self, other: Term | float) -> Term:
        return self._of(other) < self

    def exp(self) -> Term:
        return self.map("exp")

    def log(self) -> Term:
        return self.map("log")

    def where(self, then: Term | float, otherwise: Term | float) -> Term:
        return self.map("select", then, otherwise)

    def clamp(self, low: Term | float | None, high: Term | float | None) -> Term:
        # A tie gives its gradient to the second operand.
        above = self if low is None else self._of(low).map("max", self)
        return above if high is None else self._of(high).map("min", above)

    def indices(self, width: int, groups: int) -> Term:
        """For each of so many values, its index in its group."""
        return Term(self.steps, {"op": "index", "width": width, "groups": groups}, width)

    def widened(self, width: int) -> Term:
        return self if self.width == width else (self.indices(width, 1) > -1).where(self, 0)

    def _fold(self, op: str, groups: int) -> Term:
        return Term(self.steps, {"op": op, "operands": [self.index], "groups": groups}, groups)

    def sum(self, groups: int) -> Term:
        return self._fold("sum", groups)

    def largest(self, groups: int) -> Term:
        """It has no gradient."""
        return self._fold("largest", groups)

    def pick(self, chosen: Term | float, groups: int) -> Term:
        return self.indices(self.width, groups).map("equal", chosen).where(self, 0).sum(groups)

    def log_sum_exp(self, groups: int) -> Term:
        top = self.largest(groups)
        return top + (self - top).exp().sum(groups).log()

    def softplus(self) -> Term:
        return (self > 20).where(self, (self.clamp(None, 20).exp() + 1).log())

    def power(self, exponent: float) -> Term:
        if exponent < 0:
            return 1 / self.power(-exponent)
        if exponent in (1, 2, 3, 4):
            return math.prod([self] * (int(exponent) - 1), start=self)
        # The gradient at zero would be infinite.
        positive = self > 0
        return positive.where((positive.where(self, 1).log() * exponent).exp(), self * 0)


def constant(steps: list[Step], value: float) -> Term:
    """As text, since JSON has no infinity."""
    return Term(steps, {"op": "constant", "value": repr(float(value))}, 1)
